"""Each of the simulator's checks can fail, and passes the same program without the mistake."""

import pytest

import harness
from simulated import BUILD, FAULT_STATUS, proa

REPORTS = {
    "host-access": "the host touched device memory",
    "stray": "stray access to 128 bytes at offset 128 of a tensor of 252 bytes",
    "after-release": "of a tensor of 0 bytes",
    "misaligned": "misaligned access to 16 bytes",
    "uninitialised": "uninitialised read",
    "shared-stray": "stray access to 4 bytes at offset 260 of 260 bytes of shared memory",
    "shared-unwritten": "uninitialised read at offset 256 of shared memory",
    "early-read": "missing barrier: thread 32 uses offset 0",
    "early-write": "missing barrier: thread 32 uses offset 0",
    "no-warp-barrier": "missing barrier: thread 0 uses offset 4",
    "no-copy-wait": "missing wait for the cp.async",
    "early-exit": "only 63 of a block's 64 threads reach a barrier",
    "stream-race": "missing wait between streams: a read on stream",
    "early-reuse": "missing wait between streams: a write on stream",
    "nccl-unlike-groups": "NCCL would hang: rank",
    "nccl-both-send-first": "NCCL would hang: rank",
    "nccl-crossed-communicators": "NCCL would hang: rank",
    "nccl-absent-peer": "nobody has answered rank 0's message",
    "nccl-early-event": "missing wait between streams",
}


@pytest.mark.parametrize("name", REPORTS)
def test_a_planted_fault(name):
    options = {"program": BUILD / "proa_planted_faults", "ranks": 2 if "nccl" in name else 1}
    if name == "nccl-crossed-communicators":
        # Each of its two communicators has a stream, which is safe only if NCCL orders them.
        unordered = harness.proa(name, "fixed", status=FAULT_STATUS, **options).stderr
        assert "several streams" in unordered
        options["NCCL_LAUNCH_ORDER_IMPLICIT"] = "1"
    harness.proa(name, "fixed", **options)
    if name == "nccl-absent-peer":
        options["PROA_SIMULATED_TIMEOUT"] = "1"
    assert REPORTS[name] in harness.proa(name, "faulty", status=FAULT_STATUS, **options).stderr


@pytest.mark.parametrize(
    ("name", "value", "problem"),
    [
        ("PROA_SIMULATED_ARCH", "8.0", "such as 90"),
        ("PROA_SIMULATED_GPUS", "99999999999", "such as 8"),
        ("PROA_SIMULATED_COVERAGE", "no/folder", "not a folder"),
        ("PROA_SIMULATED_COUNTS", "counts.jsonl", "only `bench` may run"),
    ],
)
def test_a_bad_setting_is_refused(name, value, problem):
    errors = proa("selftest", status=2, **{name: value}).stderr
    assert f"{name} is '{value}'" in errors
    assert problem in errors
