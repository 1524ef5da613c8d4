"""The recipes that fine-tune a published model run on records of the shapes that they name."""

import json

import pytest

from families import FOLDERS, PAIRS
from harness import ROOT, logged, train

RECIPES = {
    "summarize": ("val_rougeL", lambda a, b: {"source": [a, a], "target": [b, a]}),
    "new-language": ("val_chrf", lambda a, b: {"translation": {"en": a, "yor": f"{b} ọ̀rẹ́"}}),
}


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_trains_and_scores(name, tmp_path):
    score, record = RECIPES[name]
    path = tmp_path / "records.jsonl"
    path.write_text("".join(json.dumps(record(*pair)) + "\n" for pair in PAIRS * 2))
    files = [f"model.data.{part}_ds.file_name={path}" for part in ("train", "validation")]
    model = f"model.restore_from_path={FOLDERS / 'umt5'}"
    log = train(ROOT / "inputs" / f"{name}.yaml", tmp_path / "run", model, *files).stderr
    assert "Without effect" not in log
    assert 0 <= logged(tmp_path / "run", score)[-1] < 100
