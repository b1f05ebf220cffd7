"""Counts the evaluations of f inside an optax update, such as a line search's or Sophia's."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.ad_checkpoint import checkpoint_name
from jax.extend import core

from lab.optimizers.base import EvaluationCounts
from lab.optimizers.optax_adapter.extra_args import ScalarFunction
from lab.problem import PyTree
from lab.problem.jaxprs import bind_equation, get_shape, interpret_jaxpr, iterate_equations

type Arrays = list[jax.Array]
type Atoms = Sequence[core.Var | core.Literal]
type Counts = list[jax.Array | int]  # One for each tag.

# The tags that mark a call of f, indexed by the number of times that the call is differentiated.
_TAGS = ("lab.value", "lab.gradient", "lab.hessian_product")


class _CountedOutputs(NamedTuple):
    outputs: Arrays
    counts: jax.Array


def count_evaluations(
    function: Callable[[ScalarFunction], PyTree], f: ScalarFunction
) -> tuple[PyTree, EvaluationCounts]:
    """Return `function(f)`, and the evaluations of `f` that it executes.

    Calls inside `lax.cond` and loops are counted once per execution, not once per trace.
    """
    jaxpr, shapes = jax.make_jaxpr(
        lambda: function(lambda x: _add_tag(f(x), derivative_order=0)), return_shape=True
    )()
    outputs, (value_count, gradient_count, hvp_count) = _evaluate_and_count(jaxpr, [])
    counts = EvaluationCounts(value_count + gradient_count, gradient_count, hvp=hvp_count)
    return jax.tree.unflatten(jax.tree.structure(shapes), outputs), counts


def _add_tag(value: jax.Array, derivative_order: int) -> jax.Array:
    """Return `value`, adding one `name` primitive to the trace under any transformation."""

    @jax.custom_jvp
    def identity(value: jax.Array) -> jax.Array:
        return jnp.asarray(checkpoint_name(value, _TAGS[min(derivative_order, 2)]))

    identity.defjvp(lambda xs, dxs: (_add_tag(xs[0], derivative_order + 1), dxs[0]))
    return identity(value)


def _is_tag(equation: core.JaxprEqn) -> bool:
    return equation.primitive.name == "name" and equation.params["name"] in _TAGS


def _evaluate_and_count(jaxpr: core.Jaxpr, inputs: Arrays) -> tuple[Arrays, Counts]:
    """Evaluate `jaxpr`. Return its outputs, and the number of times that each tag was executed."""
    totals: Counts = [0] * len(_TAGS)

    def apply_equation(equation: core.JaxprEqn, operands: Arrays) -> Arrays:
        outputs, counts = _apply_and_count(equation, operands)
        totals[:] = [total + count for total, count in zip(totals, counts, strict=True)]
        return outputs

    return interpret_jaxpr(jaxpr, inputs, apply_equation), totals


def _apply_and_count(equation: core.JaxprEqn, inputs: Arrays) -> tuple[Arrays, Counts]:
    primitive, params = equation.primitive, equation.params
    if _is_tag(equation):  # Under `vmap`, one tag represents a batch of calls.
        return inputs, [jnp.size(inputs[0]) * (tag == params["name"]) for tag in _TAGS]
    bodies = list(core.jaxprs_in_params(params))
    if not any(_is_tag(inner) for body in bodies for inner in iterate_equations(body)):
        return bind_equation(equation, *inputs), [0] * len(_TAGS)

    def evaluate_body(body: core.Jaxpr, operands: Arrays) -> _CountedOutputs:
        outputs, counts = _evaluate_and_count(body, operands)
        return _CountedOutputs(outputs, jnp.array(counts, int))

    if primitive.name == "cond":
        branches = [functools.partial(evaluate_body, body) for body in params["branches"]]
        outputs, counts = lax.switch(inputs[0], branches, inputs[1:])
    elif primitive.name == "while":
        body_start = params["cond_nconsts"]
        carry_start = body_start + params["body_nconsts"]
        cond_constants, body_constants = inputs[:body_start], inputs[body_start:carry_start]

        def should_continue(carry: _CountedOutputs) -> jax.Array:
            return evaluate_body(params["cond_jaxpr"], cond_constants + carry.outputs).outputs[0]

        def run_iteration(carry: _CountedOutputs) -> _CountedOutputs:
            result = evaluate_body(params["body_jaxpr"], body_constants + carry.outputs)
            return result._replace(counts=carry.counts + result.counts)

        initial = _CountedOutputs(inputs[carry_start:], jnp.zeros(len(_TAGS), int))
        outputs, counts = lax.while_loop(should_continue, run_iteration, initial)
    elif primitive.name == "scan":
        # The inputs are constants, carries and scanned arrays. Only the last lose an axis.
        (body,) = bodies
        carry_end = _count_equal_shapes(equation.invars, body.invars)
        carry_count = _count_equal_shapes(equation.outvars, body.outvars)
        constants, scanned = inputs[: carry_end - carry_count], inputs[carry_end:]

        def run_scan_step(carry: Arrays, row: Arrays) -> tuple[Arrays, _CountedOutputs]:
            outputs, counts = evaluate_body(body, constants + carry + row)
            return outputs[:carry_count], _CountedOutputs(outputs[carry_count:], counts)

        carry = inputs[len(constants) : carry_end]
        carry, rows = lax.scan(run_scan_step, carry, scanned, params["length"], params["reverse"])
        outputs, counts = carry + rows.outputs, rows.counts.sum(axis=0)
    else:  # A call: `jit`, `checkpoint` or a function with a custom derivative.
        return _evaluate_and_count(bodies[0], inputs)
    return outputs, list(counts)


def _count_equal_shapes(outer: Atoms, inner: Atoms) -> int:
    return sum(get_shape(a) == get_shape(b) for a, b in zip(outer, inner, strict=True))
