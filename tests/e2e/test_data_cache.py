"""Text is tokenized once, by all the ranks together, and kept for the next launch."""

import gzip
import shutil
import subprocess

import pytest

from harness import DATA, ENVIRONMENT, TIMEOUT, command, logged, pair_files, proa, train
from pair_formats import write_aligned

WORDS = (DATA / "train.en").read_text().split()[:1000]
BATCHED = "model.train_ds.tokens_in_batch=200"


def sentence(number):
    return " ".join(WORDS[number * step % 997] for step in range(1, 3 + number % 11))


@pytest.fixture
def corpus(tmp_path):
    """It takes each of two ranks several rounds."""
    paths = write_aligned([(sentence(i), sentence(i // 2)) for i in range(30000)], tmp_path)
    paths[1].write_bytes(gzip.compress(paths[1].read_bytes(), 1))
    return paths


def entries(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("*/*")}


@pytest.mark.parametrize("storage", [BATCHED, "model.train_ds.dataset_type=text_memmap"])
def test_the_cache_is_made_once_and_the_same_on_any_ranks(translation, corpus, storage, tmp_path):
    options = [*pair_files("train_ds", *corpus), storage]
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    train(translation, whole, *options, OMP_NUM_THREADS="2")
    first = train(translation, parts, *options, "trainer.stop_at_step=4", grid=(1, 1, 3)).stderr
    second = train(translation, parts, *options).stderr
    assert first.count("Tokenized 30,000 pairs") == 1
    assert "Tokenized" not in second
    assert "30,000 pairs read" in second
    assert entries(parts / "data-cache") == entries(whole / "data-cache") != {}
    assert logged(parts, "loss") == pytest.approx(logged(whole, "loss"), abs=1e-4)

    # A command that does not train tokenizes into memory, and must see the same samples.
    samples = ["plan", translation, *options, "--samples", 5]
    cached = proa(*samples, f"exp_manager.explicit_log_dir={whole}").stdout
    assert cached == proa(*samples, cwd=tmp_path).stdout


def test_an_entry_serves_only_its_own_text_and_settings(translation, tmp_path):
    paths = write_aligned([(sentence(i), sentence(i + 1)) for i in range(200)], tmp_path)

    def tokenizes(*options):
        shared = [*pair_files("train_ds", *paths), f"exp_manager.data_cache_dir={tmp_path}/cache"]
        return "Tokenized" in proa("plan", translation, *shared, *options).stderr

    assert tokenizes()
    assert not tokenizes("model.optim.lr=1")
    for change in (
        BATCHED,
        "model.train_ds.max_seq_length=20",
        "model.train_ds.overlong=drop",
        "model.train_ds.reverse_lang_direction=true",
        "model.train_ds.src_prefix='a '",
        "model.train_ds.cleaning.min_length=3",
        f"model.encoder_tokenizer.model={DATA}/yttm/bpe.model",
    ):
        assert tokenizes(change), change
    paths[0].write_text(paths[0].read_text()[:-2] + "#\n")
    assert tokenizes()
    paths[0] = shutil.copy(paths[0], tmp_path / "moved")
    assert not tokenizes()


@pytest.mark.parametrize("name", ["tokens.bin", "tokens.idx", "batches.bin", "summary.json"])
def test_a_damaged_entry_is_made_again(translation, name, tmp_path):
    options = [BATCHED, f"exp_manager.data_cache_dir={tmp_path}"]
    expected = proa("plan", translation, *options, "--samples", 3).stdout
    intact = entries(tmp_path)
    (path,) = tmp_path.glob(f"*/{name}")
    path.write_bytes(path.read_bytes()[:-9] + b"\1" * 9)
    assert proa("plan", translation, *options, "--samples", 3).stdout == expected
    assert entries(tmp_path) == intact


def test_jobs_that_start_together_share_a_folder(translation, corpus, tmp_path):
    options = [*pair_files("train_ds", *corpus), f"exp_manager.data_cache_dir={tmp_path}/cache"]
    runs = [tmp_path / f"run-{number}" for number in range(3)]
    jobs = [
        subprocess.Popen(
            command("train", translation, *options, f"exp_manager.explicit_log_dir={run}"),
            env=ENVIRONMENT,
        )
        for run in runs
    ]
    assert [job.wait(TIMEOUT) for job in jobs] == [0, 0, 0]
    assert len(list((tmp_path / "cache").iterdir())) == 1
    assert logged(runs[0], "loss") == logged(runs[1], "loss") == logged(runs[2], "loss")


def test_a_launch_that_is_refused_leaves_no_cache(translation, corpus, tmp_path):
    options = [*pair_files("train_ds", *corpus), "model.validation_ds.max_seq_length=999"]
    errors = train(translation, tmp_path / "runs" / "a", *options, status=2).stderr
    assert "Tokenized" in errors
    assert not (tmp_path / "runs").exists()
