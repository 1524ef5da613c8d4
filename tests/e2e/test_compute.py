"""The `compute` settings, and running out of memory."""

import resource
import subprocess

import numpy as np
import pytest

from harness import ENVIRONMENT, PROA, checkpoint, command, logged, proa, train


def test_the_portable_kernels_train_the_same_model(pretraining, tmp_path):
    train(pretraining, tmp_path / "fast", "compute.check_kernels=true")
    train(pretraining, tmp_path / "slow", "compute={fast_matmul:false,fused_attention:false}")
    fast, slow = (logged(tmp_path / run, "loss") for run in ("fast", "slow"))
    assert fast != slow
    np.testing.assert_allclose(fast, slow, rtol=0, atol=1e-4)
    assert b"fast_matmul" not in checkpoint(tmp_path / "slow").read_bytes()


def test_gpu_settings_are_listed_as_without_effect_on_a_cpu(pretraining):
    notes = proa("plan", pretraining, "compute.tf32=true", "compute.transport=mpi").stderr
    assert "compute.{tf32, transport}" in notes


@pytest.mark.native
def test_out_of_memory_names_the_rank_the_need_and_the_way_out(pretraining):
    result = subprocess.run(
        command("bench", pretraining, "bench.vocab_size=16000000"),
        capture_output=True,
        text=True,
        env=ENVIRONMENT,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (1 << 29, 1 << 29)),
    )
    assert result.returncode == 1
    for part in ("rank 0 is out of memory", "iB more", "model.micro_batch_size"):
        assert part in result.stderr


def test_no_layout_of_up_to_16_ranks_deadlocks_under_nccls_rules():
    tests = PROA.with_name("proa_tests")
    result = proa("--gtest_filter=ParallelLayouts.NoneDeadlocks*", program=tests, ranks=16)
    layouts = sum(
        n % (t * p) == 0 for n in range(2, 17) for t in range(1, 17) for p in range(1, 17)
    )
    assert f"{layouts} layouts replayed" in result.stdout
