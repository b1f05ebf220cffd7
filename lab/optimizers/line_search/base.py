"""The iteration x ← x + α·p, for a search direction p and a step length α from a line search."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from lab.errors import InputError
from lab.optimizers.acceptance import compute_actual_reduction, tree_where
from lab.optimizers.base import EvaluationCounts, Solver, StepResult
from lab.optimizers.hyperparameters import Rate, get_learning_rate
from lab.optimizers.line_search.searches import LineSearch, LineSearchResult, StrongWolfe, TrialStep
from lab.problem import Point, PyTree, TracedObjective, equilibrate_hessian, flatten_parameters

_FIRST_RESCALING_STEP = 64


class DirectionInputs(NamedTuple):
    f: TracedObjective
    x: Array
    scaling: Array  # The diagonal of D. A direction p is in the scaled variables D⁻¹x.
    g: Array  # D·∇f(x), the gradient in the scaled variables.


class LineSearchMethodState(NamedTuple):
    step_count: Array
    direction_state: PyTree
    needs_reset: Array
    scaling: Array
    is_step_near_rounding: Array  # Whether the last step s had |s| ≤ 1000·ε·|x| in every entry.


class LineSearchMethod(Solver):
    """Base class of the methods that compute a search direction from flat vectors.

    After a failed line search, the method resets its state and tries once more. If
    `rescales_parameters`, it checks the scaling at steps 64, 128, 256, … and after a step s with
    |s| ≤ 1000·ε·|x|, and restarts in new variables if the Hessian's rows differ greatly in norm.

    Attributes:
        learning_rate: the first trial step length, or with `line_search=None` the step length.
        line_search: `StrongWolfe()`, `Backtracking()` or None.
    """

    learning_rate: Rate = 1.0
    line_search: LineSearch | None = StrongWolfe()

    reports_step_failure: ClassVar[bool] = True
    rescales_parameters: ClassVar[bool] = True
    advice: ClassVar[str] = "Try another start, or TrustRegion."

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.line_search, LineSearch | None):
            raise InputError("line_search must be lab.StrongWolfe(), lab.Backtracking() or None.")

    def init_direction_state(self, x: Array) -> PyTree:
        return None

    @abstractmethod
    def compute_direction(self, inputs: DirectionInputs, state: PyTree) -> tuple[Array, PyTree]:
        """Return the search direction, scaled so that α = 1 is a good trial, and the new state."""

    def update_state(self, state: PyTree, s: Array, y: Array) -> PyTree:
        """Return the state after a step `s`, across which the gradient changed by `y`."""
        return state

    def reset_state(self, state: PyTree) -> PyTree:
        return jax.tree.map(jnp.zeros_like, state)

    def count_evaluations(self, state: PyTree) -> EvaluationCounts:
        """Return the evaluations of the `compute_direction` call that returned `state`."""
        return EvaluationCounts()

    def compute_initial_scale(self, g: Array) -> Array:
        """Return γ such that ‖γ·g‖ = 1. Without a line search, γ is at most 1."""
        # Scaling by a power of two is exact, and keeps gᵀg from overflowing or underflowing.
        _, exponent = jnp.frexp(jnp.abs(g).max())
        scale = jnp.ldexp(jnp.ones((), g.dtype), -exponent)
        gamma: Array = scale * (1 / jnp.linalg.norm(scale * g))
        return gamma if self.line_search else jnp.minimum(1, gamma)

    def init(self, start: Point, seed: Array) -> LineSearchMethodState:
        x = flatten_parameters(start.x)
        direction_state, scaling = self.init_direction_state(x), jnp.ones_like(x)
        return LineSearchMethodState(
            jnp.int32(0), direction_state, jnp.array(True), scaling, jnp.array(False)
        )

    def step(self, f: TracedObjective, current: Point, state: LineSearchMethodState) -> StepResult:
        x, g = flatten_parameters(current.x), flatten_parameters(current.grad)
        t, scaling, needs_reset = state.step_count, state.scaling, state.needs_reset
        hvp_count, checks_scaling = jnp.int32(0), jnp.array(True)
        if self.rescales_parameters and self.line_search:
            is_scheduled = (t >= _FIRST_RESCALING_STEP) & (t & (t - 1) == 0)
            checks_scaling = state.is_step_near_rounding | is_scheduled
            scaling, hvp_count, is_changed, _ = equilibrate_hessian(f, x, scaling, checks_scaling)
            needs_reset |= is_changed

        inputs, previous = DirectionInputs(f, x, scaling, scaling * g), state.direction_state
        previous = tree_where(needs_reset, self.reset_state(previous), previous)
        p, direction_state = self.compute_direction(inputs, previous)
        alpha = jnp.asarray(get_learning_rate(self.learning_rate, t), x.dtype)
        result = self._search_line(f, current, jnp.where(jnp.all(g == 0), 0, scaling * p), alpha)
        counts = EvaluationCounts.from_point_count(result.trial_count, hvp=hvp_count)
        counts = counts.add(self.count_evaluations(direction_state))

        trial = result.point
        s, y = flatten_parameters(trial.x) - x, flatten_parameters(trial.grad) - g
        direction_state = self.update_state(direction_state, s / scaling, y * scaling)
        search_failed, eps = jnp.all(s == 0), float(np.finfo(x.dtype).eps)
        is_step_near_rounding = jnp.all(jnp.abs(s) <= 1e3 * eps * jnp.abs(x))
        state = LineSearchMethodState(
            t + 1, direction_state, search_failed, scaling, is_step_near_rounding
        )
        return StepResult(trial, state, counts, search_failed & needs_reset & checks_scaling)

    def _search_line(
        self, f: TracedObjective, current: Point, p: Array, alpha: Array
    ) -> LineSearchResult:
        x, g = flatten_parameters(current.x), flatten_parameters(current.grad)

        def evaluate_step(alpha: Array) -> tuple[TrialStep, Point]:
            trial = f.evaluate_point(f.layout.unflatten(x + alpha * p))
            phi = -compute_actual_reduction(current, trial)
            return TrialStep(alpha, phi, flatten_parameters(trial.grad) @ p), trial

        if not self.line_search:
            return LineSearchResult(*evaluate_step(alpha), jnp.int32(1))
        initial = LineSearchResult(TrialStep(0 * alpha, 0 * alpha, g @ p), current, jnp.int32(0))
        # A step of this length changes f by as much as rounding x does.
        min_alpha = np.finfo(x.dtype).eps / 4 * jnp.sum(jnp.abs(g * x)) / jnp.sum(jnp.abs(g * p))
        return self.line_search.find_step(evaluate_step, initial, alpha, min_alpha)
