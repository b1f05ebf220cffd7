"""The result of `compare`: the scores of tuned optimizers on a set of problems."""

import itertools
import textwrap
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from lab.core import STATUSES, Status
from lab.errors import make_unknown_name_error
from lab.problem import HostArray
from lab.report import Section, Table
from lab.results import comparison_tables as tables
from lab.results import statistics
from lab.results.comparison_metadata import ProblemMetadata
from lab.results.context import OptimizerInfo
from lab.results.lazy_imports import pd, plots, xr
from lab.results.pairwise_ranking import DEFAULT, TUNED, PairwiseRanking
from lab.results.result import Result, format_setting
from lab.storage import Contents, Group

_PROFILE_AXIS_LABELS = {
    "performance": "performance ratio (evaluations / minimum over optimizers)",
    "data": "evaluations / (parameter count + 1)",
}
_MAX_PLOTTED_PROBLEMS = 12  # In the report.
_PAIRS_CAPTION = (
    "Paired runs share a start and a seed. The one with fewer evaluations to the target wins, or "
    "else the one with the lower value. The counts are for the best trials, with a margin of 10%. "
    "For a verdict, each of the winner's best trials must beat each of the loser's by a margin "
    "for tuning error, up to a factor of 1.5, in a sign test on all problems pooled, or on one "
    "problem while it loses on no other. Holm's correction at 5% covers all the tests together."
)
_TIME_CAPTION = (
    "The time of a batch of seeds, without compilation, is divided among its runs by their "
    "evaluations. Optimizers compile concurrently, and a cached executable takes no compile time."
)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """The scores of tuned optimizers, and the pairwise verdicts between them.

    `table` has a row for each problem and optimizer, with medians over the seeds and their 95%
    bootstrap intervals. The plot kinds are "performance", "data", "curves" and "sensitivity".

    Attributes:
        problems: For each problem, its target, its options and each optimizer's tuning result.
        variables: The arrays of `data`. `study[name]` returns one as a NumPy array.

    Example:
        >>> import lab, objectives
        >>> study = lab.compare(objectives.booth(), [lab.GD, lab.BFGS], steps=100)
        >>> list(study.ranking["optimizer"])
        ['BFGS', 'GD']
    """

    kind = "comparison"
    title = "A comparison of tuned optimizers"

    setup: dict[str, Any]
    problems: list[ProblemMetadata]
    _optimizers: list[OptimizerInfo]
    variables: Group

    def __getitem__(self, name: str) -> HostArray:
        return self.variables[name].values

    @property
    def labels(self) -> list[str]:
        """The optimizers' labels, in the order of the axis "optimizer"."""
        return [optimizer.label for optimizer in self._optimizers]

    @cached_property
    def _pairwise(self) -> PairwiseRanking:
        return PairwiseRanking(self.labels, self.problems, self["value"], self["evaluations"])

    @cached_property
    def data(self) -> "xr.Dataset":
        """Every scored run, by problem, optimizer, setting and seed."""
        variables = {name: tuple(variable) for name, variable in self.variables.items()}
        variables["status"] = self.variables["status"].dims, np.take(STATUSES, self["status"])
        settings = ["default", "tuned", "second best", "third best"]
        names = [problem["name"] for problem in self.problems]
        coordinates = {"problem": names, "optimizer": self.labels, "setting": settings}
        return xr.Dataset(variables, coordinates)

    @property
    def ranking(self) -> "pd.DataFrame":
        """A row for each optimizer, best first.

        `rank` is one more than the number of optimizers that beat it. `win_rate` is the fraction
        of its paired runs that it wins, with a tie counted as half. `reached` and
        `default_reached` are the fractions of its tuned and untuned runs that reach the target.
        """
        return pd.DataFrame(self._list_ranks())

    @property
    def verdicts(self) -> "pd.DataFrame":
        """A row for each pair of optimizers, with its counts of paired runs and its verdicts."""
        return pd.DataFrame(self._pairwise.list_pairs())

    def verdict(self, first: str, second: str) -> str:
        """Return which of two optimizers needs significantly fewer evaluations.

        Args:
            first: The label of one optimizer.
            second: The label of the other.

        Returns:
            The label of the better optimizer, or "indistinguishable".

        Raises:
            InputError: If a label is not in `labels`.

        Example:
            >>> import lab, objectives
            >>> study = lab.compare(objectives.booth(), {"a": lab.BFGS, "b": lab.BFGS})
            >>> study.verdict("a", "b")
            'indistinguishable'
        """
        for label in {first, second} - set(self.labels):
            raise make_unknown_name_error("optimizer label", label, self.labels)
        return self._pairwise.get_verdict(self.labels.index(first), self.labels.index(second))

    def profile(self, kind: str = "performance") -> "pd.DataFrame":
        """Return the fraction of tuned runs that reach the target within each cost.

        Args:
            kind: "performance" divides the evaluations by the lowest count of any optimizer on
                the same problem and seed (Dolan and Moré, 2002). "data" divides them by the
                number of parameters plus one (Moré and Wild, 2009).

        Returns:
            A column for each optimizer, indexed by cost.

        Raises:
            InputError: If `kind` is neither of these.

        Example:
            >>> import lab, objectives
            >>> lab.compare(objectives.booth(), [lab.BFGS]).profile()["BFGS"].to_dict()
            {1.0: 1.0}
        """
        if kind not in _PROFILE_AXIS_LABELS:
            raise make_unknown_name_error("profile", kind, _PROFILE_AXIS_LABELS)
        evaluations = self["evaluations"][:, :, TUNED].swapaxes(0, 1)
        if kind == "data":
            costs = evaluations / [[problem["parameters"] + 1] for problem in self.problems]
        else:
            with np.errstate(invalid="ignore"):  # NaN where no run reached the target.
                costs = evaluations / evaluations.min(axis=0)
        thresholds = np.unique(costs[np.isfinite(costs)])
        sorted_costs = np.sort(costs.reshape(len(costs), -1))
        counts = [np.searchsorted(row, thresholds, side="right") for row in sorted_costs]
        index = pd.Index(thresholds, name=_PROFILE_AXIS_LABELS[kind])
        return pd.DataFrame(np.transpose(counts) / costs[0].size, index, self.labels)

    @property
    def summary(self) -> str:
        count = sum(bool(entry["edges"]) for p in self.problems for entry in p["entries"])
        note = f" † marks a best value at the edge of its range, in {count:,} of the searches."
        return self._pairwise.format_summary() + (note if count else "")

    def _list_ranks(self) -> list[tables.Row]:
        reached = np.isfinite(self["evaluations"]).mean(axis=(0, 3))
        return [
            {
                "rank": self._pairwise.compute_rank(i),
                "optimizer": self.labels[i],
                "win_rate": self._pairwise.compute_win_fraction(i),
                "reached": float(reached[i, TUNED]),
                "default_reached": float(reached[i, DEFAULT]),
            }
            for i in self._pairwise.order
        ]

    def _compute_score_columns(self) -> dict[str, HostArray]:
        """Aggregate over the seeds. Each column has the axes [problem, optimizer]."""
        tuned = {name: self[name][:, :, TUNED] for name in ("value", "evaluations")}
        columns: dict[str, HostArray] = {}
        for name, scores in (tuned | {"seconds": self["seconds"]}).items():
            low, high = statistics.compute_median_interval(scores)
            columns |= {name: np.median(scores, axis=-1), f"{name}_low": low, f"{name}_high": high}
        if not np.isnan(self["held_out_value"]).all():
            columns["held_out_value"] = np.median(self["held_out_value"][:, :, TUNED], axis=-1)
        return columns | {
            "compile_seconds": self["compile_seconds"],
            "reached": np.isfinite(tuned["evaluations"]).mean(axis=-1),
            "diverged": np.mean(self["status"][:, :, TUNED] == Status.DIVERGED.code, axis=-1),
            **{f"default_{name}": np.median(self[name][:, :, DEFAULT], axis=-1) for name in tuned},
        }

    @cached_property
    def _score_rows(self) -> list[tables.Row]:
        columns, score_rows = self._compute_score_columns(), []
        for (p, problem), i in itertools.product(enumerate(self.problems), self._pairwise.order):
            best = problem["entries"][i]["tuned"]
            row: tables.Row = {"problem": problem["name"], "optimizer": self.labels[i]}
            row |= {name: float(column[p, i]) for name, column in columns.items()}
            row["learning_rate"] = best.get("learning_rate", np.nan)
            row["tuned"] = ", ".join(f"{name}={value:.4g}" for name, value in best.items())
            row["on_edge"] = ", ".join(problem["entries"][i]["edges"])
            score_rows.append(row)
        return score_rows

    def get_rows(self) -> list[tables.Row]:
        return self._score_rows

    @property
    def _value_label(self) -> str:
        return "f" if self.setup["judged_on"] == "f" else "held-out loss"

    def _build_table(self, is_export: bool = False) -> Table:
        return tables.build_score_table(self._score_rows, self._value_label, is_export)

    def __repr__(self) -> str:
        ranking = tables.build_ranking_table(self._list_ranks())
        summary = textwrap.fill(self.summary, 100)
        return f"{self.title}\n\n{self._build_table()}\n\n{ranking}\n\n{summary}"

    def list_optimizers(self) -> list[OptimizerInfo]:
        return self._optimizers

    def get_json_fields(self) -> dict[str, Any]:
        verdicts = {"ranking": self._list_ranks(), "verdicts": self._pairwise.list_pairs()}
        return verdicts | {"table": self._score_rows, "problems": self.problems}

    def _build_panels(self) -> "dict[str, list[plots.Panel]]":
        line_styles = plots.style.assign_line_styles([info.name for info in self._optimizers])
        styles = dict(zip(self.labels, line_styles, strict=True))
        panels: dict[str, list[plots.Panel]] = {"curves": [], "sensitivity": []}
        for kind, xlabel in _PROFILE_AXIS_LABELS.items():
            profile, title = self.profile(kind), f"{kind.capitalize()} profile"
            costs, fractions = profile.index.to_numpy(), profile.to_numpy().T
            panels[kind] = [partial(plots.draw_profile, styles, title, xlabel, costs, fractions)]
        for i, problem in enumerate(self.problems):
            axis = plots.ValueAxis(
                title=problem["name"],
                label=self._value_label,
                is_minimum_known=problem.get("is_minimum_known", False),
                **{key: problem[key] for key in ("start_value", "lowest", "resolution", "target")},
            )
            steps, quartiles = self["curve_step"][i], self["curve"][i]
            tuned = [entry["tuned"].get("learning_rate", np.nan) for entry in problem["entries"]]
            rates, values = np.outer(tuned, self["factor"]), self["sensitivity"][i]
            panels["curves"] += [partial(plots.draw_loss_curves, styles, axis, steps, quartiles)]
            panels["sensitivity"] += [partial(plots.draw_sensitivity, styles, axis, rates, values)]
        return panels

    def build_charts(self) -> "dict[str, plots.Chart]":
        panels = self._build_panels()
        kinds = ("curves", "sensitivity") if len(self.problems) == 1 else _PROFILE_AXIS_LABELS
        panels = {"overview": [panels[kind][0] for kind in kinds]} | panels
        return {kind: plots.Chart.from_panels(self.title, panels[kind]) for kind in panels}

    def build_sections(self) -> list[Section]:
        panels, options = self._build_panels(), self.setup["options"]
        charts = {
            kind: [plots.Chart("", [[panel]]) for panel in panels[kind][:_MAX_PLOTTED_PROBLEMS]]
            for kind in panels
        }
        note = f" Only the first {_MAX_PLOTTED_PROBLEMS} problems are plotted."
        note = note if len(self.problems) > _MAX_PLOTTED_PROBLEMS else ""
        score_caption = (
            f"Medians over {options['seeds']} seeds that tuning did not use, with 95% "
            f"bootstrap intervals. The band around a curve is the interquartile range.{note}"
        )
        tuning_caption = (
            f"Each tunable optimizer had {options['trials']} trials on each problem, on "
            f"three seeds that were not scored. The plots vary only the learning rate.{note}"
        )
        ranking = tables.build_ranking_table(self._list_ranks())
        tuning_table, time_table = tables.build_tuning_and_time_tables(self._score_rows)
        profile_charts = charts["performance"] + charts["data"]
        return [
            Section("Verdict", self.summary, ranking, charts=profile_charts),
            Section("Scores", score_caption, self._build_table(), charts=charts["curves"]),
            Section("Pairs", _PAIRS_CAPTION, Table(self._pairwise.list_pairs())),
            Section("Tuning", tuning_caption, tuning_table, charts=charts["sensitivity"]),
            Section("Time", _TIME_CAPTION, time_table),
            Section("Method", "", Table([]), method=self.describe_settings()),
        ]

    def describe_settings(self) -> list[tuple[str, str]]:
        """Describe the untuned hyperparameters, each problem and each search, and the setup."""
        items = [
            (f"{info.label}, untuned", format_setting(info.hyperparameters, include_none=True))
            for info in self._optimizers
        ]
        for problem in self.problems:
            keys = ("parameters", "start_value", "lowest", "target", "data")
            fields = {key: problem.get(key) for key in keys}
            fields["steps"] = problem["options"]["steps"]
            items.append((problem["name"], format_setting(fields)))
            for label, entry in zip(self.labels, problem["entries"], strict=True):
                ranges = [f"{name} in [{a:g}, {b:g}]" for name, (a, b) in entry["ranges"].items()]
                search = f"Tuned over {', '.join(ranges)}." if ranges else "Nothing was tuned."
                text = f"{format_setting(entry['hyperparameters'], include_none=True)}. {search}"
                items.append((f"{label} on {problem['name']}", text))
        return items + [(name, format_setting(value)) for name, value in self.setup.items()]

    def serialize(self) -> Contents:
        optimizers = [optimizer._asdict() for optimizer in self._optimizers]
        metadata = {"problems": self.problems, "optimizers": optimizers, "statuses": STATUSES}
        return Contents(metadata, {"comparison": self.variables})

    @classmethod
    def deserialize(cls, contents: Contents) -> Self:
        metadata, variables = contents.metadata, contents.groups["comparison"]
        optimizers = [OptimizerInfo(**fields) for fields in metadata["optimizers"]]
        return cls(metadata["setup"], metadata["problems"], optimizers, variables)
