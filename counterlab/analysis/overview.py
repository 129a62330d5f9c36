"""The first screen: the kernels by their share of the time, and then the problems."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from pathlib import PurePath

from counterlab import text
from counterlab.analysis import cells
from counterlab.analysis.cells import cell, figure, percent, wrapped
from counterlab.analysis.device import DeviceAnalysis
from counterlab.analysis.kernel import KernelAnalysis, Problem
from counterlab.analysis.names import WIDTH, shortened
from counterlab.metrics.scope import ABOVE_PEAK, NOT_RECORDED
from counterlab.results import provenance

MAX_KERNELS = 12
MAX_PROBLEMS = 5
# A problem is on the first screen if this share of all the time is at stake.
MIN_PERCENT = 0.5
UNJUDGED = "These readings are too few to say what bounds it, or that it has no problem."
DEAD_ADVICE = "Those zeros are left out. `counterlab validate` tests the counters."

# Two lines of title, the metric, and how it is written.
Column = tuple[str, str, str, cells.Style]
_CACHES: list[Column] = [("L1", "hits", "l1_hit_percent", percent), ("L2", "hits", "l2_hit_percent", percent)]
_TIMED: list[Column] = [
    ("", "median", "duration_ns", cells.time),
    ("memory", "GB/s", "memory_gb_per_s", figure),
    ("of", "peak", "memory_peak_percent", percent),
    ("", "TFLOP/s", "tflops", figure),
    ("of", "peak", "flops_peak_percent", percent),
    *_CACHES,
    ("", "occ.", "occupancy_percent", percent),
]
_AMOUNTS: list[Column] = [
    ("", "read", "bytes_read", cells.size),
    ("", "written", "bytes_written", cells.size),
    ("", "FLOP", "flops", cells.count),
    *_CACHES,
]


def columns_of(analysis: DeviceAnalysis) -> list[Column]:
    if analysis.total_ns:
        return _TIMED
    if analysis.device.origin == "predicted":
        return [*_AMOUNTS, ("max", "occ.", "occupancy_limit_percent", percent)]
    return [*_AMOUNTS, _TIMED[-1]]


def heading(analysis: DeviceAnalysis) -> list[str]:
    total = f", {cells.time(analysis.total_ns)} in all" if analysis.total_ns else ""
    return wrapped(f"{provenance(analysis.device)} {cells.launches_text(analysis.launches)}{total}.")


def labels_of(kernels: Sequence[KernelAnalysis], limit: int) -> list[str]:
    """Of the first `limit`: short names, with the grid where that alone tells two apart."""
    shapes, kernels = Counter(kernel.name for kernel in kernels), kernels[:limit]
    grids = (
        f" [{text.extent(each.dispatch.grid)}]" if each.dispatch and shapes[each.name] > 1 else ""
        for each in kernels
    )
    return [
        shortened(each.short_name, max(WIDTH - len(grid), 8)) + grid
        for each, grid in zip(kernels, grids, strict=True)
    ]


def kernel_table(analysis: DeviceAnalysis) -> list[str]:
    shown, rest = analysis.kernels[:MAX_KERNELS], analysis.kernels[MAX_KERNELS:]
    chosen = [
        each
        for each in columns_of(analysis)
        if any(cell(kernel, each[2]) != cells.MISSING for kernel in shown)
    ]
    share = "" if shown[0].time_percent is None else "time" if analysis.total_ns else "floor"
    rows = [
        ["", "", "", share and "of", *(each[0] for each in chosen), ""],
        ["#", "kernel", "calls", share, *(each[1] for each in chosen), "bound"],
    ]
    for number, (kernel, label) in enumerate(
        zip(shown, labels_of(analysis.kernels, MAX_KERNELS), strict=True), 1
    ):
        figures = (cell(kernel, name, style) for _, _, name, style in chosen)
        time = share and cells.value_text(kernel.time_percent, percent)
        rows.append([str(number), label, f"{kernel.launches:,}", time, *figures, kernel.bound])
    lines = _fitted(rows)
    if rest:
        of_time = f", {percent(sum(each.time_percent or 0 for each in rest))} of the {share}" if share else ""
        launches = cells.launches_text(sum(each.launches for each in rest))
        lines.append(f"    and {text.counted(len(rest), 'more kernel')}: {launches}{of_time}")
    return [line for line in lines if line]


def caller_rows(analysis: DeviceAnalysis, limit: int) -> list[list[str]]:
    """With their titles."""
    numbers = {kernel: number for number, kernel in enumerate(analysis.kernels, 1)}
    rows = [[analysis.by, "calls", "time" if analysis.total_ns else "", "share", "mostly in", "bound"]]
    for caller in analysis.callers[:limit]:
        name, main = text.printable(caller.name or "(none)"), caller.kernels[0]
        rows.append(
            [
                shortened(PurePath(name).name if analysis.by == "line" else name),
                f"{caller.launches:,}",
                cells.time(caller.total_ns) if caller.total_ns else "",
                cells.value_text(caller.time_percent, percent),
                f"#{numbers[main]} {main.short_name}" if main in numbers else main.short_name,
                main.bound,
            ]
        )
    return rows


def caller_table(analysis: DeviceAnalysis) -> list[str]:
    rest = len(analysis.callers) - MAX_KERNELS
    lines = cells.columns(caller_rows(analysis, MAX_KERNELS), left=(0, 4, 5)) if analysis.callers else []
    return lines + [f"  and {rest} more"] * (rest > 0)


def _fitted(rows: list[list[str]]) -> list[str]:
    """The names give way."""
    left = (1, len(rows[0]) - 1)
    tight = [
        index for index, title in enumerate(rows[1]) if title in ("time", "peak", "hits", "occ.", "calls")
    ]
    excess = max(map(len, cells.columns(rows, left, tight=tight))) - cells.WIDTH
    width = max(max(len(row[1]) for row in rows) - max(excess, 0), 16)
    for row in rows:
        name, bracket, grid = row[1].partition(" [")
        row[1] = shortened(name, max(width - len(bracket + grid), 8)) + bracket + grid
    return cells.columns(rows, left, tight=tight)


def ranked_problems(
    kernels: Sequence[KernelAnalysis], least: float
) -> list[tuple[list[int], KernelAnalysis, Problem]]:
    """With their kernels' numbers. Only those with `least` per cent of the whole time at stake.

    One that several shapes of a kernel share stands once, or it would crowd out the others.
    """
    found = []
    for number, kernel in enumerate(kernels, 1):
        share = kernel.time_percent
        if share is not None and share < least:
            break
        for place, problem in enumerate(kernel.problems, 1):
            own = 100 / place if problem.percent is None else problem.percent
            if (stake := own * (100 if share is None else share) / 100) >= least:
                found.append((stake, number, kernel, problem))
    alike: dict[Hashable, tuple[list[int], KernelAnalysis, Problem]] = {}
    for _, number, kernel, problem in sorted(found, key=lambda each: -each[0]):
        key = kernel.name, problem.kind, problem.evidence, problem.source, stake_text(kernel, problem)
        numbers = alike.setdefault(key, ([], kernel, problem))[0]
        if number not in numbers:
            numbers.append(number)
    return list(alike.values())


def numbers_text(numbers: Sequence[int]) -> str:
    return text.some_of([f"#{number}" for number in numbers], MAX_PROBLEMS)


def stake_text(kernel: KernelAnalysis, problem: Problem) -> str:
    """What follows the problem's kind and kernel."""
    if problem.percent is None:
        return f", at {PurePath(problem.source.file).name}:{problem.source.line}" if problem.source else ""
    if problem.at_stake_ns is None:
        return f": up to {percent(problem.percent)} of its {'floor' if kernel.total_floor_ns else 'time'}"
    return f": up to {cells.time(problem.at_stake_ns)}, {percent(problem.percent)} of its time"


def evidence_text(problem: Problem) -> str:
    return f"{problem.evidence[:1].upper()}{problem.evidence[1:]}."


def problem_lines(problem: Problem, title: str, *, with_remedy: bool = True) -> list[str]:
    code = " ".join((problem.source.text or "").split()) if problem.source else ""
    return [
        *wrapped(title, "  ", "    "),
        *wrapped(shortened(code, cells.WIDTH - 8), "      | "),
        *wrapped(evidence_text(problem), "    "),
        *wrapped(problem.remedy if with_remedy else "", "    Try: "),
    ]


def advice_text(kernel: KernelAnalysis) -> str:
    """For a kernel with no problem."""
    return kernel.metrics.rules.advice.get(kernel.bound, "")


def is_unjudged(kernel: KernelAnalysis) -> bool:
    """Then "no problem found" would be taken for good news."""
    return kernel.bound == "unknown" and not kernel.problems and not kernel.is_explained


def problem_list(analysis: DeviceAnalysis) -> list[str]:
    found = ranked_problems(analysis.kernels, MIN_PERCENT)
    if not found:
        first = analysis.kernels[0]
        if all(map(is_unjudged, analysis.kernels[:MAX_KERNELS])):
            return [UNJUDGED]
        extent = (
            "in what was recorded" if first.unchecked else f"that costs {MIN_PERCENT}% of the time or more"
        )
        advice = advice_text(first)
        return [
            f"No problem found {extent}.",
            *wrapped(advice and f"#1 is bound by {first.bound}: {first.bound_reason}. {advice}"),
        ]
    lines, advised = ["Problems, worst first"], set()
    for numbers, kernel, problem in found[:MAX_PROBLEMS]:
        title = f"{problem.kind} in {numbers_text(numbers)} {kernel.short_name}{stake_text(kernel, problem)}"
        lines += problem_lines(problem, title, with_remedy=problem.kind not in advised)
        advised.add(problem.kind)
    return lines + [f"  and {len(found) - MAX_PROBLEMS} smaller"] * (len(found) > MAX_PROBLEMS)


def peaks_note(analysis: DeviceAnalysis) -> str:
    memory = analysis.peaks.get("memory")
    if not memory or not analysis.total_ns:
        return ""
    rates = next(
        (peak for name, peak in analysis.peaks.items() if name.startswith("vector") and peak.measured), memory
    )
    others = "" if rates.source == memory.source else f" FLOP/s: {rates.source}."
    return f"Peaks: {memory.source}; memory {figure(memory.giga_per_s)} GB/s.{others}"


def footnotes(analysis: DeviceAnalysis) -> Iterator[str]:
    """What the marks in the table mean."""
    shown = analysis.kernels[:MAX_KERNELS]
    names = [name for _, _, name, _ in columns_of(analysis)]
    absent: dict[str, None] = {}
    for name in names:
        label = shown[0].metrics.rules.metrics[name].label
        for number, kernel in enumerate(shown, 1):
            yield from (
                f"+ {each}" if each.startswith("At least") else each for each in kernel.metrics.cautions(name)
            )
            mark = cell(kernel, name)
            if mark == cells.IMPOSSIBLE and not kernel.dead_counters:
                yield f"! {label} of #{number}: {kernel.metrics.reason(name)}"
            elif mark.endswith(f"%{cells.IMPOSSIBLE}"):
                yield f"! {ABOVE_PEAK}"
            elif mark.startswith(cells.ESTIMATE):
                yield "~ An estimate by the model; --kernel shows its bounds."
        if all(cell(kernel, name) == cells.MISSING for kernel in shown) and "peak" not in name:
            missing = shown[0].metrics[name].missing or ""
            absent |= {_PLAIN.get(name, label): None} if missing.startswith(NOT_RECORDED) else {}
    for reason in dict.fromkeys(reason for kernel in shown for reason in kernel.dead_counters):
        numbers = [f"#{number}" for number, kernel in enumerate(shown, 1) if reason in kernel.dead_counters]
        yield f"! In {', '.join(numbers)}, {reason}. {DEAD_ADVICE}"
    uneven = [f"#{number}" for number, kernel in enumerate(shown, 1) if _is_uneven(kernel)]
    if uneven:
        yield f"The median launch of {', '.join(uneven)} takes under half of the mean time."
    if not analysis.device.arch:
        return  # Nothing can be computed, and a note says why.
    if absent:
        yield f"Not recorded: {', '.join(absent)}. {how_to_record(analysis, 'overview')}"
    if unchecked := shown[0].unchecked:
        elsewhere = " `counterlab explain` does." if analysis.device.origin == "predicted" else ""
        yield f"These readings cannot show: {', '.join(unchecked)}.{elsewhere}"
    if unknown := next((each for each in shown if each.bound == "unknown"), None):
        reason = unknown.bound_reason.partition(f" {NOT_RECORDED}")[0]
        yield f"Where the bound is unknown, {reason.rstrip('.')}."


def _is_uneven(kernel: KernelAnalysis) -> bool:
    median = kernel.dispatch and kernel.dispatch.duration_ns
    return bool(median and kernel.total_ns and kernel.total_ns > 2 * kernel.launches * median)


_PLAIN = {
    "tflops": "FLOP/s",
    "flops": "FLOP",
    "occupancy_percent": "occupancy",
    "memory_gb_per_s": "memory traffic",
    "bytes_read": "bytes read",
    "bytes_written": "bytes written",
}


def how_to_record(analysis: DeviceAnalysis, sets: str) -> str:
    arch = analysis.device.arch
    if analysis.device.origin != "recorded":
        return f"Collect them with --counters {sets}."
    if arch.startswith("sm"):
        return "`ncu --csv --page raw --set full` records most, and its --metrics the rest."
    return f"`counterlab convert --counters {sets} --arch {arch}` writes rocprofv3's input for them."
