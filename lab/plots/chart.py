"""Lays out panels in a figure, with one shared legend below them."""

import io
import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Self

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lab.plots import style

type LegendEntries = dict[str, Artist]
type Panel = Callable[[Axes], Mapping[str, Artist]]  # Draws, and returns its legend entries.

_SPACING: style.ArtistOptions = {"handlelength": 2.8, "columnspacing": 1.4}


class Chart(NamedTuple):
    title: str
    columns: Sequence[Sequence[Panel]]
    shared_entries: Mapping[str, Artist] = {}  # They precede the panels' entries in the legend.

    @classmethod
    def from_panels(cls, title: str, panels: Sequence[Panel]) -> Self:
        """Arrange `panels` in row-major order."""
        column_count = min(len(panels), 2 if len(panels) <= 4 else 3)
        return cls(title, [panels[j::column_count] for j in range(column_count)])

    def create_figure(self, figure_factory: Callable[..., Figure] = Figure) -> Figure:
        row_count, column_count = len(self.columns[0]), len(self.columns)
        width = 8.0 if column_count == 1 else 6.3 * column_count
        height = 5.2 if row_count == 1 else 4.3 * row_count
        if not self.title:  # A report shows untitled charts side by side.
            width, height = 6.3, 4.2
        with matplotlib.rc_context(style.get_rc_params()):
            figure = figure_factory(figsize=(width, height), layout="constrained")
            subplots = figure.add_gridspec(row_count, column_count, wspace=0.05, hspace=0.05)
            entries = dict(self.shared_entries)
            for j, column in enumerate(self.columns):
                for i, panel in enumerate(column):
                    entries |= panel(figure.add_subplot(subplots[i, j]))
            if title := textwrap.fill(self.title, int(7 * width), max_lines=2, placeholder=" …"):
                figure.suptitle(style.escape_mathtext(title), fontsize=15)
            if entries:
                _add_legend(figure, entries)
        return figure

    def render_png(self) -> bytes:
        buffer = io.BytesIO()
        self.create_figure().savefig(buffer, format="png", dpi=120)
        return buffer.getvalue()


def _add_legend(figure: Figure, entries: LegendEntries) -> None:
    labels = [style.escape_mathtext(textwrap.fill(label, 60)) for label in entries]
    entry_width = 0.85 + 0.1 * min(60, max(map(len, entries)))  # In inches.
    row_count = math.ceil(len(labels) / max(1, int(figure.get_figwidth() / entry_width)))
    figure.set_figheight(figure.get_figheight() + 0.3 * row_count)
    ncols = math.ceil(len(labels) / row_count)
    figure.legend(entries.values(), labels, loc="outside lower center", ncols=ncols, **_SPACING)
