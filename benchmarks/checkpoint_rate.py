"""Usage: checkpoint_rate.py FOLDER

Saves and loads a checkpoint of 2 GB in FOLDER in several layouts, by turns with plain writes and
reads of as many bytes. Every write is synced, and every read starts with a cold cache.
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

from common import PROGRAM, ROOT, print_row

TURNS = 3
BLOCK = 8 << 20
MODEL = "{num_layers:3,hidden_size:1600,ffn_hidden_size:4000,num_attention_heads:16}"
LAYOUTS = {
    "One rank": (1, "model.tensor_model_parallel_size=1"),
    "Tensor 2": (2, "model.tensor_model_parallel_size=2"),
    "Pipeline 2": (2, "model.pipeline_model_parallel_size=2"),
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


def train(run: Path, step: int, ranks: int, *settings: str) -> tuple[str, int]:
    """Returns its notes, and the peak memory of its largest rank."""
    command = ["mpirun", "-np", str(ranks), "--bind-to", "none", str(PROGRAM), "train"]
    command += ["inputs/check.yaml", f"exp_manager.explicit_log_dir={run}", *settings]
    command += [f"model.encoder={MODEL}", f"model.decoder={MODEL}", "model.global_batch_size=2"]
    command += [f"trainer={{precision:32,max_steps:{step},limit_val_batches:0}}"]
    command += ["exp_manager.checkpoint_callback_params={save_last_n:1,save_top_k:0}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=ROOT) as job:
        assert job.stderr
        notes = job.stderr.read()
        _, status, usage = os.wait4(job.pid, 0)
    if status != 0:
        sys.exit(notes)
    return notes, usage.ru_maxrss * 1024


def main(folder: str) -> None:
    headings = ["Layout", "Save, s", "Disk's write, s", "Load, s", "Disk's read, s"]
    print_row([*headings, "Peak, GiB", "With no save or load"], heading=True)
    for name, (ranks, layout) in LAYOUTS.items():
        with tempfile.TemporaryDirectory(dir=folder) as temporary:
            run = Path(temporary).resolve()
            unsaved = "exp_manager.create_checkpoint_callback=false"
            _, bare = train(run / "bare", 1, ranks, layout, unsaved)
            train(run, 1, ranks, layout)
            last, rows = run / "checkpoints" / "last.h5", []
            for step in range(2, 2 + TURNS):
                writing, reading = disk_seconds(run / "plain", last.stat().st_size)
                forget(last)
                notes, peak = train(run, step, ranks, layout)
                load, save = re.findall(r"(?:read|written) in ([\d.]+) s", notes)
                rows.append(
                    [float(save), writing, float(load), reading, peak / 2**30, bare / 2**30]
                )
            size = last.stat().st_size
        print_row([name, *(f"{statistics.median(column):.2f}" for column in zip(*rows))])
    print(f"\nThe checkpoint has {size / 1e9:.2f} GB.")


if __name__ == "__main__":
    main(sys.argv[1])
