"""The proa-post command."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from proa_post.metrics import BadRunError
from proa_post.plot import loss_figure


def main() -> int:
    parser = argparse.ArgumentParser(prog="proa-post", description="Looks at proa's runs.")
    commands = parser.add_subparsers(dest="command", required=True)
    plot = commands.add_parser("plot", help="plot the loss of one or more runs")
    plot.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="a run directory")
    plot.add_argument("-o", "--output", type=Path, default="loss.png", help=".png, .pdf or .svg")
    arguments = parser.parse_args()
    try:
        loss_figure(arguments.runs).savefig(arguments.output, dpi=150)
    except (BadRunError, OSError, ValueError) as error:
        print(f"proa-post: error: {error}", file=sys.stderr)
        return 2
    print(f"Wrote {arguments.output}", file=sys.stderr)
    return 0
