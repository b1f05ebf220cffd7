"""Unique labels for the optimizers of a study."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from lab.errors import InputError
from lab.optimizers import Optimizer, OptimizerLike, as_optimizer
from lab.report import format_number
from lab.results import OptimizerInfo


def assign_labels(
    optimizers: Iterable[OptimizerLike] | Mapping[str, OptimizerLike],
    convert: Callable[[OptimizerLike], Optimizer] = as_optimizer,
) -> dict[str, Optimizer]:
    """Return the optimizers by label, each passed through `convert`."""
    is_single = isinstance(optimizers, str) or hasattr(optimizers, "init")
    if is_single or not isinstance(optimizers, Iterable):
        raise InputError("Give a list of optimizers, or a dict from labels to them.")
    if isinstance(optimizers, Mapping):
        converted, labels = list(map(convert, optimizers.values())), list(map(str, optimizers))
    else:
        converted = list(map(convert, optimizers))
        labels = [_make_label(optimizer, converted) for optimizer in converted]
    if not converted:
        raise InputError("Give at least one optimizer.")
    return dict(zip(deduplicate_labels(labels), converted, strict=True))


def deduplicate_labels(labels: Iterable[str]) -> list[str]:
    """Append " #2", " #3", … to repeated labels."""
    counts: Counter[str] = Counter()
    unique_labels = []
    for label in labels:
        counts[label] += 1
        unique_labels.append(label if counts[label] == 1 else f"{label} #{counts[label]}")
    return unique_labels


def _make_label(optimizer: Optimizer, optimizers: list[Optimizer]) -> str:
    """Return the name, with the settings that differ among the optimizers of that name."""
    same_name = [other for other in optimizers if other.name == optimizer.name]
    if len(same_name) == 1:
        return optimizer.name
    settings = [OptimizerInfo.from_optimizer(other).hyperparameters for other in same_name]
    differences = [
        # The partition shortens "a schedule: …" to "a schedule".
        f"{name.rpartition('.')[2]}={format_number(value).partition(':')[0]}"
        for name, value in OptimizerInfo.from_optimizer(optimizer).hyperparameters.items()
        if any(other.get(name) != value for other in settings)
    ]
    return f"{optimizer.name}({', '.join(differences)})" if differences else optimizer.name
