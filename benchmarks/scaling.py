"""How a step grows with threads, and its activations with the length of a sequence."""

from __future__ import annotations

import statistics
import sys
from pathlib import Path

from common import print_row, proa_json

TURNS = 6


def threads(decks: list[str]) -> None:
    print_row(
        ["Workload", "One thread, s", "Two threads, s", "Speed", "Of the fastest steps"],
        heading=True,
    )
    for deck in decks:
        times: dict[str, list[float]] = {"1": [], "2": []}
        for count in [*times] * TURNS:
            steps = ["bench.steps=3", "bench.warmup_steps=1"]
            times[count] += proa_json("bench", deck, *steps, OMP_NUM_THREADS=count)["steps_s"]
        one, two = map(statistics.median, times.values())
        speeds = [f"{one / two:.2f}", f"{min(times['1']) / min(times['2']):.2f}"]
        print_row([f"`{Path(deck).stem}`", f"{one:.3g}", f"{two:.3g}", *speeds])


def lengths(deck: str) -> None:
    headings = ["Source, target tokens", "Activations, MiB", "KiB a token", "Allocations a step"]
    print_row(headings, heading=True)
    for source in (512, 1024, 2560, 5120):
        target = source // 4
        settings = [f"model.{key}={source}" for key in ("seq_length", "data.seq_length")]
        settings += [f"model.data.seq_length_dec={target}", "bench.steps=1"]
        settings += ["model.global_batch_size=1", "model.micro_batch_size=1"]
        result = proa_json("bench", deck, *settings)
        held = result["activation_bytes"]
        sizes = [f"{held / 2**20:.0f}", f"{held / (source + target) / 2**10:.0f}"]
        print_row([f"{source}, {target}", *sizes, result["allocations"]])


if __name__ == "__main__":
    threads(sys.argv[1:])
    print()
    lengths(sys.argv[1])
