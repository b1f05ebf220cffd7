"""Learning rate schedules. In the formulas, t is the number of completed updates."""

from abc import abstractmethod

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from lab.errors import InputError
from lab.optimizers.hyperparameters import NonNegative, Positive
from lab.optimizers.settings import Settings


class Schedule(Settings):
    """A base rate η times a multiplier that depends on t. A sweep of `learning_rate` varies η."""

    learning_rate: NonNegative

    @abstractmethod
    def compute_multiplier(self, t: Array) -> Array: ...

    def __call__(self, count: ArrayLike) -> Array:
        return self.learning_rate * self.compute_multiplier(jnp.asarray(count, float))


class StepDecay(Schedule):
    """The schedule η·factor^⌊t / steps⌋.

    Attributes:
        learning_rate: The initial rate η.
        steps: The number of updates between two reductions.
        factor: The multiplier of each reduction.

    Example:
        >>> import lab
        >>> float(lab.StepDecay(0.1, steps=10)(25))
        0.025
    """

    steps: Positive
    factor: NonNegative = 0.5

    def compute_multiplier(self, t: Array) -> Array:
        return self.factor ** (t // self.steps)


class ExponentialDecay(StepDecay):
    """The schedule η·factor^(t / steps).

    Attributes:
        learning_rate: The initial rate η.
        steps: The number of updates over which the rate is multiplied by `factor`.
        factor: The multiplier for each `steps` updates.

    Example:
        >>> import lab
        >>> float(lab.ExponentialDecay(0.1, steps=10, factor=0.25)(5))
        0.05
    """

    def compute_multiplier(self, t: Array) -> Array:
        return self.factor ** (t / self.steps)


class InverseTimeDecay(Schedule):
    """The schedule η / (1 + t / steps).

    Attributes:
        learning_rate: The initial rate η.
        steps: The number of updates after which the rate is η / 2.

    Example:
        >>> import lab
        >>> float(lab.InverseTimeDecay(0.1, steps=10)(30))
        0.025
    """

    steps: Positive

    def compute_multiplier(self, t: Array) -> Array:
        return 1 / (1 + t / self.steps)


class CosineDecay(Schedule):
    """Linear warmup from 0 to η, then cosine decay to `floor`·η.

    Attributes:
        learning_rate: The peak rate η.
        steps: The update count at which the decay ends. It includes the warmup.
        warmup: The number of warmup updates.
        floor: The final rate, as a fraction of η.

    Raises:
        InputError: `warmup` is not below `steps`.

    Example:
        >>> import lab
        >>> schedule = lab.CosineDecay(0.1, steps=100, warmup=10)
        >>> [float(schedule(t)) for t in (5, 10, 100)]
        [0.05, 0.1, 0.0]
    """

    steps: Positive
    warmup: NonNegative = 0.0
    floor: NonNegative = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        is_concrete = isinstance(self.warmup, float) and isinstance(self.steps, float)
        if is_concrete and self.warmup >= self.steps:
            raise InputError(f"warmup is part of steps, so it must be below {self.steps:g}.")

    def compute_multiplier(self, t: Array) -> Array:
        angle = jnp.pi * jnp.minimum((t - self.warmup) / (self.steps - self.warmup), 1)
        decay = self.floor + (1 - self.floor) * (1 + jnp.cos(angle)) / 2
        return jnp.where(t < self.warmup, t / self.warmup, decay)


SCHEDULES = (StepDecay, ExponentialDecay, InverseTimeDecay, CosineDecay)
