"""The measurements of `explain` match theory."""

import jax
import numpy as np
import optax
import pytest

import lab
import objectives
from lab.optimizers import as_optimizer
from lab.studies.explanation.measurements import fit_convergence_rate

QUADRATIC = objectives.quadratic(6, condition=100, rotation=20)
BETA = (9 / 11) ** 2  # The optimal heavy-ball momentum for a condition number of 100.


@pytest.mark.parametrize(
    ("optimizer", "limit", "rate"),
    [
        (lab.GD(2 / 101), 101, 99 / 101),
        (optax.sgd(0.01), 200, 0.99),
        (lab.Momentum(4 / 121, BETA), (2 + 2 * BETA) * 121 / 4, 9 / 11),
        (lab.Nesterov(0.01, 0.9), (2 + 2 * 0.9) / (1 + 2 * 0.9) / 0.01, (0.9 * 0.99) ** 0.5),
    ],
)
def test_stability_limit_and_convergence_rate_on_a_quadratic(optimizer, limit, rate):
    result = lab.explain(QUADRATIC, optimizer, steps=3000)
    np.testing.assert_allclose(result.table["sharpness"], 100)
    np.testing.assert_allclose(result.table["stability_limit"], limit)
    assert result.rates["theory"] == pytest.approx(rate, rel=1e-6)
    assert 1 - result.rates["measured"] == pytest.approx(1 - rate, rel=0.08)


@pytest.mark.parametrize("source", [lab.GD, optax.sgd])
def test_effective_step_and_stability_limit_of_gd_follow_the_schedule(source):
    optimizer = as_optimizer(source, learning_rate=lab.StepDecay(0.021, 10))
    table = lab.explain(QUADRATIC, optimizer, steps=40).table[:-1]
    np.testing.assert_allclose(table["effective_step"], table["learning_rate"])
    np.testing.assert_allclose(table["stability_limit"], 2 / table["learning_rate"])


def test_summary_of_an_unstable_run_names_the_limit():
    assert "above the stability limit of 80" in lab.explain(QUADRATIC, lab.GD(0.025)).summary


def test_nonlinear_optimizer_has_no_limit_or_theoretical_rate():
    result = lab.explain(QUADRATIC, lab.Adam(0.1), steps=20)
    assert result.table["stability_limit"].isna().all() and np.isnan(result.rates["theory"])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_fitted_rate_ignores_steps_at_rounding_level(dtype):
    step = np.arange(1000)
    grad_norm = np.maximum(0.8**step, 10 * np.finfo(dtype).eps)
    assert fit_convergence_rate(step, grad_norm, np.dtype(dtype)) == pytest.approx(0.8)


def test_sharpness_and_principal_plane_in_150_dimensions(tmp_path):
    f = objectives.rosenbrock(150)
    result = lab.explain(f, lab.Momentum(2e-4), steps=100)
    path, compute_hessian = result.run.trajectory.x, jax.jit(jax.hessian(f.function))
    for step in (0, 50, 100):
        expected = np.linalg.eigvalsh(compute_hessian(path[step]))[-1]
        assert result["sharpness"][step] == pytest.approx(expected, rel=1e-3)
    basis = np.linalg.lstsq(result["plane_path"], path - path[-1])[0]
    corner = path[-1] + result["plane_axes"][:, 0] @ basis
    assert result["plane_value"][0, 0] == pytest.approx(jax.jit(f.function)(corner).item())
    loaded = lab.load(result.save(tmp_path / "explanation.nc"))
    assert str(loaded) == str(result)
    assert loaded.plot().axes[0].get_xlabel().startswith("principal direction 1")
