"""The base classes of results: printing, notebook display, plots, reports and files."""

import os
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from lab import storage
from lab.errors import make_unknown_name_error
from lab.report import TABLE_FORMATTERS, Section, Table, render_fragment, write_page
from lab.results.context import Context, OptimizerInfo
from lab.results.lazy_imports import pd, plots, pyplot


class Result(ABC):
    """The result of a study. It prints as a table, and renders as HTML in a notebook."""

    kind: ClassVar[str]  # Identifies the type in a result file.
    setup: dict[str, Any]  # The options, seed, dtype, device and library versions.

    @property
    @abstractmethod
    def title(self) -> str:
        """The heading of the printed table, the plots and the report."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """The outcome, in a few sentences."""

    @abstractmethod
    def get_rows(self) -> list[dict[str, Any]]:
        """Return the rows of the printed table."""

    @abstractmethod
    def list_optimizers(self) -> list[OptimizerInfo]:
        """Return the label and the hyperparameters of each optimizer."""

    @abstractmethod
    def build_charts(self) -> "dict[str, plots.Chart]":
        """Return the chart for each `kind` that `plot` accepts."""

    @abstractmethod
    def serialize(self) -> storage.Contents:
        """Return the metadata and the arrays that `save` writes."""

    @classmethod
    @abstractmethod
    def deserialize(cls, contents: storage.Contents) -> Self:
        """Construct the result from the contents of a result file."""

    @abstractmethod
    def get_json_fields(self) -> dict[str, Any]:
        """Return the result's own fields of the `--json` output."""

    @property
    def parameter_names(self) -> Sequence[str]:
        """The label of each element of the flattened parameter vector."""
        return ()

    def get_notes(self) -> dict[str, str]:
        """Return messages that supplement the summary, by label."""
        return {}

    @property
    def table(self) -> "pd.DataFrame":
        """The rows of the result, at full precision."""
        return pd.DataFrame(self.get_rows())

    def plot(self, kind: str = "overview") -> "pyplot.Figure":
        """Draw one of the result's charts.

        Args:
            kind: the name of the chart. docs/interface.md lists the kinds of each result type.

        Returns:
            A pyplot figure, for `plt.show()` or `savefig`.

        Raises:
            InputError: if the result has no chart of that kind.

        Example:
            >>> run = lab.minimize(lambda x: x**2, lab.GD(0.1), 1.0)
            >>> run.plot("value").savefig("value.png")
        """
        charts = self.build_charts()
        if kind not in charts:
            raise make_unknown_name_error("plot kind", kind, charts)
        return charts[kind].create_figure(pyplot.figure)

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write a self-contained HTML file with the table, the plots and the settings.

        Args:
            path: the output path. Missing directories are created.

        Returns:
            The output path.

        Raises:
            InputError: if the file cannot be written.

        Example:
            >>> path = lab.minimize(lambda x: x**2, lab.GD(0.1), 1.0).report("run.html")
        """
        return write_page(path, self.title, self.build_sections())

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Write `table` as CSV, or the printed table as Markdown or LaTeX.

        Args:
            path: the output path. Its suffix, `.csv`, `.md` or `.tex`, selects the format.

        Returns:
            The output path.

        Raises:
            InputError: if the suffix is unknown, or the file cannot be written.

        Example:
            >>> path = lab.minimize(lambda x: x**2, lab.GD(0.1), 1.0).export("run.csv")
        """
        if (suffix := Path(path).suffix.lower()) not in TABLE_FORMATTERS:
            raise make_unknown_name_error("table format", suffix, TABLE_FORMATTERS)
        if suffix == ".csv":  # Spreadsheets need a byte-order mark to detect UTF-8.
            table, encoding = Table(self.table.to_dict("records")), "utf-8-sig"  # type: ignore[arg-type]
        else:
            table, encoding = self._build_table(is_export=True), "utf-8"
        data = TABLE_FORMATTERS[suffix](table).encode(encoding)
        return storage.write_atomically(path, lambda file: file.write_bytes(data))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a netCDF-4 file that `lab.load` reads. An existing file is replaced atomically.

        Args:
            path: the output path. Missing directories are created.

        Returns:
            The output path.

        Raises:
            InputError: if the file cannot be written.

        Example:
            >>> path = lab.minimize(lambda x: x**2, lab.GD(0.1), 1.0).save("run.nc")
        """
        with storage.defer_interrupt():
            contents = self.serialize()
        metadata = {"kind": self.kind, "setup": self.setup} | contents.metadata
        return storage.write_netcdf(path, storage.Contents(metadata, contents.groups))

    def describe_settings(self) -> list[tuple[str, str]]:
        """Return (name, text) pairs: each optimizer's hyperparameters, and then the setup."""
        optimizers = [(info.label, info.hyperparameters) for info in self.list_optimizers()]
        pairs = [(label, format_setting(values, include_none=True)) for label, values in optimizers]
        pairs += [(name, format_setting(value)) for name, value in self.setup.items()]
        return list(dict.fromkeys(pairs))

    def build_sections(self) -> list[Section]:
        """Return the sections of the HTML report."""
        charts, table = [self.build_charts()["overview"]], self._build_table()
        notes, settings = self.get_notes(), self.describe_settings()
        return [Section(self.title, self.summary, table, notes, charts, settings)]

    def _build_table(self, is_export: bool = False) -> Table:
        """Return the table that is printed, or the one for Markdown and LaTeX if `is_export`."""
        has_names = bool(self.parameter_names) and not self.parameter_names[0].startswith("x[")
        return Table(self.get_rows(), self.parameter_names if has_names else ())

    def __repr__(self) -> str:
        summary = textwrap.fill(self.summary, 100)
        return f"{self.title}\n\n{self._build_table()}\n\n{summary}"

    def _repr_html_(self) -> str:
        return render_fragment(self.title, self.summary, self._build_table())


class SingleObjectiveResult(Result):
    """A result whose runs share one `Context`."""

    context: Context

    @property
    def setup(self) -> dict[str, Any]:  # type: ignore[override]
        return self.context.setup

    @property
    def parameter_names(self) -> Sequence[str]:
        return self.context.parameter_names


def format_setting(setting: object, include_none: bool = False) -> str:
    """Format a setting. A dict becomes `name=value` pairs, without None unless `include_none`."""
    if not isinstance(setting, dict):
        return str(setting)
    return ", ".join(
        f"{name}=({format_setting(value)})" if isinstance(value, dict) else f"{name}={value}"
        for name, value in setting.items()
        if include_none or value is not None
    )
