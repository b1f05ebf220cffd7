"""Gives each seed of a comparison its own stream of an optimizer's random numbers.

An optimizer that derives its key from a hyperparameter, such as `optax.noisy_sgd(key=0)`, draws
the same numbers in every run. Its scores would be repeated measurements of one sample of the noise,
and the sign test requires independent samples.
"""

from collections.abc import Sequence
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import core

from lab.core import DataSource, RunSpec, TerminationCriteria, trace_step
from lab.errors import InputError
from lab.optimizers import Optax, Optimizer, Rule, Solver, StepResult
from lab.problem import Point, PyTree, TracedObjective
from lab.problem.jaxprs import bind_equation, interpret_jaxpr, iterate_equations

_SAMPLING_PRIMITIVES = frozenset({"random_bits", "random_gamma"})


class ReseededOptimizer(Solver):
    """`optimizer`, with a seed for the run folded into every key from which a step samples."""

    optimizer: Optimizer

    @property
    def name(self) -> str:
        return self.optimizer.name

    @property
    def has_static_settings(self) -> bool:
        return self.optimizer.has_static_settings

    def with_swept_values(self, **values: object) -> Self:
        return self.replace_unchecked(optimizer=self.optimizer.with_swept_values(**values))

    def init(self, start: Point, seed: jax.Array) -> PyTree:
        # Hash the hyperparameters too, so that the trials of one seed have independent noise.
        key = jax.random.key(seed)
        for leaf in jax.tree.leaves(self.optimizer):
            key = jax.random.fold_in(key, jnp.sum(leaf).astype(jnp.float32).view(jnp.uint32))
        return self.optimizer.as_solver().init(start, seed), jax.random.bits(key, dtype=jnp.uint32)

    def step(self, f: TracedObjective, current: Point, state: PyTree) -> StepResult:
        inner_state, seed = state
        solver = self.optimizer.as_solver()
        make_jaxpr = jax.make_jaxpr(lambda: solver.step(f, current, inner_state), return_shape=True)
        jaxpr, shapes = make_jaxpr()
        outputs = _evaluate_with_seed(jaxpr, [], seed)
        step: StepResult = jax.tree.unflatten(jax.tree.structure(shapes), outputs)
        return step._replace(state=(step.state, seed))


def reseed_optimizer(optimizer: Optimizer, f: TracedObjective) -> Optimizer:
    """Wrap a rule or an optax optimizer that calls `jax.random`, and return any other as it is.

    A step also evaluates `f`, so nothing is wrapped if `f` samples: new keys would change `f`.
    """
    if not isinstance(optimizer, Rule | Optax) or _has_sampling(f.program.jaxpr):
        return optimizer
    spec = RunSpec(f, DataSource(), optimizer, TerminationCriteria(steps=1), seed=np.uint32(0))
    try:
        trace = trace_step(spec)
    except InputError:  # The first run raises it again, with the label and the problem's name.
        return optimizer
    is_stochastic = _has_sampling(trace.step) or _has_sampling(trace.init)
    return ReseededOptimizer(optimizer) if is_stochastic else optimizer


def _has_sampling(jaxpr: core.Jaxpr) -> bool:
    primitives = (equation.primitive.name for equation in iterate_equations(jaxpr))
    return not _SAMPLING_PRIMITIVES.isdisjoint(primitives)


def _evaluate_with_seed(
    jaxpr: core.Jaxpr, arguments: Sequence[jax.Array], seed: jax.Array
) -> list[jax.Array]:
    """Evaluate `jaxpr`, with `seed` folded into the key operands of each equation that samples."""

    def apply_equation(equation: core.JaxprEqn, operands: list[jax.Array]) -> list[jax.Array]:
        if not _has_sampling(jaxpr.replace(eqns=[equation])):
            return bind_equation(equation, *operands)
        if equation.primitive is core.primitives.jit_p:  # It may create its own keys.
            return _evaluate_with_seed(equation.params["jaxpr"], operands, seed)
        return bind_equation(equation, *(_fold_seed(operand, seed) for operand in operands))

    return interpret_jaxpr(jaxpr, arguments, apply_equation)


def _fold_seed(operand: jax.Array, seed: jax.Array) -> jax.Array:
    """Fold `seed` into each element of an array of keys, and return any other array unchanged."""
    if not jnp.issubdtype(jax.typeof(operand).dtype, jax.dtypes.prng_key):
        return operand
    keys = jax.vmap(jax.random.fold_in, (0, None))(operand.ravel(), seed)
    return keys.reshape(operand.shape)
