"""Does automatic differentiation reproduce the derivatives of the elementary functions?"""

import jax
import jax.numpy as jnp
import numpy as np

import lab

from course import Experiment

experiment = Experiment(__doc__)
IDENTITIES = {  # Each function and its analytic derivative.
    "(x³)′ = 3x²": (lambda x: x**3, lambda x: 3 * x**2),
    "(√x)′ = 1/(2√x)": (jnp.sqrt, lambda x: 0.5 / np.sqrt(x)),
    "(eˣ)′ = eˣ": (jnp.exp, np.exp),
    "(2ˣ)′ = 2ˣ·ln 2": (lambda x: 2**x, lambda x: 2**x * np.log(2)),
    "(ln x)′ = 1/x": (jnp.log, lambda x: 1 / x),
    "(sin x)′ = cos x": (jnp.sin, np.cos),
    "(cos x)′ = −sin x": (jnp.cos, lambda x: -np.sin(x)),
    "(tan x)′ = 1/cos² x": (jnp.tan, lambda x: np.cos(x) ** -2),
    "(arctan x)′ = 1/(1 + x²)": (jnp.arctan, lambda x: 1 / (1 + x**2)),
}
derivative_table = experiment.print_table(
    {"identity at x = 0.7": identity, "autodiff": float(jax.grad(f)(0.7)), "analytic": df(0.7)}
    for identity, (f, df) in IDENTITIES.items()
)

# The derivative of a logarithm is 1/(x·ln base), so a smaller base gives faster growth.
logarithms = {base: lambda x, base=base: jnp.log(x) / jnp.log(base) for base in (1.5, 2, 3)}
logarithm_table = experiment.print_table(
    {"base": base, "derivative at x = 1": float(jax.grad(f)(1.0))} for base, f in logarithms.items()
)
x = np.linspace(0.2, 6, 200)
functions = {f"base {base}": f for base, f in logarithms.items()}
derivatives = {label: jax.vmap(jax.grad(f)) for label, f in functions.items()}
panels = {"Values": lab.Lines(x, functions), "Derivatives": lab.Lines(x, derivatives)}
experiment.save_figure(lab.draw("Logarithms", panels), "logarithms")
