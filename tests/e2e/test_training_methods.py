"""Muon, the weight average, R-Drop and z-loss keep the promises on layout and resuming."""

import numpy as np
import pytest

from harness import checkpoint, grid_name, logged, proa, refusal, tensors, train
from jobs import assert_resumes_exactly

AVERAGE = "exp_manager.ema.enable=true"
METHODS = [
    AVERAGE,
    "model={r_drop:3,z_loss:0.01}",
    "model.optim={name:muon,sched:{name:WarmupStableDecay,cooldown_steps:4}}",
    "model.train_ds.noise={upper_case:0.2,title_case:0.2,typos:0.3,drop_final_punctuation:0.5}",
    "model.encoder_tokenizer={model:null,vocab_size:150,bpe_dropout:0.1}",
    "model.decoder_tokenizer.bpe_dropout=0.1",
]


@pytest.fixture(scope="module")
def one_rank(translation, tmp_path_factory):
    run = tmp_path_factory.mktemp("methods")
    train(translation, run, *METHODS, "model.micro_batch_size=8")
    return run


@pytest.mark.parametrize(
    ("grid", "savings"),
    [
        ((2, 1, 1), ["model={sequence_parallel:true,loss_chunk_tokens:7}"]),
        ((1, 2, 1), ["model.virtual_pipeline_model_parallel_size=2"]),
        ((1, 1, 3), ["model.optim.sharded=false"]),
        ((2, 2, 2), ["model.optim.sharded_gradients=true", "model.pipeline_schedule=zero_bubble"]),
    ],
    ids=lambda value: grid_name(value) if isinstance(value, tuple) else "",
)
def test_a_layout_agrees_with_one_rank(translation, one_rank, grid, savings, tmp_path):
    train(translation, tmp_path, *METHODS, *savings, "model.micro_batch_size=3", grid=grid)
    for name in ("loss", "val_loss"):
        np.testing.assert_allclose(
            logged(tmp_path, name), logged(one_rank, name), rtol=0, atol=1e-4
        )
    assert logged(tmp_path, "consumed_tokens") == logged(one_rank, "consumed_tokens")


@pytest.mark.parametrize("precision", ["32", "bf16"])
def test_a_stopped_run_continues_bit_for_bit(translation, precision, tmp_path):
    options = [*METHODS, f"trainer.precision={precision}"]
    assert_resumes_exactly(translation, tmp_path, *options, grid=(1, 1, 2))


def test_a_run_continues_in_another_layout(translation, one_rank, tmp_path):
    train(translation, tmp_path, *METHODS, "trainer.stop_at_step=4", grid=(2, 1, 1))
    train(translation, tmp_path, *METHODS, grid=(1, 1, 2))
    for name in ("loss", "val_loss"):
        np.testing.assert_allclose(
            logged(tmp_path, name), logged(one_rank, name), rtol=0, atol=1e-4
        )


def test_muon_takes_only_the_matrices_of_the_layers(one_rank):
    state = tensors(checkpoint(one_rank), "optimizer")
    by_muon = {name.split("/", 2)[2] for name in state if "/momentum/" in name}
    by_adamw = {name.split("/", 2)[2] for name in state if "/first_moment/" in name}
    weights = {name[6:]: value for name, value in tensors(checkpoint(one_rank), "model").items()}
    assert by_muon == {name for name in weights if "/layers/" in name and weights[name].ndim == 2}
    assert by_adamw == weights.keys() - by_muon


def test_the_average_is_validated_and_stored_and_leaves_training_alone(translation, tmp_path):
    plain, averaged = tmp_path / "plain", tmp_path / "averaged"
    every_step = ["trainer.val_check_interval=1", "model.freeze=[encoder/layers/0]"]
    train(translation, plain, *every_step)
    train(translation, averaged, *every_step, AVERAGE, "exp_manager.ema.decay=0.35")
    assert logged(averaged, "loss") == logged(plain, "loss")

    expected = {}
    for step in range(1, 11):
        gain = max(0.65, 9 / (step + 8))
        for name, weight in tensors(checkpoint(plain, step), "model").items():
            expected[name] = (1 - gain) * expected.get(name, 0) + gain * weight.astype(float)
    for name, weight in tensors(checkpoint(averaged), "model").items():
        np.testing.assert_allclose(weight, expected[name], atol=1e-6, err_msg=name)

    report = proa("evaluate", checkpoint(averaged), "--json").stdout
    assert f"{logged(averaged, 'val_loss')[-1]:.7f}"[:6] in report
    assert abs(logged(averaged, "val_loss")[-1] - logged(plain, "val_loss")[-1]) > 1e-3


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["model.optim.sched={name:WarmupStableDecay,cooldown_steps:9}"], "9 of cooldown"),
        (["model.optim.sched={cooldown_steps:2,cooldown_ratio:0.1}"], "both cooldown_steps"),
        ([AVERAGE, "exp_manager.ema.every_n_steps=4"], "every_n_steps"),
    ],
)
def test_bad_settings_are_refused(translation, overrides, words, tmp_path):
    run = f"exp_manager.explicit_log_dir={tmp_path}"
    assert words in refusal("train", translation, run, *overrides)
