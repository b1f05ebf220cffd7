"""Detection of the delimiter, the title and the header."""

import numpy as np
import pytest
from table_samples import (
    GERMAN_CSV,
    HEADERLESS_CSV,
    HOUSE_HEADER,
    HOUSE_ROWS,
    PLAIN_CSV,
    PLAIN_ROWS,
    assert_house_rows,
    format_rows,
)

import lab

EQUIVALENT_FORMS = {
    "plain": PLAIN_CSV,
    "semicolons": PLAIN_CSV.replace(",", ";"),
    "tabs": PLAIN_CSV.replace(",", "\t"),
    "spaces": PLAIN_CSV.replace(",", "   ").replace("\n", " \n  "),
    "decimal commas": GERMAN_CSV,
    "decimal commas and tabs": GERMAN_CSV.replace(";", "\t"),
    "decimal commas and spaces": GERMAN_CSV.replace(";", " "),
    "decimal commas in quotes": '"' + GERMAN_CSV.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands": PLAIN_CSV.replace("2104.5", '"2,104.5"').replace("2400", '"2,400"'),
    "German thousands": GERMAN_CSV.replace("2104", "2.104").replace("2400", "2.400"),
    "byte-order mark and CRLF": "\ufeff" + PLAIN_CSV.replace("\n", "\r\n"),
    "CR": PLAIN_CSV.replace("\n", "\r"),
    "titles": "Prices, Portland, Oregon\nYear,2024\n\n" + PLAIN_CSV,
    "a title in a spreadsheet": "Prices 2024,,\n,,\n" + PLAIN_CSV + ",,\n",
    "a title above space-delimited rows": "Prices in 2024\n" + PLAIN_CSV.replace(",", " "),
    "a title with commas": "Prices, Portland, Oregon\n" + PLAIN_CSV,
    "sep=": "sep=;\n" + GERMAN_CSV,
    "empty rows": "\n" + PLAIN_CSV.replace("\n", "\n\n"),
    "spaces around cells": PLAIN_CSV.replace(",", " , "),
    "empty columns": "," + PLAIN_CSV.replace("\n", ",\n,")[:-1],
    "NumPy's header": "# " + PLAIN_CSV.replace(",", " "),
    "Unicode minus sign": PLAIN_CSV.replace("-", "−"),
}


@pytest.mark.parametrize("form", EQUIVALENT_FORMS)
def test_equivalent_forms_give_the_same_table(form, read_text):
    X, y = read_text(EQUIVALENT_FORMS[form])
    assert [*X.columns, y.name] == ["area", "rooms", "price"]
    assert np.column_stack([X, y]).tolist() == PLAIN_ROWS


@pytest.mark.parametrize("title", ["", "House prices\n\n"])
@pytest.mark.parametrize("delimiter", ",; ")
def test_headerless_file_gets_default_names(title, delimiter, read_text):
    X, y = read_text(title + HEADERLESS_CSV.replace(",", delimiter))
    assert (y.name, np.column_stack([X, y]).tolist()) == ("column 3", PLAIN_ROWS)


@pytest.mark.parametrize(
    "units",
    ["sq ft,count,dollars", "square metres,,US dollars", "[m²],[-],[€]", "m2,1,USD", "1,2,3"],
)
@pytest.mark.parametrize("delimiter", ",\t")
def test_units_row_is_rejected(units, delimiter, read_text):
    text = f"{HOUSE_HEADER}{units}\n{format_rows(HOUSE_ROWS)}".replace(",", delimiter)
    with pytest.raises(lab.InputError, match="--skip-row 2"):
        read_text(text)
    assert_house_rows(table := read_text(text, skip_rows=2))
    assert [*table.X, table.y.name] == ["area", "rooms", "price"]
