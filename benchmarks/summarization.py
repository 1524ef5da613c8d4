"""Runs inputs/summarize.yaml in proa and in transformers' trainer, and compares ROUGE and time.

Usage: summarization.py MODEL TRAIN.jsonl DEV.jsonl [PRECISION], with the peer's Python.
"""

from __future__ import annotations

import json
import sys
import tempfile
import time
from pathlib import Path

from common import ROOT, Json, output_of, print_row, proa

METRICS = ["rouge1", "rouge2", "rougeL"]


def run_proa(model: str, training: str, validation: str, precision: str) -> Json:
    """Trains for an epoch, saves, and summarises the validation set."""
    settings = [f"model.restore_from_path={model}", f"trainer.precision={precision}"]
    settings += [f"model.data.train_ds.file_name={training}"]
    settings += [f"model.data.validation_ds.file_name={validation}"]
    with tempfile.TemporaryDirectory() as run:
        settings.append(f"exp_manager.explicit_log_dir={run}")
        proa("train", ROOT / "inputs/summarize.yaml", *settings)
        entries = map(json.loads, Path(run, "metrics.jsonl").read_text().splitlines())
        last = {key: value for entry in entries for key, value in entry.items()}
    return {metric: last[f"val_{metric}"] for metric in METRICS}


def run_peer(*arguments: str) -> Json:
    script = Path(__file__).with_name("summarization_peer.py")
    scores: Json = json.loads(output_of([sys.executable, script, *arguments]).splitlines()[-1])
    return scores


def scores_before(model: str, validation: str) -> Json:
    flags = ["--json-key", "source", "--prefix", "summarize: ", "--max-length", "48"]
    with tempfile.TemporaryDirectory() as folder:
        summaries = Path(folder, "summaries.txt")
        proa(
            "generate", model, "-i", validation, "-o", summaries, *flags, "--no-repeat-ngram-size=3"
        )
        flags = ["--json-key", "target", "--rouge", "--stemmer", "--json"]
        scores: Json = json.loads(proa("score", "--hyp", summaries, "--ref", validation, *flags))
    return scores


def main(model: str, training: str, validation: str, precision: str = "32") -> None:
    print_row(["", "ROUGE-1", "ROUGE-2", "ROUGE-L", "Launch to exit, s"], heading=True)
    scores = scores_before(model, validation)
    print_row(["Before", *(f"{scores[metric]:.1f}" for metric in METRICS), ""])
    for name, run in (("proa", run_proa), ("transformers", run_peer)):
        start = time.perf_counter()
        scores = run(model, training, validation, precision)
        seconds = time.perf_counter() - start
        print_row([name, *(f"{scores[metric]:.1f}" for metric in METRICS), f"{seconds:.0f}"])


if __name__ == "__main__":
    main(*sys.argv[1:])
