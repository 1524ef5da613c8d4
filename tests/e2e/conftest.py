import gzip
import os
from pathlib import Path

import pytest

from dictionary import LEARNING, write_sentences
from harness import DATA, pair_files, proa, train

MODEL = """
trainer:
  max_steps: 10
  log_every_n_steps: 1
  val_check_interval: 5
  gradient_clip_val: 0.3
exp_manager:
  checkpoint_callback_params: {save_top_k: -1}
model:
  global_batch_size: 8
  micro_batch_size: 2
  seq_length: 40
  label_smoothing: 0.1
  make_vocab_size_divisible_by: 1
  optim: {lr: 0.003, weight_decay: 0.01, sched: {name: WarmupAnnealing, warmup_steps: 2}}
"""

TRANSLATION = """
  max_generation_delta: 2
  encoder: &stack {num_layers: 3, hidden_size: 32, num_attention_heads: 4, ffn_hidden_size: 46,
                   init_method_std: 0.1, ffn_dropout: 0.1}
  decoder: {<<: *stack, num_layers: 1, num_attention_heads: 8, kv_channels: 6, activation: geglu}
  encoder_tokenizer: {model: "${files}/tiny.model"}
  train_ds: {src_file_name: "${files}/train.en", tgt_file_name: "${files}/train.de.gz"}
  validation_ds: {src_file_name: "${files}/valid.en", tgt_file_name: "${files}/valid.de"}
"""

PRETRAINING = """
  share_decoder_tokens_head_embeddings: false
  encoder: &stack {num_layers: 2, hidden_size: 32, num_attention_heads: 4, ffn_hidden_size: 40,
                   init_method_std: 0.1, ffn_dropout: 0.1, normalization: rmsnorm, bias: false,
                   activation: geglu, position_embedding_type: relative,
                   apply_query_key_layer_scaling: false}
  decoder: *stack
  tokenizer: {model: "${files}/tiny.model", num_sentinel_tokens: 8}
  data:
    data_prefix: [0.7, "${files}/en", 0.3, "${files}/de"]
    splits_string: 97,3,0
    seq_length_dec: 16
"""


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    (folder / "tiny.model").write_bytes((DATA / "tiny.model").read_bytes())
    for language in ("en", "de"):
        text = DATA / f"train.{language}"
        lines = text.read_bytes().splitlines(keepends=True)
        (folder / f"train.{language}").write_bytes(b"".join(lines[11:]))
        (folder / f"valid.{language}").write_bytes(b"".join(lines[:11]))
        proa("prepare", "-i", text, "--tokenizer", DATA / "tiny.model", "-o", folder / language)
    (folder / "train.de.gz").write_bytes(gzip.compress((folder / "train.de").read_bytes()))
    for name, task in (("translation", TRANSLATION), ("pretraining", PRETRAINING)):
        (folder / f"{name}.yaml").write_text(f"files: {folder}{MODEL}{task}")
    return folder


@pytest.fixture(scope="session")
def translation(files):
    return files / "translation.yaml"


@pytest.fixture(scope="session")
def pretraining(files):
    return files / "pretraining.yaml"


@pytest.fixture(scope="session", params=["translation", "pretraining"])
def deck(request, files):
    return files / f"{request.param}.yaml"


@pytest.fixture(scope="session")
def finished_run(translation, tmp_path_factory):
    """Ten steps of translation. Tests only read it."""
    run = tmp_path_factory.mktemp("finished") / "run"
    train(translation, run)
    return run


@pytest.fixture(scope="session")
def dictionary_run(translation, tmp_path_factory):
    """A model that has learned to translate word by word, with its text beside it."""
    run = tmp_path_factory.mktemp("dictionary")
    write_sentences(run)
    options = pair_files("train_ds", run / "train.en", run / "train.de")
    options += pair_files("validation_ds", run / "valid.en", run / "valid.de")
    train(
        translation, run, *options, *LEARNING, "model.encoder_tokenizer={model:null,vocab_size:55}"
    )
    return run


@pytest.fixture(scope="session")
def upstream():
    folder = os.environ.get("PROA_UPSTREAM_DECKS")
    if not folder:
        pytest.skip("PROA_UPSTREAM_DECKS does not name a folder of NeMo's own decks")
    return Path(folder)


@pytest.fixture(scope="session")
def ntrex():
    """The files by language."""
    folder = os.environ.get("PROA_NTREX")
    if not folder:
        pytest.skip("PROA_NTREX does not name a folder of NTREX's text")
    paths = {path.name.split(".")[1]: path for path in sorted(Path(folder).glob("*.gz"))}
    assert len(paths) == 24
    return paths
