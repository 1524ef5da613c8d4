"""Noise and subword sampling, as `plan --samples` shows them."""

import json
import re
from collections import Counter

import pytest
import sentencepiece

from harness import DATA, logged, pair_files, proa, refusal, train

SOURCE, TARGET = "the old guard sleeps.", "die alte wache schläft."
DRAWS = 4000


def trained_tokenizer(folder, algorithm, size=330):
    path = folder / f"{algorithm}.model"
    text = ["-i", DATA / "train.en", DATA / "train.de"]
    proa("tokenizer", *text, "--algorithm", algorithm, "--vocab-size", size, "-o", path)
    return path


@pytest.fixture(scope="module")
def bpe(tmp_path_factory):
    return trained_tokenizer(tmp_path_factory.mktemp("bpe"), "bpe", 420)


def one_pair(folder, tokenizer, source=SOURCE, target=TARGET):
    (folder / "one.en").write_text(source + "\n")
    (folder / "one.de").write_text(target + "\n")
    files = pair_files("train_ds", folder / "one.en", folder / "one.de")
    return [*files, f"model.encoder_tokenizer.model={tokenizer}", "model.seq_length=80"]


def drawn(deck, *options, count=DRAWS):
    text = proa("plan", deck, *options, "--samples", count).stdout
    pairs = re.findall(r"input \(\d+\): +(.*)\n  target \(\d+\): +(.*)", text)
    assert len(pairs) == count
    return pairs


def shares(items):
    return {item: count / len(items) for item, count in Counter(items).items()}


@pytest.mark.parametrize(
    ("key", "changed"),
    [
        ("upper_case", ("THE OLD GUARD SLEEPS.", "DIE ALTE WACHE SCHLÄFT.")),
        ("title_case", ("The Old Guard Sleeps.", "Die Alte Wache Schläft.")),
        ("drop_final_punctuation", (SOURCE[:-1], TARGET[:-1])),
    ],
)
def test_noise_changes_its_share_of_pairs_but_not_the_prefix(
    translation, bpe, key, changed, tmp_path
):
    options = [f"model.train_ds.noise.{key}=0.3", "model.train_ds.src_prefix='to de: '"]
    found = shares(drawn(translation, *one_pair(tmp_path, bpe), *options))
    expected = {("to de: " + SOURCE, TARGET): 0.7, ("to de: " + changed[0], changed[1]): 0.3}
    assert found == pytest.approx(expected, abs=0.03)


def test_a_typo_is_one_edit_of_the_source(translation, bpe, tmp_path):
    pairs = drawn(translation, *one_pair(tmp_path, bpe), "model.train_ds.noise.typos=1", count=500)
    edits = set()
    for i in range(len(SOURCE) - 1):
        before, letter, following, after = SOURCE[:i], SOURCE[i], SOURCE[i + 1], SOURCE[i + 2 :]
        for middle in (following + letter, following, letter + letter + following):
            edits.add(" ".join((before + middle + after).split()))
    assert {target for _, target in pairs} == {TARGET}
    sources = {source for source, _ in pairs}
    assert sources <= edits
    assert len(sources) > 0.8 * len(edits)


def test_case_follows_the_language_and_punctuation_goes_from_both_sides_or_neither(
    translation, bpe, tmp_path
):
    options = [
        "model.train_ds.noise={upper_case:1,drop_final_punctuation:1}",
        "model.tgt_language=tr",
    ]
    pairs = drawn(translation, *one_pair(tmp_path, bpe, "is it.", "iyi"), *options, count=1)
    assert pairs == [("IS IT.", "İYİ")]


@pytest.mark.parametrize(("key", "strength"), [("bpe_dropout", 0.2), ("sampling_alpha", 0.3)])
def test_subwords_are_drawn_as_sentencepiece_draws_them(translation, bpe, key, strength, tmp_path):
    model = bpe if key == "bpe_dropout" else trained_tokenizer(tmp_path, "unigram", 370)
    pieces = sentencepiece.SentencePieceProcessor(str(model))
    options = [*one_pair(tmp_path, model, "the night", TARGET), "--ids"]
    pairs = drawn(translation, *options, f"model.encoder_tokenizer.{key}={strength}")
    ours = shares([tuple(json.loads(source)[1:-1]) for source, _ in pairs])
    sentencepiece.set_random_generator_seed(0)
    settings = {"enable_sampling": True, "alpha": strength, "nbest_size": -1}
    theirs = shares([tuple(pieces.encode("the night", **settings)) for _ in range(40000)])
    assert len(ours) > 3
    assert {pieces.decode(list(ids)) for ids in ours} == {"the night"}
    assert max(abs(ours.get(ids, 0) - theirs.get(ids, 0)) for ids in ours | theirs) < 0.03
    assert len({target for _, target in pairs}) == 1


def test_a_change_never_makes_a_pair_too_long(translation, bpe, tmp_path):
    longest = len(sentencepiece.SentencePieceProcessor(str(bpe)).encode(TARGET)) + 4
    options = [
        f"model.train_ds.max_seq_length={longest}",
        "model.decoder_tokenizer.bpe_dropout=0.3",
    ]
    pairs = drawn(
        translation,
        *one_pair(tmp_path, bpe),
        *options,
        "model.train_ds.noise.upper_case=0.5",
        count=300,
    )
    assert {(source.lower(), target.lower()) for source, target in pairs} == {(SOURCE, TARGET)}


def test_batches_go_by_the_clean_lengths(translation, bpe, tmp_path):
    options = [f"model.encoder_tokenizer.model={bpe}", "model.train_ds.tokens_in_batch=300"]
    train(translation, tmp_path / "clean", *options)
    train(translation, tmp_path / "noisy", *options, "model.encoder_tokenizer.bpe_dropout=0.5")
    clean, noisy = tmp_path / "clean", tmp_path / "noisy"
    assert logged(noisy, "consumed_samples") == logged(clean, "consumed_samples")
    assert logged(noisy, "consumed_tokens")[-1] > logged(clean, "consumed_tokens")[-1]


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["model.train_ds={dataset_type:bin_memmap,noise:{typos:0.1}}"], "noise needs raw text"),
        (
            ["model.train_ds.dataset_type=bin_memmap", "model.decoder_tokenizer.bpe_dropout=0.1"],
            "needs raw text",
        ),
        (["model.encoder_tokenizer.sampling_alpha=0.5"], "needs a unigram model"),
        (["model.train_ds.noise={upper_case:0.6,title_case:0.6}"], "more than 1"),
    ],
)
def test_what_cannot_be_done_is_refused(translation, bpe, overrides, words, tmp_path):
    options = [f"exp_manager.explicit_log_dir={tmp_path}", f"model.encoder_tokenizer.model={bpe}"]
    assert words in refusal("train", translation, *options, *overrides)
