"""A status is true of the final point, whichever rule ended the run."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from pytest import approx

import lab
import objectives
from objectives import formula


@pytest.mark.parametrize(
    ("text", "start", "optimizer", "status", "x"),
    [
        ("(x^2 - 1)^2", 0, lab.GD(0.1), "maximum", 0),
        ("x^2 + (y^2 - 1)^2", [1, 0], lab.GD(0.1), "saddle", [0, 0]),
        ("exp(x) - 3*x", 0, lab.GD(0.1), "minimum", np.log(3)),
        ("(2 - x)^2 + 50*(y - x^2)^2", [-1, 1], optax.lbfgs(), "minimum", [2, 4]),
        ("(x + y - 2)^2", [0, 0], lab.GD(0.1), "flat", [1, 1]),
        ("x^4", 1, lab.Newton(), "flat", 0),
        ("x^3 - 3*x*y^2", [1, 0.2], lab.Newton(), "flat", [0, 0]),
        ("(x - 1)^2 + abs(y)^1.5", [3, 0], lab.GD(0.1), "flat", [1, 0]),
        ("(x - 1e15)^2", 0, lab.GD(0.1), "minimum", 1e15),
        ("(x - 1e-15)^2", 0, lab.GD(0.1), "minimum", 1e-15),
        ("x^2", 0, lab.Adam(0.1), "minimum", 0),
        ("100*x - ln(x)", 0.5, lab.GD(0.1), "diverged", 0.5),
    ],
)
def test_status_and_answer(text, start, optimizer, status, x):
    f = formula(text)
    run = lab.minimize(f, optimizer, start)
    assert run.status == status
    np.testing.assert_allclose(run.x, x, rtol=1e-7, atol=0 if np.all(x) else 1e-7)
    assert run.value == approx(float(f(run.x)), abs=1e-15)


@pytest.mark.parametrize("text", ["exp(-x)", "1/x", "-ln(x)", "x", "-x^2", "1/(1 + x^2)"])
def test_function_without_a_minimum_is_not_minimum(text):
    race = lab.race(formula(text), [lab.Momentum(0.5), lab.Newton()], steps=3000)
    assert "minimum" not in [run.status for run in race.values()]


def test_default_rule_is_scale_invariant():
    def run_in_units(f_unit, x_unit, shift=0.0):
        units = np.array([f_unit, x_unit, shift])

        def f(p):
            x, y = p / units[1]
            return units[0] * ((x - 1) ** 2 + 3 * (y + 2) ** 2) + units[2]

        result = lab.minimize(f, lab.GD(0.1 * x_unit**2 / f_unit), [0, 0])
        assert result.x / x_unit == approx([1, -2], rel=1e-8)
        return result.status, result.steps

    runs = {
        run_in_units(1, 1),
        run_in_units(1e12, 1),
        run_in_units(1e-12, 1),
        run_in_units(1, 1e6),
        run_in_units(1, 1e-6),
        run_in_units(1, 1, 1e3),
    }
    assert len(runs) == 1
    assert runs.pop()[0] == "minimum"


def test_a_small_gradient_is_not_a_minimum():
    f = formula("1e-12*((x - 1)^2 + 3*(y + 2)^2)")
    run = lab.minimize(f, lab.GD(0.1), [0, 0], grad_tol=1e-6)
    assert (run.status, run.steps) == ("stalled", 0)
    assert "grad_tol" in run.message


def test_tiny_step_is_neither_convergence_nor_best():
    rates = {"learning_rate": [1e-10, 1e-5, 1.0]}
    grid = lab.sweep(objectives.rosenbrock(), lab.AdaDelta(), rates, value_tol=1e-10)
    assert grid.data["status"].values.tolist()[:2] == ["stalled", "budget"]
    assert grid.best().hyperparameters["learning_rate"] == 1


@pytest.mark.parametrize("period", [5, 50, 130])
def test_periodic_zero_updates_do_not_terminate(period):
    run = lab.minimize(objectives.bowl(), optax.MultiSteps(optax.sgd(0.4), period), steps=5000)
    assert run.status == "minimum"


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("optimizer", [lab.GD(0.02), lab.Momentum(0.005)])
@pytest.mark.parametrize("text", ["(x*y - 1)^2 + (x*y - 2)^2", "(x^2 + y^2)^2 - x^2 - y^2"])
def test_curved_manifold_of_minimizers_is_flat(text, optimizer, dtype):
    starts = np.random.default_rng(0).uniform(0.3, 1.8, (500, 2))
    data = lab.sweep(formula(text), optimizer, starts=starts, dtype=dtype).data
    assert set(data["status"].values) == {"flat"}


def test_newton_on_a_manifold_of_minimizers_is_flat():
    starts = np.random.default_rng(0).uniform(0.7, 2, (300, 2))
    data = lab.sweep(formula("(x^2 + y^2)^2 - x^2 - y^2"), lab.Newton(), starts=starts).data
    assert set(data["status"].values[abs(data["value"] + 0.25) < 1e-12]) == {"flat"}


@pytest.mark.parametrize(
    ("text", "start", "optimizer", "options", "status"),
    [
        ("(x - 1000)^2", 999.7, lab.GD(1e-5), {"dtype": "float32"}, "stalled"),
        ("(x - 1.7e9)^2", 1.7e9 + 20, lab.GD(1e-5), {}, "budget"),
        ("((x/1e4)^2 - 1)^2", 1, lab.Adam(5.0), {}, "budget"),
        ("(x - 2.5)^2 + 3", 0, lab.GD(1.1), {"steps": 30}, "diverged"),
    ],
)
def test_unfinished_runs(text, start, optimizer, options, status):
    assert lab.minimize(formula(text), optimizer, start, **options).status == status


def test_start_on_a_relu_kink_is_not_minimum():
    run = lab.minimize(
        lambda x: x[0] ** 2 - jax.nn.relu(x[0]) + (x[1] - 1) ** 2, lab.GD(0.1), [0, 0]
    )
    assert run.status == "stalled"
    assert "kink" in run.message


def test_best_run_has_the_lower_minimum_from_a_distant_start():
    grid = lab.sweep(formula("(x^2 - 1)^2 + 0.3*x"), lab.Newton(), starts=[1e4, -1e5])
    assert grid.best().x == approx(-1.0356, abs=1e-4)


def test_best_run_at_one_minimum_has_the_fewest_steps():
    rates = {"learning_rate": np.linspace(0.05, 0.45, 9)}
    assert lab.sweep(formula("x^2 - 0.6*x + 0.09"), lab.GD(), rates).best().label.endswith("0.45)")


def test_message_names_a_kink():
    run = lab.minimize(formula("abs(x - 0.3)"), lab.GD(optax.exponential_decay(0.5, 1, 0.9)), 2)
    assert (run.status, run.x) == ("stalled", approx(0.3, abs=1e-6))
    assert "kink" in run.message


def test_nan_at_the_start_diverges_at_once():
    run = lab.minimize(lambda x: (x - 1) ** 2 + jnp.nan, lab.GD(), 0.0)
    assert (run.status, run.steps, run.x) == ("diverged", 0, 0)
    assert "nan at the start" in run.message


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_diverged_run_keeps_its_last_finite_point(dtype):
    run = lab.minimize(objectives.rosenbrock(), lab.GD(1.0), dtype=dtype)
    assert run.status == "diverged"
    assert np.isfinite([*run.trajectory.value, *run.trajectory.x.ravel()]).all()
    assert (run.trajectory.x[-1] == run.x).all()


def test_tolerances_terminate_at_the_first_step_that_meets_them():
    f, adam = objectives.rosenbrock(), lab.Adam(0.05)
    full_run = lab.minimize(f, adam, steps=3000, grad_tol=0)
    assert full_run.steps == 3000
    log = full_run.trajectory
    assert lab.minimize(f, adam, steps=3000, grad_tol=1e-4).steps == np.argmax(
        log.grad_norm <= 1e-4
    )
    reached = lab.minimize(f, adam, steps=3000, target_value=0.01)
    assert (reached.status, reached.steps) == ("target", np.argmax(log.value <= 0.01))


def test_large_curvature_does_not_loosen_other_tolerances():
    run = lab.minimize(formula("1e40*x^2 + (y - 1)^2"), lab.GD(5e-41), [1, 3], steps=1)
    assert run.status == "budget"


def test_zero_steps_classify_the_start():
    f = objectives.himmelblau()
    data = lab.sweep(f, lab.GD(), starts=[[3, 2], [3, 2.1]], steps=0).data
    assert data["status"].values.tolist() == ["minimum", "budget"]


@pytest.mark.parametrize(("last", "status"), [(1.0, "minimum"), (-1.0, "saddle"), (0.0, "flat")])
def test_matrix_free_classification(last, status):
    curvatures = np.append(np.linspace(1, 5, 19_999), last)
    start = np.append(np.ones(19_999), 0)
    run = lab.minimize(lambda x: jnp.sum(curvatures * x**2) / 2, lab.GD(0.3), start)
    assert run.status == status


def test_classification_without_second_derivatives():
    @jax.custom_vjp
    def f(x):
        return (x - 2) ** 2

    def backward(x, g):
        return (g * jax.pure_callback(lambda x: 2 * (x - 2), x, x, vmap_method="expand_dims"),)

    f.defvjp(lambda x: (f(x), x), backward)
    run = lab.minimize(f, lab.GD(0.3), 0.0)
    assert (run.status, run.x) == ("minimum", approx(2))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", ["himmelblau", "six_hump_camel", "styblinski_tang"])
def test_stationary_points_get_their_known_kind(name, dtype):
    f = objectives.CATALOGUE[name]()
    starts = np.random.default_rng(1).uniform(*np.transpose(f.window), (500, 2))
    data = lab.sweep(f, lab.Newton(), starts=starts, steps=200, dtype=dtype).data
    points = np.array([point.x for point in f.stationary_points])
    distances = np.linalg.norm(data["x"].values[:, None] - points, axis=2)
    kinds = np.array([point.kind for point in f.stationary_points])[distances.argmin(axis=1)]
    assert distances.min(axis=1).max() < 1e-4
    assert (data["status"] == kinds).all()


def test_minimum_is_accurate_at_any_step_limit():
    over = {"learning_rate": np.geomspace(1e-4, 0.5, 200), "b1": [0.5, 0.9, 0.99]}
    for steps in (30, 300, 3000):
        data = lab.sweep(objectives.rosenbrock(), lab.Adam(), over, steps=steps).data
        error, is_minimum = abs(data["x"] - 1).max("parameter"), data["status"] == "minimum"
        assert (error < 5e-3).where(is_minimum, True).all()
        assert is_minimum.where(error < 1e-5, True).all()
    assert is_minimum.sum() > 100


@pytest.mark.parametrize(
    ("center", "start", "rate"),
    [(1, 1e6, 0.0036), (1.7e9, 1.7e9 + 1e6, 0.0036), (1.7e9, 1.7e9 + 1, 1e-9), (0, 1e6, 0.005)],
)
def test_distance_travelled_and_size_of_x_excuse_only_rounding(center, start, rate):
    run = lab.minimize(
        lambda x, center: (x - center) ** 2, lab.GD(rate), start, args=(1.0 * center,)
    )
    assert run.value >= 1
    assert run.status == ("stalled" if run.x == start else "budget")


def test_schedule_that_ends_early_is_not_minimum():
    run = lab.minimize(lambda x: (x - 1) ** 2, lab.GD(lab.StepDecay(0.036, 100, factor=0)), 1e6)
    assert (run.status, run.x > 100) == ("stalled", True)


def test_user_tolerance_accepts_three_digits_of_the_distance_travelled():
    run = lab.minimize(lambda x: (x - 1) ** 2, lab.GD(0.0036), 1e6, grad_tol=1500)
    assert (run.status, run.x) == ("minimum", approx(750, rel=0.01))


@pytest.mark.parametrize(
    ("f", "optimizer", "start"),
    [
        (lambda x: (jax.nn.relu(x) - 1) ** 2 + x**2, None, -1),
        (lambda x: x**2 + jnp.minimum(x, 0), lab.GD(0.1), 1),
        (lambda x: x**2 - (x < 0), lab.GD(0.1), 1),
        (lambda x: x @ x + jnp.minimum(x[7], 0), lab.GD(0.1), np.ones(300)),
    ],
)
def test_one_sided_descent_is_not_minimum(f, optimizer, start):
    run = lab.minimize(f, optimizer, start)
    if np.abs(run.x).max() < 1e-6:
        assert (run.status, "kink" in run.message) == ("stalled", True)
    else:  # The solver may pass the kink.
        assert run.value < -1 or run.x == approx(0.5)


@pytest.mark.parametrize("center", [0.0, 0.3])
@pytest.mark.parametrize("left_curvature", [-1.0, 4.0])
def test_curvature_jump_at_a_stationary_point_is_flat(left_curvature, center):
    def f(x, left_curvature, center):
        return jnp.where(x < center, left_curvature, 1) * (x - center) ** 2

    assert lab.minimize(f, lab.GD(0.1), 1, args=(left_curvature, center)).status == "flat"


@pytest.mark.parametrize("optimizer", [lab.GD(0.1), lab.GD(0.5), None])
def test_x_times_abs_x_has_no_minimum(optimizer):
    assert lab.minimize(lambda x: x * jnp.abs(x), optimizer, 1).status != "minimum"


@pytest.mark.parametrize(("start", "steps"), [(np.float32(1e4), 52), (1e10, 95)])
def test_distant_start_does_not_excuse_an_error_at_the_step_limit(start, steps):
    run = lab.minimize(lambda x: (x - 1) ** 2, lab.GD(0.1), start, steps=steps)
    assert (run.status, run.x > 1.05) == ("budget", True)


@pytest.mark.parametrize("size", [4, 300])
def test_restart_from_an_ill_conditioned_solution_is_minimum(size):
    random = np.random.default_rng(0)
    u, _, vt = np.linalg.svd(random.normal(size=(size, size)))

    def f(x, b):
        return jnp.sum((u[:, :2] @ (vt[:2] @ x) * 99 + x - b) ** 2)

    b = random.normal(size=size)
    solution = np.linalg.solve(99 * u[:, :2] @ vt[:2] + np.eye(size), b)
    assert lab.minimize(f, lab.GD(), solution, args=(b,), steps=0).status == "minimum"
