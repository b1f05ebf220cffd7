"""Gradient descent, without and with momentum."""

import jax.numpy as jnp
from jax import Array

from lab.optimizers.first_order.rule import Rule
from lab.optimizers.hyperparameters import NonNegative


class GD(Rule):
    """Gradient descent (Cauchy, 1847).

        x ← x − η·g

    Attributes:
        learning_rate: η, a number or a schedule.

    Example:
        >>> import lab
        >>> rule = lab.GD(0.1)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.2
    """

    def rule(self, g: Array, memory: tuple[()], x: Array, t: Array) -> tuple[Array, tuple[()]]:
        return -self.learning_rate * g, ()


class Momentum(Rule):
    """The heavy-ball method (Polyak, 1964).

        v ← β·v + g
        x ← x − η·v

    Attributes:
        learning_rate: η, a number or a schedule.
        momentum: β, the decay rate of the velocity v.
        average: If True, v is a moving average: v ← β·v + (1 − β)·g.

    Example:
        >>> import lab
        >>> rule = lab.Momentum(0.1, average=True)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.02
    """

    momentum: NonNegative = 0.9
    average: bool = False

    def memory(self, x: Array) -> Array:
        return jnp.zeros_like(x)

    def rule(self, g: Array, v: Array, x: Array, t: Array) -> tuple[Array, Array]:
        beta = self.momentum
        v = beta * v + ((1 - beta) * g if self.average else g)
        return -self.learning_rate * v, v


class Nesterov(Rule):
    """Nesterov's accelerated gradient (1983), in the form that optax and PyTorch use.

        v ← β·v + g
        x ← x − η·(g + β·v)

    The iterates are the look-ahead points at which the textbook form evaluates its gradients.

    Attributes:
        learning_rate: η, a number or a schedule.
        momentum: β, the decay rate of the velocity v.

    Example:
        >>> import lab
        >>> rule = lab.Nesterov(0.1)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.38
    """

    momentum: NonNegative = 0.9

    def memory(self, x: Array) -> Array:
        return jnp.zeros_like(x)

    def rule(self, g: Array, v: Array, x: Array, t: Array) -> tuple[Array, Array]:
        v = self.momentum * v + g
        return -self.learning_rate * (g + self.momentum * v), v
