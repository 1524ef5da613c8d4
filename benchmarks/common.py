"""Launching proa and its peer, for the benchmarks."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("PROA", ROOT / "build" / "proa"))
Json = dict[str, Any]


def programs() -> dict[str, Path]:
    """This build, and the one that BASELINE names, if any, to compare it with."""
    baseline = os.environ.get("BASELINE")
    return {"This build": PROGRAM} | ({"Baseline": Path(baseline)} if baseline else {})


def mpirun(ranks: int) -> list[str]:
    """Each rank has one core."""
    return ["mpirun", "-np", str(ranks), "--bind-to", "hwthread", "--use-hwthread-cpus"]


def proa(*arguments: object, ranks: int = 0, **variables: str) -> str:
    return output_of([*(mpirun(ranks) if ranks else []), PROGRAM, *arguments], **variables)


def output_of(words: Sequence[object], **variables: str) -> str:
    command = [str(word) for word in words]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    if result.returncode != 0:
        sys.exit(result.stderr)
    return result.stdout


def proa_json(*arguments: object, ranks: int = 0, **variables: str) -> Json:
    result: Json = json.loads(proa(*arguments, "--json", ranks=ranks, **variables))
    return result


class Peer:
    """A peer in a process of its own, so that its memory is its own and it can take turns."""

    def __init__(self, job: Json, script: str = "peer.py") -> None:
        # These would hold OpenBLAS to an older processor's kernels.
        variables = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
        self._process = subprocess.Popen(
            [sys.executable, str(Path(__file__).with_name(script))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=variables,
        )
        self.about = self._ask(job)

    def __enter__(self) -> Peer:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def take_steps(self, count: int, **settings: int) -> Json:
        return self._ask({"steps": count, **settings})

    def _ask(self, request: Json) -> Json:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer: Json = json.loads(self._process.stdout.readline() or "{}")
        if not answer:
            sys.exit("The peer failed; its message is above")
        return answer


def require_same_model(ours: int, peer: Peer) -> None:
    if ours != peer.about["parameters"]:
        sys.exit(f"proa has {ours} parameters, and the peer {peer.about['parameters']}")


def print_row(cells: Sequence[object], *, heading: bool = False) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if heading:
        print("|-" * len(cells) + "|")
