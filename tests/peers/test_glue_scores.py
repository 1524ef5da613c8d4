"""Every task runs from its official files, and is scored as scikit-learn and SciPy score it."""

import json

import pytest
from scipy import stats
from sklearn import metrics

from glue_files import TASKS, glue_options
from harness import DATA, ROOT, proa, train

SCORERS = {
    "accuracy": metrics.accuracy_score,
    "f1": metrics.f1_score,
    "matthews": metrics.matthews_corrcoef,
    "pearson": lambda truth, guess: stats.pearsonr(truth, guess)[0],
    "spearman": lambda truth, guess: stats.spearmanr(truth, guess)[0],
}


def count_rows(path):
    return len(path.read_bytes().strip().split(b"\n")) - (path.parent.name != "CoLA")


@pytest.mark.parametrize("task", TASKS)
def test_rows_and_scores(task, glue, tmp_path):
    options = glue_options(DATA / "exchange" / "bert", task, glue / task)
    options += [
        "trainer.max_steps=150",
        "model.optim.lr=3e-3",
        "model.data.validation_ds.write_predictions_to_file=true",
    ]
    options += [f"model.data.validation_ds.output_file_path_prefix={tmp_path}/said"]
    notes = train(ROOT / "inputs" / "glue.yaml", tmp_path / "run", *options).stderr
    assert f"{count_rows(glue / task / 'train.tsv'):,} examples" in notes
    sets = json.loads(proa("evaluate", tmp_path / "run", "--json").stdout)["sets"]
    tables = sorted((glue / task).glob("dev*.tsv"))
    assert [one["samples"] for one in sets] == [count_rows(path) for path in tables]
    for scores, path in zip(sets, sorted(tmp_path.glob("said*")), strict=True):
        answers = [json.loads(line) for line in path.read_bytes().splitlines()]
        truth, guess = ([answer[key] for answer in answers] for key in ("label", "pred"))
        print(task, count_rows(glue / task / "train.tsv"), scores)
        assert scores.keys() & SCORERS.keys()
        for name in scores.keys() & SCORERS.keys():
            assert scores[name] == pytest.approx(SCORERS[name](truth, guess), abs=1e-9)
