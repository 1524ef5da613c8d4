"""A run directory."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path

from proa_post.checkpoint import Checkpoint
from proa_post.files import BadFileError, settings_in
from proa_post.metrics import Series, read_metrics


class Run:
    """Each file is read when it is first needed. The run may be in progress."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        if not any((self.path / name).is_file() for name in ("deck.yaml", "metrics.jsonl")):
            raise BadFileError(f"{path} has no deck.yaml or metrics.jsonl; give a run directory")

    @cached_property
    def metrics(self) -> dict[str, Series]:
        log = self.path / "metrics.jsonl"
        return read_metrics(log) if log.exists() else {}

    @cached_property
    def settings(self) -> dict[str, str]:
        deck = self.path / "deck.yaml"
        return settings_in(deck.read_bytes(), deck) if deck.exists() else {}

    def saved(self) -> list[Path]:
        """The checkpoints and snapshots, one for each step, oldest first."""
        found = {
            file.name: file
            for folder in ("snapshots", "checkpoints")
            for file in (self.path / folder).glob("step-*.h5")
        }
        return [found[name] for name in sorted(found)]

    def checkpoint(self) -> Checkpoint:
        """The newest."""
        if not self.saved():
            raise BadFileError(f"{self.path} has no checkpoint yet")
        return Checkpoint(self.saved()[-1])


def names_of(runs: list[Run]) -> list[str]:
    """Their paths, less the folders that all share."""
    paths = [run.path.resolve() for run in runs]
    shared = os.path.commonpath([path.parent for path in paths])
    return [os.fsencode(path.relative_to(shared)).decode(errors="replace") for path in paths]
