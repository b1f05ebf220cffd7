"""Invalid input gets one line that names the cause, before anything is compiled."""

import itertools
import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import lab
import objectives

F, GD = objectives.rosenbrock(), lab.GD()
MODEL = eqx.nn.MLP(2, 1, 3, 1, key=jax.random.key(0))
# Its Jacobian has 1e12 entries.
MANY_RESIDUALS = lab.Objective.from_residuals(lambda x: jnp.tile(x, 10**6), np.ones(1000))


def sum_outputs(model):
    return jnp.sum(model(jnp.ones(2)))


class RuleWithoutMemory(lab.Rule):
    def rule(self, g, memory, x, t):
        return -g


CASES = {
    r"scalar, but returns shape \(2,\)": lambda: lab.minimize(lambda x: x**2, GD, [1, 2]),
    "returns nothing": lambda: lab.minimize(lambda x: None, GD, 1),
    "plain NumPy": lambda: lab.minimize(lambda x: np.sin(x), GD, 1),
    "Use jax.numpy": lambda: lab.minimize(lambda x: math.exp(x), GD, 1),
    "branches on its argument": lambda: lab.minimize(lambda x: x if x > 0 else -x, GD, 1),
    r"start that is an array of shape \(2,\)": lambda: lab.minimize(lambda x: x[2], GD, [1, 2]),
    r"takes an array of shape \(2,\)": lambda: lab.minimize(F, GD, [1, 2, 3]),
    r"start\[1\] is nan": lambda: lab.minimize(F, GD, [1, np.nan]),
    r"starts\[1, 0\] is inf": lambda: lab.sweep(F, GD, starts=[[1, 2], [np.inf, 0]]),
    "must hold real numbers": lambda: lab.minimize(F, GD, "1, 2"),
    "no default start": lambda: lab.minimize(jnp.sum, GD),
    r"Call it: rosenbrock\(\)": lambda: lab.minimize(objectives.rosenbrock, GD),
    "objectives.formula": lambda: lab.minimize("x^2", GD, 1),
    "learning_rate must be at least 0": lambda: lab.Adam(-0.1),
    "learning_rate must be a finite number": lambda: lab.Adam("0.1"),
    "b2 must be below 1": lambda: lab.Adam(b2=1),
    "at least 0, not -1": lambda: lab.sweep(F, GD, {"learning_rate": [0.1, -1]}),
    "at least 0, not -2": lambda: lab.sweep(F, optax.adam, {"learning_rate": [0.1, -2]}),
    "not nan": lambda: lab.sweep(F, GD, {"learning_rate": [0.1, np.nan]}),
    "Did you mean 'learning_rate'": lambda: lab.Adam(learningrate=0.1),
    "Did you mean 'momentum'": lambda: lab.sweep(F, lab.Momentum(), {"momentun": [0.5]}),
    "Did you mean 'Adam'": lambda: lab.minimize(F, "Adamm"),
    "Did you mean 'grad_tol'": lambda: lab.minimize(F, GD, gradtol=1e-6),
    "Did you mean 'float32'": lambda: lab.minimize(F, GD, dtype="float23"),
    "Pass its factory": lambda: lab.sweep(F, optax.adam(0.1), {"learning_rate": [0.1]}),
    "steps must be a whole number": lambda: lab.minimize(F, GD, steps=2.5),
    "no device 'tpu'": lambda: lab.minimize(F, GD, device="tpu"),
    "not an optimizer": lambda: lab.minimize(F, 0.1),
    "at least one optimizer": lambda: lab.race(F, []),
    "something to vary": lambda: lab.sweep(F, GD),
    "Log less often": lambda: lab.sweep(F, GD, starts=np.ones((999, 2)), steps=10**7, record=True),
    "at most 10,000 parameters": lambda: lab.minimize(jnp.sum, lab.Newton(), np.ones(10**6)),
    "X has 3 rows and y has 2": lambda: objectives.linear_regression([1, 2, 3], [1, 2]),
    r"y\[1\] is nan": lambda: objectives.linear_regression([1, 2], [1, np.nan]),
    r"not shapes \[\(3,\)\]": lambda: F([1, 2, 3]),
    "gives inf at step 0": lambda: lab.minimize(F, lab.GD(lambda t: 1 / t)),
    "use jnp.where for `if`": lambda: lab.minimize(F, lab.GD(lambda t: 0.1 if t < 9 else 0.0)),
    r"must return \(change, memory\)": lambda: lab.minimize(F, RuleWithoutMemory()),
    r"then args=": lambda: lab.minimize(lambda x, a: x * a, GD, 1),
    r"args\[0\] has masked": lambda: lab.minimize(jnp.dot, GD, [1], args=(np.ma.masked_all(1),)),
    "Did you mean 'unrolled'": lambda: lab.minimize(F, GD, differentiate="unroll"),
    "dimension must be at least 2": lambda: objectives.rosenbrock(1),
    r"\[0.0, 0.0\] is not an optimizer.* start=": lambda: lab.minimize(F, [0.0, 0.0]),
    r"array.* is not an optimizer.* start=": lambda: lab.sweep(F, np.zeros(2), seeds=2),
    "0.0 is not an optimizer.* start=": lambda: lab.race(F, [0.0, 0.0]),
    "MLP.* is not an optimizer.* start=": lambda: lab.minimize(sum_outputs, MODEL),
    r"start.activation .* a function.*equinox\.partition": lambda: lab.minimize(
        sum_outputs, start=MODEL
    ),
    r"start.inference .* equinox\.partition": lambda: lab.Objective(jnp.sum, eqx.nn.Dropout()),
    "seeds has more than 10,000,000": lambda: lab.sweep(F, GD, seeds=range(10**12)),
    "starts has more than 10,000,000": lambda: lab.sweep(F, GD, starts=range(10**30)),
    "start has more than 10,000,000": lambda: lab.minimize(jnp.sum, GD, range(10**12)),
    r"over\['learning_rate'\] has more than": lambda: lab.sweep(
        F, GD, {"learning_rate": itertools.repeat(0.1)}
    ),
    "1,000,000,000,000 runs would need": lambda: lab.sweep(
        F, GD, {"learning_rate": np.broadcast_to(0.1, 10**12)}
    ),
    "LevenbergMarquardt computes an array of .* would need": lambda: lab.minimize(
        MANY_RESIDUALS, lab.LevenbergMarquardt()
    ),
    "GaussNewton computes an array of .* would need": lambda: lab.minimize(
        MANY_RESIDUALS, lab.GaussNewton()
    ),
    "field 'update' of Sized would hide the method": lambda: type(
        "Sized", (lab.GD,), {"__annotations__": {"update": float}, "update": 0.1}
    ),
}


@pytest.mark.parametrize("cause", CASES)
def test_the_error_names_the_cause(cause, compilations):
    with compilations() as compiled, pytest.raises(lab.InputError, match=cause) as error:
        CASES[cause]()
    assert "\n" not in str(error.value)
    assert not compiled


@pytest.mark.parametrize(
    "name", ["distance", "value", "steps", "status", "x", "evaluations", "seed", "trajectory_x"]
)
def test_a_swept_field_cannot_have_the_name_of_a_result(name):
    rule = type("Custom", (lab.GD,), {"__annotations__": {name: float}, name: 1.0})
    with pytest.raises(lab.InputError, match=f"'{name}' of Custom cannot be swept"):
        lab.sweep(F, rule(), {name: [1.0, 2.0]})
