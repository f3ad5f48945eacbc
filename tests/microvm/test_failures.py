"""Each failure is told soon, with its cause, and leaves nothing."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from machines import descendants, status_of, wait_until

pytestmark = pytest.mark.tiers("microvm", reason="it tests that tier's wall")


def failure(host, settings=None, **variables):
    done = host.stockade(*host.command("true", **settings or {}), **variables)
    assert done.returncode == 125, done
    assert not host.drafts()
    return done.stderr


def test_a_missing_hypervisor_is_named(host):
    said = failure(host, PATH=str(host.folder), STOCKADE_HYPERVISOR="")
    assert "install the package qemu-system-x86" in said
    assert "STOCKADE_HYPERVISOR is /none" in failure(host, STOCKADE_HYPERVISOR="/none")


def test_a_missing_kernel_or_tool_is_named(host, kernel):
    assert "has no boot/vmlinuz-*" in failure(host, STOCKADE_KERNEL=str(host.folder))
    bare = {"PATH": str(host.folder), "XDG_CACHE_HOME": str(host.folder)}
    assert "install the package lz4" in failure(host, **bare)
    assert "needs apt-cache" in failure(host, **bare, STOCKADE_KERNEL="")


def test_a_vm_that_never_answers_is_given_up(host, kernel):
    """This kernel boots, but is told that it needs no driver for the hypervisor's devices."""
    deaf = shutil.copytree(kernel, host.folder / "kernel", symlinks=True)
    (built_in,) = deaf.rglob("modules.builtin")
    built_in.write_text(built_in.read_text() + "kernel/drivers/virtio/virtio_mmio.ko\n")
    variables = {"STOCKADE_KERNEL": str(deaf), "STOCKADE_BOOT_TIMEOUT": "2s"}
    assert "the VM did not start within 2s" in failure(host, **variables)


def test_without_the_key_nothing_is_emulated_and_a_failed_probe_is_remembered(host):
    strict = {"microvm": {"emulate": False}, "limits": {"memory": "3GiB"}}
    first, second = (failure(host, strict, STOCKADE_BOOT_TIMEOUT="1ms") for _ in range(2))
    if not os.access("/dev/kvm", os.W_OK):
        assert "cannot use /dev/kvm" in first
        return
    assert "KVM does not work here" in first
    assert ("remembered" in first, "remembered" in second) == (False, True)
    (verdict,) = host.parts("verdict")
    assert host.stockade("image", "remove", verdict["id"]).returncode == 0


def test_a_damaged_snapshot_is_replaced(host):
    host.output("true")
    for snapshot in host.parts("snapshot"):
        os.truncate(Path(snapshot["path"], "state"), 1000)
    assert "The next start takes a new snapshot" in failure(host)
    assert host.output("echo again") == "again\n"


def cgroups_of(pid):
    ours = Path("/proc/self/cgroup").read_text().splitlines()
    theirs = set(Path(f"/proc/{pid}/cgroup").read_text().splitlines()) - set(ours)
    named = [line.split(":", 2) for line in theirs]
    return [Path("/sys/fs/cgroup", hierarchy, path[1:]) for _, hierarchy, path in named]


@pytest.mark.parametrize("victim", ["supervisor", "stockade-vm", "hypervisor"])
def test_killing_any_of_its_processes_leaves_nothing(host, victim):
    with host.running() as (process, started):
        cgroups = cgroups_of(started[-1])
        pids = {"supervisor": process.pid, "stockade-vm": started[0], "hypervisor": started[-1]}
        os.kill(pids[victim], signal.SIGKILL)
        _, said = process.communicate(timeout=10)
    wait_until(lambda: not any(map(status_of, started)))
    wait_until(lambda: not any(map(Path.exists, cgroups)))
    assert not host.drafts()
    if victim != "supervisor":
        assert process.returncode == 137
        assert ("the VM ended" if victim == "hypervisor" else "SIGKILL") in said


def test_the_next_start_sweeps_what_a_kill_in_mid_boot_has_left(host):
    host.output("true")
    with host.start(*host.command("true", limits={"memory": "2GiB"})) as process:
        wait_until(lambda: len(descendants(process.pid)) > 1)
        started = descendants(process.pid)
        os.kill(started[0], signal.SIGKILL)
    wait_until(lambda: not any(map(status_of, started)))
    assert host.drafts()
    host.output("true")
    assert not host.drafts()


def test_a_vm_that_hangs_is_ended_by_the_time_out(host):
    with host.running(limits={"timeout": "5s"}) as (process, started):
        os.kill(started[-1], signal.SIGSTOP)
        process.communicate(timeout=20)
    assert process.returncode == 124
    wait_until(lambda: not any(map(status_of, started)))
