"""The result of several optimizers from one start."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from lab.core import Status
from lab.errors import InputError, make_unknown_name_error
from lab.execution import Outcome
from lab.results.messages import format_count, format_status_counts
from lab.results.ranking import rank_runs
from lab.results.run import AnimatedResult, Run, deserialize_runs
from lab.storage import Contents


class _UnknownLabelError(InputError, KeyError):
    """Also a `KeyError`, which `Mapping.get` and the `in` operator catch."""

    __str__ = InputError.__str__


class Race(AnimatedResult, Mapping[str, Run]):
    """The result of `race`: a mapping from each optimizer's label to its `Run`.

    Args:
        runs: runs with distinct labels that share one context.

    Example:
        >>> race = lab.race(lambda x: x**2, {"slow": lab.GD(0.1), "fast": lab.GD(0.5)}, 1.0)
        >>> race["slow"].status, race.best().label
        ('minimum', 'fast')
    """

    kind = "race"

    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = {run.label: run for run in runs}
        self.context = runs[0].context

    def __getitem__(self, label: str) -> Run:
        if label not in self._runs:
            raise _UnknownLabelError(*make_unknown_name_error("label", label, self._runs).args)
        return self._runs[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._runs)

    def __len__(self) -> int:
        return len(self._runs)

    def best(self) -> Run:
        """Select the best run.

        Returns:
            The run with the lowest value. Among runs that reached the target or the same lowest
            minimum, it is the one with the fewest steps. It has diverged only if all runs have.
        """
        runs = self._list_runs()
        outcomes = Outcome(*map(np.stack, zip(*(run.outcome for run in runs), strict=True)))
        return runs[int(rank_runs(outcomes)[0])]

    @property
    def title(self) -> str:
        return f"Race on {self.setup['objective']}"

    @property
    def summary(self) -> str:
        best, status_codes = self.best(), [run.status_code for run in self.values()]
        if best.status in (Status.MINIMUM, Status.TARGET):
            goal = "the target" if best.status is Status.TARGET else "the lowest minimum found"
            labels = " and ".join(
                run.label
                for run in self.values()
                if (run.status, run.steps) == (best.status, best.steps)
                and np.allclose(run.outcome.x, best.outcome.x, rtol=1e-3, atol=0)
            )
            headline = f"{labels} reached {goal} first, in {format_count(best.steps, 'step')}."
        elif Status.MINIMUM.code in status_codes:
            headline = f"{best.label} has the lowest value, {best.value:.6g}, but not at a minimum."
        else:
            headline = "No optimizer reached a minimum."
        return f"{headline} {format_status_counts(status_codes)}"

    def get_rows(self) -> list[dict[str, Any]]:
        return [row for run in self.values() for row in run.get_rows()]

    def get_notes(self) -> dict[str, str]:
        return {label: run.message for label, run in self.items()}

    def _list_runs(self) -> list[Run]:
        return list(self.values())

    def get_json_fields(self) -> dict[str, Any]:
        return {"runs": [run.get_json_fields() for run in self.values()]}

    @classmethod
    def deserialize(cls, contents: Contents) -> Self:
        return cls(deserialize_runs(contents))
