"""Rules that estimate one step size for all the parameters, so that η needs no tuning."""

from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from lab.errors import InputError
from lab.optimizers.first_order.rule import FlatRule, RuleState
from lab.optimizers.first_order.safe_math import safe_sqrt
from lab.optimizers.hyperparameters import Decay, NonNegative, Rate
from lab.problem import PyTree


class Polyak(FlatRule):
    """The Polyak step size (Polyak, 1969), with an upper bound (Loizou et al., 2021).

        x ← x − min(η, max(f − f*, 0) / (‖g‖² + ε))·g

    As in optax, the update is 0 if ‖g‖² + ε is at most the machine epsilon of float64. In a
    training loop, `update` needs the objective's value as `value=`.

    Attributes:
        learning_rate: η, the upper bound of the step size: optax's `max_learning_rate`.
        f_min: f*, the minimum value of the objective.
        eps: ε, added to the denominator.

    Example:
        >>> import lab
        >>> rule = lab.Polyak()
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0, value=1.0)
        >>> print(f"{update:.4g}")
        -0.5
    """

    learning_rate: Rate = 1.0
    f_min: float = 0.0
    eps: NonNegative = 0.0

    value: ClassVar[float] = 0.0  # f(x), which `update` sets on a copy in each step.

    def update(
        self, updates: PyTree, state: RuleState, params: PyTree = None, **extra_args: object
    ) -> tuple[PyTree, RuleState]:
        if "value" not in extra_args:
            raise InputError("Polyak needs f(x): call update(grads, state, params, value=f(x)).")
        rule = self.replace_unchecked(value=extra_args["value"])
        return FlatRule.update(rule, updates, state, params)

    def rule(self, g: Array, memory: tuple[()], x: Array, t: Array) -> tuple[Array, tuple[()]]:
        gap, squared_norm = jnp.maximum(self.value - self.f_min, 0), jnp.sum(g**2) + self.eps
        is_nonzero = squared_norm > 2**-52
        rate = jnp.minimum(gap / jnp.where(is_nonzero, squared_norm, 1), self.learning_rate)
        return -jnp.where(is_nonzero, rate, 0) * g, ()


class Prodigy(FlatRule):
    """Adam, scaled by an estimate d of ‖x₀ − x*‖ (Mishchenko and Defazio, 2024).

        m ← β₁·m + (1 − β₁)·d·g        v ← β₂·v + (1 − β₂)·d²·g²
        r ← √β₂·r + γ·d²·⟨g, x₀ − x⟩    s ← √β₂·s + γ·d²·g
        x ← x − γ·d·(m / (√v + d′·ε) + λ·x),  d ← d′ = max(d, r / ‖s‖₁)

    γ is η with Adam's bias correction. r and s are stored divided by d₀, to avoid underflow.

    Attributes:
        learning_rate: η, a number or a schedule.
        b1: β₁, the decay rate of the first moment m.
        b2: β₂, the decay rate of the second moment v.
        eps: ε, which bounds the denominator away from 0.
        estim_lr0: d₀, the initial value of d.
        estim_lr_coef: A multiplier of the estimate r / ‖s‖₁.
        weight_decay: λ.

    Example:
        >>> import lab
        >>> rule = lab.Prodigy()
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -1e-06
    """

    learning_rate: Rate = 1.0
    b1: Decay = 0.9
    b2: Decay = 0.999
    eps: NonNegative = 1e-8
    estim_lr0: NonNegative = 1e-6
    estim_lr_coef: NonNegative = 1.0
    weight_decay: NonNegative = 0.0

    def memory(self, x: Array) -> PyTree:
        return 0.0, 0.0, 0.0, 0.0, self.estim_lr0, x

    def rule(self, g: Array, memory: PyTree, x: Array, t: Array) -> tuple[Array, PyTree]:
        m, v, r, s, d, x0 = memory
        rate = d * self.learning_rate * (1 - self.b2**t) ** 0.5 / (1 - self.b1**t)
        m = self.b1 * m + (1 - self.b1) * d * g
        v = self.b2 * v + (1 - self.b2) * (d * g) ** 2
        r = self.b2**0.5 * r + rate * (d / self.estim_lr0) * jnp.sum(g * (x0 - x))
        s = self.b2**0.5 * s + rate * (d / self.estim_lr0) * g
        s_norm = jnp.where(r == 0, 1, jnp.sum(jnp.abs(s)))  # Avoids 0/0 while g or η is 0.
        d = jnp.fmax(d, self.estim_lr_coef * r / s_norm)
        update = -rate * (m / (safe_sqrt(v) + d * self.eps) + self.weight_decay * x)
        return update, (m, v, r, s, d, x0)
