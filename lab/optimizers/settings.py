"""Frozen, validated settings. They are pytrees, so that new float values do not recompile."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self, dataclass_transform, get_type_hints

import jax
import numpy as np

from lab.errors import InputError, make_unknown_name_error
from lab.optimizers.hyperparameters import validate_setting

_STATIC_TYPES = (int, str, tuple, np.dtype, type(None))
_DATA_TYPES = (float, int, str, type(None), np.ndarray, np.generic, np.dtype, jax.Array)


@dataclass_transform(frozen_default=True)
class Settings:
    """A base class whose subclasses become frozen dataclasses and pytrees.

    Floats, arrays and nested settings are the children of the pytree. Integers, booleans, strings,
    tuples, callables and None are static: they are part of the compiled program.
    """

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, repr=False, init="__init__" not in vars(cls))(cls)
        for field in dataclasses.fields(cls):  # type: ignore[arg-type]
            if any(inspect.isfunction(getattr(base, field.name, None)) for base in cls.__bases__):
                raise InputError(
                    f"The field {field.name!r} of {cls.__name__} would hide the method of that "
                    "name. Rename the field."
                )
        jax.tree_util.register_pytree_with_keys(cls, _flatten, functools.partial(_unflatten, cls))

    def __new__(cls, *_: object, **settings: object) -> Self:
        field_types = _get_field_types(cls)
        for name in settings:
            if name not in field_types:
                raise make_unknown_name_error(f"{cls.__name__} hyperparameter", name, field_types)
        return cls._allocate()

    @classmethod
    def _allocate(cls) -> Self:
        """Return an instance with no attributes."""
        return object.__new__(cls)

    def __post_init__(self) -> None:
        for name, annotation in _get_field_types(type(self)).items():
            vars(self)[name] = validate_setting(name, getattr(self, name), annotation)

    @property
    def name(self) -> str:
        """The name in results and in error messages."""
        return type(self).__name__

    @property
    def hyperparameters(self) -> dict[str, Any]:
        """Every setting by name, defaults included."""
        return {name: getattr(self, name) for name in _get_field_types(type(self))}

    @property
    def has_user_code(self) -> bool:
        """Whether tracing may run code from outside `lab`, which can read mutable globals.

        If False, the pytree structure determines the trace. Only types are examined: this class
        and those of nested settings must be defined in `lab`, and all other settings must be data.
        """
        return not type(self).__module__.startswith("lab.") or any(
            value.has_user_code if isinstance(value, Settings) else not _is_data(value)
            for value in vars(self).values()
        )

    def replace(self, **settings: object) -> Self:
        """Return a validated copy with some settings changed.

        Args:
            **settings: The new values, by name.

        Returns:
            An instance of the same class.

        Raises:
            InputError: A name is unknown, or a value is out of range.

        Example:
            >>> import lab
            >>> lab.Adam().replace(b1=0.8).b1
            0.8
        """
        return type(self)(**vars(self) | settings)

    def replace_unchecked(self, **settings: object) -> Self:
        """Return a copy with `settings`, without validating their names or values."""
        copy = self._allocate()
        vars(copy).update(vars(self) | settings)
        return copy

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.hyperparameters.items())
        return f"{self.name}({settings})"


class _AuxiliaryData(NamedTuple):
    child_names: tuple[str, ...]
    static_items: tuple[tuple[str, object], ...]


def _resolve_field_types(cls: type) -> dict[str, object]:
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls)}


_get_field_types: Callable[[type], dict[str, object]] = functools.cache(_resolve_field_types)


def _is_data(value: object) -> bool:
    return isinstance(value, _DATA_TYPES) and not callable(value)


def _is_static(value: object) -> bool:
    return not isinstance(value, Settings) and (callable(value) or isinstance(value, _STATIC_TYPES))


def _flatten(settings: Settings) -> tuple[list[tuple[object, object]], _AuxiliaryData]:
    children = dict(sorted(vars(settings).items()))
    static = [(name, children.pop(name)) for name in list(children) if _is_static(children[name])]
    keyed_children = [(jax.tree_util.GetAttrKey(name), value) for name, value in children.items()]
    return keyed_children, _AuxiliaryData(tuple(children), tuple(static))


def _unflatten(cls: type[Settings], data: _AuxiliaryData, children: Iterable[object]) -> Settings:
    """Rebuild an instance without validation, since JAX may pass placeholders as children."""
    settings = cls._allocate()
    vars(settings).update(data.static_items, **dict(zip(data.child_names, children, strict=True)))
    return settings
