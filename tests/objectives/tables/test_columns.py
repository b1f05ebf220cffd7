"""Column selection, quotes, decimal marks and class labels."""

import csv
import io

import pytest
from table_samples import (
    HOUSE_ROWS,
    PLAIN_CSV,
    assert_house_rows,
)

import lab


@pytest.mark.parametrize("target", ["AREA", " area ", "1", 1])
def test_target_is_selected_by_name_or_number(target, read_text):
    X, y = read_text(PLAIN_CSV, target=target, ignore=["Price"])
    assert (list(X.columns), y.name) == (["rooms"], "area")


@pytest.mark.parametrize(
    "rows",
    ['1,"a,2\n2,b",3\n3,c,5\n', '1,"a,2\r\n\r\n2,b,3\r\n3,c",5\r\n4,d,6\r\n'],
)
def test_quote_that_spans_rows_in_an_ignored_column_is_rejected(read_text, rows):
    with pytest.raises(lab.InputError, match=r"Row 3, column 2 \(note\) opens a quote"):
        read_text("x,note,y\n0,z,1\n" + rows, ignore="note")


def test_unclosed_quote_is_rejected_and_multiline_cell_is_accepted(read_text):
    with pytest.raises(lab.InputError, match=r"Row 3, column 3 \(note\) opens a quote"):
        read_text('x,y,note\n0,1,z\n1,2,"a\n2,3,b\n3,5,c\n', ignore="note")
    table = read_text('x,y,note\n0,1,z\n1,2,"one, and\ntwo"\n2,4,b\n', ignore="note")
    assert table.y.tolist() == [1, 2, 4]


@pytest.mark.parametrize("delimiter", "\t;|, ")
@pytest.mark.parametrize(("separator", "decimal"), [(".", "comma"), (",", "point")])
def test_ambiguous_thousands_separator_needs_decimal(delimiter, separator, decimal, read_text):
    text = io.StringIO()
    rows = [[f"{value:,.0f}".replace(",", separator) for value in row] for row in HOUSE_ROWS]
    csv.writer(text, delimiter=delimiter).writerows([["area", "rooms", "price"], *rows])
    with pytest.raises(lab.InputError, match=r"Row \d, column \d .*--decimal point or --decimal"):
        read_text(text.getvalue())
    assert_house_rows(read_text(text.getvalue(), decimal=decimal))


def test_ambiguous_mark_after_many_integers_is_rejected(read_text):
    with pytest.raises(lab.InputError, match=r"Row 10002, column 2 .*--decimal"):
        read_text("a\tb\n" + "1\t2\n" * 10_000 + "1\t2.500\n")


@pytest.mark.parametrize("text", ["x,y\n1.392,1\n2.481,5\n", "x\ty\n1.392\t0.125\n2.481\t5\n"])
def test_three_decimals_are_accepted_if_the_mark_is_unambiguous(text, read_text):
    assert read_text(text).X["x"].tolist() == [1.392, 2.481]


@pytest.mark.parametrize(
    "marker",
    ["<NA>", "NaT", "#DIV/0!", "#NAME?", "#WERT!", "#NV", "Err:502", "\\N", "(null)", "None", "NA"],
)
def test_missing_marker_in_a_text_target_is_rejected(marker, read_text):
    text = f"x,y\n1,yes\n2,no\n3,{marker}\n5,no\n8,yes\n"
    with pytest.raises(lab.InputError, match=r"Row 4, column 2 .*no class.*--class-label"):
        read_text(text)
    assert read_text(text, skip_rows=4).y.tolist() == ["yes", "no", "no", "yes"]
    assert read_text(text, class_labels=marker).y[4] == marker
