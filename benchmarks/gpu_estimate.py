"""Estimates a bf16 training step on one H100. Nothing here is measured on a GPU.

Usage: gpu_estimate.py PROA_SIMULATED OUTPUT.json

The simulated GPU counts the launches, bytes and instructions of the built code, and the fixed rates
below turn them into time. Waiting for memory is not modelled, so a kernel with too few threads or
too few loads in flight looks faster here than it would be.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

DECKS = {
    "t5-base": ["inputs/bench/t5-base.yaml"],
    "mt5-3b-layers": ["inputs/bench/mt5-3b-layers.yaml"],
    "mt5-3b": [
        "inputs/mt5-3b.yaml",
        "bench.vocab_size=250112",
        "model.tensor_model_parallel_size=1",
        "model.global_batch_size=12",
        "model.micro_batch_size=12",
    ],
}

# The assumed rates of an H100 SXM, each a second.
CUBLAS_FLOPS = 700e12
MEMORY_BYTES = 2.7e12  # 80% of its 3.35 TB/s
L2_BYTES = 5.5e12  # attention reads each tile many times, but from this cache
ISSUE_SLOTS = 132 * 4 * 1.755e9  # multiprocessors x schedulers x clock
INSTRUCTIONS = 0.8 * ISSUE_SLOTS
ATTENTION_INSTRUCTIONS = 0.55 * ISSUE_SLOTS  # it has few warps to hide its latencies
LAUNCH_SECONDS = 3e-6
PEAK_FLOPS = 790e12  # the best that a large bf16 product reaches


@dataclass(frozen=True)
class Launch:
    """A line of the simulator's log. tests/support/simulator/launch_log.hpp explains the fields."""

    kernel: str
    phase: str
    operation: str
    call: int
    needed_bytes: float
    instructions: float
    tensor_core_flops: float
    bytes: float
    wide_bytes: float

    def estimated_seconds(self) -> float:
        """The time of whichever resource the launch needs longest."""
        if self.kernel == "cublasLtMatmul":
            return max(self.tensor_core_flops / CUBLAS_FLOPS, self.bytes / MEMORY_BYTES)
        if self.tensor_core_flops > 0:
            return max(self.instructions / ATTENTION_INSTRUCTIONS, self.bytes / L2_BYTES)
        return max(self.instructions / INSTRUCTIONS, self.bytes / MEMORY_BYTES)


@dataclass(frozen=True)
class Operation:
    """All the launches of one kind of operation in a step, such as "norm: forward"."""

    name: str
    launches: list[Launch]

    def estimated_seconds(self) -> float:
        return sum(launch.estimated_seconds() for launch in self.launches)

    def counted_bytes(self) -> float:
        return sum(launch.bytes for launch in self.launches)

    def needed_bytes(self) -> float:
        """The size of its inputs and outputs. It is zero unless it is memory-bound."""
        return sum({launch.call: launch.needed_bytes for launch in self.launches}.values())

    def wide_share(self) -> float:
        return sum(launch.wide_bytes for launch in self.launches) / self.counted_bytes()


@dataclass(frozen=True)
class Step:
    launches: list[Launch]
    flops: float

    def estimated_seconds(self) -> float:
        return sum(launch.estimated_seconds() + LAUNCH_SECONDS for launch in self.launches)

    def operations(self) -> list[Operation]:
        """The slowest first."""
        by_name = defaultdict(list)
        for launch in self.launches:
            by_name[launch.operation or "other"].append(launch)
        found = (Operation(name, launches) for name, launches in by_name.items())
        return sorted(found, key=Operation.estimated_seconds, reverse=True)


def second_step(launches: list[Launch]) -> list[Launch]:
    """The first step also allocates and uploads. Each ends with the last launch of its update."""
    updates = [
        place
        for place, launch in enumerate(launches)
        if launch.phase == "the update" and launch.operation == "optimiser"
    ]
    return launches[updates[len(updates) // 2 - 1] + 1 : updates[-1] + 1]


def count_step(program: Path, arguments: Iterable[str]) -> Step:
    options = ["bench.warmup_steps=1", "bench.steps=1", "compute.check_kernels=false", "--json"]
    with tempfile.NamedTemporaryFile("r") as log:
        report = subprocess.check_output(
            [str(program), "bench", *arguments, *options],
            cwd=ROOT,
            env={**os.environ, "PROA_SIMULATED_COUNTS": log.name},
        )
        launches = [Launch(**json.loads(line)) for line in log]
    return Step(second_step(launches), json.loads(report)["flops_per_step"])


def print_estimate(deck: str, step: Step) -> None:
    seconds = step.estimated_seconds()
    print(
        f"\n{deck}: {len(step.launches):,} launches; an estimated {1e3 * seconds:.1f} ms a step, "
        f"or {step.flops / seconds / PEAK_FLOPS:.0%} of {PEAK_FLOPS / 1e12:.0f} TFLOP/s"
    )
    row = "  {:<26}{:>9}{:>14}{:>12}{:>14}{:>13}".format
    print(row("operation", "launches", "estimated ms", "counted GB", "of needed", "in 16 bytes"))
    for operation in step.operations():
        counted, needed = operation.counted_bytes(), operation.needed_bytes()
        print(
            row(
                operation.name,
                len(operation.launches),
                f"{1e3 * operation.estimated_seconds():.2f}",
                f"{counted / 1e9:.2f}",
                f"{counted / needed:.2f}x" if needed else "",
                f"{operation.wide_share():.0%}" if needed else "",
            )
        )
    gaps = 1e3 * LAUNCH_SECONDS * len(step.launches)
    print(row("gaps between launches", "", f"{gaps:.2f}", "", "", ""))


def main(program: Path, output: Path) -> None:
    print("Estimates for one H100 in bf16, from counts of the built code. No GPU was used.")
    summary = {}
    for deck, arguments in DECKS.items():
        step = count_step(program.resolve(), arguments)
        print_estimate(deck, step)
        summary[deck] = {"launches": len(step.launches), "step_s": step.estimated_seconds()}
    output.write_text(json.dumps(summary, indent=2) + "\n")
    print(f"\nWrote {output}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
