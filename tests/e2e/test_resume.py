"""A run that stops and goes on is the run that never stopped."""

import json
import shutil

import h5py
import numpy as np
import pytest

from harness import (
    DATA,
    assert_same_bits,
    checkpoint,
    grid_name,
    logged,
    proa,
    refusal,
    tensors,
    train,
)
from jobs import TWENTY, assert_resumes_exactly


@pytest.mark.parametrize("grid", [(1, 1, 1), (2, 2, 1), (1, 1, 3)], ids=grid_name)
def test_seven_and_thirteen_steps_equal_twenty(deck, grid, tmp_path):
    assert_resumes_exactly(deck, tmp_path, grid=grid)


@pytest.mark.parametrize(
    "setting", ["model.optim.name=lamb", "model.optim.name=adafactor", "trainer.precision=bf16"]
)
def test_so_do_they_with_other_optimizers_and_bf16(translation, setting, tmp_path):
    assert_resumes_exactly(translation, tmp_path, setting, grid=(2, 1, 1))


def test_fp16_skips_overflows_and_keeps_its_loss_scale(translation, tmp_path):
    options = ["trainer.precision=16", "model.native_amp_growth_interval=4"]
    assert_resumes_exactly(translation, tmp_path, *options, grid=(1, 2, 1))
    run = tmp_path / "whole"
    scales = logged(run, "loss_scale")
    assert scales[0] < 2**32
    assert any(later == 2 * earlier for earlier, later in zip(scales, scales[1:]))
    assert logged(run, "loss")[-1] < logged(run, "loss")[0] - 0.2
    log = (run / "log.txt").read_text()
    assert "Step 1: the gradient of " in log
    assert "samples 0 to 7 are skipped" in log


@pytest.mark.parametrize("grid", [(1, 1, 3), (1, 1, 1)], ids=grid_name)
def test_a_run_goes_on_in_another_layout(deck, grid, tmp_path):
    first, frozen, moved = tmp_path / "first", tmp_path / "frozen", tmp_path / "moved"
    train(deck, first, TWENTY, "trainer.stop_at_step=10", grid=(2, 2, 1))
    for copy in (frozen, moved):
        shutil.copytree(first, copy, symlinks=True)

    # An update that cannot change the weights or the moments shows what was loaded.
    still = ["model.optim.lr=0", "model.optim.betas=[0.9999999999999999,0.9999999999999999]"]
    train(deck, frozen, *still, "trainer={max_steps:11,gradient_clip_val:1e-35}", grid=grid)
    saved, loaded = tensors(checkpoint(first, 10)), tensors(checkpoint(frozen, 11))
    assert [name for name in saved if not np.array_equal(loaded[name], saved[name])] == []

    train(deck, first, TWENTY, grid=(2, 2, 1))
    train(deck, moved, TWENTY, grid=grid)
    np.testing.assert_allclose(logged(moved, "loss"), logged(first, "loss"), rtol=0, atol=1e-5)


def test_any_model_survives_any_tensor_size(pretraining, tmp_path):
    """1,003 rows, an untied head, and GEGLU with biases that training has moved from zero."""
    model = ["model.make_vocab_size_divisible_by=1003", "model.bias=true"]
    train(pretraining, tmp_path, *model, "trainer.max_steps=5", grid=(2, 1, 1))
    weights = tensors(checkpoint(tmp_path), "model")
    assert weights["model/head/weight"].shape == (1003, 32)
    assert np.abs(weights["model/encoder/layers/0/mlp/gate/bias"]).min() > 0
    for step, tensor in enumerate((1, 4, 2), 6):
        frozen = ["model.optim.lr=0", f"trainer.max_steps={step}"]
        train(pretraining, tmp_path, *model, *frozen, grid=(tensor, 1, 1))
        stored = tensors(checkpoint(tmp_path, step), "model")
        assert all(np.array_equal(stored[name], weights[name]) for name in weights)
    losses = logged(tmp_path, "val_loss")
    np.testing.assert_allclose(losses, [losses[0]] * 4, rtol=0, atol=1e-6)


def test_the_order_does_not_depend_on_the_planned_length(deck, tmp_path):
    options = ["model.optim.sched.name=WarmupPolicy", "trainer.val_check_interval=1000"]
    short, long = tmp_path / "short", tmp_path / "long"
    train(deck, short, *options, "trainer.max_steps=100")
    train(deck, long, *options, "trainer.max_steps=1000000000", "trainer.stop_at_step=100")
    assert logged(long, "loss") == logged(short, "loss")
    assert len(logged(long, "loss")) == 100


def test_three_epochs_with_a_stop_read_every_pair_three_times(translation, tmp_path):
    # Pair n has n words of one token, so a step's count of tokens tells which pair it read.
    (tmp_path / "text").write_text("".join(" ".join(["the"] * n) + "\n" for n in range(1, 102)))
    options = [f"model.train_ds.{side}_file_name={tmp_path}/text" for side in ("src", "tgt")]
    options += ["model.global_batch_size=1", "model.seq_length=256", "~model.validation_ds"]
    options += ["trainer={max_steps:null,max_epochs:3,val_check_interval:1.0}"]
    train(translation, tmp_path, *options, "trainer.stop_at_step=40")
    train(translation, tmp_path, *options)
    _, counts = np.unique(np.diff([0, *logged(tmp_path, "consumed_tokens")]), return_counts=True)
    assert counts.tolist() == [3] * 101


def test_steps_logged_after_the_last_checkpoint_stand_once(translation, finished_run, tmp_path):
    run = shutil.copytree(finished_run, tmp_path / "run", symlinks=True)
    checkpoint(run, 10).rename(run / "checkpoints" / "step-00000010.h5.partial")  # as a kill leaves
    train(translation, run)
    assert logged(run, "step") == logged(finished_run, "step")
    assert_same_bits(checkpoint(run), checkpoint(finished_run))


def test_a_finished_run_says_so_and_changes_nothing(finished_run):
    def contents():
        return {path: path.read_bytes() for path in finished_run.rglob("*") if path.is_file()}

    before = contents()
    assert "has finished" in proa("train", finished_run / "deck.yaml", ranks=2).stderr
    assert contents() == before


def test_the_written_deck_continues_a_stopped_run(translation, finished_run, tmp_path):
    train(translation, tmp_path, "trainer.stop_at_step=3")
    assert "Without effect" not in proa("train", tmp_path / "deck.yaml").stderr
    assert_same_bits(checkpoint(tmp_path), checkpoint(finished_run))


def test_a_batch_from_accumulation_outlasts_a_change_of_ranks(translation, tmp_path):
    options = ["~model.global_batch_size", "trainer.accumulate_grad_batches=2"]
    train(translation, tmp_path, *options, "trainer.stop_at_step=2", grid=(1, 1, 2))
    train(translation, tmp_path, *options)
    assert logged(tmp_path, "consumed_samples") == list(range(8, 88, 8))


def test_a_trained_tokenizer_travels_in_the_checkpoint(translation, tmp_path):
    options = ["model.encoder_tokenizer={model:null,vocab_size:150}"]
    assert_resumes_exactly(translation, tmp_path, *options, grid=(1, 1, 2))
    with h5py.File(checkpoint(tmp_path / "whole")) as file:
        stored = file["tokenizer/model"][...].tobytes()
    assert stored == (tmp_path / "whole" / "tokenizer.model").read_bytes()
    other = f"model.encoder_tokenizer.model={DATA}/tiny.model"
    assert "not the tokenizer" in refusal("train", tmp_path / "whole" / "deck.yaml", other)


@pytest.mark.parametrize(
    "change", ["model.decoder.num_layers=2", "model.global_batch_size=4", "model.optim.name=lamb"]
)
def test_a_change_that_a_run_cannot_take_is_refused_by_key(finished_run, change):
    message = refusal("train", finished_run / "deck.yaml", TWENTY, change, ranks=2)
    assert change.replace("=", " = ") in message


def test_only_the_last_and_the_best_are_kept(translation, tmp_path):
    options = [
        "exp_manager.checkpoint_callback_params={save_top_k:2,save_last_n:1}",
        "trainer.val_check_interval=2",
    ]
    train(translation, tmp_path, *options, "trainer.stop_at_step=7")
    train(translation, tmp_path, *options, "model.optim.lr=3")  # which spoils the model
    assert np.argsort(logged(tmp_path, "val_loss"))[:2].tolist() == [2, 1]
    kept = {path.name: path for path in (tmp_path / "checkpoints").iterdir()}
    assert str(kept.pop("best.h5").readlink()) == "step-00000006.h5"
    assert str(kept.pop("last.h5").readlink()) == "step-00000010.h5"
    assert sorted(kept) == [checkpoint(tmp_path, step).name for step in (4, 6, 10)]


def test_a_bad_record_in_mid_run_saves_first_and_is_named(files, pretraining, tmp_path):
    shutil.copy(files / "en.idx", tmp_path)
    ids = np.fromfile(files / "en.bin", np.uint16)
    ids[len(ids) * 9 // 10] = 60000
    ids.tofile(tmp_path / "en.bin")
    options = [f"exp_manager.explicit_log_dir={tmp_path}", f"model.data.data_prefix={tmp_path}/en"]
    options += ["trainer={max_steps:1000,val_check_interval:1000}"]
    assert "en.bin: token" in refusal("train", pretraining, *options, ranks=3)
    saved = json.loads(proa("inspect", tmp_path, "--json").stdout)
    assert saved["step"] == logged(tmp_path, "step")[-1]
    assert saved["consumed_samples"] == 8 * saved["step"]


def test_a_diverged_run_fails_and_leaves_its_last_good_checkpoint(translation, tmp_path):
    train(translation, tmp_path, "trainer.stop_at_step=2")
    result = train(translation, tmp_path, "model.optim.lr=1e20", status=1)
    assert "nothing after step 2 is saved" in result.stderr.split("proa: error:")[1]
    assert "Finished" in train(translation, tmp_path).stderr
