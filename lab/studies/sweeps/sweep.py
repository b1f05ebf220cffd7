"""Runs the grid of a sweep, and builds its result."""

import dataclasses
import functools
import math
import os
from collections.abc import Iterable, Mapping
from typing import Unpack

import jax
import numpy as np
from numpy.typing import ArrayLike

from lab.errors import InputError
from lab.execution import BatchInputs, BatchSpec, Outcome, run_in_chunks
from lab.optimizers import Optimizer, OptimizerLike
from lab.problem import HostArray, PyTree, convert_batched_args
from lab.results import Context, OptimizerInfo, Sweep
from lab.storage import Checkpoint, Variable
from lab.studies.environment import run_on_host
from lab.studies.options import Options, resolve_options
from lab.studies.problem import ObjectiveLike, Problem, as_objective, prepare_problem
from lab.studies.sampling import compute_learning_rates, sample_landscape
from lab.studies.sweeps.axes import as_axis, build_start_grid, make_sweepable, require_result_memory
from lab.studies.sweeps.digests import compute_digests

_RESERVED_NAMES = {
    *Outcome._fields,
    *("evaluations", "start_x", "contraction", "basin", "optimizer", "parameter"),
    *("problem", "start", "seed"),
}
_TRAILING_DIMS = {
    "x": ("parameter",),
    "trajectory_value": ("step",),
    "trajectory_grad_norm": ("step",),
    "trajectory_x": ("step", "parameter"),
    "trajectory_full_value": ("full_step",),
    "trajectory_held_out_value": ("full_step",),
}


@run_on_host
def sweep(
    objective: ObjectiveLike,
    optimizer: OptimizerLike,
    over: Mapping[str, ArrayLike | Iterable[float]] | None = None,
    *,
    start: PyTree = None,
    starts: PyTree = None,
    seeds: int | Iterable[int] | None = None,
    batched_args: PyTree = None,
    checkpoint: str | os.PathLike[str] | None = None,
    **options: Unpack[Options],
) -> Sweep:
    """Run one optimizer over a grid of problems, hyperparameters, starts and seeds.

    Args:
        objective: an `Objective`, or a function f(x, *args, *batched_args) that returns a scalar.
        optimizer: one of the lab's, a rule of your own, or an optax factory such as `optax.adam`.
        over: the values of each hyperparameter to vary.
        start: one start for all runs; by default the objective's own.
        starts: a list of starts, or an array or pytree with them along its first axis.
        seeds: a count or a list of seeds, for minibatches, a global method or a random start.
        batched_args: a tuple of arrays, or of pytrees of them. Each index of their first axis is
            one problem, along the axis `problem`.
        checkpoint: a directory for the finished runs, from which the same call resumes.
        **options: see `Options`.

    Returns:
        A `Sweep`. Its axes are `problem`, the names in `over`, `start` and `seed`, where given.

    Raises:
        InputError: if an argument is invalid, the results would not fit in memory, or `checkpoint`
            belongs to another sweep.

    Example:
        >>> import lab
        >>> f = lambda x, a: (x - a) ** 2
        >>> grid = lab.sweep(f, lab.GD(0.5), start=0, batched_args=([1, 2],))
        >>> grid.data["x"].values.tolist()
        [[1.0], [2.0]]
    """
    settings, objective = resolve_options(options, record_by_default=False), as_objective(objective)
    if not isinstance(over or {}, Mapping):
        raise InputError('over must be a dict, such as {"learning_rate": [0.01, 0.1]}.')
    swept = {name: as_axis(f"over[{name!r}]", values) for name, values in (over or {}).items()}
    require_result_memory(math.prod(map(len, swept.values())), 1, settings._replace(record=None))
    optimizer = make_sweepable(optimizer, swept)
    _reject_reserved_names(optimizer, swept, has_log=bool(settings.record))
    info = _describe_optimizer(optimizer, swept)

    grid = build_start_grid(objective, start, starts, seeds, settings)
    dtype, parameter_count = grid.flat_starts.dtype, grid.flat_starts.shape[-1]
    batched = () if batched_args is None else convert_batched_args(batched_args, dtype)
    arg_leaves = jax.tree.leaves(batched)
    first_args = jax.tree.map(lambda leaf: leaf[0, ...], batched)
    problem = prepare_problem(objective, grid.first, settings, first_args)
    axes = ({"problem": np.arange(len(arg_leaves[0]))} if batched else {}) | swept | grid.axes
    if not axes:
        raise InputError("A sweep needs something to vary: over, starts, seeds or batched_args.")
    shape = tuple(map(len, axes.values()))
    run_count = math.prod(shape)
    require_result_memory(run_count, parameter_count, problem.settings)

    def get_inputs(run_indices: HostArray) -> BatchInputs:
        indices = dict(zip(axes, np.unravel_index(run_indices, shape), strict=True))
        run_starts = grid.flat_starts[tuple(indices[name] for name in grid.axes)]
        run_seeds = axes["seed"][indices["seed"]] if "seed" in axes else settings.seed
        return BatchInputs(
            starts=np.broadcast_to(run_starts, (len(run_indices), parameter_count)),
            seeds=np.broadcast_to(run_seeds, len(run_indices)),
            swept={name: axis[indices[name]] for name, axis in swept.items()},
            args=[leaf[indices["problem"]] for leaf in arg_leaves],
        )

    # With this memory limit, no rows are dropped.
    record = settings.record and dataclasses.replace(settings.record, megabytes=1e9)
    batch = BatchSpec(run_count, tuple(swept), len(axes.get("seed", ())) > 1, len(arg_leaves))
    problem_with_full_log = problem._replace(settings=problem.settings._replace(record=record))
    executor = problem_with_full_log.make_executor(optimizer, batch)
    store = None
    if checkpoint is not None:
        digests = compute_digests(problem, optimizer, axes, grid.flat_starts, arg_leaves)
        store = Checkpoint(checkpoint, digests, jax.process_index())
    results = run_in_chunks(executor, get_inputs, run_count, store)

    variables = {name: Variable((name,), values) for name, values in axes.items()}
    variables["start_x"] = Variable((*grid.axes, "parameter"), grid.flat_starts)
    for name, values in results.items():
        dims = (*axes, *_TRAILING_DIMS.get(name, ()))
        variables[name] = Variable(dims, values.reshape(shape + values.shape[1:]))
    variables |= _make_step_variables(problem, optimizer, swept, results)

    @functools.cache
    def get_landscape() -> PyTree:
        if batched:
            return None
        plotted_starts = grid.flat_starts if grid.axes else None
        return sample_landscape(problem, context, [result.best()], plotted_starts)

    context = Context(problem.setup, problem.f.layout, objective.parameter_names, get_landscape)
    result = Sweep(context, info, variables)
    return result


def _reject_reserved_names(optimizer: Optimizer, names: Iterable[str], has_log: bool) -> None:
    """Axes and results share one namespace, in `Sweep.data` and in a result file."""
    reserved = _RESERVED_NAMES | ({"step", "full_step"} if has_log else set())
    for name in names:
        if name in reserved or name.startswith("trajectory_"):
            raise InputError(
                f"The hyperparameter {name!r} of {optimizer.name} cannot be swept, because a "
                f"sweep's results use that name. Rename it, for example to {name + '_setting'!r}."
            )


def _describe_optimizer(optimizer: Optimizer, swept: Mapping[str, HostArray]) -> OptimizerInfo:
    info = OptimizerInfo.from_optimizer(optimizer)
    if "learning_rate" in swept and callable(optimizer.hyperparameters["learning_rate"]):
        info.hyperparameters["schedule"] = info.hyperparameters["learning_rate"]
    info.hyperparameters.update(dict.fromkeys(swept, "swept"))
    return info


def _make_step_variables(
    problem: Problem,
    optimizer: Optimizer,
    swept: Mapping[str, HostArray],
    results: Mapping[str, HostArray],
) -> dict[str, Variable]:
    """Return the step coordinates of the logs, and the learning rate along them."""
    if not (record := problem.settings.record):
        return {}
    step = np.arange(results["trajectory_value"].shape[-1]) * record.every
    variables = {"step": Variable(("step",), step)}
    if "learning_rate" in swept:
        factors = compute_learning_rates(optimizer.with_swept_values(learning_rate=1.0), step)
        rates = Variable(("learning_rate", "step"), np.outer(swept["learning_rate"], factors))
    else:
        rates = Variable(("step",), compute_learning_rates(optimizer, step))
    variables["trajectory_learning_rate"] = rates
    if full_every := problem.data_source.full_every:
        full_step = np.arange(results["trajectory_full_value"].shape[-1]) * full_every
        variables["full_step"] = Variable(("full_step",), full_step)
    return variables
