"""The verdicts of a comparison: a family of sign tests on paired runs, with Holm's correction."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from lab.problem import HostArray
from lab.results import statistics
from lab.results.comparison_metadata import ProblemMetadata

DEFAULT, TUNED = 0, 1  # Indices on the axis "setting". The other finalists follow.
INDISTINGUISHABLE = "indistinguishable"
CRITERIA = ("better", "lower final value")
BY_EVALUATIONS, BY_VALUE = range(len(CRITERIA))

_TIE_RATIO = 1 / 0.9  # Scores that differ by less than 10% are tied.
# Independent tunings of one optimizer can differ by this factor in evaluations, on every seed and
# with every finalist, so more seeds do not remove the difference.
_TUNING_RATIO = 1.5
_MIN_DEFAULT_SEED_COUNT = 10
_MAX_SUMMARY_LENGTH = 600


def count_tests(optimizer_count: int, problem_count: int) -> int:
    """Each pair is tested by each criterion on each problem, and on several problems pooled."""
    pair_count = optimizer_count * (optimizer_count - 1) // 2
    return pair_count * len(CRITERIA) * (problem_count + (problem_count > 1))


def compute_required_seed_count(optimizer_count: int, problem_count: int) -> int:
    """The fewest seeds at which an optimizer that wins every paired run passes the pooled test."""
    sample_count = statistics.compute_min_sample_size(count_tests(optimizer_count, problem_count))
    return -(-sample_count // problem_count)


def compute_default_seed_count(optimizer_count: int, problem_count: int) -> int:
    """Enough seeds to pass the test on a single problem despite one loss, and at least 10."""
    test_count = count_tests(optimizer_count, problem_count)
    return max(_MIN_DEFAULT_SEED_COUNT, statistics.compute_min_sample_size(test_count, 1))


class PairwiseRanking:
    """`value` and `evaluations` have the axes [problem, optimizer, setting, seed].

    The arguments `a` and `b` of the methods are indices of optimizers.
    """

    def __init__(
        self,
        labels: Sequence[str],
        problems: Sequence[ProblemMetadata],
        value: HostArray,
        evaluations: HostArray,
    ) -> None:
        self._labels, self._problems = labels, problems
        lowest = np.array([problem["lowest"] for problem in problems])
        baseline = np.minimum(lowest, value.min(axis=(1, 2, 3)))
        # In both arrays the axes become [optimizer, finalist, problem, seed].
        self._excess = np.moveaxis(value[:, :, TUNED:], 0, 2) - baseline[:, None]
        self._evaluations = np.moveaxis(evaluations[:, :, TUNED:], 0, 2)
        self._resolution = np.array([[problem["resolution"]] for problem in problems])
        self._step_limit = np.array([[problem["options"]["steps"]] for problem in problems])
        self._is_tuned = [bool(entry["trials"]) for entry in problems[0]["entries"]]

    def _find_wins(self, a: int, b: int, criterion: int, ratio: float) -> HostArray:
        """Where `a` beats `b` by `ratio`, as [finalist of a, finalist of b, problem, seed].

        Fewer evaluations to the target win. A run that missed the target is known only to need
        more than the step limit, and where that does not decide the result, the lower value wins.
        """
        excess, other_excess = self._excess[a, :, None], self._excess[b]
        is_lower = (ratio * excess < other_excess) & (excess + self._resolution < other_excess)
        if criterion == BY_VALUE:
            # The last finalist of `a` may have been chosen for its speed, at any final value.
            return np.asarray(is_lower[:-1])
        cost, other_cost = self._evaluations[a, :, None], self._evaluations[b]
        is_faster = (ratio * cost < other_cost) & (cost + 1 < other_cost)
        beats_miss = (ratio * cost < self._step_limit) | is_lower
        return np.asarray(np.where(np.isinf(other_cost), beats_miss, is_faster))

    def _compare_paired_runs(self, a: int, b: int, criterion: int = BY_EVALUATIONS) -> HostArray:
        """The best trials' outcomes, as [problem, seed]: 1 where `a` wins, −1 where `b` does."""
        wins = self._find_wins(a, b, criterion, _TIE_RATIO)[0, 0]
        losses = self._find_wins(b, a, criterion, _TIE_RATIO)[0, 0]
        return np.asarray(wins.astype(int) - losses)

    def _count_wins(self, a: int, b: int, criterion: int) -> list[int]:
        """Count the paired runs in which `a` beats `b`, on each problem and then on all pooled.

        Each count is the minimum over the pairs of finalists. Tuning errors are independent
        between problems, so the log of the pooled ratio decreases as 1/√problem_count.
        """
        ratio = _TUNING_RATIO if self._is_tuned[a] or self._is_tuned[b] else _TIE_RATIO
        counts = list(self._find_wins(a, b, criterion, ratio).sum(axis=3).min(axis=(0, 1)))
        if len(self._problems) > 1:
            pooled_ratio = max(_TIE_RATIO, ratio ** (len(self._problems) ** -0.5))
            counts.append(self._find_wins(a, b, criterion, pooled_ratio).sum(axis=(2, 3)).min())
        return counts

    @functools.cached_property
    def _is_significant(self) -> HostArray:
        """[a, b, criterion, problem]. The last index of `problem` covers all the problems."""
        size, _, problem_count, seed_count = self._evaluations.shape
        pooled_size = [problem_count * seed_count] if problem_count > 1 else []
        sample_sizes = [seed_count] * problem_count + pooled_size  # A tie counts as a loss.
        win_counts = np.zeros((size, size, len(CRITERIA), len(sample_sizes)), int)
        for a, b in itertools.permutations(range(size), 2):
            win_counts[a, b] = [self._count_wins(a, b, i) for i in range(len(CRITERIA))]
        p_values = statistics.compute_sign_p_value(win_counts, sample_sizes)
        two_sided = np.minimum(p_values, p_values.swapaxes(0, 1))[np.triu_indices(size, 1)]
        return p_values < statistics.compute_holm_threshold(two_sided.ravel())

    def _beats(self, a: int, b: int, criterion: int = BY_EVALUATIONS) -> bool:
        """Whether `a` wins the pooled test, or one problem's test while it loses no problem."""
        is_significant = self._is_significant[a, b, criterion]
        if is_significant[-1] or not is_significant.any():
            return bool(is_significant[-1])
        # This condition can only withhold a verdict, so its tests need no correction.
        outcomes = self._compare_paired_runs(b, a, criterion)
        samples = outcomes, outcomes.ravel()
        return not any(statistics.has_significant_majority(each).any() for each in samples)

    def get_verdict(self, a: int, b: int, criterion: int = BY_EVALUATIONS) -> str:
        """The label of the winner, or "indistinguishable"."""
        winners = [self._labels[i] for i, j in ((a, b), (b, a)) if self._beats(i, j, criterion)]
        return winners[0] if winners else INDISTINGUISHABLE

    def list_pairs(self) -> list[dict[str, str | int]]:
        """A row for each pair, with its wins, ties, losses and verdict by each criterion."""
        rows: list[dict[str, str | int]] = []
        for a, b in itertools.combinations(self.order, 2):
            outcomes = self._compare_paired_runs(a, b)
            counts = {
                name: int(np.sum(outcomes == outcome))
                for name, outcome in (("won", 1), ("tied", 0), ("lost", -1))
            }
            verdicts = {name: self.get_verdict(a, b, i) for i, name in enumerate(CRITERIA)}
            rows.append({"first": self._labels[a], "second": self._labels[b], **counts, **verdicts})
        return rows

    def compute_win_fraction(self, a: int) -> float:
        """The fraction of its paired runs that `a` wins. A tie counts half."""
        outcomes = [self._compare_paired_runs(a, b) for b in range(len(self._labels)) if b != a]
        return float(1 + np.mean(outcomes or 0)) / 2

    def compute_rank(self, a: int) -> int:
        """One more than the number of optimizers that beat `a`."""
        return 1 + sum(self._beats(b, a) for b in range(len(self._labels)))

    @functools.cached_property
    def order(self) -> list[int]:
        """The optimizers' indices by rank, then by the number beaten, then by win fraction."""
        indices = range(len(self._labels))

        def get_sort_key(a: int) -> tuple[int, int, float]:
            beaten_count = sum(self._beats(a, b) for b in indices)
            return self.compute_rank(a), -beaten_count, -self.compute_win_fraction(a)

        return sorted(indices, key=get_sort_key)

    def format_summary(self) -> str:
        (best, *others), labels, problems = self.order, self._labels, self._problems
        name = labels[best]
        scope = problems[0]["name"] if len(problems) == 1 else f"these {len(problems)} problems"
        if not others:
            return f"{name} was tuned and scored on {scope}. It is the only optimizer."
        beaten = [labels[b] for b in others if self._beats(best, b)]
        tied = [labels[b] for b in others if not (self._beats(best, b) or self._beats(b, best))]
        if beaten:
            text = f"After tuning, {name} beats {_join_names(beaten)} on {scope}"
            text += f", and is indistinguishable from {_join_names(tied)}." if tied else "."
        else:
            names = _join_names([name, *tied])
            text = f"After tuning, {names} are indistinguishable on {scope}."
        seed_count = self._evaluations.shape[-1]
        required_count = compute_required_seed_count(len(labels), len(problems))
        if seed_count < required_count:
            text += f" {seed_count} seeds are too few: a verdict needs {required_count}."
        for i, problem in enumerate(problems):
            is_better = self._is_significant[:, best, BY_EVALUATIONS, i]
            if better := [labels[b] for b in others if is_better[b]]:
                text += f" On {problem['name']}, {name} loses to {_join_names(better)}."
            if len(text) > _MAX_SUMMARY_LENGTH:
                return text + " The table has the other problems." * (i + 1 < len(problems))
        return text


def _join_names(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
