"""The error that invalid input raises, and the validators that several layers share."""

import difflib
import math
import re
from collections.abc import Iterable

import numpy as np


class InputError(ValueError):
    """Raised for input that the lab cannot use. The message is one line that names the cause."""

    def __str__(self) -> str:
        # The repr of an array in the message may have several lines.
        return re.sub(r"\s*\n\s*", " ", Exception.__str__(self))


def make_unknown_name_error(kind: str, name: object, known: Iterable[str]) -> InputError:
    """Return the error for a `name` that is not in `known`, with the closest match if any."""
    choices = {choice.lower(): choice for choice in known}
    if matches := difflib.get_close_matches(str(name).lower(), choices, n=1):
        return InputError(f"Unknown {kind} {name!r}. Did you mean {choices[matches[0]]!r}?")
    listing = ", ".join(choices.values()) or "none"
    return InputError(f"Unknown {kind} {name!r}. Choose from: {listing}.")


def summarize_error(error: BaseException) -> str:
    """Return the type of `error` and the first line of its message."""
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"


def validate_float(name: str, value: object, minimum: float = -math.inf) -> float:
    """Return `value` as a finite float that is at least `minimum`."""
    try:
        array = np.asarray(value)
    except TypeError:
        raise InputError(f"{name} must be a concrete number, not a value traced by JAX.") from None
    if array.ndim or array.dtype.kind not in "iuf" or not np.isfinite(array):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    if array < minimum:
        raise InputError(f"{name} must be at least {minimum:g}, not {float(array):g}.")
    return float(array)


def validate_integer(name: str, value: object, minimum: int = 0, maximum: int = 2**31 - 2) -> int:
    """Return `value` as an int from `minimum` to `maximum`. A float such as 1e4 is accepted."""
    number = validate_float(name, value, minimum)
    if not number.is_integer():
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    if number > maximum:
        raise InputError(f"{name} must be at most {maximum:,}, not {int(number):,}.")
    return int(number)
