"""Runs NIST's 27 nonlinear regressions from both starts, with each solver at its default settings.

`python benchmarks/certified.py [SOLVER ...]` runs the named solvers, by default all of them.
NIST's files must be in ../shared/data/nist_nonlinear.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import nist
import numpy as np
import optimistix
import pandas as pd
import scipy.optimize

import lab


class SolverAnswer(NamedTuple):
    x: np.ndarray
    reports_success: bool


type SolveFunction = Callable[[lab.Objective, np.ndarray], SolverAnswer]


def wrap_lab_solver(solver: lab.Optimizer) -> SolveFunction:
    def solve_problem(f: lab.Objective, start: np.ndarray) -> SolverAnswer:
        run = lab.minimize(f, solver, start, record=False)
        return SolverAnswer(run.x, run.status == "minimum")

    return solve_problem


def wrap_scipy_least_squares(method: str) -> SolveFunction:
    def solve_problem(f: lab.Objective, start: np.ndarray) -> SolverAnswer:
        functions = nist.compile_derivatives(f)
        result = scipy.optimize.least_squares(
            functions.residuals, start, functions.jacobian, method=method
        )
        return SolverAnswer(result.x, result.success)

    return solve_problem


def wrap_scipy_minimize(method: str) -> SolveFunction:
    def solve_problem(f: lab.Objective, start: np.ndarray) -> SolverAnswer:
        functions = nist.compile_derivatives(f)
        hessian = functions.hessian if method == "trust-exact" else None
        try:
            result = scipy.optimize.minimize(
                functions.value_and_grad, start, jac=True, hess=hessian, method=method
            )
        except ValueError:  # The Hessian at an iterate is not finite.
            return SolverAnswer(start, reports_success=False)
        return SolverAnswer(result.x, result.success)

    return solve_problem


def wrap_optimistix_solver(solver_class: type) -> SolveFunction:
    def solve_problem(f: lab.Objective, start: np.ndarray) -> SolverAnswer:
        solver = solver_class(rtol=1e-8, atol=1e-8)  # optimistix has no default tolerances.
        solution = optimistix.least_squares(
            _evaluate_residuals, solver, start, f, max_steps=1000, throw=False
        )
        reports_success = bool(solution.result == optimistix.RESULTS.successful)
        return SolverAnswer(np.asarray(solution.value), reports_success)

    return solve_problem


def _evaluate_residuals(x: jax.Array, f: lab.Objective) -> jax.Array:
    return f.residuals(x)


SOLVERS = {
    "lab LevenbergMarquardt": wrap_lab_solver(lab.LevenbergMarquardt()),
    "lab TrustRegion": wrap_lab_solver(lab.TrustRegion()),
    "lab BFGS": wrap_lab_solver(lab.BFGS()),
    "lab LBFGS": wrap_lab_solver(lab.LBFGS()),
    "scipy least_squares, trf": wrap_scipy_least_squares("trf"),
    "scipy least_squares, lm": wrap_scipy_least_squares("lm"),
    "scipy trust-exact": wrap_scipy_minimize("trust-exact"),
    "scipy BFGS": wrap_scipy_minimize("BFGS"),
    "scipy L-BFGS-B": wrap_scipy_minimize("L-BFGS-B"),
    "optimistix LevenbergMarquardt": wrap_optimistix_solver(optimistix.LevenbergMarquardt),
    "optimistix BFGS": wrap_optimistix_solver(optimistix.BFGS),
}


def select_solvers(argv: Sequence[str] | None = None) -> dict[str, SolveFunction]:
    """Return the solvers that the command line `argv` names, or all if it names none."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "labels",
        nargs="*",
        type=lambda name: name if " " in name else f"lab {name}",
        metavar="SOLVER",
        help='a solver of the lab, such as BFGS, or the label of a peer, such as "scipy BFGS"',
    )
    labels = parser.parse_args(argv).labels or SOLVERS
    for label in labels:
        if label not in SOLVERS:
            parser.error(f"unknown solver {label!r}; choose from {list(SOLVERS)}")
    return {label: SOLVERS[label] for label in labels}


@np.errstate(all="ignore")
def main() -> None:
    solvers = select_solvers()
    counts = {label: Counter() for label in solvers}
    for name in nist.MODELS:
        problem = nist.load_problem(name)
        for label, solve_problem in solvers.items():
            for start in problem.starts:
                answer = solve_problem(problem.objective, start)
                is_solved = bool(problem.count_correct_digits(answer.x) >= 6)
                is_false_success = answer.reports_success and not problem.has_minimum_near(answer.x)
                counts[label].update(
                    solved=int(is_solved),
                    false_success=int(is_false_success),
                    false_failure=int(is_solved and not answer.reports_success),
                )
    print(pd.DataFrame(counts).T.to_string())


if __name__ == "__main__":
    main()
