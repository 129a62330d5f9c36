"""Files, the live view, the exporter and the report, from samples that the tests make up."""

import io
import itertools
import json
import random
import re
import threading
import tracemalloc
import urllib.request
from contextlib import closing
from fractions import Fraction
from unittest.mock import Mock

import pytest

from counterlab.devices.sampling import Quantity
from counterlab.errors import CounterlabError
from counterlab.report import timelines
from counterlab.results import DeviceInfo
from counterlab.watch import api
from counterlab.watch.exporter import Exporter, metric_name, parse_address
from counterlab.watch.formats import Writer
from counterlab.watch.process import Started
from counterlab.watch.reading import is_watch_file, read_rows
from counterlab.watch.sample import Sample, gap_sample, rows_of
from counterlab.watch.view import LiveView
from tests.command import counterlab, refusal

MAX_BINS = 64
START = 1_800_000_000
QUANTITIES = {"bytes_read": Quantity("bytes", True), "occupancy_percent": Quantity("%", False)}
GPU = DeviceInfo(name="amd:0", arch="gfx942", product="MI300X", origin="measured", host="node7", uuid="GPU-1")
REASON = '=1+1, "<script>"'


def sample(end, read, occupancy, duration=2):
    values = {"bytes_read": read, "occupancy_percent": occupancy}
    return Sample(
        device=GPU, time=START + end, duration=duration, values=values, gaps={}, _quantities=QUANTITIES
    )


SAMPLES = [
    sample(2, 4 * 10**12, 100),
    gap_sample(GPU, QUANTITIES, START + 2, START + 4, REASON),
    sample(6, 2 * 10**12, 25),
]


def written(path):
    with closing(Writer.to_file(path, None)) as writer:
        for each in SAMPLES:
            writer.write([each])
    return path


def test_a_gap_in_the_csv_has_no_value_and_its_reason_stays_text(tmp_path):
    assert written(tmp_path / "w.csv").read_text().splitlines()[:4] == [
        "time,device,counter,value,unit,kind,duration,gap,host,product",
        "1800000002,amd:0,bytes_read,4000000000000,bytes,count,2,,node7,MI300X",
        "1800000002,amd:0,occupancy_percent,100,%,mean,2,,node7,MI300X",
        '1800000004,amd:0,bytes_read,,bytes,count,2,"\'=1+1, ""<script>""",node7,MI300X',
    ]


def test_the_trace_is_whole_after_every_write_and_has_rates(tmp_path):
    with closing(Writer.to_file(tmp_path / "w.json", None)) as writer:
        for each in SAMPLES:
            writer.write([each])
            events = json.loads((tmp_path / "w.json").read_text())["traceEvents"]
    read = [(each["ts"] / 1e6 - START, each["args"]) for each in events if each["name"] == "bytes_read"]
    assert read == [(0, {"bytes/s": 2e12}), (4, {"bytes/s": 1e12})]
    assert {(each["name"], each["dur"]) for each in events if each["ph"] == "X"} == {(REASON, 2_000_000)}


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json"])
def test_each_interval_starts_where_the_last_one_ended(tmp_path, suffix):
    """Perfetto drops a slice that overlaps another, even by a microsecond."""
    rng, path = random.Random(19), tmp_path / f"w.{suffix}"
    edges = sorted(START + rng.uniform(0, 10) for _ in range(200))
    with closing(Writer.to_file(path, None)) as writer:
        writer.write([gap_sample(GPU, QUANTITIES, *each, "lost") for each in itertools.pairwise(edges)])
    microseconds = [round(Fraction(each) * 10**6) for each in edges]
    rows = [row for row in read_rows(path) if row.counter == "bytes_read"]
    assert [round(row.duration * 1e6) for row in rows] == [b - a for a, b in itertools.pairwise(microseconds)]
    assert [round(row.time * 1e6) for row in rows] == microseconds[1:]


def test_a_full_disk_leaves_the_trace_whole():
    class Small(io.BytesIO):
        def write(self, data):
            if self.tell() >= 800:
                raise OSError(28, "No space left on device")
            return super().write(data[: 800 - self.tell()])

    disk = Small()
    writer = Writer(disk, "json", "w.json", can_rewind=True)
    with pytest.raises(CounterlabError, match="No space"):
        for each in SAMPLES:
            writer.write([each])
    assert len(json.loads(disk.getvalue())["traceEvents"]) == 4


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json"])
def test_the_report_draws_each_format(tmp_path, suffix):
    page = counterlab("report", written(tmp_path / f"w.{suffix}"), "-o", "-").stdout
    assert (
        "node7 amd:0: MI300X" in page
        and "<script>" not in page
        and "verdict" not in page.split("</style>")[-1]
    )
    assert "mean 1.5 TB/s, total 6 TB, 2 s of gaps" in page and "mean 62.5%" in page
    assert re.findall(r'class="mean" d="(.*?)"', page) == [
        "M0.0 1.0H300.0M600.0 24.0H900.0",
        "M0.0 1.0H300.0M600.0 35.5H900.0",
    ]
    assert page.count('class="gap" x="300.0" width="300.0"') == 2


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_cut_last_line_is_skipped_and_a_damaged_one_refused(tmp_path, suffix):
    path = written(tmp_path / f"w.{suffix}")
    whole = path.read_text()
    path.write_text(whole[:-30])
    assert len(list(read_rows(path))) == 5
    path.write_text(whole.replace("4000000000000", "-4"))
    assert re.search(r"line [12], .* value is '?-4", refusal("report", path, "-o", "-"))


@pytest.mark.parametrize("above", ["", "sep=;\r\n", "Night run;;\r\n\r\n"])
def test_a_file_that_a_spreadsheet_saved_gives_the_same_rows(tmp_path, above):
    path = tmp_path / "w.csv"
    path.write_text(
        f"{above}time;device;counter;value;kind;duration\r\n1800000000,25;amd:0;busy;12,625;mean;0,5\r\n"
    )
    (row,) = read_rows(path)
    assert is_watch_file(path) and (row.time, row.value, row.duration) == (1800000000.25, 12.625, 0.5)


def test_a_point_among_semicolons_is_a_decimal_mark_only_if_the_time_has_one(tmp_path):
    path, header = tmp_path / "w.csv", "time;device;counter;value;kind;duration\n"
    path.write_text(f"{header}1800000000.25;amd:0;busy;12.625;mean;0.5\n")
    assert [row.value for row in read_rows(path)] == [12.625]
    path.write_text(f"{header}1800000000,25;amd:0;waves;12.625;count;0,5\n")
    assert re.search("line 2, .* value is '12.625', .* thousands", refusal("report", path, "-o", "-"))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf_16_is_refused_as_such(tmp_path, encoding):
    path = written(tmp_path / "w.csv")
    path.write_text(path.read_text(), encoding=encoding)
    assert "is not UTF-8 text" in refusal("report", path, "-o", "-")


def test_the_live_view_has_a_line_for_each_gpu_with_its_history():
    view = LiveView(io.StringIO())
    view.add(SAMPLES)
    assert [line.split() for line in view.lines(79)] == [
        [],
        ["bytes_read", "occupancy_percent"],
        ["amd:0", "1", "TB/s", "█·▅", "25.0%", "█·▃"],
    ]
    assert len(view.lines(40)) == 6 and max(map(len, view.lines(12))) <= 12


def test_memory_stays_flat(monkeypatch):
    monkeypatch.setattr(timelines, "MAX_BINS", MAX_BINS)
    view, series, sizes = LiveView(io.StringIO()), timelines._Series(), []
    tracemalloc.start()
    for number in range(8 * MAX_BINS):
        each = sample(2 * number, number, 50)
        view.add([each])
        series.add(next(rows_of(each)))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(sizes[4 * MAX_BINS :]) < 1.5 * max(sizes[: 2 * MAX_BINS])
    assert sum(each.tally.total for each in series.bins.values()) == sum(range(8 * MAX_BINS))


def test_a_slow_loop_gets_a_gap_for_what_was_not_kept(monkeypatch):
    first_taken = threading.Event()

    def batches():
        yield [sample(2, 1, 50)]
        first_taken.wait()
        yield [sample(2 * number, 1, 50) for number in range(2, 11)]

    process = Mock(batches=batches, started=lambda: Started([GPU], []))
    monkeypatch.setattr(api, "SamplingProcess", lambda _: process)
    monkeypatch.setattr(api, "MAX_KEPT", 3)
    watching, seen = api.watch(), []
    for each in watching:
        seen.append((each.time - START, each.duration, bool(each.gaps)))
        first_taken.set()
    assert seen == [(2, 2, False), (14, 12, True), (16, 2, False), (18, 2, False), (20, 2, False)]
    assert len(watching.samples) == 3
    assert watching.totals == {"amd:0": {"bytes_read": 10, "occupancy_percent": 50}}


def test_the_exporter_serves_totals_on_loopback_and_nothing_in_a_gap():
    def scrape():
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(exporter.url) as answer:
            return {
                name: float(value)
                for name, value in re.findall(r"(?m)^(\w+)\{.*\} (.+)$", answer.read().decode())
            }

    with closing(Exporter(0)) as exporter:
        assert exporter.url.startswith("http://127.0.0.1:")
        exporter.write(SAMPLES[:2])
        own = {"counterlab_sampled_seconds_total": 2, "counterlab_gap_seconds_total": 2}
        assert scrape() == {"counterlab_up": 0, **own}
        exporter.write(SAMPLES[2:])
        assert scrape().items() >= {
            ("counterlab_read_bytes_total", 6e12),
            ("counterlab_occupancy_ratio", 0.25),
        }
        with pytest.raises(CounterlabError, match="Cannot listen on 127"):
            Exporter(exporter.url.split("/")[2])


@pytest.mark.parametrize(
    ("counter", "unit", "served"),
    [
        ("dram__bytes_read.sum", "byte", ("counterlab_dram_read_bytes", 1)),
        ("FETCH_SIZE", "KiB", ("counterlab_fetch_size_bytes", 1024)),
        ("GRBM_COUNT", "", ("counterlab_grbm_counts", 1)),
        ("memory_gb_per_s", "GB/s", ("counterlab_memory_bytes_per_second", 1e9)),
        ("TCC:12", "", ("counterlab_tcc_12", 1)),
    ],
)
def test_names_have_base_units(counter, unit, served):
    assert metric_name(counter, unit) == served


def test_only_a_named_host_leaves_loopback():
    given = (9400, ":9400", "0.0.0.0:9400", "[::1]:9400")
    assert [parse_address(each)[0] for each in given] == ["127.0.0.1", "127.0.0.1", "0.0.0.0", "::1"]
