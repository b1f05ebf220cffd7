"""Rejection of totals, means and other summary rows."""

import numpy as np
import pytest
from table_samples import HOUSE_HEADER, HOUSE_ROWS, assert_house_rows, format_rows

import lab


def test_summary_label_in_an_ignored_column_is_rejected(read_text):
    with pytest.raises(lab.InputError, match="Row 4, the last"):
        read_text("name,x,y\nA,1,12\nB,2,14\nMean,1.5,13\n", ignore=1)


TOTAL, MEAN, STD = HOUSE_ROWS.sum(axis=0), HOUSE_ROWS.mean(axis=0), HOUSE_ROWS.std(axis=0, ddof=1)
SUMMARY_CASES = {  # The rows, and the line numbers of the summaries.
    "total and mean": ([HOUSE_ROWS, TOTAL, MEAN], [12, 13]),
    "total on top": ([TOTAL, HOUSE_ROWS], [2]),
    "total in the middle": ([HOUSE_ROWS[:3], TOTAL, HOUSE_ROWS[3:]], [5]),
    "both ends": ([TOTAL, HOUSE_ROWS, MEAN], [2, 13]),
    "mean and deviation": ([HOUSE_ROWS, MEAN.round(1), STD.round(1)], [12, 13]),
    "rounded mean": ([HOUSE_ROWS, MEAN.round()], [12]),
    "rounded mean in the middle": ([HOUSE_ROWS[:4], MEAN.round(), HOUSE_ROWS[4:]], [6]),
    "median": ([HOUSE_ROWS, np.median(HOUSE_ROWS, axis=0)], [12]),
    "subtotals": (
        [HOUSE_ROWS[:4], HOUSE_ROWS[:4].sum(0), HOUSE_ROWS[4:], HOUSE_ROWS[4:].sum(0)],
        [6, 13],
    ),
    "subtotals on top": (
        [HOUSE_ROWS[:4].sum(0), HOUSE_ROWS[:4], HOUSE_ROWS[4:].sum(0), HOUSE_ROWS[4:]],
        [2, 7],
    ),
}


@pytest.mark.parametrize("name", SUMMARY_CASES)
def test_unlabelled_summary_rows_are_rejected(name, read_text):
    rows, lines = SUMMARY_CASES[name]
    text = HOUSE_HEADER + format_rows(*rows)
    with pytest.raises(lab.InputError, match=rf"--skip-row {lines[0]}, or --keep-row") as error:
        read_text(text)
    assert len(lines) == 1 or str(error.value).endswith(f"rows: {lines[1]}.")
    assert_house_rows(read_text(text, skip_rows=lines))
    assert len(read_text(text, keep_rows=lines).y) == len(HOUSE_ROWS) + len(lines)


def test_summary_block_in_a_large_table_is_rejected(read_text):
    rows = np.random.default_rng(0).integers(1000, size=(40_000, 3))
    with pytest.raises(lab.InputError, match=r"Row 40002 looks like a summary"):
        read_text(HOUSE_HEADER + format_rows(rows, rows.sum(axis=0), rows.mean(axis=0)))


@pytest.mark.parametrize("label", ["Median", "Mittelwert", "SUBTOTAL", "Total:", "Итого"])
@pytest.mark.parametrize("index", [0, 4, 10])
def test_summary_label_is_rejected_regardless_of_values(label, index, read_text):
    labels = np.insert(np.array(list("ABCDEFGHIJ"), object), index, label)
    text = (
        "id," + HOUSE_HEADER + format_rows(np.insert(HOUSE_ROWS, index, 7, axis=0), labels=labels)
    )
    with pytest.raises(lab.InputError, match=f"summary.*--skip-row {index + 2}"):
        read_text(text, ignore="id")
    assert_house_rows(read_text(text, ignore="id", skip_rows=index + 2))


def test_text_among_numeric_identifiers_raises_the_significance_level(read_text):
    text = "id,x,y\n1,1,7\n2,2,3\n3,4,9\n4,8,4\n5,9,1\n{},4,4\n"
    assert len(read_text(text.format(6), ignore="id").y) == 6
    with pytest.raises(lab.InputError, match="Row 7, the last, looks like a summary"):
        read_text(text.format("Mediaani"), ignore="id")
