"""End-to-end behaviour of `read_table`: options, error messages and random files."""

import csv
import io

import numpy as np
import pytest
from table_samples import (
    GERMAN_CSV,
    HEADERLESS_CSV,
    PLAIN_CSV,
)

import lab


def test_non_ascii_text_is_read_with_the_given_encoding(read_text):
    text = "面积,Größe,类别\n1,2,是\n3,4, 否 \n"
    X, y = read_text(text, "gb18030", encoding="gb18030")
    assert (list(X.columns), y.name, list(y)) == (["面积", "Größe"], "类别", ["是", "否"])
    with pytest.raises(lab.InputError, match=r"not UTF-8 text.*--encoding"):
        read_text(text, "gb18030")


def test_options_resolve_ambiguity(read_text):
    text = "a\tb\n1,234\t2\n5,678\t3\n"
    assert read_text(text, decimal="comma").X["a"].tolist() == [1.234, 5.678]
    assert read_text(text, decimal="point").X["a"].tolist() == [1234, 5678]
    numeric_header_text = "0,1,2\n" + HEADERLESS_CSV
    assert [len(read_text(numeric_header_text, header=header).y) for header in (True, False)] == [
        3,
        4,
    ]


INVALID_FILES = {
    r"Row 3, column 2 \(rooms\) is 'three'": PLAIN_CSV.replace("25,3", "25,three"),
    r"Row 3, column 2 \(rooms\) is empty": PLAIN_CSV.replace("25,3", "25,"),
    r"Row 2, column 1 \(area\) is missing": PLAIN_CSV.replace("2104.5,3,399.9", "NA,NA,NA"),
    r"Row 1, column 2 is 'x'.*--header": HEADERLESS_CSV.replace("5,3", "5,x", 1),
    r"Row 1 ends before column 3": HEADERLESS_CSV.replace(",399.9", ""),
    r"Row 3 ends before column 3 \(price\)": PLAIN_CSV.replace(",-329.9", ""),
    r"Row 3 has '7' in column 4": PLAIN_CSV.replace("329.9", "329.9,7"),
    r"Row 5, column 1 \(area\) is 'Total'": PLAIN_CSV + "Total,10,439\n",
    r"Row 4, column 1 \(area\) is '24_00'": PLAIN_CSV.replace("2400", "24_00"),
    r"Row 4, column 1 \(area\) is '1e999'": PLAIN_CSV.replace("2400", "1e999"),
    r"Row 3, column 1 .*--decimal": GERMAN_CSV.replace("1600,25", "1600.25"),
    r"Row 2, column 1 .*--decimal": "a\tb\n1,234\t2\n5,678\t3\n",
    r"Row 3002, column 2 .*--decimal": "a\tb\n" + "1\t2\n" * 3000 + "1\t2,500\n",
    r"Row 2, column 2 \(b\) is '\$2'.*unit": "a,b\n1,$2\n2,$3\n",
    r"Row 2, column 1 \(city\).*--ignore 1": "city,a,b\nOslo,1,2\nRome,3,4\n",
    r"Row 4, column 2 \(b\) is 'Yes'": "a,b\n1,yes\n2,yes\n3,Yes\n4,no\n",
    r"Row 3, column 2 \(b\) has no class": "a,b\n1,yes\n2,?\n3,no\n",
    "Column 1 has no name.*--ignore 1": ",a,b\n0,1.5,2\n1,3,4\n",
    "Row 1 has 2 names for 3 columns": "a,b\n7,1.5,2\n5,3,4\n",
    "Column 1 has no name": '"a" "b"\n"1" 1.5 2\n"2" 3 4\n',
    r"Row 2, column 2 \(y\) is '1.200'.*--decimal": "a;y\n1;1.200\n2;950\n",
    r"Row 2, column 1 \(x\) is '<0.1'": "x,y\n<0.1,<0.5\n1,2\n2,4\n3,7\n",
    "Rows 1 and 2 both look like the header": "time,distance\ns,m\n1,2\n2,4\n",
    "Row 6, the last, looks like a summary": "x,y\n1,12\n2,14.1\n3,16\n4,18\n10,60.1\n",
    "Row 7, the last, looks like a summary": "x,y\n1,12\n2,14.1\n3,16\n4,18\n6,21\n3.2,16.22\n",
    "both named 'a'": "a,a,b\n1,2,3\n",
    "--header or --no-header": "0,1,2\n" + HEADERLESS_CSV,
    "no table of numbers": "just a note\n",
    "limit is 10,000": "1," * 10_001 + "1\n",
}


@pytest.mark.parametrize("message", INVALID_FILES)
def test_invalid_file_raises_a_specific_error(message, read_text):
    with pytest.raises(lab.InputError, match=message):
        read_text(INVALID_FILES[message])


def generate_file(rng):
    """Return the text of a random table in a random CSV dialect, and its expected values."""
    shape = rng.integers(3, 30), rng.integers(2, 6)
    table = (rng.normal(size=shape) * 10.0 ** rng.integers(-6, 9, shape[1])).tolist()
    mark = rng.choice([".", ","])
    rows = [[repr(cell).replace(".", mark) for cell in row] for row in table]
    header = [[f"name{i}" for i in range(shape[1])]] * rng.integers(2)
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(list(",;\t |")),
        quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]).item(),
        lineterminator=rng.choice(["\n", "\r\n", "\n\n"]),
    ).writerows([["Title"]] * rng.integers(2) + header + rows)
    return text.getvalue(), table


def test_random_table_round_trips_in_every_dialect(read_text):
    rng = np.random.default_rng(0)
    for _ in range(200):
        text, table = generate_file(rng)
        assert np.column_stack(read_text(text)).tolist() == table, text


def test_corrupted_file_is_rejected_or_keeps_every_row(read_text):
    rng, rejected_count = np.random.default_rng(1), 0
    for _ in range(400):
        text, table = generate_file(rng)
        index = rng.integers(len(text))
        text = text[:index] + rng.choice(list('x,;\t "#')) + text[index:]
        try:
            assert len(read_text(text).y) == len(table), text
        except lab.InputError:
            rejected_count += 1
    assert rejected_count > 200


VALID_FILES = {
    "last row is the mean": "x,y\n1,3\n2,5\n4,9\n5,11\n3,7\n",
    "last row is the median": "x,y\n1,7\n2,3\n4,9\n8,4\n9,1\n4,4\n",
    "third row is a sum": "x,y\n" + "".join(f"{x},{2 * x}\n" for x in range(1, 12)),
    "doubling": "x,y\n1,2\n2,4\n4,8\n8,16\n16,32\n",
    "grid": "x,y\n" + "".join(f"{x:.4f},{1 + 2.371 * x:.4f}\n" for x in np.linspace(0, 1, 13)),
    "average is a class": "x,y\n1,good\n2,poor\n3,average\n5,good\n8,poor\n9,average\n",
    "None is a class": "x,y\n" + "1,None\n2,Mild\n4,Severe\n" * 3,
    "headerless from 0,1": "0,1\n1,3\n2,5\n3,7\n4,9\n",
    "headerless from 1,2,3": "1,2,3\n4,5,6\n7,8,10\n2,9,4\n5,1,8\n",
    "headerless and short": "3,4\n4,5\n4,6\n",
    "headerless years": "1990,1995\n1972,2004\n2001,2010\n1985,1999\n",
}


@pytest.mark.parametrize("name", VALID_FILES)
def test_data_resembling_a_summary_or_header_is_accepted(name, read_text):
    text = VALID_FILES[name]
    assert len(read_text(text).y) == text.count("\n") - text.startswith("x")
