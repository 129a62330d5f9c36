"""Numbers in CSV cells, read exactly, and refused where a spreadsheet has spoilt them."""

from __future__ import annotations

import math
import re
from decimal import Decimal

from counterlab.recordings.recording import Samples
from counterlab.recordings.tables import BadRow
from counterlab.results import Number

_NUMBER = re.compile(r"[-+]?(?=[.,]?\d)(\d{0,40})(?:[.,](\d{0,60}))?(?:e([-+]?\d{1,2}))?", re.ASCII)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,'\u2019\s]\d{2,3})*[.,'\u2019\s]\d{3}([.,]\d+)?")
_NO_VALUE = ("", "nan", "-nan", "inf", "-inf", "n/a")
# A double has no more digits than this, so a number that is written with them all has lost nothing.
_DOUBLE_DIGITS = 15
_LONGEST_COUNT = 20
_REMEDY = "Use the file as the profiler wrote it"


class LostDigits(BadRow):
    """A number was rounded when a spreadsheet saved it."""


def samples(cell: str, column: str, delimiter: str) -> Samples:
    """One sample, or none where the tool wrote that it has no value."""
    whole, _, fraction = cell.partition(".")
    if fraction in ("000000", "", "0") and whole.isdecimal() and len(whole) <= _LONGEST_COUNT:
        return (int(whole),)
    if cell == "0.00000000e+00":  # rocprofv3's zero, which is too common to take the slow way.
        return (0,)
    return () if cell.strip().lower() in _NO_VALUE else (number(cell, column, delimiter),)


def samples_of(value: object) -> Samples:
    """The same, for a number that a database or JSON gave."""
    if not isinstance(value, int | float) or not math.isfinite(value):
        return ()
    return (int(value) if value == int(value) else value,)


def count(cell: str, column: str, delimiter: str) -> int:
    if cell.isdecimal() and len(cell) <= _LONGEST_COUNT:
        return int(cell)
    value = number(cell, column, delimiter)
    if not isinstance(value, int) or value < 0:
        raise BadRow(f"{column} is {cell!r}, which is not a count. {_REMEDY}")
    return value


def decimal_mark(delimiter: str) -> str:
    """Spreadsheets put semicolons between cells where the comma is their decimal mark."""
    return "," if delimiter == ";" else "."


def refuse_thousands(cell: str, column: str, delimiter: str) -> None:
    text = cell.strip()
    if _THOUSANDS.fullmatch(text) and not (_NUMBER.fullmatch(text) and decimal_mark(delimiter) in text):
        raise BadRow(
            f"{column} is {cell!r}, in which a mark may separate thousands or decimals. "
            f"{_REMEDY}, or save it with no thousands separators"
        )


def number(cell: str, column: str, delimiter: str) -> Number:
    refuse_thousands(cell, column, delimiter)
    text = cell.strip().lower()
    match = _NUMBER.fullmatch(text)
    if not match:
        raise BadRow(f"{column} is {cell[:60]!r}, which is not a number. {_REMEDY}")
    value = Decimal(text.replace(",", "."))
    decimals, exponent = len(match[2] or ""), int(match[3] or 0)
    if value and decimals < exponent and len(match[1]) + decimals < _DOUBLE_DIGITS:
        raise LostDigits(f"{column} is {cell!r}: a spreadsheet has dropped its last digits. {_REMEDY}")
    return int(value) if value == int(value) else float(value)
