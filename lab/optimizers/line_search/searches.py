"""Line searches on φ(α) = f(x + αp) − f(x) (Nocedal and Wright, 2006, chapter 3).

Both shorten a step at which f or its gradient is not finite.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from lab.errors import InputError
from lab.optimizers.acceptance import tree_where
from lab.optimizers.hyperparameters import Decay
from lab.optimizers.settings import Settings
from lab.problem import Point

_MAX_TRIAL_COUNT = 60


class TrialStep(NamedTuple):
    alpha: Array
    phi: Array  # NaN where f is not finite.
    slope: Array  # φ′(α)


class LineSearchResult(NamedTuple):
    step: TrialStep  # At α = 0 if no trial satisfied the Armijo condition.
    point: Point
    trial_count: Array


type LineFunction = Callable[[Array], tuple[TrialStep, Point]]


class LineSearch(Settings, ABC):
    c1: Decay = 1e-4

    @abstractmethod
    def find_step(
        self, evaluate_step: LineFunction, initial: LineSearchResult, alpha: Array, min_alpha: Array
    ) -> LineSearchResult:
        """Search for an acceptable step length.

        Args:
            evaluate_step: maps α to its `TrialStep` and the point x + αp.
            initial: the result for α = 0.
            alpha: the first trial.
            min_alpha: the smallest change in α whose effect on f exceeds rounding error.
        """

    def satisfies_armijo_condition(self, origin: TrialStep, trial: TrialStep) -> Array:
        return (trial.phi <= self.c1 * trial.alpha * origin.slope) & (trial.phi < 0)


class Backtracking(LineSearch):
    """Backtracking line search, which shortens the step until the Armijo condition holds.

        φ(α) ≤ c₁·α·φ′(0),  where φ(α) = f(x + αp) − f(x)

    Attributes:
        c1: the sufficient-decrease constant c₁.
        shrink: the factor that multiplies α after each rejected trial.

    Example:
        >>> import lab
        >>> solver = lab.BFGS(line_search=lab.Backtracking(shrink=0.25))
        >>> lab.minimize(lambda x: (x - 3) ** 2, solver, 0.0).status
        'minimum'
    """

    shrink: Decay = 0.5

    def find_step(
        self, evaluate_step: LineFunction, initial: LineSearchResult, alpha: Array, min_alpha: Array
    ) -> LineSearchResult:
        def try_step(carry: tuple[LineSearchResult, Array]) -> tuple[LineSearchResult, Array]:
            result, alpha = carry
            trial = LineSearchResult(*evaluate_step(alpha), result.trial_count + 1)
            is_accepted = self.satisfies_armijo_condition(initial.step, trial.step)
            result = tree_where(is_accepted, trial, result._replace(trial_count=trial.trial_count))
            return result, alpha * self.shrink

        def should_continue(carry: tuple[LineSearchResult, Array]) -> Array:
            result, alpha = carry
            can_try = (result.trial_count == 0) | (alpha > min_alpha)
            return (result.step.alpha == 0) & can_try & (result.trial_count < _MAX_TRIAL_COUNT)

        result, _ = lax.while_loop(should_continue, try_step, (initial, alpha))
        return result


class _WolfeState(NamedTuple):
    result: LineSearchResult  # The end of the bracket with the lower φ.
    high: TrialStep  # The other end, at α = ∞ until a minimum is bracketed.
    alpha: Array  # The next trial.
    is_done: Array


class StrongWolfe(LineSearch):
    """Line search for the strong Wolfe conditions, by bracketing and cubic interpolation.

        φ(α) ≤ c₁·α·φ′(0)  and  |φ′(α)| ≤ c₂·|φ′(0)|,  where φ(α) = f(x + αp) − f(x)

    Attributes:
        c1: the sufficient-decrease constant c₁.
        c2: the curvature constant c₂.

    Raises:
        InputError: if `c1` is not below `c2`.

    Example:
        >>> import lab
        >>> solver = lab.BFGS(line_search=lab.StrongWolfe(c2=0.1))
        >>> lab.minimize(lambda x: (x - 3) ** 2, solver, 0.0).status
        'minimum'
    """

    c2: Decay = 0.9

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.c1, float) and isinstance(self.c2, float) and self.c1 >= self.c2:
            raise InputError(f"c1 must be below c2, but they are {self.c1:g} and {self.c2:g}.")

    def find_step(
        self, evaluate_step: LineFunction, initial: LineSearchResult, alpha: Array, min_alpha: Array
    ) -> LineSearchResult:
        origin, eps = initial.step, np.finfo(alpha.dtype).eps

        def try_step(state: _WolfeState) -> _WolfeState:
            previous, count = state.result.step, state.result.trial_count + 1
            trial, point = evaluate_step(state.alpha)
            is_lower = self.satisfies_armijo_condition(origin, trial) & (trial.phi < previous.phi)
            is_past_minimum = trial.slope * jnp.sign(trial.alpha - previous.alpha) >= 0
            high = tree_where(is_lower, tree_where(is_past_minimum, previous, state.high), trial)
            low, point = tree_where(is_lower, (trial, point), (previous, state.result.point))

            # Interpolate within the bracket, or extrapolate if there is none yet.
            is_bracketed = high.alpha < jnp.inf
            a, b = tree_where(is_bracketed, (low, high), (previous, low))
            width, t = b.alpha - a.alpha, _minimize_cubic(a, b)
            inside = a.alpha + width * jnp.clip(jnp.where(t > 0, t, 0.25), 0.1, 0.9)
            outside = jnp.where(t > 1, a.alpha + width * t, jnp.inf)
            alpha = jnp.where(is_bracketed, inside, jnp.clip(outside, 2 * b.alpha, 100 * b.alpha))

            is_accepted = is_lower & (jnp.abs(trial.slope) <= -self.c2 * origin.slope)
            is_too_narrow = is_bracketed & ~(jnp.abs(width) > min_alpha + eps * low.alpha)
            is_done = is_accepted | is_too_narrow | (count >= _MAX_TRIAL_COUNT)
            return _WolfeState(LineSearchResult(low, point, count), high, alpha, is_done)

        high = origin._replace(alpha=origin.alpha + jnp.inf)
        state = _WolfeState(initial, high, alpha, jnp.array(False))
        return lax.while_loop(lambda state: ~state.is_done, try_step, state).result


def _minimize_cubic(a: TrialStep, b: TrialStep) -> Array:
    """Return the minimizer t of the cubic interpolant, with t = 0 at `a` and 1 at `b`, or NaN."""
    width = b.alpha - a.alpha
    scale = 1 / jnp.abs(width * jnp.maximum(abs(a.slope), abs(b.slope)))  # Prevents overflow.
    slope_a, slope_b = scale * width * a.slope, scale * width * b.slope
    d1 = slope_a + slope_b - 3 * (scale * (b.phi - a.phi))
    d2 = jnp.sqrt(d1**2 - slope_a * slope_b)
    return 1 - (slope_b + d2 - d1) / (slope_b - slope_a + 2 * d2)
