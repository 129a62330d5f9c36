"""A GPU's ceilings: from its data sheet, from `counterlab peaks`, or from rocprof-compute's roofline.csv."""

from __future__ import annotations

import codecs
import math
import os
import statistics
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from counterlab import files
from counterlab.counters.chips import chip_for
from counterlab.errors import CounterlabError
from counterlab.metrics.facts import Facts, card_of, device_facts
from counterlab.metrics.rules import PEAKS
from counterlab.metrics.scope import Scope
from counterlab.recordings.cells import decimal_mark, refuse_thousands
from counterlab.recordings.streams import WrongKindOfFile, open_stream
from counterlab.recordings.tables import BadRow, column_key, open_table
from counterlab.results import DeviceInfo
from counterlab.results.documents import document_text, read_document

MAX_SIZE = files.MEBIBYTE
MEASURED = "measured by counterlab peaks"
_ROOFLINE_COLUMNS = {
    "hbmbw": "memory",
    "l2bw": "l2",
    "l1bw": "l1",
    "ldsbw": "shared",
    **{f"fp{bits}flops": f"vector_fp{bits}" for bits in (16, 32, 64)},
    **{f"mfmaf{bits}flops": f"matrix_fp{bits}" for bits in (4, 6, 8, 16, 32, 64)},
    "mfmabf16flops": "matrix_bf16",
    "mfmai8ops": "matrix_int8",
}


@dataclass(frozen=True, kw_only=True)
class Peak:
    giga_per_s: float
    """Of bytes or of operations."""
    source: str
    measured: bool


@dataclass(frozen=True, kw_only=True)
class Peaks:
    """Ceilings by name, such as "memory" or "matrix_bf16", and the device on which they were measured."""

    peaks: dict[str, Peak]
    device: DeviceInfo | None = None

    def to_json(self) -> str:
        return document_text({"device": self.device, "peaks": self.peaks})


def sheet_peaks(device: DeviceInfo) -> dict[str, Peak]:
    """Empty for a card that is not known."""
    card = card_of(device)
    if card is None:
        return {}
    chip, scope = chip_for(device.arch), Scope(device, {}, device_facts(device))
    rates = {"memory": card.memory_gb_per_s}
    rates |= {f"vector_{kind}": 1000 * rate for kind, rate in chip.vector_tflops(card).items()}
    rates |= {f"matrix_{kind}": 1000 * rate for kind, rate in chip.matrix_tflops(card).items()}
    peaks = {
        name: Peak(giga_per_s=rate, source=f"{card.name}, from {card.source}", measured=False)
        for name, rate in rates.items()
    }
    for name, formula in scope.rules.peaks.items():
        if isinstance(rate := scope.evaluate(formula), int | float):
            peaks[name] = Peak(
                giga_per_s=rate, source=f"the unit's width at {card.clock_mhz:,} MHz", measured=False
            )
    return peaks


def peak_facts(peaks: Mapping[str, Peak]) -> Facts:
    facts = {f"peak_{name}": peak.giga_per_s for name, peak in peaks.items()}
    return facts | {"memory_peak_measured": "memory" in peaks and peaks["memory"].measured}


def read_peaks(path: str | os.PathLike[str]) -> Peaks:
    content = files.read_bytes(path, limit=MAX_SIZE)
    if content.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
        read = read_document(path, Peaks, "peaks")
    else:
        read = Peaks(peaks=_roofline_peaks(Path(path)))
    if wrong := [name for name, peak in read.peaks.items() if not 0 < peak.giga_per_s < math.inf]:
        raise CounterlabError(
            f"In {path}, the peak {wrong[0][:40]!r} is not a positive number. Measure it again."
        )
    return Peaks(device=read.device, peaks={name: each for name, each in read.peaks.items() if name in PEAKS})


def _roofline_peaks(path: Path) -> dict[str, Peak]:
    """The file has a row for each GPU of the machine, and 0 for what was not measured."""
    rates: dict[str, list[float]] = {}
    with (
        suppress(WrongKindOfFile),
        open_stream(path) as stream,
        open_table(stream, _ROOFLINE_COLUMNS) as table,
    ):
        for row in table.rows():
            for title, cell in zip(table.header, row, strict=False):
                name = _ROOFLINE_COLUMNS.get(column_key(title))
                if name and (rate := _rate(title, cell, table.delimiter)):
                    rates.setdefault(name, []).append(rate)
    if not rates:
        raise CounterlabError(
            f"{path} is neither a file of `counterlab peaks` nor rocprof-compute's roofline.csv, "
            "which has a row for each GPU under titles such as HBMBw."
        )
    source = f"measured, in {path.name}"
    return {
        name: Peak(giga_per_s=statistics.median(each), source=source, measured=True)
        for name, each in rates.items()
    }


def _rate(title: str, cell: str, delimiter: str) -> float:
    refuse_thousands(cell, title, delimiter)
    with suppress(ValueError):
        rate = float(cell.replace(decimal_mark(delimiter), ".").strip() or 0)
        if 0 <= rate < math.inf:
            return rate
    raise BadRow(f"{title} is {cell[:40]!r}, which is not a rate. Correct it, or measure again")
