"""Validates the axes of a sweep: hyperparameters, starts and seeds."""

from collections.abc import Iterable
from typing import NamedTuple

import jax
import numpy as np

from lab.errors import InputError, validate_integer
from lab.execution import Outcome
from lab.limits import MAX_LAZY_LENGTH, expand_lazy, require_memory
from lab.optimizers import Optimizer, OptimizerLike, Schedule, as_optimizer
from lab.problem import Objective
from lab.problem.layout import HostArray, Layout, PyTree, flatten_parameters, is_initializer
from lab.studies.options import MAX_SEED, ResolvedOptions
from lab.studies.problem import resolve_start, stack_starts


def as_axis(name: str, values: PyTree) -> HostArray:
    values = expand_lazy(name, values)
    try:
        axis = np.asarray(values if hasattr(values, "__len__") else list(values))
    except (TypeError, ValueError):
        axis = np.array(None)
    if axis.ndim != 1 or not axis.size or axis.dtype.kind not in "iuf":
        raise InputError(f"{name} must be a list of numbers, not {values!r:.60}.")
    return axis


def make_sweepable(original: OptimizerLike, swept: dict[str, HostArray]) -> Optimizer:
    """Return the optimizer, after validating both ends of each axis. The axes become floats."""
    for get_end in (np.min, np.max):
        settings = {name: float(get_end(axis)) for name, axis in swept.items()}
        optimizer = as_optimizer(original, **settings)
    for name in swept:
        if not isinstance(optimizer.hyperparameters[name], float):
            raise InputError(
                f"{name} is part of the compiled program. Compare its values in a race."
            )
        swept[name] = swept[name].astype(float)
    original_settings = original.hyperparameters if isinstance(original, Optimizer) else {}
    rate = original_settings.get("learning_rate")
    if "learning_rate" not in swept or not callable(rate):
        return optimizer
    if not isinstance(rate, Schedule):
        raise InputError(
            "Sweeping learning_rate would replace the schedule. Use one of the lab's, such as "
            "lab.CosineDecay, whose rate can be swept."
        )
    return optimizer.replace(learning_rate=rate.replace(learning_rate=1))


class StartGrid(NamedTuple):
    first: PyTree  # One start, with its pytree structure.
    flat_starts: HostArray  # [start, seed, parameter], without the axes that the sweep lacks.
    axes: dict[str, HostArray]


def build_start_grid(
    objective: Objective,
    start: PyTree,
    starts: PyTree,
    seeds: int | Iterable[int] | None,
    settings: ResolvedOptions,
) -> StartGrid:
    axes = {}
    if starts is None:
        first = resolve_start(objective, start, settings.seed, settings.dtype)
        flat_starts = flatten_parameters(first)
    elif start is None:
        stacked = stack_starts(starts, settings.dtype)
        first = jax.tree.map(lambda leaf: leaf[0], stacked)
        flat_starts = Layout.from_parameters(first).flatten(stacked)
        axes["start"] = np.arange(len(flat_starts))
    else:
        raise InputError("Give start or starts, not both.")
    if seeds is None:
        return StartGrid(first, flat_starts, axes)

    if not isinstance(seeds, Iterable):
        seed_count = validate_integer("seeds", seeds, minimum=1, maximum=MAX_LAZY_LENGTH)
        seeds = settings.seed + np.arange(seed_count)
    axis = as_axis("seeds", seeds)
    for seed in (axis.min(), axis.max(), *axis[axis % 1 != 0][:1]):
        validate_integer("seed", seed, maximum=MAX_SEED)
    axes["seed"] = axis.astype(int)
    if starts is None and is_initializer(objective.start if start is None else start):
        require_result_memory(len(axis), flat_starts.size, settings)
        dtype = flat_starts.dtype
        samples = (resolve_start(objective, start, seed, dtype) for seed in axes["seed"].tolist())
        return StartGrid(first, np.stack(list(map(flatten_parameters, samples))), axes)
    shape = (*flat_starts.shape[:-1], len(axis), flat_starts.shape[-1])
    return StartGrid(first, np.broadcast_to(flat_starts[..., None, :], shape), axes)


def require_result_memory(run_count: int, parameter_count: int, settings: ResolvedOptions) -> None:
    record, log_size = settings.record, 0
    if record:
        log_size = (2 + parameter_count * record.x) * (settings.criteria.steps // record.every + 1)
    remedy = "Log less often with record=, or sweep" if record else "Sweep"
    require_memory(
        8 * run_count * (parameter_count + len(Outcome._fields) + log_size),
        f"These {run_count:,} runs",
        f"{remedy} fewer values in over=, starts= or seeds=.",
    )
