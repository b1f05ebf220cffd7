"""NIST's certified values, from both of its starts, at default settings."""

import nist
import pytest

import lab

pytestmark = pytest.mark.skipif(
    not nist.DATA_DIRECTORY.exists(), reason="NIST's data files are missing"
)


@pytest.fixture(scope="module")
def problems():
    return {name: nist.load_problem(name) for name in nist.MODELS}


@pytest.mark.parametrize("name", nist.MODELS)
def test_levenberg_marquardt_reaches_six_digits(name, problems):
    problem = problems[name]
    for start in problem.starts:
        run = lab.minimize(problem.objective, lab.LevenbergMarquardt(), start)
        assert run.status == "minimum"
        assert problem.count_correct_digits(run.x) >= 6


@pytest.mark.parametrize("solver", [lab.BFGS, lab.LBFGS, lab.TrustRegion])
def test_general_solver_solves_most_problems_with_correct_status(solver, problems):
    solved_count = 0
    for name, problem in problems.items():
        for start in problem.starts:
            run = lab.minimize(problem.objective, solver, start)
            is_solved = problem.count_correct_digits(run.x) >= 6
            if run.status == "minimum":
                assert problem.has_minimum_near(run.x), name
            else:
                assert not is_solved, name
            solved_count += is_solved
    assert solved_count >= 50


def test_independent_check_distinguishes_a_minimum_from_a_start(problems):
    problem = problems["Misra1a"]
    assert problem.has_minimum_near(problem.certified_values)
    assert not any(map(problem.has_minimum_near, problem.starts))
