"""Momentum and Nesterov, against their other standard forms."""

import numpy as np
from optimizer_cases import assert_trees_close, run_jitted_solver

import lab
import objectives


def test_nesterov_iterates_are_the_textbook_look_ahead_points():
    f, rate, beta = objectives.rosenbrock(), 5e-4, 0.9
    x, velocity, look_ahead = f.start, 0, []
    for _ in range(31):
        look_ahead.append(x + beta * velocity)
        velocity = beta * velocity - rate * f.grad(look_ahead[-1])
        x = x + velocity
    run = lab.minimize(f, lab.Nesterov(rate, beta), steps=30)
    np.testing.assert_allclose(run.trajectory.x, look_ahead, rtol=1e-12)


def test_moving_average_form_equals_the_heavy_ball_at_a_smaller_rate():
    actual, _ = run_jitted_solver(lab.Momentum(0.2, average=True), 30)
    expected, _ = run_jitted_solver(lab.Momentum(0.02), 30)
    assert_trees_close(actual.x, expected.x)
