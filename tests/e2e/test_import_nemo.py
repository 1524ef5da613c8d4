"""NeMo's archives and .ckpt folders, in every split, become the weights that were split."""

import gzip
import io
import os
import re
import tarfile
from collections import OrderedDict

import numpy as np
import pytest
import yaml
from omegaconf import OmegaConf

from foreign_files import read_safetensors, torch_bytes
from harness import DATA, assert_same_bits, layout, logged, proa, refusal, tensors, train

GOLDEN = DATA / "exchange" / "mt5_flat_tp2.nemo"
WEIGHTS = "model_weights.ckpt"


def weights_of(case):
    return read_safetensors(DATA / "model" / case / "weights.safetensors")


def tensor_rank(weights, rank, legacy_order):
    """One of two, by NeMo's rules."""
    own = {}
    for name, whole in weights.items():
        if legacy_order and "key_value" in name:  # its parts follow one another on each rank
            own[name] = np.concatenate(np.split(whole, 6 if "query" in name else 4)[rank::2])
        elif re.search(r"(dense|4h_to_h)\.weight|head_scale", name):
            own[name] = np.split(whole, 2, axis=1)[rank]
        elif re.search(r"word_emb|tokens_head|query|key_value|h_to_4h|mlp.normalization", name):
            own[name] = np.split(whole, 2)[rank]
        else:
            own[name] = whole.copy()
        if "relative_position" in name:  # the other rank's heads have drifted
            np.split(own[name], 2, axis=int(whole.ndim == 2))[1 - rank][...] = 9
    return own


def stages(weights):
    """The encoder on one stage, and the decoder's two layers on one each."""
    second = "decoder.model.layers.1."
    last = {
        n: w
        for n, w in weights.items()
        if re.search(f"{second}|decoder.model.final|tokens_head", n)
    }
    middle = {n: w for n, w in weights.items() if "decoder" in n and n not in last}
    first = {n: w for n, w in weights.items() if n not in last and n not in middle}
    last = {name.replace(second, second.replace("1", "0")): w for name, w in last.items()}
    if "enc_dec_model.tokens_head.weight" not in last:
        last["enc_dec_model.word_embeddings.weight"] = weights[
            "enc_dec_model.encoder_embedding.word_embeddings.weight"
        ]
    return [first, middle, last | {n: w for n, w in middle.items() if "relative_position" in n}]


def rank_folders(case, staged):
    legacy_order = settings_of(case).get("encoder", {}).get("megatron_legacy")
    ranks = [tensor_rank(weights_of(case), rank, legacy_order) for rank in range(2)]
    if not staged:
        return {f"mp_rank_{rank:02}": own for rank, own in enumerate(ranks)}
    return {
        f"tp_rank_{rank:02}_pp_rank_{stage:03}": part
        for rank, own in enumerate(ranks)
        for stage, part in enumerate(stages(own))
    }


def settings_of(case):
    settings = yaml.safe_load((DATA / "model" / case / "config.yaml").read_text())
    tokenizer = {
        "library": "megatron",
        "type": "BertWordPieceCase",
        "vocab_file": "nemo:0a_vocab.txt",
    }
    return settings | {"tokenizer": tokenizer | {"num_sentinel_tokens": 10}}


VOCABULARY = b"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\n"


def write_archive(path, case, folders):
    members = {
        "model_config.yaml": yaml.safe_dump(settings_of(case)).encode(),
        "0a_vocab.txt": VOCABULARY,
    }
    members |= {f"{name}/{WEIGHTS}": torch_bytes(OrderedDict(own)) for name, own in folders.items()}
    with tarfile.open(path, "w", format=tarfile.PAX_FORMAT) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def imported(source, *overrides):
    output = source.parent / f"{source.name}.h5"
    proa("import", source, *overrides, "-o", output)
    return output


def test_the_archive_that_nemo_split_has_exactly_the_unsplit_weights(tmp_path):
    proa("import", GOLDEN, "-o", tmp_path / "split.h5")
    whole = write_archive(tmp_path / "whole.nemo", "mt5_flat", {".": weights_of("mt5_flat")})
    assert_same_bits(tmp_path / "split.h5", imported(whole))
    ours, layer = (
        tensors(tmp_path / "split.h5"),
        "enc_dec_model.enc_dec_model.encoder.model.layers.1",
    )
    fused = weights_of("mt5_flat")[f"{layer}.self_attention.query_key_value.weight"]
    assert (
        ours["model/encoder/layers/1/self_attention/key/weight"]
        == fused.reshape(4, 3, 8, 32)[:, 1].reshape(32, 32)
    ).all()
    proa(
        "compare",
        DATA / "model" / "mt5_flat",
        f"model.restore_from_path={GOLDEN}",
        *layout(2),
        ranks=2,
    )


@pytest.mark.parametrize(
    ("case", "staged"),
    [("pre_ln_gelu", True), ("relative_decoder_cross", True), ("untied_label_smoothing", True)]
    + [
        (case, False)
        for case in ("alibi_kerple", "normformer_headscale", "perceiver", "t5_v1_1_style")
    ],
)
def test_any_split_merges(case, staged, tmp_path):
    weights = weights_of(case)
    whole = write_archive(tmp_path / "whole.nemo", case, {".": weights})
    split = write_archive(tmp_path / "split.nemo", case, rank_folders(case, staged))
    assert_same_bits(imported(split), imported(whole))
    proa("compare", DATA / "model" / case, f"model.restore_from_path={whole}")


def test_a_split_normformer_keeps_its_norm_in_groups_in_any_layout(tmp_path):
    case = "normformer_headscale"
    split = write_archive(tmp_path / "split.nemo", case, rank_folders(case, False))
    arguments = ["compare", DATA / "model" / case, f"model.restore_from_path={split}"]
    errors = [proa(*arguments, *layout(n), ranks=n, status=1).stdout.split()[4] for n in (1, 2)]
    assert float(errors[0]) == pytest.approx(float(errors[1]), rel=1e-2)


def test_gzip_is_unpacked_without_a_trace(tmp_path):
    (tmp_path / "old.nemo").write_bytes(gzip.compress(GOLDEN.read_bytes()))
    proa("import", "old.nemo", "-o", "old.h5", cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["old.h5", "old.nemo"]
    proa("import", GOLDEN, "-o", tmp_path / "new.h5")
    assert_same_bits(tmp_path / "old.h5", tmp_path / "new.h5")


class Command:
    def __init__(self, line):
        self.line = line

    def __reduce__(self):
        return os.system, (self.line,)


def test_lightnings_folder_with_its_pickled_settings_runs_no_code(tmp_path):
    case, folder = "pre_ln_gelu", tmp_path / "checkpoints"
    settings = settings_of(case)
    settings["tokenizer"]["vocab_file"] = str(tmp_path / "vocab.txt")
    (tmp_path / "vocab.txt").write_bytes(VOCABULARY)
    for name, own in rank_folders(case, True).items():
        (folder / name).mkdir(parents=True)
        state = {n.replace("model.", "model.module.", 1): w for n, w in own.items()}
        saved = {
            "state_dict": state | {"linear._extra_state": None},
            "callbacks": Command(f"touch {tmp_path}/ran"),
        }
        (folder / name / "step=5.ckpt").write_bytes(
            torch_bytes(saved | {"hyper_parameters": {"cfg": OmegaConf.create(settings)}})
        )
        (folder / name / "step=9.ckpt").write_bytes(torch_bytes(saved))
    assert "step=5.ckpt, step=9.ckpt" in refusal("import", folder, "-o", tmp_path / "no.h5")
    (tmp_path / "hparams.yaml").write_text(yaml.safe_dump({"cfg": settings}))
    whole = imported(write_archive(tmp_path / "whole.nemo", case, {".": weights_of(case)}))
    for name in ("step=5.ckpt", "step=9.ckpt"):
        assert_same_bits(imported(folder / "tp_rank_01_pp_rank_002" / name), whole)
    assert not (tmp_path / "ran").exists()


BIAS = "enc_dec_model.enc_dec_model.decoder.model.layers.0.mlp.dense_h_to_4h.bias"


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        (BIAS, None, "lacks the tensor"),
        (BIAS, np.zeros(3, np.float32), "has the shape [3]"),
        ("enc_dec_model.adapter", np.zeros(3, np.float32), "no place"),
    ],
)
def test_a_missing_misshapen_or_extra_tensor_is_named(name, value, words, tmp_path):
    folders = rank_folders("pre_ln_gelu", False)
    folders["mp_rank_01"] = {
        n: w for n, w in (folders["mp_rank_01"] | {name: value}).items() if w is not None
    }
    message = refusal(
        "import",
        write_archive(tmp_path / "a.nemo", "pre_ln_gelu", folders),
        "-o",
        tmp_path / "a.h5",
    )
    assert all(part in message for part in (name, words, "mp_rank_01"))
    assert [path.name for path in tmp_path.iterdir()] == ["a.nemo"]


def test_a_cut_archive_and_a_foreign_file_are_refused(tmp_path):
    (tmp_path / "cut.nemo").write_bytes(GOLDEN.read_bytes()[:150_000])
    assert "cut short" in refusal("import", tmp_path / "cut.nemo", "-o", tmp_path / "a.h5")
    assert "holds no model" in refusal("import", DATA / "yttm", "-o", tmp_path / "a.h5")
    assert "downloads nothing" in refusal("import", "google-t5/t5-small", "-o", tmp_path / "a.h5")


def test_translation_starts_from_an_archive_and_resumes_without_it(translation, tmp_path):
    copy = tmp_path / "copy.nemo"
    copy.write_bytes(GOLDEN.read_bytes())
    options = [
        f"model.pretrained_model_path={copy}",
        "model.encoder_tokenizer.model=null",
        "model.seq_length=24",
    ]
    notes = train(translation, tmp_path / "parts", *options, "trainer.stop_at_step=5").stderr
    assert "num_layers, from 3 to 2" in notes
    train(translation, tmp_path / "whole", *options)
    copy.unlink()
    train(translation, tmp_path / "parts", *options)
    assert logged(tmp_path / "parts", "loss") == logged(tmp_path / "whole", "loss")
