"""Classifiers and regressors on the user's own table."""

import json

import pytest

from glue_files import WORDS
from harness import DATA, logged, proa, refusal, train
from pair_formats import as_json_lines, as_table

DECK = """
trainer: {max_steps: 150, val_check_interval: 150, log_every_n_steps: 1}
model:
  global_batch_size: 16
  micro_batch_size: 16
  optim: {lr: 0.01}
  data:
    train_ds: {file_name: train.csv, text_fields: review, label_field: verdict, max_seq_length: 24}
    validation_ds: {file_name: train.csv}
"""
CUES = [WORDS[0], WORDS[10], WORDS[20]]
BRIEF = "trainer={max_steps:3,val_check_interval:3}"


def examples(labels):
    """The first word gives the label away."""
    return [
        (f"{CUES[i % len(labels)]} {WORDS[i % 37]}", labels[i % len(labels)]) for i in range(90)
    ]


def tune(folder, labels, *overrides, model="bert", run="run", **options):
    (folder / "deck.yaml").write_text(DECK)
    (folder / "train.csv").write_text(as_table([("review", "verdict"), *examples(labels)]))
    start = f"model.restore_from_path={DATA}/exchange/{model}"
    return train("deck.yaml", folder / run, start, *overrides, cwd=folder, **options).stderr


def test_bert_learns_named_classes_and_predicts_them(tmp_path):
    labels = ["poor", "=good", "so so"]
    assert "the classes are =good, poor, so so" in tune(tmp_path, labels)
    assert logged(tmp_path / "run", "val_accuracy") == [1]

    unlabelled = [{"review": text} for text, _ in examples(labels)]
    (tmp_path / "test.jsonl").write_text(as_json_lines(unlabelled))
    options = ["--test", "model.data.test_ds.file_name=test.jsonl", "--predictions", "out"]
    proa("evaluate", "run", *options, cwd=tmp_path)
    written = (tmp_path / "out" / "predictions.jsonl").read_text().splitlines()
    assert [json.loads(line)["prediction"] for line in written] == labels * 30

    proa("export", "run", "-o", "exported", cwd=tmp_path)
    settings = json.loads((tmp_path / "exported" / "config.json").read_text())
    assert settings["id2label"] == {"0": "=good", "1": "poor", "2": "so so"}


def test_t5_learns_to_write_the_classes(tmp_path):
    tune(tmp_path, ["the", "and"], "trainer={max_steps:300,val_check_interval:300}", model="t5")
    assert logged(tmp_path / "run", "val_accuracy")[-1] > 0.9


def test_labels_are_numbers_however_they_are_spelled(tmp_path):
    assert "the classes are 2, 9, 10" in tune(tmp_path, ["2", "10", "9"], BRIEF, run="a")
    fields = "text_fields:null,label_field:null,src_field:1,tgt_field:2,header:true"
    as_pairs = f"model.data.train_ds={{{fields}}}"
    tune(tmp_path, ["2.0", "1e1", " 9.00"], BRIEF, as_pairs, run="b")
    assert logged(tmp_path / "a", "loss") == logged(tmp_path / "b", "loss")


def test_fractions_are_scores(tmp_path):
    assert "the labels are scores" in tune(tmp_path, ["-0.5", "1", "2.25"])
    assert logged(tmp_path / "run", "val_pearson")[-1] > 0.95


def test_a_run_keeps_its_classes(tmp_path):
    tune(tmp_path, ["a", "b"], BRIEF, "trainer.stop_at_step=1")
    assert "train_ds.labels" in tune(tmp_path, ["a", "c"], BRIEF, status=2)
    tune(tmp_path, ["a", "b"], BRIEF, grid=(1, 1, 2))
    assert len(logged(tmp_path / "run", "loss")) == 3
    (tmp_path / "other.csv").write_text("review,verdict\nthe,a\nthe,c\n")
    other = "model.data.validation_ds.file_name=other.csv"
    assert 'line 3 has the label "c"' in refusal("evaluate", "run", other, cwd=tmp_path)


@pytest.mark.parametrize(
    ("labels", "setting", "cause"),
    [
        (["0,5", "1", "2"], "labels=null", "decimal point"),
        (["0.5", "n/a"], "labels=null", '"n/a" is not a number'),
        (["a", "b", ""], "labels=null", "30 bad rows"),
        (["a"], "labels=null", "1 different value"),
        (["a", "b"], "labels=[a,c]", "one of a, c"),
        (["a", "b"], "regression=true", "a number"),
        (["a", "b"], "label_field=label", 'no column "label"'),
    ],
)
def test_doubtful_labels_are_refused(labels, setting, cause, tmp_path):
    assert cause in tune(tmp_path, labels, f"model.data.train_ds.{setting}", status=2)
