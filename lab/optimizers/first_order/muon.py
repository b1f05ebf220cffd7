"""Muon."""

import jax.numpy as jnp
from jax import Array

from lab.optimizers.first_order.adam import Moments
from lab.optimizers.first_order.adam_variants import Nadam, compute_nesterov_moment
from lab.optimizers.first_order.rule import Rule
from lab.optimizers.first_order.safe_math import safe_sqrt
from lab.optimizers.hyperparameters import Decay, NonNegative


class Muon(Rule):
    """Momentum, orthogonalized by Newton–Schulz iteration (Jordan et al., 2024).

    For a matrix of r rows and c columns, with m̂ as in `Nadam` and its SVD m̂ = U·S·Vᵀ:

        x ← x − η·(√max(1, c/r)·U·Vᵀ + λ·x)

    An array that is not a matrix gets Nadam's update, as in optax.

    Attributes:
        learning_rate: η, a number or a schedule.
        beta: The decay rate of a matrix's first moment m.
        ns_steps: The number of Newton–Schulz iterations.
        eps: Added to the norm of m̂ before normalizing, and Nadam's ε.
        weight_decay: λ, which applies only to matrices.
        adam_b1: Nadam's β₁.
        adam_b2: Nadam's β₂.

    Example:
        >>> import lab, numpy as np
        >>> rule, x = lab.Muon(0.1), np.eye(2)
        >>> update, state = rule.update(np.diag([1.0, 10.0]), rule.init(x), params=x)
        >>> print(np.diag(update).round(2))
        [-0.07 -0.07]
    """

    beta: Decay = 0.95
    ns_steps: int = 5
    eps: NonNegative = 1e-8
    weight_decay: NonNegative = 0.0
    adam_b1: Decay = 0.9
    adam_b2: Decay = 0.999

    def memory(self, x: Array) -> Moments:
        return jnp.zeros_like(x), jnp.zeros((), x.dtype) if x.ndim == 2 else jnp.zeros_like(x)

    def rule(self, g: Array, memory: Moments, x: Array, t: Array) -> tuple[Array, Moments]:
        if g.ndim != 2:
            nadam = Nadam().replace_unchecked(
                learning_rate=self.learning_rate, b1=self.adam_b1, b2=self.adam_b2, eps=self.eps
            )
            return nadam.rule(g, memory, x, t)
        m, unused = memory
        m = self.beta * m + (1 - self.beta) * g
        direction = self.orthogonalize_matrix(compute_nesterov_moment(m, g, self.beta, t))
        scale = max(1, g.shape[1] / g.shape[0]) ** 0.5
        return -self.learning_rate * (scale * direction + self.weight_decay * x), (m, unused)

    def orthogonalize_matrix(self, matrix: Array) -> Array:
        """Approximate U·Vᵀ: the iteration maps singular values to between about 0.7 and 1.2."""
        if len(matrix) > len(matrix.T):
            return self.orthogonalize_matrix(matrix.T).T
        X: Array = matrix / (safe_sqrt(jnp.sum(matrix**2)) + self.eps)
        for _ in range(self.ns_steps):
            A = X @ X.T
            X = 3.4445 * X + (-4.775 * A + 2.0315 * A @ A) @ X
        return X
