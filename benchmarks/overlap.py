"""How much of the data ranks' communication is hidden behind their computation.

One rank, two ranks over shared memory, and two over a slowed link take turns. The link is the
loopback device of a private network namespace, slowed until a step's transfers take half as long as
its computation. The time that it adds to a step is what is not hidden. It needs iproute2.
"""

from __future__ import annotations

import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from common import PROGRAM, ROOT, Json, mpirun, output_of, print_row, programs

TURNS = 3
DECK = ROOT / "inputs" / "bench" / "mt5-3b-slice.yaml"


def bench(launcher: list[str], program: Path) -> Json:
    steps = "bench={steps:3,warmup_steps:1}"
    found: Json = json.loads(
        output_of([*launcher, program, "bench", DECK, steps, *sys.argv[1:], "--json"])
    )
    return found


def over_slow_link(bytes_per_second: float) -> list[str]:
    """Both directions pass through the one device, so it gets twice the rate."""
    shaping = f"tbf rate {2 * bytes_per_second:.0f}bps burst 1mb latency 50ms"
    set_up = f'ip link set lo up && tc qdisc add dev lo root {shaping} && exec "$@"'
    settings = {"pml": "ob1", "btl": "self,tcp", "btl_tcp_if_include": "lo"}
    options = [word for setting in settings.items() for word in ("--mca", *setting)]
    namespace = ["unshare", "--map-root-user", "--net", "sh", "-c", set_up, "sh"]
    return [*namespace, *mpirun(2), "--allow-run-as-root", *options]


def main() -> None:
    first = bench(mpirun(2), PROGRAM)
    # In fp32, each of two ranks sends half of the gradients and half of the weights.
    sent_bytes = 4 * first["parameters"]
    transfer_seconds = first["step_s"] / 2
    rate = sent_bytes / transfer_seconds
    print(
        f"The link carries {rate / 1e6:.0f} MB/s each way, for {transfer_seconds:.2f} s a step.\n"
    )

    launchers = [mpirun(1), mpirun(2), over_slow_link(rate)]
    steps: dict[tuple[str, int], list[float]] = defaultdict(list)
    for _ in range(TURNS):
        for number, launcher in enumerate(launchers):
            for name, program in programs().items():
                steps[name, number] += bench(launcher, program)["steps_s"]
    headings = ["Program", "One rank, s", "Two ranks, s", "Speed", "On the slow link, s", "Hidden"]
    print_row(headings, heading=True)
    for name in programs():
        one, two, slow = (statistics.median(steps[name, number]) for number in range(3))
        hidden = 1 - (slow - two) / transfer_seconds
        print_row(
            [name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}", f"{slow:.2f}", f"{hidden:.0%}"]
        )


if __name__ == "__main__":
    main()
