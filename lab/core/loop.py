"""The optimization loop.

There are two nested loops. The inner one takes steps and checks the termination conditions. The
outer one runs `check_termination`, which does the work that is too slow for every step: it records
the result, updates the maximum displacement, tests for stagnation, and evaluates the full dataset.

Under `jax.vmap`, a run that has terminated keeps taking steps until the others have. Its result is
already in its `TerminationState`, so the inner loop needs no mask.
"""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from lab.core.classification import RunEnd
from lab.core.data_source import MAX_STEP, DataSource
from lab.core.history import HistoryBuffers, Segment, write_row
from lab.core.norms import compute_norm
from lab.core.status import TerminationReason
from lab.core.termination import (
    MIN_STAGNATION_STEPS,
    Conditions,
    InitialIterate,
    SolverFlags,
    StepData,
    TerminationCriteria,
    check_step,
    check_tolerances,
    has_stagnated,
)
from lab.optimizers import EvaluationCounts, Optimizer, tree_where
from lab.problem import Point, PyTree, TracedObjective


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class RunSpec:
    """All that defines a run except its start. Its pytree leaves are inputs of the executable."""

    objective: TracedObjective
    data_source: DataSource
    optimizer: Optimizer
    criteria: TerminationCriteria
    seed: ArrayLike
    is_root_search: bool = field(default=False, metadata={"static": True})

    def get_minibatch_objective(self, step: Array) -> TracedObjective:
        return self.data_source.get_minibatch_objective(
            self.objective, step, jnp.asarray(self.seed)
        )

    @property
    def step_criteria(self) -> TerminationCriteria:
        """The criteria to check after every step. One minibatch cannot decide a tolerance."""
        if self.data_source.batches:
            return TerminationCriteria(self.criteria.steps)
        return self.criteria


class IterationState(NamedTuple):
    """What changes with every step."""

    step: Array  # The number of steps taken.
    current: Point  # With minibatches, evaluated on the batch of the next update.
    previous_x: PyTree
    previous_value: Array | None  # None unless `value_tol` needs it.
    solver_state: PyTree
    counts: Array  # `EvaluationCounts` as a vector.
    solver_flags: SolverFlags | None  # None unless the solver reports step failures.


class RunSnapshot(NamedTuple):
    """The result once `reason` is not `RUNNING`. Until then, the values at the last snapshot."""

    reason: Array  # A `TerminationReason`.
    steps: Array
    counts: Array
    x: PyTree
    max_displacement: PyTree  # Of each parameter from its start, over the snapshots.


class TerminationState(NamedTuple):
    """What changes in `check_termination`. Snapshots are taken at steps 0, 1, 3, 7, 15, …"""

    result: RunSnapshot
    next_snapshot_step: Array
    previous_full_point: Point | None  # None unless `value_tol` is used with minibatches.


class RunState(NamedTuple):
    initial: InitialIterate
    iteration: IterationState
    termination: TerminationState

    @property
    def is_running(self) -> Array:
        return self.termination.result.reason == TerminationReason.RUNNING

    @property
    def step_data(self) -> StepData:
        iteration, max_displacement = self.iteration, self.termination.result.max_displacement
        previous = iteration.previous_x, iteration.previous_value
        return StepData(iteration.current, *previous, max_displacement, iteration.solver_flags)


type _LoopCarry = tuple[RunState, HistoryBuffers]


def init_run(spec: RunSpec, start: Array, is_padding: ArrayLike = False) -> RunState:
    """Return the state at step 0 for flat `start`. A padding run has terminated already."""
    f, optimizer, zero = spec.objective, spec.optimizer, jnp.zeros((), jnp.int32)
    has_batches = spec.data_source.batches is not None
    current = start_point = f.evaluate_point(f.layout.unflatten(start))
    if has_batches:  # Keep a value that is not finite: the first batch may lack the bad row.
        batch_point = spec.get_minibatch_objective(zero).evaluate_point(start_point.x)
        current = tree_where(jnp.isfinite(start_point.value), batch_point, start_point)

    nan, false = jnp.full_like(current.value, jnp.nan), jnp.array(False)
    has_value_tol = spec.criteria.value_tol is not None
    reports_failure = optimizer.reports_step_failure and not has_batches
    iteration = IterationState(
        step=zero,
        current=current,
        previous_x=current.x,
        previous_value=nan if has_value_tol and not has_batches else None,
        solver_state=optimizer.as_solver().init(current, jnp.asarray(spec.seed)),
        counts=EvaluationCounts(function=1, gradient=optimizer.uses_gradient).to_array(),
        solver_flags=SolverFlags(false, false) if reports_failure else None,
    )
    reason = jnp.where(is_padding, TerminationReason.PADDING, TerminationReason.RUNNING)
    no_displacement = jax.tree.map(jnp.zeros_like, current.x)
    termination = TerminationState(
        RunSnapshot(reason.astype(jnp.int32), zero, iteration.counts, current.x, no_displacement),
        next_snapshot_step=zero,
        previous_full_point=Point(current.x, nan, None) if has_value_tol and has_batches else None,
    )
    initial = InitialIterate.from_point(start_point, spec.data_source.evaluate_held_out(current.x))
    return RunState(*jax.tree.map(jnp.asarray, (initial, iteration, termination)))


def advance_run(
    spec: RunSpec,
    state: RunState,
    segment: Segment,
    history: HistoryBuffers,
    any_over_runs: Callable[[Array], Array] = jnp.asarray,
) -> tuple[RunState, HistoryBuffers]:
    """Take steps until the run terminates or `segment.last_step` is reached.

    Under `jax.vmap`, `any_over_runs` may reduce a flag over all runs with a logical or. Then all
    runs share their step counter and their loop conditions, which is faster.
    """

    def is_unfinished(carry: _LoopCarry) -> Array:
        state, _ = carry
        step = state.iteration.step
        has_work = (step < segment.last_step) | (step == state.termination.next_snapshot_step)
        return has_work & any_over_runs(state.is_running)

    def run_inner_loop(carry: _LoopCarry) -> _LoopCarry:
        state, _ = carry
        evaluation_step = spec.data_source.get_next_evaluation_step(state.iteration.step)
        pause_step = jnp.minimum(state.termination.next_snapshot_step, evaluation_step)
        pause_step = jnp.minimum(pause_step, segment.last_step)

        def should_step(inner: tuple[_LoopCarry, Array]) -> Array:
            (state, _), has_terminated = inner
            return (state.iteration.step < pause_step) & ~has_terminated

        def step_and_test(inner: tuple[_LoopCarry, Array]) -> tuple[_LoopCarry, Array]:
            carry, _ = inner
            state, history = take_step(spec, segment, *carry)
            conditions = check_step(spec.step_criteria, state.initial, state.step_data)
            has_terminated = state.is_running & functools.reduce(operator.or_, conditions.values())
            return (state, history), any_over_runs(has_terminated)

        carry, _ = lax.while_loop(should_step, step_and_test, (carry, jnp.array(False)))
        return check_termination(spec, segment, *carry)

    return lax.while_loop(is_unfinished, run_inner_loop, (state, history))


def scan_run(
    spec: RunSpec, state: RunState, segment: Segment, history: HistoryBuffers, step_count: int
) -> tuple[RunState, HistoryBuffers]:
    """Do what `advance_run` does in a `lax.scan`, which reverse mode can differentiate."""

    def step_and_check(carry: _LoopCarry) -> _LoopCarry:
        return check_termination(spec, segment, *take_step(spec, segment, *carry))

    def step_if_running(carry: _LoopCarry, _: None) -> tuple[_LoopCarry, None]:
        state, _history = carry
        return lax.cond(state.is_running, step_and_check, lambda carry: carry, carry), None

    carry = check_termination(spec, segment, state, history)
    return lax.scan(step_if_running, carry, length=step_count)[0]


def get_run_end(spec: RunSpec, initial: InitialIterate, result: RunSnapshot) -> RunEnd:
    """Return what `classify_point` needs to know of a run that has terminated."""
    flatten = spec.objective.layout.flatten
    return RunEnd(
        initial=initial._replace(x=flatten(initial.x)),
        x=flatten(result.x),
        max_displacement=flatten(result.max_displacement),
        reason=result.reason,
        steps=result.steps,
        counts=result.counts,
        is_global_search=spec.optimizer.is_global,
    )


def take_step(
    spec: RunSpec, segment: Segment, state: RunState, history: HistoryBuffers
) -> _LoopCarry:
    """Apply one update of the solver, and log the new iterate."""
    old, solver = state.iteration, spec.optimizer.as_solver()
    result = solver.step(spec.get_minibatch_objective(old.step), old.current, old.solver_state)
    current, counts = result.point, result.counts
    if spec.data_source.batches:
        # XLA removes a first-order rule's own evaluation of its new point, so only a solver that
        # tests its steps makes an extra evaluation here.
        current = spec.get_minibatch_objective(old.step + 1).evaluate_point(current.x)
        counts = counts.add(EvaluationCounts.from_point_count(spec.optimizer.reports_step_failure))
    new = IterationState(
        step=old.step + 1,
        current=current,
        previous_x=old.current.x,
        previous_value=None if old.previous_value is None else old.current.value,
        solver_state=result.state,
        counts=old.counts + counts.to_array(),
        solver_flags=old.solver_flags and SolverFlags.from_step(result, old.current),
    )
    new = jax.tree.map(lambda new, old: jnp.asarray(new, old.dtype), new, old)
    if history.scalars is not None:
        scalars = jnp.stack([current.value, compute_norm(current.grad)])
        x = spec.objective.layout.flatten(current.x)
        history = history._replace(
            scalars=write_row(history.scalars, scalars, new.step, segment, segment.scalar_interval),
            x=write_row(history.x, x, new.step, segment, segment.x_interval),
        )
    return state._replace(iteration=new), history


def check_termination(
    spec: RunSpec, segment: Segment, state: RunState, history: HistoryBuffers
) -> _LoopCarry:
    """Check all termination conditions, and record the result if one holds."""
    initial, termination, data = state.initial, state.termination, state.step_data
    source, criteria, step = spec.data_source, spec.criteria, state.iteration.step
    conditions = check_step(spec.step_criteria, initial, data)

    if source.full_every is not None:
        f, needs_gradient = spec.objective, bool(source.batches) and criteria.grad_tol is not None
        full, held_out = source.evaluate_full_dataset(f, step, data.current, needs_gradient)
        row = jnp.stack([full.value, held_out])
        buffer = write_row(history.full, row, step, segment, source.full_every)
        history = history._replace(full=buffer)
        if source.batches:
            previous = termination.previous_full_point
            previous_x, previous_value = (previous.x, previous.value) if previous else (None, None)
            full_data = StepData(full, previous_x, previous_value, None, None)
            tolerances = replace(criteria, use_default_rule=False)
            conditions |= check_tolerances(tolerances, initial, full_data)
            if previous:
                latest = full._replace(grad=None)
                latest = tree_where(jnp.isnan(latest.value), previous, latest)
                termination = termination._replace(previous_full_point=latest)

    if TerminationReason.CONVERGED in conditions:  # Some solvers leave a stationary start.
        conditions[TerminationReason.CONVERGED] &= step > 0
    if criteria.use_default_rule or criteria.value_tol is not None:
        epoch_length = source.batches.steps_per_epoch if source.batches else 0
        min_steps = min(max(MIN_STAGNATION_STEPS, 4 * epoch_length), MAX_STEP)
        is_due = (step == termination.next_snapshot_step) & (step >= min_steps)
        is_stagnant = has_stagnated(criteria, data, termination.result.x)
        conditions[TerminationReason.STAGNATED] = is_due & is_stagnant
    conditions[TerminationReason.STEP_LIMIT] = step >= criteria.steps
    return _record_result(conditions, state._replace(termination=termination)), history


def _record_result(conditions: Conditions, state: RunState) -> RunState:
    """Update the result of a run that has just terminated, or that is due a snapshot."""
    initial, iteration, termination = state
    step, old = iteration.step, termination.result
    reason = jnp.int32(TerminationReason.RUNNING)
    for candidate, holds in reversed(conditions.items()):
        reason = jnp.where(holds, jnp.int32(candidate), reason)

    # Discard a last step that led to a value that is not finite, or that made no progress.
    is_discarded = (step > 0) & (
        (reason == TerminationReason.NOT_FINITE)
        | (reason == TerminationReason.CONVERGED)
        | (reason == TerminationReason.NO_ACCEPTABLE_STEP)
    )
    x = tree_where(is_discarded, iteration.previous_x, iteration.current.x)
    max_displacement = jax.tree.map(
        lambda old, x, x0: jnp.maximum(old, jnp.abs(x - x0)), old.max_displacement, x, initial.x
    )
    new = RunSnapshot(reason, step - is_discarded, iteration.counts, x, max_displacement)

    is_snapshot_step = step == termination.next_snapshot_step
    should_record = state.is_running & (is_snapshot_step | (reason != TerminationReason.RUNNING))
    # Intervals double, so an optimizer that updates only every k steps does not look stagnant.
    following = step + jnp.minimum(step + 1, MAX_STEP - step)
    termination = termination._replace(
        result=tree_where(should_record, new, old),
        next_snapshot_step=jnp.where(is_snapshot_step, following, termination.next_snapshot_step),
    )
    return state._replace(termination=termination)
