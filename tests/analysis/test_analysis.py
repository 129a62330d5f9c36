"""Which launches make a kernel, what bounds it, its problems, and what changed."""

import functools
from dataclasses import replace

import numpy as np
import pytest

import counterlab as cl
from counterlab.analysis.names import short_name
from counterlab.report.analysis_page import analysis_page
from tests.analysis.known import SOURCE
from tests.analysis.synthetic import COPY, LINES, MI300X, analysed, launch, run

CYCLES = 256_000 * 304
SLOW = COPY | {"GRBM_GUI_ACTIVE": 8 * 2_560_000}
STRIDED = COPY | {"TCP_TOTAL_CACHE_ACCESSES": 64 * 1000, "TCP_TOTAL_ACCESSES": 64 * 1000}


def kinds(kernel):
    return [problem.kind for problem in kernel.problems]


def test_kernels_come_by_their_time_with_the_figures_of_their_median_launch():
    launches = [
        launch({"TCC_HIT": hits, "TCC_MISS": 100 - hits}, ns=ns)
        for hits, ns in ((1, 900), (2, 100), (3, 200))
    ]
    other, copy = cl.analyze(run(*launches, launch(name="other", ns=3600))).kernels
    assert (other.name, other.time_percent, copy.launches, copy.total_ns) == ("other", 75, 3, 1200)
    assert (copy.metrics["duration_ns"].value, copy.metrics["l2_hit_percent"].value) == (200, 3)


def test_a_launch_whose_passes_could_not_be_matched_is_never_the_median():
    (kernel,) = cl.analyze(run(launch(), launch({}, ns=None), launch({}, ns=None))).kernels
    assert (kernel.launches, kernel.bound) == (3, "memory")


def test_shapes_and_recurring_amounts_of_work_are_kept_apart():
    shapes = cl.analyze(run(launch(), launch(grid=8, ns=9), launch())).kernels
    assert [(each.dispatch.grid[0], each.launches) for each in shapes] == [(262144, 2), (8, 1)]
    persistent = [launch({"SQ_INSTS_VALU": work}, ns=work) for work in (100, 5000, 101, 5000, 100)]
    assert [(each.launches, each.total_ns) for each in cl.analyze(run(*persistent)).kernels] == [
        (2, 10000),
        (3, 301),
    ]


def test_results_with_other_counters_are_passes_and_not_more_launches():
    (kernel,) = cl.analyze([run(launch({"TCC_HIT": 1})), run(launch({"TCC_MISS": 3}))]).kernels
    assert (kernel.launches, kernel.total_ns, kernel.metrics["l2_hit_percent"].value) == (1, 128_000, 25)


@pytest.mark.parametrize(
    ("counters", "ns", "bound"),
    [
        (COPY, 128_000, "memory"),
        (SLOW, 1_280_000, "latency"),
        (SLOW | {"SQ_ACTIVE_INST_VALU": 9 * CYCLES}, 1_280_000, "compute"),
        (SLOW | {"SQ_VALU_MFMA_BUSY_CYCLES": 28 * CYCLES}, 1_280_000, "compute"),
        (SLOW | {"SQ_LDS_IDX_ACTIVE": 8 * CYCLES}, 1_280_000, "shared memory"),
        (SLOW | {"TCP_TOTAL_CACHE_ACCESSES": 8 * CYCLES}, 1_280_000, "cache"),
        ({name: each for name, each in SLOW.items() if "VALU" not in name}, 1_280_000, "unknown"),
        ({"SQ_WAVES": 4}, 1000, "unknown"),
    ],
)
def test_bounds(counters, ns, bound):
    assert analysed(counters, ns=ns).bound == bound


def test_an_unknown_card_has_no_share_of_a_peak_and_no_bound_that_needs_one():
    analysis = cl.analyze(run(launch(device=replace(MI300X, product="Instinct MI399"))))
    metrics = analysis.kernels[0].metrics
    assert metrics["memory_gb_per_s"].value > 4000
    assert metrics["memory_peak_percent"].missing and analysis.kernels[0].bound == "unknown"
    assert analysis.analyses[0].peaks == {} and "MI399) is not known" in str(analysis)


@pytest.mark.parametrize(
    ("kind", "counters", "options"),
    [
        ("uncoalesced access", STRIDED, {}),
        ("bank conflicts", COPY | {"SQ_LDS_IDX_ACTIVE": CYCLES, "SQ_LDS_BANK_CONFLICT": CYCLES * 0.9}, {}),
        (
            "idle lanes",
            SLOW | {"SQ_ACTIVE_INST_VALU": 9 * CYCLES, "SQ_THREAD_CYCLES_VALU": 72 * CYCLES},
            {"ns": 10**7},
        ),
        ("small grid", SLOW, {"ns": 1_280_000, "grid": 4}),
        ("low occupancy", SLOW, {"ns": 1_280_000, "used": {"vgprs": 16, "lds_bytes": 65536}}),
        ("spills", COPY, {"used": {"vgprs": 64, "scratch_bytes": 1564}}),
        (
            "atomic contention",
            SLOW | {"TCC_EA0_ATOMIC": 128, "TCC_EA0_ATOMIC_LEVEL": 247931},
            {"ns": 1_280_000, "used": {"vgprs": 8}},
        ),
    ],
)
def test_each_problem_on_amd(kind, counters, options):
    kernel = analysed(counters | {"SQ_WAVE_CYCLES": 3 * CYCLES * (10 if "ns" in options else 1)}, **options)
    assert kinds(kernel) == [kind]
    assert 0 < kernel.problems[0].at_stake_ns <= kernel.total_ns


def test_what_costs_nothing_is_no_problem():
    assert kinds(analysed(used={"vgprs": 16, "lds_bytes": 65536})) == []  # Memory is busy all the same.
    assert kinds(analysed(COPY | {"SQ_LDS_IDX_ACTIVE": 1000, "SQ_LDS_BANK_CONFLICT": 900})) == []
    assert kinds(analysed(COPY | {"TCP_TCC_WRITE_REQ": 150}, used={"scratch_bytes": 48})) == []
    assert kinds(analysed({"SQ_WAVES": 4}, grid=1, ns=2000)) == []


def test_what_limits_occupancy():
    kernel = analysed(block=512, used={"vgprs": 124, "agprs": 132, "sgprs": 32, "lds_bytes": 1024})
    assert (kernel.metrics["occupancy_limit_percent"].value, kernel.occupancy_limited_by) == (
        25,
        "register use",
    )
    assert analysed(used={"vgprs": 8, "lds_bytes": 0}).occupancy_limited_by is None


def test_what_could_not_be_looked_for_is_said():
    assert {"bank conflicts", "spills"} < set(analysed().unchecked)
    assert "bank conflicts" not in analysed({"SQ_LDS_IDX_ACTIVE": 0, "SQ_LDS_BANK_CONFLICT": 0}).unchecked


def test_a_baseline_shows_what_moved_and_what_went():
    wasteful = STRIDED | {"TCC_EA0_RDREQ_sum": 8 * LINES, "TCC_BUBBLE_sum": 8 * LINES}
    before = run(launch(wasteful, ns=512_000, grid=1024), launch(name="same"))
    analysis = cl.analyze(run(launch(), launch(name="same")), baseline=before)
    changed, same = analysis.analyses[0].changes
    assert (changed.saved_ns, changed.went, changed.came) == (384_000, ["uncoalesced access"], [])
    assert "bytes_read" in changed.moved and "bytes_written" not in changed.moved
    assert (same.moved, same.saved_ns) == ([], 0)
    assert "Read beyond L2: 2 GiB -> 256 MiB" in str(analysis) and "4x less" in str(analysis)


def test_kernels_that_came_went_or_were_renamed():
    def pairs(before, after):
        changes = (
            cl.analyze(
                run(*(launch(name=each) for each in after)),
                baseline=run(*(launch(name=each) for each in before)),
            )
            .analyses[0]
            .changes
        )
        return {(each.before and each.before.name, each.after and each.after.name) for each in changes}

    assert pairs("ab", "ac") == {("a", "a"), ("b", "c")}
    assert pairs("ab", "c") == {("a", None), ("b", None), (None, "c")}


def test_ranks_share_a_screen_with_their_spread():
    analysis = cl.analyze(
        [run(launch(ns=ns, grid=ns), parameters={"rank": rank}) for rank, ns in enumerate((1000, 9000, 2000))]
    )
    assert [each.process for each in analysis.analyses] == ["rank 0", "rank 1", "rank 2"]
    assert "copy 1 us 2 us 9 us" in " ".join(str(analysis).split())
    assert "all kernels 1 us 2 us 9 us rank 1 on agent 2" in " ".join(str(analysis).split())


def test_time_by_operator_and_line():
    result = run(
        launch(name="gemm", ns=600, operator="aten::mm", line="/home/a.py:3"),
        launch(name="gemm", ns=100, operator="aten::addmm", line="/home/a.py:4"),
        launch(name="bias", ns=300, operator="aten::addmm", line="/home/a.py:3"),
    )

    def rows(by):
        return [
            (each.name, each.time_percent, each.kernels[0].name)
            for each in cl.analyze(result, by=by).analyses[0].callers
        ]

    assert rows("operator") == [("aten::mm", 60, "gemm"), ("aten::addmm", 40, "bias")]
    assert rows("line") == [("/home/a.py:3", 90, "gemm"), ("/home/a.py:4", 10, "gemm")]
    assert "a.py:3 2 0.9 us 90% #1 gemm" in " ".join(str(cl.analyze(result, by="line")).split())


def test_work_on_the_model_has_no_time_and_its_problems_have_lines(model):
    module, x, y = model.compile(SOURCE), model.zeros(1 << 22), model.zeros(1 << 17)

    def work():
        module["stream"](y, x, grid=512, block=256)
        module["strided"](y, x, grid=512, block=256)

    analysis = cl.analyze(work, device=model)
    strided, stream = analysis.kernels
    assert (strided.name, strided.bound, kinds(strided), kinds(stream)) == (
        "strided",
        "memory",
        ["uncoalesced access"],
        [],
    )
    assert "x[THREAD * 32]" in strided.problems[0].source.text
    assert stream.metrics["bytes_written"].value == y.nbytes and stream.metrics["flops"].origin == "predicted"
    assert (
        stream.total_ns is None and stream.metrics["duration_ns"].missing and stream.metrics["tflops"].missing
    )
    screen = str(analysis)
    assert screen.startswith("Predicted by the model") and "~" in screen and "GB/s" not in screen
    fmas = cl.analyze(
        lambda: module["fmas"](y, np.float32(0.5), np.int32(64), grid=2, block=256), device=model
    )
    assert fmas.kernels[0].metrics["flops"].value > 0


TRANSPOSE = """
extern "C" __global__ void transpose(float* y, const float* x) {
    __shared__ float tile[32][WIDTH];
    int base = 1024 * blockIdx.x + 32 * threadIdx.y + threadIdx.x;
    tile[threadIdx.y][threadIdx.x] = x[base];
    __syncthreads();
    y[base] = tile[threadIdx.x][threadIdx.y];
}
"""


@pytest.mark.parametrize("width", [32, 48])
def test_traffic_that_the_floor_leaves_to_the_infinity_cache_hides_no_problem(model, width):
    x, y = model.zeros(1 << 18), model.zeros(1 << 18)

    def recorded(width):
        kernel = model.compile(TRANSPOSE, defines={"WIDTH": width})["transpose"]
        work = functools.partial(kernel, y, x, grid=256, block=(32, 32))
        return cl.analyze(cl.collect(work, "overview", device=model, per_kernel=True)).kernels[0]

    before, cured = recorded(width), recorded(33)
    assert (kinds(before), kinds(cured)) == (["bank conflicts"], [])
    saved = 100 * (1 - cured.total_floor_ns / before.total_floor_ns)
    assert 0 < saved <= before.problems[0].percent


def test_a_problem_that_several_shapes_share_is_listed_once(model):
    strided, x, y = model.compile(SOURCE)["strided"], model.zeros(1 << 23), model.zeros(1 << 18)
    analysis = cl.analyze(lambda: [strided(y, x, grid=each, block=256) for each in (512, 1024)], device=model)
    assert [kinds(each) for each in analysis.kernels] == [["uncoalesced access"]] * 2
    assert str(analysis).count("uncoalesced access") == 1
    assert "uncoalesced access in #1, #2 strided, at" in str(analysis)
    assert analysis_page(analysis).count(">#1, #2 strided</a>") == 1


def test_a_kernel_with_the_same_problem_twice_is_named_once(model):
    """With no line table, the load and the store cannot be told apart."""
    source = "__global__ void both(float *to, float *from) { int i = blockIdx.x * 256 + threadIdx.x; "
    no_lines = ["-Xclang", "-debug-info-kind=line-directives-only"]
    both = model.compile(source + "to[32 * i] = from[32 * i]; }", flags=no_lines)["both"]
    x, y = model.zeros(1 << 22), model.zeros(1 << 22)
    analysis = cl.analyze(lambda: both(y, x, grid=512, block=256), device=model)
    assert kinds(analysis.kernels[0]) == ["uncoalesced access"] * 2
    assert "uncoalesced access in #1 both" in str(analysis)


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("vecCopy(double*, double*, int) [clone .kd]", "vecCopy"),
        ("_Z5scaleIfEvPT_", "scale<float>"),
        (
            "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, "
            "std::array<char*, 3ul> >(int)",
            "elementwise<add>",
        ),
        (
            "std::enable_if<!(false), void>::type gemvx::kernel<int, int, float, float, float>(int)",
            "gemvx::kernel<int, int, floa..",
        ),
        ("two\nlines\x1b[2J", "two\\nlines\\x1b[2J"),
    ],
)
def test_short_names(name, short):
    assert short_name(name) == short


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ([], {}, "nothing to analyse"),
        (3, {}, "cannot be 3"),
        (None, {"kernel": "nothing"}, "No kernel matches"),
        (None, {"kernel": "("}, "not a regular expression"),
        (None, {"by": "colour"}, "one of kernel, operator, line"),
        (None, {"by": "operator"}, "No launch carries its operator"),
        (None, {"warmup": 1}, "for one function or workload"),
        (None, {"peaks": 5}, "cannot be 5"),
    ],
)
def test_bad_arguments(given, options, message):
    with pytest.raises(cl.CounterlabError, match=message):
        cl.analyze(run(launch()) if given is None else given, **options)
