"""Tunes and scores every optimizer on every problem, and assembles the `Comparison`."""

import functools
import itertools
import time
from typing import NamedTuple, cast

import numpy as np

from lab.backends import MAX_CACHED_EXECUTABLES
from lab.errors import InputError
from lab.execution import map_in_threads, show_progress
from lab.optimizers import Optimizer
from lab.problem import HostArray
from lab.results import Comparison, OptimizerInfo
from lab.results.comparison_metadata import ProblemMetadata, TuningMetadata
from lab.results.pairwise_ranking import TUNED
from lab.storage import Group, Variable
from lab.studies.comparison.problems import LOG_INTERVAL_COUNT, BenchmarkProblem
from lab.studies.comparison.reseeding import reseed_optimizer
from lab.studies.comparison.search_space import LEARNING_RATE, Configuration, SearchRange
from lab.studies.comparison.tuning import FINALIST_COUNT, Tuner

TUNING_SEED_COUNT = 3
_SENSITIVITY_FACTORS = np.logspace(-3, 3, 13)  # Multipliers of the tuned learning rate.


class Benchmark(NamedTuple):
    problems: dict[str, BenchmarkProblem]
    optimizers: dict[str, Optimizer]
    ranges: dict[str, dict[str, SearchRange]]  # By optimizer label, then by hyperparameter.
    trial_count: int
    tuning_seeds: HostArray
    scoring_seeds: HostArray

    def run(self, setup: dict[str, object]) -> Comparison:
        def tune_optimizer(key: tuple[str, str]) -> TunedOptimizer:
            label, name = key
            try:
                return TunedOptimizer(self, self.problems[name], label)
            except InputError as error:
                raise InputError(f"{label} on {name}: {error}") from error
            finally:
                advance_progress(1)

        metadata: list[ProblemMetadata] = []
        scores: list[list[Group]] = []
        # Process the problems in groups whose executables all stay cached until they are scored.
        group_size = max(1, MAX_CACHED_EXECUTABLES // (2 * len(self.optimizers)))
        with show_progress("Tuning", len(self.problems) * len(self.optimizers)) as advance_progress:
            for names in itertools.batched(self.problems, group_size):
                keys = list(itertools.product(self.optimizers, names))
                results = dict(zip(keys, map_in_threads(tune_optimizer, keys), strict=True))
                for name in names:  # Scoring measures run time, so it is sequential.
                    tuned = [results[label, name] for label in self.optimizers]
                    metadata.append(self._describe_problem(name, tuned))
                    target = metadata[-1]["target"]
                    scores.append([each.compute_scores(target) for each in tuned])
        variables = {}
        for name, first in scores[0][0].items():
            values = np.array([[group[name].values for group in row] for row in scores])
            variables[name] = Variable(("problem", "optimizer", *first.dims), values)
        variables["factor"] = Variable(("factor",), _SENSITIVITY_FACTORS)
        variables["seed"] = Variable(("seed",), self.scoring_seeds)
        infos = [OptimizerInfo.from_optimizer(o, label) for label, o in self.optimizers.items()]
        return Comparison(setup, metadata, infos, variables)

    def _describe_problem(self, name: str, tuned: "list[TunedOptimizer]") -> ProblemMetadata:
        problem = self.problems[name].problem
        target = self.problems[name].compute_target(np.array([t.best_curves for t in tuned], float))
        metadata = {"name": name, "parameters": problem.start.size, **target, **problem.setup}
        return cast(ProblemMetadata, metadata | {"entries": [t.describe_tuning() for t in tuned]})


class TunedOptimizer:
    """The constructor tunes, and then runs the defaults and the finalists on the scoring seeds."""

    def __init__(self, benchmark: Benchmark, problem: BenchmarkProblem, label: str) -> None:
        optimizer, ranges = benchmark.optimizers[label], benchmark.ranges[label]
        self._problem, self._original, self._seeds = problem, optimizer, benchmark.scoring_seeds
        defaults: Configuration = {}
        for name in [LEARNING_RATE] * optimizer.has_rate + sorted(ranges):
            value = optimizer.hyperparameters[name]  # A schedule's own `learning_rate` is tuned.
            defaults[name] = 1.0 if value is None else getattr(value, LEARNING_RATE, value)
        start_time = time.perf_counter()
        self._run = functools.partial(problem.run, reseed_optimizer(optimizer, problem.problem.f))
        run_trials = functools.partial(self._run, seeds=benchmark.tuning_seeds)
        run_trials([defaults], steps=0)
        self._compile_seconds = time.perf_counter() - start_time

        tuner = Tuner(lambda c: run_trials(c).curve, problem.tolerance, benchmark.trial_count)
        self._tuning = tuner.tune(defaults, ranges, int(benchmark.tuning_seeds[0]))
        self._best = self._tuning.trials[0]
        self._sensitivity = self._measure_sensitivity()
        finalists = self._tuning.trials[:FINALIST_COUNT]
        self._configurations = [defaults, *finalists] if defaults else [{}]
        # An optimizer with nothing to tune repeats its one configuration along the axis "setting".
        self._indices = np.minimum(range(1 + FINALIST_COUNT), len(self._configurations) - 1)
        self._runs = self._run(self._configurations, self._seeds, interval=problem.log_interval)
        self.best_curves = self._runs.curve[self._indices[TUNED]]  # [seed, row]

    def _measure_sensitivity(self) -> HostArray:
        """Return the median final value at each of `_SENSITIVITY_FACTORS`."""
        if LEARNING_RATE not in self._best:
            return np.full(len(_SENSITIVITY_FACTORS), np.nan)
        rates = self._best[LEARNING_RATE] * _SENSITIVITY_FACTORS
        configurations = [self._best | {LEARNING_RATE: rate} for rate in rates]
        values = self._run(configurations, self._seeds[:TUNING_SEED_COUNT]).value
        return np.asarray(np.median(values, axis=1))

    def _count_evaluations_to_target(self, target: float) -> HostArray:
        """Return counts as [configuration, seed], infinite where `target` is not reached."""
        problem = self._problem
        interval = 1 if problem.uses_held_out and not problem.has_batches else problem.log_interval
        runs = self._run(self._configurations, self._seeds, target=target, interval=interval)
        if not problem.uses_held_out:
            return np.where(runs.outcome.value <= target, runs.outcome.evaluations, np.inf)
        # No termination criterion reads the held-out loss, so interpolate the count from its log.
        is_reached, step_count = runs.curve <= target, runs.outcome.steps.clip(min=1)
        fraction = np.minimum(runs.step[is_reached.argmax(axis=-1)] / step_count, 1)
        evaluations = np.ceil(1 + fraction * (runs.outcome.evaluations - 1))
        return np.asarray(np.where(is_reached.any(axis=-1), evaluations, np.inf))

    @np.errstate(invalid="ignore")
    def compute_scores(self, target: float) -> Group:
        """Return this optimizer's slice of each variable of `Comparison.data`."""
        runs, indices, interval = self._runs, self._indices, self._problem.log_interval
        evaluations = self._count_evaluations_to_target(target)
        evaluations[np.isinf(runs.value)] = np.inf  # The run diverged after it reached the target.
        start_time = time.perf_counter()
        timed = self._run([self._best], self._seeds, target=target, interval=interval).outcome
        seconds_per_evaluation = (time.perf_counter() - start_time) / timed.evaluations.sum()

        rows = np.linspace(0, len(runs.step) - 1, LOG_INTERVAL_COUNT + 1).round().astype(int)
        quartiles = np.quantile(self.best_curves, [0.25, 0.5, 0.75], axis=0, method="nearest")
        return {
            "value": Variable(("setting", "seed"), runs.value[indices]),
            "held_out_value": Variable(("setting", "seed"), runs.outcome.held_out_value[indices]),
            "status": Variable(("setting", "seed"), runs.outcome.status[indices]),
            "evaluations": Variable(("setting", "seed"), evaluations[indices]),
            "seconds": Variable(("seed",), seconds_per_evaluation * evaluations[indices[TUNED]]),
            "compile_seconds": Variable((), np.array(self._compile_seconds)),
            "sensitivity": Variable(("factor",), self._sensitivity),
            "curve": Variable(("quartile", "row"), quartiles[:, rows]),
            "curve_step": Variable(("row",), runs.step[rows]),
        }

    def describe_tuning(self) -> TuningMetadata:
        info = OptimizerInfo.from_optimizer(self._original.with_swept_values(**self._best))
        return {
            "tuned": self._best,
            "hyperparameters": info.hyperparameters,
            "trials": len(self._tuning.trials) if self._best else 0,
            "ranges": {name: list(bounds) for name, bounds in self._tuning.ranges.items()},
            "edges": self._tuning.edges,
        }
