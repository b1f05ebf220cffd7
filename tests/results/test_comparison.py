"""The verdicts and profiles of a `Comparison`, computed from synthetic scores."""

import pickle

import numpy as np
import pytest

import lab
from lab.results import OptimizerInfo
from lab.storage import Variable


def build_comparison(evaluations, is_tuned=True, parameter_counts=None):
    """`evaluations` has the axes [problem, optimizer, setting, seed]. It is also `value`."""
    problem_count, optimizer_count = evaluations.shape[:2]
    shared = {"lowest": 0, "resolution": 1e-9, "options": {"steps": 2000}}
    shared["entries"] = [{"trials": 32 * is_tuned, "edges": []}] * optimizer_count
    problems = [
        shared | {"name": f"problem {index}", "parameters": count}
        for index, count in enumerate(parameter_counts or [2] * problem_count)
    ]
    optimizers = [OptimizerInfo.from_optimizer(lab.GD(), str(i)) for i in range(optimizer_count)]
    scores = Variable(("problem", "optimizer", "setting", "seed"), evaluations)
    return lab.Comparison({}, problems, optimizers, {"evaluations": scores, "value": scores})


def has_winner(result):
    verdicts = result.verdicts[["better", "lower final value"]]
    return (
        (verdicts != "indistinguishable").any(axis=None)
        or (result.ranking["rank"] > 1).any()
        or "beats" in result.summary
        or "loses" in result.summary
    )


def test_profiles_match_a_manual_calculation():
    evaluations = np.full((2, 5, 4, 10), np.inf)
    evaluations[0, :2, 1, :2] = [[30, 60], [60, 30]]  # 10 and 20 units of 3 evaluations.
    evaluations[1, :2, 1, :2] = [[120, np.inf], [480, 240]]  # 10, 40 and 20 units of 12.
    result = build_comparison(evaluations, parameter_counts=[2, 11])

    def count_runs_by_cost(kind):
        return (20 * result.profile(kind)[["0", "1"]]).T.to_dict("list")

    assert count_runs_by_cost("performance") == {1: [2, 2], 2: [3, 3], 4: [3, 4]}
    assert count_runs_by_cost("data") == {10: [2, 1], 20: [3, 3], 40: [3, 4]}


def test_win_rate_counts_a_tie_as_half():
    evaluations = np.full((1, 2, 4, 10), 100.0)
    evaluations[0, 0, :, :4] = 10
    assert list(build_comparison(evaluations).ranking["win_rate"]) == pytest.approx([0.7, 0.3])


@pytest.mark.parametrize(("problem_count", "optimizer_count"), [(1, 10), (3, 6)])
def test_family_wise_error_rate_is_at_most_5_percent(problem_count, optimizer_count):
    # An untuned optimizer has one run for all its settings, so only Holm's correction applies.
    shape = (100, problem_count, optimizer_count, 1, 16)
    scores = np.random.default_rng(0).lognormal(10, 5, shape).repeat(4, axis=3)
    assert sum(has_winner(build_comparison(each, is_tuned=False)) for each in scores) <= 5


@pytest.mark.parametrize(
    ("finalist_costs", "is_tuned", "expected"),
    [
        ([50, 50, 50], True, "0"),
        ([50, 50, 100], True, "indistinguishable"),  # Its third-best trial is no faster.
        ([75, 75, 75], True, "indistinguishable"),  # Within the margin for tuning error.
        ([75, 75, 75], False, "0"),
    ],
)
def test_verdict_allows_for_tuning_error(finalist_costs, is_tuned, expected):
    evaluations = np.full((1, 2, 4, 50), 100.0)
    evaluations[0, 0, 1:] = np.array(finalist_costs)[:, None]
    assert build_comparison(evaluations, is_tuned).verdict("0", "1") == expected


def test_comparison_can_be_pickled_after_a_verdict():
    result = build_comparison(np.full((1, 2, 4, 10), 100.0))
    expected = result.verdict("0", "1")
    assert pickle.loads(pickle.dumps(result)).verdict("0", "1") == expected


def test_small_advantage_on_many_problems_is_significant():
    evaluations = np.full((10, 2, 4, 10), 100.0)
    evaluations[:, 0] = 80
    assert build_comparison(evaluations).verdict("0", "1") == "0"


@pytest.mark.parametrize(
    ("problem_count", "optimizer_count", "seed_count"), [(1, 2, 7), (1, 20, 14), (3, 5, 4)]
)
def test_required_seed_count_is_the_minimum_for_a_verdict(
    problem_count, optimizer_count, seed_count
):
    evaluations = np.full((problem_count, optimizer_count, 4, seed_count), 100.0)
    evaluations[:, 0] = 10
    assert build_comparison(evaluations).verdict("0", "1") == "0"
    too_few = build_comparison(evaluations[..., 1:])
    assert not has_winner(too_few) and f"a verdict needs {seed_count}" in too_few.summary


@pytest.mark.parametrize(
    ("problem_count", "optimizer_count", "seed_count"), [(1, 2, 10), (1, 8, 16), (2, 8, 17)]
)
def test_default_seed_count_allows_a_verdict_on_one_problem_despite_one_loss(
    problem_count, optimizer_count, seed_count
):
    evaluations = np.full((problem_count, optimizer_count, 4, seed_count), 100.0)
    evaluations[0, 0] = [1000] + [10] * (seed_count - 1)
    assert build_comparison(evaluations).verdict("0", "1") == "0"
