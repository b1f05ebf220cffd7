"""Classifies and parses the text of one cell."""

import math
import re

# Thousands separators: those valid with either decimal mark, and those specific to one.
_COMMON_SEPARATORS = "' \u00a0\u202f’"
_SEPARATOR_BY_MARK = {".": ",", ",": "."}
_NUMBER_PATTERNS = {
    mark: re.compile(
        rf"[-+−]?([1-9]\d{{0,2}}([{separator}{_COMMON_SEPARATORS}]\d{{3}})+([{mark}]\d+)?"
        rf"|(\d*[{mark}]\d+|\d+\.?)([eE][-+−]?\d+)?)"
    )
    for mark, separator in _SEPARATOR_BY_MARK.items()
}
_TRANSLATIONS = {
    mark: str.maketrans({mark: ".", "−": "-"} | dict.fromkeys(separator + _COMMON_SEPARATORS))
    for mark, separator in _SEPARATOR_BY_MARK.items()
}
# A number with a currency symbol, a percent sign or a short unit.
NUMBER_WITH_UNIT = re.compile(
    r"[-(]?[$€£¥] ?-?[\d.,]+\)?|-?[\d., ]+[%$€£¥]|-?\d+[.,]\d+ ?[^\W\d]{1,3}"
)
MISSING_VALUE = re.compile(
    r"""[-–—−?._*\#]* | \\N | n\.?a\.? | [nk][./]\ ?[ad]\.?
    | [<(\[]?(-?nan|nat|na|null|nil|missing|undefined|blank|empty|-?inf)[>)\]] | <none>
    | -?nan | nat | null | missing(_value)? | undefined | -?inf | -?1\.\#\w+ | -99+ | 999+
    | \#.+[!?] | \#n/?a | (?-i:\#[A-ZÀ-ÞА-Я_./\ ]{2,}) | err:\d+  # Spreadsheet errors.
    """,
    re.IGNORECASE | re.VERBOSE,
)


def find_decimal_marks(cell: str) -> list[str]:
    """Return the decimal marks with which `cell` is a number: none, one or both."""
    return [mark for mark, pattern in _NUMBER_PATTERNS.items() if pattern.fullmatch(cell)]


def is_number(cell: str) -> bool:
    return bool(find_decimal_marks(cell))


def parse_number(cell: str, decimal_mark: str) -> float:
    """Return the value of `cell`, or NaN if it is not a number with `decimal_mark`."""
    if not _NUMBER_PATTERNS[decimal_mark].fullmatch(cell):
        return math.nan
    return float(cell.translate(_TRANSLATIONS[decimal_mark]))
