"""Checkpoints are written in the background, and in large runs."""

import signal

import pytest

from harness import (
    assert_same_bits,
    checkpoint,
    grid_name,
    preloaded_library,
    proa,
    train,
)
from jobs import Job, assert_same_run, steps_logged

GRIDS = [(1, 1, 1), (2, 1, 2)]
# The save of step 5 is the only one before the end.
ONE_SAVE = ["trainer={max_steps:9,val_check_interval:5}"]


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    return preloaded_library("watched_disk", tmp_path_factory.mktemp("disk"))


def job_with_a_stuck_disk(deck, run, grid, disk, gate):
    gate.touch()
    return Job.training(deck, run, *ONE_SAVE, grid=grid, LD_PRELOAD=disk, DISK_GATE=str(gate))


@pytest.mark.native
@pytest.mark.parametrize("grid", GRIDS, ids=grid_name)
def test_training_goes_on_during_a_save_and_a_stop_waits_for_it(pretraining, disk, grid, tmp_path):
    run, gate = tmp_path / "run", tmp_path / "gate"
    with job_with_a_stuck_disk(pretraining, run, grid, disk, gate) as job:
        job.wait_until(lambda: steps_logged(run) == 9)
        job.process.send_signal(signal.SIGUSR1)
        assert not list(run.glob("checkpoints/*.h5"))
        gate.unlink()
        job.process.wait()
        assert "training paused for" in job.output()
    foreground = "exp_manager.checkpoint_callback_params.async_save=false"
    errors = train(pretraining, tmp_path / "plain", *ONE_SAVE, foreground, grid=grid).stderr
    assert "training paused for" not in errors
    # The file has the state of its own step, although four more were taken before it was written.
    for step in (5, 9):
        assert_same_bits(checkpoint(run, step), checkpoint(tmp_path / "plain", step))


@pytest.mark.native
def test_a_disk_that_hangs_in_the_background_is_a_stall(pretraining, disk, tmp_path):
    (tmp_path / "gate").touch()
    variables = {"LD_PRELOAD": disk, "DISK_GATE": str(tmp_path / "gate")}
    settings = [*ONE_SAVE, "trainer.stall_timeout=3"]
    errors = train(pretraining, tmp_path / "run", *settings, status=1, **variables).stderr
    assert "nothing has moved" in errors
    assert "saving a checkpoint" in errors


@pytest.mark.native
@pytest.mark.parametrize("grid", GRIDS, ids=grid_name)
def test_a_failed_background_write_is_named_and_loses_nothing(pretraining, disk, grid, tmp_path):
    run = tmp_path / "run"
    settings = [
        "trainer.max_steps=20",
        "exp_manager.checkpoint_callback_params={save_last_n:1,save_top_k:0}",
    ]
    full = {"LD_PRELOAD": disk, "DISK_FULL": "1"}
    errors = train(pretraining, run, *settings, grid=grid, status=1, **full).stderr
    assert errors.count("proa: error:") == 1
    assert f"{checkpoint(run, 10)}.partial: No space left on device" in errors
    assert checkpoint(run).resolve() == checkpoint(run, 5)
    assert not list(run.glob("checkpoints/*.partial"))
    train(pretraining, run, *settings, grid=grid)
    train(pretraining, tmp_path / "unbroken", *settings, grid=grid)
    assert_same_run(run, tmp_path / "unbroken")


def test_with_short_memory_it_saves_in_the_foreground_and_says_so(pretraining, tmp_path):
    errors = train(pretraining, tmp_path, "model.memory_limit_gib=0.002").stderr
    assert errors.count("saved in the foreground") == 1
    assert "training paused for" not in errors
    proa("inspect", checkpoint(tmp_path, 5), "--verify")


@pytest.mark.native
def test_tensor_ranks_write_and_read_large_runs(pretraining, disk, tmp_path):
    # The file has about 75 MB, so that two ranks need more than one round of stripes.
    wide = [
        f"model.{stack}={{hidden_size:384,ffn_hidden_size:640}}" for stack in ("encoder", "decoder")
    ]
    settings = [*wide, "trainer={max_steps:1,limit_val_batches:0}", "model.global_batch_size=1"]
    writes, reads = {}, {}
    for tensor in (1, 2, 4):
        run, log = tmp_path / str(tensor), tmp_path / f"{tensor}.log"
        watched = {"LD_PRELOAD": disk, "DISK_LOG": str(log)}
        train(pretraining, run, *settings, grid=(tensor, 1, 1), **watched)
        writes[tensor] = log.read_text().count("w")
        assert checkpoint(run).stat().st_size > 2**26
        proa("inspect", run, "--verify")
        log.unlink()
        longer = "trainer.max_steps=2", "exp_manager.create_checkpoint_callback=false"
        train(pretraining, run, *settings, *longer, grid=(tensor, 1, 1), **watched)
        reads[tensor] = log.read_text().count("r") / tensor
    assert 0 < max(writes.values()) <= 1.5 * writes[1], writes
    assert 0 < max(reads.values()) <= 1.5 * reads[1], reads
