"""Times real translation steps in proa and in plain PyTorch with length-sorted batches."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path

from common import Peer, proa, proa_json, require_same_model

TURNS = 6
STEPS_A_TURN = 76  # so that the turns make two epochs of Multi30k
WARM_UP_STEPS = 3  # after each launch, as the peer has after its one


def main(deck: str) -> None:
    with tempfile.TemporaryDirectory() as folder:

        def take_steps(turn: int, count: int) -> float:
            settings = [f"exp_manager.explicit_log_dir={folder}", "trainer.log_every_n_steps=1"]
            last = 1 + turn * (WARM_UP_STEPS + count)
            proa("train", deck, *settings, f"trainer.stop_at_step={last}")
            entries = Path(folder, "metrics.jsonl").read_text().splitlines()
            start, end = (json.loads(entries[i])["elapsed_s"] for i in (-1 - count, -1))
            return float(end - start)

        take_steps(0, 0)  # trains the tokenizer
        about = proa_json("inspect", folder)
        job = {
            "deck": proa_json("plan", "--composed", deck),
            "tokenizer": f"{folder}/tokenizer.model",
            "embedding_rows": about["embedding_rows"],
        }
        ours = theirs = 0.0
        with Peer(job) as peer:
            require_same_model(about["parameters"], peer)
            for turn in range(1, TURNS + 1):
                ours += take_steps(turn, STEPS_A_TURN)
                theirs += sum(peer.take_steps(STEPS_A_TURN)["steps_s"])
    steps = TURNS * STEPS_A_TURN
    print(
        f"{Path(deck).stem}, the mean of {steps} steps: proa {ours / steps:.3f} s, "
        f"PyTorch {theirs / steps:.3f} s; proa is {theirs / ours:.2f} times as fast"
    )


if __name__ == "__main__":
    main(sys.argv[1])
