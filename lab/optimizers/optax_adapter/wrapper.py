"""The optimizer that wraps an optax transformation or its factory."""

import functools
import inspect
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.core import Tracer

from lab.errors import InputError, make_unknown_name_error, summarize_error
from lab.optimizers.hyperparameters import Decay, NonNegative, Rate, validate_setting
from lab.optimizers.optax_adapter.extra_args import call_update
from lab.optimizers.optax_adapter.identification import Factory, identify_transformation
from lab.optimizers.optax_adapter.solver import TransformationOptimizer
from lab.problem import PyTree

# The settings that have the same meaning and range in every optax factory.
_ANNOTATIONS = {"learning_rate": Rate, "b1": Decay, "b2": Decay, "momentum": NonNegative}
# Prefixes the attribute that stores a setting, so that a setting named `init` hides no method.
_ATTRIBUTE_PREFIX = "setting:"


@dataclass(frozen=True)
class _Builder:
    """Returns the transformation for given settings. As a callable, it is a static setting."""

    source: Factory | optax.GradientTransformation
    # For a built transformation, the recovered settings. They follow from `source`.
    defaults: Mapping[str, object] = field(compare=False)

    def __call__(self, /, **settings: object) -> optax.GradientTransformation:
        return self.source(**settings) if callable(self.source) else self.source


class Optax(TransformationOptimizer):
    """An optax optimizer: a factory with its settings, or a transformation that is already built.

    `Optax(optax.adam, learning_rate=0.1)` compiles once for all values of its float settings.
    A built transformation such as `optax.adam(0.1)` compiles once for each value, and so does a
    factory that needs Python floats, as `optax.warmup_cosine_decay_schedule` does.

    Args:
        source: A factory such as `optax.adam`, or any object with optax's `init` and `update`.
        **settings: The keyword arguments of the factory. Floats may be tracers.

    Raises:
        InputError: A setting is unknown, missing or out of range; the factory fails, or needs a
            Python number for a traced setting; or a built transformation is given settings.

    Example:
        >>> import lab, optax
        >>> optimizer = lab.Optax(optax.lion, learning_rate=0.01)
        >>> optimizer.name, optimizer.hyperparameters["b2"]
        ('optax.lion', 0.99)
    """

    _builder: _Builder
    name: str = ""
    has_static_settings: bool = False

    def __new__(cls, /, *_: object, **settings: object) -> Self:
        """Accept any name: `__init__` validates them against the factory's signature."""
        return cls._allocate()

    def __init__(self, source: Factory | optax.GradientTransformation, /, **settings: object):
        if isinstance(source, functools.partial):
            bound = inspect.signature(source.func).bind_partial(*source.args, **source.keywords)
            source, settings = source.func, bound.arguments | settings
        if not hasattr(source, "update"):
            settings = _validate_settings(source, settings)
        elif settings:
            raise InputError(
                "The hyperparameters of a built optax optimizer cannot be changed. "
                "Pass its factory: optax.adam, not optax.adam(0.1)."
            )
        if callable(source):
            _validate_factory(source, settings)
            float_names = [name for name, value in settings.items() if isinstance(value, float)]
            name, is_static = _get_name(source), not _can_trace(source, settings, float_names)
            parameters = inspect.signature(source).parameters.values()
            defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        else:
            source = _as_transformation(source)
            (name, defaults), is_static = identify_transformation(source), False
        builder = _Builder(source, defaults)
        vars(self).update(_builder=builder, name=name, has_static_settings=is_static)
        vars(self).update(self._to_attributes(settings))

    # The settings depend on the factory, so they are not dataclass fields.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Optax) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self._builder)

    @staticmethod
    def select_required_settings(factory: object, **settings: object) -> dict[str, object]:
        """Return those of `settings` for which `factory`, if it is a factory, has no default."""
        if not callable(factory) or isinstance(factory, type):
            return {}
        parameters = inspect.signature(factory).parameters.values()
        required_names = [p.name for p in parameters if p.default is p.empty]
        return {name: value for name, value in settings.items() if name in required_names}

    @property
    def has_factory(self) -> bool:
        return callable(self._builder.source)

    @property
    def given_settings(self) -> dict[str, object]:
        """The settings that are passed to the factory, without its defaults."""
        return {
            key.removeprefix(_ATTRIBUTE_PREFIX): item.value if type(item) is _StaticFloat else item
            for key, item in vars(self).items()
            if key.startswith(_ATTRIBUTE_PREFIX)
        }

    @property
    def hyperparameters(self) -> dict[str, Any]:
        """Every setting by name. Those of a built transformation are recovered by `__init__`."""
        return {**self._builder.defaults, **self.given_settings}

    def replace(self, **settings: object) -> Self:
        return type(self)(self._builder.source, **self.given_settings | settings)

    def replace_unchecked(self, **settings: object) -> Self:
        return super().replace_unchecked(**self._to_attributes(settings))

    def init(self, params: PyTree) -> PyTree:
        return self._builder(**self.given_settings).init(params)

    def update(
        self, updates: PyTree, state: PyTree, params: PyTree = None, **extra_args: object
    ) -> tuple[PyTree, PyTree]:
        transformation = self._builder(**self.given_settings)
        return call_update(transformation, updates, state, params, extra_args)

    def _to_attributes(self, settings: Mapping[str, object]) -> dict[str, object]:
        return {
            _ATTRIBUTE_PREFIX + name: _StaticFloat(value)
            if self.has_static_settings and isinstance(value, float)
            else value
            for name, value in settings.items()
        }


class _StaticFloat(NamedTuple):
    """A float that is part of the compiled program, because `Settings` treats tuples as static."""

    value: float


def _get_name(factory: Factory) -> str:
    prefix = "optax." if getattr(factory, "__module__", "").startswith("optax") else ""
    return prefix + getattr(factory, "__name__", type(factory).__name__)


def _can_trace(factory: Factory, settings: dict[str, object], names: list[str]) -> bool:
    """Return whether `factory` succeeds when the settings in `names` are tracers."""
    values = {name: settings[name] for name in names}
    try:
        jax.eval_shape(lambda tracers: [factory(**settings | tracers), None][1], values)
    except Exception:  # A concretization error, or the factory's own type check.
        return False
    return True


def _validate_factory(factory: Factory, settings: dict[str, object]) -> None:
    """Raise InputError unless `factory(**settings)` returns a transformation."""
    # Placeholders let each traced setting be tested while the others are concrete.
    placeholders = {name: 0.5 for name, value in settings.items() if isinstance(value, Tracer)}
    factory_name = _get_name(factory)
    can_trace = functools.partial(_can_trace, factory, settings | placeholders)
    for name in placeholders:
        if not can_trace([name]) and can_trace([]):
            raise InputError(f"{factory_name} needs a Python number for {name}, not a tracer.")
    try:
        _as_transformation(factory(**settings))
    except Exception as error:
        cause = summarize_error(error)
        raise InputError(f"{factory_name} did not return an optimizer. {cause}") from error


def _validate_settings(factory: Factory, settings: dict[str, object]) -> dict[str, object]:
    """Return `settings`, with their names and values validated against the factory's signature."""
    parameters = inspect.signature(factory).parameters
    accepts_any_name = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    rate = parameters.get("learning_rate")
    if rate and rate.default is rate.empty and rate.name not in settings:
        name = getattr(factory, "__name__", "factory")
        raise InputError(f"{name} has no default learning_rate. Give one, as in {name}(0.01).")
    for name in settings:
        if name not in parameters and not accepts_any_name:
            raise make_unknown_name_error("hyperparameter", name, parameters)
    float_names = [name for name, p in parameters.items() if isinstance(p.default, float)]
    return {
        name: _validate_value(name, value, has_float_default=name in float_names)
        for name, value in settings.items()
    }


def _validate_value(name: str, value: object, has_float_default: bool) -> object:
    """Return a concrete scalar as a Python number, and an integer as a float if it means one."""
    is_traced_tuple = type(value) is tuple and any(isinstance(item, Tracer) for item in value)
    if isinstance(value, dict | list) or is_traced_tuple:
        raise InputError(
            f"{name} is not a number. Bind it inside a factory of your own, such as "
            f"lambda learning_rate: optax.adamw(learning_rate, {name}=...)."
        )
    if isinstance(value, np.ndarray | np.generic | jax.Array) and value.ndim == 0:
        if isinstance(value, Tracer):
            is_float = has_float_default or jnp.issubdtype(value.dtype, jnp.floating)
            return validate_setting(name, value, _ANNOTATIONS.get(name, float if is_float else int))
        value = value.item()
    if not isinstance(value, numbers.Real) or isinstance(value, bool):
        return value
    is_float = has_float_default or not isinstance(value, numbers.Integral)
    return validate_setting(name, value, _ANNOTATIONS.get(name, float if is_float else int))


def _as_transformation(source: optax.GradientTransformation) -> optax.GradientTransformation:
    """Return any object with `init` and `update` as optax's hashable named tuple."""
    return optax.GradientTransformation(source.init, source.update)
