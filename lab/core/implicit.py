"""Derivatives of a solution with respect to the objective's data.

At a solution x(θ), the condition F(x, θ) = 0 holds, where F is the gradient of the objective, or
the residual of a root search. The implicit function theorem gives dx = −(∂F/∂x)⁻¹·(∂F/∂θ)·dθ.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from lab.core.classification import should_form_hessian, solve_conjugate_gradient
from lab.errors import InputError, summarize_error
from lab.problem import PyTree, TracedObjective, linearize_gradient, use_standard_semantics
from lab.problem.curvature import equilibrate_hessian

_MAX_CG_ITERATIONS = 10_000


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def attach_implicit_derivative(
    is_root_search: bool, f: TracedObjective, x: Array, is_minimum: Array
) -> Array:
    """Return flat `x`, as a function of the leaves of `f`. Its derivative is NaN unless
    `is_minimum`.
    """
    return x


@attach_implicit_derivative.defjvp
@use_standard_semantics()
def _compute_implicit_jvp(
    is_root_search: bool,
    primals: tuple[TracedObjective, Array, Array],
    tangents: tuple[TracedObjective, Array, Array],
) -> tuple[Array, Array]:
    f, _, is_minimum = primals
    x = attach_implicit_derivative(is_root_search, *primals)  # For derivatives of higher order.
    leaves, structure = jax.tree.flatten(f)
    float_tangents = {
        index: tangent
        for index, tangent in enumerate(jax.tree.leaves(tangents[0]))
        if tangent.dtype != jax.dtypes.float0
    }

    def compute_condition(float_leaves: dict[int, Array]) -> Array:
        g = jax.tree.unflatten(structure, [float_leaves.get(i, a) for i, a in enumerate(leaves)])
        return jnp.asarray(
            g.compute_residuals(x) if is_root_search else jax.grad(g.evaluate_flat)(x)
        )

    float_leaves = {index: leaves[index] for index in float_tangents}
    try:
        rhs = -f.compute_jvp(compute_condition, float_leaves, float_tangents)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise InputError(
            "An implicit derivative needs second derivatives of the objective, which JAX cannot "
            f"compute. {summarize_error(error)}"
        ) from error
    if is_root_search:
        tangent = _solve_dense(f.linearize_residuals(x)[1], rhs)
    elif should_form_hessian(f):
        tangent = _solve_dense(f.compute_hessian(x), rhs)
    else:
        tangent = _solve_matrix_free(f, x, rhs)
    return x, tangent * jnp.where(is_minimum, 1, jnp.nan).astype(x.dtype)


def _solve_dense(matrix: Array, rhs: Array) -> Array:
    """Scale the rows first, because the pivoting of LU depends on their units."""
    row_norms = lax.stop_gradient(jnp.abs(matrix).max(axis=1))
    return jnp.asarray(jnp.linalg.solve(matrix / row_norms[:, None], rhs / row_norms))


def _solve_matrix_free(f: TracedObjective, x: Array, rhs: Array) -> Array:
    """Solve H·p = rhs by conjugate gradients. The result is NaN if they do not converge."""
    constant_f, constant_x = lax.stop_gradient((f, x))
    scaling = equilibrate_hessian(constant_f, constant_x, jnp.ones_like(x)).scaling

    def solve(multiply: Callable[[Array], Array], rhs: Array) -> Array:
        result = solve_conjugate_gradient(
            lambda vector: scaling * multiply(scaling * vector),
            scaling * rhs,
            tolerance=float(np.finfo(x.dtype).eps) ** 0.75,
            max_iterations=_MAX_CG_ITERATIONS,
        )
        return jnp.where(result.is_converged, scaling * result.solution, jnp.nan)

    _, multiply = linearize_gradient(f, x)
    return jnp.asarray(lax.custom_linear_solve(multiply, rhs, solve, symmetric=True))


def reject_derivative(tree: PyTree, message: str) -> PyTree:
    """Return `tree`, and raise an `InputError` with `message` if JAX differentiates it."""

    @jax.custom_jvp
    def identity(leaf: Array) -> Array:
        return leaf

    @identity.defjvp
    def raise_error(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
        raise InputError(message)

    def guard_leaf(leaf: PyTree) -> PyTree:
        is_traced_float = isinstance(leaf, jax.core.Tracer) and leaf.dtype.kind == "f"
        return identity(leaf) if is_traced_float else leaf

    return jax.tree.map(guard_leaf, tree)


@jax.custom_jvp
def attach_nan_derivative(tree: PyTree, dependency: Array) -> PyTree:
    """Return `tree` of float arrays, whose tangents are NaN if `dependency` has any tangent."""
    return tree


@attach_nan_derivative.defjvp
@use_standard_semantics()
def _compute_nan_jvp(
    primals: tuple[PyTree, Array], tangents: tuple[PyTree, Array]
) -> tuple[PyTree, PyTree]:
    tree, nan = primals[0], jnp.nan * jnp.sum(tangents[1])
    return tree, jax.tree.map(
        lambda leaf: jnp.broadcast_to(nan, leaf.shape).astype(leaf.dtype), tree
    )
