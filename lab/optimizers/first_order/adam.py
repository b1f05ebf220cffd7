"""Adam."""

import jax.numpy as jnp
from jax import Array

from lab.optimizers.first_order.rule import Rule
from lab.optimizers.first_order.safe_math import safe_sqrt
from lab.optimizers.hyperparameters import Decay, NonNegative

type Moments = tuple[Array, Array]


class Adam(Rule):
    """Adaptive moment estimation (Kingma and Ba, 2015, Algorithm 1).

        m ← β₁·m + (1 − β₁)·g        m̂ = m / (1 − β₁ᵗ)
        v ← β₂·v + (1 − β₂)·g²       v̂ = v / (1 − β₂ᵗ)
        x ← x − η·m̂ / (√v̂ + ε)

    Attributes:
        learning_rate: η, a number or a schedule.
        b1: β₁, the decay rate of the first moment m.
        b2: β₂, the decay rate of the second moment v.
        eps: ε, which bounds the denominator away from 0.
        eps_root: A second constant, added to v̂ inside the square root, as in optax.

    Example:
        >>> import lab
        >>> rule = lab.Adam(0.1)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.1
    """

    b1: Decay = 0.9
    b2: Decay = 0.999
    eps: NonNegative = 1e-8
    eps_root: NonNegative = 0.0

    def memory(self, x: Array) -> Moments:
        return jnp.zeros_like(x), jnp.zeros_like(x)

    def rule(self, g: Array, memory: Moments, x: Array, t: Array) -> tuple[Array, Moments]:
        m, v = self.update_moments(g, memory)
        return self.compute_update(m / (1 - self.b1**t), v / (1 - self.b2**t)), (m, v)

    def update_moments(self, g: Array, moments: Moments) -> Moments:
        m, v = moments
        return self.b1 * m + (1 - self.b1) * g, self.b2 * v + (1 - self.b2) * g**2

    def compute_update(self, m_hat: Array, v_hat: Array) -> Array:
        update: Array = -self.learning_rate * m_hat / (safe_sqrt(v_hat + self.eps_root) + self.eps)
        return update
