"""The JSON metadata of a comparison. The keys are part of the result file format."""

from typing import Any, NotRequired, TypedDict


class TargetMetadata(TypedDict):
    start_value: float  # f₀, the median over the starts.
    lowest: float  # f*, or else the lowest median of the tuned runs.
    resolution: float  # Smaller differences in value are ties.
    target: float
    is_minimum_known: NotRequired[bool]  # Absent from files of release 0.1.0.


class TuningMetadata(TypedDict):
    tuned: dict[str, float]
    hyperparameters: dict[str, object]
    trials: int
    ranges: dict[str, list[float]]
    edges: list[str]


class ProblemMetadata(TargetMetadata):
    """It also has the other keys of a run's `setup`."""

    name: str
    parameters: int
    options: dict[str, Any]
    entries: list[TuningMetadata]  # One for each optimizer.
