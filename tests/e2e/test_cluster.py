"""Run directories, file systems and launchers as real clusters have them."""

import fcntl
import os
import shutil

import pytest

from harness import PROA, checkpoint, preloaded_library, proa, refusal, train
from jobs import assert_same_run


@pytest.mark.parametrize(
    "name", ["r" * 209, "d" * 250 + "/" + "e" * 250, "run-12:30"], ids=["long", "longer", "colon"]
)
def test_any_name_serves_as_a_run_directory(translation, name, tmp_path):
    train(translation, name, grid=(2, 1, 1), cwd=tmp_path)
    proa("inspect", checkpoint(tmp_path / name, 10), "--verify")


@pytest.mark.parametrize("variable", ["PMI_SIZE", "PMI_RANK", "PALS_RANKID"])
def test_another_mpis_launcher_is_refused(translation, variable, tmp_path):
    assert f"{variable}=2" in refusal("train", translation, cwd=tmp_path, **{variable: "2"})
    assert not list(tmp_path.iterdir())


def test_one_rank_inside_a_larger_job_is_not(translation, tmp_path):
    outer = {"PMI_SIZE": "2", "SLURM_STEP_NUM_TASKS": "2"}
    proa("-np", 1, PROA, "train", translation, program="mpirun", cwd=tmp_path, **outer)
    assert checkpoint(tmp_path / "nemo_experiments" / "proa", 10).exists()


@pytest.mark.native
def test_a_host_that_remembers_the_folder_as_missing_asks_again(translation, tmp_path):
    run, library = tmp_path / "run", preloaded_library("failed_lookups", tmp_path)
    train(translation, run, grid=(1, 1, 2), LD_PRELOAD=library, MISSING=str(run))
    assert checkpoint(run, 10).exists()


def test_locks_that_outlive_a_crashed_node_block_nobody(translation, finished_run, tmp_path):
    train(translation, tmp_path, "trainer.stop_at_step=5")
    with (tmp_path / ".lock").open("w") as lock, (tmp_path / "deck.yaml.partial").open("w") as deck:
        print("on far, process 1\n7", file=lock, flush=True)
        for file in (lock, deck):
            fcntl.flock(file, fcntl.LOCK_EX)
        train(translation, tmp_path)
    assert_same_run(tmp_path, finished_run)


def test_a_finished_run_needs_no_writing(translation, finished_run, tmp_path):
    run = shutil.copytree(finished_run, tmp_path / "run", symlinks=True)
    (run / "metrics.h5").unlink()
    run.chmod(0o555)
    # Root ignores permissions unless it gives up that right.
    bounded = ["--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    arguments = [*bounded, PROA, "train", translation, f"exp_manager.explicit_log_dir={run}"]
    assert "has finished" in proa(*arguments, program="setpriv").stderr
    assert "Permission denied" in refusal(*arguments, "trainer.max_steps=11", program="setpriv")
    run.chmod(0o755)
