"""Rules that use only the sign of the gradient, or of its moving average."""

import jax.numpy as jnp
from jax import Array

from lab.optimizers.first_order.rule import Rule
from lab.optimizers.hyperparameters import Decay, NonNegative

type RpropMemory = tuple[Array, Array]


class SignGD(Rule):
    """Sign gradient descent (Bernstein et al., 2018).

        x ← x − η·sign(g)

    Attributes:
        learning_rate: η, a number or a schedule.

    Example:
        >>> import lab
        >>> rule = lab.SignGD(0.1)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.1
    """

    def rule(self, g: Array, memory: tuple[()], x: Array, t: Array) -> tuple[Array, tuple[()]]:
        return -self.learning_rate * jnp.sign(g), ()


class Lion(Rule):
    """Evolved sign momentum (Chen et al., 2023, Algorithm 2).

        x ← x − η·(sign(β₁·m + (1 − β₁)·g) + λ·x)
        m ← β₂·m + (1 − β₂)·g

    Attributes:
        learning_rate: η, a number or a schedule.
        b1: β₁, the weight of the momentum m in the update.
        b2: β₂, the decay rate of m.
        weight_decay: λ.

    Example:
        >>> import lab
        >>> rule = lab.Lion(0.1)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.1001
    """

    b1: Decay = 0.9
    b2: Decay = 0.99
    weight_decay: NonNegative = 1e-3

    def memory(self, x: Array) -> Array:
        return jnp.zeros_like(x)

    def rule(self, g: Array, m: Array, x: Array, t: Array) -> tuple[Array, Array]:
        direction = jnp.sign(self.b1 * m + (1 - self.b1) * g)
        change = -self.learning_rate * (direction + self.weight_decay * x)
        return change, self.b2 * m + (1 - self.b2) * g


class Rprop(Rule):
    """Resilient backpropagation (Riedmiller and Braun, 1993; Igel and Hüsken's iRprop⁻).

        x ← x − Δ·sign(g)

    Each parameter has a step size Δ, which is multiplied by η⁺ while g keeps its sign. When the
    sign changes, Δ is multiplied by η⁻ and that parameter's update is 0.

    Attributes:
        learning_rate: The initial Δ. Only the first value of a schedule is used.
        eta_minus: η⁻.
        eta_plus: η⁺.
        min_step_size: The lower bound of Δ.
        max_step_size: The upper bound of Δ.

    Example:
        >>> import lab
        >>> rule = lab.Rprop(0.1)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.1
    """

    eta_minus: Decay = 0.5
    eta_plus: NonNegative = 1.2
    min_step_size: NonNegative = 1e-6
    max_step_size: NonNegative = 50.0

    def memory(self, x: Array) -> RpropMemory:
        return jnp.zeros_like(x), jnp.zeros_like(x)

    def rule(self, g: Array, memory: RpropMemory, x: Array, t: Array) -> tuple[Array, RpropMemory]:
        delta, previous_sign = memory
        delta = jnp.where(t == 1, self.learning_rate, delta)
        sign_product = jnp.sign(g) * previous_sign
        scaled_delta = delta * jnp.where(sign_product > 0, self.eta_plus, self.eta_minus)
        clipped_delta = scaled_delta.clip(self.min_step_size, self.max_step_size)
        delta = jnp.where(sign_product == 0, delta, clipped_delta)
        sign = jnp.where(sign_product < 0, 0, jnp.sign(g))
        return -delta * sign, (delta, sign)
