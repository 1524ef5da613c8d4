"""What `proa plan` predicts on the measured machine, against what `proa bench` finds."""

from __future__ import annotations

import tempfile
from pathlib import Path

from common import ROOT, print_row, proa, proa_json

STAGES = "pipeline_model_parallel_size=2"
TENSOR = "tensor_model_parallel_size=2"
WHOLE = ["micro_batch_size=8", "global_batch_size=8"]
GELU = [*WHOLE, "activation=gelu"]
# A deck, its ranks, its settings, and a saving that is set against the last case with none.
CASES: list[tuple[str, int, list[str], str]] = [
    ("t5-small", 1, [], ""),
    ("t5-small", 1, [], "loss_chunk_tokens=32"),
    ("t5-small", 2, ["micro_batch_size=1", "optim.sharded=false"], ""),
    ("t5-small", 2, ["micro_batch_size=1"], "optim.sharded=true"),
    ("nmt-deep-shallow", 1, [], ""),
    ("nmt-deep-shallow", 2, [STAGES, "micro_batch_size=16"], ""),
    ("mt5-3b-slice", 2, [TENSOR], ""),
    ("lopsided", 2, [STAGES], ""),
    ("lopsided", 2, [STAGES], "pipeline_schedule=zero_bubble"),
    ("lopsided", 2, [STAGES, "virtual_pipeline_model_parallel_size=2"], ""),
    ("mt5-3b-slice", 2, ["micro_batch_size=1"], ""),
    ("mt5-3b-slice", 2, ["micro_batch_size=1"], "optim.sharded_gradients=true"),
    ("lopsided", 1, GELU, ""),
    ("lopsided", 1, GELU, "activations_checkpoint_granularity=selective"),
    ("lopsided", 1, GELU, "activations_checkpoint_method=uniform"),
    (
        "lopsided",
        1,
        [*GELU, "activations_checkpoint_num_layers=6"],
        "activations_checkpoint_method=block",
    ),
    ("lopsided", 2, [*WHOLE, TENSOR], ""),
    ("lopsided", 2, [*WHOLE, TENSOR], "sequence_parallel=true"),
]


def main(machine: Path) -> None:
    print_row(
        [
            "Deck",
            "Ranks",
            "Settings",
            "Step, s",
            "Plan's error",
            "Peak, MiB",
            "Plan's error",
            "Saved, planned",
        ],
        heading=True,
    )
    plain = (0.0, 0.0)
    for deck, ranks, settings, saving in CASES:
        arguments = [
            ROOT / "inputs" / "bench" / f"{deck}.yaml",
            *(f"model.{one}" for one in [*settings, saving] if one),
        ]
        proa("machine", "-o", machine, ranks=ranks)  # afresh, since a shared machine drifts
        found = proa_json("bench", *arguments, "bench={steps:3,warmup_steps:1}", ranks=ranks)
        planned = proa_json("plan", *arguments, "--ranks", ranks, "--machine", machine)
        peaks = (found["peak_bytes"] / 2**20, planned["peak_bytes_per_rank"] / 2**20)
        plain = plain if saving else peaks
        print_row(
            [
                f"`{deck}`",
                ranks,
                saving or " ".join(settings),
                f"{found['step_s']:.3g}",
                f"{planned['simulated_step_s'] / found['step_s'] - 1:+.0%}",
                f"{peaks[0]:.0f}",
                f"{peaks[1] / peaks[0] - 1:+.0%}",
                f"{plain[0] - peaks[0]:.0f}, {plain[1] - peaks[1]:.0f}" if saving else "",
            ]
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "machine.yaml"))
