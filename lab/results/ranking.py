"""Compares the runs on one objective: their order, and the distinct minima that they reached."""

from typing import NamedTuple

import numpy as np

from lab.core import Status
from lab.execution import Outcome
from lab.problem import HostArray


def mask_diverged_values(runs: Outcome) -> HostArray:
    """Return each run's final value, or +inf if the run diverged."""
    return np.where(runs.status == Status.DIVERGED.code, np.inf, runs.value)


@np.errstate(all="ignore")
def rank_runs(runs: Outcome) -> HostArray:
    """Return the indices of the runs, best first.

    Runs that reached the target come first, and then those at a minimum with the lowest value, each
    ordered by step count. The others follow by value, so early termination does not improve a rank.
    Diverged runs come last.
    """
    value = mask_diverged_values(runs)
    eps, lowest = np.finfo(runs.value.dtype).eps, value.argmin()
    # A run within `distance` of a minimum exceeds its value by at most grad_norm * distance.
    is_lowest = value - runs.grad_norm * runs.distance - 8 * eps * np.abs(value) <= value[lowest]
    # Cancellation can make f inaccurate, so also identify the same minimum by its location.
    separation = np.linalg.norm(runs.x - runs.x[lowest], axis=1)
    x_error = np.nan_to_num(runs.distance[lowest]) + 8 * eps * np.linalg.norm(runs.x[lowest])
    is_lowest |= separation <= 2 * (runs.distance + x_error)
    reached_target = runs.status == Status.TARGET.code
    is_successful = reached_target | ((runs.status == Status.MINIMUM.code) & is_lowest)
    return np.lexsort((value, np.where(is_successful, runs.steps, np.inf), ~reached_target))


class Minima(NamedTuple):
    """Distinct minima, lowest first."""

    x: HostArray  # [minimum, parameter], from the run with the lowest value in each cluster.
    value: HostArray
    run_counts: HostArray
    basin: HostArray  # For each run, the index of its minimum, or −1.


def find_distinct_minima(runs: Outcome, starts: HostArray) -> Minima:
    """Group runs whose final iterates agree to within their Newton step lengths and rounding.

    Minima of equal value are ordered by their coordinates, so that every sweep numbers them alike.
    """
    indices = np.flatnonzero(runs.status == Status.MINIMUM.code)
    indices = indices[np.argsort(runs.value[indices], kind="stable")]
    basin, x = np.full(len(runs.status), -1), runs.x[indices].astype(float)
    if not len(indices):
        return Minima(runs.x[indices], runs.value[indices], indices, basin)
    eps, displacement = np.finfo(runs.x.dtype).eps, np.median(np.abs(x - starts[indices]), axis=0)
    tolerance = 2 * runs.distance[indices, None] + eps ** (2 / 3) * (np.abs(x) + displacement)

    clusters, cluster_count = np.zeros(len(x), int), 0
    while cluster_count <= clusters.max():
        cluster_count = clusters.max() + 1
        for lower, upper in zip((x - tolerance).T, (x + tolerance).T, strict=True):
            clusters = _split_at_gaps(clusters, lower, upper)
    _, first_members, run_counts = np.unique(clusters, return_index=True, return_counts=True)
    order = np.argsort(_rank_values(runs, indices[first_members]), kind="stable")
    basin[indices] = np.argsort(order)[clusters]
    representatives = indices[first_members[order]]
    return Minima(runs.x[representatives], runs.value[representatives], run_counts[order], basin)


def _rank_values(runs: Outcome, indices: HostArray) -> HostArray:
    """Rank the values of the selected runs. Values whose error intervals overlap share a rank."""
    value = runs.value[indices]
    error = 2 * runs.grad_norm[indices] * runs.distance[indices] + 16 * np.spacing(np.abs(value))
    return _split_at_gaps(np.zeros(len(indices), int), value - error, value + error)


def _split_at_gaps(clusters: HostArray, lower: HostArray, upper: HostArray) -> HostArray:
    """Split each cluster into the connected components of its members' intervals."""
    order = np.lexsort((np.append(lower, upper), np.tile(clusters, 2)))
    is_lower_end = order < len(lower)
    starts_component = is_lower_end & (np.cumsum(np.where(is_lower_end, 1, -1)) == 1)
    components = np.empty_like(clusters)
    components[order[is_lower_end]] = np.cumsum(starts_component)[is_lower_end] - 1
    return components
