"""Times T5 decks in proa, eager PyTorch and compiled PyTorch, by turns on the same cores."""

from __future__ import annotations

import argparse
import statistics
from collections.abc import Callable
from pathlib import Path

from common import Json, Peer, print_row, proa_json, require_same_model

STEPS_A_TURN = 3


def with_dropout(rate: float) -> list[str]:
    sites = [f"{stack}.{site}" for stack in ("encoder", "decoder") for site in ("hidden", "ffn")]
    sites += ["encoder.attention", "decoder.attention", "embedding"]
    return [f"model.{site}_dropout={rate}" for site in sites]


def compare(deck: str, rate: float, turns: int, overrides: list[str]) -> str:
    """Prints a row, and returns what each side ran on."""
    arguments = [deck, *with_dropout(rate), *overrides]
    job = {"deck": proa_json("plan", "--composed", *arguments)}
    with Peer(job) as eager, Peer({**job, "compiled": True}) as compiled:
        runners: list[Callable[[int], Json]] = [
            lambda steps: proa_json("bench", *arguments, f"bench.steps={steps}"),
            eager.take_steps,
            compiled.take_steps,
        ]
        by_runner = list(zip(*([run(STEPS_A_TURN) for run in runners] for _ in range(turns))))
    ours = by_runner[0][0]
    require_same_model(ours["parameters"], eager)
    times = [statistics.median(s for turn in own for s in turn["steps_s"]) for own in by_runner]
    peaks = [max(turn["peak_bytes"] for turn in own) for own in by_runner]
    roof = max(turn["roof_flops"] for own in by_runner for turn in own)
    rival = 1 if times[1] < times[2] else 2
    print_row(
        [
            f"`{Path(deck).stem}`",
            rate,
            *(f"{seconds:.3g}" for seconds in times),
            f"{times[rival] / times[0]:.2f}",
            f"{ours['flops_per_step'] / times[0] / roof:.2f} of {roof / 1e9:.0f}",
            ", ".join(f"{peak / 2**30:.2f}" for peak in peaks),
            f"{peaks[0] / peaks[rival]:.2f}",
        ]
    )
    return f"proa: {ours['compute']}\nThe peer: {eager.about['compute']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="+", metavar="DECK | key=value")
    parser.add_argument("--dropout", type=float, nargs="+", default=[0.1, 0.0])
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    overrides = [word for word in options.words if "=" in word]
    headings = ["Workload", "Dropout", "proa, s", "Eager, s", "Compiled, s", "Speed"]
    print_row([*headings, "Share of roof, GFLOP/s", "Peaks, GiB", "Memory"], heading=True)
    ran_on = {
        compare(deck, rate, options.turns, overrides)
        for rate in options.dropout
        for deck in options.words
        if deck not in overrides
    }
    print("\nSpeed and memory are against the faster peer.", *ran_on, sep="\n")


if __name__ == "__main__":
    main()
