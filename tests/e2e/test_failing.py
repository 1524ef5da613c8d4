"""When something breaks, the job ends, says why, and leaves the run whole."""

import ctypes
import os
import resource
import shutil
import signal
import socket
import subprocess

import pytest

from harness import ENVIRONMENT, PROA, checkpoint, command, proa, refusal, train
from jobs import ENDLESS, Job, assert_same_run, steps_logged

FOUR_RANKS = (2, 2, 1)


def test_a_frozen_rank_ends_the_job_and_is_named(pretraining, tmp_path):
    options = [ENDLESS, "trainer.stall_timeout=6"]
    with Job.training(pretraining, tmp_path, *options, grid=FOUR_RANKS) as job:
        job.wait_until(lambda: steps_logged(tmp_path))
        os.kill(job.rank(2), signal.SIGSTOP)
        output = job.finish(1)
    assert output.count("proa: error: nothing has moved") == 1
    assert f"rank 2 on {socket.gethostname()}, silent" in output
    assert output.count("silent") == 1
    assert "training > " in output
    assert "rank 2 on" in (tmp_path / "log.txt").read_text()


def test_a_rank_stuck_on_its_disk_says_where(translation, tmp_path):
    with Job.training(translation, tmp_path, ENDLESS, "trainer.stall_timeout=4") as job:
        job.wait_until(lambda: steps_logged(tmp_path))
        os.mkfifo(tmp_path / "pipe")  # that nobody reads
        (tmp_path / "pipe").rename(tmp_path / "metrics.jsonl")
        assert "training > logging" in job.finish(1)


def test_a_job_that_was_suspended_whole_is_not_stalled(translation, tmp_path):
    with Job.training(translation, tmp_path, ENDLESS, "trainer.stall_timeout=4") as job:
        job.wait_until(lambda: steps_logged(tmp_path))
        job.process.send_signal(signal.SIGSTOP)
        with pytest.raises(subprocess.TimeoutExpired):
            job.process.wait(5)
        before = steps_logged(tmp_path)
        job.process.send_signal(signal.SIGCONT)
        job.wait_until(lambda: steps_logged(tmp_path) > before + 20)


def test_a_killed_rank_ends_the_job_and_its_lock_blocks_nobody(pretraining, tmp_path):
    with Job.training(pretraining, tmp_path, ENDLESS, grid=FOUR_RANKS) as job:
        job.wait_until(checkpoint(tmp_path).exists)
        os.kill(job.rank(3), signal.SIGKILL)
        assert "rank 3" in job.finish(128 + signal.SIGKILL)
    (tmp_path / "STOP").touch()
    assert "watching" not in train(pretraining, tmp_path, ENDLESS).stderr


def test_two_jobs_cannot_share_a_run(translation, tmp_path):
    with Job.training(translation, tmp_path, ENDLESS) as job:
        job.wait_until(lambda: steps_logged(tmp_path))
        message = refusal("train", tmp_path / "deck.yaml", ranks=2)
        assert f"another job is training in {tmp_path}" in message
        assert f"process {job.process.pid}" in message
        (tmp_path / "STOP").touch()
        job.finish(0)
    assert not (tmp_path / ".lock").exists()


def test_another_hosts_lock_holds_only_while_it_beats(translation, tmp_path):
    beat = 'for ((n = 0; ; n++)); do printf "on far, process 1\\n$n\\n" 1<>"$0"; sleep 0.3; done'
    with Job(["bash", "-c", beat, tmp_path / ".lock"]) as holder:
        holder.wait_until(
            lambda: (tmp_path / ".lock").exists() and (tmp_path / ".lock").read_text()
        )
        assert "on far, process 1" in train(translation, tmp_path, status=2).stderr
    assert "Finished" in train(translation, tmp_path).stderr


def test_a_job_whose_lock_was_taken_ends(translation, tmp_path):
    with Job.training(translation, tmp_path, ENDLESS) as job:
        job.wait_until(lambda: steps_logged(tmp_path))
        job.process.send_signal(signal.SIGSTOP)
        (tmp_path / ".lock").write_text("on far, process 1\n1\n")
        job.process.send_signal(signal.SIGCONT)
        assert "another job has taken over" in job.finish(1)
    assert (tmp_path / ".lock").read_text().startswith("on far")


def test_a_limit_on_file_size_is_found_before_step_1(translation, tmp_path):
    result = subprocess.run(
        command("train", translation, f"exp_manager.explicit_log_dir={tmp_path}"),
        capture_output=True,
        text=True,
        env=ENVIRONMENT,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert result.returncode == 1
    assert f"{tmp_path}/checkpoints/probe.partial: File too large" in result.stderr
    assert steps_logged(tmp_path) == 0


@pytest.mark.parametrize("rank", [0, 1])
def test_a_failed_save_names_its_cause_and_spares_the_older(translation, tmp_path, rank):
    options = [ENDLESS, "exp_manager.checkpoint_callback_params={save_top_k:0,save_last_n:1}"]
    with Job.training(translation, tmp_path, *options, grid=(2, 1, 1)) as job:
        job.wait_until(checkpoint(tmp_path).exists)
        resource.prlimit(job.rank(rank), resource.RLIMIT_FSIZE, (200_000, 200_000))
        output = job.finish(1)
    assert output.count("proa: error:") == 1
    assert "File too large" in output.split("proa: error:")[1]
    assert f"{tmp_path}/checkpoints/step-" in output.split("proa: error:")[1]
    proa("inspect", checkpoint(tmp_path), "--verify")
    assert not list(tmp_path.rglob("*.partial"))


@pytest.mark.parametrize("moment", ["step*.partial", "../metrics.h5.partial"])
def test_a_kill_in_mid_save_costs_nothing(translation, finished_run, tmp_path, moment):
    every_step = "exp_manager.checkpoint_callback_params.every_n_train_steps=1"
    with Job.training(translation, tmp_path, every_step) as job:
        folder = tmp_path / "checkpoints"
        job.wait_until(checkpoint(tmp_path).exists, pause=0)
        while job.process.poll() is None and not list(folder.glob(moment)):
            pass
    train(translation, tmp_path, every_step)
    assert_same_run(tmp_path, finished_run)
    assert not list(tmp_path.rglob("*.partial"))


def test_a_kill_just_after_the_last_save_is_made_good(finished_run, tmp_path):
    run = shutil.copytree(finished_run, tmp_path / "run", symlinks=True)
    checkpoint(run).unlink()
    checkpoint(run).symlink_to(checkpoint(run, 5).name)
    (run / "metrics.h5").unlink()
    assert "has finished" in train(run / "deck.yaml", run).stderr
    assert checkpoint(run).resolve() == checkpoint(run, 10)
    assert (run / "metrics.h5").exists()


def test_ranks_that_do_not_share_the_folder_are_refused(translation, tmp_path):
    arguments = [PROA, "train", translation, "exp_manager.explicit_log_dir=run"]
    for node in "ab":
        (tmp_path / node).mkdir()
    first, second = (["-np", 1, "--wdir", tmp_path / node, *arguments] for node in "ab")
    assert "that all nodes share" in refusal(*first, ":", *second, program="mpirun")


def test_a_semaphore_that_a_killed_job_left_taken_blocks_no_save(translation, tmp_path):
    """Open MPI's file layer would wait on one that is named after the file alone."""
    library, name = ctypes.CDLL(None), b"OMPIO_step-00000013.h5.partial"
    assert library.sem_open(name, os.O_CREAT, 0o644, 0) != 0
    try:
        train(translation, tmp_path, "trainer.max_steps=13", grid=(2, 1, 1))
    finally:
        library.sem_unlink(name)
    assert checkpoint(tmp_path, 13).exists()
