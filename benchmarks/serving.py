"""Usage: serving.py SOURCE REFERENCE RUN...

Scores translation runs on gzipped text in proa and in CTranslate2, and times CTranslate2. Each
speed is against the first run's, in fp32 with a beam of five.
"""

from __future__ import annotations

import gzip
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import ctranslate2
import sacrebleu
import sentencepiece

from common import print_row, proa

BATCH, THREADS, TURNS = 32, 1, 5
WAYS = [("float32", 5), ("float32", 1), ("int8", 1)]


@dataclass
class Served:
    run: str
    precision: str
    beam: int
    folder: Path
    seconds: list[float] = field(default_factory=list)

    def translate(self, lines: list[str]) -> list[str]:
        """Times everything but loading."""
        pieces = sentencepiece.SentencePieceProcessor(str(self.folder / "tokenizer.model"))
        translator = ctranslate2.Translator(str(self.folder), intra_threads=THREADS)
        start = time.perf_counter()
        results = translator.translate_batch(
            pieces.encode(lines, out_type=str, num_threads=THREADS),
            max_batch_size=BATCH,
            beam_size=self.beam,
        )
        texts = [pieces.decode(result.hypotheses[0]) for result in results]
        self.seconds.append(time.perf_counter() - start)
        return texts


def read_lines(path: str) -> list[str]:
    return gzip.decompress(Path(path).read_bytes()).decode().splitlines()


def main(source: str, reference: str, *runs: str) -> None:
    lines, references = read_lines(source), read_lines(reference)
    with tempfile.TemporaryDirectory() as scratch:
        ways: list[Served] = []
        for run in runs:
            for precision, beam in WAYS:
                ways.append(Served(run, precision, beam, Path(scratch, str(len(ways)))))
                options = ["--quantize", "int8"] if precision == "int8" else []
                proa("export", run, "--format", "ctranslate2", *options, "-o", ways[-1].folder)
        for _ in range(TURNS):
            outputs = [way.translate(lines) for way in ways]

    headings = ["BLEU in proa", "In CTranslate2", "Same text", "Sentences a second", "Speed"]
    print_row(["Run", "Type", "Beam", *headings], heading=True)
    for way, theirs in zip(ways, outputs):
        ours = proa("translate", way.run, "-i", source, "--beam", way.beam).splitlines()
        scores = [
            sacrebleu.BLEU().corpus_score(texts, [references]).score for texts in (ours, theirs)
        ]
        same = statistics.mean(one == other for one, other in zip(ours, theirs))
        seconds = statistics.median(way.seconds)
        speed = statistics.median(ways[0].seconds) / seconds
        figures = [*(f"{score:.2f}" for score in scores), f"{same:.1%}"]
        figures += [f"{len(lines) / seconds:.0f}", f"{speed:.2f}"]
        print_row([Path(way.run).name, way.precision, way.beam, *figures])


if __name__ == "__main__":
    main(*sys.argv[1:])
