"""The base classes of all optimizers, and the solver protocol that the core calls."""

import operator
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike, DTypeLike

from lab.optimizers.schedules import Schedule
from lab.optimizers.settings import Settings
from lab.problem import Point, PyTree, TracedObjective


class EvaluationCounts(NamedTuple):
    """The number of evaluations of the objective and of its derivatives.

    Attributes:
        function: Values of the objective.
        gradient: Gradients.
        hessian: Dense Hessians, or Jacobians of the residuals.
        hvp: Hessian-vector products.
    """

    function: ArrayLike = 0
    gradient: ArrayLike = 0
    hessian: ArrayLike = 0
    hvp: ArrayLike = 0

    @classmethod
    def from_point_count(cls, point_count: ArrayLike, **other_counts: ArrayLike) -> Self:
        """Return the counts for one value and one gradient at each of `point_count` points."""
        return cls(point_count, point_count, **other_counts)

    def add(self, other: "EvaluationCounts") -> "EvaluationCounts":
        return EvaluationCounts(*map(operator.add, self, other))

    def to_array(self) -> jax.Array:
        return jnp.asarray(self, int)


class StepResult(NamedTuple):
    """The result of `Solver.step`.

    Attributes:
        point: The new iterate, with the objective's value and gradient.
        state: The solver's new state.
        counts: The evaluations that the step used.
        step_failed: Whether no acceptable step was found. None unless the solver sets
            `reports_step_failure`.
    """

    point: Point
    state: PyTree
    counts: EvaluationCounts = EvaluationCounts.from_point_count(1)
    step_failed: jax.Array | None = None


class Optimizer(Settings, ABC):
    """The base class of all optimizers: a frozen dataclass and a pytree of hyperparameters.

    Attributes:
        advice: The suggestion in the message of a run that diverged.
        reports_step_failure: Whether `StepResult.step_failed` is set.
        is_global: Whether the search continues after the best point stops changing.
        uses_gradient: Whether a step reads the gradient.

    Example:
        >>> import lab
        >>> lab.Momentum(0.1).replace(momentum=0.5)
        Momentum(learning_rate=0.1, momentum=0.5, average=False)
    """

    advice: ClassVar[str] = "Try a smaller learning rate."
    reports_step_failure: ClassVar[bool] = False
    is_global: ClassVar[bool] = False
    uses_gradient: ClassVar[bool] = True

    @property
    def has_static_settings(self) -> bool:
        """Whether float settings are compile-time constants, so that each new value compiles."""
        return False

    @property
    def has_rate(self) -> bool:
        """Whether `learning_rate` sets the step size, rather than a line search's first trial."""
        settings = self.hyperparameters
        line_search = settings.get("line_search") or settings.get("linesearch")
        return "learning_rate" in settings and not line_search

    def with_swept_values(self, **values: object) -> Self:
        """Return an unvalidated copy with `values`.

        If the learning rate is a `Schedule`, `values["learning_rate"]` replaces its base rate.
        """
        rate = self.hyperparameters.get("learning_rate") if "learning_rate" in values else None
        if isinstance(rate, Schedule):
            values["learning_rate"] = rate.replace_unchecked(learning_rate=values["learning_rate"])
        return self.replace_unchecked(**values)

    def cast_settings(self, dtype: DTypeLike) -> Self:
        """Return a copy whose leaves have `dtype`: tracers stay tracers, the rest become NumPy."""

        def cast_leaf(leaf: ArrayLike) -> ArrayLike:
            is_traced = isinstance(leaf, jax.core.Tracer)
            return jnp.asarray(leaf, dtype) if is_traced else np.asarray(leaf, dtype)

        optimizer: Self = jax.tree.map(cast_leaf, self)
        return optimizer

    @abstractmethod
    def as_solver(self) -> "Solver":
        """Return the solver that the core runs."""


class Solver(Optimizer):
    """An optimizer that evaluates the objective itself. Both methods are pure JAX functions."""

    def as_solver(self) -> Self:
        return self

    @abstractmethod
    def init(self, start: Point, seed: jax.Array) -> PyTree:
        """Return the state before the first step."""

    @abstractmethod
    def step(self, f: TracedObjective, current: Point, state: PyTree) -> StepResult:
        """Perform one iteration from `current`."""
