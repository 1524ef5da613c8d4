"""Times BERT-base on MRPC in proa and transformers, by turns. GLUE names the data."""

from __future__ import annotations

import json
import os
import statistics
import tempfile
from pathlib import Path

from common import ROOT, Peer, print_row, proa

TURNS = 3
STEPS = 4
TABLE = Path(os.environ["GLUE"]) / "MRPC" / "train.tsv"


def time_proa(model: str) -> float:
    """Over the file's first rows, less one step of warming up."""
    settings = [f"model.restore_from_path={model}", f"model.data.train_ds.file_path={TABLE}"]
    settings += ["model.data.train_ds.shuffle=false", "model.data.validation_ds=null"]
    settings += [
        f"trainer={{max_steps:{STEPS + 1},log_every_n_steps:1}}",
        "exp_manager.create_checkpoint_callback=false",
    ]
    with tempfile.TemporaryDirectory() as run:
        proa("train", ROOT / "inputs/glue.yaml", *settings, f"exp_manager.explicit_log_dir={run}")
        first, *_, last = map(json.loads, Path(run, "metrics.jsonl").read_text().splitlines())
    return float(last["elapsed_s"] - first["elapsed_s"]) / STEPS


def main() -> None:
    with Peer({"table": str(TABLE)}, "fine_tuning_peer.py") as peer:
        turns = [
            (
                time_proa(peer.about["model"]),
                statistics.mean(peer.take_steps(STEPS + 1)["steps_s"][1:]),
            )
            for _ in range(TURNS)
        ]
    ours, theirs = map(statistics.median, zip(*turns))
    print_row(["Workload", "proa, s", "transformers, s", "Speed"], heading=True)
    print_row(["MRPC, batches of 32", f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.2f}"])
    print(f"\nThe same rows on both sides. {peer.about['compute']}")


if __name__ == "__main__":
    main()
