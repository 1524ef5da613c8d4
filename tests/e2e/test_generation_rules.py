"""The flags and keys that steer generation."""

import json
import statistics

import pytest

from families import FOLDERS, expected, language_flags, source_text, write_deck
from harness import DATA, layout, logged, pair_files, proa, refusal, train

BEAMS = ["--search", "transformers", "--beam", 4, "--max-length", 29]
FLAGS = {
    "greedy with rules": ["--max-length", 20, "--repetition-penalty", 1.5, "--min-length", 13],
    "beams": BEAMS,
    "beams that stop early": [*BEAMS, "--early-stopping", "true", "--length-penalty", 2],
    "beams with rules": [
        *BEAMS,
        *("--min-length", 15, "--no-repeat-ngram-size", 2, "--repetition-penalty", 1.3),
    ],
}


def generate(name, *flags, **options):
    arguments = [FOLDERS / name, *language_flags(name), *flags]
    return proa("generate", *arguments, text=source_text(), **options).stdout.split("\n")[:-1]


@pytest.mark.parametrize("search", FLAGS)
@pytest.mark.parametrize("name", ["nllb", "umt5"])
def test_flags_give_transformers_outputs(name, search):
    assert generate(name, *FLAGS[search]) == expected(name)["outputs"][search]


@pytest.mark.parametrize("search", ["greedy with rules", "beams with rules"])
def test_the_rules_hold_when_ranks_share_the_vocabulary(search):
    written = generate("nllb", *FLAGS[search], *layout(2, 2), ranks=4)
    assert written == expected("nllb")["outputs"][search]


@pytest.mark.parametrize("search", [[], ["--beam", 3], BEAMS[:4], ["--top-k", 3]])
def test_banned_words_and_a_prefix_in_every_search(search):
    def words(*flags):
        return [line.split() for line in generate("nllb", "--max-length", 20, *search, *flags)]

    usual = statistics.mode(line[0] for line in words())
    assert not any(usual in line for line in words("--bad-words", usual))
    assert all(line[0] == "Niemand" for line in words("--target-prefix", "Niemand sucht"))


def test_validation_uses_the_keys_and_scores_as_the_command_does(tmp_path):
    keys = ["model.generation={min_length:13,repetition_penalty:1.5,max_new_tokens:20}"]
    keys += ["model.text_metrics=[bleu,chrf,rouge]", "model.optim.lr=1e-12"]
    train(write_deck("nllb", tmp_path), tmp_path / "run", *keys)
    outputs = "\n".join(expected("nllb")["outputs"]["greedy with rules"]) + "\n"
    references = ["--ref", tmp_path / "pairs.jsonl", "--json-key", "target"]
    report = proa("score", "--hyp", "-", *references, "--rouge", "--json", text=outputs).stdout
    scores = json.loads(report)
    for metric in ("bleu", "chrf", "rouge1", "rouge2", "rougeL", "rougeLsum"):
        assert logged(tmp_path / "run", f"val_{metric}") == pytest.approx([scores[metric]])
    assert scores["rouge1"] > 0


def test_a_forced_token_must_exist():
    flags = ["--forced-bos-token-id", 9999]
    assert "9999" in refusal("generate", FOLDERS / "umt5", *flags, text="A map.\n").replace(",", "")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--early-stopping", "true"], "--search transformers"),
        (["--forced-bos-token-id", 5], "--target-language"),
    ],
)
def test_a_flag_that_cannot_do_what_it_says_is_refused(flags, words):
    assert words in refusal("generate", FOLDERS / "nllb", *language_flags("nllb"), *flags)


def test_a_model_with_several_targets_asks_for_one(tmp_path):
    assert ">>deu<<" in proa("translate", FOLDERS / "marian", text="A map.\n").stderr

    sources, targets = [DATA / "train.en"] * 2, [DATA / "train.de"] * 2
    settings = {"restore_from_path": str(FOLDERS / "nllb"), "multilingual": True}
    settings |= {"src_language": "eng_Latn", "tgt_language": ["deu_Latn", "fra_Latn"]}
    deck = tmp_path / "deck.yaml"
    deck.write_text(json.dumps({"trainer": {"max_steps": 1}, "model": settings}))
    train(deck, tmp_path / "run", *pair_files("train_ds", sources, targets))
    assert "--target-language" in refusal("translate", tmp_path / "run", text="A map.\n")
    assert "forced_bos_token_id" in proa("export", tmp_path / "run", "-o", tmp_path / "out").stderr


def test_a_tab_joins_a_pair_as_training_did(tmp_path):
    deck = write_deck("roberta", tmp_path, FOLDERS / "umt5")
    train(deck, tmp_path / "run")
    text = "A map.\tEine Karte.\nsource: A map. target: Eine Karte.\n"
    lines = proa("generate", tmp_path / "run", "--json", text=text).stdout.splitlines()
    with_tab, spelled_out = (json.loads(line)["hypotheses"] for line in lines)
    assert with_tab == spelled_out
