"""Base classes of the global methods: random keys, the best point so far, and populations."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array, random

from lab.errors import InputError, validate_integer
from lab.optimizers.acceptance import tree_where
from lab.optimizers.base import EvaluationCounts, Solver, StepResult
from lab.optimizers.hyperparameters import NonNegative
from lab.problem import Point, PyTree, TracedObjective

_PRNG_IMPLEMENTATION = "philox4x32"  # It compiles five times faster than JAX's default.
_MAX_POPULATION_ENTRY_COUNT = 10**8


class GlobalMethodState(NamedTuple):
    key_data: Array  # Incremented at each step, which gives Philox an independent key.
    search_state: PyTree


class GlobalMethod(Solver):
    is_global: ClassVar[bool] = True
    advice: ClassVar[str] = "Try another start."

    @abstractmethod
    def init_state(self, start: Point, key: Array) -> PyTree: ...

    @abstractmethod
    def run_iteration(self, f: TracedObjective, state: PyTree, key: Array) -> StepResult:
        """Return the lowest point of one iteration, with the new state and the counts."""

    def init(self, start: Point, seed: Array) -> GlobalMethodState:
        init_key, step_key = random.split(random.key(seed, impl=_PRNG_IMPLEMENTATION))
        return GlobalMethodState(random.key_data(step_key), self.init_state(start, init_key))

    def step(self, f: TracedObjective, current: Point, state: GlobalMethodState) -> StepResult:
        key = random.wrap_key_data(state.key_data, impl=_PRNG_IMPLEMENTATION)
        result = self.run_iteration(f, state.search_state, key)
        is_lower = replace_nonfinite_with_inf(result.point.value) < current.value
        best = tree_where(is_lower, result.point, current)
        return StepResult(best, GlobalMethodState(state.key_data + 1, result.state), result.counts)


class PopulationMethod(GlobalMethod):
    """A derivative-free method whose initial population is the start and random points near it."""

    population: int = 50
    spread: NonNegative = 2.0

    uses_gradient: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_integer("population", self.population, minimum=2)

    def compute_initial_radius(self, x: Array) -> Array:
        return self.spread * jnp.maximum(1, jnp.abs(x))

    def sample_population(self, x: Array, key: Array) -> Array:
        if self.population * x.size > _MAX_POPULATION_ENTRY_COUNT:
            raise InputError(
                f"population={self.population:,} with {x.size:,} parameters exceeds the limit of "
                f"{_MAX_POPULATION_ENTRY_COUNT:,} entries. Reduce population, or use BasinHopping."
            )
        offsets = random.uniform(key, (self.population - 1, x.size), x.dtype, -1, 1)
        return jnp.vstack([x, x + self.compute_initial_radius(x) * offsets])

    def make_result(self, f: TracedObjective, best_x: Array, state: PyTree) -> StepResult:
        """The gradient at `best_x` is not counted: only the history and stop rules read it."""
        best = f.evaluate_point(f.layout.unflatten(best_x))
        return StepResult(best, state, EvaluationCounts(function=self.population))


def replace_nonfinite_with_inf(value: Array) -> Array:
    return jnp.where(jnp.isfinite(value), value, jnp.inf)
