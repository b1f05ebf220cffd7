"""`compare`: validates the arguments, records the setup and runs the benchmark."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Unpack

import numpy as np

from lab.errors import InputError, validate_float, validate_integer
from lab.optimizers import Optax, Optimizer, OptimizerLike, Schedule, as_optimizer
from lab.problem import PyTree
from lab.results import Comparison
from lab.results.messages import format_count
from lab.results.pairwise_ranking import compute_default_seed_count, compute_required_seed_count
from lab.studies.comparison.benchmark import TUNING_SEED_COUNT, Benchmark
from lab.studies.comparison.problems import BenchmarkProblem, TaskLike, as_tasks
from lab.studies.comparison.search_space import LEARNING_RATE, SearchSpace, resolve_ranges
from lab.studies.environment import describe_environment, run_on_host
from lab.studies.labels import assign_labels
from lab.studies.options import Options

DEFAULT_LEARNING_RATE = 1e-3  # For an optax factory whose `learning_rate` has no default.


@run_on_host
def compare(
    problems: TaskLike | Iterable[TaskLike] | Mapping[str, TaskLike],
    optimizers: Iterable[OptimizerLike] | Mapping[str, OptimizerLike],
    *,
    trials: int = 32,
    seeds: int | None = None,
    space: SearchSpace | None = None,
    start: PyTree = None,
    spread: float = 0.1,
    tolerance: float | None = None,
    held_out: bool = False,
    **options: Unpack[Options],
) -> Comparison:
    """Tune each optimizer on each problem with the same budget, and score it on new seeds.

    Args:
        problems: An objective or a `Task`, or a list or dict of them.
        optimizers: A list or dict of optimizer classes, instances or optax factories. Except for
            the learning rate, a hyperparameter that differs from its default is not tuned.
        trials: The number of configurations that each optimizer tries on each problem.
        seeds: The number of seeds that are scored. The default is at least 10, and grows with the
            numbers of optimizers and problems.
        space: `(low, high)` for each hyperparameter to tune. It replaces `SEARCH_SPACE`. A dict
            of ranges under an optimizer's label applies to that optimizer only.
        start: The initial parameters, or a function of a random key that returns them. The
            default is each objective's own start.
        spread: The maximum relative perturbation that a seed applies to a fixed start.
        tolerance: The value of (f − f*) / (f₀ − f*) at the target. The default is 1e-6, or 1e-3
            with minibatches or `held_out`.
        held_out: Whether to tune and score on the held-out loss instead of f.
        **options: The options of `minimize`, except `record`. `steps` defaults to 2,000, and
            `target_value` replaces the computed target.

    Returns:
        The scores, the tuned hyperparameters and the pairwise verdicts.

    Raises:
        InputError: If an argument is invalid, or an optimizer cannot be tuned or cannot run on
            one of the problems.

    Warns:
        UserWarning: Before the first run, if `seeds` is too small for any test to be significant.

    Example:
        >>> import lab, objectives
        >>> study = lab.compare(objectives.booth(), [lab.GD, lab.BFGS], steps=100)
        >>> study.verdict("GD", "BFGS")
        'BFGS'
    """
    by_label, tasks = assign_labels(optimizers, _as_tunable_optimizer), as_tasks(problems)
    trials = validate_integer("trials", trials, 8, 10**4)
    default_seed_count = compute_default_seed_count(len(by_label), len(tasks))
    seeds = validate_integer("seeds", default_seed_count if seeds is None else seeds, 2, 10**4)
    spread = validate_float("spread", spread, minimum=0)
    if tolerance is not None and not 0 < validate_float("tolerance", tolerance) < 1:
        raise InputError(f"tolerance must be between 0 and 1, not {tolerance}.")
    if "record" in options:
        raise InputError("compare does not accept record, because it logs its own curves.")
    ranges = resolve_ranges(by_label, space)
    prepared = {
        name: BenchmarkProblem(task, start, spread, held_out, tolerance, options)
        for name, task in tasks.items()
    }
    if seeds < (required_seed_count := compute_required_seed_count(len(by_label), len(tasks))):
        warnings.warn(
            f"No verdict is possible with seeds={seeds}: comparing {len(by_label)} optimizers on "
            f"{format_count(len(tasks), 'problem')} needs at least {required_seed_count} seeds. "
            f"The default for this comparison is {default_seed_count}.",
            stacklevel=3,
        )

    first = next(iter(prepared.values())).problem
    recorded = {"trials": trials, "seeds": seeds, "spread": spread, "tolerance": tolerance}
    keywords = {**recorded, "space": space and dict(space), "held_out": held_out, "start": start}
    setup = {
        "options": recorded,
        "judged_on": "the held-out loss" if held_out else "f",
        "seed": first.settings.seed,
        **describe_environment(first.f.layout.dtype, first.settings.devices[0]),
        "command": _format_call(tasks, by_label.values(), {**keywords, **options}),
    }
    rng = np.random.default_rng(first.settings.seed)
    all_seeds = rng.choice(2**31, TUNING_SEED_COUNT + seeds, replace=False)
    tuning_seeds, scoring_seeds = np.split(all_seeds, [TUNING_SEED_COUNT])
    return Benchmark(prepared, by_label, ranges, trials, tuning_seeds, scoring_seeds).run(setup)


def _as_tunable_optimizer(source: OptimizerLike) -> Optimizer:
    required_settings = Optax.select_required_settings(source, learning_rate=DEFAULT_LEARNING_RATE)
    optimizer = as_optimizer(source, **required_settings)
    learning_rate = optimizer.hyperparameters.get(LEARNING_RATE)
    if isinstance(optimizer, Optax) and not optimizer.has_factory:
        raise InputError(
            f"{optimizer.name} is already built, so it cannot be tuned. Pass its factory, such as "
            "optax.adam, or lambda learning_rate: optax.chain(…)."
        )
    if callable(learning_rate) and not isinstance(learning_rate, Schedule):
        raise InputError(
            f"The schedule of {optimizer.name} has no learning_rate to tune. Use a lab schedule, "
            "such as lab.CosineDecay, or build the schedule inside a factory of learning_rate."
        )
    return optimizer


def _format_call(
    problem_names: Iterable[str], optimizers: Iterable[Optimizer], keywords: Mapping[str, object]
) -> str:
    """Format the call as Python source, with a `<name>` placeholder for each problem."""
    problems = ", ".join(f"<{name}>" for name in problem_names)
    arguments = (f"{name}={value!r:.300}" for name, value in keywords.items() if value is not None)
    return f"lab.compare([{problems}], {list(optimizers)!r}, {', '.join(arguments)})"
