"""A run's metric log."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


class BadRunError(Exception):
    """The files are not those of a run."""


@dataclass(frozen=True)
class Series:
    steps: NDArray[np.int64]
    values: NDArray[np.float64]


def read_metrics(run: Path) -> dict[str, Series]:
    """Reads metrics.jsonl, which unlike metrics.h5 is current while the run is in progress."""
    path = run / "metrics.jsonl"
    try:
        # The last piece is empty, or a line that is still being written.
        lines = path.read_bytes().split(b"\n")[:-1]
    except OSError as error:
        raise BadRunError(f"cannot read {path}: {error.strerror}; give a run directory") from error

    columns: dict[str, tuple[list[int], list[float]]] = {}
    for number, line in enumerate(lines, 1):
        try:
            entry = dict(json.loads(line))
            step = int(entry.pop("step"))
            for name, value in entry.items():
                steps, values = columns.setdefault(name, ([], []))
                steps.append(step)
                values.append(np.nan if value is None else float(value))
        except (ValueError, TypeError, KeyError) as error:
            raise BadRunError(f"{path}:{number}: not a line of proa's metrics") from error
    return {
        name: Series(np.array(steps, dtype=np.int64), np.array(values))
        for name, (steps, values) in columns.items()
    }
