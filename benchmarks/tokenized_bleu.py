"""Usage: tokenized_bleu.py LANGUAGE REFERENCE.gz < TRANSLATIONS

Scores text as the papers on Multi30k do: lower-cased, and normalised and tokenised by Moses' rules.
"""

from __future__ import annotations

import gzip
import sys
from pathlib import Path

import sacrebleu
from sacremoses import MosesPunctNormalizer, MosesTokenizer


def main(language: str, reference: str) -> None:
    normalizer, tokenizer = MosesPunctNormalizer(language), MosesTokenizer(language)

    def tokenized(text: str) -> list[str]:
        lines = (normalizer.normalize(line.lower()) for line in text.splitlines())
        return [tokenizer.tokenize(line, return_str=True) for line in lines]

    references = tokenized(gzip.decompress(Path(reference).read_bytes()).decode())
    bleu = sacrebleu.BLEU(tokenize="none", force=True)
    print(bleu.corpus_score(tokenized(sys.stdin.read()), [references]))


if __name__ == "__main__":
    main(*sys.argv[1:])
