"""Measurements along a trajectory: extreme Hessian eigenvalues, convergence rate, a slice of f."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from lab.problem import HostArray, TracedObjective, evaluate_points, linearize_gradient
from lab.problem.jaxprs import get_max_array_size
from lab.storage import Group, Variable

type _LanczosState = tuple[Array, Array, Array]  # v, the previous v, and β.

_MAX_LANCZOS_STEPS = 60


def estimate_extreme_eigenvalues(f: TracedObjective, x: HostArray) -> HostArray:
    """Return the smallest and largest Ritz values at `x`, which lie within the true spectrum."""
    start = np.random.default_rng(0).standard_normal(x.size).astype(x.dtype)
    alpha, beta = np.asarray(_run_lanczos(f, x, start), float).T
    # Truncate at breakdown: if β is negligible, the vectors span an invariant subspace.
    threshold = 100 * np.finfo(x.dtype).eps * np.maximum.accumulate(np.abs(alpha) + beta)
    size = min([len(beta), *(1 + np.flatnonzero(~(beta > threshold)))])
    matrix = np.diag(alpha[:size]) + np.diag(beta[: size - 1], -1)
    return np.linalg.eigvalsh(matrix)[[0, -1]] if np.isfinite(matrix).all() else np.full(2, np.nan)


@jax.jit
def _run_lanczos(f: TracedObjective, x: Array, start: Array) -> Array:
    """Return a row (α, β) for each step: the diagonal and subdiagonal of the tridiagonal matrix."""
    _, hvp = linearize_gradient(f, x)

    def step(state: _LanczosState, _: None) -> tuple[_LanczosState, Array]:
        v, previous_v, beta = state
        w = hvp(v) - beta * previous_v
        alpha = w @ v
        beta = jnp.linalg.norm(w := w - alpha * v)
        return (w / beta, v, beta), jnp.stack([alpha, beta])

    state = start / jnp.linalg.norm(start), 0 * start, 0 * start[0]
    return lax.scan(step, state, length=min(_MAX_LANCZOS_STEPS, 3 * x.size))[1]


def fit_convergence_rate(step: HostArray, grad_norm: HostArray, dtype: np.dtype) -> float:
    """Fit ‖∇f‖ ∝ rateᵗ to the second half of the steps before ‖∇f‖ reaches rounding level."""
    eps, grad_norm = np.finfo(dtype).eps, grad_norm.astype(float)
    end = np.flatnonzero(grad_norm > 1e3 * eps * grad_norm[0]).max(initial=0) + 1
    log_norm = np.log(grad_norm[end // 2 : end])
    if end < 6 or not np.isfinite(log_norm).all():
        return np.nan
    return float(np.exp(np.polyfit(step[end // 2 : end], log_norm, 1)[0]))


def sample_principal_plane(f: TracedObjective, path: HostArray) -> Group:
    """Project `path − path[-1]` on its two principal directions, and sample f on that plane."""
    offsets = (path - path[-1]).astype(float)
    if path.shape[1] <= 2 or len(path) < 3 or not 0 < np.abs(offsets).max() < 1e100:
        return {}
    svd = np.linalg.svd(offsets[:: 1 + len(path) // 200], full_matrices=False)
    basis = svd.Vh[:2] * np.copysign(1, svd.Vh[:2] @ offsets[0])[:, None]
    projection = offsets @ basis.T
    low, high = projection.min(axis=0), projection.max(axis=0)
    margin = 0.15 * np.maximum(high - low, 0.1 * np.max(high - low))
    evaluation_cost = max(path.shape[1], get_max_array_size(f.program.jaxpr))
    grid_size = int(np.clip((1e8 / evaluation_cost) ** 0.5, 21, 121))
    axes = np.linspace(low - margin, high + margin, grid_size, axis=1)
    grid_rows = (path[-1] + u * basis[0] + axes[1][:, None] * basis[1] for u in axes[0])
    values = np.array([evaluate_points(f, points.astype(path.dtype)) for points in grid_rows])
    return {  # These variable and dimension names are part of the result file format.
        "plane_axes": Variable(("direction", "place"), axes),
        "plane_value": Variable(("place_0", "place_1"), values),
        "plane_path": Variable(("x_step", "direction"), projection),
        "plane_share": Variable(("direction",), svd.S[:2] ** 2 / np.sum(svd.S**2)),
    }
