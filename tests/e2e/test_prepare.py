"""`proa prepare` and `proa tokenizer`."""

import gzip
import itertools
import json

import numpy as np
import pytest
import zstandard

from harness import DATA, proa, read_corpus, refusal

TINY = ["--tokenizer", DATA / "tiny.model"]


def two_members(compress, data):
    return compress(data[:1001]) + compress(data[1001:])


SAVED = {
    "corpus.txt": lambda text: text.encode("utf-8-sig"),
    "corpus.jsonl": lambda text: text.encode("utf-16"),
    "corpus.JSONL.gz": lambda text: two_members(gzip.compress, text.encode()),
    "corpus.jsonl.zst": lambda text: two_members(zstandard.compress, text.encode()),
}


@pytest.mark.parametrize("name", SAVED)
def test_prepare_writes_the_bytes_that_nemo_does(name, tmp_path):
    golden = json.loads((DATA / "indexed" / "expected.json").read_text())
    documents = [" ".join(document["sentences"]) for document in golden["source_documents"]]
    plain = name.endswith("txt")
    lines = [text.replace("\n", " ") if plain else json.dumps({"text": text}) for text in documents]
    (tmp_path / name).write_bytes(SAVED[name]("\r\n\r\n".join(lines)))
    proa("prepare", "--input", tmp_path / name, *TINY, "--append-eod", "-o", tmp_path / "new/out")
    for extension in ("bin", "idx"):
        expected = (DATA / "indexed" / f"nemo_u16_text_document.{extension}").read_bytes()
        assert (tmp_path / "new" / f"out.{extension}").read_bytes() == expected


def test_the_bytes_do_not_depend_on_ranks_or_threads(tmp_path):
    lines = itertools.cycle((DATA / "train.en").read_text().splitlines())
    text = "".join(f"{next(lines)} {next(lines)} {number}\n" for number in range(20000))
    (tmp_path / "big.txt").write_text(text)  # more than three ranks take at once
    options = ["--input", tmp_path / "big.txt", DATA / "train.de", *TINY, "--split-sentences"]
    outputs = []
    for ranks, threads in ((1, 1), (1, 2), (3, 1)):
        proa("prepare", *options, "-o", tmp_path / "out", ranks=ranks, OMP_NUM_THREADS=str(threads))
        outputs.append([(tmp_path / f"out.{ending}").read_bytes() for ending in ("bin", "idx")])
    assert outputs[0] == outputs[1] == outputs[2]
    assert len(read_corpus(tmp_path / "out")) > 20000


def test_sentences_are_split_with_their_abbreviations(tmp_path):
    sentences = ["Mr. Smith came.", "Did he stay?", "No!"]
    proa("prepare", "-i", "-", *TINY, "-o", tmp_path / "apart", text="\n".join(sentences))
    options = ["--split-sentences", "--append-eod", "-o", tmp_path / "split"]
    proa("prepare", "-i", "-", *TINY, *options, text=" ".join(sentences))
    expected = [document[0] for document in read_corpus(tmp_path / "apart")]
    expected[-1].append(2)
    assert read_corpus(tmp_path / "split") == [expected]


@pytest.mark.parametrize(
    ("record", "named"),
    [
        (b'{"text": ', "not a JSON"),
        (b'{"text": "a"}\0{"text": "b"}', "not a JSON"),
        (b'{"body": "b"}', "body"),
        (b'{"text": null}', "null"),
        (b'{"text": "gr\xf6\xdfer"}', "not UTF-8"),
        (b'{"text": "a", "b": ' + b"[" * 5000 + b"]" * 5000 + b"}", "limit of 1000"),
    ],
    ids=["cut", "nul", "key", "null", "latin-1", "deep"],
)
def test_a_bad_record_is_named_and_leaves_nothing_or_is_skipped(record, named, tmp_path):
    (tmp_path / "in.jsonl").write_bytes(b'{"text": "good"}\n' + record + b'\n{"text": "too"}')
    arguments = ["prepare", "--input", tmp_path / "in.jsonl", *TINY, "-o", tmp_path / "out"]
    message = refusal(*arguments, ranks=2)
    assert "in.jsonl:2" in message
    assert named in message
    assert [path.name for path in tmp_path.iterdir()] == ["in.jsonl"]
    assert "Skipped 1 bad line." in proa(*arguments, "--skip-bad").stderr
    assert len(read_corpus(tmp_path / "out")) == 2


def test_a_truncated_file_leaves_the_old_corpus_whole(tmp_path):
    proa("prepare", "-i", DATA / "train.en", *TINY, "-o", tmp_path / "out")
    before = read_corpus(tmp_path / "out")
    (tmp_path / "cut.zst").write_bytes(zstandard.compress((DATA / "train.de").read_bytes())[:-9])
    assert "truncated" in refusal(
        "prepare", "-i", tmp_path / "cut.zst", *TINY, "-o", tmp_path / "out"
    )
    assert read_corpus(tmp_path / "out") == before


@pytest.mark.parametrize("algorithm", ["bpe", "unigram"])
def test_the_tokenizer_repeats_and_learns_from_very_long_lines(algorithm, tmp_path):
    (tmp_path / "long").write_text((DATA / "train.de").read_text().replace("\n", " "))
    options = ["--input", tmp_path / "long", "--vocab-size", 120, "--algorithm", algorithm]
    for name in ("a", "b"):
        proa("tokenizer", *options, "--sample-size", 5, "-o", tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    proa("prepare", "-i", tmp_path / "long", "--tokenizer", tmp_path / "a", "-o", tmp_path / "ids")
    assert 100 < np.fromfile(tmp_path / "ids.bin", np.uint16).max() < 120


def test_splitting_keeps_the_spaces_that_a_byte_level_tokenizer_sees(tmp_path):
    options = ["-i", "-", "--tokenizer", DATA / "tokenizers" / "bpe" / "tokenizer.json"]
    text = "The baker sells maps. The pilot hides a clock."
    proa("prepare", *options, "-o", tmp_path / "whole", text=text)
    proa("prepare", *options, "--split-sentences", "-o", tmp_path / "split", text=text)
    ((first, second),) = read_corpus(tmp_path / "split")
    assert read_corpus(tmp_path / "whole") == [[first + second]]
