"""Figures of runs."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from proa_post.metrics import BadRunError, read_metrics


def loss_figure(runs: Sequence[Path]) -> Figure:
    """Training loss as lines and validation loss as marks, in one colour for each run."""
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    lines, labels = [], []
    for number, run in enumerate(runs):
        metrics = read_metrics(run)
        if "loss" not in metrics:
            raise BadRunError(f"{run} has logged no step yet")
        for name, label, style in (("loss", "training", "-"), ("val_loss", "validation", "o--")):
            if name in metrics:
                series = metrics[name]
                lines += axes.plot(series.steps, series.values, style, color=f"C{number}", lw=1)
                labels.append(f"{run.resolve().name}, {label}")
    axes.set(xlabel="step", ylabel="loss (nats per token)")
    axes.grid(alpha=0.3)
    for text in axes.legend(lines, labels).get_texts():
        text.set_parse_math(False)  # a folder's name is no formula
    return figure
