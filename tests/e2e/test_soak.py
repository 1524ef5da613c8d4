"""A run that is killed again and again: `make soak`."""

import os
import random
import signal
import time

import pytest

from harness import TIMEOUT, checkpoint, tensors, train
from jobs import Job, assert_same_run, descendants, steps_logged

pytestmark = pytest.mark.soak

KILLS = int(os.environ.get("PROA_KILLS", "100"))
STEPS = 1300 + 2 * KILLS
GRID = (2, 2, 1)
SETTINGS = [
    f"trainer={{max_steps:{STEPS},val_check_interval:7}}",
    "exp_manager.checkpoint_callback_params={save_top_k:2,every_n_train_steps:3}",
    "exp_manager.snapshot_every_n_steps=10",
]


def test_kills_change_nothing(pretraining, tmp_path):
    run, unbroken, dice = tmp_path / "run", tmp_path / "unbroken", random.Random(7)
    in_mid_save = 0

    def partial_files():
        return list(run.glob("*/step*.partial"))

    for _ in range(KILLS):
        moment, goal = dice.choice(["start-up", "any", "any", "save", "save"]), steps_logged(run)
        with Job.training(pretraining, run, *SETTINGS, grid=GRID) as job:
            job.wait_until(lambda job=job: len(descendants(job.process.pid)) == 4)
            victims = dice.sample(descendants(job.process.pid), dice.choice([1, 1, 4]))
            if moment != "start-up":
                job.wait_until(lambda goal=goal: steps_logged(run) > goal)
            time.sleep(dice.uniform(0, 0.5 if moment == "start-up" else 0.1))
            if moment == "save":
                job.wait_until(partial_files, pause=0.0005)
                time.sleep(dice.uniform(0, 0.01))
            for victim in victims:
                os.kill(victim, signal.SIGKILL)
            assert job.process.wait(TIMEOUT) not in (0, 2), job.output()
        in_mid_save += moment != "start-up" and bool(partial_files())

    print(f"{KILLS} kills by step {steps_logged(run)}; {in_mid_save} left a save half written")
    assert in_mid_save >= KILLS / 10
    train(pretraining, run, *SETTINGS, grid=GRID)
    train(pretraining, unbroken, *SETTINGS, grid=GRID)
    assert_same_run(run, unbroken)
    assert "damaged" not in (run / "log.txt").read_text()
    for folder in ("checkpoints", "snapshots"):
        names = [{path.name for path in (each / folder).iterdir()} for each in (run, unbroken)]
        assert names[0] == names[1]
    assert tensors(checkpoint(run), "metrics/loss")["metrics/loss"].size == STEPS
