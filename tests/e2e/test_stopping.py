"""Requests to stop are honoured in every phase, and cost nothing."""

import os
import signal
import time

import pytest

from harness import checkpoint, command, logged, preloaded_library, proa, refusal, train
from jobs import ENDLESS, Job, assert_same_run, descendants, steps_logged

NO_VALIDATION = "trainer.val_check_interval=1000000"
KEEP_ALL = "exp_manager.checkpoint_callback_params.save_top_k=-1"


@pytest.fixture(scope="module")
def signal_on_access(tmp_path_factory):
    """Gives the variables with which a job signals itself when it uses `file` after `step`."""
    library = preloaded_library("signal_on_access", tmp_path_factory.mktemp("signal"))

    def variables(run, step, file):
        return {
            "LD_PRELOAD": library,
            "SIGNAL_LOG": str(run / "metrics.jsonl"),
            "SIGNAL_STEP": str(step),
            "SIGNAL_FILE": file,
        }

    return variables


def assert_saved_its_last_step(run):
    assert checkpoint(run).resolve() == checkpoint(run, logged(run, "step")[-1])
    proa("inspect", checkpoint(run), "--verify")


@pytest.mark.parametrize(
    ("target", "number"), [(2, signal.SIGUSR1), (1, signal.SIGTERM), ("mpirun", signal.SIGUSR1)]
)
def test_a_signal_to_one_rank_or_the_launcher_saves_all(pretraining, tmp_path, target, number):
    with Job.training(pretraining, tmp_path, ENDLESS, NO_VALIDATION, grid=(2, 2, 1)) as job:
        job.wait_until(lambda: steps_logged(tmp_path))
        os.kill(job.process.pid if target == "mpirun" else job.rank(target), number)
        assert job.finish(75).count("Stopped by a signal") == 1
    assert_saved_its_last_step(tmp_path)


@pytest.mark.parametrize("name", ["SIGHUP", "SIGXCPU", "SIGUSR2", "SIGALRM", "SIGINT"])
def test_every_signal_that_asks_for_an_end_saves_first(pretraining, tmp_path, name):
    # The tests themselves may run under nohup.
    script = 'exec env --default-signal=HUP "$@"'
    with in_shell(script, pretraining, tmp_path, ENDLESS, NO_VALIDATION) as job:
        job.wait_until(lambda: steps_logged(tmp_path))
        job.process.send_signal(getattr(signal, name))
        job.finish(75)
    assert_saved_its_last_step(tmp_path)


def in_shell(script, deck, run, *overrides):
    """Runs a script in which "$@" trains."""
    training = command("train", deck, f"exp_manager.explicit_log_dir={run}", *overrides)
    return Job(["bash", "-c", script, "bash", *training])


def test_nohup_still_shields_a_run(pretraining, tmp_path):
    with in_shell('exec nohup "$@"', pretraining, tmp_path, ENDLESS, NO_VALIDATION) as job:
        job.wait_until(lambda: steps_logged(tmp_path))
        job.process.send_signal(signal.SIGHUP)
        goal = steps_logged(tmp_path) + 20
        job.wait_until(lambda: steps_logged(tmp_path) > goal)


def test_ctrl_c_saves_although_it_ends_the_tee(pretraining, tmp_path):
    script = f'"$@" 2>&1 | tee {tmp_path}/log; exit "${{PIPESTATUS[0]}}"'
    with in_shell(script, pretraining, tmp_path, ENDLESS, NO_VALIDATION) as job:
        job.wait_until(lambda: steps_logged(tmp_path))
        trainer, tee = descendants(job.process.pid)
        os.kill(tee, signal.SIGKILL)
        job.wait_until(lambda: tee not in descendants(job.process.pid))
        os.kill(trainer, signal.SIGINT)
        job.finish(75)
    assert_saved_its_last_step(tmp_path)


@pytest.mark.parametrize("output", ["<&- >&- 2>&-", "2>&1 | true", ">/dev/full 2>&1"])
def test_a_run_needs_no_standard_output(translation, finished_run, output, tmp_path):
    with in_shell(f'set -o pipefail; "$@" {output}', translation, tmp_path) as job:
        job.finish(0)
    assert_same_run(tmp_path, finished_run)
    assert "Finished" in (tmp_path / "log.txt").read_text()


def test_a_metric_log_that_cannot_be_written_ends_nothing(pretraining, tmp_path):
    with Job.training(pretraining, tmp_path, ENDLESS, NO_VALIDATION) as job:
        job.wait_until(lambda: steps_logged(tmp_path))
        (tmp_path / "full").symlink_to("/dev/full")
        (tmp_path / "full").rename(tmp_path / "metrics.jsonl")
        job.wait_until(lambda: "No space left" in job.output())
        (tmp_path / "metrics.jsonl").unlink()
        job.wait_until(lambda: steps_logged(tmp_path))
        job.process.send_signal(signal.SIGUSR1)
        assert job.finish(75).count("No space left") == 1
    steps = logged(tmp_path, "step")
    assert steps == list(range(1, len(steps) + 1))


def test_the_time_limit_and_the_stop_file(translation, tmp_path):
    train(translation, tmp_path, ENDLESS, NO_VALIDATION, "trainer.max_time=00:00:00:02", status=75)
    (tmp_path / "STOP").touch()
    assert "STOP file" in train(translation, tmp_path, ENDLESS, grid=(2, 1, 1)).stderr
    assert not (tmp_path / "STOP").exists()


def test_slurms_end_time_stops_the_run_ahead_of_it(pretraining, tmp_path):
    end = str(int(time.time()) + 12)  # less than the margin, so it gets half
    result = train(
        pretraining, tmp_path, ENDLESS, grid=(1, 1, 2), status=75, SLURM_JOB_END_TIME=end
    )
    assert "the Slurm job's end time" in result.stderr


def test_a_requeued_job_that_gets_nowhere_is_not_run_again(translation, tmp_path):
    options = ["train", translation, "trainer.max_time=00:00:00:00"]
    proa(*options, status=75, cwd=tmp_path)
    assert "too short" in refusal(
        *options, status=1, ranks=2, cwd=tmp_path, SLURM_RESTART_COUNT="1"
    )


def test_an_end_time_in_the_past_is_not_this_jobs(translation, tmp_path):
    assert "Finished" in train(translation, tmp_path, SLURM_JOB_END_TIME="1000").stderr


@pytest.mark.parametrize("key", ["resume_if_exists", "create_checkpoint_callback"])
def test_a_run_that_cannot_be_continued_never_asks_to_be(translation, key, tmp_path):
    options = ["trainer.max_time=00:00:00:00", f"exp_manager.{key}=false"]
    assert key in refusal("train", translation, *options, status=1, cwd=tmp_path)


def test_a_signal_ends_a_start_up_that_is_stuck(translation, tmp_path):
    os.mkfifo(tmp_path / "slow.en")
    slow = f"model.train_ds.src_file_name={tmp_path}/slow.en"
    # Opening the pipe returns once the job is reading it.
    with Job.training(translation, tmp_path / "run", slow) as job, (tmp_path / "slow.en").open("w"):
        job.process.send_signal(signal.SIGUSR1)
        assert "Stopped by a signal during start-up" in job.finish(75)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("step", [5, 10], ids=["in mid-run", "at the end"])
def test_a_validation_that_is_cut_short_is_done_again(
    files, translation, signal_on_access, tmp_path, step
):
    whole, broken, grid = tmp_path / "whole", tmp_path / "broken", (1, 1, 2)
    train(translation, whole, grid=grid)
    variables = signal_on_access(broken, step, str(files / "valid.en"))
    result = train(translation, broken, grid=grid, status=75, **variables)
    assert f"after step {step} of 10" in result.stderr
    assert len(logged(broken, "val_loss")) == step // 5 - 1
    train(translation, broken, f"trainer.stop_at_step={step}", grid=grid)
    assert steps_logged(broken) == step
    train(translation, broken, grid=grid)
    assert_same_run(broken, whole)
    assert logged(broken, "val_bleu") == logged(whole, "val_bleu")


def test_a_signal_during_a_save_lets_it_finish(pretraining, signal_on_access, tmp_path):
    every_step = "exp_manager.checkpoint_callback_params.every_n_train_steps=1"
    variables = signal_on_access(tmp_path, 2, "step-00000002.h5.partial")
    result = train(
        pretraining, tmp_path, every_step, KEEP_ALL, grid=(1, 2, 1), status=75, **variables
    )
    assert "Stopped by a signal" in result.stderr
    proa("inspect", checkpoint(tmp_path, 2), "--verify")
    assert_saved_its_last_step(tmp_path)
    assert not list(tmp_path.rglob("*.partial"))
