"""The charts of a cross-check: relative update errors (gaps), and trajectory distances."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lab.plots import style
from lab.plots.chart import Chart, LegendEntries
from lab.plots.data import Array
from lab.plots.style import ArtistOptions

type PairList = Sequence[GapSeries]

_MAX_LEGEND_PAIRS = 10  # With more pairs, the overview has a row for each.
_CONTROL_STYLE: ArtistOptions = {"color": "#BBBBBB", "linewidth": 4, "alpha": 0.6, "zorder": 1}
_TOLERANCE_STYLE: ArtistOptions = {"color": style.FOREGROUND, "linestyle": "--", "linewidth": 1}


class GapSeries(NamedTuple):
    label: str
    reference_label: str
    name: str  # The optimizer's name, which determines its color.
    dtype: str
    tolerance: float
    gaps: Array  # [probe, step]
    drifts: Array  # [objective, (optimizer, perturbed reference), step]


def build_gap_charts(
    title: str, probes: Sequence[str], objectives: Sequence[str], pairs: PairList
) -> dict[str, Chart]:
    dtypes = dict.fromkeys(pair.dtype for pair in pairs)
    groups = [[pair for pair in pairs if pair.dtype == dtype] for dtype in dtypes]
    by_probe = [partial(_draw_gaps_by_probe, probes, group) for group in groups]
    by_step = [partial(_draw_gaps_by_step, group) for group in groups]
    paths = [partial(_draw_drifts, name, i, groups[0]) for i, name in enumerate(objectives)]
    overview = [[*by_probe, paths[0]], [*by_step, paths[1]]]
    layouts = {"overview": overview, "probes": [by_probe], "steps": [by_step], "paths": [paths]}
    if len(groups[0]) > _MAX_LEGEND_PAIRS:
        layouts["overview"] = [[partial(_draw_gaps_by_pair, group)] for group in groups]
    return {kind: Chart(title, columns) for kind, columns in layouts.items()}


def _compute_limits(pairs: PairList) -> tuple[float, float]:
    """Return the coordinates to which gaps of zero and infinity are clipped."""
    largest = max(pair.gaps[np.isfinite(pair.gaps)].max(initial=0) for pair in pairs)
    return float(np.finfo(pairs[0].dtype).eps) / 30, min(max(100 * largest, 1.0), 1e12)


def _configure_dot_plot(axes: Axes, pairs: PairList, labels: Sequence[str]) -> LegendEntries:
    """Give `axes` a row for each of `labels`, and return the tolerance's legend handle."""
    low, high = _compute_limits(pairs)
    axes.set(title=f"Maximum gap, {pairs[0].dtype}", xscale="log", xlim=(low / 3, high * 3))
    axes.set(xlabel="relative update error (0 at the left limit)", ylim=(len(labels) - 0.5, -0.5))
    axes.set_yticks(range(len(labels)), labels)
    axes.grid(axis="y")
    return {"tolerance": axes.axvline(pairs[0].tolerance, **_TOLERANCE_STYLE)}


def _draw_gaps_by_pair(pairs: PairList, axes: Axes) -> LegendEntries:
    cast(Figure, axes.figure).set_figheight(1.5 + 0.3 * len(pairs))
    colors = [style.get_optimizer_color(pair.name) for pair in pairs]
    gaps = np.clip([pair.gaps.max() for pair in pairs], *_compute_limits(pairs))
    axes.scatter(gaps, range(len(pairs)), c=colors, s=60, zorder=3)
    return _configure_dot_plot(axes, pairs, [style.escape_mathtext(pair.label) for pair in pairs])


def _draw_gaps_by_probe(probes: Sequence[str], pairs: PairList, axes: Axes) -> LegendEntries:
    offsets = np.linspace(-0.4, 0.4, len(pairs) + 2)[1:-1]
    for (pair, line_style), offset in zip(_assign_styles(pairs), offsets, strict=True):
        gaps = pair.gaps.max(axis=1).clip(*_compute_limits(pairs))
        marker = line_style._replace(marker_size=7).get_marker_options()
        axes.plot(gaps, np.arange(len(probes)) + offset, linestyle="", **marker)
    return _build_handles(pairs) | _configure_dot_plot(axes, pairs, probes)


def _draw_gaps_by_step(pairs: PairList, axes: Axes) -> LegendEntries:
    low, high = _compute_limits(pairs)
    axes.set(title=f"Running maximum of the gap, {pairs[0].dtype}", ylabel="relative update error")
    axes.set(xlabel="step", xscale="log", yscale="log", ylim=(low / 3, high * 3))
    axes.grid()
    for pair, line_style in _assign_styles(pairs):
        gaps = np.maximum.accumulate(pair.gaps.max(axis=0)).clip(low, high)
        for layer in line_style.get_layer_options():
            axes.plot(np.arange(1, len(gaps) + 1), gaps, **layer)
    tolerance_line = axes.axhline(pairs[0].tolerance, **_TOLERANCE_STYLE)
    return _build_handles(pairs) | {"tolerance": tolerance_line}


def _draw_drifts(objective: str, index: int, pairs: PairList, axes: Axes) -> LegendEntries:
    """Equal rules separate at about the rate of the control, which differs only by rounding."""
    low, high = _compute_limits(pairs)[0], 1e3
    axes.set(title=f"Trajectories on {objective}, {pairs[0].dtype}", xlabel="step", xscale="log")
    axes.set(ylabel="distance from the reference", yscale="log", ylim=(low / 3, high))
    axes.grid()
    for pair, line_style in _assign_styles(pairs):
        distance, control = np.fmax.accumulate(pair.drifts[index], axis=-1).clip(low, high)
        steps = np.arange(1, len(distance) + 1)
        axes.plot(steps, control, **_CONTROL_STYLE)
        for layer in line_style.get_layer_options():
            axes.plot(steps, distance, **layer)
    control_line = Line2D([], [], **_CONTROL_STYLE)
    return _build_handles(pairs) | {"reference, start perturbed by 1 ulp": control_line}


def _assign_styles(pairs: PairList) -> Iterator[tuple[GapSeries, style.LineStyle]]:
    return zip(pairs, style.assign_line_styles([pair.name for pair in pairs]), strict=True)


def _build_handles(pairs: PairList) -> LegendEntries:
    return {
        f"{pair.label} vs. {pair.reference_label}": Line2D([], [], **line_style.get_options())
        for pair, line_style in _assign_styles(pairs)
    }
