"""Usage: prepare_rate.py MODEL TEXT

Times `proa prepare` beside SentencePiece's own encoding of lines that are already in memory, and
measures its peak memory on the text and on ten times the text.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sentencepiece

from common import PROGRAM

ROUNDS = 3


def prepare(model: str, texts: list[str], threads: int) -> tuple[float, int]:
    """Returns the seconds and the peak resident bytes."""
    with tempfile.TemporaryDirectory() as folder:
        command = [str(PROGRAM), "prepare", "--input", *texts]
        command += ["--tokenizer", model, "--output", f"{folder}/corpus"]
        start = time.perf_counter()
        job = subprocess.Popen(command, env={**os.environ, "OMP_NUM_THREADS": str(threads)})
        _, status, usage = os.wait4(job.pid, 0)
        if status != 0:
            sys.exit("proa prepare failed")
        return time.perf_counter() - start, usage.ru_maxrss * 1024


def main(model: str, text: str) -> None:
    cores = len(os.sched_getaffinity(0))
    # First, since a child's peak starts from its parent's.
    for copies in (1, 10):
        print(f"{copies:2} x the text: {prepare(model, [text] * copies, cores)[1] / 2**20:.0f} MiB")

    processor = sentencepiece.SentencePieceProcessor(model_file=model)
    lines = Path(text).read_text(encoding="utf-8").split("\n")
    megabytes = Path(text).stat().st_size / 1e6
    for threads in sorted({1, cores}):
        ours, theirs = [], []
        for _ in range(ROUNDS):
            ours.append(prepare(model, [text], threads)[0])
            start = time.perf_counter()
            processor.encode(lines, num_threads=threads)
            theirs.append(time.perf_counter() - start)
        print(
            f"{threads} threads: proa {megabytes / min(ours):.1f} MB/s, SentencePiece "
            f"{megabytes / min(theirs):.1f} MB/s, a ratio of {min(theirs) / min(ours):.2f}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
