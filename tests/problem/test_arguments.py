"""`args=` passes extra arguments to the objective."""

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import lab


def compute_distance(x, data):
    return jnp.sum((x - data) ** 2)


@pytest.mark.parametrize(
    "args", [(np.array([1.0, 5.0]),), np.array([1.0, 5.0]), [1.0, 5.0], (pd.Series([1.0, 5.0]),)]
)
def test_array_like_arguments(args):
    run = lab.minimize(compute_distance, lab.GD(0.25), 0.0, args=args)
    assert (run.x, run.value) == (3, 8)


def test_sizes_strings_flags_and_functions_stay_python_values():
    def f(x, count, mode, is_shifted, transform):
        assert mode == "sum"
        return sum(transform(x - i - is_shifted) for i in range(count))

    for count in (2, 4):
        run = lab.minimize(f, lab.GD(0.5 / count), 0.0, args=(count, "sum", True, jnp.square))
        assert run.x == approx(1 + (count - 1) / 2)


def test_arguments_reach_residuals_and_derivative_methods():
    f = lab.Objective.from_residuals(lambda x, a: x - a, 0.0)
    assert lab.race(f, [lab.GaussNewton()], args=(2.0,)).best().x == approx(2)
    derivatives = f(0, 2.0), f.grad(0, 2.0), f.hessian(0, 2.0), f.hvp(0, 3, 2.0)
    assert list(map(float, derivatives)) == [2, -2, 1, 3]


def test_later_change_to_an_argument_does_not_alter_the_plot_data():
    data = np.array([1.0, 5.0])
    run = lab.minimize(compute_distance, lab.GD(0.25), 0.0, args=(data,))
    data[:] = 100
    assert run.context.get_landscape().values.min() == approx(8, abs=1e-3)
