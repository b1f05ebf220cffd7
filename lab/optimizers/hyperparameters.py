"""Annotations for hyperparameters, and the validation that each annotation implies."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, get_args

import jax
import numpy as np

from lab.errors import InputError, validate_float, validate_integer

type Scalar = float | jax.Array


@dataclass(frozen=True)
class _Range:
    """The floats from 0 up to, but excluding, `upper_bound`."""

    upper_bound: float = math.inf
    includes_zero: bool = True


# A float, or a schedule that maps the update count to one. Inside `Rule.rule` it is the float.
Rate = Annotated[Any, _Range()]
NonNegative = Annotated[float, _Range()]
Decay = Annotated[float, _Range(upper_bound=1)]
Positive = Annotated[float, _Range(includes_zero=False)]


def validate_setting(name: str, value: object, annotation: object) -> object:
    """Return `value` converted to the type of its field, so that `1` and `1.0` share a program.

    A traced float is returned unchanged, since its range cannot be checked.
    """
    bounds = next((item for item in get_args(annotation) if isinstance(item, _Range)), None)
    if not (bounds or annotation in (bool, int, float)) or (annotation is Rate and callable(value)):
        return value
    if isinstance(value, jax.core.Tracer):
        if annotation in (bool, int):
            raise InputError(f"{name} is static, so it must be a Python value, not a tracer.")
        if value.ndim:
            raise InputError(f"{name} must be a scalar, not a tracer of shape {value.shape}.")
        return value
    if isinstance(value, jax.Array):  # Inside `jax.jit`, a comparison with it would be traced.
        value = np.asarray(value)[()]
    if annotation is bool:
        if not isinstance(value, bool | np.bool_):
            raise InputError(f"{name} must be True or False, not {value!r}.")
        return bool(value)
    if bounds is None:
        return validate_integer(name, value) if annotation is int else validate_float(name, value)
    number = validate_float(name, value, minimum=0)
    if number >= bounds.upper_bound:
        raise InputError(f"{name} must be below {bounds.upper_bound:g}, not {number:g}.")
    if number == 0 and not bounds.includes_zero:
        raise InputError(f"{name} must be above 0.")
    return number


def get_learning_rate(rate: Scalar | Callable[[jax.Array], Scalar], count: jax.Array) -> Scalar:
    """Return the learning rate after `count` updates. `rate` is a number or a schedule."""
    return rate(count) if callable(rate) else rate
