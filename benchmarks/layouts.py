"""Two ranks of one thread against one, by turns."""

from __future__ import annotations

import statistics

from common import ROOT, print_row, proa_json

TURNS = 3
STAGES = "model.pipeline_model_parallel_size=2"
ZERO_BUBBLE = "model.pipeline_schedule=zero_bubble"
Layouts = dict[str, list[str]]
TENSOR = "model.tensor_model_parallel_size=2"
# A deck, its settings, and its layouts of two ranks.
CASES: list[tuple[str, list[str], Layouts]] = [
    (
        "lopsided",
        [],
        {
            "Cut between the stacks": [STAGES, "model.pipeline_model_parallel_split_rank=1"],
            "Cut by cost": [STAGES],
            "Cut by cost, zero-bubble": [STAGES, ZERO_BUBBLE],
            "Data 2": [],
        },
    ),
    (
        "lopsided",
        ["model.global_batch_size=4", "bench.steps=6"],
        {
            "1F1B": [STAGES],
            "Zero-bubble": [STAGES, ZERO_BUBBLE],
            "Four chunks a stage": [STAGES, "model.virtual_pipeline_model_parallel_size=4"],
        },
    ),
    (
        "mt5-3b-slice",
        [],
        {
            "Tensor 2": [TENSOR],
            "Tensor 2, sequence-parallel": [TENSOR, "model.sequence_parallel=true"],
        },
    ),
]


def compare(deck: str, settings: list[str], layouts: Layouts) -> None:
    arguments = [
        ROOT / "inputs" / "bench" / f"{deck}.yaml",
        "bench={steps:2,warmup_steps:1}",
        *settings,
    ]
    times: dict[str, list[float]] = {name: [] for name in ["One rank", *layouts]}
    for name in [*times] * TURNS:
        ranks = 2 if name in layouts else 1
        times[name] += proa_json("bench", *arguments, *layouts.get(name, []), ranks=ranks)[
            "steps_s"
        ]
    medians = {name: statistics.median(own) for name, own in times.items()}
    for name, seconds in medians.items():
        print_row(
            [
                f"`{deck}` {' '.join(settings[:1])}".strip(),
                name,
                f"{seconds:.3g}",
                f"{medians['One rank'] / seconds:.2f}",
            ]
        )


if __name__ == "__main__":
    print_row(["Workload", "Layout", "Step, s", "Speed"], heading=True)
    for case in CASES:
        compare(*case)
