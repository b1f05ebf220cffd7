"""Rules that scale each parameter's gradient by its past squared gradients."""

import jax.numpy as jnp
from jax import Array

from lab.optimizers.first_order.adam import Moments
from lab.optimizers.first_order.rule import Rule
from lab.optimizers.first_order.safe_math import safe_sqrt
from lab.optimizers.hyperparameters import Decay, NonNegative, Rate


class Adagrad(Rule):
    """Divides g by the root of the sum of squared gradients (Duchi, Hazan and Singer, 2011).

        s ← s + g²
        x ← x − η·g / √(s + ε)

    The defaults are optax's. The paper starts s at 0, and adds ε outside the square root.

    Attributes:
        learning_rate: η, a number or a schedule.
        initial_accumulator_value: The initial value of s.
        eps: ε, which bounds the denominator away from 0.
        eps_in_sqrt: If False, the denominator is √s + ε.

    Example:
        >>> import lab
        >>> rule = lab.Adagrad(0.1, initial_accumulator_value=12)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.05
    """

    learning_rate: Rate = 0.1
    initial_accumulator_value: NonNegative = 0.1
    eps: NonNegative = 1e-7
    eps_in_sqrt: bool = True

    def memory(self, x: Array) -> Array:
        return jnp.full_like(x, self.initial_accumulator_value)

    def rule(self, g: Array, s: Array, x: Array, t: Array) -> tuple[Array, Array]:
        s = s + g**2
        safe_s = jnp.where(s == 0, 1, s)  # Keeps the derivative of the unselected branch finite.
        root = jnp.sqrt(safe_s + self.eps) if self.eps_in_sqrt else jnp.sqrt(safe_s) + self.eps
        return jnp.where(s == 0, 0, -self.learning_rate * g / root), s


class AdaDelta(Rule):
    """Scales g by the ratio of the RMS of past updates to the RMS of g (Zeiler, 2012).

        E[g²] ← ρ·E[g²] + (1 − ρ)·g²
        Δ     = −g·√(E[Δ²] + ε) / √(E[g²] + ε)
        E[Δ²] ← ρ·E[Δ²] + (1 − ρ)·Δ²
        x     ← x + η·Δ

    Attributes:
        learning_rate: η, a number or a schedule. The paper has η = 1.
        rho: ρ, the decay rate of both moving averages.
        eps: ε, which also sets the size of the first updates.

    Example:
        >>> import lab
        >>> rule = lab.AdaDelta()
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.003162
    """

    learning_rate: Rate = 1.0
    rho: Decay = 0.9
    eps: NonNegative = 1e-6

    def memory(self, x: Array) -> Moments:
        return jnp.zeros_like(x), jnp.zeros_like(x)

    def rule(self, g: Array, memory: Moments, x: Array, t: Array) -> tuple[Array, Moments]:
        mean_g2, mean_delta2 = memory
        mean_g2 = self.rho * mean_g2 + (1 - self.rho) * g**2
        delta = -g * jnp.sqrt(mean_delta2 + self.eps) / jnp.sqrt(mean_g2 + self.eps)
        mean_delta2 = self.rho * mean_delta2 + (1 - self.rho) * delta**2
        return self.learning_rate * delta, (mean_g2, mean_delta2)


class RMSProp(Rule):
    """Divides g by its moving root mean square (Tieleman and Hinton, 2012).

        v ← ρ·v + (1 − ρ)·g²
        x ← x − η·g / √(v + ε)

    Attributes:
        learning_rate: η, a number or a schedule.
        decay: ρ, the decay rate of the second moment v.
        eps: ε, which bounds the denominator away from 0.
        initial_scale: The initial value of v.
        eps_in_sqrt: If False, the denominator is √v + ε.

    Example:
        >>> import lab
        >>> rule = lab.RMSProp(0.1)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.3162
    """

    decay: Decay = 0.9
    eps: NonNegative = 1e-8
    initial_scale: NonNegative = 0.0
    eps_in_sqrt: bool = True

    def memory(self, x: Array) -> Array:
        return jnp.full_like(x, self.initial_scale)

    def rule(self, g: Array, v: Array, x: Array, t: Array) -> tuple[Array, Array]:
        v = self.decay * v + (1 - self.decay) * g**2
        rms = jnp.sqrt(v + self.eps) if self.eps_in_sqrt else safe_sqrt(v) + self.eps
        return -self.learning_rate * g / rms, v
