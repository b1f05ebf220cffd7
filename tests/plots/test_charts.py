"""Charts stay readable. A warning, such as an overflow or a missing glyph, fails a test."""

import dataclasses
import functools

import numpy as np
import pytest
from matplotlib import colors
from matplotlib.backends.backend_agg import FigureCanvasAgg

import lab
import objectives
from lab.plots import style

ROSENBROCK = objectives.rosenbrock()
RATES = {"learning_rate": np.geomspace(1e-4, 1, 9)}
CASES = {
    "one diverged": lambda: lab.race(
        ROSENBROCK, [lab.GD(0.01), lab.GD(1e-3), lab.Adam(0.1)], dtype="float32"
    ),
    "overflow": lambda: lab.minimize(objectives.formula("exp(x^2)"), lab.GD(1.0)),
    "negative": lambda: lab.race(objectives.saddle(), {"$a_$": lab.GD(0.1), "_b": lab.Newton()}),
    "one parameter": lambda: lab.race(objectives.x_sin_x2(), [lab.GD(0.02), lab.Newton()]),
    "no steps": lambda: lab.minimize(objectives.formula("0*x + 0*y"), lab.GD()),
    "nan": lambda: lab.minimize(objectives.formula("ln(x)"), lab.GD(), -1),
    "line": lambda: lab.sweep(ROSENBROCK, lab.GD(), RATES, steps=50_000),
    "heatmap": lambda: lab.sweep(ROSENBROCK, lab.Momentum(), RATES | {"momentum": [0, 0.5, 0.9]}),
    "all diverged": lambda: lab.sweep(
        ROSENBROCK, lab.GD(), {"learning_rate": [1, 2]}, steps=50_000
    ),
    "crosscheck": lambda: lab.crosscheck(lab.Adam(eps=0), lab.Adam()),
}


@functools.cache
def get_result(case):
    return CASES[case]()


@pytest.fixture(scope="module")
def bowl_run():
    return lab.minimize(objectives.bowl(), lab.GD(0.002), steps=500)


def rename_optimizer(run, name):
    info = run.optimizer_info._replace(label=name, name=name)
    return dataclasses.replace(run, optimizer_info=info)


def render_figure(result, kind):
    figure = result.plot(kind)
    FigureCanvasAgg(figure).draw()
    return figure


@pytest.mark.parametrize("case", CASES)
def test_every_chart_has_finite_limits_and_a_legend_outside_the_axes(case):
    for kind in get_result(case).build_charts():
        figure = render_figure(get_result(case), kind)
        for legend in figure.legends:
            box = legend.get_window_extent()
            assert figure.bbox.x0 <= box.x0 < box.x1 <= figure.bbox.x1
            assert not any(box.overlaps(axes.get_window_extent()) for axes in figure.axes)
        assert np.isfinite([axes.axis()[:4] for axes in figure.axes]).all()


def test_diverged_run_does_not_extend_the_limits():
    race = get_result("one diverged")
    assert race["GD(learning_rate=0.01)"].value > 1e15
    assert np.abs(race.plot("path").axes[0].axis()).max() < 5
    assert race.plot("value").axes[0].get_ylim()[1] < 1e3


def test_negative_values_are_within_the_limits():
    run = lab.minimize(objectives.styblinski_tang(), lab.GD(0.01))
    low, high = render_figure(run, "value").axes[0].get_ylim()
    assert low < run.value < 0 < run.trajectory.value[0] < high


def test_coincident_paths_are_all_visible(bowl_run):
    names = ["GD", "Momentum", "Nesterov"]
    figure = render_figure(lab.Race([rename_optimizer(bowl_run, name) for name in names]), "value")
    box, image = figure.axes[0].get_window_extent(), np.asarray(figure.canvas.buffer_rgba())[::-1]
    pixels = image[int(box.y0) : int(box.y1), int(box.x0) : int(box.x1) - 40, :3] / 255
    for name in names:
        matches = np.abs(pixels - colors.to_rgb(style.get_optimizer_color(name))).max(axis=2) < 0.1
        assert matches.sum() > 100


@pytest.mark.parametrize(
    ("case", "kind"), [("one diverged", "value"), ("negative", "surface"), ("line", "steps")]
)
def test_optimizer_has_the_same_color_in_every_chart(case, kind):
    lines = get_result(case).plot(kind).axes[0].lines
    assert style.get_optimizer_color("GD").lower() in [
        colors.to_hex(line.get_color()) for line in lines
    ]


def test_draw_rejects_empty_panels():
    with pytest.raises(lab.InputError, match="panels is empty"):
        lab.draw("Title", {})


def test_optimizers_have_distinct_colors():
    names = lab.optimizers.OPTIMIZERS
    assert len(set(map(style.get_optimizer_color, names))) == len(names)


@pytest.mark.filterwarnings("error:Glyph")
def test_chinese_labels_have_glyphs(bowl_run):
    if len(style.get_rc_params()["font.family"]) == 1:
        pytest.skip("no Chinese font is installed")
    figure = render_figure(lab.Race([rename_optimizer(bowl_run, "梯度下降")]), "path")
    assert figure.legends[0].texts[0].get_text() == "梯度下降"
