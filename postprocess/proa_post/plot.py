"""The curves of one or more runs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from proa_post import panels
from proa_post.files import BadFileError
from proa_post.metrics import Series
from proa_post.run import Run, names_of

Values = NDArray[np.float64]
MOST_POINTS = 1000
# The series that measures each, its unit, and its label.
X_AXES = {
    "steps": ("", 1, "step"),
    "tokens": ("consumed_tokens", 1, "tokens"),
    "time": ("elapsed_s", 60, "minutes of training"),
}
TRAINING = {
    "lr": "learning rate",
    "grad_norm": "gradient norm",
    "tokens_per_s": "tokens a second",
    "mfu": "share of the peak (MFU)",
    "loss_scale": "loss scale",
}


@dataclass(frozen=True)
class Curve:
    panel: str
    series: Series
    # What tells it from the run's other curves in the panel.
    label: str = ""
    sparse: bool = False


def curves_of(metrics: dict[str, Series]) -> list[Curve]:
    curves = [
        Curve("loss", metrics[name], label, name != "loss")
        for name, label in (("loss", "training"), ("val_loss", "validation"))
        if name in metrics
    ]
    curves += [Curve(title, metrics[name]) for name, title in TRAINING.items() if name in metrics]
    for name, series in metrics.items():
        corpus, _, kind = name.removeprefix("corpus/").rpartition("/")
        if kind.startswith("val_") and name != "val_loss":
            curves.append(
                Curve(
                    f"validation {kind[4:]}{' by corpus' if corpus else ''}", series, corpus, True
                )
            )
        if kind == "samples" and "consumed_samples" in metrics:
            shares = series.values / value_at(metrics["consumed_samples"], series.steps)
            curves.append(Curve("share of the samples", Series(series.steps, shares), corpus, True))
    return curves


def value_at(total: Series, steps: NDArray[np.int64]) -> Values:
    """Of a total that starts from zero."""
    values: Values = np.interp(steps, np.append(0, total.steps), np.append(0, total.values))
    return values


def draw(axes: Axes, x: Values, curve: Curve, colour: str, dashes: str) -> Line2D:
    """A long series becomes its means, within a band from its least to its greatest values."""
    y = curve.series.values
    if len(y) > MOST_POINTS:
        starts = np.linspace(0, len(y), MOST_POINTS, endpoint=False).astype(int)
        counts = np.diff(starts, append=len(y))
        x = np.add.reduceat(x, starts) / counts
        axes.fill_between(
            x,
            np.fmin.reduceat(y, starts),
            np.fmax.reduceat(y, starts),
            color=colour,
            alpha=0.15,
            lw=0,
        )
        y = np.add.reduceat(y, starts) / counts
    marker = "o" if len(y) == 1 or (curve.sparse and len(y) < 50) else ""
    return axes.plot(x, y, color=colour, linestyle=dashes, marker=marker, markersize=4, lw=1)[0]


def fill_panel(axes: Axes, by_run: list[tuple[Run, str, list[Curve]]], against: str) -> None:
    measure, unit, x_label = X_AXES[against]
    kinds = list(dict.fromkeys(curve.label for _, _, curves in by_run for curve in curves))
    lines, labels = [], []
    for number, (run, name, curves) in enumerate(by_run):
        for curve in curves:
            steps = curve.series.steps
            x = value_at(run.metrics[measure], steps) / unit if measure else steps.astype(float)
            kind = kinds.index(curve.label)
            colour, dashes = (number, kind) if len(by_run) > 1 else (kind, kind // 10)
            lines.append(draw(axes, x, curve, f"C{colour}", ("-", "--", ":", "-.")[dashes % 4]))
            labels.append(", ".join(filter(None, [name if len(by_run) > 1 else "", curve.label])))
    if any(labels):
        panels.legend(axes, lines, labels)
    axes.set_xlabel(x_label)
    axes.set_xlim(left=0)
    axes.grid(alpha=0.3)


def curves_figure(runs: list[Run], against: str = "steps") -> Figure:
    """Every series of the runs, against steps, tokens or time."""
    for run in runs:
        if not {"loss", X_AXES[against][0] or "loss"} <= run.metrics.keys():
            raise BadFileError(f"{run.path} has logged no step yet")
    curves = [curves_of(run.metrics) for run in runs]
    titles = list(dict.fromkeys(curve.panel for own in curves for curve in own))
    figure, grid = panels.grid(len(titles))
    for axes, title in zip(grid, titles):
        chosen = [[curve for curve in own if curve.panel == title] for own in curves]
        fill_panel(axes, list(zip(runs, names_of(runs), chosen)), against)
        panels.as_typed(axes.set_title(title))
        if title == TRAINING["loss_scale"]:
            axes.set_yscale("log", base=2)
        elif title in TRAINING.values():
            axes.set_ylim(bottom=0)
    return figure
