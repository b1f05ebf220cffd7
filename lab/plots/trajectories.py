"""The charts and the animation of a run or a race."""

from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.lines import Line2D

from lab.plots import paths
from lab.plots.animation import Animation
from lab.plots.chart import Chart, Panel
from lab.plots.curves import StepSeries, draw_series, get_series
from lab.plots.data import Landscape, RunList, RunSeries
from lab.plots.polylines import assign_run_styles


class TrajectoryPlot(NamedTuple):
    title: str
    runs: RunList
    landscape: Landscape | None

    def build_charts(self) -> dict[str, Chart]:
        value, gradient, held_out, learning_rate = (
            partial(draw_series, self.runs, quantity)
            for quantity in ("value", "grad_norm", "held_out_value", "learning_rate")
        )
        has_held_out = not np.isnan(self.runs[0].held_out_value).all()
        secondary = held_out if has_held_out else gradient
        layouts: dict[str, list[list[Panel]]] = {"overview": [[value], [secondary]]}
        if (landscape := self.landscape) and len(landscape.axes) == 1:
            path = partial(paths.draw_on_curve, self.runs, landscape)
            by_step = partial(paths.draw_iterates_by_step, self.runs, landscape)
            layouts["overview"] = [[path, by_step], [value, secondary]]
            layouts["path"] = [[path, by_step] if len(self.runs) > 1 else [path]]
        elif landscape:
            path = partial(paths.draw_on_contours, self.runs, landscape)
            surface = partial(paths.draw_on_surface, self.runs, landscape)
            layouts["overview"] = [[path, surface], [value, secondary]]
            layouts |= {"path": [[path]], "surface": [[surface]]}
        layouts |= {"value": [[value]], "gradient": [[gradient]]}
        if has_held_out:
            layouts["held_out"] = [[held_out]]
        if not all(np.isnan(run.learning_rate).all() for run in self.runs):
            layouts["learning_rate"] = [[learning_rate]]
        entries = {}
        for run, style in zip(self.runs, assign_run_styles(self.runs), strict=True):
            label = f"{run.label} (diverged)" if run.has_diverged else run.label
            entries[label] = Line2D([], [], **style.get_options())
        return {kind: Chart(self.title, columns, entries) for kind, columns in layouts.items()}

    def build_animation(self) -> Animation:
        """Animate the paths on the landscape, or the values if there is no landscape."""
        chart = self.build_charts()["path" if self.landscape else "value"]
        background = chart._replace(columns=[chart.columns[0][:1]])
        series = list(map(self._get_animated_points, self.runs))
        return Animation(background, assign_run_styles(self.runs), series)

    def _get_animated_points(self, run: RunSeries) -> StepSeries:
        if self.landscape:
            points = paths.stack_iterates_and_values(run, self.landscape)
            return StepSeries(run.x_step, points[:, :2])
        series = get_series(run, "value")
        return StepSeries(series.step, np.column_stack(series))
