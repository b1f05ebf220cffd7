"""The ranges over which hyperparameters are tuned."""

import inspect
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from lab.errors import InputError, make_unknown_name_error, validate_float
from lab.optimizers import Optax, Optimizer

type Configuration = dict[str, float]  # A value for each tuned hyperparameter.
type SearchSpace = Mapping[str, Any]  # Each value is (low, high), or a dict of such pairs.

LEARNING_RATE = "learning_rate"
SEARCH_SPACE = MappingProxyType(
    dict.fromkeys(("momentum", "b1", "beta", "decay", "rho"), (0.5, 0.99)) | {"b2": (0.9, 0.9999)}
)
_EDGE_FRACTION = 0.05


class SearchRange(NamedTuple):
    low: float
    high: float

    def interpolate(self, fraction: float) -> float:
        """Map `fraction` in [0, 1] to a value v in the range.

        The map is linear in ln(1 − v) if the range is within [0.5, 1), in ln v if the range is
        positive and spans a factor of at least 10, and otherwise in v.
        """
        low, high = self
        if low >= 0.5 and high < 1:
            return float(1 - (1 - low) * ((1 - high) / (1 - low)) ** fraction)
        if 0 < 10 * low <= high:
            return float(low * (high / low) ** fraction)
        return float(low + (high - low) * fraction)

    def is_at_edge(self, value: float) -> bool:
        return not self.interpolate(_EDGE_FRACTION) < value < self.interpolate(1 - _EDGE_FRACTION)


def resolve_ranges(
    optimizers: Mapping[str, Optimizer], space: SearchSpace | None
) -> dict[str, dict[str, SearchRange]]:
    """Return the validated ranges, by optimizer label and then by hyperparameter."""
    space = SEARCH_SPACE if space is None else space
    if not isinstance(space, Mapping):
        raise InputError('space must be a dict, such as {"b1": (0.5, 0.99)}.')
    shared = {name: bounds for name, bounds in space.items() if name not in optimizers}
    known = {name for optimizer in optimizers.values() for name in optimizer.hyperparameters}
    for name in shared.keys() - known - SEARCH_SPACE.keys():
        raise make_unknown_name_error("hyperparameter or label", name, [*known, *optimizers])
    ranges = {}
    for label, optimizer in optimizers.items():
        bounds = {name: shared[name] for name in shared if _is_tunable(optimizer, name)}
        if not isinstance(own_bounds := space.get(label, {}), Mapping):
            raise InputError(f'space[{label!r}] must be a dict, such as {{"b1": (0.5, 0.99)}}.')
        bounds.update(own_bounds)
        ranges[label] = {name: _validate_range(optimizer, name, bounds[name]) for name in bounds}
    return ranges


def _is_tunable(optimizer: Optimizer, name: str) -> bool:
    """Whether `name` is the learning rate, or a float hyperparameter that has its default value."""
    if name == LEARNING_RATE:
        return optimizer.has_rate
    value = optimizer.hyperparameters.get(name)
    if isinstance(optimizer, Optax):
        return isinstance(value, float) and name not in optimizer.given_settings
    parameter = inspect.signature(type(optimizer).__init__).parameters.get(name)
    return isinstance(value, float) and parameter is not None and value == parameter.default


def _validate_range(optimizer: Optimizer, name: str, bounds: tuple[float, float]) -> SearchRange:
    if np.shape(bounds) != (2,):
        raise InputError(f"The range of {name} must be (low, high), not {bounds!r:.40}.")
    low, high = (validate_float(f"A bound of the range of {name}", bound) for bound in bounds)
    if low >= high:
        raise InputError(f"The range of {name} must have low < high, not ({low:g}, {high:g}).")
    for bound in (low, high):
        if not isinstance(optimizer.replace(**{name: bound}).hyperparameters[name], float):
            raise InputError(f"{name} is not a float, so pass one optimizer for each value.")
    return SearchRange(low, high)
