"""Blends and objectives, through the real program."""

import json
import shutil

import numpy as np
import pytest
import yaml

from harness import DATA, ROOT, logged, proa, refusal, train

OBJECTIVES = {
    "whole words": "whole_word_masking:true,respect_document_boundaries:false",
    "prefix": "dataset_type:t5_prefix_lm",
    "ul2": "dataset_type:ul2,seq_length_dec:null",
    "bart": "dataset_type:bart,seq_length_dec:null,delete_mask_prob:0.3",
    "denoising": "dataset_type:denoising,seq_length_dec:null,respect_document_boundaries:false,"
    "denoising:{text_infilling:0.3,sentence_permutation:1,document_rotation:0.5}",
}


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_each_objective_learns_alike_in_two_layouts_and_across_a_stop(
    pretraining, objective, tmp_path
):
    options = [f"model.data={{{OBJECTIVES[objective]}}}"]
    train(pretraining, tmp_path / "one", *options)
    train(pretraining, tmp_path / "many", *options, "trainer.stop_at_step=3", grid=(1, 2, 2))
    proa("train", tmp_path / "many" / "deck.yaml", "trainer.stop_at_step=0", ranks=2)
    np.testing.assert_allclose(
        logged(tmp_path / "many", "loss"), logged(tmp_path / "one", "loss"), atol=1e-5
    )
    first, last = logged(tmp_path / "one", "val_loss")
    assert last < first


def test_raw_text_trains_as_its_prepared_corpus_does_and_nothing_is_written_beside_it(
    pretraining, tmp_path
):
    folder = tmp_path / "text"
    folder.mkdir()
    for language in ("en", "de"):
        (folder / language).write_text("heading\n" + (DATA / f"train.{language}").read_text())
    data = "data_impl:text_mmap,data_impl_kwargs:{header_lines:1}"
    data += f",data_prefix:[7,{folder}/en,3,{folder}/de]"
    train(pretraining, tmp_path / "raw", f"model.data={{{data}}}")
    train(pretraining, tmp_path / "prepared")
    assert logged(tmp_path / "raw", "loss") == logged(tmp_path / "prepared", "loss")
    assert sorted(path.name for path in folder.iterdir()) == ["de", "en"]


def test_the_mapping_form_names_each_use_apart(files, pretraining, tmp_path):
    legacy = DATA / "indexed" / "nemo_lazy_text_document"
    blends = f"{{train:[{files}/en],validation:[1,{files}/de,1,{legacy}],test:[{files}/de]}}"
    result = train(pretraining, tmp_path, f"model.data.data_prefix={blends}")
    assert "model.data.splits_string" in result.stderr
    assert logged(tmp_path, "corpus/en/samples") == [40, 80]
    parts = [logged(tmp_path, f"corpus/{name}/val_loss")[-1] for name in ("de", legacy.name)]
    assert min(parts) < logged(tmp_path, "val_loss")[-1] < max(parts)


def test_new_weights_and_corpora_hold_from_the_resume(files, pretraining, tmp_path):
    for extension in ("bin", "idx"):  # the same content under a new path keeps its cursor
        shutil.copy(files / f"en.{extension}", tmp_path)
    added = DATA / "indexed" / "nemo_u16_text_document"
    train(
        pretraining,
        tmp_path,
        f"model.data.data_prefix=[1,{files}/en,1,{files}/de]",
        "trainer.stop_at_step=5",
    )
    result = train(
        pretraining, tmp_path, f"model.data.data_prefix=[1,{added},2,{tmp_path}/en,1,{files}/de]"
    )
    assert result.stderr.count("is new to this run") == 1
    assert logged(tmp_path, "corpus/en/samples") == [20, 40]
    assert logged(tmp_path, "corpus/de/samples") == [20, 30]
    assert logged(tmp_path, f"corpus/{added.name}/samples") == [10]
    assert 0 < logged(tmp_path, "corpus/en/epochs")[0] < logged(tmp_path, "corpus/en/epochs")[1] < 1


def test_validation_is_the_same_whatever_its_interval_and_restarts(pretraining, tmp_path):
    train(pretraining, tmp_path / "plain", "trainer.max_steps=20")
    options = ["trainer={max_steps:20,val_check_interval:3}"]
    train(pretraining, tmp_path / "broken", *options, "trainer.stop_at_step=7")
    before = (tmp_path / "broken" / "metrics.jsonl").read_text()
    train(pretraining, tmp_path / "broken", *options)
    assert logged(tmp_path / "broken", "val_loss")[-1] == logged(tmp_path / "plain", "val_loss")[-1]
    assert (tmp_path / "broken" / "metrics.jsonl").read_text().startswith(before)


def test_a_thousand_corpora_and_a_late_start_on_read_only_data(files, pretraining, tmp_path):
    blend = []
    for number in range(1000):
        (tmp_path / str(number)).mkdir()
        for extension in ("bin", "idx"):
            (tmp_path / str(number) / f"text.{extension}").symlink_to(files / f"en.{extension}")
        blend += [10 ** (-9 * number / 999), f"{number}/text"]
    before = sorted(tmp_path.rglob("*"))
    options = [pretraining, f"model.data.data_prefix={json.dumps(blend)}"]
    late = proa(
        "bench", *options, "trainer.max_steps=250000000", "--loader", "--json", cwd=tmp_path
    )
    assert json.loads(late.stdout)["tokens_per_s"] > 0
    assert sorted(tmp_path.rglob("*")) == before

    settings = "trainer={max_steps:3,limit_val_batches:0}"
    proa("train", *options, settings, "model.global_batch_size=400", cwd=tmp_path)
    last = json.loads(
        (tmp_path / "nemo_experiments/proa/metrics.jsonl").read_text().splitlines()[-1]
    )
    counts = [last[f"corpus/{number}_text/samples"] for number in range(1000)]
    weights = np.array(blend[::2])
    assert np.abs(counts - 1200 * weights / weights.sum()).max() < 2


def test_plan_shows_shares_epochs_and_samples(pretraining):
    shown = proa("plan", pretraining, "trainer.max_steps=1000", "--samples", 3).stdout
    share, samples, epochs, _ = next(
        line for line in shown.splitlines() if line.endswith("/en")
    ).split()
    assert share == "70.000%"
    assert float(epochs) == pytest.approx(0.7 * 8000 / int(samples), abs=0.01)
    assert shown.count("): <extra_id_0> ") >= 3


def test_permuting_sentences_that_were_never_split_is_refused(pretraining, tmp_path):
    data = (
        "model.data={dataset_type:denoising,seq_length_dec:null,denoising:{sentence_permutation:1}}"
    )
    assert "--split-sentences" in refusal("train", pretraining, data, cwd=tmp_path)


@pytest.fixture(scope="session")
def wordpiece_corpus(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("wordpiece") / "corpus"
    vocabulary = DATA / "tokenizers" / "cased" / "vocab.txt"
    proa("prepare", "-i", DATA / "train.en", "--tokenizer", vocabulary, "-o", prefix)
    return [f"model.tokenizer.vocab_file={vocabulary}", f"model.data.data_prefix=[1.0,{prefix}]"]


@pytest.mark.parametrize("name", ["bart", "ul2", "t5"])
def test_nemos_decks_train_from_nemos_command_line(upstream, wordpiece_corpus, name, tmp_path):
    line = f"""--config-path={upstream}/nemo-1.11/language_modeling/conf
        --config-name=megatron_{name}_config trainer.num_nodes=1 trainer.devices=1
        trainer.max_epochs=null trainer.max_steps=20 trainer.val_check_interval=10
        trainer.accumulate_grad_batches=2 trainer.precision=16 model.micro_batch_size=4
        model.tensor_model_parallel_size=1 model.max_position_embeddings=128 model.seq_length=128
        model.hidden_size=64 model.num_layers=2 model.num_attention_heads=4
        model.init_method_std=0.015 model.data.seq_length=128"""
    proa("train", *line.split(), *wordpiece_corpus, cwd=tmp_path)
    first, last = logged(tmp_path / "nemo_experiments" / f"megatron_{name}", "val_loss")
    assert last < first


@pytest.mark.parametrize("name", ["t5", "ul2", "bart", "perceiver"])
def test_our_decks_make_samples(name):
    prefix = DATA / "indexed" / "nemo_u16_text_sentence"
    options = [f"model.tokenizer.model={DATA}/tiny.model", f"model.data.data_prefix={prefix}"]
    assert (
        "Sample 1"
        in proa("plan", ROOT / "inputs" / f"{name}.yaml", *options, "--samples", 2).stdout
    )


def test_the_published_mt5_deck_learns_all_24_languages(upstream, ntrex, tmp_path):
    deck, pieces = upstream / "mt5-3b" / "model_config.yaml", tmp_path / "pieces.model"
    sizes = ["--vocab-size", 4000, "--coverage", 0.995, "--sample-size", 12000]
    proa("tokenizer", "-i", *ntrex.values(), *sizes, "-o", pieces)
    options = [f"model.tokenizer.model={pieces}", "model.data.splits_string=95,5,0"]
    blend = yaml.safe_load(deck.read_text())["data"]["data_prefix"]
    weights = {}
    for place in range(1, 48, 2):
        language = blend[place].split("mc4_")[1][:2]
        weights[language] = blend[place - 1]
        proa("prepare", "-i", ntrex[language], "--tokenizer", pieces, "-o", tmp_path / language)
        options.append(f"model.data.data_prefix.{place}={tmp_path / language}")
    options += ["model.num_layers=2", "model.hidden_size=64", "model.ffn_hidden_size=128"]
    options += ["model.num_attention_heads=4", "model.kv_channels=16", "model.global_batch_size=48"]
    options += ["model.optim.lr=0.002", "trainer={max_steps:120,val_check_interval:10}"]
    train(deck, tmp_path, *options, "trainer.stop_at_step=10", grid=(2, 1, 1))
    train(deck, tmp_path, *options, "trainer.val_check_interval=120", grid=(2, 1, 1))
    for language, weight in weights.items():
        first, last = logged(tmp_path, f"corpus/{language}/val_loss")
        assert last < first - 0.5, language
        assert abs(logged(tmp_path, f"corpus/{language}/samples")[-1] - 120 * 48 * weight) < 2


def test_raw_json_lines_are_read_as_records(pretraining, tmp_path):
    (tmp_path / "raw.jsonl").write_text('{"text": "The guard"}')
    data = f"data_impl:text_mmap,data_prefix:{tmp_path}/raw.jsonl,dataset_type:bart"
    options = [f"model.data={{{data},seq_length_dec:null}}", "--samples", 1]
    assert proa("plan", pretraining, *options).stdout.endswith("): The guard\n")
