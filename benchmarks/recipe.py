"""Times real translation steps in proa and in plain PyTorch with length-sorted batches."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path

from common import Peer, proa, proa_json, require_same_model

TURNS = 6
STEPS_A_TURN = 38  # so that the turns make one epoch of Multi30k


def main(deck: str) -> None:
    with tempfile.TemporaryDirectory() as folder:

        def train_until(step: int) -> float:
            settings = [f"exp_manager.explicit_log_dir={folder}", "trainer.log_every_n_steps=1"]
            proa("train", deck, *settings, f"trainer.stop_at_step={step}")
            last = Path(folder, "metrics.jsonl").read_text().splitlines()[-1]
            return float(json.loads(last)["elapsed_s"])

        start = end = train_until(1)
        about = proa_json("inspect", folder)
        job = {
            "deck": proa_json("plan", "--composed", deck),
            "tokenizer": f"{folder}/tokenizer.model",
            "embedding_rows": about["embedding_rows"],
        }
        theirs = 0.0
        with Peer(job) as peer:
            require_same_model(about["parameters"], peer)
            for turn in range(1, TURNS + 1):
                end = train_until(1 + turn * STEPS_A_TURN)
                theirs += sum(peer.take_steps(STEPS_A_TURN)["steps_s"])
    steps = TURNS * STEPS_A_TURN
    print(
        f"{Path(deck).stem}, the mean of {steps} steps: proa {(end - start) / steps:.3f} s, "
        f"PyTorch {theirs / steps:.3f} s; proa is {theirs / (end - start):.2f} times as fast"
    )


if __name__ == "__main__":
    main(sys.argv[1])
