"""Each experiment runs as a script, and its results match the theory."""

import ast
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

SCRIPT_DIRECTORY = Path(__file__).parents[2] / "experiments"


@pytest.fixture
def run_script(request, tmp_path, monkeypatch):
    """Return a function that runs the script named by the test, and returns its globals."""
    script = str(SCRIPT_DIRECTORY / f"{request.node.name.removeprefix('test_')}.py")

    def run_with_arguments(*arguments):
        argv = [script, "--out", str(tmp_path), "--device", "cpu", *arguments]
        monkeypatch.setattr(sys, "argv", argv)
        namespace = SimpleNamespace(**runpy.run_path(script))
        assert list(tmp_path.glob("*.png"))
        return namespace

    yield run_with_arguments
    jax.config.update("jax_default_device", None)


def test_every_script_has_a_test_and_a_readme_row():
    readme = (SCRIPT_DIRECTORY / "README.md").read_text(encoding="utf-8")
    scripts = list(SCRIPT_DIRECTORY.glob("[0-9]*.py"))
    assert scripts
    for script in scripts:
        question = ast.get_docstring(ast.parse(script.read_text(encoding="utf-8")))
        assert f"test_{script.stem}" in globals()
        assert f"({script.name}) | {question} |" in readme


def test_11_derivatives(run_script):
    script = run_script()
    table = script.derivative_table
    assert_allclose(table["autodiff"], table["analytic"], rtol=1e-14)
    assert_allclose(script.logarithm_table["derivative at x = 1"], 1 / np.log([1.5, 2, 3]))


def test_12_finite_differences(run_script):
    script = run_script()
    assert script.derivative == approx(-0.5622393971813974, rel=1e-12)
    assert script.secant_slope == approx(-1.28186333771554, rel=1e-12)
    optimal_h = script.table["optimal h"]
    assert 1e-10 < optimal_h["forward"] < 1e-7 < optimal_h["central"]


def test_13_approximations(run_script):
    script = run_script()
    errors = script.sine_table["max error"]
    assert errors["8 segments"] / errors["16 segments"] == approx(4, rel=0.1)
    assert errors["order 1"] == approx(np.pi)
    assert errors["order 7"] < np.pi**9 / 362_880
    assert script.relative_errors["order 9, range reduction"].max() < 1e-11
    assert script.relative_errors["order 9"].max() > 1
    assert_allclose(script.impurities["Gini"], 2 * script.p * (1 - script.p))


def test_14_directions(run_script):
    table = run_script().table
    grid_angle, gradient_angle = table["angle (degrees)"]
    assert grid_angle == approx(gradient_angle, abs=0.125)
    assert list(table["directional derivative"]) == approx([np.hypot(3.8, 1.8)] * 2, rel=1e-5)


def test_15_hessians(run_script):
    table = run_script().table
    assert list(table["eigenvalues"]) == [[2, 2], [-2, 2]]
    assert list(table["status"]) == ["minimum", "saddle"]


def test_21_textbook_runs(run_script):
    table = run_script().table
    assert list(table["steps"]) == [21, 25, 55, 19, 12]
    expected = [2.499945157623399, -5.686057606e-6, 9.35361048e-6, 0.25000715255737305, 2.125764e-6]
    assert_allclose(table["x"], expected, rtol=1e-7)


def test_22_learning_rate(run_script):
    data = run_script().grid.data
    assert list(data["steps"][:9]) == [45, 21, 12, 8, 2, 8, 12, 21, 45]
    assert list(data["status"][9:]) == ["stalled", "diverged"]


def test_23_moving_average(run_script):
    table = run_script().table
    assert_allclose(table["noise gain"], table["theoretical gain"], atol=0.04)
    assert table["lag error"].is_monotonic_increasing


def test_24_ravine(run_script):
    table = run_script().table
    assert_allclose(table["measured rate"], table["theoretical rate"], rtol=0.015)


def test_25_adaptive(run_script):
    table = run_script().table
    ratios = table["first step norm on 1000·f"] / table["first step norm on f"]
    assert_allclose(ratios, [1000, 1, 1, 1, 1], rtol=0.01)
    assert table.at["GD", "status on 1000·f"] == "diverged"


def test_26_saddle(run_script):
    script = run_script()
    steps = script.table
    assert_allclose(steps["GD"], np.log(1 / steps.index) / np.log(1.02), atol=1)
    assert steps["Adam"].max() < steps["GD"].min()
    statuses = [run.status for run in script.stable_manifold_race.values()]
    assert statuses == ["saddle", "saddle", "target"]


def test_31_root(run_script):
    iterates = run_script().table["x"]
    assert_allclose(iterates[1:4], [-3.426315789, -3.037452906, -3.000344234], rtol=1e-9)


def test_32_newton_or_descent(run_script):
    table = run_script().table
    assert (table["Newton steps"] < 8).all()
    assert (table["GD steps"] > 50).all()
    is_newton_cheaper = table["Newton evaluations"] < table["GD evaluations"]
    assert is_newton_cheaper[2]
    assert not is_newton_cheaper[512]


def test_33_basins(run_script):
    table = run_script().table
    assert list(table["distinct minima"]) == [4, 4]
    assert table.at["GD", "minimum"] > 0.99
    assert table.at["Newton", "saddle"] > 0.3


def test_34_global_search(run_script):
    success_rates = run_script().table["success rate"]
    assert success_rates["LBFGS"] == 0
    assert success_rates.drop("LBFGS").min() >= 0.9


def test_41_regression(run_script, tmp_path):
    script = run_script()
    slope, intercept = np.polyfit(script.X, script.y, 1)
    assert_allclose(script.table["slope"], slope, rtol=0.01)
    assert_allclose(script.table["intercept"], intercept, rtol=0.01)

    path = tmp_path / "table.csv"
    path.write_text("x;y\n1;3,1\n2;4,9\n3;7,2\n4;8,8\n")
    assert run_script("--data", str(path)).table.at["basin hopping", "x"] == approx(1.94)


def test_42_gradient_noise(run_script):
    table = run_script().table
    assert_allclose(table["standard deviation"], table["σ/√(batch size)"], rtol=0.1)
    assert_allclose(table["skewness"], 2 / np.sqrt(table["batch size"]), rtol=0.2, atol=0.15)


def test_43_likelihood(run_script):
    table = run_script().table
    expected = np.concatenate(table["true parameters"])
    assert_allclose(np.concatenate(table["estimate"]), expected, rtol=0.05)
    assert_allclose(table["fitted probability"], table["empirical probability"], atol=0.025)


def test_44_kernels(run_script):
    script = run_script()
    assert script.kernel_value == 5041 == approx(script.inner_product)
    table = script.table.set_index(["gamma", "C"])
    regularized, overfitted = table.loc[0.5, 0.3], table.loc[20, 100]
    assert overfitted["training accuracy"] > regularized["training accuracy"]
    assert overfitted["test accuracy"] < regularized["test accuracy"]


def test_45_activations(run_script):
    table = run_script().table
    assert list(table["max derivative"]) == approx([0.25, 1, 1, 1, 1])
    ratios = table["gradient norm, first / last layer"]
    assert ratios["sigmoid"] < 1e-7
    assert ratios.drop("sigmoid").min() > 0.05


def test_51_your_own_optimizer(run_script):
    script = run_script()
    table = script.study.table
    assert script.check.agrees
    assert (table["value"] < 0.5).all()
    assert (table["value"] < table["default_value"]).all()


def test_52_edge_of_stability(run_script):
    table = run_script().table
    assert_allclose(table["median late sharpness"], table["2/learning rate"], rtol=0.1)
    assert (table["initial sharpness"] < 0.8 * table["2/learning rate"]).all()


def test_53_convergence_map(run_script):
    data = run_script("--side", "100").grid.data
    has_converged = data["status"] == "target"
    assert 0.2 < has_converged.mean() < 0.8
    # At the minimum, ∂²f/∂outer² = Σ tanh²(inner·input), so outer_rate must be below 2 over that.
    stability_limit = 2 / np.sum(np.tanh(1.37 * np.array([0.5, 2])) ** 2)
    # The limit is approximate, because a run stops at the first iterate that meets `target_value`.
    convergent_rates = data["outer_rate"][has_converged.mean("inner_rate") > 0.05]
    assert convergent_rates.max().item() == approx(stability_limit, rel=0.1)
