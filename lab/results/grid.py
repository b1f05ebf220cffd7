"""Reduces a sweep with any number of axes to the one or two that a plot shows."""

import numpy as np

from lab.core import Status, TerminationReason
from lab.execution import Outcome
from lab.problem import HostArray
from lab.results.lazy_imports import plots
from lab.results.ranking import mask_diverged_values

_OUTCOMES = np.array(["converged", "step limit", "stalled", "not a minimum", "diverged"])


def reduce_to_grid(
    optimizer_name: str,
    axes: dict[str, HostArray],
    runs: Outcome,
    best: dict[str, float],
    contraction: HostArray | None,
) -> "plots.SweepGrid":
    """Take the median over problems, starts and seeds, and fix hyperparameters after the second.

    `best` has the best run's coordinate on each axis, which is the value of a fixed hyperparameter.
    """
    varied = [name for name, values in axes.items() if len(np.unique(values)) > 1] or list(axes)[:1]
    plotted = [name for name in varied if name not in plots.INDEX_AXES][:2] or varied[:1]
    pooled = [name for name in varied if name in plots.INDEX_AXES and name not in plotted]
    fixed = [name for name in varied if name not in plotted + pooled]
    indices = {name: np.unique(values, return_index=True)[1] for name, values in axes.items()}
    indices |= {name: np.flatnonzero(axes[name] == best[name])[:1] for name in fixed}

    def compute_median(values: HostArray) -> HostArray:
        """Return the upper median of each plotted cell, which is the value of an actual run."""
        values = values.reshape([len(axis) for axis in axes.values()])[np.ix_(*indices.values())]
        values = np.moveaxis(values, list(map(list(axes).index, plotted)), range(len(plotted)))
        values = values.reshape(*values.shape[: len(plotted)], -1)
        return np.asarray(np.sort(values, axis=-1)[..., values.shape[-1] // 2])

    def has_status(*statuses: Status) -> HostArray:
        return np.isin(runs.status, [status.code for status in statuses])

    # A run at a minimum that reached the step limit has not met its termination criteria.
    terminated_early = runs.ending != TerminationReason.STEP_LIMIT
    converged = has_status(Status.MINIMUM, Status.TARGET) & terminated_early
    outcome_conditions = [
        converged,
        has_status(Status.MINIMUM, Status.BUDGET),
        has_status(Status.STALLED),
        ~has_status(Status.DIVERGED),
    ]
    notes = [f"{name} = {best[name]:.3g}" for name in fixed]
    if pooled:
        notes.append("median over " + " and ".join(f"{len(axes[n]):,} {n}s" for n in pooled))
    return plots.SweepGrid(
        optimizer_name=optimizer_name,
        axes={name: axes[name][indices[name]] for name in plotted},
        outcome=_OUTCOMES[compute_median(np.select(outcome_conditions, list(range(4)), 4))],
        steps=compute_median(np.where(converged, runs.steps, np.inf)),
        value=compute_median(mask_diverged_values(runs)),
        best=None if "problem" in axes else [best[name] for name in plotted],
        contraction=None if contraction is None else compute_median(contraction),
        reduction_note=", ".join(notes),
    )
