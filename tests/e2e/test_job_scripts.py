"""The job scripts, under a stand-in for Slurm. `make test-slurm` uses the real one."""

import os
import shutil
import signal

import pytest

from glue_files import write_task
from harness import DATA, ENVIRONMENT, PROA, ROOT, checkpoint, logged, read_corpus
from jobs import ENDLESS, Job, steps_logged


def write_script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def submit(tmp_path):
    busy_once = f"mkdir {tmp_path}/asked 2>/dev/null && exit 1"
    tools = {
        "scontrol": f'{busy_once}; echo "$@" > {tmp_path}/requeued',
        "squeue": '[ -z "$SQUEUE_STATES" ] || exit 0; '
        'case $* in *Preempt*) echo "$PREEMPTED" ;; *) echo "${STATE:-RUNNING}" ;; esac',
        "sinfo": 'echo "${NODE_CPUS:-}"',
    }
    for name, text in tools.items():
        write_script(tmp_path / name, text)

    def start(script, *arguments, **variables):
        variables |= {"PATH": f"{tmp_path}:{ENVIRONMENT['PATH']}", "SLURM_JOB_ID": "42"}
        variables = {
            "PROA": str(PROA),
            "PROA_JOBSCRIPTS": str(ROOT / "jobscripts"),
            "SLURM_NTASKS": "1",
        } | variables
        return Job(["bash", ROOT / "jobscripts" / script, *arguments], cwd=tmp_path, **variables)

    return start


@pytest.mark.parametrize("script", ["cpu-nodes.sbatch", "gpu-node.sbatch", "gpu-nodes.sbatch"])
def test_slurms_warning_is_forwarded_and_the_job_requeued(translation, submit, tmp_path, script):
    with submit(script, translation, ENDLESS, f"exp_manager.explicit_log_dir={tmp_path}") as job:
        job.wait_until(lambda: steps_logged(tmp_path))
        job.process.send_signal(signal.SIGUSR1)
        job.finish(75)
    assert (tmp_path / "requeued").read_text() == "requeue 42\n"
    assert checkpoint(tmp_path).resolve() == checkpoint(tmp_path, logged(tmp_path, "step")[-1])


@pytest.mark.parametrize(("setting", "status"), [("trainer.max_steps=2", 0), ("trainer.typo=1", 2)])
def test_no_other_status_requeues(translation, submit, tmp_path, setting, status):
    with submit("cpu-nodes.sbatch", translation, setting) as job:
        job.finish(status)
    assert not (tmp_path / "asked").exists()


def test_a_cancelled_job_stays_cancelled(translation, submit, tmp_path):
    arguments = [translation, ENDLESS, "exp_manager.explicit_log_dir=."]
    with submit("cpu-nodes.sbatch", *arguments, STATE="COMPLETING", SQUEUE_STATES="R") as job:
        job.wait_until(lambda: steps_logged(tmp_path))
        for process_id in (job.process.pid, job.rank(0)):
            os.kill(process_id, signal.SIGTERM)
        job.finish(75)
    assert not (tmp_path / "asked").exists()


@pytest.mark.parametrize(
    ("setting", "preempted", "status", "is_requeued"),
    [
        ("trainer.max_time=00:00:00:00", "N/A", 75, True),
        ("trainer.max_steps=2", "2026-01-02T03:04:05", 0, False),
        ("trainer.typo=1", "N/A", 205, False),
        ("trainer.typo=1", "2026-01-02T03:04:05", 205, True),
    ],
)
def test_the_run_decides_and_not_its_launcher(
    translation, submit, tmp_path, setting, preempted, status, is_requeued
):
    write_script(tmp_path / "mpirun", f'{shutil.which("mpirun")} "$@"; exit 205')
    with submit("cpu-nodes.sbatch", translation, setting, PREEMPTED=preempted) as job:
        job.finish(status)
    assert (tmp_path / "requeued").exists() == is_requeued


@pytest.mark.parametrize("whole_node", [True, False])
def test_slurms_cpus_may_be_hardware_threads(translation, submit, tmp_path, whole_node):
    write_script(tmp_path / "getconf", "echo 2")
    node = {"HWLOC_SYNTHETIC": "package:1 core:1 pu:2", "HWLOC_THISSYSTEM": "1"}
    node |= {"SLURM_CPUS_PER_TASK": "2", "SLURM_JOB_CPUS_PER_NODE": "2"}
    # With oversubscription allowed, mpirun would forgive asking for too many cores.
    node |= {
        "OMPI_MCA_rmaps_base_oversubscribe": "0",
        "PRTE_MCA_rmaps_default_mapping_policy": "slot",
    }
    with submit(
        "cpu-nodes.sbatch", translation, NODE_CPUS="2" if whole_node else "8", **node
    ) as job:
        assert "2 threads a rank" in job.finish(0)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs to choose from")
@pytest.mark.parametrize(
    ("job_cpus", "nodes", "is_pinned"),
    [("1", 1, False), ("{}", 1, True), ("{},1", 1, False), ("{}(x2)", 2, False)],
    ids=["shared", "filled", "one-shared", "half-used"],
)
def test_ranks_are_pinned_only_if_they_fill_whole_nodes(
    submit, tmp_path, job_cpus, nodes, is_pinned
):
    cpus = str(os.cpu_count())
    variables = {"NODE_CPUS": cpus, "SLURM_JOB_CPUS_PER_NODE": job_cpus.format(cpus)}
    variables |= {"SLURM_NTASKS": cpus, "SLURM_JOB_NUM_NODES": str(nodes)}
    variables["PRTE_MCA_rmaps_default_mapping_policy"] = "slot"  # oversubscription unpins
    program = write_script(tmp_path / "count", 'echo "usable: $(OMP_NUM_THREADS= nproc)"')
    with submit("cpu-nodes.sbatch", PROA=program, **variables) as job:
        assert ("usable: 1\n" in job.finish(0)) == is_pinned


def test_a_sweep_takes_its_line_as_text_and_requeues_its_own_task(translation, submit, tmp_path):
    table = "\ufeffmodel.optim.lr=0.5\r\ntrainer.max_time=00:00:00:00 name='$(touch_x)'"
    (tmp_path / "table").write_text(table, newline="")
    folder = 'my "runs", 1'
    for task, status in (("1", 0), ("2", 75), ("3", 2)):
        array = {"SLURM_ARRAY_JOB_ID": "40", "SLURM_ARRAY_TASK_ID": task}
        with submit("sweep.sbatch", "table", folder, translation, **array) as job:
            job.finish(status)
    assert max(logged(tmp_path / folder / "1", "lr")) == 0.5
    assert "$(touch_x)" in (tmp_path / folder / "2" / "deck.yaml").read_text()
    assert (tmp_path / "requeued").read_text() == "requeue 40_2\n"


def test_a_glue_sweep_covers_each_task_rate_and_batch(submit, tmp_path):
    for task in ("RTE", "STS-B"):
        write_task(tmp_path / "glue data", task)
    grid = {"TASKS": "RTE STS-B", "RATES": "1e-3 2e-3", "BATCHES": "16"}
    for number, status in ((1, 0), (4, 0), (5, 2)):
        arguments = [DATA / "exchange" / "bert", "glue data", "runs"]
        with submit("glue.sbatch", *arguments, SLURM_ARRAY_TASK_ID=str(number), **grid) as job:
            job.finish(status)
    assert logged(tmp_path / "runs" / "RTE-1e-3-16", "val_accuracy")
    assert "lr: 0.002" in (tmp_path / "runs" / "STS-B-2e-3-16" / "deck.yaml").read_text()


def test_preparation(files, submit, tmp_path):
    arguments = ["-i", DATA / "train.en", "--tokenizer", DATA / "tiny.model", "-o", "en"]
    with submit("prepare.sbatch", *arguments) as job:
        job.finish(0)
    assert read_corpus(tmp_path / "en") == read_corpus(files / "en")
