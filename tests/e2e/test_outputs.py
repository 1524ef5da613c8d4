"""An output is one job's whole result, or the job is refused."""

import os

import pytest

from harness import DATA, command, proa, read_corpus, refusal
from jobs import Job

TINY = ["--tokenizer", DATA / "tiny.model"]


@pytest.fixture(params=["prepare", "translate"])
def writer(request, finished_run, tmp_path):
    """A command that lacks only its input, the file that it claims first, and its result."""
    output = tmp_path / "out"
    if request.param == "prepare":
        return (
            ["prepare", *TINY, "-o", output],
            tmp_path / "out.idx.partial",
            lambda: read_corpus(output),
        )
    return (
        ["translate", finished_run, "-o", output],
        tmp_path / "out.partial",
        lambda: output.read_text().splitlines(),
    )


@pytest.mark.parametrize("locks_work", [True, False])
def test_two_jobs_never_mix_their_results(writer, locks_work, tmp_path):
    arguments, partial, result = writer
    (tmp_path / "three").write_text("one\ntwo\nthree\n")
    os.mkfifo(tmp_path / "slow")
    with Job(command(*arguments, "-i", tmp_path / "slow")) as first:
        with (tmp_path / "slow").open("w") as pipe:
            first.wait_until(partial.exists)
            if locks_work:
                assert "another job is writing" in refusal(*arguments, "-i", tmp_path / "three")
            else:
                # This is what a job on another host does, if it cannot see the first one's lock.
                for path in tmp_path.glob("*.partial"):
                    path.unlink()
                proa(*arguments, "-i", tmp_path / "three")
            pipe.write("the old guard\n")
        errors = first.finish(0 if locks_work else 1)
    assert locks_work or "another job took it over" in errors
    assert len(result()) == (1 if locks_work else 3)
    assert not list(tmp_path.glob("*.partial"))


def test_what_a_killed_job_left_blocks_nobody(writer, tmp_path):
    arguments, partial, result = writer
    partial.write_text("half a result\n" * 1000)
    proa(*arguments, "-i", "-", text="one\n")
    assert len(result()) == 1
    assert not partial.exists()


@pytest.mark.parametrize("limit", [0, 1000, 100_000])
def test_an_average_that_cannot_be_written_leaves_nothing(finished_run, limit, tmp_path):
    arguments = command("average", finished_run, "--last", 2, "-o", tmp_path / "mean.h5")
    assert "File too large" in refusal(f"--fsize={limit}", *arguments, program="prlimit", status=1)
    assert not list(tmp_path.iterdir())
