"""Names a built optax transformation, and recovers its settings, from the trace of its update.

Tracing an optax factory with a distinct value for each setting shows which literal is which
setting. Settings are reported only if that factory, given them, reproduces the trace.

Only the traces of optax's own factories are cached. The transformation is traced on every call,
because it may contain user code that reads a mutable global.
"""

import contextlib
import functools
import inspect
import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.extend import core

from lab.optimizers.optax_adapter.extra_args import call_update, make_extra_args
from lab.optimizers.optax_adapter.iterates import init_params, trace_init
from lab.problem import Point, PyTree, get_shape

type Factory = Callable[..., optax.GradientTransformation]
type Setting = bool | float | optax.Schedule

_COMBINATORS = ("chain", "named_chain", "with_extra_args_support")
_SCALINGS = ("scale", "scale_by_schedule")
_PARAMS_SHAPE = (2, 3)
_PLACEHOLDER_SCHEDULE = optax.constant_schedule(1.0)
_MOMENTUM_SGD = functools.partial(optax.sgd, momentum=0.9)
_NESTEROV_SGD = functools.partial(optax.sgd, momentum=0.9, nesterov=True)


class TransformationInfo(NamedTuple):
    name: str
    settings: dict[str, Setting]


class _ChainMember(NamedTuple):
    """One transformation of a chain, and the equations of its update."""

    name: str
    equations: list[core.JaxprEqn]

    def has_same_primitives(self, other: "_ChainMember") -> bool:
        if self.name in _SCALINGS and other.name in _SCALINGS:
            return True
        first, second = ([eqn.primitive for eqn in member.equations] for member in (self, other))
        return self.name == other.name and first == second

    @property
    def literals(self) -> list[float]:
        """One entry for each operand, which is NaN unless the operand is a scalar literal."""
        operands = (atom for equation in self.equations for atom in equation.invars)
        return [
            float(atom.val) if isinstance(atom, core.Literal) and not np.ndim(atom.val) else np.nan
            for atom in operands
        ]


class _FactoryTrace(NamedTuple):
    """A factory, traced with a distinct sentinel value for each float setting."""

    name: str
    factory: Factory
    sentinels: dict[str, float]
    members: list[_ChainMember]


@functools.cache
def list_factories() -> dict[str, Factory]:
    """Return optax's optimizer factories by name, those of `contrib` last."""
    return {
        prefix + name: value
        for prefix, module in (("", optax), ("contrib.", optax.contrib))
        for name, value in vars(module).items()
        if (inspect.isfunction(value) or isinstance(value, functools.partial))
        and not name.startswith("scale_by")
        and {"learning_rate", "max_learning_rate"} & inspect.signature(value).parameters.keys()
    }


def identify_transformation(transformation: optax.GradientTransformation) -> TransformationInfo:
    """Return the name of the factory that built `transformation`, or else of its chain's members.

    Stateless members, such as clipping, may precede the factory's: `optax(clip + adam)`.
    """
    try:
        state_types = _get_state_types(transformation)
        jaxpr, members = _trace_update(transformation)
    except Exception:  # It needs parameters of a particular structure, as a mask does.
        scope = _get_outer_scope(getattr(transformation.update, "__qualname__", ""))
        return TransformationInfo(f"optax({scope})", {})
    member_names = [member.name for member in members]
    best, best_score = TransformationInfo(_join_names(member_names), {}), (0, False)
    for reference in _iterate_factory_traces(state_types):
        length = len(reference.members)
        prefix, suffix = member_names[:-length], members[-length:]
        matches = map(_ChainMember.has_same_primitives, reference.members, suffix)
        if length > len(members) or not all(matches):
            continue
        settings = _recover_settings(reference, jaxpr, suffix)
        if (score := (length, bool(settings))) > best_score:
            name = _join_names([*prefix, reference.name]) if prefix else f"optax.{reference.name}"
            best, best_score = TransformationInfo(name, settings), score
        if settings and not prefix:
            break
    # A setting that is a tracer has no literal, and was recovered as NaN.
    return best._replace(settings={name: x for name, x in best.settings.items() if x == x})


def _recover_settings(
    reference: _FactoryTrace, jaxpr: core.Jaxpr, members: list[_ChainMember]
) -> dict[str, Setting]:
    """Return the settings with which `reference.factory` reproduces `members`, or {}."""
    recovered: dict[str, Setting] = {}
    for expected, member in zip(reference.members, members, strict=True):
        for name, sentinel in reference.sentinels.items():
            if len(indices := np.flatnonzero(np.abs(expected.literals) == sentinel)):
                if member.name == "scale_by_schedule":
                    recovered[name] = _extract_schedule(jaxpr, member)
                elif len(member.literals) == len(expected.literals):
                    sign = np.sign(expected.literals[indices[0]])
                    recovered.setdefault(name, float(sign * member.literals[indices[0]]))
    settings = {name: recovered[name] for name in reference.sentinels if name in recovered}
    # Schedules are not compared, so one placeholder replaces them all in the cache key.
    required = {"learning_rate": 1.0} if "learning_rate" in reference.sentinels else {}
    arguments = {name: _PLACEHOLDER_SCHEDULE if callable(x) else x for name, x in settings.items()}
    rebuilt = _trace_factory(reference.factory, **required | arguments)
    is_reproduced = len(rebuilt) == len(members) and all(
        member.name == "scale_by_schedule"
        or np.array_equal(member.literals, other.literals, equal_nan=True)
        for member, other in zip(members, rebuilt, strict=True)
    )
    if reference.factory is _NESTEROV_SGD:
        settings["nesterov"] = True
    return settings if is_reproduced else {}


def _join_names(names: list[str]) -> str:
    short_names = (name.removeprefix("scale_by_") for name in names if name not in _SCALINGS)
    return f"optax({' + '.join(dict.fromkeys(short_names)) or 'custom'})"


def _get_outer_scope(qualified_name: str) -> str:
    """Return `clip` for `clip.<locals>.update_fn`, and `MultiSteps` for `MultiSteps.update`."""
    scope, separator, _ = qualified_name.partition(".")
    return scope if separator else "custom"


def _make_params() -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(_PARAMS_SHAPE, jax.dtypes.canonicalize_dtype(float))


def _get_state_types(transformation: optax.GradientTransformation) -> frozenset[type]:
    """Return the classes of the states in a chain, without those of stateless members."""
    # Lookahead logs a warning for plain parameters. Other transformations accept any pytree.
    state = trace_init(transformation, optax.LookaheadParams.init_synced(_make_params()))
    nodes = jax.tree.leaves(state, is_leaf=lambda node: type(node) is not tuple)
    types = {type(node) for node in nodes if jax.tree.leaves(node)}
    return frozenset(types - {optax.ScaleByScheduleState})


def _trace_update(
    transformation: optax.GradientTransformation,
) -> tuple[core.Jaxpr, list[_ChainMember]]:
    def update(x: jax.Array, state: PyTree, params: PyTree) -> PyTree:
        extra_args = make_extra_args(jnp.sum, Point(x, x[0, 0], x))
        return call_update(transformation, x, state, params, extra_args)

    params = init_params(transformation, _make_params())
    jaxpr = jax.make_jaxpr(update)(_make_params(), trace_init(transformation, params), params)
    groups = itertools.groupby(jaxpr.eqns, _get_member_name)
    return jaxpr, [_ChainMember(name, list(equations)) for name, equations in groups if name]


def _get_member_name(equation: core.JaxprEqn) -> str:
    """Return the name of the chain member that emitted `equation`, or "" if none did."""
    frames = getattr(equation.source_info.traceback, "frames", ())
    callers = [frame.function_name for frame in frames]
    if call_update.__name__ not in callers:
        return ""
    scopes = map(_get_outer_scope, reversed(callers[: callers.index(call_update.__name__)]))
    name = next(scope for scope in scopes if scope not in _COMBINATORS)
    rule_name = str(equation.source_info.name_stack).partition("/")[0]  # See `Rule.update`.
    return rule_name if rule_name.isidentifier() else name


def _extract_schedule(jaxpr: core.Jaxpr, member: _ChainMember) -> optax.Schedule:
    """Return the factor of a `scale_by_schedule` member, as a function of the step count."""
    index, product = next(
        (index, equation)
        for index, equation in enumerate(member.equations)
        if get_shape(equation.outvars[0]) == _PARAMS_SHAPE
    )
    factor = jaxpr.replace(eqns=member.equations[:index], outvars=product.invars[:1])

    def schedule(count: jax.typing.ArrayLike) -> jax.Array:
        # These equations read only one input, the member's count.
        inputs = [jnp.asarray(count, jnp.int32)] * len(factor.invars)
        return jnp.abs(jax.core.eval_jaxpr(factor, factor.consts, *inputs)[0])

    return schedule


def _iterate_factory_traces(state_types: frozenset[type]) -> Iterator[_FactoryTrace]:
    """Yield the traces of each factory whose state has these types.

    A setting whose default is zero may add a member, so it is traced at zero and at a sentinel.
    """
    factories: list[tuple[str, Factory]] = [("sgd", _MOMENTUM_SGD), ("sgd", _NESTEROV_SGD)]
    for name, factory in [*factories, *list_factories().items()]:
        if _get_factory_state_types(factory) == state_types:
            for include_zeros in (False, True):
                sentinels = _make_sentinels(factory, include_zeros)
                if members := _trace_factory(factory, **sentinels):
                    yield _FactoryTrace(name, factory, sentinels, members)


@functools.cache
def _get_factory_state_types(factory: Factory) -> frozenset[type] | None:
    """Return None for a factory that has a required argument other than the learning rate."""
    with contextlib.suppress(TypeError), warnings.catch_warnings(action="ignore"):
        return _get_state_types(factory(**_make_sentinels(factory, include_zeros=False)))
    return None


@functools.lru_cache(maxsize=512)
@jax.core.eval_context()  # Under an outer trace, the factory's constants would become tracers.
def _trace_factory(factory: Factory, /, **settings: Setting) -> list[_ChainMember]:
    """Return the members of `factory(**settings)`, or [] if it rejects the settings."""
    with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
        return _trace_update(factory(**settings))[1]
    return []


def _make_sentinels(factory: Factory, include_zeros: bool) -> dict[str, float]:
    """Return a distinct value near the default of each float setting, exact in float32."""
    parameters = inspect.signature(factory).parameters.values()
    defaults = {p.name: 0.3 if p.name == "learning_rate" else p.default for p in parameters}
    return {
        name: float(np.float32((default or 0.01) * (1 - (1 + index) / 1024)))
        for index, (name, default) in enumerate(defaults.items())
        if isinstance(default, float) and (default or include_zeros)
    }
