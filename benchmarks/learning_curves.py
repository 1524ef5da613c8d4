"""Usage: learning_curves.py DECK [key=value ...]

Trains a deck with AdamW in proa and in transformers, from the same weights and on the same
samples, and prints both losses. The deck must be one that `proa export` takes.
"""

from __future__ import annotations

import json
import re
import sys
import tempfile
from pathlib import Path

import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

from common import Json, print_row, proa, proa_json

Sample = tuple[list[int], list[int]]
INTERVALS = 5
MICRO_BATCH = 32
IGNORED = -100


def padded(rows: list[list[int]], padding: int) -> torch.Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], True, padding)


def accumulate_gradients(network: torch.nn.Module, batch: list[Sample], smoothing: float) -> float:
    """Returns the batch's mean loss."""
    tokens = sum(len(labels) for _, labels in batch)
    batch = sorted(batch, key=lambda sample: len(sample[0]))
    start = network.config.decoder_start_token_id
    total = 0.0
    for first in range(0, len(batch), MICRO_BATCH):
        part = batch[first : first + MICRO_BATCH]
        sources = padded([source for source, _ in part], IGNORED)
        logits = network(
            input_ids=sources.clamp(min=0),
            attention_mask=sources != IGNORED,
            decoder_input_ids=padded([[start, *labels[:-1]] for _, labels in part], 0),
            use_cache=False,
        ).logits
        loss = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1),
            padded([labels for _, labels in part], IGNORED).flatten(),
            reduction="sum",
            label_smoothing=smoothing,
        )
        (loss / tokens).backward()
        total += loss.item() / tokens
    return total


def train_peer(folder: Path, deck: Json, samples: list[Sample], rates: list[float]) -> list[float]:
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).train()
    model, settings = deck["model"], deck["model"]["optim"]
    groups = [
        {"params": [p for p in network.parameters() if p.ndim == axes], "weight_decay": decay}
        for axes, decay in ((1, 0.0), (2, settings.get("weight_decay", 0.0)))
    ]
    optimizer = torch.optim.AdamW(groups, betas=settings.get("betas", (0.9, 0.999)))
    size = model["global_batch_size"]
    losses = []
    for step, rate in enumerate(rates):
        for group in optimizer.param_groups:
            group["lr"] = rate
        optimizer.zero_grad()
        batch = samples[step * size : (step + 1) * size]
        losses.append(accumulate_gradients(network, batch, model.get("label_smoothing", 0.0)))
        limit = deck["trainer"].get("gradient_clip_val", 1.0)
        torch.nn.utils.clip_grad_norm_(network.parameters(), limit)
        optimizer.step()
    return losses


def main(arguments: list[str]) -> None:
    arguments = [*arguments, "model.optim.name=adamw", "trainer.log_every_n_steps=1"]
    deck = proa_json("plan", *arguments, "--composed")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        unmoved = ["model.optim.lr=0", "trainer.stop_at_step=1"]
        proa("train", *arguments, *unmoved, f"exp_manager.explicit_log_dir={folder / 'start'}")
        proa("export", folder / "start", "-o", folder / "exported")
        proa("train", *arguments, f"exp_manager.explicit_log_dir={folder / 'ours'}")
        log = list(map(json.loads, (folder / "ours" / "metrics.jsonl").read_text().splitlines()))
        steps = [entry for entry in log if "loss" in entry]

        listing = proa("plan", *arguments, "--ids", "--samples", int(steps[-1]["consumed_samples"]))
        sides = re.findall(r"^  (?:input|target) \(\d+\): +(.*)", listing, re.M)
        samples = list(zip(map(json.loads, sides[::2]), map(json.loads, sides[1::2])))
        theirs = train_peer(folder / "exported", deck, samples, [step["lr"] for step in steps])

    ours = [step["loss"] for step in steps]
    print_row(["Mean loss of steps", "proa", "transformers"], heading=True)
    length = len(steps) // INTERVALS
    for first in range(0, INTERVALS * length, length):
        means = [sum(losses[first : first + length]) / length for losses in (ours, theirs)]
        print_row([f"{first + 1} to {first + length}", *(f"{mean:.4f}" for mean in means)])
    scores = {key: round(value, 4) for key, value in log[-1].items() if key.startswith("val_")}
    print(f"proa: {scores} after {steps[-1]['elapsed_s']:.0f} s of steps")


if __name__ == "__main__":
    main(sys.argv[1:])
