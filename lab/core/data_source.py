"""The data that a run reads besides its objective: minibatches and held-out rows."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from lab.problem import Minibatches, Point, PyTree, TracedObjective

MAX_STEP = 2**31 - 1


class FullEvaluation(NamedTuple):
    """The objective on all training rows, and the loss on the held-out rows."""

    point: Point
    held_out_value: Array


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class DataSource:
    batches: Minibatches | None = None
    held_out: TracedObjective | None = None
    full_every: int | None = None  # The steps between full evaluations. None disables them.

    def get_minibatch_objective(
        self, f: TracedObjective, step: Array, seed: Array
    ) -> TracedObjective:
        """Return what the optimizer minimizes in update number `step`, from 0."""
        return self.batches.get_minibatch_objective(step, seed) if self.batches else f

    def get_next_evaluation_step(self, step: Array) -> Array:
        """Return the first step after `step` at which a full evaluation is due."""
        if self.full_every is None:
            return jnp.int32(MAX_STEP)
        return step + jnp.minimum(self.full_every - step % self.full_every, MAX_STEP - step)

    def evaluate_held_out(self, x: PyTree) -> Array:
        """Return the held-out loss, or NaN if there are no held-out rows."""
        if self.held_out is None:
            return jnp.array(jnp.nan, jax.tree.leaves(x)[0].dtype)
        return self.held_out(x)

    def evaluate_full_dataset(
        self, f: TracedObjective, step: Array, current: Point, needs_gradient: bool
    ) -> FullEvaluation:
        """Evaluate at `current` if that is due at `step`. Otherwise return NaN, which meets no
        tolerance.
        """

        def evaluate() -> tuple[Array, PyTree, Array]:
            value, grad = current.value, None
            if needs_gradient:
                _, value, grad = f.evaluate_point(current.x)
            elif self.batches:
                value = f(current.x)
            return value, grad, self.evaluate_held_out(current.x)

        def fill_with_nan() -> tuple[Array, PyTree, Array]:
            nan = jnp.full_like(current.value, jnp.nan)
            return nan, jax.tree.map(nan.__mul__, current.grad) if needs_gradient else None, nan

        assert self.full_every is not None
        value, grad, held_out = lax.cond(step % self.full_every == 0, evaluate, fill_with_nan)
        return FullEvaluation(Point(current.x, value, grad), held_out)
