"""Launches programs on the simulated GPU. `harness.PROA` is the CPU build, to compare with."""

import os
from pathlib import Path

import harness
from harness import ROOT

BUILD = Path(os.environ.get("PROA_CUDA_BUILD", ROOT / "build-cuda"))
SIMULATED = BUILD / "proa-simulated"
FAULT_STATUS = 99

# The start-up check repeats part of the self-test, which takes a simulated GPU a while.
NO_START_UP_CHECK = "compute.check_kernels=false"


def proa(*arguments, **options):
    return harness.proa(*arguments, program=SIMULATED, **options)


def train(deck, run, *overrides, **options):
    return harness.train(deck, run, NO_START_UP_CHECK, *overrides, program=SIMULATED, **options)
