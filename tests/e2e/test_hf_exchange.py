"""Tiny models that transformers saved compute the same here, and go back unchanged."""

import json
import shutil

import h5py
import numpy as np
import pytest
import sentencepiece
import tokenizers

from foreign_files import read_safetensors, torch_bytes, write_safetensors
from harness import DATA, ROOT, assert_same_bits, checkpoint, layout, proa, refusal, tensors, train

MODELS = DATA / "exchange"
FAMILIES = ["t5", "t5_v1_1", "mt5", "bart", "bert"]
UNCASED = [
    f"model.tokenizer.vocab_file={MODELS}/bert/vocab.txt",
    "model.tokenizer.type=BertWordPieceLowerCase",
]


def compare(case, source, *overrides, **options):
    rows = proa(
        "compare", MODELS / case, f"model.restore_from_path={source}", *overrides, **options
    )
    return max(float(row.split()[1]) for row in rows.stdout.splitlines()[1:])


def changed(name, folder, change):
    shutil.copytree(MODELS / name, folder)
    weights = read_safetensors(folder / "model.safetensors")
    change(weights)
    write_safetensors(folder / "model.safetensors", weights)
    return folder


@pytest.mark.parametrize("name", [*FAMILIES, "deepspeed"])
@pytest.mark.parametrize("ranks", [1, 4])
def test_logits(name, ranks):
    options = [
        *(layout(1 if name == "deepspeed" else 2, 2) if ranks > 1 else []),
        *(UNCASED if name == "deepspeed" else []),
    ]
    assert 0 < compare(name, MODELS / name, *options, ranks=ranks) < 1e-5


def test_the_comparison_can_fail():
    assert compare("t5", MODELS / "t5_v1_1", status=1) > 0.1


@pytest.mark.parametrize("name", [*FAMILIES, "bert_classifier"])
def test_a_round_trip_keeps_every_bit_and_every_role(name, tmp_path):
    proa("import", MODELS / name, "-o", tmp_path / "first.h5")
    proa("export", tmp_path / "first.h5", "-o", tmp_path / "out")
    proa("import", tmp_path / "out", "-o", tmp_path / "second.h5")
    assert_same_bits(tmp_path / "second.h5", tmp_path / "first.h5")
    with h5py.File(tmp_path / "first.h5") as first, h5py.File(tmp_path / "second.h5") as second:
        assert first["deck"][...].tobytes() == second["deck"][...].tobytes()
        roles = [
            json.loads(file["tokenizer/ids"][...].tobytes()) | {"added": []}
            for file in (first, second)
        ]
        assert roles[0] == roles[1]
    settings = [
        json.loads((folder / "config.json").read_text())
        for folder in (MODELS / name, tmp_path / "out")
    ]
    assert settings[0]["model_type"] == settings[1]["model_type"]


@pytest.mark.parametrize("alias", ["encoder.embed_tokens", "decoder.embed_tokens", "lm_head"])
def test_the_embedding_may_stand_under_any_alias(alias, tmp_path):
    folder = changed(
        "t5", tmp_path / "t5", lambda w: w.update({f"{alias}.weight": w.pop("shared.weight")})
    )
    assert compare("t5", folder) < 1e-5


NORM = "decoder.final_layer_norm.weight"
FAULTS = {
    f"lacks the tensor {NORM}": lambda w: w.pop(NORM),
    "lacks the tensor shared.weight": lambda w: w.pop("shared.weight"),
    f"{NORM} has the shape [15]": lambda w: w.update({NORM: w[NORM][1:]}),
    f"{NORM} has values that are not finite": lambda w: w.update({NORM: w[NORM] * np.nan}),
    "holds lora.weight": lambda w: w.update({"lora.weight": w[NORM]}),
    "encoder.embed_tokens.weight differs from shared": lambda w: w.update(
        {"encoder.embed_tokens.weight": -w["shared.weight"]}
    ),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_faulty_tensor_is_refused_by_name(words, tmp_path):
    assert words in refusal(
        "import", changed("t5", tmp_path / "t5", FAULTS[words]), "-o", tmp_path / "a.h5"
    )
    assert [path.name for path in tmp_path.iterdir()] == ["t5"]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"model_type": "gpt2"}, "model_type is gpt2"),
        ({"dense_act_fn": "mish"}, "activation mish"),
        ({"d_ff": "wide"}, "ffn_hidden_size"),
        ({"eos_token_id": 999}, "eos_token_id"),
    ],
)
def test_a_setting_that_proa_lacks_is_refused(setting, words, tmp_path):
    path = shutil.copytree(MODELS / "t5", tmp_path / "t5") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | setting))
    assert words in refusal("import", path.parent, "-o", tmp_path / "a.h5")


def test_deepspeeds_fused_layers(tmp_path):
    weights = read_safetensors(MODELS / "bert" / "model.safetensors")
    places = {
        "attn_o": "attention.output.dense",
        "attn_n": "attention.output.LayerNorm",
        "norm_": "output.LayerNorm",
    }
    places |= {"inter_": "intermediate.dense", "output_": "output.dense"}
    weights = {
        name.replace("gamma", "weight").replace("beta", "bias"): w for name, w in weights.items()
    }
    for layer in ("bert.encoder.layer.0", "bert.encoder.layer.1"):
        for kind in ("weight", "bias"):
            parts = [
                weights.pop(f"{layer}.attention.self.{part}.{kind}")
                for part in ("query", "key", "value")
            ]
            weights[f"{layer}.attn_qkv{kind[0]}"] = np.concatenate(parts)
            for fused, plain in places.items():
                weights[f"{layer}.{fused}{kind[0]}"] = weights.pop(f"{layer}.{plain}.{kind}")
    (tmp_path / "step7").mkdir()
    (tmp_path / "step7" / "mp_rank_00_model_states.pt").write_bytes(
        torch_bytes({"module": weights})
    )
    (tmp_path / "latest").write_text("step7")
    assert "model.tokenizer.vocab_file=" in refusal("import", tmp_path, "-o", tmp_path / "a.h5")
    proa("import", tmp_path, *UNCASED, "model.num_attention_heads=2", "-o", tmp_path / "a.h5")
    assert compare("bert", tmp_path / "a.h5") < 1e-5


STOCK = ["model.decoder.activation=gelu", "model.decoder.kv_channels=null"]


@pytest.mark.parametrize("splits_words", [True, False])
@pytest.mark.parametrize("kind", ["unigram", "bpe"])
def test_nemos_stock_block_leaves_as_blenderbot_with_its_tokenizer(
    kind, splits_words, translation, tmp_path
):
    sentencepiece.SentencePieceTrainer.train(
        input=DATA / "train.de",
        model_prefix=tmp_path / "pieces",
        vocab_size=340,
        model_type=kind,
        byte_fallback=True,
        split_by_whitespace=splits_words,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    train(
        translation,
        tmp_path / "run",
        *STOCK,
        f"model.encoder_tokenizer.model={tmp_path}/pieces.model",
    )
    log = proa("export", tmp_path / "run", "-o", tmp_path / "out").stderr
    assert "a blenderbot" in log
    assert "subfolder='labels'" in log
    assert "Warning" not in log
    settings = json.loads((tmp_path / "out" / "tokenizer_config.json").read_text())
    assert settings["unk_token"] == "<unk>"
    for_labels = tokenizers.Tokenizer.from_file(str(tmp_path / "out/labels/tokenizer.json"))
    ours = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "pieces.model"))
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "out" / "tokenizer.json"))
    lines = [*(DATA / "train.de").read_text().splitlines()[:40], "  Größe  ﬁn 中文 Ⅻ "]
    for line in lines:
        assert theirs.encode(line).ids == [1, *ours.encode(line), 2]
        assert for_labels.encode(line).ids == [*ours.encode(line), 2]
        assert theirs.decode(ours.encode(line)) == ours.decode(ours.encode(line))
    proa("import", tmp_path / "out", "-o", tmp_path / "back.h5")
    said = [
        proa("translate", path, "--max-length", 6, text="\n".join(lines[:9])).stdout
        for path in (tmp_path / "run", tmp_path / "back.h5")
    ]
    assert said[0] == said[1]


def test_nemos_t5_leaves_with_its_score_scale_in_the_queries(pretraining, tmp_path):
    train(pretraining, tmp_path / "run", "model.tokens_head_bias=false")
    proa("export", tmp_path / "run", "-o", tmp_path / "out")
    ours = tensors(tmp_path / "run" / "checkpoints" / "best.h5", "model")[
        "model/decoder/layers/1/cross_attention/query/weight"
    ]
    theirs = read_safetensors(tmp_path / "out" / "model.safetensors")[
        "decoder.block.1.layer.1.EncDecAttention.q.weight"
    ]
    np.testing.assert_allclose(theirs, ours / 8**0.5, rtol=1e-6)
    for_labels = tokenizers.Tokenizer.from_file(str(tmp_path / "out/labels/tokenizer.json"))
    assert for_labels.encode("a map").tokens[-1] == "</s>"
    assert "is no empty folder" in refusal("export", tmp_path / "run", "-o", tmp_path / "out")


@pytest.mark.parametrize(
    ("deck_name", "setting", "verdict"),
    [
        ("t5", "name=a", "as t5"),
        ("t5", "model.apply_query_key_layer_scaling=true", "apply_query_key_layer_scaling = false"),
        ("t5", "model.decoder.ffn_hidden_size=64", "ffn_hidden_size to be the same"),
        ("perceiver", "name=a", "encoder.arch"),
        ("bert-base", "name=a", "transformer_block_type = post_ln"),
    ],
)
def test_plan_says_whether_a_deck_can_be_exported(deck_name, setting, verdict):
    plan = proa("plan", ROOT / "inputs" / f"{deck_name}.yaml", setting, "--vocab-size", 1000).stdout
    assert verdict in plan.split("export")[1]


def test_what_cannot_be_exported_leaves_nothing(finished_run, tmp_path):
    assert "decoder.activation" in refusal("export", finished_run, "-o", tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_run_from_deepspeed_takes_the_decks_heads():
    options = [f"model.restore_from_path={MODELS}/deepspeed", "model.num_attention_heads=2"]
    assert "2 heads of 8" in proa("plan", ROOT / "inputs" / "glue.yaml", *options, *UNCASED).stdout


def test_no_command_replaces_its_input_or_what_it_did_not_make(finished_run, tmp_path):
    folder, trained = (
        shutil.copytree(MODELS / "t5", tmp_path / "t5"),
        shutil.copy(checkpoint(finished_run), tmp_path),
    )
    model, text = tmp_path / "t5.h5", shutil.copy(DATA / "train.en", tmp_path)
    for _ in range(2):
        proa("import", folder, "-o", model)
    for arguments in (
        ["import", folder, "-o", folder / "model.safetensors"],
        ["import", folder, "-o", trained],
        ["average", model, model, "-o", text],
        ["translate", model, "-i", text, "-o", model],
        ["translate", model, "-i", text, "-o", text],
        ["bench", text, "--trace", text],
    ):
        assert "would replace" in refusal(*arguments)
