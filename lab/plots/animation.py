"""Animates trajectories over a chart on which their complete paths are faded."""

import io
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from lab.plots.chart import Chart
from lab.plots.curves import StepSeries
from lab.plots.polylines import POLYLINE_GID
from lab.plots.style import ArtistOptions, LineStyle, get_rc_params
from lab.plots.viewport import select_downsampled_indices

_DPI, _MAX_FRAME_COUNT = 110, 100
_MAX_PIXEL_COORDINATE = 10**5  # Renderers draw lines to larger coordinates incorrectly.


class EncodedPath(NamedTuple):
    """A path for a report's player, in pixels from the top left corner."""

    color: str
    marker_radius: float
    point_counts: list[int]  # The number of visible points in each frame.
    points: str  # The `points` attribute of an SVG polyline.


class Animation:
    """Draws `chart`, which has one panel, as the background. `paths` has points in data units.

    Attributes:
        width: the width of a frame, in pixels.
        height: the height of a frame, in pixels.
        axes_box: the left, top, width and height of the axes, in pixels from the top left corner.
        frame_steps: the step that each frame shows.
    """

    def __init__(self, chart: Chart, styles: list[LineStyle], paths: list[StepSeries]) -> None:
        figure = chart.create_figure()
        figure.set_dpi(_DPI)
        self._axes, self._canvas, self._styles = figure.axes[0], FigureCanvasAgg(figure), styles
        for line in self._axes.lines:
            if line.get_gid() == POLYLINE_GID:
                line.set(alpha=0.22, marker="")
        self._canvas.draw()
        (self.width, self.height), box = self._canvas.get_width_height(), self._axes.bbox
        self.axes_box = box.x0, self.height - box.y1, box.width, box.height
        self._paths = list(map(self._transform_to_pixels, paths))
        # The frames are densest in the early steps, where the iterates move most.
        last_step = max(path.step[-1] for path in paths)
        fractions = np.linspace(0, 1, _MAX_FRAME_COUNT) ** np.clip(np.log10(last_step + 1), 1, 4)
        self.frame_steps = np.unique((last_step * fractions).round().astype(int)).tolist()

    def render_background_png(self) -> bytes:
        buffer = io.BytesIO()
        self._capture_image().save(buffer, "png")
        return buffer.getvalue()

    def encode_paths(self) -> list[EncodedPath]:
        return [
            EncodedPath(
                line_style.color,
                round(line_style.marker_size * 0.7, 1),
                np.searchsorted(path.step, self.frame_steps, side="right").tolist(),
                " ".join(f"{x:.1f},{self.height - y:.1f}" for x, y in path.values),
            )
            for line_style, path in zip(self._styles, self._paths, strict=True)
        ]

    def render_gif(self) -> bytes:
        axes, canvas, images = self._axes, self._canvas, []
        background = canvas.copy_from_bbox(canvas.figure.bbox)
        in_pixels: ArtistOptions = {"transform": None, "scalex": False, "scaley": False}
        lines = [axes.plot([], [], **each.get_options(), **in_pixels)[0] for each in self._styles]
        with matplotlib.rc_context(get_rc_params()):
            label = axes.annotate("", (1, 1), (0, 6), "axes fraction", "offset points", ha="right")
        for step in self.frame_steps:
            canvas.restore_region(background)
            label.set_text(f"step {step:,}")
            for line, path in zip(lines, self._paths, strict=True):
                visible = path.values[: np.searchsorted(path.step, step, side="right")]
                line.set(data=visible.T, markevery=[len(visible) - 1])
            for artist in (*lines, label):
                axes.draw_artist(artist)
            images.append(self._capture_image())
        canvas.restore_region(background)
        first, *others = _quantize_to_shared_palette(images)
        buffer, delays_ms = io.BytesIO(), [max(70, 3000 // len(images))] * len(others) + [2000]
        first.save(buffer, "gif", save_all=True, append_images=others, duration=delays_ms, loop=0)
        return buffer.getvalue()

    @np.errstate(all="ignore")
    def _transform_to_pixels(self, path: StepSeries) -> StepSeries:
        indices, limit = select_downsampled_indices(path.values), _MAX_PIXEL_COORDINATE
        points = np.clip(path.values[indices].astype(float), -1e200, 1e200)
        pixels = self._axes.transData.transform(points)
        if self._axes.get_yscale() == "log":  # Draw 0 at the bottom.
            pixels[:, 1] = np.fmax(pixels[:, 1], self._axes.bbox.y0)
        pixels = np.nan_to_num(pixels, posinf=limit, neginf=-limit)
        shrinkage = np.abs(pixels / limit).max(axis=1, keepdims=True).clip(min=1)
        return StepSeries(path.step[indices], pixels / shrinkage)

    def _capture_image(self) -> Image.Image:
        return Image.fromarray(np.asarray(self._canvas.buffer_rgba())).convert("RGB")


def _quantize_to_shared_palette(images: list[Image.Image]) -> list[Image.Image]:
    """Map each pixel to the nearest of the last frame's 256 most frequent colors.

    Pillow's own mapping is approximate, and tints the greys.
    """
    counts_and_colors = sorted(images[-1].getcolors(2**24) or [], reverse=True)[:256]
    palette = np.array([color for _, color in counts_and_colors])
    palette_indices, frames = np.full(2**24, -1, np.int16), []
    for image in images:
        codes = np.asarray(image.convert("RGBX")).view("<u4")[..., 0] & 0xFFFFFF
        new_codes = np.unique(codes[palette_indices[codes] < 0])
        rgb = new_codes[:, None] >> [0, 8, 16] & 255
        palette_indices[new_codes] = np.abs(rgb[:, None] - palette).sum(axis=2).argmin(axis=1)
        frames.append(Image.fromarray(palette_indices[codes].astype(np.uint8)))
        frames[-1].putpalette(palette.ravel().tolist())
    return frames
