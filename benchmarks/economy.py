"""Counts the evaluations that three L-BFGS implementations need to reach the same accuracy.

Run as `python benchmarks/economy.py`. Each stores 10 curvature pairs, and has no convergence
tolerance other than the target value.
"""

import jax
import numpy as np
import optax
import scipy.optimize

import lab
import objectives

RELATIVE_GAP = 1e-10  # The target for (f − f_min) / (f(start) − f_min).
MAX_STEPS = 3000
IMPLEMENTATIONS = ("lab.LBFGS", "optax.lbfgs", "scipy L-BFGS-B")


def count_evaluations(f: lab.Objective) -> list[float]:
    """Return the evaluation count of each of `IMPLEMENTATIONS`, or NaN if it misses the target.

    f_min is the lowest value that any of them reaches.
    """
    value_and_grad = jax.jit(jax.value_and_grad(f.function))
    scipy_values = []

    def evaluate_and_record(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = value_and_grad(x)
        scipy_values.append(float(value))
        return float(value), np.asarray(gradient)

    def run_race(target_value: float) -> lab.Race:
        optimizers = [lab.LBFGS(), optax.lbfgs]
        return lab.race(f, optimizers, steps=MAX_STEPS, target_value=target_value, record=False)

    options = {"ftol": 0, "gtol": 0, "maxiter": MAX_STEPS, "maxfun": 10 * MAX_STEPS}
    scipy.optimize.minimize(
        evaluate_and_record, f.start, jac=True, method="L-BFGS-B", options=options
    )
    # f ≥ 0, so a run with the target −1 continues until it makes no progress.
    f_min = np.nanmin([*scipy_values, *(run.value for run in run_race(-1).values())])
    target = f_min + RELATIVE_GAP * (scipy_values[0] - f_min) + 1e-14 * f_min
    counts = [
        run.evaluations if run.status == "target" else np.nan for run in run_race(target).values()
    ]
    indices_at_target = np.flatnonzero(np.array(scipy_values) <= target)
    return [*counts, indices_at_target[0] + 1 if len(indices_at_target) else np.nan]


def compute_geometric_means(counts: np.ndarray) -> np.ndarray:
    """Return the geometric mean of each column of `counts`, over the rows without a NaN."""
    return np.exp(np.log(counts[np.isfinite(counts).all(axis=1)]).mean(axis=0))


def main() -> None:
    rows = []
    for name, factory in objectives.MGH.items():
        rows.append(count_evaluations(factory()))
        print(f"{name:28}", *(f"{count:6.0f}" for count in rows[-1]), flush=True)
    counts = np.array(rows)
    print(f"All solve {np.isfinite(counts).all(axis=1).sum()} of {len(counts)} problems.")
    for label, column, mean in zip(
        IMPLEMENTATIONS, counts.T, compute_geometric_means(counts), strict=True
    ):
        print(f"{label:16} solves {np.isfinite(column).sum()}; geometric mean {mean:.1f}")


if __name__ == "__main__":
    main()
