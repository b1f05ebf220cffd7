"""Rejection of a first row of numbers that may be column names."""

import pytest
from table_samples import HOUSE_ROWS, assert_house_rows, format_rows

import lab


@pytest.mark.parametrize(
    "names", ["2021,2022,2023", "2015,2020,2022", "0,1,2", "1,2,3", "101,205,150", "0.5,1,1.5"]
)
def test_numeric_header_needs_the_header_option(names, read_text):
    text = f"{names}\n{format_rows(HOUSE_ROWS)}"
    with pytest.raises(lab.InputError, match=r"Row 1 .*--header or --no-header"):
        read_text(text)
    assert_house_rows(table := read_text(text, header=True))
    assert [*table.X, table.y.name] == names.split(",")
    assert len(read_text(text, header=False).y) == len(HOUSE_ROWS) + 1


@pytest.mark.parametrize(
    "text",
    [
        "0,1\n" + format_rows(HOUSE_ROWS[:, ::2]),
        "0,1\n1,4\n2,0\n3,7\n4,2\n",
        "0,1\n1.5,yes\n2.5,no\n3.5,yes\n",
        "2021,2022,kind\n5,3,a\n6,1,b\n2,2,a\n",
    ],
)
def test_two_numeric_names_need_the_header_option(text, read_text):
    with pytest.raises(lab.InputError, match=r"Row 1 .*--header or --no-header"):
        read_text(text)
    assert len(read_text(text, header=True).y) == text.count("\n") - 1
