"""Runs in the background, for tests that signal, freeze or kill them."""

import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from harness import (
    ENVIRONMENT,
    TIMEOUT,
    assert_same_bits,
    checkpoint,
    command,
    layout,
    logged,
    train,
)

TWENTY = "trainer.max_steps=20"
ENDLESS = "trainer.max_steps=1000000"
EXACT = ["step", "loss", "lr", "grad_norm", "consumed_samples", "val_loss", "loss_scale"]


def assert_same_run(run, unbroken):
    assert_same_bits(checkpoint(run), checkpoint(unbroken))
    for name in EXACT:
        assert logged(run, name) == logged(unbroken, name), name


def wait_until(condition, pause=0.01):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return result


def steps_logged(run):
    """Safe while the run writes."""
    path = run / "metrics.jsonl"
    return path.read_text().count('"loss"') if path.exists() else 0


def descendants(process_id):
    found = []
    for listing in Path(f"/proc/{process_id}/task").glob("*/children"):
        with suppress(OSError):
            for child in map(int, listing.read_text().split()):
                found += [child, *descendants(child)]
    return found


class Job:
    """On leaving its `with`, it kills whatever is left of it."""

    def __init__(self, words, cwd=None, **variables):
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [str(word) for word in words],
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            cwd=cwd,
            env={**ENVIRONMENT, **variables},
        )

    @classmethod
    def training(cls, deck, run, *overrides, grid=(1, 1, 1), **variables):
        arguments = [deck, f"exp_manager.explicit_log_dir={run}", *layout(*grid[:2]), *overrides]
        return cls(command("train", *arguments, ranks=grid[0] * grid[1] * grid[2]), **variables)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._log.close()

    def kill(self):
        if self.process.poll() is None:
            for process_id in [*descendants(self.process.pid), self.process.pid]:
                with suppress(ProcessLookupError):
                    os.kill(process_id, 9)
        self.process.wait()

    def output(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode(errors="replace")

    def wait_until(self, condition, pause=0.01):
        wait_until(lambda: self.process.poll() is not None or condition(), pause)
        assert self.process.poll() is None, self.output()

    def rank(self, number):
        """Its process id."""
        for process_id in descendants(self.process.pid):
            with suppress(OSError):  # it may have ended since it was listed
                variables = Path(f"/proc/{process_id}/environ").read_bytes().split(b"\0")
                if f"OMPI_COMM_WORLD_RANK={number}".encode() in variables:
                    return process_id
        raise LookupError(number)

    def finish(self, status):
        """Returns what it printed."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(TIMEOUT)
        assert self.process.returncode == status, self.output()
        return self.output()


def assert_resumes_exactly(deck, folder, *overrides, grid=(1, 1, 1)):
    whole, broken = folder / "whole", folder / "broken"
    train(deck, whole, TWENTY, *overrides, grid=grid)
    train(deck, broken, TWENTY, *overrides, "trainer.stop_at_step=7", grid=grid)
    assert checkpoint(broken).resolve() == checkpoint(broken, 7)
    train(deck, broken, TWENTY, *overrides, grid=grid)
    assert_same_run(broken, whole)
