"""Pairs and documents in JSON, TSV, CSV and TMX."""

import json
import os
from pathlib import Path

import pytest
import sacrebleu

from harness import DATA, logged, pair_files, proa, read_corpus, refusal, train
from pair_formats import (
    as_json_lines,
    as_table,
    as_tmx,
    every_format,
    nested,
    one_file,
    sample_pairs,
    write_aligned,
)

PAIRS = sample_pairs()
FILES = every_format(PAIRS)
# The tokenizer is trained on the text, so every character counts.
SHORT = [
    "trainer={max_steps:6,val_check_interval:6}",
    "model.encoder_tokenizer={model:null,vocab_size:400}",
]


def results(run):
    return [logged(run, name) for name in ("loss", "val_loss", "val_bleu")]


@pytest.fixture(scope="module")
def aligned_run(translation, tmp_path_factory):
    folder = tmp_path_factory.mktemp("aligned")
    paths = write_aligned(PAIRS, folder)
    options = [*pair_files("train_ds", *paths), *pair_files("validation_ds", *paths)]
    train(translation, folder / "run", *options, *SHORT)
    return folder / "run"


def prepared(path, *options):
    proa("prepare", "-i", path, *options, "--tokenizer", DATA / "tiny.model", "-o", f"{path}-ids")
    return read_corpus(f"{path}-ids")


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_losses_of_aligned_text(translation, aligned_run, name, tmp_path):
    content, fields = FILES[name]
    (tmp_path / name).write_bytes(content)
    options = [
        *one_file("train_ds", tmp_path / name, *fields),
        *one_file("validation_ds", tmp_path / name, *fields),
    ]
    errors = train(translation, tmp_path / "run", *options, *SHORT).stderr
    assert results(tmp_path / "run") == results(aligned_run)
    assert "looks like" not in errors


@pytest.mark.parametrize("name", ["a.json.gz", "array.json", "german-excel.csv", "trados.tmx"])
def test_the_commands_read_the_same_files(aligned_run, name, tmp_path):
    content, (source, target) = FILES[name]
    path = tmp_path / name
    path.write_bytes(content)
    sources, targets = write_aligned(PAIRS, tmp_path)
    assert prepared(path, "--json-key", source) == prepared(sources)

    translated = proa("translate", aligned_run, "-i", path, "--json-key", source).stdout
    assert translated == proa("translate", aligned_run, "-i", sources).stdout
    assert translated.count("\n") == len(PAIRS)

    scored = proa("score", "--hyp", targets, "--ref", path, "--json-key", target, "--json")
    assert json.loads(scored.stdout)["bleu"] == pytest.approx(100)

    for output, inputs in (("a", [path, "--json-key", source, target]), ("b", [sources, targets])):
        proa("tokenizer", "-i", *inputs, "--vocab-size", 400, "-o", tmp_path / output)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_quotes_in_a_plain_tsv_are_text(tmp_path):
    pairs = [('"Stop', "Halt"), ("now", 'jetzt"'), ('it ends"', '"es endet"')]
    path = tmp_path / "a.tsv"
    path.write_text("en\tde\n" + "".join(f"{source}\t{target}\n" for source, target in pairs))
    for key, expected in zip(("en", "de"), write_aligned(pairs, tmp_path)):
        assert prepared(path, "--json-key", key) == prepared(expected)


def test_lists_are_joined_sources_and_several_references(translation, dictionary_run, tmp_path):
    records = [
        {"source": ["the old", "guard and the"], "target": ["nie", "der alt Wache und der"]},
        {"source": ["the night and the guard"], "target": ["der Nacht und die Wache"]},
    ]
    path = tmp_path / "a.jsonl"
    path.write_text(as_json_lines(records))
    options = one_file("train_ds", path, "source", "target")
    shown = proa("plan", translation, *options, "model.train_ds.shuffle=false", "--samples", 1)
    assert "the old guard and the\n" in shown.stdout
    assert ": nie\n" in shown.stdout

    outputs = proa("translate", dictionary_run, "-i", path, "--json-key", "source").stdout
    metric = sacrebleu.BLEU()
    references = [[record["target"][0] for record in records], [records[0]["target"][1], None]]
    expected = metric.corpus_score(outputs.splitlines(), references)
    scoring = ["--hyp", "-", "--ref", path, "--json-key", "target", "--json"]
    held_out = one_file("validation_ds", path, "source", "target")
    for result in (
        json.loads(proa("score", *scoring, text=outputs).stdout),
        json.loads(proa("evaluate", dictionary_run, *held_out, "--json").stdout)["sets"][0],
    ):
        assert result["bleu"] == pytest.approx(expected.score)
        assert result["signatures"]["bleu"] == str(metric.get_signature())
    assert expected.score > 50


def test_units_that_lack_a_language_are_left_out_and_counted(translation, tmp_path):
    path = tmp_path / "a.tmx"
    path.write_text(as_tmx(PAIRS).replace('"DE"', '"FR"', 1))
    options = one_file("train_ds", path, "en", "de")
    assert "1 dropped (1 without both languages)" in proa("plan", translation, *options).stdout
    targets = write_aligned(PAIRS, tmp_path)[1]
    scored = proa("score", "--hyp", targets, "--ref", path, "--json-key", "de", "--json")
    assert "1 unit with no reference" in scored.stderr
    assert json.loads(scored.stdout)["bleu"] == pytest.approx(100)


def test_an_empty_text_in_a_single_column_keeps_its_line(dictionary_run):
    table = as_table([["en"], ["the guard"], [""], ["the night"]])
    output = proa("translate", dictionary_run, "--json-key", "en", text=table).stdout
    assert output == "der Wache\n\nder Nacht\n"


def test_a_prefix_is_part_of_the_source_in_training_and_in_use(translation, tmp_path):
    paths = write_aligned(PAIRS, tmp_path)
    (tmp_path / "whole").mkdir()
    whole = write_aligned(
        [("the: " + source, target) for source, target in PAIRS], tmp_path / "whole"
    )
    for name, files, prefix in (("a", paths, "'the: '"), ("b", whole, "null")):
        options = [*pair_files("train_ds", *files), *pair_files("validation_ds", *files)]
        train(
            translation, tmp_path / name, *options, SHORT[0], f"model.train_ds.src_prefix={prefix}"
        )
    assert results(tmp_path / "a") == results(tmp_path / "b")

    def score(run, text, *options):
        output = proa("translate", tmp_path / run, "--json", *options, text=text).stdout
        return json.loads(output)["hypotheses"][0]["score"]

    assert score("a", "king") == score("a", "the: king") == score("b", "the: king")
    assert score("a", "king", "--prefix", "") == score("b", "king") != score("a", "king")


def test_one_file_serves_several_languages_and_directions(translation, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text(as_table([("en", "de", "fr"), ("night", "Nacht", "nuit")]))
    options = one_file("train_ds", path, "en", "de")
    shown = proa("plan", translation, *options, "model.train_ds.tgt_field=[de,fr]", "--samples", 2)
    assert ": Nacht\n" in shown.stdout
    assert ": nuit\n" in shown.stdout
    options += ["model.train_ds.reverse_lang_direction=true"]
    assert "):  Nacht\n" in proa("plan", translation, *options, "--samples", 1).stdout


@pytest.mark.parametrize("name", ["a.jsonl", "array.json", "a.csv", "a.tsv", "a.tmx"])
def test_a_structured_file_named_as_text_gets_a_warning(translation, name, tmp_path):
    path = tmp_path / name
    path.write_bytes(FILES[name][0])
    errors = proa("plan", translation, *pair_files("train_ds", path, path)).stderr
    assert "looks like" in errors
    assert "named as both source and target" in errors
    assert "model.train_ds.file_name, with src_field and tgt_field" in errors
    scoring = ["score", "--hyp", path, "--ref", path]
    assert "--json-key" in proa(*scoring).stderr
    assert proa(*scoring, "--format", "text").stderr == ""


def test_a_header_over_numbered_columns_gets_a_warning(translation, tmp_path):
    (tmp_path / "a.tsv").write_bytes(FILES["a.tsv"][0])
    options = one_file("train_ds", tmp_path / "a.tsv", 1, 2)
    assert "model.train_ds.header=true" in proa("plan", translation, *options).stderr
    shown = proa("plan", translation, *options, "model.train_ds.header=true").stdout
    assert f"{len(PAIRS)} pairs read" in shown


BAD_FILES = [
    ("a.parquet", b"PAR1\x15\x04", "en", "Parquet"),
    ("a.bin", b"PAR1\x15\x04", "en", "Parquet"),
    ("a.jsonl", as_json_lines(nested(PAIRS)), "en", "translation.en"),
    ("a.jsonl", '{"en": "a", "de": "b"}\n{"en": null, "de": "b"}', "en", 'a.jsonl:2: "en" is null'),
    ("a.jsonl", '{"en": "a", "de": "b"}\n{"en": "a", "d', "en", "a.jsonl:2: not a JSON object"),
    (
        "a.json",
        '[{"en": "a", "de": "b"},\n{"en": "a", "de": "b"}',
        "en",
        "a.json:2: the JSON array",
    ),
    ("a.json", '[{"en": "a", "de": "b"}]\n[{"en": "a", "de": "b"}]', "en", "more text follows"),
    ("a.json", "[]", "en", "holds no text"),
    ("a.csv", "en,de\na,b\n", "source", 'no column "source" among "en", "de"'),
    ("a.csv", "en,en,de\na,b,c\n", "en", "more than one column"),
    ("a.csv", "en,de\na,b\n", "0", "count from 1"),
    ("a.csv", "en,de\na,b\n", "3", "the table has 2"),
    ("a.csv", "en,de\na,b\nc, d,e\n", "en", "a.csv:3: the row has 3 fields"),
    ("a.csv", 'en,de\n"a,b\nc,d\n', "en", "a.csv:2: a quote is never closed"),
    ("a.csv", b"en,de\na,gr\xfcn\n", "en", "a.csv:2: byte 5 (0xFC) is not UTF-8"),
    ("a.tsv", "en\tde\na\tb\nc\n", "en", "a.tsv:3: the row has 1 field"),
    ("a.tmx", as_tmx(PAIRS), "fr", "choose among de, en-us"),
    ("a.tmx", as_tmx(PAIRS)[:-20], "en", "not valid XML"),
    ("a.tmx", as_tmx([("a @", "b")]).replace("@", "&nbsp;"), "en", "&nbsp; is not defined"),
]


@pytest.mark.parametrize(
    ("name", "content", "field", "cause"), BAD_FILES, ids=[case[3] for case in BAD_FILES]
)
def test_a_bad_file_is_refused_with_its_cause(translation, name, content, field, cause, tmp_path):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    options = one_file("train_ds", tmp_path / name, field, "de")
    assert cause in refusal("train", translation, *options, cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("is_json", [False, True])
def test_a_bad_line_in_a_pipe_gives_a_blank(dictionary_run, ranks, is_json):
    lines = ["the guard", "gr\udcfcn", "the night"]
    if is_json:
        lines = ['{"en": "the guard"}', '{"en": ', '{"en": "the night"}']
    options = ["--json-key", "en"] if is_json else []
    result = proa(
        "translate", dictionary_run, *options, text="\n".join(lines), ranks=ranks, status=2
    )
    assert result.stdout == "der Wache\n\nder Nacht\n"
    assert "standard input:2:" in result.stderr


@pytest.mark.parametrize(
    ("name", "fields", "count"),
    [
        ("scitldr/train.jsonl.gz", ("source", "target"), "1,992"),
        ("mafand/en-yor.train.json.gz", ("translation.en", "translation.yor"), "6,644"),
        ("mafand/en-yor.dev.tsv.gz", ("en", "yor"), "1,544"),
    ],
)
def test_public_data_sets_train_as_published(translation, name, fields, count, tmp_path):
    if "PROA_PUBLIC_PAIRS" not in os.environ:
        pytest.skip("PROA_PUBLIC_PAIRS does not name a folder with scitldr/ and mafand/")
    options = one_file("train_ds", Path(os.environ["PROA_PUBLIC_PAIRS"]) / name, *fields)
    options += ["model.encoder_tokenizer={model:null,vocab_size:1000}"]
    assert f"{count} pairs read, none dropped" in train(translation, tmp_path, *options).stderr
    assert logged(tmp_path, "loss")[-1] < logged(tmp_path, "loss")[0]
