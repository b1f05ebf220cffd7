"""Why a run terminated, and what kind of point it terminated at. Result files store the codes."""

import functools
from enum import IntEnum, StrEnum


class Status(StrEnum):
    """The classification of a run's final point. Each member equals its string.

    Attributes:
        MINIMUM: stationary, with a positive definite Hessian and no descent direction.
        SADDLE: stationary, with positive and negative curvature.
        MAXIMUM: stationary, with negative curvature and no positive curvature.
        FLAT: stationary, with a Hessian that is singular or that changes too fast to tell.
        TARGET: f reached `target_value`.
        STALLED: terminated early at a point that is not stationary, or where f is not smooth.
        DIVERGED: x grew without bound, or x or f was not finite.
        BUDGET: reached the step limit at a point that is not stationary.

    Example:
        >>> import lab
        >>> lab.Status.SADDLE == "saddle", lab.Status.SADDLE.code
        (True, 1)
    """

    MINIMUM = "minimum"
    SADDLE = "saddle"
    MAXIMUM = "maximum"
    FLAT = "flat"
    TARGET = "target"
    STALLED = "stalled"
    DIVERGED = "diverged"
    BUDGET = "budget"

    @functools.cached_property
    def code(self) -> int:
        """The index in `list(Status)`, which is what `status_code` holds."""
        return STATUSES.index(self)

    def __repr__(self) -> str:
        return repr(self.value)


STATUSES = tuple(Status)


class TerminationReason(IntEnum):
    """The condition that ended a run."""

    RUNNING = -1
    PADDING = 0  # Not a real run: it only fills a batch to its compiled size.
    STEP_LIMIT = 1
    GRAD_TOL = 2
    VALUE_TOL = 3
    TARGET = 4
    CONVERGED = 5  # The default rule: the update and the gradient are negligible.
    STAGNATED = 6  # x has not changed over the last half of the run.
    NO_ACCEPTABLE_STEP = 7  # The solver found no lower point.
    NONSMOOTH = 8  # Set by the classification, as is the next.
    DOMAIN_BOUNDARY = 9
    DIVERGED = 10
    NOT_FINITE = 11
