"""`minimize`, `find_root` and `race`: runs from one start, on the host or in a transformation."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from typing import Literal, Unpack, cast

import jax.numpy as jnp
import numpy as np

from lab.core import STATUSES, HistoryBuffers, HistoryShapes, Status, solve_run
from lab.errors import make_unknown_name_error
from lab.execution import BatchInputs, BatchSpec, Logs, Outcome, map_in_threads, show_progress
from lab.limits import require_memory
from lab.optimizers import Adam, Optimizer, OptimizerLike, as_optimizer, select_default_solver
from lab.optimizers.base import EvaluationCounts
from lab.optimizers.trust_region import HybridNewton
from lab.problem import Objective, PyTree, is_transforming, use_standard_semantics
from lab.results import Context, OptimizerInfo, Race, Run, Trajectory
from lab.results.traced_run import TracedRun, TracedTrajectory
from lab.studies.environment import run_on_host
from lab.studies.labels import assign_labels
from lab.studies.options import Options, resolve_options
from lab.studies.problem import ObjectiveLike, Problem, as_objective, prepare_problem
from lab.studies.sampling import compute_learning_rates, sample_landscape

type Differentiation = Literal["implicit", "unrolled"]


@use_standard_semantics()
def minimize(
    objective: ObjectiveLike,
    optimizer: OptimizerLike | None = None,
    start: PyTree = None,
    *,
    differentiate: Differentiation = "implicit",
    **options: Unpack[Options],
) -> Run:
    """Minimize a JAX function with one optimizer. It also works inside `jit`, `vmap` and `grad`.

    Args:
        objective: an `Objective`, or a function f(x, *args) that returns a scalar.
        optimizer: one of the lab's, a rule of your own, or any of optax's. By default, a solver is
            chosen by the size and the kind of the objective.
        start: a number, an array or a pytree of them. By default, the objective's own.
        differentiate: "implicit" differentiates the solution with respect to `args` and closed-over
            values, by the implicit function theorem. "unrolled" differentiates through the steps,
            also with respect to the start and the hyperparameters, and has no default stop rule.
        **options: see `Options`.

    Returns:
        The `Run`. Inside a JAX transformation it is a `TracedRun`, a pytree of arrays.

    Raises:
        InputError: if the objective cannot be traced, if an argument is invalid, or if a
            derivative is requested that `differentiate` does not provide.

    Example:
        >>> import lab
        >>> run = lab.minimize(lambda x, a: (x - a) ** 2, start=0.0, args=(3.0,))
        >>> run.status, round(float(run.x), 9)
        ('minimum', 3.0)
    """
    solver = None if optimizer is None else as_optimizer(optimizer)
    problem = build_problem(objective, start, options)
    if solver is None and problem.data_source.batches:
        solver = Adam()
    elif solver is None:
        solver = problem.objective.get_default_solver() or select_default_solver(problem.f)
    return _run_one(problem, solver, differentiate)


@use_standard_semantics()
def find_root(
    function: ObjectiveLike,
    start: PyTree = None,
    *,
    differentiate: Differentiation = "implicit",
    **options: Unpack[Options],
) -> Run:
    """Solve r(x) = 0 by Newton's method, with a trust region where its step does not reduce ‖r‖.

    Args:
        function: r(x, *args), a JAX function that returns as many numbers as x has.
        start: a number, an array or a pytree of them. By default, the objective's own.
        differentiate: as in `minimize`.
        **options: see `Options`.

    Returns:
        The `Run`, or a `TracedRun` inside a JAX transformation. Its value is ½‖r‖². Its status is
        `minimum` at a simple root, and nowhere else.

    Raises:
        InputError: as `minimize` does, and if r and x differ in size.

    Example:
        >>> import lab
        >>> round(float(lab.find_root(lambda x, a: x**3 - a, 1.0, args=(8.0,)).x), 9)
        2.0
    """
    equations = as_objective(function)
    objective = Objective.from_residuals(
        equations.residuals or equations.function,
        equations.start,
        name=f"½‖{equations.name}‖²",
        window=equations.window,
        parameter_names=equations.parameter_names,
    )
    problem = build_problem(objective, start, options)._replace(is_root_search=True)
    return _run_one(problem, HybridNewton(), differentiate)


@run_on_host
def race(
    objective: ObjectiveLike,
    optimizers: Iterable[OptimizerLike] | Mapping[str, OptimizerLike],
    start: PyTree = None,
    **options: Unpack[Options],
) -> Race:
    """Run several optimizers from one start.

    Args:
        objective: an `Objective`, or a function f(x, *args) that returns a scalar.
        optimizers: a list, or a dict from labels to optimizers.
        start: a number, an array or a pytree of them. By default, the objective's own.
        **options: see `Options`.

    Returns:
        A `Race`, which maps each label to its `Run`.

    Raises:
        InputError: if the objective cannot be traced, or an argument is invalid.

    Example:
        >>> import lab
        >>> lab.race(lambda x: x**2, {"slow": lab.GD(0.1), "fast": lab.GD(0.4)}, 1.0).best().label
        'fast'
    """
    labelled_optimizers = assign_labels(optimizers)
    return Race(run_optimizers(build_problem(objective, start, options), labelled_optimizers))


def build_problem(objective: ObjectiveLike, start: PyTree, options: Options) -> Problem:
    settings = resolve_options(options, record_by_default=not is_transforming())
    return prepare_problem(as_objective(objective), start, settings)


def run_optimizers(problem: Problem, optimizers: Mapping[str, Optimizer]) -> list[Run]:
    """Run each optimizer once, on the host."""
    objective, layout = problem.objective, problem.f.layout
    get_landscape = functools.cache(lambda: sample_landscape(problem, context, runs))
    context = Context(problem.setup, layout, objective.parameter_names, get_landscape)
    infos = {label: OptimizerInfo.from_optimizer(each, label) for label, each in optimizers.items()}
    # Tracing happens here, on the calling thread, while earlier executables compile.
    batch = BatchSpec()
    executors = {label: problem.make_executor(each, batch) for label, each in optimizers.items()}
    inputs = BatchInputs(problem.start[None], np.array([problem.settings.seed]), {})

    def run_optimizer(label: str) -> Run:
        outcomes, (chunk_logs,) = executors[label].run_batch(inputs, on_progress)
        outcome = Outcome(*(field[0] for field in outcomes))
        logs = Logs(*(log and log._replace(rows=log.rows[0]) for log in chunk_logs))
        get_rates = functools.partial(compute_learning_rates, optimizers[label])
        trajectory = Trajectory.from_logs(layout, problem.start, outcome, logs, get_rates)
        has_succeeded = STATUSES[outcome.status] in (Status.MINIMUM, Status.TARGET)
        diagnosis = "" if has_succeeded else objective.diagnose(layout.unflatten(outcome.x))
        return Run(context, infos[label], outcome, trajectory, diagnosis)

    with show_progress("Running", len(optimizers)) as on_progress:
        runs = map_in_threads(run_optimizer, list(optimizers))
    return runs


def _run_one(problem: Problem, optimizer: Optimizer, differentiate: Differentiation) -> Run:
    if differentiate not in (modes := ("implicit", "unrolled")):
        raise make_unknown_name_error("value of differentiate", differentiate, modes)
    if differentiate == "unrolled":
        # The default rule ends a run from a stationary start at once, which has derivative zero.
        criteria = dataclasses.replace(problem.settings.criteria, use_default_rule=False)
        problem = problem._replace(settings=problem.settings._replace(criteria=criteria))
    if is_transforming():  # A `TracedRun` has the numeric attributes of a `Run`.
        return cast(Run, _run_transformed(problem, optimizer, differentiate == "unrolled"))
    (run,) = run_optimizers(problem, {optimizer.name: optimizer})
    return run


def _run_transformed(problem: Problem, optimizer: Optimizer, is_unrolled: bool) -> TracedRun:
    """Run inside `jax.jit`, `jax.vmap` or `jax.grad`."""
    spec, layout = problem.make_run_spec(optimizer), problem.f.layout
    record, step_limit = problem.settings.record, spec.criteria.steps
    full_every = spec.data_source.full_every
    shapes, interval = HistoryShapes(), record.every if record else 1
    if record:
        row_count = step_limit // interval + 1
        require_memory(
            row_count * (2 + record.x * layout.size) * layout.dtype.itemsize,
            f"A log of {row_count:,} rows",
            "Inside a JAX transformation it has a row for every step up to the limit: "
            "log less often with record=, or lower steps=.",
        )
        shapes = HistoryShapes(
            scalars=(row_count, 2),
            x=(row_count, layout.size) if record.x else None,
            full=(step_limit // full_every + 1, 2) if full_every else None,
        )
    start = jnp.asarray(problem.start)
    solution = solve_run(spec, start, shapes, interval, step_limit if is_unrolled else None)

    def make_trajectory(history: HistoryBuffers) -> TracedTrajectory | None:
        if history.scalars is None:
            return None
        step, (value, grad_norm) = interval * jnp.arange(len(history.scalars)), history.scalars.T
        x = None if history.x is None else layout.unflatten(history.x)
        if history.full is None or full_every is None:
            return TracedTrajectory(step, value, grad_norm, x, step, value, jnp.nan * value)
        full_step = full_every * jnp.arange(len(history.full))
        return TracedTrajectory(step, value, grad_norm, x, full_step, *history.full.T)

    counts = EvaluationCounts(*solution.counts)
    return TracedRun(
        x=layout.unflatten(solution.x),
        value=solution.value,
        grad_norm=solution.grad_norm,
        held_out_value=solution.held_out_value,
        status_code=solution.status_code,
        steps=solution.steps,
        function_evaluations=jnp.asarray(counts.function),
        gradient_evaluations=jnp.asarray(counts.gradient),
        hessian_evaluations=jnp.asarray(counts.hessian),
        hessian_products=jnp.asarray(counts.hvp),
        evaluations=jnp.asarray(counts.function + counts.hvp + layout.size * counts.hessian),
        recorded_trajectory=make_trajectory(solution.history),
    )
