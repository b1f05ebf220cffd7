"""Rejects rows that summarize other rows, such as totals and means."""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from lab import InputError
from lab.problem import HostArray

if TYPE_CHECKING:
    import pandas as pd

_SUMMARY_WORDS = """
    total totals subtotal sub-total grand_total sum mean average avg median std stdev
    summe gesamt insgesamt zwischensumme mittelwert durchschnitt somme sous-total moyenne médiane
    suma soma totale totaal promedio média mediana gemiddelde razem итого всего среднее
    合计 总计 小计 合計 小計 平均 平均值 中位数 합계 평균"""
_SUMMARY_LABELS = {
    change_case(word.replace("_", " ")) + suffix
    for word in _SUMMARY_WORDS.split()
    for change_case in (str.lower, str.upper, str.title, str.capitalize)
    for suffix in ("", ":", " ")
}
_STATISTICS: list[Callable[..., HostArray]] = [np.sum, np.mean, np.median, np.min, np.max, np.std]
_STATISTICS.append(lambda group, axis=None: group.std(axis, ddof=1))
_SUM_TOLERANCE = 1e-3  # Relative. The terms of a sum may have been rounded after it was computed.
_SIGNIFICANCE_LEVEL = 1e-3  # A match is reported if its estimated p-value is lower.
_MAX_BLOCK_ROWS = 8  # The limit on summary rows at the top or bottom that are tested together.
_MAX_GROUP_ROWS = 10_000  # The limit on the rows that one subtotal sums.


def find_summary_labels(column: "pd.Series") -> dict[int, bool]:
    """Map the lines whose text suggests a summary to whether the text alone is sufficient."""
    end_indices = np.r_[:_MAX_BLOCK_ROWS, -_MAX_BLOCK_ROWS:0]
    ends = column.iloc[end_indices] if len(column) > len(end_indices) else column
    has_digit = ends.str.contains(r"\d")
    labels = dict.fromkeys(ends.index[~has_digit] if has_digit.mean() > 0.5 else [], False)
    if (is_label := column.isin(_SUMMARY_LABELS)).any():
        # Among repeated categories, "average" or "total" may be one more category.
        has_identifiers = column[~is_label].nunique() > 0.8 * (~is_label).sum()
        is_unique_end = ~column.duplicated(keep=False) & column.index.isin(column.index[[0, -1]])
        labels |= dict.fromkeys(column.index[is_label & (is_unique_end | has_identifiers)], True)
    return labels


@np.errstate(all="ignore")
def check_summary_rows(
    values: HostArray, lines: HostArray, labels: dict[int, bool], keep_rows: Container[int]
) -> None:
    """Raise if a row has a summary label, or equals one statistic of other rows in every column."""
    summary_lines = {line for line, is_sufficient in labels.items() if is_sufficient}
    for indices, p_value in _find_candidates(values):
        has_label = not labels.keys().isdisjoint(lines[indices].tolist())
        if p_value < (1 if has_label else _SIGNIFICANCE_LEVEL):
            summary_lines.update(lines[indices].tolist())
    rejected_lines = sorted(line for line in summary_lines if line not in keep_rows)
    if not rejected_lines:
        return
    line, other_lines = rejected_lines[0], rejected_lines[1:]
    position = ", the last," if line == lines[-1] else ""
    listed_lines = ", ".join(map(str, other_lines[:20])) + (", …" if len(other_lines) > 20 else "")
    suffix = f" The same applies to rows: {listed_lines}." if other_lines else ""
    raise InputError(
        f"Row {line}{position} looks like a summary of other rows. Give --skip-row {line}, or "
        f"--keep-row {line} if it is data.{suffix}"
    )


def _find_candidates(values: HostArray) -> Iterator[tuple[list[int], float]]:
    """Yield the indices of rows that match a statistic of other rows, with the match's p-value.

    Each p-value is multiplied by a correction for the number of hypotheses tested.
    """
    row_count = len(values)
    # Blocks at the top and bottom. In a large table, multirow blocks are tested only against the
    # sum and the mean, for speed.
    for top, bottom in np.ndindex(_MAX_BLOCK_ROWS + 1, _MAX_BLOCK_ROWS + 1):
        if 0 < top + bottom <= min(4 if top and bottom else _MAX_BLOCK_ROWS, row_count - 4):
            group = values[top : row_count - bottom]
            block = np.r_[row_count - bottom : row_count, :top]
            functions = _STATISTICS[: 2 if len(block) > 1 and values.size > 100_000 else None]
            errors = _match_statistics(values[block], group, functions)
            if (matches := np.isfinite(errors[:, 0])).any():
                p_value = _estimate_p_value(values[block][matches], errors[matches], group)
                yield block[matches].tolist(), p_value * 30 ** (~matches).sum()
    # At any position, the total or the mean of all other rows.
    for function, divisor in ((np.sum, 2), (np.mean, row_count)) if row_count > 4 else ():
        distances = sum(
            abs(column - column.sum() / divisor) / (column.std() or 1) for column in values.T
        )
        group = np.delete(values, indices := [int(np.argmin(distances))], axis=0)
        if np.isfinite(errors := _match_statistics(values[indices], group, [function])).all():
            yield indices, _estimate_p_value(values[indices], errors, group) * 3 * row_count
    # Subtotals below their groups, then above them.
    for order in (range(row_count), range(row_count)[::-1]):
        indices = [order[i] for i in _find_subtotals(values[:: order.step])]
        if indices and row_count - len(indices) > 3:
            rows, group = values[indices], np.delete(values, indices, axis=0)
            yield indices, _estimate_p_value(rows, _SUM_TOLERANCE * abs(rows), group) * 30


def _find_subtotals(values: HostArray) -> list[int]:
    """Return the indices of rows that each equal the sum of the rows since the previous one."""
    indices, start = list[int](), 0
    while len(indices) < 100 and len(rows := values[start : start + _MAX_GROUP_ROWS]) > 2:
        matches = np.isclose(rows[2:], rows.cumsum(axis=0)[1:-1], _SUM_TOLERANCE, 0).all(axis=1)
        if not matches.any():
            break
        indices.append(start + int(matches.argmax()) + 2)
        start = indices[-1] + 1
    return indices


def _match_statistics(
    rows: HostArray, group: HostArray, functions: Sequence[Callable[..., HostArray]]
) -> HostArray:
    """Return each row's difference from a statistic of `group` that rounds to it, or infinity."""
    resolutions = np.minimum(_compute_resolution(rows), np.maximum(1, abs(rows) / 10))
    rounding = np.where(resolutions < 1, resolutions, 0.501 * resolutions) + 1e-12 * abs(rows)
    errors = np.full(rows.shape, np.inf)
    for function in functions:
        tolerance = rounding * (function not in (np.min, np.max))
        tolerance += _SUM_TOLERANCE * abs(rows) * (function is np.sum)
        # The first column usually excludes the statistic, at a fraction of the cost.
        if (abs(function(group[:, 0]) - rows[:, 0]) > tolerance[:, 0]).all():
            continue
        difference = abs(function(group, axis=0) - rows)
        is_closer = (difference <= tolerance).all(axis=1) & (difference[:, 0] < errors[:, 0])
        errors[is_closer] = difference[is_closer]
    return errors


def _estimate_p_value(rows: HostArray, errors: HostArray, group: HostArray) -> float:
    """Estimate the probability that data like `group` match a statistic to within `errors`.

    Each column contributes its rounding interval divided by its standard deviation, so small
    integers often match by chance. The estimate is reduced for an outlier of `group`.
    """
    # A duplicate of a data row, or the centre of a symmetric design, is treated as data.
    is_center = np.isfinite(_match_statistics(rows, group, [np.mean])[:, 0])
    is_center &= np.isfinite(_match_statistics(rows, group, [np.median])[:, 0])
    is_duplicate = np.array([(group == row).all(axis=1).any() for row in rows])
    if (is_data := is_duplicate | is_center).all():
        return 0.5
    rows, errors = rows[~is_data], errors[~is_data]
    is_total = (abs(rows) > 1.5 * abs(group).max(axis=0)).any()
    columns = np.flatnonzero(np.ptp(group, axis=0))[: min(len(group) - 2, 50)]
    rows, errors = rows[:, columns], errors[:, columns]
    group = group[:: 1 + len(group) // 2000, columns]
    # L·Lᵀ is the covariance. L's diagonal has each column's deviation given the earlier columns.
    mean, regularization = group.mean(axis=0), np.diag(1e-6 * group.std(axis=0) + 1e-100)
    L = np.linalg.qr(np.vstack([(group - mean) / len(group) ** 0.5, regularization]), mode="r").T
    intervals = np.minimum(_compute_resolution(rows), _compute_resolution(group).min(axis=0))
    intervals = np.maximum(intervals, 2 * errors)
    if not is_total and (intervals > group.std(axis=0) / 5).all():
        return 0.5
    frequencies = ((group[:, None] == rows).sum(axis=0) - 1) / len(group)
    factors = np.maximum(intervals / (2.5 * abs(L.diagonal())), frequencies).clip(max=1)
    z_score = abs(np.linalg.solve(L, (rows - mean).T)).max(initial=0)
    return float(factors.prod() / max(1, z_score / 5) ** 2 * (1e-3 if is_total else 1))


def _compute_resolution(values: HostArray) -> HostArray:
    """Return the largest power of 10 that divides each value: 100 for 1500, and 1 for 0."""
    resolutions = 10.0 ** np.arange(-12, 10)
    quotients = values[..., None] / resolutions
    is_multiple = abs(quotients - quotients.round()) <= 1e-14 * abs(quotients)
    return np.asarray(np.where(values == 0, 1, (is_multiple * resolutions).max(axis=-1)))
