"""The VM, and the hypervisor around it."""

import json
import os
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from machines import Host, status_of

pytestmark = pytest.mark.tiers("microvm", reason="it tests that tier's wall")

ORDINARY = 54321


def test_clones_of_a_snapshot_have_their_own_randomness_and_the_right_time(host):
    script = "head -c 16 /dev/urandom | md5sum; cat /proc/sys/kernel/random/boot_id; date +%s"
    answers, snapshots = [], []
    for _ in range(3):
        before = time.time()
        *random, now = host.output(script).splitlines()
        assert int(before) <= int(now) <= time.time()
        answers += random
        snapshots.append(host.parts("snapshot"))
        time.sleep(1)  # So that a clock that stood still would show.
    assert len(set(answers)) == 6
    assert snapshots[0] == snapshots[2] != []


def test_the_guest_has_the_kernel_that_was_named(host, kernel):
    (image,) = kernel.glob("boot/vmlinuz-*")
    assert f"vmlinuz-{host.output('uname -r')}" == f"{image.name}\n"


def assert_confined(host):
    canary = host.folder / "canary"
    canary.touch()
    with host.running() as (_, started):
        hypervisor = Path(f"/proc/{started[-1]}")
        status = status_of(started[-1])
        assert "0" not in status["Uid"].split() + status["Gid"].split()
        assert int(status["CapEff"], 16) == 0
        assert len(status["NSpid"].split()) > 1
        devices = (hypervisor / "net/dev").read_text().splitlines()[2:]
        assert [line.split(":")[0].strip() for line in devices] == ["lo"]
        assert (hypervisor / "environ").read_text() == ""
        assert (hypervisor / "root/vm/system").exists()
        assert not Path(f"{hypervisor}/root{canary}").exists()
        for name in ("system", "runtime", "state", "memory"):
            assert os.statvfs(hypervisor / "root/vm" / name).f_flag & os.ST_RDONLY


def test_the_hypervisor_has_no_network_no_powers_and_none_of_the_callers_files(host):
    assert_confined(host)


def test_an_ordinary_user_gets_the_same(host, kernel):
    if os.geteuid() != 0:
        pytest.skip("all of these tests run as an ordinary user")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("bin", "lib/stockade"):
            shutil.copytree(host.executable.parents[1] / part, folder / part)
        for part in ("boot", "lib"):
            shutil.copytree(kernel / part, folder / "kernel" / part, symlinks=True)
        image = shutil.copytree(host.image, folder / "image", symlinks=True)
        os.chown(folder, ORDINARY, ORDINARY)
        variables = {"XDG_CACHE_HOME": name, "STOCKADE_KERNEL": f"{name}/kernel"}
        # The group stands in for `kvm`, where that is needed.
        groups = [os.stat("/dev/kvm").st_gid] if os.path.exists("/dev/kvm") else []
        identity = {"user": ORDINARY, "group": ORDINARY, "extra_groups": groups}
        assert_confined(
            Host(folder / "bin/stockade", folder, image, host.variables | variables, identity)
        )


def test_under_the_jailer_each_vm_has_a_user_of_its_own(host):
    if os.geteuid() != 0 or "firecracker" not in host.variables["STOCKADE_HYPERVISOR"]:
        pytest.skip("only root's Firecracker runs under the jailer")
    with host.running() as (_, first), host.running() as (_, second):
        assert status_of(first[-1])["Uid"] != status_of(second[-1])["Uid"]


def test_the_scratch_disk_has_no_name_and_a_fixed_size(host):
    with host.running(limits={"disk": "64MiB"}) as (_, started):
        disk = os.stat(f"/proc/{started[-1]}/root/vm/scratch")
    assert disk.st_nlink == 0
    assert 64 << 20 < disk.st_size < 96 << 20
    assert disk.st_blocks * 512 < 16 << 20


def test_all_scratch_folders_share_exactly_the_limit(host):
    script = """
        head -c 5242880 /dev/zero > /workspace/a && echo fits
        head -c 5242880 /dev/zero > /tmp/b || stat -c %s /tmp/b"""
    fits, rest = host.output(script, limits={"disk": "8MiB"}).split()
    assert fits == "fits"
    assert (3 << 20) - 65536 <= int(rest) <= 3 << 20


def test_the_log_says_whether_the_vm_is_emulated(host):
    host.output("true", audit={"path": "log"})
    controls = set(json.loads((host.folder / "log").read_text().splitlines()[0])["controls"])
    real = "firecracker" in host.variables["STOCKADE_HYPERVISOR"]
    expected = {"firecracker", "kvm"} if real else {"qemu", "emulated"}
    assert controls & {"firecracker", "qemu", "kvm", "emulated"} == expected
