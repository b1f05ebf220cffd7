"""A whole run as one differentiable function, for use inside JAX's transformations."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from lab.core.classification import classify_point
from lab.core.history import HistoryBuffers, HistoryShapes, Segment, allocate_history
from lab.core.implicit import attach_implicit_derivative, attach_nan_derivative, reject_derivative
from lab.core.loop import RunSpec, advance_run, get_run_end, init_run, scan_run
from lab.core.norms import compute_norm
from lab.core.status import Status
from lab.core.step_trace import SolverJaxprs, trace_step
from lab.errors import InputError
from lab.problem import PyTree

_UNROLL_ADVICE = (
    'needs differentiate="unrolled". If the solution should not depend on it, '
    "apply jax.lax.stop_gradient to it."
)


class RunOutput(NamedTuple):
    """The result of `solve_run`, with flat parameters."""

    x: Array
    value: Array
    grad_norm: Array
    held_out_value: Array
    status_code: Array
    steps: Array
    counts: Array
    history: HistoryBuffers  # Row 0 is the start, and rows after the last step are NaN.


class _StaticOptions(NamedTuple):
    trace: SolverJaxprs  # Only a cache key: JAX cannot see that a global of a user's rule changed.
    history_shapes: HistoryShapes
    log_interval: int
    unrolled_step_count: int | None


def solve_run(
    spec: RunSpec,
    start: Array,
    history_shapes: HistoryShapes,
    log_interval: int,
    unrolled_step_count: int | None,
) -> RunOutput:
    """Run from flat `start` to termination, and classify the final point.

    Derivatives are implicit if `unrolled_step_count` is None. Otherwise they pass through every
    step.
    """
    trace = trace_step(spec)
    options = _StaticOptions(trace, history_shapes, log_interval, unrolled_step_count)
    if unrolled_step_count is not None:
        if "while" in trace.primitives:
            raise InputError(
                f'differentiate="unrolled" cannot pass through {spec.optimizer.name}, whose step '
                "has a lax.while_loop, as in a line search or in the objective. "
                "Use implicit derivatives, or a first-order rule."
            )
        return RunOutput(*_run_to_termination(options, spec, start))

    start = reject_derivative(start, f"A derivative with respect to start {_UNROLL_ADVICE}")
    # A schedule or a built optax optimizer holds its hyperparameters as constants of its trace.
    reject_derivative(
        (spec.optimizer, spec.criteria, list(trace.init.consts), list(trace.step.consts)),
        f"A derivative with respect to a hyperparameter of {spec.optimizer.name} {_UNROLL_ADVICE} "
        "A value that a custom derivative rule closes over belongs in args.",
    )
    solution = RunOutput(*_run_to_termination(options, _stop_gradient(spec), start))
    f, is_minimum = spec.objective, solution.status_code == Status.MINIMUM.code
    x = attach_implicit_derivative(spec.is_root_search, f, solution.x, is_minimum)
    grad_norm, history = attach_nan_derivative((solution.grad_norm, solution.history), x)
    return solution._replace(
        x=x,
        value=f.evaluate_flat(x),
        grad_norm=grad_norm,
        held_out_value=spec.data_source.evaluate_held_out(f.layout.unflatten(x)),
        history=history,
    )


@functools.partial(jax.jit, static_argnums=0)
def _run_to_termination(options: _StaticOptions, spec: RunSpec, start: Array) -> RunOutput:
    f, source, interval = spec.objective, spec.data_source, options.log_interval
    state = init_run(spec, start)
    segment = Segment(0, spec.criteria.steps, interval, interval)
    history = allocate_history(options.history_shapes, f.layout.dtype)
    if options.unrolled_step_count is None:
        state, history = advance_run(spec, state, segment, history)
    else:
        state, history = scan_run(spec, state, segment, history, options.unrolled_step_count)

    end = get_run_end(spec, state.initial, state.termination.result)
    status_code = classify_point(*_stop_gradient((f, end)), spec.is_root_search).status_code
    point = f.evaluate_point(f.layout.unflatten(end.x))

    def prepend_initial_row(
        buffer: Array | None, first_row: list[Array], interval: PyTree
    ) -> Array | None:
        """Prepend the start's row, and drop the last row, which is for a step past the limit."""
        if buffer is None:
            return None
        rows = jnp.vstack([jnp.hstack(first_row).astype(buffer.dtype), buffer[:-1]])
        return jnp.where((jnp.arange(len(rows)) * interval <= end.steps)[:, None], rows, jnp.nan)

    initial = state.initial
    return RunOutput(
        x=end.x,
        value=point.value,
        grad_norm=compute_norm(point.grad).astype(f.layout.dtype),
        held_out_value=source.evaluate_held_out(point.x),
        status_code=status_code,
        steps=end.steps,
        counts=end.counts,
        history=HistoryBuffers(
            prepend_initial_row(history.scalars, [initial.value, initial.grad_norm], interval),
            prepend_initial_row(history.x, [start], interval),
            prepend_initial_row(
                history.full, [initial.value, initial.held_out_value], source.full_every
            ),
        ),
    )


def _stop_gradient[T](tree: T) -> T:
    """Apply `lax.stop_gradient` to the traced leaves only, so that constants stay constant."""
    stopped: T = jax.tree.map(
        lambda leaf: lax.stop_gradient(leaf) if isinstance(leaf, jax.core.Tracer) else leaf, tree
    )
    return stopped
