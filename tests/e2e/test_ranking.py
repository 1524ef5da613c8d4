"""The right checkpoint is best, and a diverged one displaces nothing."""

import shutil

import pytest
import yaml

from harness import checkpoint, logged, pair_files, train

KEEP = "exp_manager.checkpoint_callback_params"
EARLY = ["exp_manager.create_early_stopping_callback=true"]
EARLY += ["exp_manager.early_stopping_callback_params.patience=2"]


def best_step(run):
    return int((run / "checkpoints" / "best.h5").resolve().stem.removeprefix("step-"))


@pytest.fixture
def aligned_text(files, tmp_path):
    """A deck that fine-tunes on sentences which the tiny model never gets exactly right."""
    (tmp_path / "inputs").write_text("the old guard\nat night\n")
    (tmp_path / "outputs").write_text(
        "Eine stille Studentin prüft\nhinter dem Bahnhof 7 Kupferkessel!\n"
    )
    pairs = {"src_file_name": f"{tmp_path}/inputs", "tgt_file_name": f"{tmp_path}/outputs"}
    deck = yaml.safe_load((files / "pretraining.yaml").read_text())
    deck["model"]["data"] = {"train_ds": {**pairs, "max_seq_length": 200}, "validation_ds": pairs}
    deck["trainer"] |= {"max_steps": 12, "val_check_interval": 2}
    (tmp_path / "deck.yaml").write_text(yaml.safe_dump(deck))
    return tmp_path / "deck.yaml"


@pytest.mark.parametrize(
    ("setting", "monitor"),
    [("{}", "val_loss"), ("{monitor:val_score}", "val_score"), ("{mode:max}", "val_score")],
)
def test_the_loss_decides_while_exact_match_stays_at_zero(aligned_text, setting, monitor, tmp_path):
    run = tmp_path / "run"
    train(aligned_text, run, f"{KEEP}={setting}", *EARLY)
    stored = yaml.safe_load((run / "deck.yaml").read_text())["exp_manager"]
    assert stored["checkpoint_callback_params"]["monitor"] == monitor
    assert logged(run, "val_exact_match") == [0] * 6
    assert logged(run, "val_loss") == sorted(logged(run, "val_loss"), reverse=True)
    assert best_step(run) == 12


def test_scores_on_other_validation_data_are_not_compared(translation, tmp_path):
    """The model learns one sentence by heart, and is then validated on others."""
    (tmp_path / "one.en").write_text("the old guard\n")
    (tmp_path / "one.de").write_text("die alte Wache\n")
    one_sentence = (tmp_path / "one.en", tmp_path / "one.de")
    run, options = tmp_path / "run", [f"{KEEP}={{save_top_k:1,save_last_n:1}}"]
    easy = [*pair_files("train_ds", *one_sentence), *pair_files("validation_ds", *one_sentence)]
    train(translation, run, *options, *easy)
    assert best_step(run) == 10

    errors = train(translation, run, *options, *EARLY, "trainer.max_steps=30").stderr
    assert "validation data has changed" in errors
    assert min(logged(run, "val_loss")[2:]) > logged(run, "val_loss")[1]
    assert best_step(run) == 30
    assert checkpoint(run, 10).exists(), "the best on the earlier data is kept"
    assert not checkpoint(run, 5).exists()


@pytest.mark.parametrize("stop", [12, 15], ids=["before its validation", "after it"])
def test_a_return_to_earlier_validation_data_compares_with_its_scores(
    files, translation, stop, tmp_path
):
    train(translation, tmp_path)
    other = pair_files("validation_ds", files / "valid.de", files / "valid.en")
    train(translation, tmp_path, *other, "trainer.max_steps=20", f"trainer.stop_at_step={stop}")
    train(translation, tmp_path, "trainer.max_steps=20", "model.optim.lr=3")
    assert logged(tmp_path, "val_loss")[-1] > logged(tmp_path, "val_loss")[1]
    assert best_step(tmp_path) == 10


def test_predictions_that_cannot_be_written_end_nothing(aligned_text, tmp_path):
    (tmp_path / "said_validation_dataloader0_inputs_preds_labels.jsonl").symlink_to("/dev/full")
    writing = f"{{write_predictions_to_file:true,output_file_path_prefix:{tmp_path}/said}}"
    errors = train(aligned_text, tmp_path / "run", f"model.data.validation_ds={writing}").stderr
    assert "No space left" in errors
    assert best_step(tmp_path / "run") == 12


def test_validation_data_is_known_by_its_contents(files, translation, tmp_path):
    run = tmp_path / "run"
    train(translation, run)
    source, target = (shutil.copy(files / f"valid.{side}", tmp_path) for side in ("en", "de"))
    moved = pair_files("validation_ds", source, target)
    result = train(translation, run, *moved, "trainer.max_steps=15", grid=(1, 1, 2))
    assert "validation data has changed" not in result.stderr
    with (tmp_path / "valid.de").open("r+b") as file:
        file.write(b"X")
    result = train(translation, run, *moved, "trainer.max_steps=20")
    assert "validation data has changed" in result.stderr


@pytest.mark.parametrize("validation", ["1.0", "0"], ids=["validated", "not validated"])
@pytest.mark.parametrize("rate", ["1e30", "1e4"])
def test_weights_that_have_diverged_displace_nothing(deck, validation, rate, tmp_path):
    options = [f"{KEEP}={{save_last_n:1,save_top_k:0}}", f"trainer.limit_val_batches={validation}"]
    train(deck, tmp_path, *options)
    diverging = ["trainer.max_steps=11", f"model.optim.lr={rate}"]
    errors = train(deck, tmp_path, *options, *diverging, grid=(1, 1, 2), status=1).stderr
    assert "nothing after step 10 is saved" in errors
    assert checkpoint(tmp_path).resolve() == checkpoint(tmp_path, 10)
    assert checkpoint(tmp_path, 10).exists()
