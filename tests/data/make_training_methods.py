"""Writes training_methods.json: losses, Muon and a schedule, by PyTorch and transformers."""

import json
import sys

import torch
from torch.nn import functional
from transformers import get_wsd_schedule

TOKENS, VOCABULARY = 4, 7
torch.manual_seed(0)


def drawn(*shape):
    return (2 * torch.randn(shape, dtype=torch.float64)).round(decimals=2)


def divergence(first, second):
    """KL(first || second) for each token."""
    logs = second.log_softmax(-1), first.log_softmax(-1)
    return functional.kl_div(*logs, log_target=True, reduction="none").sum(-1)


def loss_case(z_loss=0.0, r_drop=0.0, weight=0.0, temperature=1.0):
    labels = torch.tensor([3, 0, -1, 6])
    logits = drawn(2 if r_drop else 1, TOKENS, VOCABULARY).requires_grad_()
    teacher = drawn(TOKENS, VOCABULARY)
    losses = 0
    for copy in logits:
        own = functional.cross_entropy(copy, labels, ignore_index=-1, reduction="none")
        own = own + z_loss * copy.logsumexp(-1) ** 2
        taught = temperature**2 * divergence(teacher / temperature, copy / temperature)
        losses = losses + ((1 - weight) * own + weight * taught) / len(logits)
    if r_drop:
        losses = losses + r_drop * (divergence(*logits) + divergence(*logits.flip(0))) / 4
    losses = losses * (labels >= 0)
    losses.sum().backward()
    return {
        "settings": {
            "z_loss": z_loss,
            "r_drop": r_drop,
            "weight": weight,
            "temperature": temperature,
        },
        "labels": labels.tolist(),
        "logits": logits.flatten().tolist(),
        "teacher": teacher.flatten().tolist(),
        "losses": losses.tolist(),
        "gradient": logits.grad.flatten().tolist(),
    }


def muon_case(rows, columns):
    start, gradients = drawn(rows, columns).float(), drawn(6, rows, columns).float()
    weight = start.clone().requires_grad_()
    optimizer = torch.optim.Muon([weight], 0.05, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    for gradient in gradients:
        weight.grad = gradient.clone()
        optimizer.step()
    return {
        "shape": [rows, columns],
        "start": start.double().round(decimals=2).flatten().tolist(),
        "gradients": gradients.double().round(decimals=2).flatten(1).tolist(),
        "end": weight.flatten().tolist(),
    }


def schedule_case(shape):
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], 0.5)
    schedule = get_wsd_schedule(optimizer, 0, 6, 20, decay_type=shape, min_lr_ratio=0.1)
    return {"shape": shape, "rates": [0.5 * schedule.lr_lambdas[0](step) for step in range(20)]}


cases = {
    "losses": [
        loss_case(z_loss=0.05),
        loss_case(r_drop=5.0),
        loss_case(weight=0.7, temperature=2.0),
        loss_case(weight=1.0),
        loss_case(z_loss=0.01, r_drop=2.0, weight=0.4, temperature=0.5),
    ],
    "muon": [muon_case(4, 9), muon_case(9, 4), muon_case(5, 5)],
    "schedules": [schedule_case(shape) for shape in ("linear", "cosine", "1-sqrt")],
}
json.dump(cases, sys.stdout)
