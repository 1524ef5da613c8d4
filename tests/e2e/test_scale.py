"""What a large job sends, and what it says of its speed."""

import json

import numpy as np
import pytest

from harness import layout, logged, proa, train


def bytes_a_step(deck, *settings):
    """By the kind of collective, on two ranks."""
    small = "bench={steps:2,warmup_steps:1,vocab_size:500}"
    result = proa("bench", deck, small, *settings, "--profile", "--json", ranks=2)
    return {row["name"]: row["bytes"] for row in json.loads(result.stdout)["profile"]}


def test_bf16_halves_the_tensor_ranks_collectives(pretraining):
    wide, narrow = (
        bytes_a_step(pretraining, *layout(2, 1), f"trainer.precision={one}") for one in (32, "bf16")
    )
    # The loss's few sums for each token stay in fp32, which shows in so narrow a model.
    assert 0.5 <= narrow["sums of tensors"] / wide["sums of tensors"] < 0.52


def test_bf16_halves_the_weight_gather_but_the_gradients_only_if_asked(pretraining):
    gather, reduction = "gathers of parts", "sums of parts"
    wide = bytes_a_step(pretraining)
    narrow = bytes_a_step(pretraining, "trainer.precision=bf16")
    asked = bytes_a_step(pretraining, "trainer.precision=bf16", "model.optim.grad_sync_dtype=bf16")
    assert (narrow[gather], narrow[reduction]) == (wide[gather] / 2, wide[reduction])
    assert asked[reduction] == wide[reduction] / 2


def test_the_log_accounts_for_a_steps_time(pretraining, tmp_path):
    train(pretraining, tmp_path / "one")
    parts = [
        logged(tmp_path / "one", f"{part}_s") for part in ("compute", "communication", "data_wait")
    ]
    steps = np.diff([0, *logged(tmp_path / "one", "elapsed_s")])
    np.testing.assert_allclose(np.sum(parts, axis=0), steps, rtol=1e-6)
    assert not any(parts[1])
    saving = logged(tmp_path / "one", "save_s")
    assert not any(saving[:5])
    assert saving[5] > 0
    train(pretraining, tmp_path / "two", grid=(1, 1, 2))
    assert min(logged(tmp_path / "two", "communication_s")) > 0


@pytest.mark.parametrize("grid", [(1, 1, 1), (2, 1, 2)])
def test_mfu_is_the_models_flops_over_the_peak(translation, grid, tmp_path):
    """Every pair is the same, so that `plan` knows a step's FLOPs."""
    (tmp_path / "text").write_text("A quiet student reads.\n" * 40)
    data = [f"model.train_ds.{side}_file_name={tmp_path}/text" for side in ("src", "tgt")]
    run = tmp_path / "run"
    train(translation, run, *data, "compute.peak_tflops=0.5", "trainer.max_steps=2", grid=grid)
    length = int(logged(run, "consumed_tokens")[0] / 8)
    source, target = (length + 1) // 2, length // 2
    options = [f"model.mean_lengths=[{source},{target}]", "--machine", "h100", "--json"]
    planned = json.loads(proa("plan", translation, *options).stdout)
    flops = planned["simulated_mfu"] * 67e12 * planned["simulated_step_s"]
    parts = [logged(run, f"{part}_s") for part in ("compute", "communication", "data_wait")]
    expected = flops / np.sum(parts, axis=0) / (0.5e12 * np.prod(grid))
    np.testing.assert_allclose(logged(run, "mfu"), expected, rtol=1e-6)
