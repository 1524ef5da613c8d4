"""proa-post and its API, on real runs."""

import csv
import io
import os
import shutil
import sys

import h5py
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

from harness import DATA, checkpoint, logged, proa, tensors, train
from proa_post import BadFileError, Checkpoint, Run
from proa_post.plot import curves_figure
from proa_post.weight_plots import weights_figure

HOSTILE = "=_$a_$|<img src=x onerror=document.title='run'>"
UP = "encoder/layers/1/mlp/up/weight"


def post(*arguments, **options):
    return proa("-m", "proa_post", *arguments, program=sys.executable, **options)


@pytest.fixture(scope="module")
def blend(pretraining, tmp_path_factory):
    run = tmp_path_factory.mktemp("post") / "run"
    train(
        pretraining,
        run,
        "model.headscale=true",
        "exp_manager.snapshot_every_n_steps=2",
        f'name="{HOSTILE}"',
    )
    return run.rename(run.with_name(HOSTILE))


def panels_of(figure):
    return {axes.get_title(): axes for axes in figure.axes}


def test_the_api_gives_what_plain_h5py_does(blend):
    run, stored = Run(blend), tensors(checkpoint(blend))
    assert run.metrics["val_loss"].steps.tolist() == [5, 10]
    assert run.metrics["loss"].values.tolist() == logged(blend, "loss")
    last = run.checkpoint()
    assert (last.step, last.settings["model.optim.lr"]) == (10, "0.003")
    assert all((last.weight(name) == stored[f"model/{name}"]).all() for name in last.shapes)
    assert (last.moment("first_moment", UP) == stored[f"optimizer/first_moment/{UP}"]).all()
    assert Checkpoint(next((DATA / "format-1").rglob("step-*.h5"))).shapes


def test_h5dump_opens_a_checkpoint(blend):
    assert "(0): 10" in proa("-a", "step", checkpoint(blend), program="h5dump").stdout
    assert (
        "( 40, 32 )" in proa("-H", "-d", f"/model/{UP}", checkpoint(blend), program="h5dump").stdout
    )


def test_curves_of_a_run_in_progress_beside_another(blend, finished_run, tmp_path):
    run = shutil.copytree(finished_run, tmp_path / "going")
    with (run / "metrics.jsonl").open("a") as log:
        log.write('{"step": 11, "lo')
    shown = panels_of(curves_figure([Run(run), Run(blend)], "tokens"))
    training = shown["loss"].lines[0]
    assert training.get_xydata().T.tolist() == [
        logged(finished_run, name) for name in ("consumed_tokens", "loss")
    ]
    assert HOSTILE in shown["loss"].get_legend().get_texts()[-1].get_text()
    assert [
        line.get_ydata()[-1] for line in shown["share of the samples"].lines[-2:]
    ] == pytest.approx([0.3, 0.7], abs=0.02)
    assert {"validation bleu", "validation loss by corpus", "gradient norm"} <= shown.keys()
    post("plot", run, blend, "--against", "time", "-o", tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_long_series_keeps_its_spike(tmp_path):
    lines = (
        f'{{"step": {step}, "loss": {99 if step == 7777 else 1}}}\n' for step in range(1, 20_001)
    )
    (tmp_path / "metrics.jsonl").write_text("".join(lines))
    (axes,) = curves_figure([Run(tmp_path)]).axes
    assert len(axes.lines[0].get_xdata()) == 1000
    assert axes.get_ylim()[1] > 99


def test_the_weights_figure_shows_numpys_own_numbers(blend):
    saved = Run(blend).saved()
    shown, stored = panels_of(weights_figure(saved)), tensors(saved[-1], "model")
    up = stored[f"model/{UP}"]
    np.testing.assert_allclose(
        shown["encoder: spectra of mlp/up"].lines[1].get_ydata(), np.linalg.svd(up)[1], rtol=1e-4
    )
    norms = shown["encoder: norms"]
    line = norms.lines[[text.get_text() for text in norms.get_legend().get_texts()].index("mlp/up")]
    assert line.get_ydata()[1] == pytest.approx(np.sqrt(np.mean(up**2)))
    assert (
        shown["decoder: relative bias"].images[0].get_array()
        == stored["model/decoder/relative_bias/weight"].T
    ).all()
    assert shown["decoder: head scales"].images[0].get_array().shape == (4, 2)
    steps, moved = shown["encoder: drift"].lines[0].get_data()
    assert list(steps) == [2, 4, 5, 6, 8, 10]
    assert (np.diff(moved) > 0).all()


def test_diff(blend, finished_run):
    assert post("diff", blend, checkpoint(blend)).stdout.count("\n") == 1
    first, second = (tensors(checkpoint(blend, step))[f"model/{UP}"] for step in (5, 10))
    (line,) = (
        line for line in post("diff", checkpoint(blend, 5), blend).stdout.splitlines() if UP in line
    )
    assert f"{np.abs(first - second).max():.2e}" in line
    assert "model.encoder.num_layers: 2 -> 3" in post("diff", blend, finished_run).stdout


def test_a_table_keeps_names_as_text(blend, pretraining):
    other = blend.with_name("other")
    train(pretraining, other, "model.headscale=true", "model.optim.lr=0.5")
    first, second = csv.DictReader(io.StringIO(post("table", blend, other, "--csv").stdout))
    assert (first["run"], first["optim.lr"], second["optim.lr"]) == (f"'{HOSTILE}", "0.003", "0.5")
    assert float(second["val_loss"]) == min(logged(other, "val_loss"))
    assert "$\\|\\<img" in post("table", blend, other).stdout


@pytest.mark.extras
def test_the_report_loads_in_chromium_with_names_as_text(blend, tmp_path):
    post("report", blend, "-o", tmp_path / "page.html")
    options = [
        "--headless",
        f"--user-data-dir={tmp_path}/profile",
        "--disable-background-networking",
        "--dump-dom",
    ]
    page = proa(
        *options,
        *["--no-sandbox"] * (os.getuid() == 0),
        (tmp_path / "page.html").as_uri(),
        program="chromium",
    ).stdout
    assert page.count("<img") == page.count('src="data:image/png') == 2
    assert page.count("&lt;img src=x") >= 3


def test_tensorboard_reads_the_events(finished_run, tmp_path):
    post("tensorboard", finished_run, "-o", tmp_path)
    (file,) = tmp_path.glob("run/events*")
    values = [
        (event.step, one)
        for event in EventFileLoader(str(file)).Load()
        for one in event.summary.value
    ]
    losses = {step: one.tensor.float_val[0] for step, one in values if one.tag == "loss"}
    assert losses == pytest.approx(dict(enumerate(logged(finished_run, "loss"), 1)))
    assert "already has" in post("tensorboard", finished_run, "-o", tmp_path, status=2).stderr


def test_damaged_and_foreign_files_are_named(blend, tmp_path):
    flipped = shutil.copy(checkpoint(blend), tmp_path / "flipped.h5")
    with h5py.File(flipped, "r+") as file:
        file[f"model/{UP}"][3, 3] += 1
    (tmp_path / "cut.h5").write_bytes(flipped.read_bytes()[:5000])
    for path, words in (
        (flipped, f"{UP} does not match"),
        (tmp_path / "cut.h5", "is damaged"),
        (blend / "metrics.h5", "not a proa checkpoint"),
        (tmp_path, "run directory"),
    ):
        assert words in post("weights", path, "-o", tmp_path / "a.png", status=2).stderr
    assert "does not match" in post("diff", blend, flipped, status=2).stderr
    assert not list(tmp_path.glob("a*"))
    (tmp_path / "metrics.jsonl").write_text('{"step": 1, "loss": 2}\n[3]\n')
    with pytest.raises(BadFileError, match="jsonl:2"):
        curves_figure([Run(tmp_path)])
