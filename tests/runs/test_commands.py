"""The commands beside train, and what a person at a terminal sees."""

import json
import os
import pty
import re
import subprocess

import numpy as np
import pytest

from harness import (
    DATA,
    ENVIRONMENT,
    ROOT,
    command,
    grid_name,
    layout,
    logged,
    proa,
    refusal,
    train,
)

COMMANDS = "train plan keys tokenizer prepare translate generate score inspect compare bench"
COMMANDS += " selftest"
WORDS = {"the": "der", "guard": "Wache", "night": "Nacht", "old": "alt", "and": "und"}


@pytest.mark.parametrize("name", COMMANDS.split())
def test_help_has_a_usage_and_an_example(name):
    text = proa(name, "--help").stdout
    assert text.startswith("Usage: proa ")
    assert re.search(r"^  .*proa \w+", text, re.MULTILINE)
    assert name in proa("--help").stdout


@pytest.fixture(scope="session")
def dictionary_run(translation, tmp_path_factory):
    """A model that has learned to translate word by word."""
    run = tmp_path_factory.mktemp("dictionary")
    generator = np.random.default_rng(0)
    for name, count in (("train", 3000), ("valid", 60)):
        lines = [generator.choice(list(WORDS), generator.integers(1, 7)) for _ in range(count)]
        (run / f"{name}.src").write_text("".join(" ".join(line) + "\n" for line in lines))
        targets = "".join(" ".join(WORDS[word] for word in line) + "\n" for line in lines)
        (run / f"{name}.tgt").write_text(targets)
    options = [
        f"model.{section}.{side}_file_name={run}/{name}.{side}"
        for section, name in (("train_ds", "train"), ("validation_ds", "valid"))
        for side in ("src", "tgt")
    ]
    options += ["model.encoder_tokenizer={model:null,vocab_size:55}", "model.optim.lr=0.01"]
    options += ["model={global_batch_size:32,micro_batch_size:32}", "model.encoder.num_layers=1"]
    options += [f"model.{site}_dropout=0" for site in ("hidden", "attention", "ffn")]
    train(translation, run, *options, "trainer={max_steps:400,val_check_interval:400}")
    return run


def test_a_trained_model_translates_and_validation_scores_as_the_command_does(dictionary_run):
    output = proa("translate", dictionary_run, "-i", dictionary_run / "valid.src").stdout
    scores = proa(
        "score", "--hyp", "-", "--ref", dictionary_run / "valid.tgt", "--json", text=output
    )
    assert json.loads(scores.stdout)["bleu"] == logged(dictionary_run, "val_bleu")[-1] > 90


@pytest.mark.parametrize(
    "grid", [(1, 1, 1), (2, 1, 1), (1, 4, 1), (1, 1, 3), (2, 2, 2)], ids=grid_name
)
def test_line_n_answers_line_n_in_any_layout(dictionary_run, grid, tmp_path):
    lines = (dictionary_run / "valid.src").read_text().splitlines()
    lines[2:2] = ["", "  ", "the " * 100]
    text = "\r\n".join(lines)
    expected = proa("generate", dictionary_run, "--batch", 1, text=text).stdout
    options = [*layout(*grid[:2]), "--batch", 7, "-o", tmp_path / "out"]
    result = proa("translate", dictionary_run, *options, text=text, ranks=int(np.prod(grid)))
    assert (tmp_path / "out").read_text() == expected
    assert [bool(line) for line in expected.splitlines()] == [bool(line.strip()) for line in lines]
    assert result.stderr.count("line 5 has 100 tokens") == 1


def test_the_length_limit_and_empty_input(dictionary_run):
    assert (
        proa("translate", dictionary_run, "--max-length", 2, text="the old guard").stdout
        == "der alt\n"
    )
    assert proa("translate", dictionary_run, ranks=2).stdout == ""


def test_a_pretrained_model_answers_with_sentinels(pretraining, tmp_path):
    train(pretraining, tmp_path, "trainer={max_steps:60,val_check_interval:60}")
    assert proa("generate", tmp_path, text="The <extra_id_0> guard").stdout.startswith(
        "<extra_id_0>"
    )


def test_score_refuses_unequal_files_but_for_blank_lines_at_the_end():
    padded = (DATA / "train.de").read_text() + "\n \n"
    assert (
        "BLEU 100.0" in proa("score", "--hyp", "-", "--ref", DATA / "train.de", text=padded).stdout
    )
    assert "1 line but" in refusal("score", "--hyp", "-", "--ref", DATA / "train.de", text="a")


def test_the_summary_is_printed_once_and_logged(pretraining, tmp_path):
    result = train(pretraining, tmp_path, grid=(1, 2, 2))
    for part in (
        "4 = tensor 1 x pipeline 2 x data 2",
        "stage 1",
        "1 thread",
        "70.0%",
        "parameters",
    ):
        assert result.stderr.count(part) == 1
    assert (tmp_path / "log.txt").read_text() == result.stderr
    assert result.stdout == ""
    assert "\r" not in result.stderr


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_terminal_gets_a_bar(translation, ranks, tmp_path):
    options = ["trainer={max_steps:100000,val_check_interval:100000}"]
    options += [f"exp_manager.explicit_log_dir={tmp_path}"]
    screen, terminal = pty.openpty()
    job = subprocess.Popen(
        command("train", translation, *options, ranks=ranks),
        stdin=subprocess.DEVNULL,
        stderr=terminal,
        env=ENVIRONMENT,
    )
    os.close(terminal)
    shown = b""
    while b" left" not in shown:
        shown += os.read(screen, 4096)
    (tmp_path / "STOP").touch()
    assert job.wait(60) == 0
    os.close(screen)
    assert re.search(rb"\r\[\.+\] step \d+/100000  loss \d.* left", shown)


def test_threads_bound_to_one_core_are_warned_of(translation, tmp_path):
    arguments = [
        "-np",
        1,
        "--bind-to",
        "hwthread",
        *command("train", translation, "trainer.max_steps=1"),
    ]
    result = proa(*arguments, program="mpirun", cwd=tmp_path, OMP_NUM_THREADS="2")
    assert "2 threads are bound to 1 core" in result.stderr
    assert "slot:PE=2" in result.stderr
    assert (tmp_path / "nemo_experiments" / "proa" / "deck.yaml").exists()


def test_the_key_reference_is_current():
    assert proa("keys").stdout == (ROOT / "docs" / "keys.md").read_text()
