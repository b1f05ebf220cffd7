"""Detects complete and quasi-complete separation, under which the likelihood has no maximum."""

import itertools

import numpy as np

from lab.problem import HostArray
from objectives.learning.design_matrix import DesignMatrix
from objectives.learning.linear_algebra import (
    compute_column_norms,
    compute_null_space,
    compute_r_factor,
)

_SATURATED_MARGIN = 15  # Log odds above which a row counts as separated from a class.


def is_separable(design: DesignMatrix, y: HostArray, theta: HostArray) -> bool:
    """Return whether `theta` yields a direction that increases some margin and decreases none.

    A margin is the log odds of a row's own class against another class. Two directions are
    tested: `theta`, and its projection onto the subspace that leaves all unsaturated margins
    unchanged. A result of False does not prove that the classes overlap.

    Args:
        design: the design matrix of the training set.
        y: the class index of each row.
        theta: coefficients in the original units, with shape (terms, classes − 1).
    """

    def compute_margins(direction: HostArray) -> HostArray:
        logits = design.matrix @ design.standardize_coefficients(direction)
        logits = np.pad(logits, [(0, 0), (1, 0)])
        return np.asarray(logits[np.arange(len(y)), y, None] - logits)

    def is_separating(direction: HostArray) -> bool:
        margins = compute_margins(direction)
        return bool(margins.max() > 1 and margins.min() >= -1e-9 * margins.max())

    if is_separating(theta):
        return True
    is_unsaturated = compute_margins(theta) < _SATURATED_MARGIN
    if is_unsaturated.all():
        return False
    class_count = theta.shape[1] + 1
    contrasts = np.eye(class_count)[:, 1:]
    constraint_blocks = [
        np.kron(
            design.compute_r_factor(rows=(y == own) & is_unsaturated[:, other]),
            contrasts[own] - contrasts[other],
        )
        for own, other in itertools.permutations(range(class_count), 2)
    ]
    constraints = compute_r_factor([np.vstack(constraint_blocks)])
    basis, scales = compute_null_space(constraints), compute_column_norms(constraints)
    projection = basis.T @ (basis @ (scales * theta.ravel())) / scales
    return is_separating(projection.reshape(theta.shape))
