"""Basin hopping."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax, random

from lab.optimizers.acceptance import tree_where
from lab.optimizers.base import EvaluationCounts, StepResult
from lab.optimizers.global_search.base import GlobalMethod, replace_nonfinite_with_inf
from lab.optimizers.hyperparameters import NonNegative
from lab.optimizers.line_search import LBFGS
from lab.optimizers.registry import OptimizerLike, as_optimizer
from lab.problem import Point, PyTree, TracedObjective, flatten_parameters


class BasinHoppingState(NamedTuple):
    x: Array
    value: Array  # Infinite before the first local minimization.
    step_scale: Array  # The factor on `step_size`.


class _LocalState(NamedTuple):
    current: Point
    solver_state: PyTree
    best: Point
    step_count: int
    counts: Array
    is_done: Array


class BasinHopping(GlobalMethod):
    """Basin hopping (Wales and Doye, 1997).

    Each step perturbs x by δ, minimizes locally, and applies the Metropolis criterion:

        y = local minimizer from x + δ,  x ← y with probability min(1, exp(−(f(y) − f(x))/T))

    The first step has δ = 0.

    Attributes:
        local: the local optimizer: an instance, a class, a name or an optax optimizer.
        step_size: each component of δ is uniform within ±`step_size`.
        temperature: T, in the units of f.
        local_steps: the step limit of each local minimization.
        adapt: whether to enlarge δ, up to 1,000 times, while y is in the same basin as x.

    Example:
        >>> import lab, objectives
        >>> lab.minimize(objectives.rastrigin(), lab.BasinHopping(lab.BFGS())).value < 1e-6
        True
    """

    local: OptimizerLike = LBFGS()
    step_size: NonNegative = 0.5
    temperature: NonNegative = 1.0
    local_steps: int = 200
    adapt: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["local"] = as_optimizer(self.local)

    def init_state(self, start: Point, key: Array) -> BasinHoppingState:
        x = flatten_parameters(start.x)
        return BasinHoppingState(x, start.value + jnp.inf, jnp.ones_like(start.value))

    def run_iteration(self, f: TracedObjective, state: BasinHoppingState, key: Array) -> StepResult:
        x, value, scale = state.x, state.value, state.step_scale
        # Two samples for the local seed and the Metropolis criterion, and the rest for δ.
        u = random.uniform(key, (x.size + 2,), x.dtype)
        perturbation = jnp.where(value < jnp.inf, scale * self.step_size * (2 * u[2:] - 1), 0)
        result = self._minimize_locally(f, x + perturbation, (u[0] * 2**24).astype(jnp.uint32))
        trial, y = result.best, flatten_parameters(result.best.x)

        if self.adapt:
            is_same_basin = jnp.abs(y - x).max() < jnp.abs(perturbation).max() / 10
            scale = jnp.clip(scale * jnp.where(is_same_basin, 1.2, 1 / 1.2), 1, 1000)
        threshold = value - self.temperature * jnp.log1p(-u[1])
        is_accepted = replace_nonfinite_with_inf(trial.value) < threshold
        x, value = tree_where(is_accepted, (y, trial.value), (x, value))
        state = BasinHoppingState(x, value, scale)
        return StepResult(trial, state, EvaluationCounts(*result.counts))

    def _minimize_locally(self, f: TracedObjective, x: Array, seed: Array) -> _LocalState:
        local = as_optimizer(self.local)
        solver, tolerance = local.as_solver(), np.finfo(x.dtype).eps ** (2 / 3)
        start = f.evaluate_point(f.layout.unflatten(x))

        def take_step(state: _LocalState) -> _LocalState:
            result = solver.step(f, state.current, state.solver_state)
            point, y = result.point, flatten_parameters(result.point.x)
            displacement, update = jnp.abs(y - x), jnp.abs(y - flatten_parameters(state.current.x))
            is_moving = jnp.any(update > tolerance * displacement)
            is_done = ~jnp.isfinite(point.value)
            if result.step_failed is None:
                # Lookahead and `MultiSteps` make zero updates at non-stationary points.
                g = jnp.abs(flatten_parameters(point.grad))
                is_stationary = g @ displacement < tolerance * jnp.abs(start.value - point.value)
                is_moving |= ~update.any() & g.any() & ~is_stationary
            else:
                is_done |= result.step_failed
            is_done |= ~is_moving & (state.step_count > 0) & (not local.is_global)
            value, best_value = map(replace_nonfinite_with_inf, (point.value, state.best.value))
            best = tree_where(value <= best_value, point, state.best)
            step_count, counts = state.step_count + 1, state.counts + result.counts.to_array()
            new = _LocalState(point, result.state, best, step_count, counts, is_done)
            return _LocalState(*jax.tree.map(lambda a, b: jnp.asarray(a, b.dtype), new, state))

        solver_state, counts = solver.init(start, seed), EvaluationCounts.from_point_count(1)
        is_done = ~jnp.isfinite(start.value)
        state = _LocalState(start, solver_state, start, 0, counts.to_array(), is_done)
        return lax.while_loop(
            lambda state: ~state.is_done & (state.step_count < self.local_steps), take_step, state
        )
