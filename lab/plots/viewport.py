"""Selects the visible window of a plot, and clips and downsamples paths for it.

A window has the shape [dimension, 2], with a lower and an upper limit for each dimension.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lab.plots.data import Array, RunList

_MAX_POINT_COUNT = 4000


class ClippedPath(NamedTuple):
    points: Array  # A row of NaN separates two segments.
    exit_point: Array | None = None  # The last crossing of the boundary, if the path ends outside.
    exit_direction: Array | None = None  # In units of the window's size.


def fit_window_to_runs(runs: RunList, hint: Sequence[tuple[float, float]]) -> Array:
    """Return a window that contains `hint`, the start, and most of each non-diverged path."""
    start, has_hint = runs[0].x[0].astype(float), len(hint) > 0
    if has_hint:
        anchors = np.vstack([np.transpose(hint), start])
    else:
        ends = [run.x[-1] for run in runs if not run.has_diverged]
        anchors = np.vstack([start, *(ends or [run.x[:4][-1] for run in runs])])
        anchors = anchors[np.abs(anchors - start).max(axis=1) < 1e100]
    low, high = anchors.min(axis=0), anchors.max(axis=0)
    size = np.where(high > low, high - low, (high - low).max() or max(1, np.abs(start).max()))
    if not has_hint:  # Limit the aspect ratio to 2 for extents within a factor of 100.
        widened = np.where(size > size.max() / 100, np.maximum(size, size.max() / 2), size)
        low, high, size = low - (widened - size) / 2, high + (widened - size) / 2, widened
    size = np.maximum(size, 1e-6 * np.abs(start))

    # Extend the window to iterates slightly outside it, and to final iterates within 2 sizes.
    included = [start]
    for run in runs:
        with np.errstate(over="ignore"):
            excess = (np.maximum(low - run.x, run.x - high) / size).max(axis=1)
        if not run.has_diverged:
            included += [*run.x[excess < (0.15 if has_hint else 1)][:: 1 + len(excess) // 2000]]
            included += [run.x[-1]] if excess[-1] < 2 else []
        elif all(other.has_diverged for other in runs):  # Show the onset of the divergence.
            included += [*run.x[:8][excess[:8] < 1]]
    margin = size * (0.04 if has_hint else 0.25)
    low = np.minimum(low - (0 if has_hint else margin), np.min(included, axis=0) - margin)
    high = np.maximum(high + (0 if has_hint else margin), np.max(included, axis=0) + margin)
    return np.column_stack([low, high])


def fit_window_to_points(points: Array, default: Array) -> Array:
    """Return the bounding box of `points` without outliers.

    The box also contains the window `default` if it has under 30 points or is degenerate.
    """
    deviation = np.abs(points - np.quantile(points, 0.5, axis=0, method="lower")).astype(float)
    median_deviation = np.quantile(deviation, 0.5, axis=0, method="lower")
    scale = np.where(median_deviation > 0, median_deviation, np.ptp(default, axis=1))
    inliers = points[np.all(deviation <= 20 * scale, axis=1)]
    if len(inliers) < 30 or not np.ptp(inliers, axis=0).all():
        inliers = np.vstack([inliers, default.T])
    return np.column_stack([inliers.min(axis=0), inliers.max(axis=0)]).astype(float)


def is_in_window(points: Array, window: Array) -> Array:
    return np.asarray(np.all((points >= window[:, 0]) & (points <= window[:, 1]), axis=1))


def clip_path(points: Array, window: Array) -> ClippedPath:
    """Clip a path to `window`, because matplotlib draws lines to huge coordinates incorrectly."""
    points = np.clip(points.astype(float), -1e300, 1e300)
    is_inside = is_in_window(points, window)
    if is_inside.all() or len(points) < 2:
        return ClippedPath(points[is_inside])
    origin, delta = points[:-1], np.diff(points, axis=0)
    with np.errstate(all="ignore"):  # Liang–Barsky, for the segments origin + t * delta.
        crossings = np.sort((window - origin[..., None]) / delta[..., None], axis=-1)
        t_enter = np.fmax(0, np.fmax.reduce(crossings[..., 0], axis=1))
        t_exit = np.fmin(1, np.fmin.reduce(crossings[..., 1], axis=1))
        ends = origin[:, None] + np.stack([t_enter, t_exit], axis=1)[..., None] * delta[:, None]
    ends[is_inside[1:], 1] = points[1:][is_inside[1:]]
    # Omit segments with both ends outside: rounding can make their crossings inaccurate.
    segments = np.flatnonzero((is_inside[:-1] | is_inside[1:]) & np.isfinite(delta).all(axis=1))
    # Each segment has up to three rows: its entry point, its end point and a NaN separator.
    rows = np.concatenate([ends.clip(*window.T), np.full_like(ends[:, :1], np.nan)], axis=1)
    has_entry = ~is_inside[segments] | (segments == 0)
    visible = rows[segments][np.column_stack([has_entry, segments >= 0, ~is_inside[segments + 1]])]
    if is_inside[-1] or not len(segments):
        return ClippedPath(visible)
    direction = delta[segments[-1]] / np.abs(delta[segments[-1]]).max() / np.ptp(window, axis=1)
    return ClippedPath(visible, rows[segments[-1], 1], direction)


def select_downsampled_indices(values: Array) -> Array:
    """Select the first rows of a long series, the extrema of each bucket, and the last row."""
    count = len(values)
    if count <= _MAX_POINT_COUNT:
        return np.arange(count)
    stride = -(-count // _MAX_POINT_COUNT)
    columns = values.reshape(count, -1)
    buckets = columns[: count - count % stride].reshape(-1, stride, columns.shape[1])
    offsets = np.arange(len(buckets))[:, None] * stride
    extrema = [(offsets + find(buckets, axis=1)).ravel() for find in (np.argmin, np.argmax)]
    return np.unique(np.concatenate([np.arange(_MAX_POINT_COUNT // 2), *extrema, [count - 1]]))
