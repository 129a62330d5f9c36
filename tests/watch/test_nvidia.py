"""NVIDIA's side with no GPU: real CUPTI plans the passes, and a stand-in gives the samples."""

import itertools
import re
import shutil
import subprocess

import pytest

pytest.importorskip("cuda")

from counterlab.devices.nvidia import cupti, pm_sampling, sampler
from counterlab.devices.sampling import Clock
from counterlab.errors import CounterlabError, DeviceUnavailable
from counterlab.watch import track, worker
from counterlab.watch.process import Task
from counterlab.watch.request import plan_request
from tests.nvidia.test_layouts import CUDA_H, HEADERS, same_place
from tests.watch.cupti_stand_in import Gpu, sampler_of

DEFAULT = ["bytes_read", "bytes_written", "vector_busy_percent", "matrix_busy_percent", "occupancy_percent"]


@pytest.fixture(autouse=True)
def cupti_answers():
    try:
        cupti.library()
    except DeviceUnavailable:
        pytest.skip("needs an NVIDIA driver, or nvidia-cuda-cupti below 13.2")


@pytest.fixture
def watch(monkeypatch):
    def run(interval, duration, counters=None, chip=("GH100", "sm90"), **behaviour):
        gpu = Gpu(monkeypatch, **behaviour)
        monkeypatch.setattr(worker, "find_samplers", lambda _: [sampler_of(*chip)])
        messages = list(worker.messages_of(Task("all", counters, interval, duration), Clock()))
        samples = [sample for batch in messages if isinstance(batch, list) for sample in batch]
        assert not gpu.enabled and not gpu.started
        for before, after in itertools.pairwise(samples):
            assert after.time - after.duration == pytest.approx(before.time, abs=2e-5, rel=0)
        for sample in samples:
            if not sample.gaps:
                assert sample.values["bytes_read"] == pytest.approx(1e12 * sample.duration, rel=1e-3)
        return gpu, samples

    return run


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_every_field_is_where_the_header_puts_it(tmp_path):
    header = (HEADERS / "cupti_pmsampling.h").read_text()
    claims = [
        f"CUPTI_PROFILER_TYPE_PM_SAMPLING == {pm_sampling.PM_SAMPLING}",
        f"CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL == {pm_sampling.GPU_TIME_INTERVAL}",
        f"CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL == {pm_sampling.COUNTER_DATA_FULL}",
        f"CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL == {pm_sampling.GPU_SYSCLK_INTERVAL}",
        f"CUPTI_ERROR_OUT_OF_MEMORY == {pm_sampling.OUT_OF_MEMORY}",
    ]
    for function, fields in pm_sampling.FIELDS.items():
        c_struct, ours = re.search(rf"CUPTIAPI {function}\((\w+)", header)[1], pm_sampling.struct_of(function)
        claims.append(f"{c_struct}_STRUCT_SIZE == {ours.spare.offset}")
        claims += [
            same_place(c_struct, name, getattr(ours, name).offset, getattr(ours, name).size)
            for name in fields
        ]
    (tmp_path / "cuda.h").write_text(CUDA_H)
    source = "#include <cupti_pmsampling.h>\n#include <cupti_profiler_host.h>\n"
    source += "".join(f'static_assert({claim}, "");\n' for claim in claims)
    command = ["c++", "-fsyntax-only", f"-I{tmp_path}", f"-I{HEADERS}", "-xc++", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("chip", "arch"), [("GH100", "sm90"), ("AD102", "sm89"), ("GB100", "sm100")])
def test_the_default_is_one_pass(chip, arch):
    request = plan_request(sampler_of(chip, arch), None)
    assert [(name, each.is_count) for name, each in request.quantities.items()] == [
        (name, name.startswith("bytes")) for name in DEFAULT
    ]
    assert pm_sampling.passes_of(chip, tuple(request.counters)) == 1


@pytest.mark.parametrize("counters", [None, "matrix_busy_percent", "vector_busy_percent"])
@pytest.mark.parametrize("chip", [("GH100", "sm90"), ("GA100", "sm80"), ("GB100", "sm100")])
def test_pipes_are_read_by_their_cheap_counters(chip, counters):
    """On an H100, the tensor pipe's plain counter slowed a GPT-2 step by about 2%."""
    pipes = [name for name in plan_request(sampler_of(*chip), counters).counters if "_pipe_" in name]
    assert pipes and all("_realtime." in name for name in pipes)


@pytest.mark.parametrize(
    ("counters", "words"),
    [
        ("smsp__sass_inst_executed.sum", "GH100 cannot sample smsp__sass_inst_executed.sum"),
        ("bytes_raed", "Did you mean bytes_read"),
        ("waves", "needs a kernel's launch"),
        ("duration_ns", "needs no counter"),
        (
            "sm__warps_active.sum,sm__pipe_fma_cycles_active.sum,sm__pipe_tensor_cycles_active.sum",
            "one pass.*parts:\n  sm__warps_active.sum",
        ),
    ],
)
def test_refusals(counters, words):
    with pytest.raises(CounterlabError, match=words):
        plan_request(sampler_of(), counters)


def test_periods_join_into_intervals_without_the_stale_first_one(watch):
    gpu, samples = watch(0.2, 0.3)
    assert gpu.period == 100_000_000
    assert [sample.values["bytes_read"] for sample in samples] == [200 * 10**9, 100 * 10**9]
    assert [sample.values["occupancy_percent"] for sample in samples] == [25, 25]


def test_a_chip_without_a_timer_samples_by_its_clock(watch):
    gpu, samples = watch(0.1, 0.2, chip=("GA100", "sm80"))
    assert gpu.period == 20_000_000
    assert [list(sample.values) for sample in samples] == [DEFAULT] * 2
    assert [sample.values["bytes_read"] for sample in samples] == [100 * 10**9] * 2


def test_a_ratio_is_the_gpu_s_own_for_the_whole_interval(watch):
    gpu, _ = watch(0.15, 0.15, "bytes_read,sm__warps_active.avg.pct_of_peak_sustained_active")
    assert gpu.period == 150_000_000


@pytest.mark.parametrize(("status", "reason"), [(8, pm_sampling.OVERFLOW), (999, "failed with 999")])
def test_a_fault_is_a_gap_and_sampling_goes_on(watch, monkeypatch, status, reason):
    monkeypatch.setattr(track, "RETRY_SECONDS", 0.01)
    _, samples = watch(0.01, 0.5, faults={2: status})
    gaps = [sample for sample in samples if sample.gaps]
    assert gaps and all(reason in each.gaps["bytes_read"] and not each.values for each in gaps)
    assert samples[0].values and samples[-1].values


@pytest.mark.parametrize("narrow", [False, True])
def test_the_image_is_emptied_and_only_a_sample_in_progress_is_lost(watch, monkeypatch, narrow):
    monkeypatch.setattr(pm_sampling, "MAX_SAMPLES", 400)
    gpu, samples = watch(0.001, 0.45, narrow=narrow)
    assert gpu.base > 0
    reasons = {reason for sample in samples for reason in sample.gaps.values()} - {pm_sampling.OVERFLOW}
    assert reasons <= ({sampler.PART_LOST} if narrow else set())
