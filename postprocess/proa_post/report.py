"""One page about a run, which needs no other file."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterable, Mapping
from html import escape

from matplotlib.figure import Figure

from proa_post.plot import curves_figure
from proa_post.run import Run, names_of
from proa_post.table import results_of, rounded
from proa_post.weight_plots import weights_figure

LOG_LINES = 200
HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 70em; margin: 2em auto; padding: 0 1em }
img { max-width: 100% }
table { border-collapse: collapse }
th, td { text-align: left; padding: 0.15em 2em 0.15em 0; border-bottom: 1px solid #ddd }
th { font-weight: normal; color: #555 }
h1, th, td { overflow-wrap: anywhere }
summary { font-size: 1.3em; font-weight: bold; margin: 0.8em 0; cursor: pointer }
pre { overflow-x: auto; background: #f6f6f6; padding: 1em }
</style>"""


def table(cells: Mapping[str, object]) -> str:
    rows = (f"<tr><th>{escape(key)}<td>{escape(str(value))}" for key, value in cells.items())
    return f"<table>{''.join(rows)}</table>"


def image(figure: Figure, description: str) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130)
    encoded = base64.b64encode(picture.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{encoded}">'


def progress(run: Run) -> dict[str, str]:
    latest = {name: float(series.values[-1]) for name, series in run.metrics.items()}
    seconds = round(latest.get("elapsed_s", 0))
    return {
        "steps": f"{run.metrics['loss'].steps[-1]:,}",
        "tokens": f"{latest.get('consumed_tokens', 0):,.0f}",
        "time in steps": f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}",
        "last loss": rounded(latest["loss"]),
    }


def sections(run: Run) -> Iterable[tuple[str, str, bool]]:
    """Each has a title, its content, and whether it starts open."""
    curves = image(curves_figure([run]), "The metrics against steps")
    yield "Progress", table(progress(run)), True
    if best := results_of(run, last=False):
        yield "Best validation", table({name: rounded(value) for name, value in best.items()}), True
    yield "Curves", curves, True
    if run.saved():
        yield "Weights", image(weights_figure(run.saved()), "The weights by layer"), True
    yield "Settings", table(run.settings), False
    if (log := run.path / "log.txt").exists():
        lines = log.read_text("utf-8", "replace").splitlines(keepends=True)[-LOG_LINES:]
        yield "End of the log", f"<pre>{escape(''.join(lines))}</pre>", False


def report_page(run: Run) -> str:
    name = escape(names_of([run])[0])
    parts = [
        f"<details{' open' if shown else ''}><summary>{title}</summary>{content}</details>"
        for title, content, shown in sections(run)
    ]
    return "\n".join([HEAD, f"<title>{name}</title><h1>{name}</h1>", *parts, "</html>\n"])
