"""The layout does not change the run."""

import itertools
import re

import numpy as np
import pytest

from harness import PROA, assert_same_bits, checkpoint, grid_name, logged, proa, tensors, train
from jobs import assert_resumes_exactly

# Every layout of up to four ranks, then larger products of tensor 2, pipeline 2 or 4 and data 3.
SMALL = [grid for grid in itertools.product(range(1, 5), repeat=3) if 1 < np.prod(grid) <= 4]
GRIDS = [grid for grid in SMALL if grid[0] != 3]
GRIDS += [(2, 1, 3), (1, 2, 3), (2, 4, 1), (2, 2, 3), (1, 4, 3)]
# A checkpoint after step 1, whose first moments are that step's clipped gradients, over ten.
SETTINGS = ["trainer.val_check_interval=10"]


def first_step_and_the_rest(deck, run, *overrides, grid=(1, 1, 1)):
    train(deck, run, *SETTINGS, *overrides, "trainer.stop_at_step=1", grid=grid)
    train(deck, run, *SETTINGS, *overrides, grid=grid)
    return run


@pytest.fixture(scope="session")
def one_rank(deck, tmp_path_factory):
    return first_step_and_the_rest(deck, tmp_path_factory.mktemp("one"), "model.micro_batch_size=8")


def assert_agrees(run, reference):
    gradients = tensors(checkpoint(run, 1), "optimizer/first_moment")
    for name, expected in tensors(checkpoint(reference, 1), "optimizer/first_moment").items():
        assert np.abs(gradients[name] - expected).max() <= 5e-5 * np.abs(expected).max(), name
    for name in ("loss", "val_loss"):
        np.testing.assert_allclose(logged(run, name), logged(reference, name), rtol=0, atol=1e-4)
    np.testing.assert_allclose(logged(run, "grad_norm"), logged(reference, "grad_norm"), rtol=1e-5)
    for name in ("consumed_tokens", "val_bleu"):
        assert logged(run, name) == logged(reference, name)


def test_the_reference_is_clipped_and_learns(one_rank):
    assert min(logged(one_rank, "grad_norm")) > 0.3
    losses = logged(one_rank, "loss")
    assert len(losses) == 10
    assert losses[-1] < losses[0] - 0.2


@pytest.mark.parametrize("grid", GRIDS, ids=grid_name)
def test_a_layout_agrees_with_one_rank(deck, one_rank, grid, tmp_path):
    # A batch of 8 in micro-batches of 3 gives a pipeline of 4 fewer micro-batches than stages.
    run = first_step_and_the_rest(deck, tmp_path, "model.micro_batch_size=3", grid=grid)
    assert_agrees(run, one_rank)


SAVINGS = [
    "model={pipeline_schedule:zero_bubble,sequence_parallel:true,loss_chunk_tokens:7}",
    "model.encoder.activations_checkpoint_method=block",
    "model.decoder.activations_checkpoint_granularity=selective",
    "model.optim={sharded_gradients:true,bucket_cap_mb:0.02}",
]
INTERLEAVED = "model.virtual_pipeline_model_parallel_size=2"


@pytest.mark.parametrize("grid", [(1, 1, 1), (2, 3, 1), (2, 4, 4)], ids=grid_name)
def test_every_saving_agrees_with_one_rank(deck, one_rank, grid, tmp_path):
    run = first_step_and_the_rest(deck, tmp_path, *SAVINGS, "model.micro_batch_size=1", grid=grid)
    assert_agrees(run, one_rank)


@pytest.mark.parametrize("optimizer", ["adamw", "lamb", "adafactor"])
def test_with_every_saving_a_resume_repeats_bit_for_bit(pretraining, optimizer, tmp_path):
    options = [*SAVINGS, f"model.optim.name={optimizer}", "trainer.max_steps=4"]
    train(pretraining, tmp_path / "whole", *options, grid=(2, 2, 2))
    for stop in (2, 0):
        train(
            pretraining,
            tmp_path / "parts",
            *options,
            f"trainer.stop_at_step={stop}",
            grid=(2, 2, 2),
        )
    assert_same_bits(checkpoint(tmp_path / "parts"), checkpoint(tmp_path / "whole"))


@pytest.mark.parametrize(
    ("grid", "savings"), [((1, 2, 1), []), ((1, 3, 1), SAVINGS), ((2, 2, 3), SAVINGS)], ids=str
)
def test_an_interleaved_pipeline_agrees_with_one_rank(deck, one_rank, grid, savings, tmp_path):
    options = [INTERLEAVED, *savings, "model.micro_batch_size=1"]
    assert_agrees(first_step_and_the_rest(deck, tmp_path, *options, grid=grid), one_rank)
    first_stage = (tmp_path / "log.txt").read_text().split("stage 0")[1].split("stage 1")[0]
    assert first_stage.count("blocks") == 2


@pytest.mark.parametrize("gradients", ["{sharded_gradients:true}", "{grad_sync_dtype:bf16}"])
def test_interleaved_bf16_training_resumes_bit_for_bit(pretraining, gradients, tmp_path):
    options = [INTERLEAVED, "trainer.precision=bf16", f"model.optim={gradients}"]
    assert_resumes_exactly(pretraining, tmp_path, *options, grid=(2, 2, 2))


def test_transfers_also_finish_without_the_progress_thread(deck, one_rank, tmp_path):
    options = [INTERLEAVED, *SAVINGS, "compute.progress_thread=false"]
    assert_agrees(first_step_and_the_rest(deck, tmp_path, *options, grid=(1, 2, 2)), one_rank)
    assert "no progress thread" in (tmp_path / "log.txt").read_text()


def test_64_ranks_train_and_save_and_6_go_on(pretraining, tmp_path):
    options = ["model.global_batch_size=16", "trainer={max_steps:4,limit_val_batches:1}"]
    train(pretraining, tmp_path / "one", *options)
    run, half = tmp_path / "many", "trainer.stop_at_step=2"
    train(pretraining, run, *options, INTERLEAVED, half, grid=(2, 4, 8))
    assert "Continuing from" in train(pretraining, run, *options, grid=(1, 3, 2)).stderr
    for name in ("loss", "val_loss"):
        np.testing.assert_allclose(logged(run, name), logged(tmp_path / "one", name), atol=1e-5)


def test_nemos_split_rank_agrees_and_cuts_between_the_stacks(deck, one_rank, tmp_path):
    split = "model.pipeline_model_parallel_split_rank=1"
    assert_agrees(first_step_and_the_rest(deck, tmp_path, split, grid=(1, 3, 1)), one_rank)
    assert "encoder/embedding to encoder/final_norm" in (tmp_path / "log.txt").read_text()


def test_threads_agree_and_repeat_bit_for_bit(deck, one_rank, tmp_path):
    for name in ("a", "b"):
        train(deck, tmp_path / name, OMP_NUM_THREADS="3")
    assert logged(tmp_path / "a", "loss") == logged(tmp_path / "b", "loss")
    np.testing.assert_allclose(logged(tmp_path / "a", "loss"), logged(one_rank, "loss"), atol=1e-5)


def test_another_seed_is_another_run(deck, one_rank, tmp_path):
    train(deck, tmp_path, "model.seed=1")
    assert logged(tmp_path, "consumed_tokens") != logged(one_rank, "consumed_tokens")


@pytest.mark.needs_unit_tests
@pytest.mark.parametrize("ranks", [4, 6])
def test_the_parallel_unit_tests(ranks):
    result = proa(
        "--gtest_brief=1", "--gtest_color=no", program=PROA.with_name("proa_tests"), ranks=ranks
    )
    # A filter that matched nothing would pass too.
    assert len(re.findall(r"\[  PASSED  \] [1-9]\d* tests", result.stdout)) == ranks
