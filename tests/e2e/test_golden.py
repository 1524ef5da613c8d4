"""The model computes what NeMo's does."""

import shutil

import pytest

from harness import DATA, layout, proa, refusal

CASES = sorted(path.name for path in (DATA / "model").iterdir())
MEASURES = {"encoder_output", "logits", "token_loss", "loss", "worst gradient", "all gradients"}


def errors(case, *overrides, **options):
    rows = proa("compare", DATA / "model" / case, *overrides, **options).stdout.splitlines()[1:]
    found = {row[:15].strip(): float(row[15:].split()[0]) for row in rows}
    assert found.keys() == MEASURES
    return found


def test_all_twelve_cases_are_here():
    assert len(CASES) == 12


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("tensor", "pipeline"), [(1, 1), (2, 1), (1, 2)])
def test_fp32(case, tensor, pipeline):
    found = errors(case, *layout(tensor, pipeline), ranks=tensor * pipeline)
    assert max(found.values()) < 5e-5
    assert found["logits"] > 0


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("precision", "ranks"), [("bf16", 1), ("bf16", 4), ("16", 1)])
def test_sixteen_bits(case, precision, ranks):
    placement = layout(2, 2) if ranks == 4 else []
    found = errors(case, f"trainer.precision={precision}", *placement, ranks=ranks)
    assert 1e-3 < found["logits"] < 0.3  # above fp32's error, so the storage really is narrow
    assert found["worst gradient"] < 0.3
    assert found["all gradients"] < 0.08


def test_uneven_replicas_and_micro_batches():
    assert max(errors("perceiver", "model.micro_batch_size=1", ranks=3).values()) < 5e-5


def test_the_wrong_gelu_fails():
    found = errors("mt5_flat", "model.bias_gelu_fusion=true", status=1)
    assert 5e-5 < found["logits"] < 1e-2


@pytest.mark.parametrize(
    ("override", "named"),
    [
        ("model.num_layers=3", "lacks the tensor"),
        ("model.num_layers=1", "no place"),
        ("model.ffn_hidden_size=41", "dense_h_to_4h"),
    ],
)
def test_weights_that_do_not_fit_the_deck_are_named(override, named):
    assert named in refusal("compare", DATA / "model" / "mt5_flat", override)


def test_a_truncated_dump_is_refused(tmp_path):
    case = shutil.copytree(DATA / "model" / "mt5_flat", tmp_path / "case")
    weights = case / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-10])
    assert "truncated" in refusal("compare", case, ranks=2)
