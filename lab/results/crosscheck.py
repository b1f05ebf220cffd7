"""The result of `crosscheck`: the differences between two optimizers' updates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from lab.problem import HostArray
from lab.results.context import OptimizerInfo
from lab.results.lazy_imports import plots
from lab.results.result import Result
from lab.storage import Contents, Variable

AGREES, KNOWN_DIFFERENCE, DIFFERS = "agrees", "known difference", "DIFFERS"
_SIDES = ("optimizer", "reference")


class PairCheck(NamedTuple):
    """The check of one optimizer against one reference, in one dtype."""

    optimizer: OptimizerInfo
    reference: OptimizerInfo
    dtype: str
    tolerance: float
    verdict: str
    cause: str
    note: str  # How optax deviates from the paper.
    seconds: Sequence[float]  # Per replayed step, for each of `_SIDES`.
    gaps: HostArray  # Relative update errors: [probe, step].
    # Distances from the reference's trajectory: [objective, side, step]. Side 0 is the optimizer,
    # and side 1 is the reference with its start perturbed by one ulp.
    drifts: HostArray

    @property
    def gap(self) -> float:
        return float(self.gaps.max())

    def format_explanation(self, probes: Sequence[str]) -> str:
        label, reference = self.optimizer.label, f"{self.reference.label} in {self.dtype}"
        if self.verdict == AGREES:
            return (
                f"{label} agrees with {reference}: the largest gap over {len(probes)} probes of "
                f"{self.gaps.shape[1]:,} steps is {self.gap:.1e}, within {self.tolerance:.0e}."
            )
        if self.verdict == KNOWN_DIFFERENCE:
            return f"{label} differs from {reference} only by a known bug in optax. {self.note}"
        step, probe_index = np.argwhere(self.tolerance < self.gaps.T)[0].tolist()
        worst_probe = probes[int(self.gaps.max(axis=1).argmax())]
        gap = f"{self.gap:.1e} of the largest update"
        if np.isinf(self.gap):
            gap = "infinite (only one update is finite, or all the reference's updates are zero)"
        return (
            f"{label} differs from {reference}, first at step {step + 1} of the probe "
            f"{probes[probe_index]!r}. The largest gap is {gap}, on the probe {worst_probe!r}; "
            f"the tolerance is {self.tolerance:.0e}. {self.cause}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class CrossCheck(Result):
    """The result of replaying the same gradients through pairs of optimizers.

    It is truthy if every pair agrees, or differs only by a known bug in optax. The plot kinds are
    "probes", "steps" and "paths".

    Attributes:
        probes: The names of the gradient sequences.
        objectives: The names of the objectives in the plot "paths".
        pairs: The gaps and the verdict for each optimizer, reference and dtype.

    Example:
        >>> import lab
        >>> check = lab.crosscheck(lab.GD(0.1), lab.GD(0.2))
        >>> check.agrees, round(check.gap, 6)
        (False, 0.5)
    """

    kind = "crosscheck"
    title = "Cross-check on replayed gradients"

    setup: dict[str, Any]
    probes: Sequence[str]
    objectives: Sequence[str]
    pairs: Sequence[PairCheck]

    @classmethod
    def combine(cls, checks: Sequence[Self]) -> Self:
        """Merge checks that have the same steps and seed."""
        first, pairs = checks[0], [pair for check in checks for pair in check.pairs]
        dtypes = ", ".join(dict.fromkeys(pair.dtype for pair in pairs))
        return cls(first.setup | {"dtype": dtypes}, first.probes, first.objectives, pairs)

    @property
    def agrees(self) -> bool:
        """Whether the gap of every pair is within its tolerance."""
        return all(pair.verdict == AGREES for pair in self.pairs)

    def __bool__(self) -> bool:
        return all(pair.verdict != DIFFERS for pair in self.pairs)

    @property
    def gap(self) -> float:
        """The largest update difference, divided by the largest reference update of its probe."""
        return max(pair.gap for pair in self.pairs)

    @property
    def explanation(self) -> str:
        """The verdict as text. For a mismatch it gives the step, the probe and the likely cause."""
        failures = [pair for pair in self.pairs if pair.verdict == DIFFERS]
        if failures or len(self.pairs) == 1:
            return " ".join(pair.format_explanation(self.probes) for pair in failures or self.pairs)
        known_count = sum(pair.verdict == KNOWN_DIFFERENCE for pair in self.pairs)
        exceptions = f", except {known_count} with a known difference" if known_count else ""
        return f"All {len(self.pairs)} pairs agree within their tolerance{exceptions}."

    summary = explanation

    def get_rows(self) -> list[dict[str, Any]]:
        return [
            {
                "optimizer": pair.optimizer.label,
                "reference": pair.reference.label,
                "dtype": pair.dtype,
                "gap": pair.gap,
                "tolerance": pair.tolerance,
                "verdict": pair.verdict,
                "µs/step": float(f"{1e6 * pair.seconds[0]:.2g}"),
                "reference µs/step": float(f"{1e6 * pair.seconds[1]:.2g}"),
            }
            for pair in self.pairs
        ]

    def list_optimizers(self) -> list[OptimizerInfo]:
        return [side for pair in self.pairs for side in (pair.optimizer, pair.reference)]

    def get_json_fields(self) -> dict[str, Any]:
        items = zip(self.get_rows(), self.pairs, strict=True)
        checks = [row | {"cause": pair.cause, "note": pair.note} for row, pair in items]
        return {"agrees": self.agrees, "passes": bool(self), "checks": checks}

    def get_notes(self) -> dict[str, str]:
        return {pair.optimizer.label: pair.note for pair in self.pairs if pair.note}

    def build_charts(self) -> "dict[str, plots.Chart]":
        series = []
        for p in self.pairs:
            label = p.optimizer.label + (f" ({p.verdict})" if p.verdict == KNOWN_DIFFERENCE else "")
            reference, name = p.reference.label, p.optimizer.name
            series.append(
                plots.GapSeries(label, reference, name, p.dtype, p.tolerance, p.gaps, p.drifts)
            )
        return plots.build_gap_charts(self.title, self.probes, self.objectives, series)

    def serialize(self) -> Contents:
        records = [p._asdict() | {s: getattr(p, s)._asdict() for s in _SIDES} for p in self.pairs]
        gaps, drifts = (np.stack([r.pop(key) for r in records]) for key in ("gaps", "drifts"))
        group = {
            "probe": Variable(("probe",), np.array(self.probes)),
            "objective": Variable(("objective",), np.array(self.objectives)),
            "gap": Variable(("pair", "probe", "step"), gaps),
            "drift": Variable(("pair", "objective", "side", "step"), drifts),
        }
        return Contents({"pairs": records}, {"crosscheck": group})

    @classmethod
    def deserialize(cls, contents: Contents) -> Self:
        arrays = {name: variable.values for name, variable in contents.groups["crosscheck"].items()}
        pairs = []
        for i, record in enumerate(contents.metadata["pairs"]):
            fields = record | {side: OptimizerInfo(**record[side]) for side in _SIDES}
            pairs.append(PairCheck(**fields, gaps=arrays["gap"][i], drifts=arrays["drift"][i]))
        probes, objectives = arrays["probe"].tolist(), arrays["objective"].tolist()
        return cls(contents.metadata["setup"], probes, objectives, pairs)
