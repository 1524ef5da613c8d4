"""Writes optimizers.json: where outside optimisers take small tensors in twenty steps."""

import json
import sys

import jax
import numpy as np
import optax
import torch
import transformers
from transformers.optimization import Adafactor

STEPS, RATE, DECAY = 20, 0.02, 0.1
jax.config.update("jax_enable_x64", True)
generator = np.random.default_rng(1)


def tensor(name, shape, decays, spread):
    size = int(np.prod(shape))
    scales = generator.uniform(0.05, 2, (STEPS, 1))
    return {
        "name": name,
        "shape": shape,
        "decays": decays,
        "start": np.round(spread * generator.normal(size=size), 3).tolist(),
        "gradients": np.round(scales * generator.normal(size=(STEPS, size)), 3).tolist(),
    }


TENSORS = [
    tensor("matrix", [3, 5], True, 1),
    tensor("vector", [4], False, 0.5),
    tensor("zeros", [3], False, 0),
]


def with_torch(make):
    weights = [torch.tensor(t["start"]).reshape(t["shape"]).requires_grad_() for t in TENSORS]
    optimizer = make(
        [{"params": [w], "weight_decay": DECAY * t["decays"]} for w, t in zip(weights, TENSORS)]
    )
    for step in range(STEPS):
        for weight, source in zip(weights, TENSORS):
            weight.grad = torch.tensor(source["gradients"][step]).reshape(weight.shape)
        optimizer.step()
    return [weight.flatten().tolist() for weight in weights]


def with_optax_lamb():
    optimizer = optax.lamb(RATE, eps=1e-8, weight_decay=DECAY, mask=[t["decays"] for t in TENSORS])
    weights = [np.array(t["start"]) for t in TENSORS]
    state = optimizer.init(weights)
    for step in range(STEPS):
        gradients = [np.array(t["gradients"][step]) for t in TENSORS]
        updates, state = optimizer.update(gradients, state, weights)
        weights = optax.apply_updates(weights, updates)
    return [weight.tolist() for weight in weights]


def case(source, settings, ends):
    overrides = [f"model.optim={{lr:{RATE},weight_decay:{DECAY},{settings}}}"]
    return {"source": source, "overrides": overrides, "ends": ends}


cases = [
    case(
        f"PyTorch {torch.__version__} AdamW",
        "name:adamw",
        with_torch(lambda groups: torch.optim.AdamW(groups, lr=RATE)),
    ),
    case(f"Optax {optax.__version__} lamb", "name:lamb,min_coeff:0", with_optax_lamb()),
]
for scaled in (True, False):
    ends = with_torch(
        lambda groups, s=scaled: Adafactor(groups, lr=RATE, relative_step=False, scale_parameter=s)
    )
    source = f"transformers {transformers.__version__} Adafactor"
    cases.append(case(source, f"name:adafactor,scale_parameter:{scaled}", ends))
json.dump({"tensors": TENSORS, "cases": cases}, sys.stdout)
