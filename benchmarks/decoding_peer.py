"""A decoding peer's process. It reads a job, then requests for batches, as lines of JSON."""

from __future__ import annotations

import json
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch
import transformers

MODEL = "google-t5/t5-small"
# Takes sources and a beam, and gives the length of each output.
Decoder = Callable[[Any, int], list[int]]


def by_transformers(model: Any, length: int) -> tuple[Decoder, str]:
    def decode(sources: Any, beam: int) -> list[int]:
        with torch.inference_mode():
            outputs = model.generate(
                sources, num_beams=beam, min_new_tokens=length, max_new_tokens=length
            )
        return [len(output) - 1 for output in outputs]

    return decode, f"transformers {transformers.__version__}"


def by_ctranslate2(length: int) -> tuple[Decoder, str]:
    import ctranslate2

    with tempfile.TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(MODEL).convert(folder, force=True)
        translator = ctranslate2.Translator(
            folder, compute_type="float32", intra_threads=torch.get_num_threads()
        )
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)

    def decode(sources: Any, beam: int) -> list[int]:
        pieces = [tokenizer.convert_ids_to_tokens(source) for source in sources.tolist()]
        results = translator.translate_batch(
            pieces, beam_size=beam, min_decoding_length=length, max_decoding_length=length
        )
        return [len(result.hypotheses[0]) for result in results]

    return decode, f"CTranslate2 {ctranslate2.__version__}"


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # libraries may print
    job = json.loads(sys.stdin.readline())
    length = job["length"]
    model = transformers.T5ForConditionalGeneration.from_pretrained(MODEL).eval()
    plain = job["library"] == "transformers"
    decode, name = by_transformers(model, length) if plain else by_ctranslate2(length)

    def run(batch: int, beam: int) -> float:
        sources = torch.randint(3, 32000, (batch, length))
        start = time.perf_counter()
        lengths = decode(sources, beam)
        seconds = time.perf_counter() - start
        if lengths != [length] * batch:
            sys.exit(f"{name} made outputs of {lengths} tokens, not {length}")
        return seconds

    about = {"parameters": model.num_parameters(), "compute": name}
    print(json.dumps(about), file=answers, flush=True)
    for request in map(json.loads, sys.stdin):
        times = [run(request["batch"], request["beam"]) for _ in range(request["steps"])]
        print(json.dumps({"steps_s": times}), file=answers, flush=True)


if __name__ == "__main__":
    main()
