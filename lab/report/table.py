"""Tables of values, and their formatting as plain text, CSV, Markdown and LaTeX."""

import csv
import io
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

_MAX_VECTOR_ITEMS = 4  # Longer vectors are truncated.
_MARKDOWN_SPECIAL = re.compile(r"([\\`*_\[\]<>|$&~])")
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "*": "{*}", "†": r"\dag{}", "…": r"\dots{}"}  # After \\, [ and * are options.
)


def format_number(value: object) -> str:
    """Format a float to 6 significant digits, an int with separators, and a vector as a tuple."""
    if isinstance(value, np.ndarray) and value.size != 1:
        items = [format_number(item) for item in value.flat[:_MAX_VECTOR_ITEMS]]
        return f"({', '.join(items + ['…'] * (value.size > _MAX_VECTOR_ITEMS))})"
    value = value.item() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, float):
        return f"{value:.6g}"
    return f"{value:,}" if type(value) is int else str(value)


class Table(NamedTuple):
    """Rows that all have the same keys, which are the column headings."""

    rows: Sequence[Mapping[str, object]]
    parameter_names: Sequence[str] = ()  # If given, they replace the heading "x".

    @property
    def headings(self) -> list[str]:
        x_heading = format_number(np.array(self.parameter_names)) if self.parameter_names else "x"
        return [x_heading if key == "x" else key for key in self.rows[0]]

    @property
    def is_numeric(self) -> list[bool]:
        """For each column, whether it holds numbers."""
        return [isinstance(cell, int | float | np.number) for cell in self.rows[0].values()]

    @property
    def cells(self) -> list[list[str]]:
        return [[format_number(cell) for cell in row.values()] for row in self.rows]

    def __str__(self) -> str:
        lines = [self.headings, *self.cells]
        widths = [max(map(_get_display_width, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        padded_lines = (map(_pad_cell, line, widths, self.is_numeric) for line in lines)
        return "\n".join("  ".join(cells).rstrip() for cells in padded_lines)


def _get_display_width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def _pad_cell(text: str, width: int, align_right: bool) -> str:
    padding = " " * (width - _get_display_width(text))
    return padding + text if align_right else text + padding


def format_csv(table: Table) -> str:
    """Format numbers at full precision, and escape text that a spreadsheet would evaluate."""

    def escape_cell(value: object) -> object:
        if isinstance(value, np.ndarray):
            return str(value.tolist())
        is_formula = isinstance(value, str) and value.lstrip().startswith(tuple("=+-@"))
        return f"'{value}" if is_formula else value

    buffer = io.StringIO()
    csv.writer(buffer).writerow(map(escape_cell, table.rows[0]))
    csv.writer(buffer).writerows(map(escape_cell, row.values()) for row in table.rows)
    return buffer.getvalue()


def format_markdown(table: Table) -> str:
    def format_row(cells: list[str]) -> str:
        escaped = (_MARKDOWN_SPECIAL.sub(r"\\\1", " ".join(cell.split())) for cell in cells)
        return f"| {' | '.join(escaped)} |\n"

    alignments = ["---:" if is_numeric else "---" for is_numeric in table.is_numeric]
    return "".join(map(format_row, [table.headings, alignments, *table.cells]))


def format_latex(table: Table) -> str:
    """Return a `tabular` environment that needs the booktabs package."""

    def format_row(cells: list[str]) -> str:
        escaped = (" ".join(cell.split()).translate(_LATEX_ESCAPES) for cell in cells)
        return " & ".join(escaped) + r" \\"

    alignments = "".join("r" if is_numeric else "l" for is_numeric in table.is_numeric)
    header, *rows = map(format_row, [table.headings, *table.cells])
    body = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([rf"\begin{{tabular}}{{{alignments}}}", *body, "\\end{tabular}\n"])


TABLE_FORMATTERS = {".csv": format_csv, ".md": format_markdown, ".tex": format_latex}
