"""Colors, line styles and fonts."""

import contextlib
import functools
import re
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colors, font_manager
from matplotlib.typing import LineStyleType

type ArtistOptions = dict[str, Any]  # Keyword arguments for a matplotlib artist.

# Okabe and Ito's palette, with Paul Tol's wine instead of its pale yellow. The others are Tol's.
_OPTIMIZER_COLORS = {
    "GD": "#0072B2",
    "Momentum": "#E69F00",
    "Nesterov": "#009E73",
    "Adagrad": "#CC79A7",
    "AdaDelta": "#56B4E9",
    "RMSProp": "#882255",
    "Adam": "#D55E00",
    "Newton": "#000000",
    "TrustRegion": "#332288",
    "NewtonCG": "#777777",
    "BFGS": "#117733",
    "LBFGS": "#999933",
    "ConjugateGradient": "#AA4499",
    "GaussNewton": "#44AA99",
    "LevenbergMarquardt": "#CC6677",
    "NewtonRaphson": "#225555",
    "BasinHopping": "#004488",
    "ParticleSwarm": "#997700",
    "Genetic": "#EE3377",
    "AdamW": "#CC3311",
    "Nadam": "#EE7733",
    "AMSGrad": "#994455",
    "Adamax": "#EE99AA",
    "RAdam": "#663333",
    "AdaBelief": "#BB5566",
    "LAMB": "#666633",
    "Lion": "#33BBEE",
    "SignGD": "#555555",
    "Rprop": "#225522",
    "Polyak": "#009988",
    "Prodigy": "#762A83",
    "ScheduleFreeAdamW": "#6699CC",
    "Muon": "#0077BB",
    "Shampoo": "#5AAE61",
    "SOAP": "#222255",
}
_COLORS_BY_KEY = {name.lower(): color for name, color in _OPTIMIZER_COLORS.items()}
_COLORS_BY_KEY["sgd"] = _OPTIMIZER_COLORS["GD"]
_FALLBACK_COLORS = ("#AA3377", "#4477AA", "#CCBB44", "#EE6677", "#228833", "#663333")
PALETTE = (  # For class labels and user-defined curves.
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9"),
    *("#D55E00", "#882255", "#999933", "#332288", "#777777"),
)
FOREGROUND = "#222222"
MID_GRAY = "#8A8A8A"
_DASH_PATTERNS: list[LineStyleType] = ["-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5))]
_MARKERS = "osD^vPXhp<>"
_LINE_WIDTH, _OVERLAY_DASH_LENGTH = 1.9, 7  # In points.
_CHINESE_FONTS = re.compile(
    "Noto Sans (CJK|SC|TC)|Source Han Sans|PingFang|Hiragino Sans GB|Heiti|YaHei|JhengHei|SimHei|"
    "SimSun|WenQuanYi|AR PL|Droid Sans Fallback|Arial Unicode|Noto Serif CJK"
)


class LineStyle(NamedTuple):
    """The style of one run's line, which is number `line_index` of `line_count` in its plot."""

    color: str
    dash_pattern: LineStyleType
    marker: str
    marker_size: float
    line_index: int
    line_count: int

    def get_line_options(self) -> ArtistOptions:
        return {"color": self.color, "linestyle": self.dash_pattern, "linewidth": _LINE_WIDTH}

    def get_layer_options(self) -> list[ArtistOptions]:
        """Return options for the line and for a dashed overlay, offset by `line_index` dashes.

        Coincident solid lines then appear as alternating dashes of each color.
        """
        line = self.get_line_options()
        if self.dash_pattern != "-" or self.line_count == 1:
            return [line | {"zorder": 2.2}]
        dash = _OVERLAY_DASH_LENGTH / _LINE_WIDTH
        pattern = (self.line_index * dash, (dash, (self.line_count - 1) * dash))
        return [line | {"zorder": 2}, line | {"linestyle": pattern, "zorder": 2.1}]

    def get_marker_options(self) -> ArtistOptions:
        edge = {"markeredgecolor": "white", "markeredgewidth": 0.6}
        return {"color": self.color, "marker": self.marker, "markersize": self.marker_size, **edge}

    def get_options(self) -> ArtistOptions:
        return self.get_line_options() | self.get_marker_options()


def get_optimizer_color(optimizer_name: str) -> str:
    """Return a color that is the same in every process, and for optax's equivalent optimizer."""
    key = optimizer_name.removeprefix("optax.").removeprefix("contrib.").replace("_", "").lower()
    fallback_index = zlib.crc32(optimizer_name.encode()) % len(_FALLBACK_COLORS)
    return _COLORS_BY_KEY.get(key, _FALLBACK_COLORS[fallback_index])


def assign_line_styles(optimizer_names: Sequence[str]) -> list[LineStyle]:
    """Return a style for each run. Marker sizes decrease, so that coincident markers all show."""
    base_colors, count = list(map(get_optimizer_color, optimizer_names)), len(optimizer_names)
    sizes, styles = np.linspace(min(6.5 + count, 11), 6.5, count), []
    for i, base in enumerate(base_colors):
        # Runs with the same base color differ in dash pattern, and go from dark to light.
        rank, total = base_colors[:i].count(base), base_colors.count(base)
        pattern = _DASH_PATTERNS[(rank + rank // len(_DASH_PATTERNS)) % len(_DASH_PATTERNS)]
        lightness = np.linspace(-0.65 * (total > 2), 0.45 * (total > 1), total)[rank]
        rgb = np.array(colors.to_rgb(base))
        # Blend with white if `lightness` is positive, and with black if it is negative.
        color = colors.to_hex(tuple(rgb + abs(lightness) * ((lightness > 0) - rgb)))
        styles.append(LineStyle(color, pattern, _MARKERS[i % len(_MARKERS)], sizes[i], i, count))
    return styles


def escape_mathtext(label: str) -> str:
    return label.replace("$", r"\$")


@functools.cache
def get_rc_params() -> dict[Any, object]:
    return {
        "font.family": ["DejaVu Sans", *_find_chinese_fonts()[:1]],
        "font.size": 12,
        "text.usetex": False,
        "text.parse_math": True,
        "axes.titlesize": 13,
        "axes.titlelocation": "left",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.formatter.limits": (-4, 5),
        "axes.formatter.use_mathtext": True,
        "grid.color": "#E6E6E6",
        "legend.frameon": False,
    }


def _find_chinese_fonts() -> list[str]:
    manager = font_manager.fontManager
    # matplotlib never refreshes its font cache, so add the fonts that were installed later.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with contextlib.suppress(OSError, RuntimeError):  # A bitmap font, or a corrupt file.
            manager.addfont(path)
    names = {font.name for font in manager.ttflist if _CHINESE_FONTS.search(font.name)}
    return sorted(names, key=lambda name: ("SC" not in name, "Mono" in name, name))
