"""Variants of Adam. The symbols m, v, m̂ and v̂ are defined in `Adam`."""

import jax.numpy as jnp
from jax import Array

from lab.optimizers.first_order.adam import Adam, Moments
from lab.optimizers.first_order.rule import Rule
from lab.optimizers.first_order.safe_math import safe_sqrt
from lab.optimizers.hyperparameters import Decay, NonNegative
from lab.problem import PyTree


class AdamW(Adam):
    """Adam with decoupled weight decay (Loshchilov and Hutter, 2019).

        x ← x − η·(m̂ / (√v̂ + ε) + λ·x)

    Attributes:
        weight_decay: λ. The other attributes are those of `Adam`.

    Example:
        >>> import lab
        >>> rule = lab.AdamW(0.1, weight_decay=0.5)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.15
    """

    weight_decay: NonNegative = 1e-4

    def rule(self, g: Array, memory: Moments, x: Array, t: Array) -> tuple[Array, Moments]:
        update, memory = super().rule(g, memory, x, t)
        return update - self.learning_rate * self.weight_decay * x, memory


class Nadam(Adam):
    """Adam with Nesterov momentum (Dozat, 2016, with a constant β₁).

        m̂ = β₁·m / (1 − β₁ᵗ⁺¹) + (1 − β₁)·g / (1 − β₁ᵗ)

    The attributes are those of `Adam`.

    Example:
        >>> import lab
        >>> rule = lab.Nadam(0.1)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.1474
    """

    def rule(self, g: Array, memory: Moments, x: Array, t: Array) -> tuple[Array, Moments]:
        m, v = self.update_moments(g, memory)
        v_hat = v / (1 - self.b2**t)
        return self.compute_update(compute_nesterov_moment(m, g, self.b1, t), v_hat), (m, v)


def compute_nesterov_moment(m: Array, g: Array, beta: float, t: Array) -> Array:
    """Return the m̂ of `Nadam`."""
    return beta * (m / (1 - beta ** (t + 1))) + (1 - beta) * (g / (1 - beta**t))


class AMSGrad(Adam):
    """Adam with the running maximum of the second moment (Reddi, Kale and Kumar, 2018).

        u ← max(u, v̂)
        x ← x − η·m̂ / (√u + ε)

    Attributes:
        max_before_correction: If True, u ← max(u, v) and the bias correction is applied to u, as
            in PyTorch. The other attributes are those of `Adam`.

    Example:
        >>> import lab
        >>> rule = lab.AMSGrad(0.1)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.1
    """

    max_before_correction: bool = False

    def memory(self, x: Array) -> PyTree:
        return super().memory(x), jnp.zeros_like(x)

    def rule(self, g: Array, memory: PyTree, x: Array, t: Array) -> tuple[Array, PyTree]:
        moments, u = memory
        (m, v), correction = self.update_moments(g, moments), 1 - self.b2**t
        u = jnp.maximum(u, v if self.max_before_correction else v / correction)
        u_hat = u / correction if self.max_before_correction else u
        return self.compute_update(m / (1 - self.b1**t), u_hat), ((m, v), u)


class RAdam(Adam):
    """Rectified Adam (Liu et al., 2020, Algorithm 2).

    It uses plain momentum until the variance of the adaptive learning rate is finite.

        ρ∞ = 2/(1 − β₂) − 1
        ρ  = ρ∞ − 2t·β₂ᵗ/(1 − β₂ᵗ)
        r² = (ρ − 4)(ρ − 2)ρ∞ / ((ρ∞ − 4)(ρ∞ − 2)ρ)
        x  ← x − η·r·m̂ / (√v̂ + ε)   if ρ ≥ threshold,  else  x − η·m̂

    Attributes:
        threshold: The smallest ρ for an adaptive update. The other attributes are those of `Adam`.

    Example:
        >>> import lab
        >>> rule = lab.RAdam(0.1)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.2
    """

    threshold: float = 5.0

    def rule(self, g: Array, memory: Moments, x: Array, t: Array) -> tuple[Array, Moments]:
        m, v = self.update_moments(g, memory)
        m_hat, v_hat = m / (1 - self.b1**t), v / (1 - self.b2**t)
        rho_inf = 2 / (1 - self.b2) - 1
        rho = rho_inf - 2 * t * self.b2**t / (1 - self.b2**t)
        r_squared = (rho - 4) * (rho - 2) * rho_inf / ((rho_inf - 4) * (rho_inf - 2) * rho)
        is_adaptive = rho >= self.threshold
        r = jnp.sqrt(jnp.where(is_adaptive, r_squared, 1))  # A NaN would reach the derivative.
        adaptive_update = self.compute_update(r * m_hat, v_hat)
        return jnp.where(is_adaptive, adaptive_update, -self.learning_rate * m_hat), (m, v)


class AdaBelief(Adam):
    """Adam with the second moment of g − m instead of g (Zhuang et al., 2020, Algorithm 2).

        s ← β₂·s + (1 − β₂)·(g − m)² + eps_root        ŝ = s / (1 − β₂ᵗ)
        x ← x − η·m̂ / (√ŝ + ε)

    Attributes:
        eps_root: A constant added to s in each step. The other attributes are those of `Adam`.

    Example:
        >>> import lab
        >>> rule = lab.AdaBelief(0.1)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.1111
    """

    eps: NonNegative = 1e-16
    eps_root: NonNegative = 1e-16

    def rule(self, g: Array, memory: Moments, x: Array, t: Array) -> tuple[Array, Moments]:
        m, s = memory
        m = self.b1 * m + (1 - self.b1) * g
        s = self.b2 * s + (1 - self.b2) * (g - m) ** 2 + self.eps_root
        m_hat, s_hat = m / (1 - self.b1**t), s / (1 - self.b2**t)
        return -self.learning_rate * m_hat / (safe_sqrt(s_hat) + self.eps), (m, s)


class LAMB(AdamW):
    """AdamW with a trust ratio for each array (You et al., 2020, Algorithm 2).

        r = m̂ / (√v̂ + ε) + λ·x
        x ← x − η·(‖x‖ / ‖r‖)·r,  or  x − η·r  if either norm is 0

    The attributes are those of `AdamW`.

    Example:
        >>> import lab
        >>> rule = lab.LAMB(0.1)
        >>> update, state = rule.update(2.0, rule.init(3.0), params=3.0)
        >>> print(f"{update:.4g}")
        -0.3
    """

    eps: NonNegative = 1e-6
    weight_decay: NonNegative = 0.0

    def rule(self, g: Array, memory: Moments, x: Array, t: Array) -> tuple[Array, Moments]:
        update, memory = AdamW.rule(self.replace_unchecked(learning_rate=1.0), g, memory, x, t)
        x_norm, update_norm = safe_sqrt(jnp.sum(x**2)), safe_sqrt(jnp.sum(update**2))
        has_ratio = (x_norm > 0) & (update_norm > 0)
        trust_ratio = jnp.where(has_ratio, x_norm, 1) / jnp.where(has_ratio, update_norm, 1)
        return self.learning_rate * trust_ratio * update, memory


class Adamax(Rule):
    """Adam with the infinity norm (Kingma and Ba, 2015, Algorithm 2).

        u ← max(β₂·u, |g| + ε)
        x ← x − η·m̂ / u

    Attributes:
        learning_rate: η, a number or a schedule.
        b1: β₁, the decay rate of the first moment m.
        b2: β₂, the decay rate of the weighted maximum u.
        eps: ε, which bounds u away from 0.

    Example:
        >>> import lab
        >>> rule = lab.Adamax(0.1)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.1
    """

    b1: Decay = 0.9
    b2: Decay = 0.999
    eps: NonNegative = 1e-8

    def memory(self, x: Array) -> Moments:
        return jnp.zeros_like(x), jnp.zeros_like(x)

    def rule(self, g: Array, memory: Moments, x: Array, t: Array) -> tuple[Array, Moments]:
        m, u = memory
        m = self.b1 * m + (1 - self.b1) * g
        u = jnp.maximum(self.b2 * u, jnp.abs(g) + self.eps)
        return -self.learning_rate * m / (1 - self.b1**t) / u, (m, u)
