"""Rejects a first row of numbers that may be column names."""

import numpy as np

from lab import InputError
from lab.problem import HostArray
from objectives.tables.cells import find_decimal_marks, parse_number
from objectives.tables.layout import TableLayout


@np.errstate(all="ignore")
def check_numeric_header(layout: TableLayout) -> None:
    """Raise if the first data row resembles labels, and differs from the rows below it."""
    table, line = _parse_sample(layout), layout.first_data_line
    first_row, other_rows = table[0], table[1:]
    if len(other_rows) < 2 or len(set(first_row)) < max(1, len(first_row)):
        return
    has_enough_rows = len(other_rows) > 3
    increments = np.diff(first_row).round(9)
    is_progression = len(set(increments)) == 1 and (len(increments) > 1 or increments[0] == 1)
    is_outlier = _is_outlier(first_row, other_rows)
    if any(layout.header):
        if is_progression and len(increments) > 1 and is_outlier and has_enough_rows:
            raise InputError(
                f"Row {line} may be data or a second header. Give --keep-row {line} or "
                f"--skip-row {line}."
            )
        return
    is_isolated = has_enough_rows and _is_isolated(first_row, other_rows)
    is_sorted = (abs(np.sign(np.diff(table, axis=0)).sum(axis=0)) == len(other_rows)).all()
    is_only_integer = (first_row % 1 == 0) & (other_rows % 1 > 0).all(axis=0) & (not is_sorted)
    is_index = first_row[0] == 0 and (increments == 1).all() and not is_sorted
    is_year = np.isin(table, range(1900, 2101))
    is_label_like = (first_row % 1 == 0).all() or (len(increments) > 1 and (increments > 0).all())
    if (
        (is_progression and (is_index or is_outlier or is_isolated or is_only_integer.any()))
        or (is_year[0].all() and not is_year.all() and 0 < abs(increments).max(initial=0) <= 10)
        or (is_label_like and has_enough_rows and is_outlier)
        or (len(increments) > 0 and has_enough_rows and is_only_integer.all())
        or np.isnan(other_rows).all(axis=0).any()  # A number above a column of text.
    ):
        raise InputError(f"Row {line} may be data or column names. Give --header or --no-header.")


def _parse_sample(layout: TableLayout) -> HostArray:
    """Return the columns in which the first sample row has a number. Other text becomes NaN."""
    width = len(layout.sample_rows[0].cells)
    table = np.array(
        [
            [parse_number(cell, max(find_decimal_marks(cell), default=".")) for cell in row.cells]
            for row in layout.sample_rows
            if len(row.cells) == width
        ]
    )
    return table[:, np.isfinite(table[0])]


def _is_outlier(row: HostArray, other_rows: HostArray) -> bool:
    """Return whether an entry is outside its column's range by 3 times that range, in log scale."""
    magnitudes, other_magnitudes = np.arcsinh(abs(row)), np.arcsinh(abs(other_rows))
    low, high = other_magnitudes.min(axis=0), other_magnitudes.max(axis=0)
    margin = np.maximum(2, 3 * (high - low))
    return bool(((row != 0) & ((magnitudes < low - margin) | (magnitudes > high + margin))).any())


def _is_isolated(row: HostArray, other_rows: HostArray) -> bool:
    """Return whether an entry's distance to its column's values exceeds twice their largest gap."""
    max_gaps = np.diff(np.sort(other_rows, axis=0), axis=0).max(axis=0)
    return bool(((max_gaps > 0) & (abs(other_rows - row).min(axis=0) > 2 * max_gaps)).any())
