"""Queries on jaxprs: their equations, their array sizes and their fingerprints."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

import jax
import numpy as np
from jax.extend import core, linear_util

from lab.problem.layout import PyTree

_MAX_HASHED_SIZE = 1000  # A larger JAX array is immutable, so its identity stands for its bytes.


def iterate_equations(jaxpr: core.Jaxpr) -> Iterator[core.JaxprEqn]:
    """Yield every equation, including those inside calls, branches and loops."""
    for equation in jaxpr.eqns:
        yield equation
        for inner in core.jaxprs_in_params(equation.params):
            yield from iterate_equations(inner)


def bind_equation(equation: core.JaxprEqn, *operands: PyTree) -> list[PyTree]:
    """Apply the primitive of `equation` to `operands`."""
    primitive = equation.primitive
    results = primitive.bind(*operands, **primitive.get_bind_params(equation.params))
    return list(results) if primitive.multiple_results else [results]


def interpret_jaxpr(
    jaxpr: core.Jaxpr,
    inputs: Sequence[PyTree],
    apply: Callable[[core.JaxprEqn, list[PyTree]], Sequence[PyTree]],
) -> list[PyTree]:
    """Evaluate `jaxpr`, with `apply(equation, operands)` giving the outputs of each equation."""
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*jaxpr.consts, *inputs], strict=True))

    def read_atoms(atoms: Sequence[core.Var | core.Literal]) -> list[PyTree]:
        return [atom.val if isinstance(atom, core.Literal) else values[atom] for atom in atoms]

    for equation in jaxpr.eqns:
        outputs = apply(equation, read_atoms(equation.invars))
        values.update(zip(equation.outvars, outputs, strict=True))
    return read_atoms(jaxpr.outvars)


def get_shape(atom: core.Var | core.Literal) -> tuple[int, ...]:
    return getattr(atom.aval, "shape", ())


def get_max_array_size(jaxpr: core.Jaxpr) -> int:
    """Return the element count of the largest array that `jaxpr` computes."""
    outputs = (output for equation in iterate_equations(jaxpr) for output in equation.outvars)
    return max((math.prod(get_shape(output)) for output in outputs), default=1) or 1


def compute_fingerprint(jaxpr: core.Jaxpr) -> Hashable:
    """Return a value that is equal for two jaxprs only if they compute the same function.

    A jaxpr does not contain the code of a host callback, so the fingerprint of one that has a
    callback equals no other. It does not contain custom derivative rules either: to compare those,
    take the fingerprint of the derivatives' jaxpr too.
    """
    indices: dict[core.Var, int] = {}

    def describe_atom(atom: core.Var | core.Literal) -> Hashable:
        if isinstance(atom, core.Literal):
            return atom.aval, _describe_array(atom.val)
        return atom.aval, indices.setdefault(atom, len(indices))

    def describe_parameter(value: object, skip_functions: bool) -> Hashable:
        if isinstance(value, core.Jaxpr):
            return compute_fingerprint(value)
        if isinstance(value, tuple | list):
            return tuple(describe_parameter(item, skip_functions) for item in value)
        if skip_functions and (isinstance(value, linear_util.WrappedFun) or callable(value)):
            return None
        return value if isinstance(value, Hashable) else _IdentityKey(value)

    def describe_equation(equation: core.JaxprEqn) -> Hashable:
        name = equation.primitive.name
        if name.endswith("callback"):
            return object()
        atoms = tuple(map(describe_atom, [*equation.invars, *equation.outvars]))
        has_rules = name.startswith(("custom_jvp", "custom_vjp"))
        parameters = describe_parameter(tuple(equation.params.items()), has_rules)
        return equation.primitive, atoms, parameters

    return (
        tuple(map(_describe_array, jaxpr.consts)),
        tuple(map(describe_atom, [*jaxpr.constvars, *jaxpr.invars])),
        tuple(map(describe_equation, jaxpr.eqns)),
        tuple(map(describe_atom, jaxpr.outvars)),
    )


def unwrap_key(leaf: PyTree) -> PyTree:
    """Return the integers of a `jax.random` key, and any other value unchanged."""
    is_key = isinstance(leaf, jax.Array) and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
    return jax.random.key_data(leaf) if is_key else leaf


def _describe_array(array: PyTree) -> Hashable:
    is_large = isinstance(array, jax.Array) and array.size > _MAX_HASHED_SIZE
    if is_large or isinstance(array, jax.core.Tracer):
        return _IdentityKey(array)
    with jax.core.eval_context():
        return np.asarray(unwrap_key(array)).tobytes()


@dataclass(frozen=True, eq=False)
class _IdentityKey:
    """Compares `target` by identity, and keeps it alive so that its id is not reused."""

    target: object

    def __hash__(self) -> int:
        return id(self.target)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _IdentityKey) and other.target is self.target
