"""Splits lines into rows, and detects the delimiter and the header from the first rows."""

import contextlib
import csv
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from lab import InputError
from objectives.tables.cells import MISSING_VALUE, is_number

_DELIMITERS = "\t;| ,，"  # A tie selects the earlier one, since a comma may be a decimal mark.
_MEASUREMENT = re.compile(r"[<>~≤≥$€£¥]? ?-?\d[\d.,]* ?\D{0,3}")  # Such as <0.1 or 3 kg.
_DETECTION_ROW_COUNT = 100


class SampleRow(NamedTuple):
    line: int  # The 1-based line number in the file.
    cells: list[str]


class TableLayout(NamedTuple):
    delimiter: str
    header: list[str]  # One name per column, or "" where the file gives none.
    sample_rows: list[SampleRow]  # The first data rows.

    @property
    def first_data_line(self) -> int:
        return self.sample_rows[0].line


class _DelimiterCandidate(NamedTuple):
    delimiter: str
    rows: list[SampleRow]
    number_counts: Counter[int]  # The number of numeric cells, by the width of their row.


def read_rows(
    lines: Iterable[str], delimiter: str, skip_rows: Container[int]
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each nonempty row that is not in `skip_rows`."""
    if delimiter == " ":
        lines = (line.strip().expandtabs(1) for line in lines)
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if "".join(cells).strip() and line not in skip_rows:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Row {line} cannot be parsed ({error}). Check its quotes.") from None


def detect_layout(lines: list[str], header: bool | None, skip_rows: Container[int]) -> TableLayout:
    """Select the delimiter that yields the most numbers, and the row width that has the most."""
    candidates = []
    for delimiter in _DELIMITERS:
        with contextlib.suppress(InputError):
            candidates.append(_evaluate_delimiter(lines, delimiter, skip_rows))
    if not any(candidate.number_counts.total() for candidate in candidates):
        raise InputError(
            "The file contains no table of numbers. It needs two or more columns, delimited by "
            "commas, semicolons, tabs or spaces."
        )
    best = max(candidates, key=lambda candidate: candidate.number_counts.total())
    ((width, _),) = best.number_counts.most_common(1)
    names, data_index = _find_header(lines, best.rows, width, best.delimiter, header)
    if data_index == len(best.rows):
        raise InputError("The file has a header, but no data rows.")
    names = [" ".join(name.split()) for name in names]
    return TableLayout(best.delimiter, names + [""] * (width - len(names)), best.rows[data_index:])


def _evaluate_delimiter(
    lines: list[str], delimiter: str, skip_rows: Container[int]
) -> _DelimiterCandidate:
    rows = [
        SampleRow(line, [cell.strip() for cell in cells])
        for line, cells in read_rows(lines, delimiter, skip_rows)
    ]
    number_counts = Counter[int]()
    for row in rows[:_DETECTION_ROW_COUNT]:
        # "1, 2, 3" is delimited by commas, although it also splits at spaces.
        is_comma_delimited = delimiter == " " and any(cell != cell.strip(",") for cell in row.cells)
        if len(row.cells) > 1 and not is_comma_delimited:
            number_counts[len(row.cells)] += sum(map(is_number, row.cells))
    return _DelimiterCandidate(delimiter, rows, number_counts)


def _find_header(
    lines: list[str], rows: list[SampleRow], width: int, delimiter: str, header: bool | None
) -> tuple[list[str], int]:
    """Return the column names, and the index in `rows` of the first data row."""

    def is_title(cells: list[str]) -> bool:
        is_sentence = delimiter == " " and len(cells) != width
        return not is_number(cells[0]) and (_count_values(cells) == 1 or is_sentence)

    typical_index = _find_first_typical_row(rows, width)
    data_cells = [row.cells for row in rows[typical_index:]]
    candidates = {}  # Possible headers, by their index in `rows`.
    for index, row in enumerate(rows[:typical_index] if header is not False else []):
        # NumPy writes its header as a comment.
        names = row.cells[1:] if row.cells[0] == "#" else row.cells
        if _is_header_like(names, width):
            candidates[index] = names
    for index, names in reversed(candidates.items()):
        _check_single_header(lines, rows, candidates, index, width)
        if len(names) == width - 1 and _has_row_numbers(data_cells):
            names = ["", *names]  # R writes no name for its column of row numbers.
        if is_title(names) and len(names) != width:
            continue
        if len(names) < width and any(any(cells[len(names) :]) for cells in data_cells):
            line = rows[index].line
            raise InputError(
                f"Row {line} has {len(names)} names for {width} columns. Give each column a name, "
                f"or give --skip-row {line}."
            )
        return [names[0].lstrip("# "), *names[1:]], index + 1
    index = next((i for i in range(typical_index) if not is_title(rows[i].cells)), typical_index)
    return (rows[index].cells, index + 1) if header else ([], index)


def _find_first_typical_row(rows: list[SampleRow], width: int) -> int:
    """Return the index of the first row that has its numbers in the most common positions."""
    masks = [tuple(map(is_number, row.cells)) for row in rows[:_DETECTION_ROW_COUNT]]
    mask_counts = Counter(mask for mask in reversed(masks) if len(mask) == width and any(mask))
    ((typical_mask, _),) = mask_counts.most_common(1)
    return masks.index(typical_mask)


def _check_single_header(
    lines: list[str],
    rows: list[SampleRow],
    candidates: dict[int, list[str]],
    index: int,
    width: int,
) -> None:
    """Raise if a candidate above `candidates[index]` may be the header instead of a title.

    A title is followed by an empty line, is punctuated as prose, or has fewer cells.
    """
    line, name_count = rows[index].line, _count_values(candidates[index][:width])
    line_spacing = rows[index + 1].line - line
    for other_index, cells in reversed(candidates.items()):
        other_line = rows[other_index].line
        is_adjacent = 0 < line - other_line <= (index - other_index) * line_spacing
        is_prose = ", " in lines[other_line - 1] and ", " not in lines[line - 1]
        is_full_width = len(cells) == width and _count_values(cells) >= name_count
        if is_adjacent and is_full_width and not is_prose:
            raise InputError(
                f"Rows {other_line} and {line} both look like the header. Give --skip-row {line} "
                f"if row {line} has units, or --skip-row {other_line} if row {other_line} is a "
                "title."
            )


def _has_row_numbers(rows: list[list[str]]) -> bool:
    """Return whether the first column counts up from 0 or 1."""
    return any(all(cells[0] == str(i) for i, cells in enumerate(rows, start)) for start in (0, 1))


def _count_values(cells: list[str]) -> int:
    return sum(not MISSING_VALUE.fullmatch(cell) for cell in cells)


def _is_header_like(cells: list[str], width: int) -> bool:
    is_data = any(map(is_number, cells)) or all(map(_MEASUREMENT.fullmatch, cells))
    return _count_values(cells) > min(1, width - 2) and not is_data
