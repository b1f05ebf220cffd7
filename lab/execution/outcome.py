"""The results of a batch of runs, on the host."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lab.core import Classification, RunEnd
from lab.optimizers import EvaluationCounts
from lab.problem import HostArray


class Outcome(NamedTuple):
    """Every array has the runs on its first axis. Result files use these field names."""

    x: HostArray
    value: HostArray
    grad_norm: HostArray
    status: HostArray  # Indices into `STATUSES`.
    ending: HostArray  # `TerminationReason` codes.
    steps: HostArray
    function_evaluations: HostArray
    gradient_evaluations: HostArray
    hessian_evaluations: HostArray
    hessian_products: HostArray
    distance: HostArray  # The length of the Newton step from x, where x is stationary.
    start_value: HostArray
    start_grad_norm: HostArray
    held_out_value: HostArray  # NaN without held-out data.

    @classmethod
    def from_run_end(cls, end: RunEnd, classification: Classification) -> "Outcome":
        counts = EvaluationCounts(*np.asarray(end.counts).T)
        return cls(
            x=np.asarray(end.x),
            value=np.asarray(classification.value),
            grad_norm=np.asarray(classification.grad_norm, float),
            status=np.asarray(classification.status_code, np.int8),
            ending=np.asarray(classification.reason, np.int8),
            steps=np.asarray(end.steps),
            function_evaluations=np.asarray(counts.function),
            gradient_evaluations=np.asarray(counts.gradient),
            hessian_evaluations=np.asarray(counts.hessian),
            hessian_products=np.asarray(counts.hvp),
            distance=np.asarray(classification.newton_step_norm, float),
            start_value=np.asarray(end.initial.value),
            start_grad_norm=np.asarray(end.initial.grad_norm),
            held_out_value=np.asarray(classification.held_out_value),
        )

    @classmethod
    def concatenate(cls, outcomes: Sequence["Outcome"]) -> "Outcome":
        return cls(*map(np.concatenate, zip(*outcomes, strict=True)))

    @property
    def evaluations(self) -> HostArray:
        """Passes over the objective: one for a point or a product, and n for a whole matrix."""
        matrix_passes = self.x.shape[-1] * self.hessian_evaluations
        return np.asarray(self.function_evaluations + self.hessian_products + matrix_passes)
