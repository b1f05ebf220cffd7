"""`explain` and `stability_map`, which compare runs with the linear theory of their optimizer."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Unpack

import numpy as np

from lab.core import Status
from lab.errors import InputError
from lab.optimizers import Optax, OptimizerLike
from lab.problem import PyTree
from lab.results import Explanation, Sweep
from lab.storage import Variable
from lab.studies.environment import run_on_host
from lab.studies.explanation import measurements
from lab.studies.explanation.linear_dynamics import extract_linear_dynamics
from lab.studies.labels import assign_labels
from lab.studies.options import Options
from lab.studies.problem import ObjectiveLike
from lab.studies.single_runs import build_problem, run_optimizers
from lab.studies.sweeps import make_sweepable, sweep

_MAX_SAMPLE_COUNT = 120  # Of steps at which the Hessian's eigenvalues are estimated.


@run_on_host
@np.errstate(all="ignore")
def explain(
    objective: ObjectiveLike,
    optimizer: OptimizerLike,
    start: PyTree = None,
    **options: Unpack[Options],
) -> Explanation:
    """Run like `minimize`, and measure sharpness and step size at up to 120 steps.

    The measurements use Hessian-vector products, and never form the Hessian.

    Args:
        objective: An `Objective`, or a JAX function of the parameters.
        optimizer: A built-in optimizer, a custom rule or an optax optimizer.
        start: The initial parameters. The default is the objective's own start.
        **options: The options of `minimize`.

    Returns:
        The run, the measurements, and the measured and theoretical convergence rates.

    Raises:
        InputError: If `minimize` would reject the arguments, or `record` does not log x.

    Example:
        >>> import lab, objectives
        >>> result = lab.explain(objectives.quadratic(5, condition=100), lab.GD(0.01))
        >>> round(result.rates["theory"], 6)
        0.99
    """
    by_label, problem = assign_labels([optimizer]), build_problem(objective, start, options)
    if not (problem.settings.record and problem.settings.record.x):
        raise InputError("explain needs the iterates, so record must log x.")
    (run,), (rule,) = run_optimizers(problem, by_label), by_label.values()
    trajectory = run.trajectory
    path, path_steps = trajectory.flat_x, trajectory.x_step
    indices = np.unique(np.linspace(0, len(path) - 1, _MAX_SAMPLE_COUNT).round().astype(int))
    next_indices = np.minimum(indices + 1, len(path) - 1)
    step = path_steps[indices]
    log_indices = np.searchsorted(trajectory.step, step)
    learning_rate = trajectory.learning_rate[log_indices]
    distance = np.linalg.norm(path[next_indices] - path[indices], axis=1)
    step_norm = distance / (path_steps[next_indices] - step)
    f = problem.f
    eigenvalues = np.array([measurements.estimate_extreme_eigenvalues(f, x) for x in path[indices]])
    sharpness = eigenvalues.max(axis=1)

    swept = {}
    settings = rule.given_settings if isinstance(rule, Optax) else rule.hyperparameters
    if callable(settings.get("learning_rate")):  # Analyse each scheduled rate as a constant.
        rule, swept = rule.replace(learning_rate=1.0), {"learning_rate": learning_rate}
    dynamics = extract_linear_dynamics(rule, swept)
    limit = dynamics.compute_stability_limit() if dynamics else np.nan
    columns = {
        "step": step,
        "sharpness": sharpness,
        "stability_limit": np.where(np.isnan(sharpness), np.nan, limit),
        "effective_step": step_norm / trajectory.grad_norm[log_indices],
        "learning_rate": learning_rate,
    }
    rates = {"measured": np.nan, "theory": np.nan}
    if not problem.data_source.batches:
        rates["measured"] = measurements.fit_convergence_rate(
            trajectory.step, trajectory.grad_norm, path.dtype
        )
        is_convex = eigenvalues[-1].min() > 0
        if dynamics and len(dynamics.A) == 1 and is_convex and run.status is not Status.DIVERGED:
            rates["theory"] = float(dynamics.compute_spectral_radius(eigenvalues[-1]).max())
    variables = {name: Variable(("step",), values) for name, values in columns.items()}
    return Explanation(run, rates, variables | measurements.sample_principal_plane(f, path))


@run_on_host
def stability_map(
    objective: ObjectiveLike,
    optimizer: OptimizerLike,
    over: Mapping[str, Iterable[float]],
    start: PyTree = None,
    **options: Unpack[Options],
) -> Sweep:
    """Sweep two hyperparameters, and add the contraction factor that linear theory predicts.

    The prediction is exact on a quadratic. On other objectives it holds near the minimum that the
    best run found.

    Args:
        objective: An `Objective`, or a JAX function of the parameters.
        optimizer: A built-in optimizer, a custom rule or an optax factory.
        over: The values of exactly two hyperparameters, by name.
        start: The initial parameters. The default is the objective's own start.
        **options: The options of `minimize`.

    Returns:
        The sweep. Its `data` has the variable `contraction`, which exceeds 1 where the optimizer
        is unstable. That variable is absent if the optimizer is nonlinear, the best run's status
        is not "minimum", or the runs use minibatches.

    Raises:
        InputError: If `over` does not have two entries, or `sweep` would reject the arguments.

    Example:
        >>> import lab, objectives
        >>> over = {"learning_rate": [0.01, 0.05], "momentum": [0.5, 0.8]}
        >>> grid = lab.stability_map(objectives.quadratic(5, condition=100), lab.Momentum(), over)
        >>> (grid.data["contraction"] > 1).values.tolist()
        [[False, False], [True, True]]
    """
    if not isinstance(over, Mapping) or len(over) != 2:
        raise InputError("over must be a dict of exactly two hyperparameters.")
    grid = sweep(objective, optimizer, over, start=start, **options)
    best, coordinates = grid.best(), np.meshgrid(*grid.axes.values(), indexing="ij")
    swept = {name: values.ravel() for name, values in zip(grid.axes, coordinates, strict=True)}
    dynamics = extract_linear_dynamics(make_sweepable(optimizer, dict(grid.axes)), swept)
    problem = build_problem(objective, start, options)
    if dynamics is None or best.status is not Status.MINIMUM or problem.data_source.batches:
        return grid
    eigenvalues = measurements.estimate_extreme_eigenvalues(problem.f, best.outcome.x)
    radius = dynamics.compute_spectral_radius(eigenvalues[:, None]).max(axis=0)
    contraction = Variable(tuple(grid.axes), radius.reshape(coordinates[0].shape))
    return dataclasses.replace(grid, variables=grid.variables | {"contraction": contraction})
