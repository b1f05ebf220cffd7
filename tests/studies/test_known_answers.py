"""Figures from textbooks and from theory."""

import numpy as np
import pytest
from pytest import approx

import lab
import objectives


@pytest.mark.parametrize(
    ("objective", "rate", "value_tol", "steps", "end", "digits"),
    [
        (objectives.parabola, 0.2, 1e-8, 21, 2.499945157623399, 15),
        (objectives.square, 0.8, 1e-10, 25, -5.686057606e-6, 10),
        (objectives.bowl, 0.1, 1e-10, 55, 9.35361048e-6, 9),
        (objectives.half_square, 0.5, 1e-10, 19, 0.25000715255737305, 16),
        (objectives.tilted_bowl, 0.5, 1e-10, 12, 2.125764e-6, 12),
    ],
)
def test_textbook_descent(objective, rate, value_tol, steps, end, digits):
    run = lab.minimize(objective(), lab.GD(rate), value_tol=value_tol)
    assert (run.steps, run.status) == (steps, "minimum")
    np.testing.assert_allclose(run.x, end, rtol=10.0**-digits)


def test_textbook_step_counts_by_rate():
    rates = {"learning_rate": np.arange(1, 10) / 10}
    data = lab.sweep(objectives.parabola(), lab.GD(), rates, value_tol=1e-8).data
    assert data["steps"].values.tolist() == [45, 21, 12, 8, 2, 8, 12, 21, 45]
    assert (data["status"] == "minimum").all()


def test_derivative_of_x_sin_x2():
    f = objectives.x_sin_x2()
    assert f.grad(1.4) == approx(-0.5622393971813974, rel=1e-14)
    assert (f(1.5) - f(1.4)) / 0.1 == approx(-1.28186333771554, rel=1e-13)


def test_newton_converges_to_the_saddle_and_descent_diverges():
    race = lab.race(objectives.saddle(), [lab.Newton(), lab.GD(0.1)], start=[1, 1e-3])
    assert (race["Newton"].status, race["Newton"].x.tolist()) == ("saddle", [0, 0])
    assert race["GD"].status == "diverged"
    assert np.isfinite(race["GD"].value)


@pytest.mark.parametrize(
    ("start", "status", "x"), [(0.5, "flat", 0), (1.4, "maximum", 1.355211129)]
)
def test_newton_on_x_sin_x2(start, status, x):
    run = lab.minimize(objectives.x_sin_x2(), lab.Newton(), start)
    assert (run.status, run.x) == (status, approx(x, abs=1e-8))


def test_regression_by_descent(coursera):
    f = objectives.linear_regression(*coursera("ex1data1.txt"))
    run = lab.minimize(f, lab.GD(0.01), steps=1500)
    assert run.trajectory.value[0] == approx(32.07273388, abs=5e-9)
    assert (run.steps, run.status) == (1500, "budget")
    assert run.x == approx([-3.63029144, 1.16636235], abs=5e-9)


def test_regression_by_newton(coursera):
    run = lab.minimize(objectives.linear_regression(*coursera("ex1data1.txt")), lab.Newton())
    assert (run.status, run.steps) == ("minimum", 1)
    assert run.x == approx([-3.89578088, 1.19303364], abs=5e-9)
    assert run.value == approx(4.476971376, abs=5e-10)


def test_regression_with_unscaled_columns(coursera):
    run = lab.minimize(objectives.linear_regression(*coursera("ex1data2.txt")), lab.Newton())
    assert run.status == "minimum"
    assert run.x == approx([89597.9095428, 139.21067402, -8738.01911233], rel=1e-10)


def test_heavy_ball_is_stable_below_two_plus_twice_the_momentum():
    over = {"learning_rate": np.linspace(0.015, 0.415, 21), "momentum": [0, 0.3, 0.6, 0.9]}
    f = objectives.quadratic(condition=10, rotation=20)
    data = lab.sweep(f, lab.Momentum(), over, steps=20_000).data
    stable = 10 * data["learning_rate"] < 2 + 2 * data["momentum"]
    assert (data["status"] == np.where(stable, "minimum", "diverged")).all()


@pytest.mark.parametrize(
    ("optimizer", "contraction"),
    [(lab.GD(2 / 101), 99 / 101), (lab.Momentum(4 / 11**2, (9 / 11) ** 2), 9 / 11)],
)
def test_best_contraction_on_a_quadratic(optimizer, contraction):
    f = objectives.quadratic(5, condition=100, rotation=40)
    path = lab.minimize(f, optimizer, steps=1000, grad_tol=0).trajectory.x
    distance = np.linalg.norm(path, axis=1)
    assert (distance[1000] / distance[500]) ** (1 / 500) == approx(contraction, rel=2e-3)


def test_newton_is_affine_invariant():
    f, change = objectives.rosenbrock(), np.array([[2.0, 30.0], [-0.1, 5.0]])
    plain = lab.minimize(f, lab.Newton(), steps=5, grad_tol=0)
    start = np.linalg.solve(change, f.start)
    changed = lab.minimize(lambda z: f(change @ z), lab.Newton(), start, steps=5, grad_tol=0)
    np.testing.assert_allclose(changed.trajectory.x @ change.T, plain.trajectory.x, rtol=1e-8)
