"""Schedule-free AdamW."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from lab.errors import InputError
from lab.optimizers.first_order.rule import Rule
from lab.optimizers.first_order.safe_math import safe_sqrt
from lab.optimizers.hyperparameters import Decay, NonNegative, Rate
from lab.optimizers.optax_adapter.iterates import ScheduleFreeState
from lab.problem import PyTree


class _AveragingMemory(NamedTuple):
    z: Array
    v: Array | float = 0.0
    max_rate: Array | float = 0.0
    weight_sum: Array | float = 0.0


class ScheduleFreeAdamW(Rule):
    """AdamW with iterate averaging instead of a schedule (Defazio et al., 2024, Algorithm 1).

        y = β₁·x + (1 − β₁)·z,  where g is evaluated
        z ← z − η·(g / (√v̂ + ε) + λ·y)
        x ← (1 − c)·x + c·z,  c = η² / Ση²,  with the largest η so far

    A run reports the average x. In a training loop the parameters are y, and `average` returns x.

    Attributes:
        learning_rate: η, a number or a schedule.
        b1: β₁, the weight of x in y.
        b2: The decay rate of the second moment v, which is as in `Adam`.
        eps: ε, which bounds the denominator away from 0.
        weight_decay: λ.

    Raises:
        InputError: `b1` is 0.

    Example:
        >>> import lab
        >>> rule = lab.ScheduleFreeAdamW(0.1)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.1
    """

    learning_rate: Rate = 0.0025
    b1: Decay = 0.9
    b2: Decay = 0.999
    eps: NonNegative = 1e-8
    weight_decay: NonNegative = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.b1, float) and self.b1 == 0:
            raise InputError("b1 must be above 0, or the average cannot be recovered.")

    def memory(self, x: Array) -> _AveragingMemory:
        return _AveragingMemory(x)

    def rule(self, g: Array, memory: _AveragingMemory, y: Array, t: Array) -> tuple[Array, PyTree]:
        v = self.b2 * memory.v + (1 - self.b2) * g**2
        direction = g / (safe_sqrt(v / (1 - self.b2**t)) + self.eps) + self.weight_decay * y
        z = memory.z - self.learning_rate * direction
        max_rate = jnp.maximum(memory.max_rate, self.learning_rate)
        weight_sum = memory.weight_sum + max_rate**2
        c = max_rate**2 / jnp.where(weight_sum > 0, weight_sum, 1)
        x = (1 - c) * self._compute_average(y, memory.z) + c * z
        return self.b1 * x + (1 - self.b1) * z - y, _AveragingMemory(z, v, max_rate, weight_sum)

    def _compute_average(self, y: Array, z: Array) -> Array:
        return jnp.astype((y - (1 - self.b1) * z) / self.b1, jnp.result_type(y))

    def init(self, params: PyTree) -> PyTree:
        state, b1 = super().init(params), jnp.array(self.b1, jnp.result_type(self.b1))
        return ScheduleFreeState(state.count, state.memory, b1)

    def average(self, state: ScheduleFreeState, params: PyTree) -> PyTree:
        """Return the average x, at which a trained model should be evaluated.

        Args:
            state: The state from `init` or `update`.
            params: The parameters y of the training loop.

        Returns:
            A pytree with the structure of `params`.

        Example:
            >>> import lab
            >>> rule = lab.ScheduleFreeAdamW(0.1, b1=0.5)
            >>> float(rule.average(rule.init(1.0), params=2.0))
            3.0
        """
        return jax.tree.map(self._compute_average, params, state.z)
