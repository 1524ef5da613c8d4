"""Usage: start_up.py MODEL SOURCE TARGET

How long a run takes to start on a million pairs, and what one huge line costs `proa prepare`. The
pairs are the lines of the two files over and over, each with its number.
"""

from __future__ import annotations

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import mpirun, output_of, print_row, programs

PAIRS = 1_000_000
TURNS = 3
DECK = """
trainer: {max_steps: 1000}
model:
  encoder: {num_layers: 1, hidden_size: 16, num_attention_heads: 2}
  decoder: {num_layers: 1, hidden_size: 16, num_attention_heads: 2}
  train_ds: {dataset_type: text}
"""


def write_numbered(lines_from: str, path: Path) -> None:
    lines = Path(lines_from).read_text(encoding="utf-8").rstrip("\n").split("\n")
    with path.open("w", encoding="utf-8") as file:
        for number, line in zip(range(PAIRS), itertools.cycle(lines)):
            file.write(f"{line} {number}\n")


def timed_launch(program: Path, ranks: int, arguments: list[str]) -> tuple[float, float]:
    """Returns the seconds from launch to exit, and those of all processors together."""
    start, before = time.perf_counter(), os.times()
    output_of([*mpirun(ranks), program, "train", *arguments], OMP_NUM_THREADS="1")
    after = os.times()
    return time.perf_counter() - start, after.children_user - before.children_user


def time_starts(model: str, folder: Path) -> None:
    (folder / "deck.yaml").write_text(DECK)
    deck = [str(folder / "deck.yaml"), f"model.encoder_tokenizer.model={model}"]
    deck += [f"model.train_ds.{side}_file_name={folder / side}" for side in ("src", "tgt")]
    times: dict[tuple[str, int, int], list[tuple[float, float]]] = {}
    for _, ranks, (name, program) in itertools.product(range(TURNS), (1, 2), programs().items()):
        with tempfile.TemporaryDirectory(dir=folder) as run:
            for launch in (1, 2):
                step = [f"exp_manager.explicit_log_dir={run}", f"trainer.stop_at_step={launch}"]
                timing = timed_launch(program, ranks, deck + step)
                times.setdefault((name, ranks, launch), []).append(timing)

    headings = ["Program", "Ranks", "First launch, s", "Its processor time, s", "Second launch, s"]
    print_row(headings, heading=True)
    for name, ranks in itertools.product(programs(), (1, 2)):
        first, second = (
            [statistics.median(column) for column in zip(*times[name, ranks, launch])]
            for launch in (1, 2)
        )
        print_row([name, ranks, f"{first[0]:.1f}", f"{first[1]:.1f}", f"{second[0]:.2f}"])


def time_huge_line(model: str, folder: Path) -> None:
    print()
    print_row(["Program", "Line, MB", "Time, s", "Peak memory, MB"], heading=True)
    for megabytes, (name, program) in itertools.product((10, 100), programs().items()):
        if megabytes > 10 and name == "Baseline":
            continue  # it may need more memory than there is
        # A child's peak starts from its parent's, so the line is never held here.
        with (folder / "src").open("rb") as text, (folder / "line").open("wb") as line:
            for _ in range(megabytes):
                text.seek(0)
                line.write(b"".join(text.readlines(10**6)).replace(b"\n", b" "))
        command = [str(program), "prepare", "-i", str(folder / "line"), "--tokenizer", model]
        start = time.perf_counter()
        job = subprocess.Popen([*command, "-o", str(folder / "ids")], stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(job.pid, 0)
        if status != 0:
            sys.exit("proa prepare failed")
        seconds = time.perf_counter() - start
        print_row([name, megabytes, f"{seconds:.1f}", f"{usage.ru_maxrss * 1024 / 1e6:.0f}"])


def main(model: str, source: str, target: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_numbered(source, folder / "src")
        write_numbered(target, folder / "tgt")
        time_starts(model, folder)
        time_huge_line(model, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
