"""Grids of plots."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from proa_post.files import replacing

FORMATS = (".png", ".pdf", ".svg")


def grid(count: int, columns: int = 2) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(5.6 * columns, 3.1 * rows + 0.3), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def as_typed(*texts: Text) -> None:
    """A user's name for something is no formula."""
    for text in texts:
        text.set_parse_math(False)


def legend(axes: Axes, lines: Sequence[Artist], labels: Sequence[str]) -> None:
    # A label that is passed this way may start with an underscore.
    made = axes.legend(lines, labels, fontsize="x-small", ncols=1 + len(labels) // 7)
    as_typed(*made.get_texts())


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as partial:
        figure.savefig(partial, dpi=130)
