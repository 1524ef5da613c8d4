"""Compressed text reads like plain text, and damage never goes unnoticed."""

import bz2
import gzip
import json
import lzma
import random

import pytest
import zstandard

from harness import DATA, proa, read_corpus, refusal

TINY = ["--tokenizer", DATA / "tiny.model"]
# Long enough to span several of the reader's blocks.
LINES = [line for line in (DATA / "train.de").read_text().splitlines() if line.strip()] * 8
TEXT = "".join(json.dumps({"text": line}) + "\n" for line in LINES).encode()


def zstd_long(data):
    """Like `zstd --long=31` at the end of a pipe, whose frame asks for a window of 2 GiB."""
    settings = zstandard.ZstdCompressionParameters(window_log=31, write_checksum=True)
    stream = zstandard.ZstdCompressor(compression_params=settings).compressobj()
    return stream.compress(data) + stream.flush()


COMPRESSORS = {"gz": gzip.compress, "zst": zstd_long, "xz": lzma.compress, "bz2": bz2.compress}


def prepare(path):
    return ["prepare", "-i", path, *TINY, "-o", path.parent / "out"]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_file_of_two_members_reads_like_the_plain_one(suffix, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(TEXT)
    proa(*prepare(tmp_path / "a.jsonl"))
    expected = read_corpus(tmp_path / "out")
    assert len(expected) == len(LINES)

    path, compress = tmp_path / f"a.jsonl.{suffix}", COMPRESSORS[suffix]
    path.write_bytes(compress(TEXT[:100_001]) + compress(TEXT[100_001:]))
    proa(*prepare(path))
    assert read_corpus(tmp_path / "out") == expected


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("damage", ["cut short", "a flipped bit", "the second header"])
def test_damage_is_refused(suffix, damage, tmp_path):
    # Text that hardly compresses stays valid when a bit flips, so only a checksum can tell.
    text = random.Random(1).randbytes(3000).hex("\n", 20).encode() + b"\n"
    first, second = COMPRESSORS[suffix](text), bytearray(COMPRESSORS[suffix](text))
    if damage == "cut short":
        del second[-5:]
    else:
        second[1 if damage == "the second header" else len(second) // 2] ^= 1
    (tmp_path / "text").write_bytes(first + second)
    assert "damaged or truncated" in refusal(*prepare(tmp_path / "text"))
