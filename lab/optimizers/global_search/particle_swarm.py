"""Particle swarm optimization."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from lab.optimizers.base import StepResult
from lab.optimizers.global_search.base import PopulationMethod, replace_nonfinite_with_inf
from lab.optimizers.hyperparameters import NonNegative
from lab.problem import Point, TracedObjective, flatten_parameters


class ParticleSwarmState(NamedTuple):
    x: Array
    v: Array
    p: Array
    best_values: Array  # f(p)


class ParticleSwarm(PopulationMethod):
    """Particle swarm optimization (Kennedy and Eberhart, 1995).

        v ← w·v + c₁r₁(p − x) + c₂r₂(g − x),  x ← x + v

    A particle has position x, velocity v and best position p. The swarm's best position is g, and
    r₁ and r₂ are uniform in [0, 1). The defaults are those of Clerc and Kennedy (2002).

    Attributes:
        population: the number of particles.
        spread: initial positions are within `spread` × max(1, |x|) of the start in each parameter.
        inertia: w.
        cognitive: c₁.
        social: c₂.

    Example:
        >>> import lab, objectives
        >>> lab.minimize(objectives.rastrigin(), lab.ParticleSwarm()).value < 1e-6
        True
    """

    inertia: NonNegative = 0.7298
    cognitive: NonNegative = 1.49618
    social: NonNegative = 1.49618

    def init_state(self, start: Point, key: Array) -> ParticleSwarmState:
        x = self.sample_population(flatten_parameters(start.x), key)
        return ParticleSwarmState(x, jnp.zeros_like(x), x, jnp.full(len(x), jnp.inf, x.dtype))

    def run_iteration(
        self, f: TracedObjective, state: ParticleSwarmState, key: Array
    ) -> StepResult:
        x, values = state.x, replace_nonfinite_with_inf(jax.vmap(f.evaluate_flat)(state.x))
        p = jnp.where((values < state.best_values)[:, None], x, state.p)
        best_values = jnp.minimum(values, state.best_values)
        g = p[jnp.argmin(best_values)]
        r1, r2 = jax.random.uniform(key, (2, *x.shape), x.dtype)
        v = self.inertia * state.v + self.cognitive * r1 * (p - x) + self.social * r2 * (g - x)
        return self.make_result(f, g, ParticleSwarmState(x + v, v, p, best_values))
