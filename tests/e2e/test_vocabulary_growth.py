"""A published model gains tokens, and keeps the parameters that are frozen."""

import json

import numpy as np
import pytest
import tokenizers

from families import FOLDERS, language_flags, write_deck
from foreign_files import read_safetensors
from harness import assert_same_bits, checkpoint, grid_name, proa, refusal, tensors, train

YORUBA = ["Ẹ kú àárọ̀, ọ̀rẹ́ mi.", "Ọmọ náà fẹ́ jẹun.", "Ṣé o ti dé ilé ẹ̀kọ́?", "Ọjọ́ ọ̀la ni ọjà."]
STILL = "model.optim.lr=1e-12"


def yoruba_deck(name, folder):
    deck = write_deck(name, folder)
    rows = [{"source": "A quiet student finds two maps!", "target": text} for text in YORUBA * 4]
    (folder / "pairs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return deck


def exported(run):
    proa("export", run, "-o", run.with_name("out"))
    return run.with_name("out")


def word_table(folder):
    weights = read_safetensors(folder / "model.safetensors")
    return next(weight for key, weight in weights.items() if key.endswith("shared.weight"))


def log_probabilities(model, folder, *flags):
    (folder / "targets.txt").write_text("\n".join(YORUBA))
    lines = proa(
        "translate", model, "--targets", folder / "targets.txt", *flags, text="A map\n" * 4
    )
    return [json.loads(line)["hypotheses"][0] for line in lines.stdout.splitlines()]


@pytest.mark.parametrize("name", ["nllb", "mbart50", "umt5", "m2m_100", "marian"])
def test_extend_leaves_no_unknown_token_and_keeps_the_old_rows(name, tmp_path):
    deck = yoruba_deck(name, tmp_path)
    assert "unknown (" in train(deck, tmp_path / "plain", STILL).stderr
    log = train(deck, tmp_path / "run", "model.tokenizer.extend=true", STILL).stderr
    assert "none unknown" in log
    assert "unknown (" not in log

    out = exported(tmp_path / "run")
    old, new = word_table(FOLDERS / name), word_table(out)
    assert len(new) > len(old)
    np.testing.assert_allclose(new[:100], old[:100], atol=1e-9)
    scores = log_probabilities(tmp_path / "run", tmp_path)
    assert log_probabilities(out, tmp_path, *language_flags(name)) == scores
    if (out / "tokenizer.json").exists():
        theirs = tokenizers.Tokenizer.from_file(str(out / "tokenizer.json"))
        assert [theirs.decode(theirs.encode(text).ids) for text in YORUBA] == YORUBA


def test_a_new_language_starts_from_a_related_one(tmp_path):
    growth = ["model.tokenizer.new_languages=['yor_Latn=deu_Latn']", "model.tgt_language=yor_Latn"]
    deck = yoruba_deck("nllb", tmp_path)
    assert "new_languages" in refusal("train", deck, growth[1], cwd=tmp_path)
    train(deck, tmp_path / "run", *growth, "model.tokenizer.new_tokens=['<code>']", STILL)
    out = exported(tmp_path / "run")
    theirs, table = tokenizers.Tokenizer.from_file(str(out / "tokenizer.json")), word_table(out)
    new, related = (theirs.token_to_id(tag) for tag in ("yor_Latn", "deu_Latn"))
    np.testing.assert_allclose(table[new], table[related], atol=1e-9)
    assert json.loads((out / "generation_config.json").read_text())["forced_bos_token_id"] == new
    assert "<code>" in theirs.encode("a <code> b").tokens


@pytest.mark.parametrize("grid", [(1, 1, 1), (2, 2, 1), (1, 1, 2)], ids=grid_name)
def test_frozen_parameters_stay_and_have_no_optimizer_state(grid, tmp_path):
    deck = write_deck("nllb", tmp_path)
    proa("import", FOLDERS / "nllb", "-o", tmp_path / "start.h5")
    train(deck, tmp_path / "all")
    train(deck, tmp_path / "some", "model.freeze=[encoder,embedding,'*/mlp']", grid=grid)
    start = tensors(tmp_path / "start.h5", "model")
    whole, part = (tensors(checkpoint(tmp_path / run), "model") for run in ("all", "some"))
    state = tensors(checkpoint(tmp_path / "some"), "optimizer")
    for key, weight in part.items():
        name = key.removeprefix("model/")
        is_frozen = name.startswith(("encoder/", "embedding/")) or "/mlp/" in name
        assert any(name in stored for stored in state) != is_frozen, name
        if is_frozen:
            assert weight.tobytes() == start[key].tobytes(), name
        elif not name.endswith("key/bias"):  # Its gradient is only rounding error.
            np.testing.assert_allclose(weight, whole[key], atol=2e-5, err_msg=name)


def test_a_grown_and_partly_frozen_run_continues_exactly(tmp_path):
    deck = yoruba_deck("nllb", tmp_path)
    options = ["model.tokenizer.extend=true", "model.freeze=[encoder]"]
    train(deck, tmp_path / "straight", *options, "trainer.max_steps=3")
    for steps in (1, 3):
        train(deck, tmp_path / "paused", *options, f"trainer.max_steps={steps}")
    assert_same_bits(checkpoint(tmp_path / "paused"), checkpoint(tmp_path / "straight"))


def test_a_pattern_that_matches_nothing_is_refused(tmp_path):
    assert "encodr" in refusal("plan", write_deck("nllb", tmp_path), "model.freeze=[encodr]")
