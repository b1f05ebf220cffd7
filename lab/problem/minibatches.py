"""The loss on each step's minibatch. The batch is a function of the step and the seed alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from lab.problem.arguments import Arguments
from lab.problem.dataset import Dataset
from lab.problem.layout import Layout, PyTree
from lab.problem.traced_objective import Point, TracedObjective
from lab.problem.tracing import trace_objective

_ROUND_COUNT = 8


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Minibatches:
    columns: list[Array]  # The leaves of the training data.
    regular_batch_loss: TracedObjective  # For `size` rows.
    last_batch_loss: TracedObjective | None  # For the remaining rows of an epoch, if any.
    size: int = field(metadata={"static": True})

    @classmethod
    def from_dataset(cls, data: Dataset, start: PyTree, args: Arguments, size: int) -> Self:
        rows = data.get_device_rows(Layout.from_parameters(start).dtype)

        def trace_loss(row_count: int) -> TracedObjective:
            batch = jax.tree.map(
                lambda column: jax.ShapeDtypeStruct((row_count, *column.shape[1:]), column.dtype),
                rows,
            )
            loss = trace_objective(data.compute_penalized_loss, start, args=args, batch=batch)
            return loss.bind_batch([])

        remainder = len(data) % size
        last_batch_loss = trace_loss(remainder) if remainder else None
        return cls(jax.tree.leaves(rows), trace_loss(size), last_batch_loss, size)

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.columns[0].shape[0] / self.size)

    def get_minibatch_objective(self, step: Array, seed: Array) -> TracedObjective:
        """Return the loss on the batch of update number `step`, from 0."""
        row_count, steps_per_epoch = self.columns[0].shape[0], np.int32(self.steps_per_epoch)
        epoch, batch_index = lax.div(step, steps_per_epoch), lax.rem(step, steps_per_epoch)
        positions = batch_index * self.size + lax.iota(np.int32, self.size)
        indices = permute_indices(jnp.minimum(positions, row_count - 1), row_count, epoch, seed)
        batch = [column.at[indices].get(mode="promise_in_bounds") for column in self.columns]
        loss = self.regular_batch_loss.bind_batch(batch)
        if self.last_batch_loss is None:
            return loss
        remainder = [column[: row_count % self.size] for column in batch]
        return _VariableBatchObjective(
            **vars(loss),
            last_batch_loss=self.last_batch_loss.bind_batch(remainder),
            is_last_batch=batch_index == steps_per_epoch - 1,
        )


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _VariableBatchObjective(TracedObjective):
    """Shapes are static in a jaxpr, so the shorter last batch needs a branch of its own."""

    last_batch_loss: TracedObjective
    is_last_batch: Array

    def _select_branch[T](self, evaluate: Callable[[TracedObjective], T]) -> T:
        regular_loss = TracedObjective(self.constants, self.args, self.batch, self.program)
        evaluate_last = partial(evaluate, self.last_batch_loss)
        result: T = lax.cond(self.is_last_batch, evaluate_last, partial(evaluate, regular_loss))
        return result

    def __call__(self, x: PyTree) -> Array:
        return self._select_branch(lambda loss: loss(x))

    def evaluate_point(self, x: PyTree) -> Point:
        point = self._select_branch(lambda loss: loss.evaluate_point(x)._replace(x=None))
        return point._replace(x=x)


def permute_indices(positions: Array, row_count: int, epoch: Array, seed: Array) -> Array:
    """Return the row indices at `positions` of one epoch's permutation, which is never stored.

    Each round applies a keyed bijection to the indices below the largest power of two. It then
    interleaves the two halves of all indices and reflects them about a random pivot, so that the
    other indices enter that range in later rounds.
    """
    bit_count = row_count.bit_length() - 1
    mask, n = np.uint32(2**bit_count - 1), np.uint32(row_count)
    key = _hash_bits(_hash_bits(seed) + epoch.astype(np.uint32))
    keys = _hash_bits(key + np.arange(_ROUND_COUNT, dtype=np.uint32) * np.uint32(0x9E3779B9))
    i, pivots = positions.astype(np.uint32), lax.rem(_hash_bits(keys), n)
    for k in range(_ROUND_COUNT):
        mixed = ((i ^ keys[k]) * ((keys[k] >> 15) | 1)) & mask
        mixed = ((mixed ^ (mixed >> (bit_count + 1) // 2)) * np.uint32(0x2C1B3C6D)) & mask
        i = lax.select(i <= mask, mixed, i)
        i = lax.rem(pivots[k] + n - lax.select(i < n // 2, 2 * i + 1, 2 * (i - n // 2)), n)
    return i


def _hash_bits(bits: Array) -> Array:
    bits = bits.astype(np.uint32) + np.uint32(0x6A09E667)
    for factor in (0x85EBCA6B, 0xC2B2AE35):
        bits = (bits ^ (bits >> 16)) * np.uint32(factor)
    return bits ^ (bits >> 16)
