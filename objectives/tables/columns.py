"""Selects the columns and parses their cells. An invalid row raises, and is never dropped."""

import contextlib
import itertools
import unicodedata
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lab import InputError
from lab.errors import make_unknown_name_error
from lab.problem import HostArray
from objectives.tables.cells import (
    MISSING_VALUE,
    NUMBER_WITH_UNIT,
    find_decimal_marks,
    is_number,
    parse_number,
)
from objectives.tables.layout import TableLayout
from objectives.tables.summaries import check_summary_rows, find_summary_labels

if TYPE_CHECKING:
    import pandas as pd

MAX_COLUMN_COUNT = 10_000
_CELLS_PER_CHUNK = 16_384


class ParsedTable(NamedTuple):
    """The result of `read_table`. Both fields are indexed by the line number in the file.

    Attributes:
        X: the numeric input columns.
        y: the target column, with numbers or class labels.
    """

    X: "pd.DataFrame"
    y: "pd.Series"


class TableParser:
    """Converts rows to a `ParsedTable`, one chunk at a time. `i` is a 0-based column index."""

    def __init__(
        self,
        layout: TableLayout,
        target: str | int | None,
        ignore: Sequence[str | int],
        decimal_mark: str | None,
    ) -> None:
        if (width := len(layout.header)) > MAX_COLUMN_COUNT:
            raise InputError(
                f"The file has {width:,} columns, and the limit is {MAX_COLUMN_COUNT:,}."
            )
        self._layout, self._decimal_mark = layout, decimal_mark
        self._column_names = [name or f"column {i + 1}" for i, name in enumerate(layout.header)]
        samples = [
            [row.cells[i] for row in layout.sample_rows if i < len(row.cells)] for i in range(width)
        ]
        # A delimiter at the start or the end of each line creates an empty column.
        self._nonempty_columns = [i for i in range(width) if layout.header[i] or any(samples[i])]
        self._empty_columns = sorted(set(range(width)) - set(self._nonempty_columns))
        self._ignored_columns = set(map(self._find_column, ignore)) & set(self._nonempty_columns)
        selected = [i for i in self._nonempty_columns if i not in self._ignored_columns]
        self._target_column = (
            max(selected, default=0) if target is None else self._find_column(target)
        )
        self._input_columns = [i for i in selected if i != self._target_column]
        if not self._input_columns or self._target_column not in selected:
            raise InputError(
                "A fit needs a target column and an input column, and neither may be ignored."
            )
        self._check_column_names(selected)
        self._text_columns = {i for i in selected if _is_text_column(samples[i])}

    def _find_column(self, column: str | int) -> int:
        """Return the index of the column with this name or 1-based number."""
        text = " ".join(str(column).split())
        for normalize in (str, _fold_case):
            names = map(normalize, self._column_names)
            if matches := [i for i, name in enumerate(names) if name == normalize(text)]:
                if len(matches) > 1:
                    raise InputError(f"Several columns are named {text!r}. Give its number.")
                return matches[0]
        if text.isdecimal() and 1 <= int(text) <= len(self._column_names):
            return int(text) - 1
        if "," in text:
            raise InputError(f"No column is named {text!r:.60}. For several, repeat the option.")
        raise make_unknown_name_error("column", text, self._column_names)

    def _check_column_names(self, columns: Sequence[int]) -> None:
        header, first_indices = self._layout.header, dict[str, int]()
        for i in columns:
            if any(header) and not header[i]:
                raise InputError(
                    f"Column {i + 1} has no name in the header. Name it, or if it is a row index, "
                    f"give --ignore {i + 1}."
                )
            name = self._column_names[i]
            if (first_index := first_indices.setdefault(name, i)) != i:
                raise InputError(
                    f"Columns {first_index + 1} and {i + 1} are both named {name!r}. Rename one, "
                    f"or give --ignore {i + 1}."
                )

    def parse_rows(
        self,
        rows: Iterator[tuple[int, list[str]]],
        keep_rows: Container[int],
        class_labels: Container[str],
    ) -> ParsedTable:
        """Parse the output of `read_rows`. The other arguments are those of `read_table`."""
        import pandas as pd

        class_columns = self._text_columns & {self._target_column}
        selected = (*self._input_columns, self._target_column)
        numeric_columns = [i for i in selected if i not in class_columns]
        line_blocks, value_blocks = [], []
        labels, summary_labels = list[str](), dict[int, bool]()
        while len(chunk := self._read_chunk(rows)):
            cells, lines = chunk.to_numpy(), chunk.index.to_numpy()
            for i in self._ignored_columns | class_columns:
                self._check_quotes(i, chunk[i])
                summary_labels |= find_summary_labels(chunk[i])
            for i in class_columns:
                normalized = {label: " ".join(label.split()) for label in set(cells[:, i].tolist())}
                labels += map(normalized.__getitem__, cells[:, i].tolist())
            if not self._decimal_mark:
                self._decimal_mark = self._detect_decimal_mark(chunk[numeric_columns])
            columns = [self._parse_column(i, cells[:, i].tolist(), lines) for i in numeric_columns]
            line_blocks.append(lines)
            value_blocks.append(np.array(columns))
        values, index = np.hstack(value_blocks).T, pd.Index(np.hstack(line_blocks), name="row")
        del value_blocks
        check_summary_rows(values, index.to_numpy(), summary_labels, keep_rows)
        X = pd.DataFrame(
            values, index, [self._column_names[i] for i in numeric_columns], copy=False
        )
        if not class_columns:
            return ParsedTable(X.iloc[:, :-1], X.iloc[:, -1])
        y = pd.Series(np.array(labels, object), index, name=self._column_names[self._target_column])
        self._check_classes(y, class_labels)
        return ParsedTable(X, y)

    def _read_chunk(self, rows: Iterator[tuple[int, list[str]]]) -> "pd.DataFrame":
        """Return the next rows as strings, indexed by line number."""
        import pandas as pd

        # `cells` is flat, because retaining a list per row triggers frequent garbage collections.
        width, lines, cells = len(self._column_names), list[int](), list[str]()
        for line, row in itertools.islice(rows, max(16, _CELLS_PER_CHUNK // width)):
            lines.append(line)
            is_regular = len(row) == width and not self._empty_columns
            cells += row if is_regular else self._pad_row(line, row)
        index = pd.Index(np.array(lines, int), name="row")
        return pd.DataFrame(
            np.fromiter(cells, object).reshape(-1, width), index, dtype=object, copy=False
        )

    def _pad_row(self, line: int, cells: list[str]) -> list[str]:
        """Return a cell for each column. Rows may differ in length only by empty cells."""
        width = len(self._column_names)
        for i in (*self._empty_columns, *range(width, len(cells))):
            if i < len(cells) and cells[i].strip():
                raise InputError(
                    f"Row {line} has {cells[i]!r:.30} in column {i + 1}, which is empty in other "
                    "rows. Delete it, or quote the cell that contains the delimiter."
                )
        if len(cells) <= self._nonempty_columns[-1]:
            raise InputError(
                f"Row {line} ends before {self._describe_column(len(cells))}: it has {len(cells)} "
                f"of the {width} cells. Complete it, or give --skip-row {line}."
            )
        return (cells + [""] * width)[:width]

    def _check_quotes(self, i: int, column: "pd.Series") -> None:
        """Raise if a multiline cell has enough delimiters to contain complete rows."""
        if "\n" not in "".join(column.tolist()):
            return
        delimiters_per_row = len(self._nonempty_columns) - 1
        for line, cell in column.items():
            row_count = sum(bool(part.strip()) for part in cell.splitlines()[1:])
            if 0 < row_count * delimiters_per_row <= cell.count(self._layout.delimiter):
                raise InputError(
                    f"Row {line}, {self._describe_column(i)} opens a quote that includes the rows "
                    "below it. Close the quote, or delete it."
                )

    def _detect_decimal_mark(self, chunk: "pd.DataFrame") -> str | None:
        """Return the decimal mark of the first unambiguous cell, or None if all are integers."""
        cells, ambiguous_positions = chunk.to_numpy().ravel().tolist(), []
        if "." not in (text := "".join(cells)) and "," not in text:
            return None
        for index, cell in enumerate(map(str.strip, cells)):
            if len(marks := find_decimal_marks(cell)) == 1:
                return marks[0]
            if marks and ("," in cell or "." in cell.rstrip(".")):
                ambiguous_positions.append(divmod(index, chunk.shape[1]))
        # In a comma-delimited file "." is the decimal mark, unless a column mixes 931 with 1.392.
        counts = Counter(column for _, column in ambiguous_positions)
        for row, column in ambiguous_positions:
            if self._layout.delimiter != "," or "," in text or counts[column] < len(chunk):
                name = self._describe_column(int(chunk.columns[column]))
                raise InputError(
                    f"Row {chunk.index[row]}, {name} is {chunk.iat[row, column]!r}, whose mark may "
                    "separate decimals or thousands. Give --decimal point or --decimal comma."
                )
        return "." if ambiguous_positions else None

    def _parse_column(self, i: int, cells: list[str], lines: HostArray) -> HostArray:
        mark, text = self._decimal_mark or ".", "\0".join(cells)
        # `float` is faster than `parse_number`, but accepts 1_000 and reads 1.000 as 1.
        if "_" not in text and (mark == "." or "." not in text):
            with contextlib.suppress(ValueError):
                literals = cells if mark == "." else text.replace(",", ".").split("\0")
                if np.isfinite(values := np.array(literals, float).reshape(len(cells))).all():
                    return values
        values = np.array([parse_number(cell.strip(), mark) for cell in cells])
        if not (is_finite := np.isfinite(values)).all():
            row = is_finite.argmin()
            raise self._make_cell_error(i, lines[row], cells[row].strip(), mark)
        return values

    def _make_cell_error(self, i: int, line: int, cell: str, decimal_mark: str) -> InputError:
        """Return the error for a `cell` that is not a finite number."""
        if MISSING_VALUE.fullmatch(cell):
            cause = f"missing ({cell}). Fill it in" if cell else "empty. Fill it in"
        elif NUMBER_WITH_UNIT.fullmatch(cell):
            cause = f"{cell!r:.40}. Write the numbers without their unit"
        elif i in self._text_columns:
            cause = f"{cell!r:.40}, and the column contains text. Make it the --target"
        elif is_number(cell) and decimal_mark not in find_decimal_marks(cell):
            cause = (
                f"{cell!r:.40}, but the decimal mark is {decimal_mark!r}. Correct it or --decimal"
            )
        else:
            cause = f"{cell!r:.40}, which is not a finite number. Correct it"
        may_be_header = line == self._layout.first_data_line and not any(self._layout.header)
        hint = " If this row has the column names, give --header." if may_be_header else ""
        return InputError(
            f"Row {line}, {self._describe_column(i)} is {cause}, or give --skip-row {line} or "
            f"--ignore {i + 1}.{hint}"
        )

    def _check_classes(self, y: "pd.Series", class_labels: Container[str]) -> None:
        """Raise if a label outside `class_labels` is missing, or is a case variant of another."""
        counts, spellings = Counter(y.to_list()), dict[str, str]()
        for label, _ in counts.most_common():
            spelling = spellings.setdefault(_fold_case(label), label)
            if label and label in class_labels:
                continue
            if _is_missing_label(label, counts):
                cause = f"has no class ({label!r:.40}). Fill it in"
            elif label != spelling:
                cause = f"is {label!r:.40}, and other rows have {spelling!r:.40}. Use one spelling"
            else:
                continue
            line = (y == label).idxmax()
            hint = f" If it is a class, give --class-label={label!r}." if label else ""
            raise InputError(
                f"Row {line}, {self._describe_column(self._target_column)} {cause}, or give "
                f"--skip-row {line}.{hint}"
            )

    def _describe_column(self, i: int) -> str:
        name = self._layout.header[i]
        return f"column {i + 1} ({name:.40})" if name else f"column {i + 1}"


def _is_missing_label(label: str, counts: Counter[str]) -> bool:
    # "None" is both an English word and Python's missing value. It is missing only if it is rare.
    if label == "None" and len(counts) > 2:
        min_other_count = min(count for other, count in counts.items() if other != label)
        return counts[label] < max(3, min_other_count / 2)
    return bool(MISSING_VALUE.fullmatch(label)) and not (label == "-" and "+" in counts)


def _is_text_column(cells: list[str]) -> bool:
    """Return whether most of the cells that are not missing are text."""
    cells = [cell for cell in cells if not MISSING_VALUE.fullmatch(cell)]
    text_count = sum(not (is_number(cell) or NUMBER_WITH_UNIT.fullmatch(cell)) for cell in cells)
    return 2 * text_count > len(cells)


def _fold_case(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
