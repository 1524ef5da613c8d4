"""What `bench`, `--profile` and `selftest` report. No test here depends on a speed."""

import json
import platform
import shutil

import numpy as np
import pytest

from harness import PROA, ROOT, assert_same_bits, checkpoint, layout, logged, proa, train

SMALL = "bench={vocab_size:99,steps:3}"
needs_emulator = pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64"
)


def bench(*arguments, **options):
    return json.loads(proa("bench", *arguments, "--json", **options).stdout)


def test_bench_counts_what_plan_counts(pretraining):
    options = [pretraining, SMALL, *layout(1, 2)]
    result = bench(*options, ranks=2)
    plan = json.loads(proa("plan", *options, "--vocab-size", 99, "--json").stdout)
    assert result["flops_per_step"] == plan["flops_per_step"]
    assert result["step_s"] == np.median(result["steps_s"]) > 0
    assert min(result["roof_flops"], result["peak_bytes"], result["activation_bytes"]) > 0
    assert result["allocations"] == 0


def test_the_profile_accounts_for_every_operation(pretraining):
    result = bench(pretraining, SMALL, *layout(2, 2), "--profile", ranks=4)
    rows = {row["name"]: row for row in result["profile"]}
    assert 4 * sum(row["flops"] for row in rows.values()) == pytest.approx(result["flops_per_step"])
    assert rows["sums of tensors"]["activity"] == "communicating"
    assert rows["sums of tensors"]["bytes"] > 0
    assert rows["pipeline: idle and transfers"]["activity"] == "waiting"
    assert all(0 <= row["seconds"] <= row["most_seconds"] * (1 + 1e-9) for row in rows.values())


def test_a_profile_is_logged_and_changes_nothing(pretraining, tmp_path):
    train(pretraining, tmp_path / "plain", grid=(1, 1, 2))
    train(pretraining, tmp_path / "profiled", "--profile", grid=(1, 1, 2))
    assert_same_bits(checkpoint(tmp_path / "profiled"), checkpoint(tmp_path / "plain"))
    log = (tmp_path / "profiled" / "log.txt").read_text()
    for part in ("matmul: forward", "waiting for data", "waiting for other ranks", "% computing"):
        assert log.count(part) == 1


def test_threads_do_not_change_a_bit(pretraining, tmp_path):
    for threads in "13":
        train(pretraining, tmp_path / threads, OMP_NUM_THREADS=threads, OMP_WAIT_POLICY="passive")
    assert_same_bits(checkpoint(tmp_path / "3"), checkpoint(tmp_path / "1"))


def test_selftest_covers_the_kernels_and_the_transport():
    checks = json.loads(proa("selftest", "--json", ranks=3).stdout)["checks"]
    assert all(check["passed"] for check in checks)
    errors = {check["name"]: check["error"] for check in checks}
    assert errors["matmul, fp32"] > 0  # so two different kernels ran
    assert errors["attention, fp32, heads of 64"] > 0
    assert errors["ring of messages"] == 0


@needs_emulator
@pytest.mark.extras
@pytest.mark.native
@pytest.mark.parametrize(("processor", "level"), [("Nehalem", "baseline"), ("Haswell", "AVX2")])
def test_one_binary_trains_on_older_processors(pretraining, tmp_path, processor, level):
    settings = ["trainer.stop_at_step=2", "trainer.precision=bf16"]
    train(pretraining, tmp_path / "here", *settings)
    arguments = [pretraining, f"exp_manager.explicit_log_dir={tmp_path / 'old'}", *settings]
    result = proa("-cpu", processor, PROA, "train", *arguments, program="qemu-x86_64")
    assert level in result.stderr
    expected = logged(tmp_path / "here", "loss")
    assert logged(tmp_path / "old", "loss") == pytest.approx(expected, rel=1e-3)
    assert len(expected) == 2


@pytest.mark.parametrize(
    ("name", "gigaflops"), [("t5-small", 220), ("nmt-deep-shallow", 167), ("mt5-3b-slice", 478)]
)
def test_the_workloads_have_their_published_sizes(name, gigaflops):
    plan = json.loads(proa("plan", ROOT / "inputs" / "bench" / f"{name}.yaml", "--json").stdout)
    assert round(plan["flops_per_step"] / 1e9) == gigaflops


def test_the_composed_deck_prints_as_json_for_the_peer():
    deck = ROOT / "inputs" / "bench" / "mt5-3b-slice.yaml"
    model = json.loads(proa("plan", deck, "--composed", "--json").stdout)["model"]
    assert model["decoder"]["hidden_size"] == 2048
    assert model["decoder"]["bias"] is False
    assert model["optim"] == {"name": "fused_adam", "lr": 1e-4, "weight_decay": 0.01}
