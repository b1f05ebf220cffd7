"""The buffers into which a run logs its iterates."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike, DTypeLike

type Shape = tuple[int, int]


class Segment(NamedTuple):
    """The steps that one call of `advance_run` takes, and the intervals at which it logs."""

    first_step: ArrayLike  # The number of steps that have been taken already.
    last_step: ArrayLike
    scalar_interval: ArrayLike = 1
    x_interval: ArrayLike = 1


class HistoryShapes(NamedTuple):
    """The (row count, row size) of each of the `HistoryBuffers`."""

    scalars: Shape | None = None
    x: Shape | None = None
    full: Shape | None = None


class HistoryBuffers(NamedTuple):
    """The rows of one segment. Row i is for the i-th multiple of the interval after `first_step`.

    A buffer that is None is not logged. Rows after the run's last step are unspecified.
    """

    scalars: Array | None  # The value and the gradient norm.
    x: Array | None  # The flat parameters.
    full: Array | None  # The value on all training rows, and the held-out loss.


def allocate_history(shapes: HistoryShapes, dtype: DTypeLike) -> HistoryBuffers:
    return HistoryBuffers(*(None if shape is None else jnp.zeros(shape, dtype) for shape in shapes))


def write_row(
    buffer: Array | None, row: Array, step: Array, segment: Segment, interval: ArrayLike
) -> Array | None:
    """Write `row` at the index of the next multiple of `interval`, which may be `step` itself.

    Every step overwrites that row until the multiple is reached, so no branch is needed.
    """
    if buffer is None:
        return None
    first_step, interval = jnp.int32(segment.first_step), jnp.int32(interval)
    index = lax.div(step - 1, interval) - lax.div(first_step, interval)
    rows = row.astype(buffer.dtype)[None]
    return lax.dynamic_update_slice(buffer, rows, (index, 0 * index), allow_negative_indices=False)
