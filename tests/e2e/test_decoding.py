"""proa translate."""

import gzip
import json
import select
import subprocess

import numpy as np
import pytest

from harness import ENVIRONMENT, TIMEOUT, command, grid_name, layout, proa, refusal, train


def records(*arguments, **options):
    return [
        json.loads(line) for line in proa("translate", *arguments, **options).stdout.splitlines()
    ]


@pytest.fixture(scope="module")
def awkward(dictionary_run):
    """1,300 lines, a quarter of them blank and one overlong, with their words in German."""
    sides = [
        (dictionary_run / f"train.{side}").read_text().splitlines()[:1300] for side in ("en", "de")
    ]
    for side in sides:
        side[3::4] = ["", "  "] * 162 + [""]
    sides[0][4] = "the " * 100
    return sides


@pytest.mark.parametrize(
    "grid", [(1, 1, 1), (2, 1, 1), (1, 4, 1), (1, 1, 3), (2, 2, 2)], ids=grid_name
)
def test_line_n_answers_line_n_in_any_layout(dictionary_run, awkward, grid, tmp_path):
    sources, targets = awkward
    options = [*layout(*grid[:2]), "--beam", 3, "--batch", 20, "-o", tmp_path / "out"]
    result = proa(
        "generate",
        dictionary_run,
        *options,
        text="\r\n".join(sources) + "\n",
        ranks=int(np.prod(grid)),
    )
    lines = (tmp_path / "out").read_text().splitlines()
    assert [bool(line) for line in lines] == [bool(line.strip()) for line in sources]
    assert np.mean([line == target.strip() for line, target in zip(lines, targets)]) > 0.9
    assert result.stderr.count("line 5 has 100 tokens") == 1


def test_neither_the_batch_nor_the_order_changes_a_beam(finished_run, files):
    lines = (files / "train.en").read_text().splitlines()[:70]

    def search(batch, order):
        text = "".join(lines[i] + "\n" for i in order)
        return dict(
            zip(
                order,
                records(finished_run, "--n-best", 4, "--batch", batch, text=text),
                strict=True,
            )
        )

    alone = search(1, range(70))
    assert search(7, range(70)) == alone
    assert search(64, np.random.default_rng(0).permutation(70).tolist()) == alone


@pytest.mark.parametrize("grid", [(1, 1, 1), (2, 2, 2)], ids=grid_name)
def test_given_pairs_score_as_the_beam_scored_them(dictionary_run, grid, tmp_path):
    found = records(dictionary_run, "-i", dictionary_run / "valid.en", "--n-best", 3, "--beam", 5)
    for record in found:
        scores = [hypothesis["score"] for hypothesis in record["hypotheses"]]
        assert len(scores) == 3
        assert scores == sorted(scores, reverse=True)
    best = [record["hypotheses"][0] for record in found]
    (tmp_path / "best").write_text("".join(hypothesis["text"] + "\n" for hypothesis in best))
    options = [
        "-i",
        dictionary_run / "valid.en",
        "--targets",
        tmp_path / "best",
        "--batch",
        4,
        *layout(*grid[:2]),
    ]
    scored = [
        record["hypotheses"][0]
        for record in records(dictionary_run, *options, ranks=int(np.prod(grid)))
    ]
    assert scored == [pytest.approx(hypothesis, abs=1e-4) for hypothesis in best]


@pytest.mark.parametrize(
    ("text", "cause"), [("a\n", "the input ends"), ("a\nb\nc\n", "--targets ends")]
)
def test_given_pairs_must_be_aligned(dictionary_run, tmp_path, text, cause):
    (tmp_path / "two").write_text("x\ny\n")
    assert cause in refusal("translate", dictionary_run, "--targets", tmp_path / "two", text=text)


def test_samples_follow_the_seed_and_the_line_alone(finished_run):
    def draw(*options, ranks=1):
        found = records(
            finished_run,
            "--top-p",
            0.9,
            "--n-best",
            2,
            *options,
            text="the guard\n" * 9,
            ranks=ranks,
        )
        return [hypothesis["text"] for record in found for hypothesis in record["hypotheses"]]

    first = draw()
    assert len(set(first)) > 12
    assert draw("--batch", 2, ranks=3) == first != draw("--seed", 1)
    greedy = proa("translate", finished_run, text="the guard").stdout
    assert proa("translate", finished_run, "--top-k", 1, text="the guard").stdout == greedy


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_pipe_is_answered_line_by_line(dictionary_run, ranks):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        command("translate", dictionary_run, ranks=ranks), env=ENVIRONMENT, **pipes
    ) as job:
        for source, target in (("the old guard", "der alt Wache"), ("", ""), ("night", "Nacht")):
            print(source, file=job.stdin, flush=True)
            assert select.select([job.stdout], [], [], TIMEOUT)[0]
            assert job.stdout.readline() == target + "\n"
    assert job.returncode == 0


def test_the_length_limit_and_empty_input(dictionary_run):
    assert (
        proa("translate", dictionary_run, "--max-length", 2, text="the old guard").stdout
        == "der alt\n"
    )
    assert proa("translate", dictionary_run, ranks=2).stdout == ""


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--beam", 2, "--n-best", 3], "more than --beam 2"),
        (["--beam", 2, "--top-k", 3], "no effect on sampling"),
        (["--beam", 5000], "from 1 to 1024"),
        (["--top-p", 1.5], "--top-p 1.5"),
        (["--seed", 3], "no effect without"),
        (["--target-language", "fr"], "no language tags"),
    ],
)
def test_options_that_cannot_work_are_refused(finished_run, options, cause):
    assert cause in refusal("translate", finished_run, *options, text="a")


def test_a_bad_line_in_a_file_leaves_the_old_output(finished_run, tmp_path):
    (tmp_path / "in").write_bytes(b"fine\n" * 2000 + b"caf\xe9\n")
    (tmp_path / "out").write_text("old")
    assert "in:2001" in refusal(
        "translate", finished_run, "-i", tmp_path / "in", "-o", tmp_path / "out"
    )
    assert (tmp_path / "out").read_text() == "old"


def test_an_output_named_gz_is_gzip(finished_run, tmp_path):
    for name in ("out", "out.gz"):
        proa("translate", finished_run, "-o", tmp_path / name, text="Click OK.\n\nSave it.\n")
    plain = (tmp_path / "out").read_bytes()
    assert plain.count(b"\n") == 3
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == plain


def test_a_pretrained_model_answers_with_sentinels(pretraining, tmp_path):
    train(pretraining, tmp_path, "trainer={max_steps:60,val_check_interval:60}")
    assert proa("generate", tmp_path, text="The <extra_id_0> guard").stdout.startswith(
        "<extra_id_0>"
    )
