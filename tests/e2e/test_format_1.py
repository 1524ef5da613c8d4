"""What format version 1 stored opens for ever. tests/data/format-1 must never be made again."""

import json
import shutil

import h5py
import pytest

from harness import DATA, ROOT, checkpoint, logged, proa, tensors, train
from proa_post import Run

STORED = DATA / "format-1"


@pytest.fixture
def run(tmp_path):
    shutil.copytree(STORED, tmp_path / "run")
    return tmp_path / "run"


def test_the_checkpoint_opens_and_translates():
    facts = json.loads(proa("inspect", checkpoint(STORED, 60), "--verify", "--json").stdout)
    assert (facts["format_version"], facts["step"]) == (1, 60)
    assert facts["metrics"]["loss"] == logged(STORED, "loss")[-1]
    expected = json.loads((STORED / "expected.json").read_text())
    assert proa("translate", STORED, text=expected["source"]).stdout == expected["translation"]


def test_its_deck_continues_the_run(run):
    train(run / "deck.yaml", run, "trainer.max_steps=63", cwd=ROOT)
    expected = json.loads((STORED / "expected.json").read_text())
    assert logged(run, "loss")[:-1] == logged(STORED, "loss")
    assert logged(run, "consumed_tokens")[-1] == 30079  # as version 1 counted
    # Version 1 drew other masks for attention's dropout, so the loss differs by their noise.
    assert logged(run, "loss")[-1] == pytest.approx(expected["loss_at_63"], abs=0.05)
    assert tensors(checkpoint(run)).keys() == tensors(checkpoint(STORED, 60)).keys()


def test_without_attention_dropout_it_continues_exactly_as_it_did_then(run):
    overrides = [f"model.{stack}.attention_dropout=0" for stack in ("encoder", "decoder")]
    train(run / "deck.yaml", run, "trainer.max_steps=63", *overrides, cwd=ROOT)
    assert logged(run, "loss")[-1] == pytest.approx(2.188191, abs=1e-4)  # from version 1's build


def test_its_metric_logs_read():
    assert Run(STORED).metrics["loss"].values.tolist() == logged(STORED, "loss")
    with h5py.File(STORED / "metrics.h5") as file:
        assert file["loss"]["value"].tolist() == logged(STORED, "loss")
