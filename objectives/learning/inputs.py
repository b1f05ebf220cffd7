"""Validates the arrays, lists and DataFrames passed to a model, and converts them to NumPy.

A `name` parameter is the name of the validated argument, for error messages.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lab import InputError
from lab.errors import make_unknown_name_error
from lab.problem import HostArray

MAX_CLASS_COUNT = 1000
_NON_REAL_KINDS = ("c", "m", "M")  # The dtype kinds of complex, timedelta and datetime values.


class Observations(NamedTuple):
    """A validated training set or held-out set."""

    X: HostArray  # [row, column], in the original units.
    y: HostArray  # Numeric targets, or indices into the model's `classes`.


def validate_matrix(name: str, data: ArrayLike) -> HostArray:
    """Return `data` as a 2-D array of finite floats. A vector becomes one column."""
    dtype = getattr(data, "dtype", None)
    if getattr(dtype, "kind", None) in _NON_REAL_KINDS:
        raise InputError(f"{name} must hold real numbers, not {dtype}.")
    column_dtypes = getattr(data, "dtypes", {}) if np.ndim(data) == 2 else {}
    for column, dtype in column_dtypes.items():
        if dtype.kind in _NON_REAL_KINDS:
            raise InputError(f"Column {column!r} of {name} must hold real numbers, not {dtype}.")
    try:
        values = np.asarray(data, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a table of numbers: {error}") from None
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"{name} must be a nonempty vector or matrix, not shape {values.shape}.")
    if np.ma.is_masked(data):
        values = np.where(np.ma.getmask(data), np.nan, values)
    if not (is_finite := np.isfinite(values)).all():
        index = np.argwhere(~is_finite)[0].tolist()
        raise InputError(f"{name}{index} is {values[tuple(index)]}; every number must be finite.")
    return values.reshape(len(values), -1)


def validate_vector(name: str, data: ArrayLike) -> HostArray:
    """Return a 1-D copy of `data`, which must be one column of finite numbers."""
    return _flatten_column(name, validate_matrix(name, data)).copy()


def validate_labels(name: str, data: ArrayLike) -> HostArray:
    """Return `data` as a 1-D array of numbers, booleans or strings, with no missing value."""
    import pandas as pd

    labels = _flatten_column(name, np.asarray(data))
    # In a list that also has strings, NumPy would convert NaN to "nan".
    unconverted = np.asarray(data, object) if isinstance(data, list | tuple) else labels
    if len(missing_indices := np.flatnonzero(pd.isna(unconverted))):
        raise InputError(f"{name}[{missing_indices[0]}] is missing. Every row needs a class.")
    if labels.dtype == object:
        labels = pd.Series(labels).infer_objects().to_numpy()
    return labels.astype(str) if labels.dtype == object else labels


def find_classes(name: str, y: ArrayLike) -> HostArray:
    """Return the sorted unique labels of `y`."""
    classes = np.unique(validate_labels(name, y))
    if len(classes) == 1:
        raise InputError(f"Every row of {name} is {classes[0].item()!r}. Two classes are needed.")
    is_continuous = classes.dtype.kind == "f" and len(classes) > 2 and (classes % 1).any()
    if is_continuous or len(classes) > MAX_CLASS_COUNT:
        raise InputError(
            f"{name} has {len(classes):,} distinct values, which are not classes (integers or "
            f"strings, at most {MAX_CLASS_COUNT:,}). For a continuous target, fit a linear "
            "regression."
        )
    return classes


def encode_labels(y: ArrayLike, classes: HostArray) -> HostArray:
    """Return the index in `classes` of each label of `y`."""
    labels = validate_labels("y", y)
    if not (is_known := np.isin(labels, classes)).all():
        raise InputError(
            f"y has {labels[~is_known][0].item()!r}, which is not a class of the training set: "
            f"{classes.tolist()!r:.80}."
        )
    return np.searchsorted(classes, labels).astype(np.int32)


def check_row_counts(X: HostArray, y: HostArray) -> None:
    if len(X) != len(y):
        raise InputError(f"X has {len(X):,} rows and y has {len(y):,}.")


def format_class_names(classes: HostArray) -> list[str]:
    return [f"{label:.15g}" if type(label) is float else str(label) for label in classes.tolist()]


def get_column_names(data: object) -> list[str]:
    """Return the column names of a DataFrame or a Series, or [] unless all are strings."""
    names = list(getattr(data, "columns", [getattr(data, "name", None)]))
    return names if all(isinstance(name, str) for name in names) else []


def get_series_name(data: object, default: str) -> str:
    """Return the name of a Series or of a one-column DataFrame, or `default` if it has none."""
    return next(iter(get_column_names(data)), default)


def get_choice[Choice](kind: str, name: object, choices: Mapping[str, Choice]) -> Choice:
    """Return `choices[name]`, ignoring case and treating hyphens and spaces as underscores."""
    key = str(name).lower().replace("-", "_").replace(" ", "_")
    if key not in choices:
        raise make_unknown_name_error(kind, name, choices)
    return choices[key]


def _flatten_column(name: str, values: HostArray) -> HostArray:
    if values.shape[1:] not in ((), (1,)) or not values.ndim or not values.size:
        raise InputError(f"{name} must be one column, but has shape {values.shape}.")
    return values.reshape(-1)
