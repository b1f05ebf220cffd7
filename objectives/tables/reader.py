"""Opens the file, and applies the options of `read_table`."""

import codecs
import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from lab import InputError
from lab.errors import make_unknown_name_error, validate_integer
from objectives.tables.columns import ParsedTable, TableParser
from objectives.tables.layout import detect_layout, read_rows
from objectives.tables.numeric_header import check_numeric_header

MAX_FILE_GIGABYTES = 4
_SAMPLE_LINE_COUNT = 300  # The layout is detected from this many lines that are not blank.
_DECIMAL_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}


def read_table(
    path: str | os.PathLike[str],
    target: str | int | None = None,
    *,
    ignore: str | int | Sequence[str | int] = (),
    encoding: str = "utf-8",
    decimal: str | None = None,
    header: bool | None = None,
    skip_rows: int | Sequence[int] = (),
    keep_rows: int | Sequence[int] = (),
    class_labels: str | Sequence[str] = (),
) -> ParsedTable:
    """Read a delimited text file as input columns and a target.

    The delimiter, title lines and header are detected from the first 300 lines.

    Args:
        path: the file.
        target: a column's case-insensitive name or 1-based number; by default the last column.
        ignore: columns to exclude, given like `target`.
        encoding: the text encoding.
        decimal: "point" or "comma", for ambiguous numbers such as 1,234.
        header: whether the first row has the column names, if that is ambiguous.
        skip_rows: 1-based line numbers of rows to exclude.
        keep_rows: line numbers of data rows that resemble a summary or a header.
        class_labels: target values, such as "NA", that are classes and not missing values.

    Returns:
        A named tuple (X, y) of a numeric DataFrame and a Series of numbers or class labels. Both
        are indexed by line number.

    Raises:
        InputError: if the file is unreadable or ambiguous, a cell is missing or invalid, or a row
            summarizes other rows. The message gives the row and the option that resolves it.

    Example:
        >>> import pathlib, tempfile, objectives
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     path = pathlib.Path(directory, "houses.csv")
        ...     _ = path.write_text("price;area\\n200,5;50\\n310;80\\n")
        ...     X, y = objectives.read_table(path, target="price")
        >>> list(X.columns), y.tolist()
        (['area'], [200.5, 310.0])
    """
    if decimal is not None and decimal.lower() not in _DECIMAL_MARKS:
        raise make_unknown_name_error("decimal mark", decimal, ["point", "comma"])
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"read_table takes the path of a file, not a {type(path).__name__}.")
    ignore = [ignore] if isinstance(ignore, str | int) else ignore
    class_labels = [class_labels] if isinstance(class_labels, str) else class_labels
    skipped_lines = {validate_integer("skip_rows", line, minimum=1) for line in np.ravel(skip_rows)}
    kept_lines = {validate_integer("keep_rows", line, minimum=1) for line in np.ravel(keep_rows)}
    with _open_text(Path(path).expanduser(), encoding) as file:
        head = _read_head(file)
        layout = detect_layout(head, header, skipped_lines)
        decimal_mark = decimal and _DECIMAL_MARKS[decimal.lower()]
        parser = TableParser(layout, target, ignore, decimal_mark)
        if header is None and layout.first_data_line not in kept_lines:
            check_numeric_header(layout)
        skipped_lines.update(range(layout.first_data_line))
        rows = read_rows(itertools.chain(head, file), layout.delimiter, skipped_lines)
        return parser.parse_rows(rows, kept_lines, class_labels)


def _read_head(file: TextIO) -> list[str]:
    lines, remaining_count, character_count = [], _SAMPLE_LINE_COUNT, 0
    for line in file:
        lines.append(line)
        remaining_count -= bool(line.strip())
        character_count += len(line)
        if not remaining_count or (character_count > 10**6 and len(lines) > 10):
            break
    return lines


@contextlib.contextmanager
def _open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """Open `path`. Input errors in the `with` block are re-raised with the path as a prefix."""
    try:
        codec = "utf-8-sig" if "\ufeff".encode(encoding, "ignore") == codecs.BOM_UTF8 else encoding
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try gbk, cp1252 or utf-16.") from None
    try:
        if path.stat().st_size > MAX_FILE_GIGABYTES * 1e9:
            raise InputError(
                f"The file exceeds the limit of {MAX_FILE_GIGABYTES} GB. Use a sample of its rows."
            )
        with path.open(encoding=codec) as file:
            yield file
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding.upper()} text. Specify its encoding with --encoding, such as "
            "gbk, cp1252 or utf-16, or save it as CSV in UTF-8."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
