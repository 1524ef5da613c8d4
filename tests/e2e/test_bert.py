"""BERT's pre-training."""

import json

import numpy as np
import pytest

from glue_files import glue_options, write_task
from harness import (
    DATA,
    ROOT,
    assert_same_bits,
    checkpoint,
    grid_name,
    logged,
    proa,
    refusal,
    train,
)

VOCABULARY = DATA / "tokenizers" / "uncased" / "vocab.txt"
DECK = ROOT / "inputs" / "bert-large.yaml"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    lines = (DATA / "train.en").read_text().splitlines()
    documents = [
        json.dumps({"text": ". ".join(lines[i : i + 6]) + "."}) for i in range(0, len(lines), 6)
    ]
    (folder / "text.jsonl").write_text("\n".join(documents))
    proa(
        "prepare",
        "-i",
        folder / "text.jsonl",
        "--tokenizer",
        VOCABULARY,
        "--lower-case",
        "--split-sentences",
        "-o",
        folder / "text",
    )
    return [
        f"model.tokenizer.vocab_file={VOCABULARY}",
        f"model.data={{data_prefix:[{folder}/text],splits_string:'8,2,0'}}",
        "model.encoder={num_layers:4,hidden_size:32,num_attention_heads:4,init_method_std:0.1}",
        "model={global_batch_size:8,micro_batch_size:3,seq_length:48,max_position_embeddings:128}",
        "model.progressive_layer_drop={enabled:true,gamma:0.5}",
        "trainer={max_steps:12,val_check_interval:6,log_every_n_steps:1,precision:32}",
    ]


@pytest.fixture(scope="module")
def alone(tiny, tmp_path_factory):
    run = tmp_path_factory.mktemp("alone")
    train(DECK, run, *tiny, "model.micro_batch_size=8")
    return run


@pytest.mark.parametrize("grid", [(2, 1, 1), (1, 3, 1), (2, 2, 2)], ids=grid_name)
def test_layouts_agree_with_lamb_and_layer_dropping(tiny, alone, grid, tmp_path):
    train(DECK, tmp_path, *tiny, grid=grid)
    for name in ("loss", "val_loss", "grad_norm"):
        np.testing.assert_allclose(logged(tmp_path, name), logged(alone, name), rtol=1e-4)


def test_layers_are_dropped_from_the_second_step_on(tiny, alone, tmp_path):
    train(
        DECK,
        tmp_path,
        *tiny,
        "model.micro_batch_size=8",
        "model.progressive_layer_drop.enabled=false",
    )
    same = np.equal(logged(tmp_path, "loss"), logged(alone, "loss"))
    assert same[0] and not same[1:].any()


def test_a_resume_repeats_bit_for_bit(tiny, alone, tmp_path):
    for stop in (5, 0):
        train(
            DECK,
            tmp_path,
            *tiny,
            "model.micro_batch_size=8",
            f"trainer.stop_at_step={stop or 'null'}",
        )
    assert_same_bits(checkpoint(tmp_path), checkpoint(alone))


def test_the_recipes_schedule(tiny, tmp_path):
    train(DECK, tmp_path, *tiny, "model.optim.sched={warmup_ratio:0.25,decay_steps:2}")
    expected = [
        0.001 + 0.011 * ((t / 3) ** 2 if t < 3 else 0.9 ** ((t - 3) / 2)) for t in range(12)
    ]
    assert logged(tmp_path, "lr") == pytest.approx(expected)


def test_the_second_phase_and_fine_tuning_go_on_from_it(tiny, alone, tmp_path):
    second = [f"model.restore_from_path={alone}", "model.seq_length=96", "trainer.max_steps=2"]
    train(DECK.with_name("bert-large-phase2.yaml"), tmp_path / "second", *tiny, *second)
    assert logged(tmp_path / "second", "loss")[0] < logged(alone, "loss")[0]
    options = glue_options(tmp_path / "second", "rte", write_task(tmp_path, "RTE", 400))
    notes = train(
        DECK.with_name("glue.yaml"),
        tmp_path / "tuned",
        *options,
        "model.optim.lr=3e-3",
        "trainer.max_epochs=8",
    ).stderr
    assert "left out: head, head/next_sentence, head/norm, head/transform" in notes
    assert logged(tmp_path / "tuned", "val_accuracy")[-1] > 0.85
    assert "no decoder" in refusal("translate", alone, text="a")


SETTINGS = {
    "train_batch_size": 8,
    "gradient_clipping": 0.5,
    "wall_clock_breakdown": False,
    "optimizer": {"type": "Lamb", "params": {"lr": 0.011, "max_coeff": 0.3}},
    "fp16": {"enabled": False, "loss_scale": 0},
}


def test_a_deepspeed_file_is_the_same_as_its_keys(tiny, tmp_path):
    (tmp_path / "ds.json").write_text(json.dumps(SETTINGS, indent=2))
    train(DECK, tmp_path / "file", *tiny, f"model.deepspeed_config={tmp_path}/ds.json")
    train(DECK, tmp_path / "keys", *tiny, "trainer.gradient_clip_val=0.5")
    assert_same_bits(checkpoint(tmp_path / "file"), checkpoint(tmp_path / "keys"))


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"train_batch_size": 16}, "train_batch_size = 16"),
        ({"fp16": {"enabled": True}}, "trainer.precision"),
        ({"sparse_attention": {"mode": "fixed"}}, "does not do"),
    ],
)
def test_a_conflict_with_it_is_an_error(tiny, setting, words, tmp_path):
    (tmp_path / "ds.json").write_text(json.dumps(SETTINGS | setting))
    assert words in refusal("plan", DECK, *tiny, f"model.deepspeed_config={tmp_path}/ds.json")
