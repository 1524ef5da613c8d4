"""GLUE with BERT's heads and as text to text, XNLI, and aligned text."""

import csv
import json

import numpy as np
import pytest

from glue_files import TASKS, WORDS, as_in_pytorch, as_text, glue_options, rows, write_task
from harness import DATA, ROOT, layout, logged, pair_files, proa, refusal, train

MODELS = DATA / "exchange"
DECK = ROOT / "inputs" / "glue.yaml"
LEARNING = [
    "trainer={max_epochs:12,val_check_interval:1000}",
    "model.optim.lr=0.01",
    "model.global_batch_size=16",
]


def tune(model, task, folder, run, *overrides, **options):
    return train(DECK, run, *glue_options(MODELS / model, task, folder), *overrides, **options)


def scores(run, *overrides, **options):
    return json.loads(proa("evaluate", run, "--json", *overrides, **options).stdout)


@pytest.mark.parametrize("model", ["t5", "bert_classifier"])
@pytest.mark.parametrize("grid", [(1, 1, 1), (2, 2, 1), (1, 1, 3)], ids=str)
def test_twenty_steps_follow_pytorch(model, grid, tmp_path):
    folder = write_task(tmp_path, "MRPC", 160)
    tune(
        model,
        "mrpc",
        folder,
        tmp_path / "run",
        *as_in_pytorch(3e-3),
        "model.micro_batch_size=3",
        grid=grid,
    )
    expected = json.loads((MODELS / "losses.json").read_text())[model]
    assert logged(tmp_path / "run", "loss") == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("task", TASKS)
def test_bert_learns_every_task_and_writes_a_submission(task, tmp_path):
    folder, run = write_task(tmp_path, task, 400), tmp_path / "run"
    assert "new: head/classifier" in tune("bert", task, folder, run, *LEARNING).stderr
    assert logged(run, "val_score")[-1] > 0.85
    header, *body = rows(task, 5, seed=9)
    kept = [header.index(name) for name in TASKS[task][1]]
    table = [
        ["index", *TASKS[task][1]],
        *([str(7 + i), *(row[c] for c in kept)] for i, row in enumerate(body)),
    ]
    names = (
        {"test_matched": "MNLI-m", "test_mismatched": "MNLI-mm"}
        if task == "MNLI"
        else {"test": task}
    )
    for name in names:
        (folder / f"{name}.tsv").write_text(as_text(table))
    assert "--predictions" in refusal("evaluate", run, "--test")
    proa("evaluate", run, "--test", "--predictions", tmp_path / "out")
    for name in names.values():
        first, *lines = (
            line.split("\t") for line in (tmp_path / "out" / f"{name}.tsv").read_text().splitlines()
        )
        assert (first, [line[0] for line in lines]) == (
            ["index", "prediction"],
            ["7", "8", "9", "10", "11"],
        )
        assert all(
            0 <= float(said) <= 5 if task == "STS-B" else said in TASKS[task][3]
            for _, said in lines
        )


@pytest.mark.parametrize("model", ["bert", "t5"])
@pytest.mark.parametrize("count", [101, 2])
def test_each_example_is_scored_once_on_any_ranks(model, count, tmp_path):
    run = tmp_path / "run"
    tune(
        model,
        "mrpc",
        write_task(tmp_path, "MRPC", 400, count),
        run,
        *LEARNING,
        "trainer.max_epochs=3",
    )
    alone = scores(run)
    assert (alone["samples"], alone["score"]) == (count, logged(run, "val_score")[-1])
    assert alone.get("unusable", 0) == 0
    for ranks, placement in ((3, []), (4, layout(2, 2))):
        together = scores(run, *placement, ranks=ranks)
        assert together["loss"] == pytest.approx(alone["loss"], abs=1e-5)
        assert all(together[name] == alone[name] for name in ("samples", "accuracy", "f1"))


def test_regression_scores_are_those_of_its_predictions(tmp_path):
    keys = "model.data.validation_ds"
    options = [
        f"{keys}.write_predictions_to_file=true",
        f"{keys}.output_file_path_prefix={tmp_path}/said",
    ]
    tune("bert", "sts-b", write_task(tmp_path, "STS-B"), tmp_path / "run", *options)
    answers = [json.loads(line) for line in next(tmp_path.glob("said*")).read_text().splitlines()]
    columns = np.array([[answer["pred"], answer["label"]] for answer in answers]).T
    ranks = [[(row < value).sum() + (row == value).sum() / 2 for value in row] for row in columns]
    for name, values in (("pearson", columns), ("spearman", ranks)):
        assert logged(tmp_path / "run", f"val_{name}")[-1] == pytest.approx(
            np.corrcoef(values)[0, 1]
        )


def samples(task, path, count=3, quotes="auto"):
    return proa(
        "plan",
        DECK,
        *glue_options(MODELS / "bart", task, path),
        f"model.data.train_ds={{shuffle:false,max_seq_length:32,quotes:{quotes}}}",
        "model.data.validation_ds=null",
        "--samples",
        count,
    )


def quoting_table():
    table = rows("RTE", 3)
    table[1][1], table[2][1], table[3][1] = '"a, b', 'a "b" c', '"whole"'
    return table


def test_a_spreadsheets_copy_reads_like_the_original(tmp_path):
    (tmp_path / "plain.tsv").write_text(as_text(quoting_table()))
    expected = samples("rte", tmp_path / "plain.tsv").stdout.replace("plain", "saved")
    assert all(text in expected for text in ('"a, b', 'a "b" c', '"whole"'))
    for encoding, quoting in (("utf-8-sig", csv.QUOTE_MINIMAL), ("utf-16", csv.QUOTE_ALL)):
        with (tmp_path / "saved.tsv").open("w", encoding=encoding, newline="") as file:
            csv.writer(file, "excel-tab", quoting=quoting).writerows([*quoting_table(), []])
        assert samples("rte", tmp_path / "saved.tsv").stdout == expected


def test_a_key_says_what_the_quotes_mean(tmp_path):
    table = [["index", "sentence1", "sentence2", "label"]]
    table += [[str(number), '"whole"', "one, two", "entailment"] for number in range(3)]
    (tmp_path / "a.tsv").write_text(as_text(table))
    assert '"whole"' in samples("rte", tmp_path / "a.tsv", quotes="text").stdout
    assert '"whole"' not in samples("rte", tmp_path / "a.tsv", quotes="spreadsheet").stdout
    (tmp_path / "a.tsv").write_text(as_text([*table, ["3", 'a "b', "c", "entailment"]]))
    refused = refusal(
        "plan",
        DECK,
        *glue_options(MODELS / "bart", "rte", tmp_path / "a.tsv"),
        "model.data.train_ds={quotes:spreadsheet,max_seq_length:32}",
        "model.data.validation_ds=null",
        "--samples",
        1,
    )
    assert "a.tsv:5" in refused and "set model.data.train_ds.quotes=text" in refused


def test_columns_go_by_header_and_mnlis_label_is_last(tmp_path):
    table = rows("MNLI", 3)
    (tmp_path / "a.tsv").write_text(as_text(table))
    expected = samples("mnli", tmp_path / "a.tsv").stdout
    table[2][-1:-1] = ["neutral"] * 4
    (tmp_path / "a.tsv").write_text(as_text([[row[9], *row[:9], *row[10:]] for row in table]))
    assert samples("mnli", tmp_path / "a.tsv").stdout == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "index\tsentence1\tsentence2\tlabel\n0\ta\tb\tentailment\n1\ta\n2\ta\tb\tyes\n",
            "2 bad rows: line 3 has 2 fields in place of 4; line 4 has the label",
        ),
        ("index,sentence1,sentence2,label\n0,a,b,entailment\n", "not commas or semicolons"),
        ("sentence\tlabel\na\t1\n", "no column 'sentence1'"),
        ("index\tsentence1\tsentence2\tlabel\n", "no examples"),
    ],
)
def test_a_bad_table_is_refused_with_its_lines(text, words, tmp_path):
    (tmp_path / "train.tsv").write_text(text)
    assert words in refusal(
        "train", DECK, *glue_options(MODELS / "bert", "rte", tmp_path), cwd=tmp_path
    )


def test_qqps_short_rows_are_skipped_and_counted(tmp_path):
    (tmp_path / "a.tsv").write_text(as_text([*rows("QQP", 3), ["9", "broken"]]))
    assert "1 short row" in samples("qqp", tmp_path / "a.tsv").stderr


def test_nemos_own_deck_runs_from_an_archive(upstream, tmp_path):
    deck = upstream / "nemo-1.11/language_modeling/conf/megatron_t5_config_finetune_glue_mnli.yaml"
    folder = write_task(tmp_path, "MNLI")
    options = [
        f"model.restore_from_path={MODELS}/mt5_flat_tp2.nemo",
        "trainer.devices=1",
        "trainer.precision=bf16",
    ]
    options += [
        f"model.data.train_ds.file_path={folder}/train.tsv",
        f"model.data.validation_ds.file_path={folder}/dev_matched.tsv",
    ]
    options += [f"model.data.{part}_ds.max_seq_length=24" for part in ("train", "validation")]
    train(deck, tmp_path / "run", *options)
    assert logged(tmp_path / "run", "val_exact_match") == [0]
    assert "mnli hypothesis" in proa("plan", deck, *options, "--samples", 1).stdout


def test_xnli_is_scored_by_language(tmp_path):
    folder = write_task(tmp_path, "MNLI")
    table = [
        ["language", *row] if i == 0 else [("de", "en", "th")[i % 3], *row]
        for i, row in enumerate(rows("MNLI", 9))
    ]
    (tmp_path / "xnli.tsv").write_text(as_text(table))
    options = [
        f"model.data.validation_ds={{task_name:xnli,file_path:{tmp_path}/xnli.tsv}}",
        "model.eval_languages=[en,th]",
    ]
    tune("mt5", "mnli", folder, tmp_path / "run", *options, "trainer.max_epochs=1")
    assert [(one["name"], one["samples"]) for one in scores(tmp_path / "run")["sets"]] == [
        ("en", 3),
        ("th", 3),
    ]


@pytest.mark.parametrize("model", ["t5", "bart"])
def test_aligned_text(model, tmp_path):
    for side in "ab":
        (tmp_path / side).write_text(
            "".join(f"{WORDS[i % 2 + (side == 'b') * 2]}\n" for i in range(400))
        )
    options = [
        f"model.restore_from_path={MODELS / model}",
        "model.data.train_ds={task_name:null,file_path:null,max_seq_length:24}",
    ]
    for part in ("train", "validation"):
        options += pair_files(f"data.{part}_ds", tmp_path / "a", tmp_path / "b")
    train(DECK, tmp_path / "run", *options, *LEARNING, "name=text")
    assert logged(tmp_path / "run", "val_exact_match") == [1]
    assert proa("translate", tmp_path / "run", text=WORDS[1]).stdout == f"{WORDS[3]}\n"


def test_another_task_gets_a_new_head_and_a_finished_run_says_what_it_ignores(tmp_path):
    mrpc, first = write_task(tmp_path, "MRPC"), tmp_path / "first"
    tune("bert", "mrpc", mrpc, first)
    assert "new:" not in tune(first, "mrpc", mrpc, tmp_path / "again").stderr
    assert (
        "new: head/classifier"
        in tune(first, "rte", write_task(tmp_path, "RTE"), tmp_path / "other").stderr
    )
    assert "Warning" not in tune("bert", "mrpc", mrpc, first).stderr
    assert "model.optim.lr, from" in tune("bert", "mrpc", mrpc, first, "model.optim.lr=1").stderr
    proa("evaluate", first, "--predictions", tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["MRPC-dev.tsv"]
