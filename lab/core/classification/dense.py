"""Classifies a point from the eigendecomposition of its Hessian."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from lab.core.classification import tolerances
from lab.core.classification.nonsmooth import has_one_sided_descent
from lab.core.classification.tolerances import MAX_RELATIVE_STEP, FinalPoint, Stationarity
from lab.core.norms import compute_dot, compute_scaled_norm
from lab.core.status import Status
from lab.optimizers import tree_where
from lab.problem import TracedObjective, compute_hvp

MAX_DENSE_DIMENSION = 256
_MAX_DENSE_DIMENSION_WITH_DATA = 1500
_EXTRA_NEWTON_STEPS = 3
_SMALL_EIGENVALUE = 0.01  # Relative to the largest.


def should_form_hessian(f: TracedObjective) -> bool:
    """Return whether to form the Hessian: if it is small, or smaller than the objective's data."""
    size, data_size = f.layout.size, sum(np.size(leaf) for leaf in jax.tree.leaves(f))
    fits_data = size <= _MAX_DENSE_DIMENSION_WITH_DATA and size**2 <= data_size
    return bool(size <= MAX_DENSE_DIMENSION or fits_data)


class QuadraticModel(NamedTuple):
    """The second-order model at a point, with the Hessian scaled to a unit diagonal."""

    weights: Array  # √|Hᵢᵢ|.
    eigenvalues: Array
    eigenvectors: Array  # In columns.
    is_null: Array  # The eigenvalues that are zero up to rounding.
    step: Array  # To the model's stationary point.
    step_noise: Array  # The part of that step that may be due to rounding in the gradient.
    predicted_reduction: Array


class _Refinement(NamedTuple):
    """The state of the loop over Newton steps. Iteration 0 is at the run's final point."""

    iteration: Array
    x: Array
    previous_step: Array
    first_model: QuadraticModel
    max_step: Array
    code: Array
    is_undecided: Array


def classify_dense(f: TracedObjective, final: FinalPoint) -> Stationarity:
    """Classify `final.x`.

    If the Newton step is small but some eigenvalue is not locally constant, the point is either
    near a degenerate stationary point, or not yet in the quadratic region of a proper one. A few
    more Newton steps decide: near the first, the steps keep shrinking and the eigenvalue keeps
    varying.
    """

    def refine(state: _Refinement) -> _Refinement:
        is_first, local = state.iteration == 0, final._replace(x=state.x)
        model = _build_model(f, state.x)
        max_step = local.compute_max_step(model.step, model.weights, model.predicted_reduction)
        max_step = jnp.where(is_first, max_step, state.max_step)
        noise = jnp.abs(model.step_noise)
        is_near = jnp.all(jnp.abs(model.step) <= max_step + jnp.minimum(noise, final.last_digits))
        is_reliable = lax.cond(
            is_near | ~is_first,
            lambda: _find_reliable_eigenvalues(f, local, model),
            lambda: jnp.zeros_like(model.is_null),
        )

        has_positive = jnp.any((model.eigenvalues > 0) & ~model.is_null)
        has_negative = jnp.any((model.eigenvalues < 0) & is_reliable)
        is_noise_within_tolerance = jnp.all(noise <= max_step + final.last_digits)
        is_definite = is_reliable.all() & is_noise_within_tolerance
        code = jnp.where(is_definite, Status.MINIMUM.code, Status.FLAT.code)
        indefinite_code = jnp.where(has_positive, Status.SADDLE.code, Status.MAXIMUM.code)
        code = jnp.where(has_negative, indefinite_code, code)
        has_varying_eigenvalue = ~has_negative & jnp.any(~is_reliable & ~model.is_null)

        length = compute_scaled_norm(model.weights * model.step)
        previous_length = compute_scaled_norm(model.weights * state.previous_step)
        negligible_length = MAX_RELATIVE_STEP * compute_scaled_norm(model.weights * max_step)
        is_shrinking = length <= jnp.maximum(previous_length, negligible_length)
        # If the first step was exact, the curvature jumps at the stationary point itself.
        was_exact = (state.iteration == 1) & (length <= 1e-6 * previous_length)
        is_degenerate = is_shrinking & ~is_reliable.all()
        is_stationary = jnp.where(is_first, is_near, is_degenerate | was_exact)
        code = jnp.where(is_first, code, state.code)
        return _Refinement(
            iteration=state.iteration + 1,
            x=state.x + model.step,
            previous_step=model.step,
            first_model=tree_where(is_first, model, state.first_model),
            max_step=max_step,
            code=jnp.where(is_stationary, code, tolerances.NOT_STATIONARY).astype(jnp.int32),
            is_undecided=is_stationary & ~was_exact & (has_varying_eigenvalue | ~is_first),
        )

    def should_refine(state: _Refinement) -> Array:
        return state.is_undecided & (state.iteration <= _EXTRA_NEWTON_STEPS)

    x = final.x
    zero, matrix = jnp.zeros_like(x), jnp.zeros((x.size, x.size), x.dtype)
    empty_model = QuadraticModel(zero, zero, matrix, zero > 0, zero, zero, zero[0])
    initial = _Refinement(jnp.int32(0), x, zero, empty_model, zero, jnp.int32(0), jnp.array(True))
    result = lax.while_loop(should_refine, refine, initial)

    model = result.first_model
    step = model.step + model.step_noise
    scaled_eigenvectors = model.eigenvectors / model.weights[:, None]

    def solve_hessian(vector: Array) -> Array:
        coefficients = compute_dot(scaled_eigenvectors.T, vector)
        return compute_dot(scaled_eigenvectors, coefficients / model.eigenvalues)

    is_minimum = result.code == Status.MINIMUM.code
    has_descent = has_one_sided_descent(f, final, step, model.weights, solve_hessian, is_minimum)
    return Stationarity(result.code, compute_scaled_norm(step), has_descent)


def _build_model(f: TracedObjective, x: Array) -> QuadraticModel:
    eps = float(np.finfo(x.dtype).eps)
    gradient, hessian = _compute_hessian(f, x)
    diagonal = jnp.abs(_get_diagonal(hessian))
    diagonal = jnp.where(diagonal > 0, diagonal, jnp.abs(hessian).max(axis=1))
    weights = jnp.sqrt(jnp.where(diagonal > 0, diagonal, 1))
    scaled_hessian = jnp.nan_to_num(hessian / weights[:, None] / weights)
    eigenvectors, eigenvalues = lax.linalg.eigh(scaled_hessian, symmetrize_input=False)

    largest = jnp.abs(eigenvalues).max(initial=1)
    is_null = jnp.abs(eigenvalues) <= 8 * eps * x.size**0.5 * largest
    # Along a null direction, only a slope at the level of rounding gives a small step.
    divisors = jnp.where(is_null, eps**0.5 * largest, eigenvalues)
    coefficients = compute_dot(eigenvectors.T, gradient / weights)
    rounding = 4 * eps * largest * compute_scaled_norm(weights * x)
    is_small = jnp.abs(eigenvalues) < _SMALL_EIGENVALUE * largest
    is_noise = is_small & (jnp.abs(coefficients) <= rounding)
    step, step_noise = (
        -compute_dot(eigenvectors, jnp.where(mask, coefficients / divisors, 0)) / weights
        for mask in (~is_noise, is_noise)
    )
    step = jnp.where((diagonal == 0) & (gradient != 0), jnp.inf, step)
    reduction = jnp.sum(jnp.where(is_noise, 0, jnp.abs(coefficients**2 / divisors))) / 2
    return QuadraticModel(weights, eigenvalues, eigenvectors, is_null, step, step_noise, reduction)


def _find_reliable_eigenvalues(
    f: TracedObjective, final: FinalPoint, model: QuadraticModel
) -> Array:
    """Return which eigenvalues are nonzero, and constant across the step and rounding in x."""
    size, weights = final.x.size, model.weights
    magnitudes, radius = jnp.abs(model.eigenvalues), final.compute_rounding_radius()

    def compute_offset(index: Array, length: Array) -> Array:
        """Move along an eigenvector, with the sign of the Newton step so as not to cancel it."""
        eigenvector = compute_dot(model.eigenvectors, jnp.arange(size) == index)
        alignment = compute_dot(eigenvector, model.step * weights)
        return eigenvector * jnp.copysign(compute_dot(jnp.abs(eigenvector), length), alignment)

    # Without a small eigenvalue the eigenvectors are arbitrary, and only the diagonal test applies.
    has_small = magnitudes.min() < _SMALL_EIGENVALUE
    offset = compute_offset(magnitudes.argmin(), has_small * radius * weights)
    # In a curved valley, the smallest eigenvalue varies along the largest one's eigenvector.
    # An offset of 16 ulps exposes a small eigenvalue that is only due to rounding in x.
    ulps = 16 * final.eps * compute_scaled_norm(weights * final.x)
    offset += compute_offset(magnitudes.argmax(), jnp.full(size, ulps))

    target = final.x + model.step
    _, hessian = _compute_hessian(f, target + offset / weights)
    scaled_eigenvectors = model.eigenvectors / weights[:, None]
    factors = [scaled_eigenvectors.T, hessian, scaled_eigenvectors]
    projected = jnp.linalg.multi_dot(factors, precision="highest")
    is_constant = tolerances.is_curvature_constant(model.eigenvalues, _get_diagonal(projected))
    # In a curved valley the eigenvectors rotate, even if the eigenvalues happen to stay the same.
    magnitudes = jnp.where(model.is_null, jnp.inf, magnitudes)
    is_stiffer = (magnitudes[:, None] <= magnitudes) & ~np.eye(size, dtype=bool)
    rotation = jnp.where(is_stiffer, projected**2 / (magnitudes[:, None] * magnitudes), 0)
    is_constant &= rotation.sum(axis=1) <= tolerances.MAX_CURVATURE_CHANGE / 2

    # The second derivative in each parameter, with only that parameter shifted.
    shifts = jnp.copysign(radius, model.step)
    _, products = f.map_unit_vectors(lambda unit: compute_hvp(f, target + unit * shifts, unit))
    shifted = _get_diagonal(products)
    shifted = jnp.where(jnp.isfinite(shifted), shifted, 0)
    has_changed = ~tolerances.is_curvature_constant(_get_diagonal(hessian), shifted)
    is_constant &= compute_dot(model.eigenvectors.T**2, has_changed) < 0.5 / size
    return is_constant & ~model.is_null


def _compute_hessian(f: TracedObjective, x: Array) -> tuple[Array, Array]:
    """Return the gradient and the Hessian, with zero for entries outside the range of floats."""
    gradients, hessian = f.map_unit_vectors(lambda unit: compute_hvp(f, x, unit))
    is_in_range = jnp.isfinite(hessian) & (jnp.abs(hessian) > tolerances.get_min_curvature(x.dtype))
    return gradients[0], jnp.where(is_in_range, hessian, 0)


def _get_diagonal(matrix: Array) -> Array:
    """Unlike `jnp.diag`, this needs no gather."""
    return jnp.where(np.eye(len(matrix), dtype=bool), matrix, 0).sum(axis=1)
