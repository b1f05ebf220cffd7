"""A real-coded genetic algorithm."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, random

from lab.optimizers.base import StepResult
from lab.optimizers.global_search.base import PopulationMethod, replace_nonfinite_with_inf
from lab.optimizers.hyperparameters import NonNegative
from lab.problem import Point, TracedObjective, flatten_parameters


class GeneticState(NamedTuple):
    individuals: Array
    initial_range: Array  # Of each parameter.


class Genetic(PopulationMethod):
    """Genetic algorithm with elitism and binary tournament selection.

    The best individual is kept, and each other one is replaced by a child of parents a and b:

        child = a + w·(b − a) + m

    Half the children use uniform crossover, where w is 0 or 1 for each gene. The others use line
    crossover, where w is one uniform number in [−`blend`, 1 + `blend`]. A mutated gene has
    m = ±R·2^(−20u²), for the initial range R and u uniform in [0, 1], so mutations cover many
    scales (after Mühlenbein and Schlierkamp-Voosen, 1993).

    Attributes:
        population: the number of individuals.
        spread: the first generation is within `spread` × max(1, |x|) of the start in each gene.
        mutations: the expected number of mutated genes per child.
        blend: how far line crossover extrapolates, relative to the distance between the parents.

    Example:
        >>> import lab, objectives
        >>> lab.minimize(objectives.rastrigin(), lab.Genetic()).value < 1e-6
        True
    """

    mutations: NonNegative = 0.5
    blend: NonNegative = 1.0

    def init_state(self, start: Point, key: Array) -> GeneticState:
        x = flatten_parameters(start.x)
        return GeneticState(self.sample_population(x, key), 2 * self.compute_initial_radius(x))

    def run_iteration(self, f: TracedObjective, state: GeneticState, key: Array) -> StepResult:
        individuals, child_count, gene_count = state.individuals, self.population - 1, f.layout.size
        values = replace_nonfinite_with_inf(jax.vmap(f.evaluate_flat)(individuals))
        # Each child needs four samples for its two tournaments, and three for each gene.
        samples = random.uniform(key, (child_count, 4 + 3 * gene_count), individuals.dtype)
        i, j = (samples[:, :4].T * self.population).astype(jnp.int32).reshape(2, 2, child_count)
        a, b = individuals[jnp.where(values[i] <= values[j], i, j)]

        u_crossover, u_mutation, u = jnp.split(2 * samples[:, 4:] - 1, 3, axis=1)
        is_line_crossover = (jnp.arange(child_count) % 2 == 0)[:, None]
        line_weight = 0.5 + (0.5 + self.blend) * u_crossover[:, :1]
        w = jnp.where(is_line_crossover, line_weight, u_crossover > 0)
        is_mutated = jnp.abs(u_mutation) < self.mutations / gene_count
        m = jnp.sign(u) * state.initial_range * jnp.exp2(-20 * u**2) * is_mutated

        best = individuals[jnp.argmin(values)]
        individuals = jnp.vstack([best, a + w * (b - a) + m])
        return self.make_result(f, best, state._replace(individuals=individuals))
