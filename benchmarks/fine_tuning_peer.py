"""transformers' BERT on MRPC, with each batch padded to its own longest row."""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path

import torch
import transformers

MODEL = "google-bert/bert-base-uncased"
BATCH = 32


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # libraries may print
    table = Path(json.loads(sys.stdin.readline())["table"])
    rows = [line.split("\t") for line in table.read_text("utf-8-sig").split("\n")[1:]]
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.BertForSequenceClassification.from_pretrained(MODEL).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5, fused=True)

    def step(number: int) -> float:
        labels, _, _, first, second = map(list, zip(*rows[number * BATCH :][:BATCH]))
        batch = tokenizer(
            first, second, padding=True, truncation=True, max_length=128, return_tensors="pt"
        )
        start = time.perf_counter()
        optimizer.zero_grad()
        model(**batch, labels=torch.tensor(list(map(int, labels)))).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return time.perf_counter() - start

    folder = Path(transformers.utils.cached_file(MODEL, "config.json")).parent
    about = {"model": str(folder), "compute": f"transformers {transformers.__version__}"}
    print(json.dumps(about), file=answers, flush=True)
    for request in map(json.loads, sys.stdin):
        times = [step(number) for number in range(request["steps"])]
        print(json.dumps({"steps_s": times}), file=answers, flush=True)


if __name__ == "__main__":
    main()
