"""Times decoding at T5-small's shapes in proa, transformers and CTranslate2, by turns."""

from __future__ import annotations

import statistics

from common import ROOT, Peer, print_row, proa_json, require_same_model

TURNS = 3
RUNS_A_TURN = 2
LENGTH = 32


def time_proa(batch: int, beam: int) -> tuple[list[float], int]:
    settings = [f"model.global_batch_size={batch}", f"model.beam_size={beam}"]
    settings += [f"model.data.{key}={LENGTH}" for key in ("seq_length", "seq_length_dec")]
    settings += [f"bench.steps={RUNS_A_TURN}", "bench.warmup_steps=1"]
    result = proa_json("bench", ROOT / "inputs/bench/t5-small.yaml", "--decode", *settings)
    return result["batches_s"], result["parameters"]


def compare(batch: int, beam: int, peers: list[Peer]) -> None:
    times: list[list[float]] = [[], [], []]
    for _ in range(TURNS):
        seconds, parameters = time_proa(batch, beam)
        times[0] += seconds
        for peer, own in zip(peers, times[1:]):
            require_same_model(parameters, peer)
            own += peer.take_steps(1 + RUNS_A_TURN, batch=batch, beam=beam)["steps_s"][1:]
    ours, *theirs = map(statistics.median, times)
    cells = [f"{seconds:.3g}" for seconds in (ours, *theirs)]
    print_row([batch, beam, *cells, ", ".join(f"{seconds / ours:.2f}" for seconds in theirs)])


def start(library: str) -> Peer:
    return Peer({"library": library, "length": LENGTH}, "decoding_peer.py")


def main() -> None:
    with start("transformers") as first, start("ctranslate2") as second:
        headings = ["Sentences", "Beam", "proa, s", "transformers, s", "CTranslate2, s", "Speed"]
        print_row(headings, heading=True)
        for batch in (32, 1):
            for beam in (1, 4):
                compare(batch, beam, [first, second])
    print(f"\n{LENGTH} tokens in and out.", first.about["compute"], second.about["compute"])


if __name__ == "__main__":
    main()
