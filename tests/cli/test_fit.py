"""The `lab fit` command."""

import json

import numpy as np
import pandas as pd
import pytest
from model_datasets import IRIS_X, IRIS_Y, fit_reference_classifier

from lab.cli import main
from lab.cli.fit import command


@pytest.fixture
def run_fit(capsys):
    """A function that runs `lab fit --json`, and returns the parsed output."""

    def run_and_parse(*arguments):
        assert main(["fit", *map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_and_parse


@pytest.fixture
def skip_iterative_methods(monkeypatch):
    """Avoids five compilations in a test that checks only the exact solution."""
    monkeypatch.setattr(command, "run_methods", lambda *arguments: [])


@pytest.fixture
def csv_path(tmp_path):
    return tmp_path / "table.csv"


def get_coefficients(result):
    return np.array(list(result["coefficients"].values()))


@pytest.mark.usefixtures("skip_iterative_methods")
@pytest.mark.parametrize(
    ("name", "expected_coefficients", "expected_cost"),
    [
        ("ex1data1", [-3.89578088, 1.19303364], 4.476971376),
        ("ex1data2", [89597.9095428, 139.21067402, -8738.01911233], None),
        ("ex2data1", [-25.16133357, 0.20623171, 0.2014716], 0.2034977016),
    ],
)
def test_solution_matches_coursera(
    name, expected_coefficients, expected_cost, run_fit, reference_file
):
    result = run_fit(reference_file(f"coursera/{name}.txt"))
    np.testing.assert_allclose(get_coefficients(result), expected_coefficients, rtol=2e-8)
    assert expected_cost is None or result["cost"] == pytest.approx(expected_cost, abs=1e-9)


def test_solution_matches_nist_filip(run_fit, reference_file, csv_path):
    lines = reference_file("nist_linear/Filip.dat").read_text().splitlines()
    csv_path.write_text("\n".join(lines[60:]))
    result = run_fit(csv_path, "--target", 1, "--degree", 10)
    expected = [float(line.split()[1]) for line in lines[30:41]]
    np.testing.assert_allclose(get_coefficients(result), expected, rtol=1e-6)


def test_all_methods_converge_on_badly_scaled_columns(run_fit, csv_path, tmp_path):
    X = np.random.default_rng(0).normal([6e4, 40, 0.05, 2010], [2e4, 10, 0.01, 5], (300, 4))
    expected = [-1e5, 0.3, 200, -107_187, 50]
    frame = pd.DataFrame(X, columns=["income", "<b>age", "rate", "year"])
    frame.assign(**{"$y$": expected[0] + X @ expected[1:]}).to_csv(csv_path, index=False)
    result = run_fit(csv_path, "--out", tmp_path)
    assert list(result["coefficients"]) == ["intercept", *frame.columns]
    np.testing.assert_allclose(get_coefficients(result), expected, rtol=1e-9)
    assert result["condition_number"]["standardised"] < 2
    assert result["condition_number"]["as_given"] > 1e14
    method_names = [method["method"] for method in result["methods"]]
    assert method_names == ["batch", "stochastic", "minibatch", "Newton", "L-BFGS"]
    for method in result["methods"]:
        relative_error = np.abs(get_coefficients(method) / expected - 1).max()
        assert method["status"] == "minimum"
        assert relative_error <= max(1e-9, 10.0 ** -method["correct_digits"])
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert html.count("<img") == 2
    assert "<b>age" not in html
    assert "&lt;b&gt;age" in html


def test_three_text_classes_select_softmax_regression(run_fit, csv_path, capsys):
    frame = pd.DataFrame(IRIS_X, columns=list("abcd")).assign(species=IRIS_Y)
    frame.to_csv(csv_path, index=False, sep=";", decimal=",")
    assert main(["fit", str(csv_path)]) == 2
    assert "separable" in capsys.readouterr().err
    result = run_fit(csv_path, "--ridge", 1 / 150)
    reference = fit_reference_classifier(IRIS_X, IRIS_Y)
    per_class = np.vstack([reference.intercept_, reference.coef_.T])
    expected = per_class[:, 1:] - per_class[:, :1]
    np.testing.assert_allclose(get_coefficients(result).reshape(5, 2), expected, rtol=1e-7)


def test_text_output_has_the_coefficients_and_the_line_range(csv_path, capsys):
    csv_path.write_text("Title\nx,y\n1,3.1\n2,4.9\n3,7.2\n4,8.8\n")
    assert main(["fit", str(csv_path)]) == 0
    stdout = capsys.readouterr().out
    assert ["intercept", "1.15"] in [line.split()[:2] for line in stdout.splitlines()]
    assert "4 rows of data, from line 3 to line 6" in stdout


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b,y\n1,2,1\n2,4,5\n3,6,2\n", [], "'a', 'b' are collinear"),
        ("a,b,y\n1,2,1\n2,4,5\n3,6,2\n", [], "--ignore, or use a ridge penalty, such as --ridge"),
        ("a,b,y\n1,0.1,1\n2,0.1,5\n3,0.1,2\n", [], "'b' is constant"),
        ("a,b,y\n1,2,1\n2,5,5\n", [], "2 rows cannot determine 3"),
        ("a,y\n1,no\n2,no\n3,yes\n4,yes\n", [], "separable"),
        ("a,y\n1,no\n2,no\n", [], "Every row of column 'y' is 'no'"),
        ("a,y\n1,no\n2,yes\n", ["--model", "linear"], "needs numbers"),
        ("a,y\n1,0.5\n2,1.5\n3,2.5\n", ["--model", "logistic"], "are not classes"),
        ("a,price\n1,2\n", ["--target", "prize"], "Did you mean 'price'"),
        ("a,y\n1,2\n", ["--encoding", "klingon"], "Unknown encoding"),
    ],
)
def test_invalid_input_prints_a_one_line_error(text, options, message, csv_path, capsys):
    csv_path.write_text(text)
    assert main(["fit", str(csv_path), *options]) == 2
    output = capsys.readouterr()
    assert message in output.err
    assert output.err.count("\n") == 1
    assert not output.out


@pytest.mark.usefixtures("skip_iterative_methods")
def test_row_options_resolve_a_rejected_file(run_fit, csv_path, capsys):
    houses = [("Total", 931, 2), ("B", 1392, 3), ("C", 2104, 2), ("D", 1650, 5), ("E", 2875, 4)]
    rows = [
        f"{owner},{area},{rooms},{1000 + 200 * area + 5000 * rooms}\n"
        for owner, area, rooms in houses
    ]
    csv_path.write_text("".join(["owner,area,rooms,price\n", *rows, "Mittelwert,1790,3,375080\n"]))
    assert main(["fit", str(csv_path), "--ignore", "owner"]) == 2
    assert "--keep-row 2" in capsys.readouterr().err
    result = run_fit(csv_path, "--ignore", "owner", "--keep-row", 2, "--skip-row", 7)
    assert result["rows"] == 5
    np.testing.assert_allclose(get_coefficients(result), [1000, 200, 5000], rtol=1e-9)


def test_class_label_option_accepts_na(run_fit, csv_path):
    csv_path.write_text("x,region\n1,NA\n2,EU\n4,NA\n8,EU\n")
    assert run_fit(csv_path, "--class-label", "NA")["classes"] == ["EU", "NA"]
