"""Functions whose derivatives stay finite where those of the plain expressions are NaN.

The values are those of the plain expressions. The derivative rules apply only when a run is
differentiated, for example with respect to its learning rate.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax


@jax.custom_jvp
def _sqrt(x: Array) -> Array:
    """Return √x, with the derivative 0 at x = 0.

    The second moment of a parameter whose gradient has always been 0 is 0. The derivative of its
    update exists, but with `jnp.sqrt` the chain rule gives 0·∞.
    """
    return jnp.sqrt(x)


_sqrt.defjvps(lambda dx, root, x: dx * (0.5 / jnp.where(x == 0, jnp.inf, root)))
safe_sqrt = jax.jit(_sqrt, inline=True)  # Caches the trace, as `jnp.sqrt` does.


@functools.partial(jax.custom_jvp, nondiff_argnums=(2,))
def compute_matrix_power(H: Array, eps: float, p: float) -> Array:
    """Return (H + eps·I)ᵖ for a positive semidefinite matrix H."""
    eigenvalues, Q = _compute_shifted_eigenpairs(H, eps)
    return Q * eigenvalues**p @ Q.T


@compute_matrix_power.defjvp
def _differentiate_matrix_power(
    p: float, primals: tuple[Array, float], tangents: tuple[Array, float]
) -> tuple[Array, Array]:
    """Apply the Daleckii–Krein formula, which unlike eigh's derivative allows equal eigenvalues."""
    (eigenvalues, Q), (dH, d_eps) = _compute_shifted_eigenpairs(*primals), tangents
    # The divided differences (aᵖ − bᵖ) / (a − b) of each pair of eigenvalues, without cancellation.
    log_ratio = jnp.log(eigenvalues[:, None] / eigenvalues)
    quotient = jnp.where(log_ratio == 0, p, jnp.expm1(p * log_ratio) / jnp.expm1(log_ratio))
    rotated = Q.T @ dH @ Q + d_eps * jnp.eye(len(Q), dtype=Q.dtype)
    return Q * eigenvalues**p @ Q.T, Q @ (eigenvalues ** (p - 1) * quotient * rotated) @ Q.T


def _compute_shifted_eigenpairs(H: Array, eps: float) -> tuple[Array, Array]:
    eigenvalues, Q = jnp.linalg.eigh(H)
    # Rounding makes a zero eigenvalue, and the gradient along its eigenvector, slightly nonzero.
    rounding_error = np.finfo(H.dtype).eps * eigenvalues.max()
    return jnp.maximum(eigenvalues, rounding_error) + eps, Q


@jax.custom_jvp
def compute_q_factor(A: Array) -> Array:
    """Return the Q of the QR decomposition of a square matrix A, which may be singular."""
    return jnp.linalg.qr(A).Q


@compute_q_factor.defjvp
def _differentiate_q_factor(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    """Return dQ = Q·(S − Sᵀ), where S is the strict lower triangle of Qᵀ·dA·R⁻¹."""
    Q, R = jnp.linalg.qr(*primals)
    R += jnp.diag(jnp.diag(R) == 0)  # The column of Q for a zero pivot is arbitrary.
    S = jnp.tril(lax.linalg.triangular_solve(R, Q.T @ tangents[0]), -1)
    return Q, Q @ (S - S.T)
