"""A corpus that changes is noticed: at once in mid-run, and otherwise at the next launch."""

import gzip
import os
import shutil

import pytest

from harness import DATA, PROA, checkpoint, logged, pair_files, proa, train
from jobs import ENDLESS, Job, steps_logged

RARELY = "trainer.val_check_interval=1000000"


@pytest.fixture
def own_files(files, tmp_path):
    """A copy of the decks and their data, which a test may change."""
    folder = shutil.copytree(files, tmp_path / "files")
    for deck in folder.glob("*.yaml"):
        deck.write_text(deck.read_text().replace(str(files), str(folder)))
    return folder


def insert_a_line(path):
    with path.open("r+b") as file:
        text = file.read()
        file.seek(0)
        file.write(b"a new line\n" + text)


def change_a_late_byte(path):
    with path.open("r+b") as file:
        file.seek(-40, os.SEEK_END)
        old = file.read(1)
        file.seek(-40, os.SEEK_END)
        file.write(b"e" if old != b"e" else b"a")


def replace_by_renaming(path):
    new = path.with_name("new")
    new.write_bytes(path.read_bytes() + b"\n\n")
    new.rename(path)


def cut_short(path):
    os.truncate(path, 0)


def fill_with_zeros(path):
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))


@pytest.mark.parametrize(
    ("task", "name", "change"),
    [
        ("translation", "train.en", insert_a_line),
        ("translation", "train.en", change_a_late_byte),
        ("translation", "train.en", cut_short),
        ("translation", "train.de.gz", replace_by_renaming),
        ("translation", "train.en", os.remove),
        ("pretraining", "en.bin", cut_short),
        ("pretraining", "en.bin", change_a_late_byte),
        ("pretraining", "de.idx", cut_short),
        ("pretraining", "de.idx", fill_with_zeros),
    ],
)
def test_a_change_in_mid_run_saves_and_names_the_file(own_files, task, name, change, tmp_path):
    run = tmp_path / "run"
    with Job.training(own_files / f"{task}.yaml", run, ENDLESS, RARELY, grid=(1, 1, 2)) as job:
        job.wait_until(lambda: steps_logged(run))
        change(own_files / name)
        assert f"proa: error: {own_files / name} has " in job.finish(2)
    assert checkpoint(run).resolve() == checkpoint(run, logged(run, "step")[-1])


def test_a_file_that_is_only_touched_stops_nothing(own_files, tmp_path):
    run = tmp_path / "run"
    with Job.training(own_files / "pretraining.yaml", run, ENDLESS, RARELY) as job:
        job.wait_until(lambda: steps_logged(run))
        os.utime(own_files / "en.bin", (1, 1))
        goal = steps_logged(run) + 20
        job.wait_until(lambda: steps_logged(run) > goal)


@pytest.mark.parametrize(("task", "name"), [("translation", "train.en"), ("pretraining", "en.bin")])
def test_a_change_between_launches_is_named_once(own_files, task, name, tmp_path):
    deck, run = own_files / f"{task}.yaml", tmp_path / "run"
    train(deck, run)
    with (own_files / name).open("r+b") as file:
        # Far beyond the opening by which a corpus finds its place. This leaves a valid id, too.
        file.seek(file.seek(0, os.SEEK_END) * 3 // 8 * 2)
        file.write(b"e")
    errors = train(deck, run, "trainer.max_steps=12").stderr
    assert f"has changed since the last launch, in {own_files / name}\n" in errors
    assert "read from its start" not in errors
    assert "training data has changed" not in train(deck, run, "trainer.max_steps=14").stderr


def test_the_same_text_saved_another_way_is_no_change(own_files, tmp_path):
    deck, run = own_files / "translation.yaml", tmp_path / "run"
    train(deck, run)
    text = (own_files / "train.en").read_bytes()
    (own_files / "train.en").write_bytes(gzip.compress(text.replace(b"\n", b"\r\n")))
    assert "Warning" not in train(deck, run, "trainer.max_steps=12").stderr


@pytest.mark.parametrize("compress", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_600_pairs_of_files_fit_in_1024_descriptors(translation, compress, tmp_path):
    sides = []
    for side in ("en", "de"):
        lines = (DATA / f"train.{side}").read_bytes().split()
        sides.append([tmp_path / f"{number}.{side}" for number in range(600)])
        for path, line in zip(sides[-1], lines):
            path.write_bytes(compress(line + b"\n"))
    arguments = [
        "train",
        translation,
        *pair_files("train_ds", *sides),
        "model.global_batch_size=64",
    ]
    train_with = {"program": "prlimit", "cwd": tmp_path}
    proa("--nofile=1024", PROA, *arguments, "exp_manager.explicit_log_dir=limited", **train_with)
    proa("--", PROA, *arguments, "exp_manager.explicit_log_dir=free", **train_with)
    assert logged(tmp_path / "limited", "loss") == logged(tmp_path / "free", "loss")
