"""Going on from something other than a good last checkpoint, or with another deck."""

import json
import shutil

import h5py
import pytest

from harness import checkpoint, logged, preloaded_library, proa, refusal, tensors, train
from jobs import assert_same_run

WEIGHT = "model/encoder/layers/1/mlp/down/weight"


@pytest.fixture
def run(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "run", symlinks=True)


def change_a_weight(path):
    with h5py.File(path, "r+") as file:
        file[WEIGHT][3, 40] += 1e-3


def contents(run):
    return {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


def saved_steps(folder):
    return sorted(int(path.stem[5:]) for path in folder.glob("step-*.h5"))


DAMAGE = {
    "a changed weight": change_a_weight,
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-100]),
    "empty": lambda path: path.write_bytes(b""),
    "zeros": lambda path: path.write_bytes(bytes(path.stat().st_size)),
}


@pytest.mark.parametrize("kind", DAMAGE)
@pytest.mark.parametrize("step", [7, 10], ids=["unfinished", "finished"])
def test_a_damaged_checkpoint_is_set_aside(translation, finished_run, tmp_path, kind, step):
    train(translation, tmp_path, f"trainer.stop_at_step={step}")
    DAMAGE[kind](checkpoint(tmp_path, step))
    damaged = checkpoint(tmp_path, step).read_bytes()
    notes = train(translation, tmp_path).stderr
    assert f"Warning: {checkpoint(tmp_path, step)} is damaged" in notes
    assert f"Continuing from {checkpoint(tmp_path, 5)}" in notes
    assert checkpoint(tmp_path, step).with_suffix(".h5.damaged").read_bytes() == damaged
    assert_same_run(tmp_path, finished_run)


def test_many_ranks_fall_back_together(translation, run):
    change_a_weight(checkpoint(run, 10))
    assert WEIGHT in refusal("inspect", checkpoint(run), "--verify")
    notes = train(translation, run, "trainer.max_steps=12", grid=(2, 2, 1)).stderr
    assert notes.count(f"/{WEIGHT} does not match its checksum") == 1
    assert logged(run, "step").count(6) == 1


def test_with_no_good_checkpoint_nothing_changes(translation, run):
    change_a_weight(checkpoint(run, 5))
    DAMAGE["cut short"](checkpoint(run, 10))
    before = contents(run)
    message = train(translation, run, grid=(1, 1, 2), status=2).stderr
    assert "never starts afresh" in message
    assert all(str(checkpoint(run, step)) in message for step in (5, 10))
    assert contents(run) == before


def test_a_run_whose_checkpoints_were_purged_is_not_started_afresh(translation, run):
    for step in (5, 10):
        checkpoint(run, step).unlink()
    assert "which is gone" in train(translation, run, status=2).stderr
    shutil.rmtree(run / "checkpoints")
    before = contents(run)
    assert "checkpoints are gone" in train(translation, run, status=2).stderr
    assert contents(run) == before


@pytest.mark.native
@pytest.mark.parametrize("reads", [0, 1, 30])
def test_a_fault_of_the_disk_is_not_damage(translation, run, reads, tmp_path_factory):
    library = preloaded_library("failing_reads", tmp_path_factory.mktemp("fault"))
    before = contents(run)
    fault = {"LD_PRELOAD": library, "GOOD_READS": str(reads)}
    assert "timed out" in train(translation, run, "trainer.max_steps=12", status=1, **fault).stderr
    assert contents(run) == before


def test_a_finished_run_mends_logs_that_a_crash_left_short(translation, finished_run, run):
    (run / "metrics.jsonl").write_text("")
    (run / "metrics.h5").unlink()
    train(translation, run)
    assert logged(run, "loss") == logged(finished_run, "loss")
    assert (run / "metrics.h5").exists()


def test_a_newer_format_is_not_damage(translation, run):
    with h5py.File(checkpoint(run), "r+") as file:
        file.attrs["format_version"] = 2
    before = contents(run)
    assert "use a newer proa" in train(translation, run, status=2).stderr
    assert contents(run) == before


def test_the_log_lists_what_changed(translation, tmp_path):
    train(translation, tmp_path, "trainer.stop_at_step=2")
    changes = ["trainer={max_steps:12,log_every_n_steps:2}", "model.optim.lr=0.001"]
    notes = train(translation, tmp_path, *changes, grid=(2, 1, 1)).stderr
    assert {line for line in notes.splitlines() if line.startswith("Changed: ")} == {
        "Changed: ranks, from 1 to 2",
        "Changed: trainer.stop_at_step, from 2 to 0",
        "Changed: trainer.max_steps, from 10 to 12",
        "Changed: trainer.log_every_n_steps, from 1 to 2",
        "Changed: model.tensor_model_parallel_size, from 1 to 2",
        "Changed: model.optim.lr, from 0.003 to 0.001",
    }


def test_a_rollback_happens_once_and_keeps_what_came_later(translation, finished_run, run):
    options = [f"model.resume_from_checkpoint={checkpoint(run, 5)}", "model.optim.lr=0.001"]
    train(translation, run, *options, "trainer.stop_at_step=7")
    aside = run / "before-rollback-to-5"
    assert checkpoint(aside, 10).read_bytes() == checkpoint(finished_run, 10).read_bytes()
    assert logged(aside, "loss") == logged(finished_run, "loss")
    assert saved_steps(run / "checkpoints") == [5, 7]

    checkpoint(run, 5).unlink()  # as pruning will
    assert f"Continuing from {checkpoint(run, 7)}" in train(translation, run, *options).stderr
    now, before = logged(run, "loss"), logged(finished_run, "loss")
    assert now[:6] == before[:6]
    assert len(now) == 10
    assert now[6:] != before[6:]

    train(translation, run, "trainer.max_steps=11")  # without the key
    assert "already gone back" in train(translation, run, *options, "trainer.max_steps=12").stderr


def test_a_run_branches_from_anothers_checkpoint(translation, finished_run, tmp_path):
    source = shutil.copy(checkpoint(finished_run, 5), tmp_path / "source.h5")
    option = f"model.resume_from_checkpoint={source}"
    train(translation, tmp_path / "run", option, "trainer.max_time=00:00:00:00", status=75)
    source.unlink()
    train(translation, tmp_path / "run", option)
    assert_same_run(tmp_path / "run", finished_run)


def test_a_rollback_to_a_bad_file_changes_nothing(translation, run):
    change_a_weight(checkpoint(run, 5))
    before = contents(run)
    for path, cause in ((checkpoint(run, 5), "damaged"), (checkpoint(run, 4), "No such file")):
        option = f"model.resume_from_checkpoint={path}"
        assert cause in train(translation, run, option, status=2).stderr
    assert contents(run) == before


def test_saves_by_steps_and_by_time_keep_the_last_few(translation, tmp_path):
    def saved(name, settings):
        train(
            translation, tmp_path / name, f"exp_manager.checkpoint_callback_params={{{settings}}}"
        )
        return saved_steps(tmp_path / name / "checkpoints")

    assert saved("steps", "every_n_train_steps:3") == [3, 5, 6, 9, 10]
    assert saved("time", "train_time_interval:'00:00:00:00',save_top_k:0") == [8, 9, 10]


def test_snapshots_hold_weights_alone_and_translate(translation, finished_run, tmp_path):
    train(translation, tmp_path, "exp_manager.snapshot_every_n_steps=5")
    assert saved_steps(tmp_path / "snapshots") == [5, 10]
    snapshot = tmp_path / "snapshots" / checkpoint(tmp_path, 10).name
    assert tensors(snapshot).keys() == tensors(checkpoint(finished_run), "model").keys()
    assert json.loads(proa("inspect", snapshot, "--verify", "--json").stdout)["step"] == 10
    outputs = [
        proa("translate", path, text="the cat").stdout for path in (snapshot, checkpoint(tmp_path))
    ]
    assert outputs[0] == outputs[1]
    option = f"model.resume_from_checkpoint={snapshot}"
    assert "weights alone" in train(translation, tmp_path, option, status=2).stderr
