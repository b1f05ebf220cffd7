"""The problems of a comparison: as the caller specifies them, and prepared for batches of runs."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Unpack, cast

import numpy as np

from lab.core import Status
from lab.errors import InputError
from lab.execution import BatchInputs, BatchSpec, Outcome, Record, collect_trajectories
from lab.optimizers import Optimizer
from lab.problem import HostArray, PyTree, evaluate_points
from lab.problem.layout import as_parameters, flatten_parameters, is_initializer
from lab.results.comparison_metadata import TargetMetadata
from lab.studies.comparison.search_space import Configuration
from lab.studies.labels import deduplicate_labels
from lab.studies.options import Options, resolve_options
from lab.studies.problem import ObjectiveLike, as_objective, prepare_problem, resolve_start

type TaskLike = Task | ObjectiveLike

LOG_INTERVAL_COUNT = 100  # Per run, by default.
_MAX_START_ATTEMPTS = 20  # To sample a start at which f is finite.


class Task:
    """An objective with a start and options that override those passed to `compare`.

    Args:
        objective: An `Objective`, or a JAX function of the parameters.
        start: The initial parameters, or a function of a random key that returns them.
        **options: The options of `minimize`, except `seed` and `record`.

    Raises:
        InputError: If `objective` is not callable, or `options` contains `seed` or `record`.

    Example:
        >>> import lab, objectives
        >>> task = lab.Task(objectives.booth(), start=[0.0, 0.0], steps=100)
        >>> lab.compare(task, [lab.BFGS]).problems[0]["options"]["steps"]
        100
    """

    def __init__(self, objective: ObjectiveLike, start: PyTree = None, **options: Unpack[Options]):
        for name in {"seed", "record"} & options.keys():
            raise InputError(f"Task does not accept the option {name}.")
        self.objective, self.start, self.options = as_objective(objective), start, options


def as_tasks(problems: TaskLike | Iterable[TaskLike] | Mapping[str, TaskLike]) -> dict[str, Task]:
    """Return the tasks by unique label: the dict key, or else the objective's name."""
    if callable(problems) or isinstance(problems, str) or not isinstance(problems, Iterable):
        problems = [problems]
    items = problems.items() if isinstance(problems, Mapping) else [("", each) for each in problems]
    tasks = [problem if isinstance(problem, Task) else Task(problem) for _, problem in items]
    if not tasks:
        raise InputError("A comparison needs at least one problem.")
    labels = [str(key or task.objective.name) for (key, _), task in zip(items, tasks, strict=True)]
    return dict(zip(deduplicate_labels(labels), tasks, strict=True))


class BenchmarkRuns(NamedTuple):
    """The leading axes of `outcome`, `value` and `curve` are [configuration, seed]."""

    outcome: Outcome
    value: HostArray  # The final f or held-out loss. It is infinite if the run diverged.
    curve: HostArray  # That quantity at each of `step`, padded with `value` after the run ends.
    step: HostArray


class BenchmarkProblem:
    """A task with its options resolved. All runs of one optimizer share one executable."""

    def __init__(
        self,
        task: Task,
        start: PyTree,
        spread: float,
        held_out: bool,
        tolerance: float | None,
        options: Options,
    ) -> None:
        start = start if task.start is None else task.start
        self._start = task.objective.start if start is None else start
        settings = resolve_options(_merge_options(task, options), record_by_default=True)
        self.problem = prepare_problem(task.objective, start, settings)
        if held_out and not self.problem.data_source.held_out:
            raise InputError(f"held_out=True, but {task.objective.name} has no held-out data.")
        self._spread, self.uses_held_out = spread, held_out
        self.has_batches = bool(self.problem.data_source.batches)
        self._get_start = functools.cache(self._sample_start)
        self._step_limit = self.problem.settings.criteria.steps
        self.tolerance = tolerance or (1e-3 if held_out or self.has_batches else 1e-6)
        self.log_interval = settings.full_every or max(1, self._step_limit // LOG_INTERVAL_COUNT)

    def _compute_known_minimum(self) -> float:
        """Return the lowest minimum that the objective lists, or infinity if it lists none."""
        objective, f = self.problem.objective, self.problem.f
        points = [flatten_parameters(as_parameters(x, f.layout.dtype)) for x in objective.minima]
        values = evaluate_points(f, np.array(points)) if points else ()
        return float(min([*objective.minimum_values, *values], default=np.inf))

    def _sample_start(self, seed: int) -> HostArray:
        """Call a random initializer, or perturb a fixed start by a relative `spread`."""
        objective, x = self.problem.objective, self.problem.start
        if is_initializer(self._start):
            parameters = resolve_start(objective, self._start, seed, x.dtype)
            return np.asarray(flatten_parameters(parameters))
        rng, radius = np.random.default_rng(seed), self._spread * np.where(x == 0, 1, np.abs(x))
        for _ in range(_MAX_START_ATTEMPTS):
            start = np.asarray(x + radius * rng.uniform(-1, 1, x.size), x.dtype)
            if np.isfinite(evaluate_points(self.problem.f, start[None])):
                break
        return start

    def run(
        self,
        optimizer: Optimizer,
        configurations: Sequence[Configuration],
        seeds: HostArray,
        *,
        target: float = -np.inf,
        steps: int | None = None,
        interval: int | None = None,
    ) -> BenchmarkRuns:
        """Run each configuration with each seed, and log the full loss every `interval` steps."""
        settings, source = self.problem.settings, self.problem.data_source
        steps = self._step_limit if steps is None else steps
        target = -np.inf if self.uses_held_out else target
        criteria = dataclasses.replace(
            settings.criteria, steps=steps, target_value=target, use_default_rule=False
        )
        if interval is None:  # A pass over all the data is expensive, so tuning makes only four.
            interval = max(1, self._step_limit // 4) if self.has_batches else self.log_interval
        problem = self.problem._replace(
            settings=settings._replace(criteria=criteria, record=Record(interval, x=False)),
            data_source=dataclasses.replace(source, full_every=source.full_every and interval),
        )
        names, shape = tuple(configurations[0]), (len(configurations), len(seeds))
        swept = {name: np.repeat([c[name] for c in configurations], len(seeds)) for name in names}
        run_seeds = np.tile(seeds, len(configurations))
        starts = np.array([self._get_start(seed) for seed in run_seeds.tolist()])
        executor = problem.make_executor(optimizer, BatchSpec(64 if swept else 16, names, True))
        outcome, batches = executor.run_batch(BatchInputs(starts, run_seeds, swept))

        final = outcome.held_out_value if self.uses_held_out else outcome.value
        final = np.where((outcome.status == Status.DIVERGED.code) | np.isnan(final), np.inf, final)
        logs = collect_trajectories(batches, outcome)
        key = "trajectory_held_out_value" if self.uses_held_out else "trajectory_full_value"
        logged = logs.get(key, logs["trajectory_value"])
        step = np.append(np.arange(0, steps, interval), steps)
        curve = np.repeat(final[:, None], len(step), axis=1)
        curve[:, : logged.shape[1]] = logged
        curve = np.where((step < outcome.steps[:, None]) | (step == 0), curve, final[:, None])
        outcome = Outcome(*(array.reshape(*shape, *array.shape[1:]) for array in outcome))
        return BenchmarkRuns(outcome, final.reshape(shape), curve.reshape(*shape, -1), step)

    def compute_target(self, curves: HostArray) -> TargetMetadata:
        """Compute f* + tolerance·(f₀ − f*), the convergence test of Moré and Wild (2009).

        `curves` holds the best trials' runs, as [optimizer, seed, row]. Their lowest median final
        value replaces f* if it is below every known minimum.
        """
        start_value = float(np.median(np.nan_to_num(curves[0, :, 0], nan=np.inf, posinf=np.inf)))
        if not np.isfinite(start_value):
            raise InputError(
                f"{self.problem.objective.name} is not finite at most of its starts. Use another "
                "start, or a smaller spread."
            )
        known_minimum = np.inf if self.uses_held_out else self._compute_known_minimum()
        lowest = min(known_minimum, float(np.median(curves[..., -1], axis=1).min()), start_value)
        rounding_error = 8 * float(np.finfo(self.problem.start.dtype).eps) * abs(lowest)
        resolution = max(self.tolerance * (start_value - lowest), rounding_error)
        target_value = self.problem.settings.criteria.target_value
        return {
            "start_value": start_value,
            "lowest": lowest,
            "resolution": resolution,
            "target": lowest + resolution if target_value is None else target_value,
            # A listed minimum that the runs go below is only a local minimum.
            "is_minimum_known": known_minimum <= lowest + resolution,
        }


def _merge_options(task: Task, options: Options) -> Options:
    """Override `options` with the task's, and drop those that do not apply to the task."""
    ignored = {"steps", "epochs"} if {"steps", "epochs"} & task.options.keys() else set()
    if not task.objective.data:  # A suite may mix problems with and without data.
        ignored |= {"batch_size", "epochs", "full_every"}
    merged = {name: value for name, value in options.items() if name not in ignored} | task.options
    return cast(Options, merged if merged.get("epochs") else {"steps": 2000} | merged)
