"""Input checks and scaling for the solvers that form a dense Hessian or Jacobian."""

import jax.numpy as jnp
from jax import Array

from lab.errors import InputError
from lab.optimizers.base import Optimizer
from lab.problem import TracedObjective

MAX_PARAMETER_COUNT = 10_000  # A float64 Hessian of this order takes 800 MB.


def validate_parameter_count(solver: Optimizer, parameter_count: int) -> None:
    if parameter_count > MAX_PARAMETER_COUNT:
        raise InputError(
            f"{solver.name} forms a dense matrix, so it takes at most {MAX_PARAMETER_COUNT:,} "
            f"parameters, not {parameter_count:,}. Use LBFGS or NewtonCG."
        )


def linearize_residuals(solver: Optimizer, f: TracedObjective, x: Array) -> tuple[Array, Array]:
    """Return the residuals and their Jacobian at flat `x`."""
    if not f.has_residuals:
        raise InputError(
            f"{solver.name} needs lab.Objective.from_residuals(residuals), and no batch_size."
        )
    validate_parameter_count(solver, x.size)
    return f.linearize_residuals(x)


def validate_square_jacobian(jacobian: Array) -> None:
    equation_count, unknown_count = jacobian.shape
    if equation_count != unknown_count:
        raise InputError(
            f"Newton's method needs as many equations as unknowns, not {equation_count} and "
            f"{unknown_count}. For the least-squares solution, use "
            "lab.minimize(lab.Objective.from_residuals(…))."
        )


def replace_zero_scales(scaling: Array) -> Array:
    """Replace each zero in `scaling` with the largest entry, or with 1 if all are zero."""
    return jnp.where(scaling > 0, scaling, jnp.where(scaling.max() > 0, scaling.max(), 1))
