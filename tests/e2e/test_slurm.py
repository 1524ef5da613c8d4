"""The real job script under a private one-node Slurm on 127.0.0.1: `make test-slurm`."""

import getpass
import os
import re
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import PROA, ROOT, proa, train
from jobs import Job, assert_same_run, steps_logged, wait_until

pytestmark = pytest.mark.slurm

SETTINGS = """
ClusterName=private
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
MailProg=/bin/true
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 Sockets=1 CoresPerSocket=1 ThreadsPerCore=2
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PartitionName=all Nodes={host} Default=YES PriorityTier=1 GraceTime=120
PartitionName=urgent Nodes={host} PriorityTier=2
"""

# Open MPI sees the same node as Slurm: one core with two hardware threads.
HYPER_THREADED = {
    "HWLOC_SYNTHETIC": "package:1 core:1 pu:2",
    "HWLOC_THISSYSTEM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "0",
}


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


@pytest.fixture(scope="module")
def slurm():
    """Runs one of Slurm's commands, and returns its output."""
    with tempfile.TemporaryDirectory() as name, ExitStack() as daemons:
        folder, host = Path(name), socket.gethostname().split(".")[0]
        for part in ("state", "spool"):
            (folder / part).mkdir()
        settings = SETTINGS.format(
            host=host, ports=free_ports(2), user=getpass.getuser(), folder=name
        )
        (folder / "slurm.conf").write_text(settings)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        variables = {"SLURM_CONF": f"{name}/slurm.conf", "PROA": str(PROA)}

        def run(program, *arguments, **more):
            return proa(*arguments, program=program, cwd=ROOT, **variables, **more).stdout

        files = [f"--{kind}-file={name}/munge.{kind}" for kind in ("key", "pid", "seed")]
        munge = ["/usr/sbin/munged", "--foreground", "--force", f"--socket={name}/munge.socket"]
        daemons.enter_context(Job([*munge, *files])).wait_until((folder / "munge.socket").exists)
        controller = daemons.enter_context(Job(["/usr/sbin/slurmctld", "-D"], **variables))
        node = daemons.enter_context(Job(["/usr/sbin/slurmd", "-D", "-N", host], **variables))
        node.wait_until(
            lambda: run("sinfo", "--noheader", "--partition=all", "--format=%T").strip() == "idle",
            0.5,
        )
        yield run
        run("scontrol", "shutdown")
        for daemon in (node, controller):
            daemon.finish(0)


class BatchJob:
    def __init__(self, slurm, deck, run, steps, *options, **variables):
        self.slurm, self.run, self.log = slurm, run, run.with_suffix(".out")
        script = [
            "jobscripts/cpu-nodes.sbatch",
            deck,
            f"exp_manager.explicit_log_dir={run}",
            *steps,
        ]
        options = ["--parsable", "--ntasks=2", f"--output={self.log}", *options]
        self.number = slurm("sbatch", *options, *script, **HYPER_THREADED, **variables).strip()

    def field(self, name):
        return re.search(rf"\b{name}=(\S+)", self.slurm("scontrol", "show", "job", self.number))[1]

    def wait_until(self, condition):
        def is_over():
            return self.field("JobState") in ("FAILED", "TIMEOUT", "CANCELLED", "COMPLETED")

        wait_until(lambda: condition() or is_over(), pause=0.2)
        assert condition(), self.log.read_text()


@pytest.mark.parametrize("launcher", ["mpirun", "srun"])
def test_a_job_that_is_requeued_twice_equals_an_unbroken_run(
    slurm, pretraining, tmp_path, launcher
):
    steps = ["trainer.max_steps=3000", "trainer.val_check_interval=500"]
    job = BatchJob(slurm, pretraining, tmp_path / "run", steps, PROA_LAUNCHER=launcher)
    for turn in (1, 2):
        goal = steps_logged(job.run) + 50
        job.wait_until(lambda goal=goal: steps_logged(job.run) > goal)
        slurm("scancel", "--batch", "--signal=USR1", job.number)
        job.wait_until(lambda turn=turn: job.field("Restarts") == str(turn))
    job.wait_until(lambda: job.field("JobState") == "COMPLETED")
    assert job.log.read_text().count("Stopped by a signal") == 2
    assert job.log.read_text().count("2 = tensor 1 x pipeline 1 x data 2") == 3
    train(pretraining, tmp_path / "unbroken", *steps, grid=(1, 1, 2))
    assert_same_run(job.run, tmp_path / "unbroken")


@pytest.mark.parametrize("launcher", ["mpirun", "srun"])
def test_a_preempted_job_saves_in_its_grace_time(slurm, pretraining, tmp_path, launcher):
    steps = ["trainer.max_steps=10000000", "trainer.val_check_interval=1000000"]
    job = BatchJob(slurm, pretraining, tmp_path / "run", steps, PROA_LAUNCHER=launcher)
    job.wait_until(lambda: steps_logged(job.run) > 50)
    slurm("sbatch", "--partition=urgent", "--ntasks=2", "--output=/dev/null", "--wrap=true")
    job.wait_until(lambda: job.field("Restarts") == "1")
    assert "Stopped by a signal" in job.log.read_text()
    job.wait_until(lambda: "Continuing from" in job.log.read_text())
    slurm("scancel", job.number)
    job.wait_until(lambda: job.field("JobState") == "CANCELLED")


def test_one_rank_takes_both_threads_of_a_core(slurm, pretraining, tmp_path):
    job = BatchJob(slurm, pretraining, tmp_path / "run", [], "--ntasks=1", "--cpus-per-task=2")
    job.wait_until(lambda: job.field("JobState") == "COMPLETED")
    assert "2 threads a rank" in job.log.read_text()


def test_the_time_limit_is_met_with_no_signal_and_a_cancel_is_final(slurm, pretraining, tmp_path):
    steps = ["trainer.max_steps=10000000", "trainer.val_check_interval=1000000"]
    job = BatchJob(slurm, pretraining, tmp_path / "run", steps, "--time=1", "--signal=B:CONT@1")
    job.wait_until(lambda: job.log.exists() and "Continuing from" in job.log.read_text())
    assert "Stopped by the Slurm job's end time" in job.log.read_text()
    slurm("scancel", job.number)
    job.wait_until(lambda: job.field("JobState") == "CANCELLED")
    assert job.field("Restarts") == "1"
