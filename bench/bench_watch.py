"""How much `watch` slows a GEMM loop and a training step of GPT-2 on a GPU, and its own CPU time."""

import importlib.util
import itertools
import resource
import statistics
import sys
import time
from collections.abc import Callable

import counterlab as cl

ROUNDS = 12
SECONDS = 0.6
TARGET = 1.01
INTERVAL = 0.1
# The control is not watched either, and shows the noise.
TURNS = ("watched", "alone", "control")


def jobs() -> dict[str, Callable[[], None]]:
    import torch

    matrix = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)

    def gemm_loop() -> None:
        for _ in range(100):
            matrix @ matrix
        torch.cuda.synchronize()

    if importlib.util.find_spec("transformers") is None:
        print("GPT-2 is skipped: transformers is not installed.")
        return {"GEMM loop": gemm_loop}
    from transformers import GPT2Config, GPT2LMHeadModel

    with torch.device("cuda"):
        model = GPT2LMHeadModel(GPT2Config()).to(torch.bfloat16)
    optimizer = torch.optim.AdamW(model.parameters())
    tokens = torch.randint(0, 50000, (8, 512), device="cuda")

    def step() -> None:
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        torch.cuda.synchronize()

    return {"GPT-2 step": step, "GEMM loop": gemm_loop}


def call_seconds(job: Callable[[], None]) -> float:
    """Without the first quarter of the calls, while the clock settles. A median would hide rare stalls."""
    times: list[float] = []
    while sum(times) < SECONDS:
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return statistics.mean(times[len(times) // 4 :])


def rounds_of(job: Callable[[], None]) -> dict[str, list[float]]:
    """A GPU at its power limit runs faster after a rest, so each turn rests as long as a watch's start."""
    times: dict[str, list[float]] = {turn: [] for turn in TURNS}
    rest = 0.0
    for order in itertools.islice(itertools.cycle(itertools.permutations(TURNS)), ROUNDS):
        for turn in order:
            if turn != "watched":
                time.sleep(rest)
                times[turn].append(call_seconds(job))
                continue
            started = time.perf_counter()
            with cl.watch(device="auto", interval=INTERVAL) as watching:
                rest = time.perf_counter() - started
                times[turn].append(call_seconds(job))
            if not all(each["matrix_busy_percent"] for each in watching.totals.values()):
                sys.exit("The watch did not see the work.")
    return times


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    if importlib.util.find_spec("torch") is None or not __import__("torch").cuda.is_available():
        print("Watch benchmark skipped: it needs a GPU, and PyTorch for it.")
        return 0
    missed = False
    for name, job in jobs().items():
        for _ in range(20):
            job()
        cpu = children_cpu_seconds()
        times = rounds_of(job)
        print(f"{name}, watched every {INTERVAL} s (target {TARGET - 1:+.0%}):")
        for turn in ("watched", "control"):
            # Round by round, since the machine's speed drifts.
            ratios = [each / alone for each, alone in zip(times[turn], times["alone"], strict=True)]
            low, ratio, high = statistics.quantiles(ratios)
            print(f"  {turn}: {ratio - 1:+.2%}; quartiles {low - 1:+.2%} and {high - 1:+.2%}")
            missed |= turn == "watched" and ratio > TARGET
        print(f"  A watch took {(children_cpu_seconds() - cpu) / ROUNDS:.2f} s of CPU time, with its start.")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
