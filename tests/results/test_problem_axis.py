"""A `Sweep` whose first axis indexes different problems."""

import dataclasses

import numpy as np
import pytest

import lab
import objectives
from lab.execution import Outcome
from lab.storage import Variable

PROBLEM_COUNT = 15
# Problem i is f + OFFSETS[i]. The lowest offset is not among the printed rows.
OFFSETS = np.roll(np.arange(PROBLEM_COUNT, dtype=float), -1)


@pytest.fixture(scope="module")
def base_sweep():
    """The learning rates converge, converge in fewer steps, and diverge."""
    over = {"learning_rate": [0.1, 0.4, 1.5]}
    return lab.sweep(objectives.parabola(), lab.GD(), over, starts=[-1, 3], record=100)


def add_problem_axis(sweep, **selection):
    """Repeat `sweep` for each offset. `selection` removes axes by index."""
    variables = {"problem": Variable(("problem",), np.arange(PROBLEM_COUNT))}
    for name, (dims, values) in sweep.variables.items():
        if name in selection:
            continue
        values = values[tuple(selection.get(dim, slice(None)) for dim in dims)]
        dims = tuple(dim for dim in dims if dim not in selection)
        if name in (*Outcome._fields, "trajectory_x", "trajectory_value", "trajectory_grad_norm"):
            increments = {"value": OFFSETS, "steps": range(PROBLEM_COUNT)}.get(name)
            copies = [values] * PROBLEM_COUNT
            if increments is not None:
                copies = [values + increment for increment in increments]
            dims, values = ("problem", *dims), np.stack(copies)
        variables[name] = Variable(dims, values)
    context = dataclasses.replace(sweep.context, get_landscape=lambda: None)
    return dataclasses.replace(sweep, context=context, variables=variables)


@pytest.fixture(scope="module")
def full_sweep(base_sweep):
    return add_problem_axis(base_sweep)


@pytest.fixture(scope="module")
def problem_only_sweep(base_sweep):
    return add_problem_axis(base_sweep, learning_rate=0, start=0)


def get_legend_labels(figure):
    return [text.get_text() for legend in figure.legends for text in legend.texts]


def test_sweep_on_one_problem_names_its_best_run(base_sweep):
    assert base_sweep.summary.startswith(
        "4 runs reached a minimum, and 2 diverged. Best: GD(learning_rate=0.4"
    )
    assert "best" in get_legend_labels(base_sweep.plot())


def test_summary_has_only_status_counts(full_sweep):
    assert full_sweep.summary == (
        "60 runs reached a minimum, and 30 diverged. The table shows the first 12 of 90 runs."
    )


def test_printed_table_has_the_first_rows_in_order(full_sweep, problem_only_sweep):
    assert [row["problem"] for row in problem_only_sweep.get_rows()] == list(range(12))
    columns = ["problem", "learning_rate", "start", "value"]
    expected = full_sweep.table[columns].head(12).to_dict("records")
    assert [{name: row[name] for name in columns} for row in full_sweep.get_rows()] == expected


@pytest.mark.parametrize("name", ["minima", "basins"])
def test_minima_and_basins_are_rejected(name, full_sweep):
    with pytest.raises(lab.InputError, match="`problem` axis"):
        getattr(full_sweep, name)


def test_best_has_the_lowest_value_even_if_problems_share_a_minimizer(problem_only_sweep):
    best = problem_only_sweep.best()
    assert (best.label, best.value) == ("GD(problem=14)", problem_only_sweep.data["value"].min())
    assert best.trajectory.x[0] == -1


def test_json_fields_and_notes_compare_no_runs(full_sweep):
    assert (list(full_sweep.get_json_fields()), full_sweep.get_notes()) == (["axes", "results"], {})


@pytest.mark.parametrize("fixture_name", ["full_sweep", "problem_only_sweep"])
def test_saving_and_reporting(fixture_name, request, tmp_path):
    saved = request.getfixturevalue(fixture_name)
    loaded = lab.load(saved.save(tmp_path / "sweep.nc"))
    assert loaded.data.identical(saved.data) and repr(loaded) == repr(saved)
    assert saved.summary in loaded.report(tmp_path / "sweep.html").read_text(encoding="utf-8")


def test_plot_shows_the_median_over_problems(full_sweep):
    figure = full_sweep.plot("value")
    (line, _), expected = (
        figure.axes[0].lines,
        full_sweep.data["value"].median(["problem", "start"]),
    )
    assert "median over 15 problems and 2 starts" in figure.get_suptitle().replace("\n", " ")
    np.testing.assert_allclose(line.get_ydata(), [*expected[:2], np.nan])
    assert get_legend_labels(figure) == ["diverged"]
    assert list(full_sweep.build_charts()) == ["overview", "steps", "value"]


def test_plot_of_only_problems_has_one_point_per_problem(problem_only_sweep):
    (axes,) = problem_only_sweep.plot("steps").axes
    (line,) = axes.lines
    assert (axes.get_xlabel(), line.get_linestyle()) == ("problem", "None")
    np.testing.assert_array_equal(line.get_ydata(), problem_only_sweep.data["steps"])
