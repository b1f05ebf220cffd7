"""`compare` from end to end: tuning, scores, verdicts, outputs and argument validation."""

import csv
import json

import jax.numpy as jnp
import numpy as np
import optax
import pytest

import lab
import objectives
from lab.cli import main
from lab.studies.comparison import benchmark

TIME_COLUMNS = ["seconds", "seconds_low", "seconds_high", "compile_seconds"]
MARKUP_LABEL = "=1+1 <b>$x_1$ & 50% | \\"  # Special in CSV, HTML, Markdown, LaTeX and matplotlib.


class ModifiedAdam(lab.Adam):
    """Multiplies every `period`-th update by `scale`, and the other updates by zero."""

    scale: float = 1.0
    period: float = 1.0

    def rule(self, g, memory, x, t):
        update, memory = super().rule(g, memory, x, t)
        return jnp.where(t % self.period == 0, self.scale * update, 0), memory


OPTIMIZERS = {
    "Adam": lab.Adam,
    "copy": lab.Adam,
    "optax": optax.adam,
    "scaled": ModifiedAdam(scale=100.0),
    MARKUP_LABEL: ModifiedAdam(period=10.0),
}
PROBLEMS = [objectives.rosenbrock(), objectives.suite("learning")["a linear regression"]]


def run_study(seed):
    return lab.compare(PROBLEMS, OPTIMIZERS, steps=600, seed=seed)


@pytest.fixture(scope="module")
def study():
    return run_study(seed=0)


@pytest.fixture(scope="module")
def studies_by_seed(study):
    return [study, run_study(seed=1), run_study(seed=2)]


@pytest.fixture(scope="module")
def report_path(study, tmp_path_factory):
    return study.report(tmp_path_factory.mktemp("comparison") / "report.html")


@pytest.fixture(scope="module")
def logistic_regression():
    return objectives.suite("learning")["a logistic regression"]


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_equal_optimizers_are_indistinguishable_and_a_slower_one_loses(studies_by_seed, seed):
    study = studies_by_seed[seed]
    for label in ("copy", "optax", "scaled"):
        assert study.verdict("Adam", label) == "indistinguishable"
        assert study.verdict(MARKUP_LABEL, label) == label
    ranks = study.ranking.set_index("optimizer")["rank"]
    assert ranks.to_dict() == dict.fromkeys(OPTIMIZERS, 1) | {MARKUP_LABEL: 5}


def test_tuning_compensates_for_a_scaled_update(study):
    table = study.table.query("problem == 'Rosenbrock'").set_index("optimizer")
    rates = table["learning_rate"]
    assert rates["Adam"] / rates["scaled"] == pytest.approx(100)
    assert table.at["Adam", "value"] < 1e-3 * table.at["Adam", "default_value"]


def test_every_optimizer_has_the_same_trial_count(study):
    assert {entry["trials"] for problem in study.problems for entry in problem["entries"]} == {32}


def test_table_depends_on_the_seed_and_not_on_the_grouping(studies_by_seed, monkeypatch):
    first, other, _ = (study.table.drop(columns=TIME_COLUMNS) for study in studies_by_seed)
    monkeypatch.setattr(benchmark, "MAX_CACHED_EXECUTABLES", 1)
    regrouped = run_study(seed=0).table.drop(columns=TIME_COLUMNS)
    assert first.equals(regrouped) and not first.equals(other)


def test_minimize_reproduces_a_scored_run(study):
    data, problem = study.data.sel(optimizer="Adam", setting="tuned"), study.problems[0]
    start, seed = PROBLEMS[0].start, data["seed"][0].item()
    start = start + 0.1 * np.abs(start) * np.random.default_rng(seed).uniform(-1, 1, 2)
    optimizer = lab.Adam(**problem["entries"][0]["tuned"])
    run = lab.minimize(PROBLEMS[0], optimizer, start, steps=600, target_value=problem["target"])
    assert (run.status, run.evaluations) == ("target", data["evaluations"][0, 0].item())
    assert problem["target"] == pytest.approx(1e-6 * problem["start_value"])


def test_loaded_comparison_prints_and_plots(study, tmp_path):
    loaded = lab.load(study.save(tmp_path / "study.nc"))
    assert loaded.table.equals(study.table) and str(loaded) == str(study)
    figures = {kind: loaded.plot(kind) for kind in loaded.build_charts()}
    for figure in figures.values():
        figure.canvas.draw()
    legend_labels = [text.get_text() for text in figures["overview"].legends[0].texts]
    assert MARKUP_LABEL.replace("$", r"\$") in legend_labels


def test_exports_escape_labels(study, tmp_path):
    with study.export(tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        records = list(csv.DictReader(file))
    assert records[4]["optimizer"] == "'" + MARKUP_LABEL
    assert [float(record["value"]) for record in records] == list(study.table["value"])
    markdown = study.export(tmp_path / "table.md").read_text("utf-8")
    latex = study.export(tmp_path / "table.tex").read_text("utf-8")
    assert r"=1+1 \<b\>\$x\_1\$ \& 50% \| \\" in markdown
    assert r"\textless{}b\textgreater{}\$x\_1\$ \& 50\% \textbar{} \textbackslash{}" in latex


@pytest.mark.parametrize("width", [1280, 375])
def test_report_renders_in_a_browser(study, report_path, width, open_in_browser):
    page = open_in_browser(report_path, width)
    assert page.locator("p").first.inner_text() == study.summary
    assert page.locator("h2").last.inner_text() == "Method"
    assert "mu_dtype=None" in page.locator("dl").inner_text()
    assert page.locator("dd").last.inner_text().startswith("lab.compare(")
    assert page.get_by_role("cell", name=MARKUP_LABEL).count() and not page.locator("b").count()
    assert page.pdf().startswith(b"%PDF") and report_path.stat().st_size < 5e6


def test_space_replaces_the_ranges_and_edge_values_are_flagged():
    optimizers = [lab.GD, lab.Momentum(momentum=0.3), lab.Nesterov, lab.BFGS]
    space = {"learning_rate": (1e-5, 1e-3), "momentum": (0, 0.6)}
    result = lab.compare(objectives.booth(), optimizers, space=space, steps=100, trials=24)
    gd, momentum, nesterov, bfgs = result.problems[0]["entries"]
    assert gd["edges"] == ["learning_rate"] and "†" in result.summary
    assert list(momentum["tuned"]) == ["learning_rate"]
    assert momentum["hyperparameters"]["momentum"] == 0.3
    assert nesterov["ranges"]["momentum"] == [0, 0.6]
    assert not bfgs["tuned"] and result.ranking["optimizer"][0] == "BFGS"


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_tuned_learning_rate_is_stable_on_a_badly_scaled_objective(scale):
    weights = scale * np.array([1, 30])
    f = lab.Objective(lambda x: jnp.sum(weights * x**2), [1, 1])
    (row,) = lab.compare(f, [lab.GD], steps=200).table.to_dict("records")
    assert 0.5 < 30 * scale * row["learning_rate"] < 1 and row["diverged"] == 0


def test_starts_outside_the_domain_are_resampled():
    f = lab.Objective(lambda p: (p - 0.5) ** 2 - 1e-9 * jnp.log(1 - p), 0.99)
    for seed in range(4):
        (row,) = lab.compare(f, [lab.GD], steps=50, trials=16, seed=seed).table.to_dict("records")
        assert (row["reached"], row["diverged"]) == (1, 0)


def test_held_out_evaluation_count_of_a_solver_ignores_the_step_limit(logistic_regression):
    result = lab.compare(logistic_regression, [lab.Newton], held_out=True, epochs=2000)
    assert result.table["evaluations"].item() < 100


def test_held_out_loss_is_the_score(logistic_regression):
    optimizer = lab.GD(lab.CosineDecay(1, 100))
    result = lab.compare(logistic_regression, [optimizer], steps=100, trials=8, held_out=True)
    (row,) = result.table.to_dict("records")
    assert row["value"] == row["held_out_value"] and 1 < row["evaluations"] <= 101


@pytest.mark.parametrize(
    ("problem_count", "optimizer_count", "expected"), [(1, 2, 7), (1, 20, 14), (3, 5, 4)]
)
def test_seed_warning_precedes_the_runs_and_names_the_minimum(
    problem_count, optimizer_count, expected
):
    # GaussNewton raises InputError in its first run, since Booth has no residuals.
    arguments = [objectives.booth()] * problem_count, [lab.GaussNewton] * optimizer_count
    warns = pytest.warns(UserWarning, match=f"seeds=3: .* at least {expected} seeds")
    with warns as caught, pytest.raises(lab.InputError, match="residuals"):
        lab.compare(*arguments, seeds=3)
    assert caught[0].filename == __file__
    with pytest.raises(lab.InputError, match="residuals"):  # A warning would be an error.
        lab.compare(*arguments, seeds=expected)


@pytest.mark.parametrize(
    ("problem_count", "optimizer_count", "expected"), [(1, 2, 10), (1, 8, 16), (2, 8, 17)]
)
def test_default_seed_count_grows_with_the_number_of_tests(
    problem_count, optimizer_count, expected
):
    problems, optimizers = [objectives.booth()] * problem_count, [lab.BFGS] * optimizer_count
    result = lab.compare(problems, optimizers, steps=5)
    assert result.setup["options"]["seeds"] == result.data.sizes["seed"] == expected


def test_command_prints_the_seed_warning_as_one_line(capsys):
    arguments = ["compare", "BFGS", "BFGS", "--on", "booth", "--steps", "5", "--json"]
    assert main([*arguments, "--seeds", "3"]) == 0
    output = capsys.readouterr()
    assert output.err == (
        "lab: warning: No verdict is possible with seeds=3: comparing 2 optimizers on "
        "1 problem needs at least 7 seeds. The default for this comparison is 10.\n"
    )
    assert json.loads(output.out)["options"]["seeds"] == 3


def test_command_prints_json_and_writes_every_format(tmp_path, capsys):
    command = "compare Adam optax.adam --on booth --steps 200 --space b1=0:0.9"
    assert main([*command.split(), "--json", "--out", str(tmp_path)]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["verdicts"][0]["better"] == "indistinguishable"
    assert result["command"].startswith(f"lab {command}")
    assert {file.suffix for file in tmp_path.iterdir()} == {".nc", ".html", ".csv", ".md", ".tex"}


def test_suite_sizes():
    assert [len(objectives.suite(name)) for name in objectives.SUITES] == [5, 7, 35, 4]


INVALID_ARGUMENTS = {
    "already built": {"optimizers": [optax.adam(0.1)]},
    "has no learning_rate to tune": {"optimizers": [lab.GD(lambda t: 1 / (1 + t))]},
    "Did you mean 'b1'": {"space": {"b_1": (0.1, 0.9)}},
    "b1 must be below 1": {"space": {"b1": (0.1, 1.5)}},
    "Adam.* must be a dict": {"space": {"Adam": (0.1, 0.9)}},
    "must have low < high": {"space": {"b1": (0.9, 0.1)}},
    "no held-out data": {"held_out": True},
    "GaussNewton on Booth.*residuals": {"optimizers": [lab.GaussNewton]},
    "trials must be at least 8": {"trials": 2},
}


@pytest.mark.parametrize("message", INVALID_ARGUMENTS)
def test_invalid_argument_raises_input_error(message):
    defaults = {"problems": objectives.booth(), "optimizers": [lab.Adam]}
    with pytest.raises(lab.InputError, match=message):
        lab.compare(**defaults | INVALID_ARGUMENTS[message])
