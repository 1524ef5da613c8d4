"""The peer's process. It reads a job, then requests for steps, as lines of JSON."""

from __future__ import annotations

import json
import re
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import torch

from peer_models import DEVICE, t5_workload, translation_workload

WARM_UP_STEPS = 3
ON_GPU = DEVICE == "cuda"


def clock() -> float:
    if ON_GPU:
        torch.cuda.synchronize()
    return time.perf_counter()


def roof(precision: Any) -> float:
    size = 8192 if ON_GPU else 2048
    factor = torch.randn(size, size, device=DEVICE, dtype=precision)
    product = torch.empty_like(factor)
    best = 0.0
    for _ in range(6):
        start = clock()
        torch.mm(factor, factor, out=product)
        best = max(best, 2 * size**3 / (clock() - start))
    return best


def forget_peak() -> None:
    if ON_GPU:
        torch.cuda.reset_peak_memory_stats()
    else:
        Path("/proc/self/clear_refs").write_text("5")


def peak_bytes() -> int:
    if ON_GPU:
        return int(torch.cuda.max_memory_reserved())
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # libraries may print
    warnings.filterwarnings("ignore", "enable_nested_tensor")  # it concerns inference only
    job = json.loads(sys.stdin.readline())
    deck = job["deck"]
    if "tokenizer" in job:
        network, batches = translation_workload(deck, job["tokenizer"], job["embedding_rows"])
    else:
        network, batches = t5_workload(deck)
    network.to(DEVICE).train()
    loss_of = torch.compile(network) if job.get("compiled") else network
    optimizer = torch.optim.AdamW(network.parameters(), lr=1e-4, fused=True)
    narrow = deck["trainer"]["precision"] == "bf16"

    def step() -> float:
        batch = [part.to(DEVICE) for part in next(batches)]
        start = clock()
        optimizer.zero_grad()
        with torch.autocast(DEVICE, torch.bfloat16, enabled=narrow):
            loss = loss_of(*batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        return clock() - start

    for _ in range(WARM_UP_STEPS):
        step()
    about = {
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "compute": f"PyTorch {torch.__version__}, {type(network).__name__}, "
        + (torch.cuda.get_device_name() if ON_GPU else f"{torch.get_num_threads()} threads"),
    }
    print(json.dumps(about), file=answers, flush=True)
    for line in sys.stdin:
        forget_peak()  # so that compiling does not count against it
        times = [step() for _ in range(json.loads(line)["steps"])]
        result = {"steps_s": times, "peak_bytes": peak_bytes()}
        result["roof_flops"] = roof(torch.bfloat16 if narrow else torch.float32)
        print(json.dumps(result), file=answers, flush=True)


if __name__ == "__main__":
    main()
