"""The commands of `lab`, with valid arguments."""

import json

import pytest
from pytest import approx

import lab
from lab.cli import main
from lab.cli.arguments import COMMANDS


def test_demo_prints_and_reports_every_study(run_command, tmp_path):
    stdout = run_command("demo").out
    assert stdout.count("Race on") == 5
    assert "All 14 pairs agree" in stdout
    assert (tmp_path / "lab-demo" / "report.html").read_text(encoding="utf-8").count("<img") == 8


def test_report_reproduces_the_report_of_a_saved_race(run_command, tmp_path):
    arguments = ["Rosenbrock", "Adam(0.05)", "--start", "-1.5,2", "optax.lbfgs", "--steps", "1e4"]
    runs = json.loads(run_command("race", *arguments, "--json", "--out", "first").out)["runs"]
    assert [(run["status"], run["x"]) for run in runs] == [("minimum", approx([1, 1]))] * 2
    assert lab.load("first/result.nc")["Adam"].trajectory.x[0].tolist() == [-1.5, 2]

    run_command("report", "first/result.nc", "--out", "second")
    expected = (tmp_path / "first" / "report.html").read_bytes()
    assert (tmp_path / "second" / "report.html").read_bytes() == expected


def test_race_accepts_a_formula_with_a_leading_minus(run_command):
    assert "maximum" in run_command("race", "-x^2", "newton").out


def test_json_encodes_nan_as_null(run_command):
    stdout = run_command("race", "ln(x)", "GD", "--start", "-1", "--json").out
    assert json.loads(stdout)["runs"][0]["value"] is None


def test_sweep_over_a_linear_range(run_command):
    arguments = ["parabola", "--over", "learning-rate=0.1:0.9:9", "--value-tol", "1e-8", "--json"]
    result = json.loads(run_command("sweep", *arguments).out)
    assert result["results"]["steps"] == [45, 21, 12, 8, 2, 8, 12, 21, 45]


def test_sweep_of_an_optax_factory_over_a_list_and_starts(run_command):
    arguments = ["bowl", "optax.sgd", "--over", "learning_rate=0.1,0.5", "--starts", "1,2", "-3,4"]
    assert "4 runs reached a minimum" in run_command("sweep", *arguments).out


def test_race_loads_the_objective_and_optimizer_from_a_file(run_command):
    options = ["--learning-rate", "0.1", "--start", "0", "--json"]
    stdout = run_command("race", "custom.py:loss", "custom.py:OffByOneAdam", *options).out
    assert json.loads(stdout)["runs"][0]["x"] == approx([3])


def test_check_exits_with_status_1_if_an_optimizer_differs(run_command):
    assert "DIFFERS" in run_command("check", "custom.py:OffByOneAdam(0.1)", expected_status=1).out


def test_list_prints_objectives_and_optimizers(run_command):
    stdout = run_command("list").out
    assert "rosenbrock(dimension=2)" in stdout
    assert "AdaDelta" in stdout


def test_list_prints_every_optimizer_as_json(run_command):
    defaults = json.loads(run_command("list", "--json").out)["optimizers"]
    assert list(defaults) == list(lab.optimizers.OPTIMIZERS)
    assert defaults["BFGS"]["line_search"].startswith("StrongWolfe(")


@pytest.mark.parametrize("name", COMMANDS)
def test_help_prints_the_usage_of_each_command(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "-h"])
    assert f"lab {name} [-h]" in capsys.readouterr().out
