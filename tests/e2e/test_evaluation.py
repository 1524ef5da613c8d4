"""Scores, and what is chosen by them."""

import json

import numpy as np
import pytest
import sacrebleu

from harness import DATA, checkpoint, logged, pair_files, proa, refusal, tensors, train
from jobs import assert_same_run


def scores(*arguments, **options):
    return json.loads(proa(*arguments, "--json", **options).stdout)


@pytest.mark.parametrize("tokenizer", ["13a", "intl", "zh", "char"])
def test_scores_and_signatures_are_sacrebleus_on_random_text(tokenizer, tmp_path):
    generator = np.random.default_rng(1)
    alphabet = [*"ab1   .,-'\"(€§½中文。—\u00a0\t", "&amp;", "<skipped>", "𠀀"]
    files = [
        ["".join(generator.choice(alphabet, generator.integers(0, 40))) for _ in range(300)]
        for _ in range(3)
    ]
    for number, lines in enumerate(files):
        (tmp_path / str(number)).write_text("".join(line + "\n" for line in lines))
    ours = scores("score", "--hyp", "0", "--ref", "1", "2", "--tokenize", tokenizer, cwd=tmp_path)
    peers = {
        "bleu": sacrebleu.BLEU(tokenize=tokenizer),
        "chrf": sacrebleu.CHRF(),
        "chrf_plus_plus": sacrebleu.CHRF(word_order=2),
    }
    for name, peer in peers.items():
        assert ours[name] == pytest.approx(peer.corpus_score(files[0], files[1:]).score, abs=1e-9)
        assert ours["signatures"][name] == str(peer.get_signature())


def test_score_refuses_unequal_files_but_for_blank_lines_at_the_end():
    options = ["score", "--hyp", "-", "--ref", DATA / "train.de"]
    assert "BLEU 100.0" in proa(*options, text=(DATA / "train.de").read_text() + "\n \n").stdout
    assert "has 330 lines but standard input has 1" in refusal(*options, text="a")


def test_validation_evaluate_score_and_sacrebleu_agree_on_unseen_characters(
    dictionary_run, tmp_path
):
    assert logged(dictionary_run, "val_bleu")[-1] > 90
    references = (dictionary_run / "valid.de").read_text().replace("alt", "älteﬆe☃")
    (tmp_path / "odd.de").write_text(references)
    options = pair_files("validation_ds", dictionary_run / "valid.en", tmp_path / "odd.de")
    options += ["model.beam_size=3"]
    start = f"model.resume_from_checkpoint={checkpoint(dictionary_run)}"
    run = tmp_path / "run"
    train(dictionary_run / "deck.yaml", run, *options, start, "trainer.max_steps=401")
    output = proa("translate", run, "-i", dictionary_run / "valid.en").stdout
    expected = sacrebleu.corpus_bleu(output.splitlines(), [references.splitlines()]).score
    assert 20 < expected < 80
    evaluated = scores("evaluate", run)
    assert evaluated["loss"] == pytest.approx(logged(run, "val_loss")[-1])
    scored = scores("score", "--hyp", "-", "--ref", tmp_path / "odd.de", text=output)
    assert [logged(run, "val_bleu")[-1], evaluated["bleu"], scored["bleu"]] == pytest.approx(
        [expected] * 3
    )
    assert scores("evaluate", run, "--ref", dictionary_run / "valid.de")["bleu"] > 90


@pytest.mark.parametrize("count", [101, 2])
def test_each_example_is_scored_once_on_any_number_of_ranks(dictionary_run, count, tmp_path):
    for side in ("en", "de"):
        lines = (dictionary_run / f"valid.{side}").read_text().splitlines(keepends=True)
        (tmp_path / side).write_text("".join(lines[:count]).replace("und", "oder"))
    options = [
        "evaluate",
        dictionary_run,
        "--test",
        *pair_files("test_ds", tmp_path / "en", tmp_path / "de"),
    ]
    one, *others = (scores(*options, ranks=ranks) for ranks in (1, 3, 4))
    assert one["samples"] == count
    for other in others:
        assert other["loss"] == pytest.approx(one["loss"], abs=1e-6)
        assert [other[name] for name in ("samples", "bleu", "chrf")] == [
            count,
            one["bleu"],
            one["chrf"],
        ]


def test_a_blend_is_evaluated_on_its_own_splits(pretraining, tmp_path):
    train(pretraining, tmp_path, "model.data.splits_string='90,5,5'")
    last = checkpoint(tmp_path)
    assert scores("evaluate", last, ranks=2)["loss"] == pytest.approx(
        logged(tmp_path, "val_loss")[-1]
    )
    test = scores("evaluate", last, "--test")
    assert [part["name"] for part in test["sets"]] == ["en", "de"]
    assert test["loss"] != pytest.approx(logged(tmp_path, "val_loss")[-1])
    assert "nothing to evaluate" in refusal(
        "evaluate", last, "--test", "model.data.splits_string='9,1,0'"
    )


def test_the_average_is_the_mean_and_translates(finished_run, tmp_path):
    proa("average", finished_run, "--last", 2, "-o", tmp_path / "mean.h5", ranks=2)
    first, second = (tensors(checkpoint(finished_run, step), "model") for step in (5, 10))
    mean = tensors(tmp_path / "mean.h5")
    assert mean.keys() == first.keys()
    for name, values in mean.items():
        np.testing.assert_array_equal(
            values, ((first[name].astype(float) + second[name]) / 2).astype("f")
        )
    proa("inspect", tmp_path / "mean.h5", "--verify")
    assert scores("evaluate", tmp_path / "mean.h5")["loss"] < 6


def test_only_one_models_checkpoints_are_averaged(finished_run, dictionary_run, tmp_path):
    assert "one model" in refusal(
        "average", finished_run, dictionary_run, "-o", tmp_path / "mean.h5"
    )
    assert "has 2 checkpoints" in refusal(
        "average", finished_run, "--last", 3, "-o", tmp_path / "mean.h5"
    )
    assert "would replace" in refusal(
        "average", finished_run, "--last", 2, "-o", checkpoint(finished_run)
    )
    assert list(tmp_path.iterdir()) == []


def test_patience_outlasts_a_stop_with_token_batches(translation, tmp_path):
    options = ["trainer={max_steps:200,val_check_interval:2}", "model.train_ds.tokens_in_batch=300"]
    options += ["exp_manager.create_early_stopping_callback=true"]
    options += ["exp_manager.early_stopping_callback_params={patience:4,min_delta:0.5}"]
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    assert "val_loss has not improved in 4" in train(translation, whole, *options).stderr
    losses = logged(whole, "val_loss")
    assert min(losses[-4:]) >= losses[-5] - 0.5
    train(translation, broken, *options, f"trainer.stop_at_step={2 * len(losses) - 3}")
    train(translation, broken, *options)
    assert_same_run(broken, whole)
    assert (
        "raise exp_manager.early_stopping_callback_params.patience"
        in train(translation, broken, *options).stderr
    )


def test_the_best_checkpoint_by_nemos_name_for_bleu(dictionary_run, tmp_path):
    options = ["trainer={max_steps:90,val_check_interval:15}"]
    options += ["exp_manager.checkpoint_callback_params={monitor:val_sacreBLEU,mode:max}"]
    train(dictionary_run / "deck.yaml", tmp_path, *options, "trainer.stop_at_step=75")
    train(dictionary_run / "deck.yaml", tmp_path, *options, "model.optim.lr=3")  # which spoils it
    bleus = logged(tmp_path, "val_bleu")
    assert scores("evaluate", tmp_path)["bleu"] == max(bleus) > bleus[-1]
