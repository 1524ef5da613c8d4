"""Usage: checkpoint_rate.py FOLDER

Loads and saves a checkpoint of 2 GB in FOLDER in several layouts, by turns with plain writes and
reads of as many bytes. Every write is synced, and every read starts with a cold cache. The save
comes in mid-run, so that the steps after it can overlap it.
"""

from __future__ import annotations

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import ROOT, mpirun, print_row, programs

TURNS = 3
BLOCK = 8 << 20
MODEL = "{num_layers:3,hidden_size:1600,ffn_hidden_size:4000,num_attention_heads:16}"
LAYOUTS = {
    "One rank": (1, "model.tensor_model_parallel_size=1"),
    "Tensor 2": (2, "model.tensor_model_parallel_size=2"),
    "Data 2": (2, "model.micro_batch_size=1"),
}


def forget(path: Path) -> None:
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def disk_seconds(path: Path, size: int) -> tuple[float, float]:
    block = bytearray(os.urandom(BLOCK))
    start = time.perf_counter()
    with path.open("wb", buffering=0) as output:
        for _ in range(size // BLOCK):
            output.write(block)
        os.fsync(output.fileno())
    writing = time.perf_counter() - start
    forget(path)
    start = time.perf_counter()
    with path.open("rb", buffering=0) as source:
        while source.readinto(block):
            pass
    reading = time.perf_counter() - start
    path.unlink()
    return writing, reading


def train(program: Path, run: Path, ranks: int, *settings: str) -> subprocess.Popen[str]:
    command = [*mpirun(ranks), str(program), "train", "inputs/check.yaml"]
    command += [f"exp_manager.explicit_log_dir={run}", *settings]
    command += [f"model.encoder={MODEL}", f"model.decoder={MODEL}", "model.global_batch_size=2"]
    command += ["trainer={precision:32,limit_val_batches:0,val_check_interval:1000}"]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=ROOT)


def load_and_save(program: Path, start: Path, ranks: int, layout: str) -> list[float]:
    """The seconds of the load, of the pause in training, and until the file is complete."""
    forget(start)
    with tempfile.TemporaryDirectory(dir=start.parent.parent) as run:
        (Path(run) / "checkpoints").mkdir()
        os.link(start, Path(run) / "checkpoints" / start.name)
        settings = ["exp_manager.checkpoint_callback_params.every_n_train_steps=16", layout]
        with train(program, Path(run), ranks, "trainer.max_steps=100", *settings) as job:
            assert job.stderr
            notes = ""
            for line in job.stderr:
                notes += line
                if "checkpoint written" in line:
                    job.terminate()
                    break
    load = re.search(r"read in ([\d.]+) s", notes)
    save = re.search(r"written in ([\d.]+) s(?:.* paused for ([\d.]+) s)?", notes)
    if not load or not save:
        sys.exit(notes)
    return [float(load[1]), float(save[2] or save[1]), float(save[1])]


def main(folder: Path) -> None:
    # The oldest program makes the first checkpoint, which all of them can then load.
    with train([*programs().values()][-1], folder, 1, "trainer.max_steps=1") as job:
        notes = job.communicate()[1]
    if job.returncode != 0:
        sys.exit(notes)
    start = (folder / "checkpoints" / "last.h5").resolve()
    size = start.stat().st_size

    print_row(["Layout", "Program", "Load, s", "Pause, s", "On disk after, s"], heading=True)
    disk = []
    for name, (ranks, layout) in LAYOUTS.items():
        rows: dict[str, list[list[float]]] = {label: [] for label in programs()}
        disk.append(disk_seconds(folder / "plain", size))
        for label, program in [*programs().items()] * TURNS:
            rows[label].append(load_and_save(program, start, ranks, layout))
        for label, turns in rows.items():
            print_row([name, label, *(f"{statistics.median(part):.2f}" for part in zip(*turns))])
    writing, reading = (statistics.median(part) for part in zip(*disk))
    print(
        f"\nThe disk writes {size / 1e9:.2f} GB in {writing:.2f} s, and reads in {reading:.2f} s."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as temporary:
        main(Path(temporary).resolve())
