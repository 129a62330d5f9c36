import json
from dataclasses import replace

import numpy as np
import pytest

import counterlab as cl
from counterlab.analysis import measuring
from counterlab.analysis.peaks import Peak, Peaks, read_peaks
from counterlab.analysis.peaks_table import peaks_text
from counterlab.metrics.rules import PEAKS
from tests.analysis.synthetic import H100, MI300X, launch, run
from tests.command import counterlab

ROOFLINE = """device,HBMBw,HBMBwLow,MFMAF8Flops,MFMABF16Flops
0,4000,1,0,900000
1,4400,1,0,900000
2,4200,1,0,900000
"""
MEASURED = Peaks(device=MI300X, peaks={"memory": Peak(giga_per_s=4240, source="measured", measured=True)})


def share(**options):
    return cl.analyze(run(launch()), **options).kernels[0].metrics["memory_peak_percent"].value


@pytest.mark.computes
def test_each_kernel_does_the_work_that_it_states(device):
    """By the counters of some steps more. AMD's count a packed instruction as one."""
    module, data, work = device.compile(measuring.SOURCE), device.zeros(1 << 16), device.zeros(1, np.int32)
    counted = {"l2": "l1_bytes", "shared": "shared_bytes", "matrix_int8": "matrix_int8_ops"}
    more = 1 if device.origin == "predicted" else 256
    is_amd = device.arch.startswith("gfx")

    def amount(name, steps):
        def kernel():
            module[name](data, np.uint32(1 << 14), np.int32(steps), work, grid=1, block=256)

        result = cl.collect(
            kernel,
            ["overview", "detail"] if name == "matrix_int8" else "overview",
            device=device,
            per_kernel=True,
        )
        metrics = cl.analyze(result).kernels[0].metrics
        if name == "l2" and is_amd:
            return metrics["memory_instructions"].value * 64 * 16
        return metrics[counted.get(name, f"{name}_flops")].value

    names = [name for name in PEAKS if name in module and (name, device.arch) != ("matrix_tf32", "gfx942")]
    assert len(names) >= 11
    for name in names:
        packed = 2 if is_amd and name in ("vector_fp16", "vector_fp32") else 1
        step = packed * (amount(name, 1 + more) - amount(name, 1)) / more
        assert step == pytest.approx(256 * int(work.numpy()[0]), rel=0.02), name


def test_rates_are_the_stated_work_over_the_best_time(model, monkeypatch):
    def benchmark(work, **_):
        work.func(*work.args, grid=1, block=256)
        return cl.Timing(samples_ns=(9 * 10**6, 4 * 10**6), timer="gpu", cache="warm")

    monkeypatch.setattr(measuring, "benchmark", benchmark)
    monkeypatch.setattr(measuring, "TRIAL_STEPS", 1)
    monkeypatch.setattr(cl.Device, "origin", "measured")
    peaks = cl.measure_peaks(model).peaks
    assert peaks["memory"].giga_per_s == measuring.MEMORY_BYTES / 4e6
    assert peaks["matrix_bf16"].giga_per_s == 24 * 304 * 4 * 16 * 2 * 16**3 / 4e6


def test_the_model_has_no_peaks():
    assert "keeps no time" in counterlab("peaks", "-d", "model:gfx942", status=2).stderr


def test_measured_peaks_replace_the_sheets(tmp_path):
    (tmp_path / "peaks.json").write_text(MEASURED.to_json())
    assert (
        share(peaks=tmp_path / "peaks.json") == share(peaks=MEASURED) == pytest.approx(share() * 5300 / 4240)
    )
    assert "memory 4,240 GB/s 5,300 80%" in " ".join(peaks_text(MEASURED).split())
    with pytest.raises(cl.CounterlabError, match="Measure them on that GPU"):
        share(peaks=replace(MEASURED, device=H100))


@pytest.mark.parametrize(
    "content",
    [
        ROOFLINE,
        ROOFLINE.replace(",", ";").replace("4200", "4200,0"),
        "\ufeff" + ROOFLINE.replace("\n", "\r\n\r\n").replace(",", ", ").upper(),
    ],
)
def test_a_roofline_file_gives_its_gpus_median_and_is_found_in_a_folder(tmp_path, content):
    (tmp_path / "roofline.csv").write_text(content, encoding="utf-8")
    peaks = read_peaks(tmp_path / "roofline.csv").peaks
    assert {name: each.giga_per_s for name, each in peaks.items()} == {"memory": 4200, "matrix_bf16": 900000}
    cl.save(run(launch()), tmp_path / "a.json")
    assert cl.analyze(tmp_path).analyses[0].peaks["memory"] == peaks["memory"]
    (tmp_path / "roofline.csv").write_text("")
    assert "roofline.csv is not used" in str(cl.analyze(tmp_path))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "neither a file"),
        (ROOFLINE.replace("4400", "fast"), "line 3: HBMBw is 'fast'"),
        (ROOFLINE.replace(",", ";").replace("4400", "4.400"), "line 3: HBMBw is '4.400', .* thousands"),
        (ROOFLINE[:-12], "cut short"),
        (ROOFLINE.replace("900000", "inf"), "not a rate"),
        (MEASURED.to_json().replace("4240", "0"), "not a positive number"),
        (json.dumps({"format": 1, "results": []}), "peaks"),
    ],
)
def test_a_bad_file_of_peaks(tmp_path, content, message):
    (tmp_path / "peaks").write_text(content)
    with pytest.raises(cl.CounterlabError, match=message):
        read_peaks(tmp_path / "peaks")
