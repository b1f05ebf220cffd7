"""Rules with a preconditioner for each axis of an array. The formulas are those for a matrix G."""

import jax.numpy as jnp
from jax import Array, lax

from lab.errors import validate_integer
from lab.optimizers.first_order.adam_variants import AdamW
from lab.optimizers.first_order.rule import Rule
from lab.optimizers.first_order.safe_math import compute_matrix_power, compute_q_factor
from lab.optimizers.hyperparameters import Decay, NonNegative, Rate
from lab.problem import PyTree

_MAX_DENSE_SIZE = 2048  # A longer axis gets no dense preconditioner.


class Shampoo(Rule):
    """Preconditions each axis of a tensor (Gupta, Koren and Singer, 2018, Algorithm 2).

        L ← L + G·Gᵀ,  R ← R + Gᵀ·G,  both starting at ε·I
        x ← x − η·L^(−1/4)·G·R^(−1/4)

    With k axes the exponent is −1/(2k). An axis longer than 2,048 gets a diagonal preconditioner
    (Algorithm 3).

    Attributes:
        learning_rate: η, a number or a schedule.
        eps: ε, which makes the preconditioners invertible.

    Example:
        >>> import lab, numpy as np
        >>> rule, x = lab.Shampoo(0.1), np.eye(2)
        >>> update, state = rule.update(np.diag([1.0, 10.0]), rule.init(x), params=x)
        >>> print(np.diag(update).round(4))
        [-0.1 -0.1]
    """

    learning_rate: Rate = 0.1
    eps: NonNegative = 1e-6

    def memory(self, x: Array) -> list[Array]:
        return [jnp.zeros((n, n) if n <= _MAX_DENSE_SIZE else n, x.dtype) for n in x.shape or [1]]

    def rule(self, g: Array, grams: list[Array], x: Array, t: Array) -> tuple[Array, list[Array]]:
        G = direction = jnp.atleast_1d(g)
        grams = [H + _compute_gram(G, axis) for axis, H in enumerate(grams)]
        p = -1 / (2 * G.ndim)
        for axis, H in enumerate(grams):
            power = compute_matrix_power(H, self.eps, p) if H.ndim == 2 else (H + self.eps) ** p
            direction = _multiply_axis(power, direction, axis)
        return -self.learning_rate * direction.reshape(g.shape), grams


class SOAP(AdamW):
    """AdamW in the eigenbasis of Shampoo's matrices (Vyas et al., 2025, Algorithms 3 and 4).

        m ← β₁·m + (1 − β₁)·G,  v ← β₂·v + (1 − β₂)·(Q_Lᵀ·G·Q_R)²
        x ← x − η·(Q_L·[Q_Lᵀ·m̂·Q_R / (√v̂ + ε)]·Q_Rᵀ + λ·x)
        L ← β₂·L + (1 − β₂)·G·Gᵀ,  and periodically  Q_L ← qr(L·Q_L),  starting at I;  R likewise

    Vectors, and axes longer than 2,048, are not rotated.

    Attributes:
        precondition_frequency: The number of steps between two updates of Q_L and Q_R. The other
            attributes are those of `AdamW`.

    Example:
        >>> import lab
        >>> rule = lab.SOAP(0.1)
        >>> update, state = rule.update(2.0, rule.init(1.0), params=1.0)
        >>> print(f"{update:.4g}")
        -0.101
    """

    learning_rate: Rate = 3e-3
    b1: Decay = 0.95
    b2: Decay = 0.95
    weight_decay: NonNegative = 0.01
    precondition_frequency: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_integer("precondition_frequency", self.precondition_frequency, minimum=1)

    def memory(self, x: Array) -> PyTree:
        sizes = {axis: n for axis, n in enumerate(x.shape) if x.ndim > 1 and n <= _MAX_DENSE_SIZE}
        bases = {axis: jnp.eye(n, dtype=x.dtype) for axis, n in sizes.items()}
        return super().memory(x), {axis: 0 * Q for axis, Q in bases.items()}, bases

    def rule(self, g: Array, memory: PyTree, x: Array, t: Array) -> tuple[Array, PyTree]:
        (m, v), grams, bases = memory

        def rotate_array(array: Array, inverse: bool = False) -> Array:
            for axis, Q in bases.items():
                array = _multiply_axis(Q if inverse else Q.T, array, axis)
            return array

        m = self.b1 * m + (1 - self.b1) * g
        v = self.b2 * v + (1 - self.b2) * rotate_array(g) ** 2
        m_hat, v_hat = rotate_array(m) / (1 - self.b1**t), v / (1 - self.b2**t)
        update = rotate_array(self.compute_update(m_hat, v_hat), inverse=True)

        grams = {i: self.b2 * L + (1 - self.b2) * _compute_gram(g, i) for i, L in grams.items()}
        bases = lax.cond(
            t % self.precondition_frequency == 0,
            lambda: {i: compute_q_factor(grams[i] @ Q).astype(Q.dtype) for i, Q in bases.items()},
            lambda: bases,
        )
        return update - self.learning_rate * self.weight_decay * x, ((m, v), grams, bases)


def _compute_gram(g: Array, axis: int) -> Array:
    """Return the Gram matrix of the slices of `g` along `axis`, or its diagonal for a long axis."""
    rows = jnp.moveaxis(g, axis, 0).reshape(g.shape[axis], -1)
    return rows @ rows.T if len(rows) <= _MAX_DENSE_SIZE else jnp.sum(rows**2, axis=1)


def _multiply_axis(matrix: Array, array: Array, axis: int) -> Array:
    """Multiply one axis of `array` by `matrix`, which is 1-D if it is diagonal."""
    array = jnp.moveaxis(array, axis, -1)
    return jnp.moveaxis(array @ matrix.T if matrix.ndim == 2 else array * matrix, -1, axis)
