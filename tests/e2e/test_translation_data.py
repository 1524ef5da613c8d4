"""Every way to give pairs, tokenizers and languages."""

import io
import json
import pickle
import shutil
import tarfile

import numpy as np
import pytest

from dictionary import LEARNING, write_sentences
from harness import DATA, checkpoint, logged, pair_files, proa, refusal, tensors, train
from jobs import assert_resumes_exactly

TARRED = DATA / "nmt" / "tarred"
METADATA = f"model.train_ds.metadata_file={TARRED}/metadata.tokens.1024.json"
BATCHED = {"text": "model.train_ds.tokens_in_batch=400", "tarred": METADATA}


@pytest.mark.parametrize("kind", BATCHED)
def test_token_batches_are_the_same_in_any_layout_and_across_a_stop(translation, kind, tmp_path):
    options = [BATCHED[kind], "model.train_ds.batches_per_step=2"]
    assert_resumes_exactly(translation, tmp_path, *options)
    train(translation, tmp_path / "spread", *options, "trainer.max_steps=20", grid=(1, 2, 3))
    assert logged(tmp_path / "spread", "consumed_samples") == logged(
        tmp_path / "whole", "consumed_samples"
    )
    np.testing.assert_allclose(
        logged(tmp_path / "spread", "loss"), logged(tmp_path / "whole", "loss"), atol=1e-4
    )


@pytest.mark.parametrize("ranks", [1, 4])
def test_an_epoch_uses_every_tar_whatever_the_ranks(translation, ranks, tmp_path):
    tars = f"model.train_ds.tar_files={TARRED}/parallel.batches.tokens.1024._OP_0..5_CL_.tar"
    options = [
        "trainer={max_steps:-1,max_epochs:1,val_check_interval:99}",
        "model.train_ds.batches_per_step=4",
    ]
    train(translation, tmp_path, tars, *options, grid=(1, 1, ranks))
    assert len(logged(tmp_path, "loss")) == 9
    assert logged(tmp_path, "consumed_samples")[-1] == 293


def write_tar(path, *members, kind=tarfile.PAX_FORMAT):
    with tarfile.open(path, "w", format=kind) as tar:
        for number, content in enumerate(members):
            header = tarfile.TarInfo("long/" * 30 + f"batch-{number}.pkl")
            header.size = len(content)
            tar.addfile(header, io.BytesIO(content))
    return f"model.train_ds.tar_files={path}"


def batch(rows=300, token=7):
    ids = np.tile([1, token, 2, 200], (rows, 1))
    return {"src": ids, "tgt": ids.copy()}


@pytest.mark.parametrize(
    ("protocol", "kind"),
    [(3, tarfile.GNU_FORMAT), (4, tarfile.PAX_FORMAT), (5, tarfile.PAX_FORMAT)],
)
def test_the_tars_of_any_python_are_read(translation, protocol, kind, tmp_path):
    tars = write_tar(tmp_path / "a.tar", pickle.dumps(batch(), protocol), kind=kind)
    train(translation, tmp_path / "run", tars, "trainer.max_steps=1", "model.micro_batch_size=300")
    assert logged(tmp_path / "run", "consumed_tokens") == [300 * 5]


def test_a_bad_batch_in_mid_run_is_named_after_a_save(translation, tmp_path):
    members = [pickle.dumps(value, 4) for value in (batch(2), batch(2), batch(2, token=999))]
    options = [write_tar(tmp_path / "a.tar", *members), "model.train_ds.shuffle=false"]
    errors = train(translation, tmp_path / "run", *options, grid=(1, 1, 2), status=2).stderr
    assert "a.tar, the batch at byte" in errors
    assert "the tokenizer that the tars were written with" in errors
    assert checkpoint(tmp_path / "run", 2).exists()


@pytest.mark.parametrize(
    ("kept", "cause"), [(5000, "cut short"), (11264, "counts 36 batches"), (None, "No such file")]
)
def test_a_set_that_is_not_whole_is_refused(translation, kept, cause, tmp_path):
    folder = shutil.copytree(TARRED, tmp_path / "set")
    tar = folder / "parallel.batches.tokens.1024.0.tar"
    tar.write_bytes(tar.read_bytes()[:kept]) if kept else tar.unlink()
    assert cause in refusal(
        "train", translation, METADATA.replace(str(TARRED), str(folder)), cwd=tmp_path
    )


def test_prepared_pairs_train_as_their_text_does(translation, files, tmp_path):
    def prepare(*options):
        for side in ("en", "de"):
            proa(
                "prepare",
                "-i",
                DATA / f"train.{side}",
                "--tokenizer",
                files / "tiny.model",
                "-o",
                tmp_path / side,
                *options,
            )

    train(
        translation,
        tmp_path / "text",
        *pair_files("train_ds", DATA / "train.en", DATA / "train.de"),
    )
    prepare("--keep-blank", "--append-eod")
    options = [
        *pair_files("train_ds", tmp_path / "en", tmp_path / "de"),
        "model.train_ds.dataset_type=bin_memmap",
    ]
    train(translation, tmp_path / "binary", *options)
    assert logged(tmp_path / "binary", "loss") == logged(tmp_path / "text", "loss")
    proa(
        "prepare",
        "-i",
        DATA / "train.en",
        "--tokenizer",
        files / "tiny.model",
        "-o",
        tmp_path / "en",
    )
    assert "--keep-blank" in refusal("train", translation, *options, cwd=tmp_path)


@pytest.mark.parametrize(
    ("settings", "share"),
    [
        ("shuffle:true", 16 / 17),
        ("concat_sampling_temperature:2", 4 / 5),
        ("concat_sampling_technique:round-robin", 1 / 2),
        ("concat_sampling_technique:temperature,concat_sampling_probabilities:[0.3,0.7]", 0.3),
        (
            "tokens_in_batch:1,concat_sampling_technique:random,concat_sampling_probabilities:[1,3]",
            0.25,
        ),
    ],
)
def test_corpora_are_mixed_as_asked(translation, settings, share, tmp_path):
    for name, lines in (("large", 160), ("small", 10)):
        (tmp_path / name).write_text(f"the {name}\n" * lines)
    paths = [tmp_path / "large", tmp_path / "small"]
    options = [
        *pair_files("train_ds", paths, paths),
        f"model.train_ds={{{settings},batches_per_step:8}}",
    ]
    train(translation, tmp_path / "run", *options)
    assert logged(tmp_path / "run", "corpus/large/samples")[-1] == pytest.approx(80 * share, abs=1)


def test_two_tokenizers_of_different_sizes(translation, tmp_path):
    write_sentences(tmp_path)
    options = pair_files("train_ds", tmp_path / "train.en", tmp_path / "train.de")
    options += pair_files("validation_ds", tmp_path / "valid.en", tmp_path / "valid.de")
    options += ["model={shared_tokenizer:false,share_token_embeddings:false}", *LEARNING]
    options += [
        "model.encoder_tokenizer={library:yttm,model:null,vocab_size:30}",
        "model.decoder_tokenizer.vocab_size=37",
    ]
    run = tmp_path / "run"
    assert (
        "in place of YouTokenToMe"
        in train(translation, run, *options, "trainer.stop_at_step=3", grid=(2, 2, 1)).stderr
    )
    train(translation, run, *options)
    tables = tensors(checkpoint(run), "model")
    assert [
        len(tables[f"model/{stack}/embedding/words/weight"]) for stack in ("encoder", "decoder")
    ] == [30, 37]
    assert proa("translate", run, text="the old guard").stdout == "der alt Wache\n"
    other = f"model.decoder_tokenizer.model={run}/tokenizer.model"
    assert (
        "model.decoder_tokenizer.model" in train(translation, run, *options, other, status=2).stderr
    )


def test_a_youtokentome_model_travels_in_the_checkpoint(translation, tmp_path):
    assert_resumes_exactly(
        translation,
        tmp_path,
        f"model.encoder_tokenizer={{library:yttm,model:{DATA}/yttm/bpe.model}}",
    )
    assert "yttm, 300 ids" in proa("inspect", tmp_path / "whole").stdout


def train_languages(deck, folder, sources, targets):
    write_sentences(folder)
    pairs = list(zip(*np.broadcast_arrays(sources, targets)))
    options = [
        f"model={{multilingual:true,src_language:{sources},tgt_language:{targets}}}",
        *LEARNING,
    ]
    for section, name in (("train_ds", "train"), ("validation_ds", "valid")):
        options += pair_files(
            section, *([folder / f"{name}.{code}" for code in side] for side in zip(*pairs))
        )
    options += [
        "model.encoder_tokenizer={model:null,vocab_size:80}",
        "trainer={max_steps:600,val_check_interval:600}",
    ]
    train(deck, folder, *options)
    for name in ("val_bleu", "val_loss"):
        each = [logged(folder, f"corpus/{source}-{target}/{name}")[-1] for source, target in pairs]
        assert logged(folder, name)[-1] == pytest.approx(np.mean(each))
    assert logged(folder, "val_bleu")[-1] > 85


def test_many_to_one_needs_no_tag(translation, tmp_path):
    train_languages(translation, tmp_path, ["de", "fr"], "en")
    assert proa("translate", tmp_path, text="der Wache\nle nuit").stdout == "the guard\nthe night\n"


@pytest.mark.parametrize("sources", ["en", ["en", "de"]])
def test_a_tag_chooses_the_language(translation, sources, tmp_path):
    train_languages(translation, tmp_path, sources, ["de", "fr"])
    assert json.loads(proa("inspect", tmp_path, "--json").stdout)["language_tags"] == {
        "de": 80,
        "fr": 81,
    }
    assert (
        proa("translate", tmp_path, "--target-language", "de", text="the guard").stdout
        == "der Wache\n"
    )
    french = "the guard" if sources == "en" else "der Wache"
    assert (
        proa("translate", tmp_path, "--target-language", "fr", text=french).stdout == "le garde\n"
    )
    assert "one of de, fr" in refusal("translate", tmp_path, text="the")
    assert "not cs" in refusal("translate", tmp_path, "--target-language", "cs", text="the")
    assert "en-de: loss" in proa("evaluate", tmp_path).stdout


@pytest.mark.parametrize("kind", ["text_memmap", "text", "tarred"])
def test_nemos_own_deck_trains(upstream, kind, tmp_path):
    options = ["-cp", upstream / "nemo-1.11/machine_translation/conf", "-cn", "aayn_base_megatron"]
    options += ["model.tensor_model_parallel_size=2", f"exp_manager.explicit_log_dir={tmp_path}"]
    options += [
        "trainer={max_steps:30,val_check_interval:30,log_every_n_steps:1,limit_val_batches:1}"
    ]
    options += [
        "model.global_batch_size=16",
        "model.optim.lr=0.01",
        f"model.train_ds.dataset_type={kind}",
    ]
    options += [
        f"model.{stack}={{num_layers:1,hidden_size:32,ffn_hidden_size:64,num_attention_heads:2}}"
        for stack in ("encoder", "decoder")
    ]
    options += pair_files("validation_ds", DATA / "train.en", DATA / "train.de")
    if kind == "tarred":
        options += [
            METADATA,
            *(
                f"model.{stack}_tokenizer.model={DATA}/tiny.model"
                for stack in ("encoder", "decoder")
            ),
        ]
    else:
        options += [
            *pair_files("train_ds", DATA / "train.en", DATA / "train.de"),
            "model.encoder_tokenizer.vocab_size=200",
        ]
    proa("train", *options, ranks=2)
    assert logged(tmp_path, "val_loss")[-1] < logged(tmp_path, "loss")[0] - 0.5
