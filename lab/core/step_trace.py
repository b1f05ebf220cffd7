"""Traces a solver's `init` and `step` once, to validate them and to identify their code."""

import functools
from collections.abc import Hashable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend import core

from lab.core.loop import RunSpec
from lab.errors import InputError, summarize_error
from lab.limits import require_memory
from lab.optimizers import StepResult
from lab.problem import Point, PyTree, compute_fingerprint, get_max_array_size, iterate_equations


@dataclass(frozen=True, eq=False)
class SolverJaxprs:
    """The jaxprs of a solver on one objective. Traces are equal if they compute the same thing."""

    init: core.Jaxpr  # From the leaves of (spec, start) to those of the solver's state.
    step: core.Jaxpr  # From the leaves of (state, spec, x) to those of (state, result).

    @functools.cached_property
    def primitives(self) -> frozenset[str]:
        return frozenset(equation.primitive.name for equation in iterate_equations(self.step))

    @functools.cached_property
    def _fingerprint(self) -> Hashable:
        fingerprints = compute_fingerprint(self.init), compute_fingerprint(self.step)
        return frozenset([fingerprints])  # A frozenset caches its hash.

    def __hash__(self) -> int:
        return hash(self._fingerprint)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SolverJaxprs) and self._fingerprint == other._fingerprint


def trace_step(spec: RunSpec) -> SolverJaxprs:
    """Trace the solver of `spec`, or raise an `InputError` that says why it cannot run."""

    def evaluate_start(spec: RunSpec, x: Array) -> Point:
        f = spec.get_minibatch_objective(jnp.int32(0))
        return f.evaluate_point(f.layout.unflatten(x))

    def init(spec: RunSpec, x: Array) -> PyTree:
        return spec.optimizer.as_solver().init(evaluate_start(spec, x), jnp.asarray(spec.seed))

    def step(state: PyTree, spec: RunSpec, x: Array) -> tuple[PyTree, StepResult]:
        f = spec.get_minibatch_objective(jnp.int32(0))
        result = spec.optimizer.as_solver().step(f, evaluate_start(spec, x), state)
        return result.state, result._replace(state=None)

    layout, name = spec.objective.layout, spec.optimizer.name
    x = jax.ShapeDtypeStruct((layout.size,), layout.dtype)
    try:
        init_jaxpr, state = jax.make_jaxpr(init, return_shape=True)(spec, x)
        trace = SolverJaxprs(init_jaxpr, jax.make_jaxpr(step)(state, spec, x))
    except InputError:
        raise
    except jax.errors.ConcretizationTypeError as error:
        raise InputError(
            f"{name} needs a plain number where it gets a traced one. In a rule or a "
            "schedule, use jnp.where for `if` and jax.numpy for math. Sizes cannot be swept, and "
            "optax.inject_hyperparams needs them in static_args."
        ) from error
    except Exception as error:
        raise InputError(f"{name} fails on its first step. {summarize_error(error)}") from error
    size = max(map(get_max_array_size, (trace.step, spec.objective.program.jaxpr)))
    require_memory(
        size * layout.dtype.itemsize,
        f"One step of {name} computes an array of {size:,} numbers, which",
        "Use an optimizer that forms no matrix or population, such as LBFGS, or a smaller problem.",
    )
    return trace
