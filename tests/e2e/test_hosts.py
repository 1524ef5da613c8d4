"""A job across two network namespaces that reach only each other: `make test-hosts`."""

import os

import pytest

from harness import PROA, checkpoint, layout, proa, train
from jobs import Job, assert_same_run, steps_logged, wait_until

pytestmark = pytest.mark.hosts

ADDRESSES = {"near": "10.213.0.1", "far": "10.213.0.2"}


def ip(*arguments):
    return proa(*arguments, program="ip").stdout


class TwoHosts:
    def __init__(self, folder):
        self.spaces = {host: f"proa-{host}-{os.getpid()}" for host in ADDRESSES}
        self.enter = folder / "enter"  # in place of ssh
        cases = "".join(
            f"{ADDRESSES[host]}) host={host} space={space} ;;\n"
            for host, space in self.spaces.items()
        )
        self.enter.write_text(
            f"#!/bin/sh\ncase $1 in\n{cases}*) exit 1 ;;\nesac\nshift\n"
            'exec ip netns exec $space unshare --uts sh -c "hostname $host; $*"\n'
        )
        self.enter.chmod(0o755)

    def set_link(self, state):
        ip("-n", self.spaces["far"], "link", "set", "wire", state)

    def processes(self):
        return [
            int(word)
            for space in self.spaces.values()
            for word in ip("netns", "pids", space).split()
        ]

    def launch(self, *arguments):
        hosts = ["--host", ",".join(ADDRESSES.values()), "--mca", "plm_rsh_agent", self.enter]
        mpirun = ["mpirun", *hosts, "--bind-to", "none", PROA, *arguments]
        return Job([self.enter, ADDRESSES["near"], *mpirun], OMPI_MCA_btl="self,tcp")


@pytest.fixture
def hosts(tmp_path):
    pair = TwoHosts(tmp_path)
    near, far = pair.spaces.values()
    for space in (near, far):
        ip("netns", "add", space)
    try:
        ip("link", "add", "wire", "netns", near, "type", "veth", "peer", "wire", "netns", far)
        for host, space in pair.spaces.items():
            ip("-n", space, "address", "add", f"{ADDRESSES[host]}/24", "dev", "wire")
            for device in ("lo", "wire"):
                ip("-n", space, "link", "set", device, "up")
        yield pair
    finally:
        for process_id in pair.processes():
            os.kill(process_id, 9)
        for space in (near, far):
            ip("netns", "delete", space)


def test_a_cut_link_ends_the_job_and_it_resumes(hosts, pretraining, tmp_path):
    run, steps = tmp_path / "run", ["trainer.max_steps=600", "trainer.val_check_interval=100"]
    arguments = ["train", pretraining, f"exp_manager.explicit_log_dir={run}", *steps, *layout(1, 2)]
    with hosts.launch(*arguments, "trainer.stall_timeout=6") as job:
        job.wait_until(lambda: checkpoint(run).exists() and steps_logged(run) > 120)
        hosts.set_link("down")
        assert "nothing has moved" in job.finish(137)
    report = (run / "log.txt").read_text().split("proa: error: nothing has moved")[1]
    assert "0 on near" in report
    assert "1 on far" in report
    hosts.set_link("up")
    wait_until(lambda: not hosts.processes(), pause=0.5)
    with hosts.launch(*arguments) as job:
        assert "Continuing from" in job.finish(0)
    train(pretraining, tmp_path / "unbroken", *steps, grid=(1, 2, 1))
    assert_same_run(run, tmp_path / "unbroken")


def test_a_full_disk_is_named_and_the_run_goes_on_when_there_is_room(translation, tmp_path):
    """It is here because mounting a small disk needs root too."""
    disk, grid = tmp_path / "disk", (2, 1, 1)
    disk.mkdir()
    proa("-t", "tmpfs", "-o", "size=3m", "tmpfs", disk, program="mount")
    try:
        errors = train(translation, disk, "trainer.max_steps=40", grid=grid, status=1).stderr
        assert errors.count("proa: error:") == 1
        assert f"{disk}/checkpoints/step-" in errors.split("proa: error:")[1]
        assert "No space left on device" in errors.split("proa: error:")[1]
        assert (
            "probe.partial: No space"
            in train(translation, disk, "trainer.max_steps=40", status=1).stderr
        )
        proa("-o", "remount,size=30m", disk, program="mount")
        train(translation, disk, "trainer.max_steps=40", grid=grid)
        train(translation, tmp_path / "unbroken", "trainer.max_steps=40", grid=grid)
        assert_same_run(disk, tmp_path / "unbroken")
    finally:
        proa(disk, program="umount")
