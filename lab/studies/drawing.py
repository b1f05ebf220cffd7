"""`draw`: user-defined curves and the plots of models, in the lab's style."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from lab.errors import InputError
from lab.problem import HostArray
from lab.results.lazy_imports import plots, pyplot

type ValuesOrFunction = ArrayLike | Callable[[HostArray], ArrayLike]

_DASH_PATTERNS = ("-", "--", "-.", ":")


@dataclass(frozen=True)
class Lines:
    """A panel of labelled curves, for `draw`.

    Attributes:
        x: the x coordinates that all series share.
        curves: for each label, the y values at `x`, a constant, or a function of `x`.
        across: the label of the x axis.
        up: the label of the y axis.
        log: the axes that are logarithmic: "x", "y" or "xy".
        dots: further series like `curves`, drawn as points.
        limits: the limits of the y axis. By default they contain all the data.

    Example:
        >>> panel = lab.Lines([1, 2, 3], {"x²": lambda x: x**2}, dots={"data": [1, 5, 8]}, up="y")
    """

    x: ArrayLike
    curves: Mapping[str, ValuesOrFunction]
    across: str = "x"
    up: str = ""
    log: str = ""
    dots: Mapping[str, ValuesOrFunction] = field(default_factory=dict)
    limits: tuple[float, float] | None = None

    def __call__(self, axes: "pyplot.Axes") -> "plots.LegendEntries":
        """Draw the series on `axes`, with their own legend instead of the figure's."""
        x, escape, palette = np.asarray(self.x), plots.style.escape_mathtext, plots.style.PALETTE
        for i, (label, series) in enumerate([*self.curves.items(), *self.dots.items()]):
            y = np.asanyarray(series(x) if callable(series) else series)
            if y.shape not in ((), x.shape):
                raise InputError(f"{label} has shape {y.shape}, and x has shape {x.shape}.")
            dash_pattern = _DASH_PATTERNS[i % len(_DASH_PATTERNS)]
            options: plots.style.ArtistOptions = {"ls": dash_pattern, "lw": 2}
            if i >= len(self.curves):
                options = {"ls": "", "marker": "o", "markersize": 6 if len(x) <= 60 else 2.5}
            axes.plot(x, y + 0 * x, color=palette[i % len(palette)], **options)
        axes.set(xlabel=escape(self.across), ylabel=escape(self.up))
        axes.set(**{f"{axis}scale": "log" for axis in "xy" if axis in self.log})
        axes.set_ylim(self.limits)
        axes.grid()
        handles, labels = axes.lines, [escape(str(label)) for label in [*self.curves, *self.dots]]
        axes.legend(handles, labels, fontsize=10, frameon=True, edgecolor="white", framealpha=0.85)
        return {}


def draw(title: str, panels: "Mapping[str, plots.Panel]") -> "pyplot.Figure":
    """Draw a grid of panels.

    Args:
        title: the title of the figure.
        panels: for each panel title, a `Lines` or a model's `panel(x)`, in row-major order.

    Returns:
        A pyplot figure, for `plt.show()` or `savefig`.

    Raises:
        InputError: if `panels` is empty, or a series of a `Lines` does not have the shape of `x`.

    Example:
        >>> panel = lab.Lines([1, 2, 3], {"x²": lambda x: x**2})
        >>> lab.draw("Powers", {"Square": panel}).savefig("powers.png")
    """
    if not panels:
        raise InputError("panels is empty. Pass at least one, such as {'f': lab.Lines(x, curves)}.")

    def draw_panel(name: str, axes: "pyplot.Axes") -> "Mapping[str, pyplot.Artist]":
        entries = panels[name](axes)
        if name:  # An empty name keeps the panel's own title.
            axes.set_title(plots.style.escape_mathtext(name))
        return entries

    chart = plots.Chart.from_panels(title, [partial(draw_panel, name) for name in panels])
    return chart.create_figure(pyplot.figure)
