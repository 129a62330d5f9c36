"""On a real GPU that nothing else uses: pytest --device nvidia:0. The watch is always another process."""

import csv
import json
import statistics
import subprocess
import time

import pytest

import counterlab as cl
from tests.command import COUNTERLAB

GIB = 1 << 30


@pytest.fixture(scope="module")
def name(request):
    name = request.config.getoption("--device") or ""
    if not name.startswith(("nvidia", "amd")):
        pytest.skip("needs a GPU: pytest --device nvidia:0")
    return name


@pytest.fixture(scope="module")
def torch(name):
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def copy(torch):
    source = torch.rand(GIB // 4, device="cuda")
    target = torch.add(source, 1)
    torch.cuda.synchronize()
    return lambda: torch.add(source, 1, out=target)


@pytest.mark.parametrize(("interval", "copies"), [(1.0, 300), (0.001, 1000)])
def test_another_process_s_bytes(name, torch, copy, interval, copies):
    with cl.watch(device=name, interval=interval) as watching:
        for _ in range(copies):
            copy()
        torch.cuda.synchronize()
    totals = watching.totals[name]
    print(f"Of {copies} GiB: {totals['bytes_read'] / GIB} read, {totals['bytes_written'] / GIB} written.")
    assert [sample.gaps for sample in watching.samples if sample.gaps] == []
    assert totals["bytes_read"] == pytest.approx(copies * GIB, rel=0.01)
    assert totals["bytes_written"] == pytest.approx(copies * GIB, rel=0.01)


def test_a_graph_s_work_is_seen(name, torch, copy):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(10):
            copy()
    with cl.watch(device=name, interval=0.1) as watching:
        for _ in range(20):
            graph.replay()
        torch.cuda.synchronize()
    print(f"Of a graph's 200 GiB: {watching.totals[name]['bytes_read'] / GIB} read.")
    assert watching.totals[name]["bytes_read"] == pytest.approx(200 * GIB, rel=0.01)


@pytest.mark.parametrize(
    ("share", "pipe", "dtype"),
    [
        ("matrix_busy_percent", "tensor", "bfloat16"),
        ("matrix_busy_percent", "tensor", "float16"),
        ("vector_busy_percent", "fma", "float32"),
    ],
)
def test_a_default_share_is_what_the_pipe_s_plain_counter_reads(name, torch, share, pipe, dtype):
    if not name.startswith("nvidia"):
        pytest.skip("only NVIDIA has two counters for a pipe")
    plain = f"sm__pipe_{pipe}_cycles_active.avg.pct_of_peak_sustained_elapsed"
    matrix = torch.randn(4096, 4096, device="cuda", dtype=getattr(torch, dtype))
    matrix @ matrix

    def typical(counters, key):
        with cl.watch(counters, device=name, interval=0.1) as watching:
            while len(watching.samples) < 8:
                for _ in range(50):
                    matrix @ matrix
                torch.cuda.synchronize()
        return statistics.median(sample.values[key] for sample in watching.samples)

    ours, expected = typical(None, share), typical(plain, plain)
    print(f"{share} of a {dtype} GEMM: {ours}, and by the plain counter {expected}.")
    assert expected > 30
    assert ours == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_a_killed_watch_leaves_a_whole_file_and_free_counters(name, tmp_path, suffix):
    path = tmp_path / f"killed.{suffix}"
    with subprocess.Popen([*COUNTERLAB, "watch", "-d", name, "--interval", "0.002", "-o", path]) as process:
        while process.poll() is None and not (path.exists() and path.stat().st_size > 20_000):
            time.sleep(0.001)
        process.kill()
    if suffix == "json":
        assert len(json.loads(path.read_text())["traceEvents"]) > 100
    else:
        assert all(row["product"] for row in csv.DictReader(path.read_text().splitlines()))
    time.sleep(0.5)
    assert next(iter(cl.watch(device=name, interval=0.01))).values
