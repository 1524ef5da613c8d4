"""Splits aligned files into training, validation and test pairs that share no source sentence."""

from __future__ import annotations

import argparse
import codecs
import gzip
import random
import sys
from pathlib import Path
from typing import NoReturn

TEST_PAIRS = 500
VALIDATION_PAIRS = 200


def refuse(message: str) -> NoReturn:
    print(f"make demo: {message}", file=sys.stderr)
    sys.exit(2)


def read_lines(path: Path) -> list[str]:
    try:
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except (OSError, EOFError, UnicodeError) as error:
        refuse(f"cannot read {path} as text: {error}")
    return [" ".join(line.split()) for line in text.rstrip().split("\n")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most-words", type=int, default=sys.maxsize)
    for name in ("source", "target", "folder"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()

    sources, targets = read_lines(arguments.source), read_lines(arguments.target)
    if len(sources) != len(targets):
        refuse(
            f"{arguments.source} has {len(sources)} lines but {arguments.target} has "
            f"{len(targets)}; line n of one must translate line n of the other"
        )
    distinct = {
        pair[0]: pair
        for pair in zip(sources, targets)
        if all(0 < len(side.split()) <= arguments.most_words for side in pair)
    }
    pairs = list(distinct.values())
    if len(pairs) < 100:
        refuse(f"there are only {len(pairs)} distinct pairs; a model needs thousands")
    random.Random(1).shuffle(pairs)

    test = min(TEST_PAIRS, len(pairs) // 10)
    held_out = test + min(VALIDATION_PAIRS, len(pairs) // 10)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    parts = {"test": pairs[:test], "validation": pairs[test:held_out], "train": pairs[held_out:]}
    for name, part in parts.items():
        for side, extension in enumerate(("src", "tgt")):
            text = "".join(pair[side] + "\n" for pair in part)
            (arguments.folder / f"{name}.{extension}").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
