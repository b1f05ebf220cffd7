"""Traces a user's function to a `TracedObjective`, or raises an error that names the cause.

The function is traced on every call, so a changed global takes effect. The arrays that it closes
over become inputs of the jaxpr, so new values of them reuse the compiled executables.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import core
from jax.flatten_util import ravel_pytree

from lab.errors import InputError, summarize_error
from lab.problem.arguments import Arguments, is_numeric_array
from lab.problem.jaxprs import compute_fingerprint, get_shape, iterate_equations
from lab.problem.layout import Layout, PyTree
from lab.problem.traced_objective import ObjectiveProgram, TracedObjective, linearize_gradient

_CONFIG_LOCK = threading.RLock()


def trace_objective(
    function: Callable[..., PyTree],
    start: PyTree,
    *,
    args: Arguments = (),
    batch: PyTree = None,
    returns_residuals: bool = False,
) -> TracedObjective:
    """Trace `function(x, *args)`, or `function(x, batch, *args)`, for x shaped like `start`."""
    layout = Layout.from_parameters(start)
    leaves, structure = jax.tree.flatten(args)

    def trace_function(dynamic_leaves: dict[int, PyTree]) -> tuple[core.Jaxpr, PyTree]:
        """The leaves of `args` at the indices in `dynamic_leaves` are inputs, the others static."""

        def call(tracers: dict[int, PyTree], batch: PyTree, x: PyTree) -> PyTree:
            """A new function object, for which JAX has no cached trace."""
            leading = (x,) if batch is None else (x, batch)
            merged = [tracers.get(i, leaf) for i, leaf in enumerate(leaves)]
            output = function(*leading, *jax.tree.unflatten(structure, merged))
            return ravel_pytree(output)[0] if returns_residuals else output

        try:
            with _check_static_indices():
                return jax.make_jaxpr(call, return_shape=True)(dynamic_leaves, batch, start)
        except Exception as error:
            raise InputError(_explain_trace_error(error, layout)) from error

    arrays = {i: leaf for i, leaf in enumerate(leaves) if is_numeric_array(leaf)}
    integers = {i: leaf for i, leaf in enumerate(leaves) if type(leaf) is int}
    try:
        closed, output = trace_function(dynamic_leaves := arrays | integers)
    except InputError:  # An integer may be a size or a loop count, which cannot be traced.
        if not integers:
            raise
        closed, output = trace_function(dynamic_leaves := arrays)
    _validate_output(output, returns_residuals)
    if batch is not None:
        _reject_broadcast_targets(closed, len(layout.shapes), jax.tree.leaves(batch)[0].shape[0])

    program = _build_program(closed, layout, returns_residuals)
    constants = [c if isinstance(c, jax.Array) else np.array(c) for c in closed.consts]
    arg_leaves = jax.tree.leaves(dynamic_leaves)  # In the order of their indices.
    return TracedObjective(constants, arg_leaves, jax.tree.leaves(batch), program)


def _build_program(closed: core.Jaxpr, layout: Layout, returns_residuals: bool) -> ObjectiveProgram:
    inputs, debug_info = [*closed.constvars, *closed.invars], closed.debug_info.with_unknown_names()
    jaxpr = core.Jaxpr([], inputs, closed.outvars, closed.eqns, closed.effects, debug_info)
    primitives = {equation.primitive.name for equation in iterate_equations(jaxpr)}
    program = ObjectiveProgram(
        compute_fingerprint(jaxpr),
        layout,
        returns_residuals,
        is_reverse_mode_only=bool(primitives & {"custom_vjp_call", "pure_callback"}),
        enable_x64=bool(jax.enable_x64.value),
        jaxpr=jaxpr,
    )
    if not primitives & {"custom_jvp_call", "custom_vjp_call"}:
        _validate_gradient(program, with_hvp=False)
        return program
    # Custom derivative rules appear only in the jaxprs of the derivatives.
    derivative_fingerprint = compute_fingerprint(_trace_derivatives(program, with_hvp=True))
    return replace(program, fingerprint=(program.fingerprint, derivative_fingerprint))


def _trace_derivatives(program: ObjectiveProgram, with_hvp: bool) -> core.Jaxpr:
    def differentiate(data: list[jax.Array], x: jax.Array) -> PyTree:
        f = TracedObjective(data, [], [], program)
        if not with_hvp:
            return jax.grad(f.evaluate_flat)(x)
        gradient, multiply = linearize_gradient(f, x)
        return gradient, multiply(x)

    layout = program.layout
    data = [variable.aval for variable in program.jaxpr.invars[: -len(layout.shapes)]]
    x = jax.ShapeDtypeStruct((layout.size,), layout.dtype)
    try:
        return jax.make_jaxpr(differentiate)(data, x)
    except Exception as error:
        raise InputError(f"jax.grad fails on the objective. {summarize_error(error)}") from error


_validate_gradient = functools.lru_cache(maxsize=64)(_trace_derivatives)


@contextlib.contextmanager
def _check_static_indices() -> Iterator[None]:
    """Make x[2] of a pair an error, where JAX would read x[1]. The setting is process-wide."""
    with _CONFIG_LOCK:
        previous = jax.config.values["jax_check_static_indices"]
        jax.config.update("jax_check_static_indices", True)
        try:
            yield
        finally:
            jax.config.update("jax_check_static_indices", previous)


def _explain_trace_error(error: Exception, layout: Layout) -> str:
    match error.__cause__ if isinstance(error, ValueError) and error.__cause__ else error:
        case jax.errors.TracerBoolConversionError():
            return (
                "The objective branches on its argument in Python (if, while, max, min), which "
                "JAX cannot differentiate. Use jnp.where, jnp.maximum or jnp.minimum."
            )
        case jax.errors.TracerArrayConversionError() | jax.errors.ConcretizationTypeError():
            return (
                "The objective passes its argument to plain NumPy, math or float(), which JAX "
                "cannot differentiate. Use jax.numpy: jnp.sin for np.sin or math.sin, and so on. "
                "Convert pandas columns to arrays with .to_numpy()."
            )
        case TypeError() if "required positional argument" in str(error):
            return (
                f"{summarize_error(error)}. An objective takes the parameters, and then args=. "
                "A loss for lab.Objective.from_data(loss, data) takes the parameters and one "
                "batch, such as (X, y)."
            )
    return f"The objective failed on a start that is {layout}. {summarize_error(error)}"


def _validate_output(output: PyTree, returns_residuals: bool) -> None:
    if returns_residuals:
        if not output.size or not jnp.issubdtype(output.dtype, jnp.floating):
            raise InputError("The residuals must be one or more real floats.")
    elif not isinstance(output, jax.ShapeDtypeStruct):
        description = "nothing" if output is None else f"a {type(output).__name__}"
        raise InputError(f"The objective must return one scalar, but returns {description}.")
    elif output.size != 1:
        raise InputError(
            f"The objective must return one scalar, but returns shape {output.shape}. "
            "Reduce it, with jnp.sum or jnp.mean for example."
        )
    elif not jnp.issubdtype(output.dtype, jnp.floating):
        raise InputError(f"The objective must return a real float scalar, not {output.dtype}.")


def _reject_broadcast_targets(jaxpr: core.Jaxpr, parameter_count: int, row_count: int) -> None:
    """Raise if a loss combines predictions and targets of shapes (n,) and (n, 1)."""
    predictions = set(jaxpr.invars[-parameter_count:])  # All that depends on the parameters.
    for equation in jaxpr.eqns:
        operands = [atom for atom in equation.invars if isinstance(atom, core.Var)]
        if prediction_count := sum(operand in predictions for operand in operands):
            predictions.update(equation.outvars)
        is_outer = set(map(get_shape, operands)) == {(row_count, 1), (1, row_count)}
        is_elementwise = equation.primitive.name in ("sub", "mul")
        if is_outer and is_elementwise and prediction_count == 1 and row_count > 1:
            raise InputError(
                f"loss broadcasts shapes ({row_count},) and ({row_count}, 1) to "
                f"({row_count}, {row_count}). Call .ravel() on both arrays."
            )
