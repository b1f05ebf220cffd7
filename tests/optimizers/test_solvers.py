"""Properties that all local solvers share, at their default settings."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pytest import approx

import lab
import objectives
from objectives import formula

TRUST_REGION, NEWTON_CG, BFGS, LBFGS = lab.TrustRegion(), lab.NewtonCG(), lab.BFGS(), lab.LBFGS()
CG = lab.ConjugateGradient()
GENERAL_SOLVERS = [TRUST_REGION, NEWTON_CG, BFGS, LBFGS, CG]
LEAST_SQUARES_SOLVERS = [lab.GaussNewton(), lab.LevenbergMarquardt()]
STARTS = np.random.default_rng(0).uniform(-2, 2, (200, 2))
from_residuals = lab.Objective.from_residuals


def assert_all_runs_end_at(race, status, x, **tolerance):
    actual = {label: (run.status, run.x) for label, run in race.items()}
    assert actual == dict.fromkeys(race, (status, approx(x, **tolerance)))


def get_name(solver):
    return solver.name


@pytest.mark.parametrize(
    ("expression", "start", "status", "x"),
    [
        ("(2 - x)^2 + 50*(y - x^2)^2", [-1, 1], "minimum", [2, 4]),
        ("100*x - ln(x)", 0.5, "minimum", 0.01),
        ("exp(x) - 3*x", 0, "minimum", np.log(3)),
        ("abs(x - 0.3)", 2, "stalled", 0.3),
        ("(x - 1)^2 + abs(y)^1.5", [3, 0], "flat", [1, 0]),
        ("(x - 1)^2 + ln(-1)", 0, "diverged", 0),
    ],
)
def test_status_and_solution_of_small_problems(expression, start, status, x):
    race = lab.race(formula(expression), GENERAL_SOLVERS, start)
    assert_all_runs_end_at(race, status, x, abs=1e-8)


@pytest.mark.parametrize(
    ("f_scale", "y_scale", "offset"),
    [(1e12, 1, 0), (1e-12, 1, 0), (1, 1e4, 0), (1, 1e-4, 0), (1, 1, 1e9)],
)
def test_status_is_invariant_to_scaling_and_offset(f_scale, y_scale, offset):
    constants = np.array([f_scale, y_scale, offset], float)  # An array, so all cases compile once.

    def f(p):
        a, b, c = jnp.asarray(constants)
        return a * ((p[0] - 1) ** 2 + 3 * (p[1] / b + 2) ** 2) + c

    race = lab.race(f, GENERAL_SOLVERS, [0, 0])
    assert_all_runs_end_at(race, "minimum", [1, -2 * y_scale], rel=1e-8)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
@pytest.mark.parametrize(
    ("size", "solvers"), [(2, GENERAL_SOLVERS), (400, [NEWTON_CG, BFGS, LBFGS])]
)
def test_curved_valley_with_one_badly_scaled_parameter(size, solvers, scale):
    rosenbrock, scales = objectives.rosenbrock(), np.append(scale, np.ones(size - 1))

    def f(p):
        return rosenbrock((p / scales)[:2]) + jnp.sum(jnp.cosh(jnp.diff(p[1:])))

    race = lab.race(f, solvers, scales * np.resize([-1.2, 1], size), steps=5000)
    assert_all_runs_end_at(race, "minimum", scales, rel=1e-5, abs=0)


@pytest.fixture(scope="module")
def regression_data():
    """Features with very different means and scales, and a target."""
    rng = np.random.default_rng(0)
    X = rng.normal([5e4, 40, 0.05, 2010], [2e4, 12, 0.02, 6], (300, 4))
    return X, X @ [0.3, 120, -1e5, 40] + rng.normal(0, 500, 300)


def test_regression_with_badly_scaled_features_and_column_target(regression_data):
    X, y = regression_data
    f = objectives.linear_regression(X, y[:, None])
    race = lab.race(f, [TRUST_REGION, NEWTON_CG, BFGS, LBFGS, *LEAST_SQUARES_SOLVERS])
    assert_all_runs_end_at(race, "minimum", f.minima[0], rel=1e-6)
    # CG's steps shrink before its error does, so the default stop rule can cost it one digit.
    assert_all_runs_end_at(lab.race(f, [CG], grad_tol=0), "minimum", f.minima[0], rel=1e-6)


def test_float32_parameter_with_float64_data(regression_data):
    feature = regression_data[0][:, 2]
    race = lab.race(lambda w: jnp.mean((feature * w - 1) ** 2), GENERAL_SOLVERS, np.float32(0))
    assert_all_runs_end_at(race, "minimum", feature.sum() / np.sum(feature**2), rel=1e-5)


@pytest.mark.parametrize("solver", [lab.Newton(), TRUST_REGION], ids=get_name)
def test_newton_methods_converge_quadratically(solver):
    iterates = lab.minimize(formula("exp(x) - 3*x"), solver, 2).trajectory.x
    errors = np.abs(iterates - np.log(3))
    previous_error, error = errors[errors > 1e-12][-2:]
    assert error / previous_error**2 == approx(0.5, rel=0.02)  # f‴ / 2f″


def test_each_solver_family_counts_its_evaluations():
    optimizers = [lab.GD(1e-3), lab.Newton(), NEWTON_CG, lab.GaussNewton(), lab.ParticleSwarm(20)]
    race = lab.race(objectives.MGH["rosenbrock"](), optimizers, steps=3)

    def get_counts(label):
        run = race[label]
        return run.function_evaluations, run.gradient_evaluations, run.hessian_evaluations

    assert (get_counts("GD"), race["GD"].evaluations) == ((4, 4, 0), 4)
    assert (get_counts("Newton"), race["Newton"].evaluations) == ((4, 4, 3), 10)
    assert (get_counts("ParticleSwarm"), race["ParticleSwarm"].evaluations) == ((61, 0, 0), 61)
    assert race["GaussNewton"].hessian_evaluations == 3
    run = race["NewtonCG"]
    assert 3 <= run.hessian_products == run.evaluations - run.function_evaluations


@pytest.mark.parametrize(("solver", "steps"), [(LBFGS, 20), (TRUST_REGION, 4)])
def test_evaluation_count_equals_number_of_distinct_points(solver, steps):
    points, rosenbrock = set(), objectives.rosenbrock()

    def f(x):
        jax.debug.callback(lambda x: points.add(tuple(x.tolist())), x)
        return rosenbrock(x)

    run = lab.minimize(f, solver, [-1.2, 1], steps=steps)
    assert run.function_evaluations == len(points) > steps + 1


@pytest.mark.parametrize("solver", [BFGS, LBFGS, NEWTON_CG, TRUST_REGION], ids=get_name)
def test_run_in_large_sweep_matches_single_run(solver):
    """In 10-D, batched LAPACK calls are large enough to be dispatched to XLA's thread pool."""
    f, starts = objectives.rosenbrock(10), np.random.default_rng(0).uniform(-2, 2, (1024, 10))
    data = lab.sweep(f, solver, starts=starts, steps=8).data
    for index in (0, 1023):
        expected, actual = lab.minimize(f, solver, starts[index], steps=8), data.sel(start=index)
        assert actual["evaluations"] == expected.evaluations
        np.testing.assert_allclose(actual["x"], expected.x, atol=1e-8)


@pytest.mark.parametrize(
    ("residuals", "start", "x"),
    [(lambda x: jnp.log(x) + 2, 10, np.exp(-2)), (lambda x: 2 * x - 10, 1e-12, 5)],
    ids=["full step leaves the domain", "start near zero"],
)
def test_least_squares_solvers_on_scalar_residuals(residuals, start, x):
    race = lab.race(from_residuals(residuals), LEAST_SQUARES_SOLVERS, start)
    assert_all_runs_end_at(race, "minimum", x, rel=1e-9)


@pytest.mark.parametrize(
    ("expression", "start", "status", "x"),
    [("(x^2 - 1)^2", 0, "maximum", 1), ("x^2 + (y^2 - 1)^2", [1, 0], "saddle", [0, 1])],
)
def test_only_trust_region_leaves_a_saddle_or_maximum(expression, start, status, x):
    race = lab.race(formula(expression), GENERAL_SOLVERS, start)
    assert [run.status for run in race.values()] == ["minimum"] + 4 * [status]
    assert np.abs(race["TrustRegion"].x) == approx(x, abs=1e-9)


@pytest.mark.parametrize("solver", GENERAL_SOLVERS + LEAST_SQUARES_SOLVERS, ids=get_name)
def test_float32_pytree_sweep_with_one_overflowing_start(solver):
    f = from_residuals(lambda p: {"valley": 10 * (p["y"] - p["x"] ** 2), "offset": 1 - p["x"]})
    x, y = np.random.default_rng(0).uniform(-2, 2, (2, 64)).astype(np.float32)
    x[0] = 1e30
    data = lab.sweep(f, solver, starts={"x": x, "y": y}).data
    assert data["status"].values.tolist() == ["diverged"] + 63 * ["minimum"]
    np.testing.assert_allclose(data["x"][1:], 1, atol=2e-4)


@pytest.mark.parametrize("solver", [NEWTON_CG, None], ids=["NewtonCG", "default"])
def test_100_000_parameters(solver):
    center = np.linspace(-1, 1, 100_000)
    run = lab.minimize(lambda x: jnp.sum(jnp.cosh(x - center)), solver, 0 * center, record=False)
    assert run.status == "minimum"
    np.testing.assert_allclose(run.x, center, atol=1e-8)


def test_default_solver_depends_on_residuals_and_size():
    regression = objectives.linear_regression([1, 2, 3], [3, 5, 7])
    runs = [lab.minimize(f) for f in (regression, objectives.beale(), objectives.quadratic(500))]
    assert [run.label for run in runs] == ["LevenbergMarquardt", "TrustRegion", "LBFGS"]
    assert {run.status for run in runs} == {"minimum"}


@pytest.mark.parametrize("solver", [TRUST_REGION, BFGS], ids=get_name)
def test_dense_solver_rejects_too_many_parameters(solver):
    with pytest.raises(lab.InputError, match="Use LBFGS or NewtonCG"):
        lab.minimize(jnp.sum, solver, np.ones(10**6))


def test_least_squares_solver_requires_residuals():
    with pytest.raises(lab.InputError, match="from_residuals"):
        lab.minimize(objectives.beale(), lab.GaussNewton())


def test_unbounded_valley_has_no_minimum():
    assert lab.sweep(formula("x^2 + (x*y - 1)^2"), CG, starts=STARTS).minima.empty


@pytest.mark.parametrize("solver", [LBFGS, TRUST_REGION], ids=get_name)
def test_status_is_minimum_only_at_the_minimizer_of_a_tilted_circular_valley(solver):
    data = lab.sweep(formula("(x^2 + y^2 - 1)^2 + 1e-7*x"), solver, starts=STARTS).data
    error, is_minimum = np.abs(data["x"].values - [-1, 0]).max(axis=1), data["status"] == "minimum"
    assert error[is_minimum].max() < 1e-2
    # At the step limit, a parameter whose minimizer is zero has a tighter tolerance.
    assert is_minimum[error < np.where(data["steps"] < 1000, 1e-7, 1e-9)].all()


@pytest.mark.parametrize(
    ("expression", "solver", "starts"),
    [
        ("x - 1e-3*ln(x)", TRUST_REGION, np.arange(1, 101)),
        ("cosh(x) + cosh(y - 1)", BFGS, 30 * STARTS),
    ],
)
def test_convex_function_is_solved_from_distant_starts(expression, solver, starts):
    statuses = lab.sweep(formula(expression), solver, starts=starts).data["status"]
    assert (statuses == "minimum").all()


@pytest.mark.parametrize(
    ("expression", "status", "substring"),
    [("sqrt(x) + (y - 1)^2", "stalled", "edge"), ("x + y^2", "diverged", "no minimum")],
)
def test_function_without_stationary_point(expression, status, substring):
    for run in lab.race(formula(expression), [TRUST_REGION, BFGS], [2, 3]).values():
        assert run.status == status
        assert substring in run.message
