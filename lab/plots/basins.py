"""Basins of attraction: each start in the color of the minimum that its run reached."""

from typing import NamedTuple

import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.patches import Patch

from lab.plots.chart import LegendEntries
from lab.plots.data import Array, Landscape
from lab.plots.landscape import draw_contours, draw_curve
from lab.plots.style import FOREGROUND, ArtistOptions

# Paul Tol's muted palette. With more minima than colors, the color encodes the value instead.
_COLORS = ("#332288", "#88CCEE", "#CC6677", "#117733", "#DDCC77", "#AA4499", "#44AA99", "#882255")
_NO_MINIMUM_COLOR = "#DDDDDD"
_MINIMUM_MARKER: ArtistOptions = {"c": FOREGROUND, "ec": "white", "s": 12, "lw": 0.5, "zorder": 3}
_LABELLED_MARKER: ArtistOptions = {"marker": "*", "s": 330, "lw": 1.2, "zorder": 4}


class BasinPlot(NamedTuple):
    starts: Array  # [run, parameter], with f as an extra last column.
    basin: Array  # For each run, a row of `minima`, or −1.
    minima: Array  # [minimum, parameter], lowest first, with f as an extra last column.
    landscape: Landscape

    def draw(self, axes: Axes) -> LegendEntries:
        axes.set_title("Basins of attraction")
        minima, is_categorical = self.minima, len(self.minima) <= len(_COLORS)
        if is_categorical:
            palette = colors.to_rgba_array(_COLORS)
        else:
            value_limits = np.quantile(minima[self.basin.clip(min=0), -1], [0, 0.98])
            mappable = ScalarMappable(colors.Normalize(*value_limits))
            palette = np.asarray(mappable.to_rgba(minima[:, -1]))
            axes.figure.colorbar(mappable, ax=axes, pad=0.02, aspect=30, label="f at the minimum")
        self._draw_starts(axes, np.vstack([palette, colors.to_rgba(_NO_MINIMUM_COLOR)])[self.basin])
        axes.autoscale(False)
        labelled = minima if is_categorical else minima[:1]
        axes.scatter(minima[:, 0], minima[:, 1], **_MINIMUM_MARKER)
        axes.scatter(labelled[:, 0], labelled[:, 1], **_MINIMUM_MARKER | _LABELLED_MARKER)

        entries: LegendEntries = {}
        for i, minimum in enumerate(labelled):
            entries[f"{i}: {self._format_minimum(minimum)}"] = Patch(color=palette[i])
            box = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": palette[i]}
            axes.annotate(str(i), minimum[:2], (11, 9), "data", "offset points", size=10, bbox=box)
        if (self.basin < 0).any():
            entries["no minimum"] = Patch(color=_NO_MINIMUM_COLOR)
        return entries

    def _draw_starts(self, axes: Axes, start_colors: Array) -> None:
        """Draw starts that form a two-dimensional grid as cells, and any others as points."""
        x, y = self.starts[:, :2].T
        if len(self.landscape.axes) == 1:
            draw_curve(axes, self.landscape, np.empty(0))
            axes.scatter(x, y, c=start_colors, s=36, linewidths=0, zorder=2, rasterized=True)
            return
        (grid_x, column), (grid_y, row) = (np.unique(v, return_inverse=True) for v in (x, y))
        if min(len(grid_x), len(grid_y)) >= 8 and len(grid_x) * len(grid_y) == len(x):
            cells = np.zeros((len(grid_y), len(grid_x), 4))
            cells[row, column] = start_colors
            axes.pcolormesh(grid_x, grid_y, cells, shading="nearest", rasterized=True)
        else:
            marker_area = np.clip(6e4 / len(x), 1, 60)
            axes.scatter(x, y, c=start_colors, s=marker_area, linewidths=0, rasterized=True)
        draw_contours(axes, self.landscape, color=FOREGROUND, alpha=0.35)

    def _format_minimum(self, minimum: Array) -> str:
        """Format a row of `minima`. Numbers below 1e-7 of their scale are shown as 0."""
        values = self.landscape.values
        magnitudes = np.abs(values[np.isfinite(values)])
        value_scale = np.quantile(magnitudes if len(magnitudes) else 0, 0.1)
        scales = np.array([*map(np.ptp, self.landscape.axes), value_scale])
        *x, value = (f"{n:.4g}" for n in np.where(np.abs(minimum) > 1e-7 * scales, minimum, 0))
        location = x[0] if len(x) == 1 else f"({', '.join(x)})"
        return f"f = {value} at {location}".replace("-", "−")
