"""Hyperparameter search: a coarse search over learning rates, then quasi-random trials."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lab.problem import HostArray
from lab.studies.comparison.search_space import LEARNING_RATE, Configuration, SearchRange

FINALIST_COUNT = 3  # The number of best trials that are scored. A verdict must hold for all.
_INITIAL_EXPONENTS = (-6, -4, -2, 0, 2)  # Base 10, of the learning rate.


class TuningResult(NamedTuple):
    trials: list[Configuration]  # Best first.
    ranges: dict[str, SearchRange]
    edges: list[str]  # The hyperparameters whose best value is at the edge of the searched range.


@dataclass
class Tuner:
    """One search of `budget` trials.

    `compute_curves` maps configurations to their loss curves, as [configuration, seed, row].
    `tolerance` is the value of (f − f*) / (f₀ − f*) at the target.
    """

    compute_curves: Callable[[list[Configuration]], HostArray]
    tolerance: float
    budget: int
    _trials: list[Configuration] = field(default_factory=list)
    _curves: list[HostArray] = field(default_factory=list)

    def tune(
        self, defaults: Configuration, ranges: dict[str, SearchRange], seed: int
    ) -> TuningResult:
        """Tune the hyperparameters in `defaults`. Only the learning rate may lack a range."""
        from scipy.stats import qmc

        if not defaults:
            return TuningResult([{}], {}, [])
        if LEARNING_RATE in defaults and LEARNING_RATE not in ranges:
            exponent = self._find_best_exponent(defaults)
            rate_range = SearchRange(10.0 ** (exponent - 1), 10.0 ** (exponent + 1))
            ranges = {LEARNING_RATE: rate_range} | ranges
        else:
            clipped = {name: float(np.clip(defaults[name], *ranges[name])) for name in defaults}
            self._run_trials([clipped])
        points = qmc.Halton(len(defaults), rng=seed).random(self.budget - len(self._trials))
        fractions = (zip(defaults, point, strict=True) for point in points)
        self._run_trials([{name: ranges[name].interpolate(u) for name, u in f} for f in fractions])

        ranked = [self._trials[index] for index in self._rank_trials()]
        edges = [name for name, value in ranked[0].items() if ranges[name].is_at_edge(value)]
        rates = [trial[LEARNING_RATE] for trial in ranked if LEARNING_RATE in trial]
        if rates and LEARNING_RATE not in edges and rates[0] in (min(rates), max(rates)):
            edges.append(LEARNING_RATE)
        return TuningResult(ranked, ranges, edges)

    def _run_trials(self, configurations: list[Configuration]) -> None:
        self._trials += configurations
        self._curves.extend(self.compute_curves(configurations))

    def _find_best_exponent(self, defaults: Configuration) -> int:
        """Return log₁₀ of the best learning rate, extending the grid until it is bracketed."""
        tried: list[int] = []
        pending, max_trial_count = list(_INITIAL_EXPONENTS), max(7, 3 * self.budget // 4)
        while True:
            self._run_trials([defaults | {LEARNING_RATE: 10.0**exponent} for exponent in pending])
            tried += pending
            best = tried[self._sort_trials()[0]]
            extension = [best - 2] * (best == min(tried)) + [best + 2] * (best == max(tried))
            pending = extension or sorted({best - 1, best + 1}.difference(tried))
            if not pending or len(tried) + len(pending) > max_trial_count or abs(best) > 30:
                return best

    @np.errstate(all="ignore")
    def _sort_trials(self) -> list[int]:
        """Sort by mean final value, then by the mean log of the excess, then by learning rate.

        With the mean, one diverged seed sorts a trial last. Final values within half the tolerance
        of the lowest are tied.
        """
        curves, eps = np.array(self._curves, float), np.finfo(self._curves[0].dtype).eps
        final = curves[..., -1].mean(axis=1)
        lowest, initial = final.min(), np.median(curves[0, :, 0])
        tie_margin = self.tolerance / 2 * abs(initial - lowest) + 4 * eps * abs(lowest)
        log_excess = np.log(np.maximum(curves - lowest, tie_margin)).mean(axis=(1, 2))
        rates = [trial.get(LEARNING_RATE, 0) for trial in self._trials]
        return list(np.lexsort((rates, log_excess, np.maximum(final, lowest + tie_margin))))

    @np.errstate(all="ignore")
    def _rank_trials(self) -> list[int]:
        """Sort the trials, and make the one that reaches the tolerance first a finalist.

        Verdicts count evaluations. If final values are noisy, sorting can put only slow trials
        first, and an optimizer would lose although one of its trials is as fast as the winner's.
        """
        curves, order = np.array(self._curves, float), self._sort_trials()
        final = curves[..., -1].mean(axis=1)
        target = final.min() + self.tolerance * (np.median(curves[0, :, 0]) - final.min())
        rows_before_target = (np.fmin.accumulate(curves, axis=-1) > target).sum(axis=(1, 2))
        fastest = min(order, key=lambda i: (not np.isfinite(final[i]), rows_before_target[i]))
        if fastest not in order[:FINALIST_COUNT]:
            order.remove(fastest)
            order.insert(FINALIST_COUNT - 1, fastest)
        return order
