"""Times a deck's training step in proa and in eager PyTorch, by turns on the same cores.

The peer is transformers' T5 at the deck's shapes, so the deck must describe a T5.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import transformers
import yaml

ROUNDS = 3
STEPS = 5


def proa(*arguments: str) -> str:
    program = os.environ.get("PROA", "build/proa")
    return subprocess.check_output([program, *arguments], text=True)


def peer_step(deck: dict[str, Any]) -> tuple[Callable[[], float], int]:
    """Returns a function that takes one step and gives its seconds, and the parameter count."""
    model, vocabulary = deck["model"], deck["bench"]["vocab_size"]
    stack, batch = model["encoder"], model["global_batch_size"]
    config = transformers.T5Config(
        vocab_size=vocabulary,
        d_model=stack["hidden_size"],
        d_ff=stack["ffn_hidden_size"],
        d_kv=stack["hidden_size"] // stack["num_attention_heads"],
        num_heads=stack["num_attention_heads"],
        num_layers=stack["num_layers"],
        num_decoder_layers=model["decoder"]["num_layers"],
        feed_forward_proj={"relu": "relu", "geglu": "gated-gelu"}[stack["activation"]],
        dropout_rate=stack["hidden_dropout"],
        decoder_start_token_id=0,
        use_cache=False,
    )
    network = transformers.T5ForConditionalGeneration(config).train()
    optimizer = torch.optim.AdamW(network.parameters(), lr=model["optim"]["lr"], fused=True)

    def step() -> float:
        source = torch.randint(vocabulary, (batch, model["data"]["seq_length"]))
        target = torch.randint(vocabulary, (batch, model["data"]["seq_length_dec"]))
        start = time.perf_counter()
        optimizer.zero_grad()
        network(input_ids=source, labels=target).loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        return time.perf_counter() - start

    return step, sum(parameter.numel() for parameter in network.parameters())


def main(arguments: list[str]) -> None:
    step, parameters = peer_step(yaml.safe_load(proa("plan", "--composed", *arguments)))
    step()
    ours: list[float] = []
    theirs: list[float] = []
    for _ in range(ROUNDS):
        result = json.loads(proa("bench", "--json", *arguments, f"bench.steps={STEPS}"))
        if result["parameters"] != parameters:
            sys.exit(f"proa has {result['parameters']} parameters, and the peer {parameters}")
        ours += result["steps_s"]
        theirs += [step() for _ in range(STEPS)]

    print(f"proa: {result['compute']}")
    print(f"peer: PyTorch {torch.__version__}, {torch.get_num_threads()} threads")
    for name, times in (("proa", ours), ("eager PyTorch", theirs)):
        seconds = statistics.median(times)
        rate = result["flops_per_step"] / seconds / 1e9
        print(f"{name:<14} {seconds:.3f} s a step, {rate:.0f} GFLOP/s")
    print(f"proa is {statistics.median(theirs) / statistics.median(ours):.2f} times as fast")


if __name__ == "__main__":
    main(sys.argv[1:])
