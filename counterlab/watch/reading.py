"""Reading back the files that `watch` wrote, a line at a time."""

from __future__ import annotations

import csv
import json
import logging
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

from counterlab import files
from counterlab.errors import CounterlabError
from counterlab.recordings.cells import decimal_mark, refuse_thousands
from counterlab.recordings.tables import BadRow, split_titles
from counterlab.watch.formats import TRACE_MARK
from counterlab.watch.sample import Row

MAX_LINE = 1 << 16
MAX_NUMBER = 1e30
MAX_TIME = 2e11
NEEDED = {"time", "device", "counter", "value", "duration", "kind"}

log = logging.getLogger("counterlab")


def is_watch_file(path: Path) -> bool:
    if not path.is_file():  # A pipe can be read only once.
        return False
    with open(path, "rb") as file:
        start = file.read(2048).replace(b"\0", b"").decode("utf-8-sig", "ignore").lstrip()
    is_trace = start.startswith('{"traceEvents"') and TRACE_MARK in start
    # In other JSON, the same words may be anyone's keys or text.
    return is_trace or any(map(_names_columns, start.splitlines()[: 1 if start.startswith("{") else None]))


def _names_columns(line: str) -> bool:
    return set(re.findall(r"\w+", line.lower())) >= NEEDED


def read_rows(path: Path) -> Iterator[Row]:
    """A last line that was cut short is skipped, with a warning."""
    files.note_input(path)
    with open(path, encoding="utf-8-sig", newline="") as file:
        lines = _Lines(file)
        try:
            first = lines.peek()
            if "\0" in first:  # UTF-16 with no byte-order mark decodes without an error.
                raise UnicodeError
            if first.startswith('{"traceEvents"'):
                yield from _trace_rows(lines)
            elif first.startswith("{"):
                yield from (_row_of(json.loads(line)) for line in lines)
            else:
                yield from _csv_rows(iter(lines))
        except UnicodeError as error:
            raise CounterlabError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
        except (
            BadRow,
            ValueError,
            KeyError,
            TypeError,
            AttributeError,
            RecursionError,
            OverflowError,
            csv.Error,
        ) as error:
            if lines.is_cut:
                log.warning("The last line of %s is cut short, and was skipped.", path)
                return
            reason = f"it has no {error}" if isinstance(error, KeyError) else str(error)[:200]
            raise CounterlabError(
                f"{path}, line {lines.number}, is no sample of a watch: {reason}."
            ) from error


class _Lines:
    """Without the blank ones."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.number = 0
        self.is_cut = False

    def peek(self) -> str:
        first = next(iter(self), "")
        self._file.seek(0)
        self.number = 0
        return first.lstrip()

    def __iter__(self) -> Iterator[str]:
        while line := self._file.readline(MAX_LINE):
            self.number += 1
            if len(line) == MAX_LINE:
                raise ValueError(f"it is longer than the limit of {MAX_LINE:,} characters")
            self.is_cut = not line.endswith(("\n", "\r"))
            if line.strip():
                yield line


def _csv_rows(lines: Iterator[str]) -> Iterator[Row]:
    delimiter, header = split_titles(next(filter(_names_columns, lines), "").lower())
    mark = decimal_mark(delimiter)
    for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        if any(cells) and (cells := [cell.strip() for cell in cells]) != header:  # Files may be joined.
            if len(cells) != len(header):
                raise ValueError(f"it has {len(cells)} cells for {len(header)} columns")
            row = dict(zip(header, cells, strict=True))
            yield _row_of(row if mark == "." else _with_decimal_points(row, delimiter))


def _with_decimal_points(row: dict[str, str], delimiter: str) -> dict[str, str]:
    if "." not in row["time"]:  # Or else the point is this file's decimal mark.
        for column in ("duration", "value"):
            refuse_thousands(row[column], f"its {column}", delimiter)
    mark = decimal_mark(delimiter)
    return row | {column: row[column].replace(mark, ".") for column in ("time", "duration", "value")}


def _row_of(cells: Mapping[str, Any]) -> Row:
    if cells["kind"] not in ("count", "mean"):
        raise ValueError(f"its kind is {cells['kind']!r}, not count or mean")
    has_value = cells["value"] not in (None, "")
    return Row(
        time=_number(cells, "time", MAX_TIME),
        device=str(cells["device"]),
        counter=str(cells["counter"]),
        value=_number(cells, "value", MAX_NUMBER) if has_value else None,
        unit=str(cells.get("unit") or ""),
        kind=cells["kind"],
        duration=_number(cells, "duration", float(cells["time"])),
        gap=None if has_value else str(cells.get("gap") or "It has no value."),
        host=str(cells.get("host") or ""),
        product=str(cells.get("product") or ""),
    )


def _number(cells: Mapping[str, Any], column: str, limit: float) -> float:
    try:
        number = float(cells[column])
    except ValueError:
        number = math.nan
    if not 0 <= number <= limit:
        raise ValueError(f"its {column} is {cells[column]!r}, not a number from 0 to {limit:g}")
    return number


def _trace_rows(lines: Iterable[str]) -> Iterator[Row]:
    """Ours has an event on each line."""
    gpus: dict[int, Mapping[str, str]] = {}
    for line in lines:
        if line.strip() in ('{"traceEvents":[', "]}"):
            continue
        event = json.loads(line.rstrip().removesuffix(","))
        if event["ph"] == "M":
            gpus.setdefault(event["pid"], event["args"])
            continue
        seconds, is_count = event["dur"] / 1e6, event["cat"].startswith("count")
        cells = {
            **gpus[event["pid"]],
            "time": event["ts"] / 1e6 + seconds,
            "duration": seconds,
            "kind": "count" if is_count else "mean",
            "unit": event["cat"].partition(",")[2],
        }
        if event["ph"] == "C":
            (level,) = event["args"].values()
            yield _row_of({**cells, "counter": event["name"], "value": level * (seconds if is_count else 1)})
        else:
            yield _row_of({**cells, "counter": event["args"]["counter"], "value": None, "gap": event["name"]})
