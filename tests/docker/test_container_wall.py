"""What a guest of the docker tier has, and the limits that hold it. Each bomb is bounded."""

import os

import pytest
from docker_support import mount

pytestmark = pytest.mark.tiers("docker", reason="it tests that tier's wall")

WRITABLE = """
import os
def writable(folder):
    try:
        open(folder + "/probe", "w").close()
    except OSError:
        return False
    return True
"""
SCRATCH = ["/dev/shm", "/home/sandbox", "/tmp", "/var/tmp", "/workspace"]


def test_the_guest_has_no_powers_and_no_network(any_user):
    code = """
        import ctypes, os, socket
        status = dict(line.split(":", 1) for line in open("/proc/self/status"))
        libc = ctypes.CDLL(None)
        {
            "user": [os.getuid(), os.stat("/workspace").st_uid],
            "capabilities": int(status["CapBnd"], 16),
            "no_new_privs": libc.prctl(39, 0, 0, 0, 0),
            "devices": [name for _, name in socket.if_nameindex()],
            "names": [socket.gethostname(), socket.gethostbyname("sandbox")],
            "low_port": socket.create_server(("127.0.0.1", 80)).getsockname()[1],
        }
    """
    assert any_user.value(code) == {
        "user": [1000, 1000],
        "capabilities": 0,
        "no_new_privs": 1,
        "devices": ["lo"],
        "names": ["sandbox", "127.0.0.1"],
        "low_port": 80,
    }
    assert {"container", "bound_root", "cgroup_memory", "cgroup_cpus"} <= any_user.controls()


def test_only_the_scratch_folders_can_be_written_and_they_run_programs(any_user):
    code = """
folders = {line.split()[1] for line in open("/proc/mounts")} | {"/etc", "/run", "/.stockade"}
found = sorted(filter(writable, folders - {"/dev/mqueue"}))
[found, [os.system(f"cp /bin/true {folder} && {folder}/true") for folder in found]]
"""
    assert any_user.value(WRITABLE + code) == [SCRATCH, [0] * 5]


def test_the_process_tiers_filter_applies(any_user):
    result = any_user.run("touch f; chmod 755 f && echo plain; chmod u+s f", "shell")
    assert result["stdout"] == "plain\n"
    assert "Operation not permitted" in result["stderr"]


def test_the_hosts_command_line_and_sources_are_hidden(any_user):
    assert os.listdir("/usr/src")
    code = "import os; [open('/proc/cmdline').read(), os.listdir('/usr/src')]"
    command_line, sources = any_user.value(code)
    assert sources == []
    assert "gvisor" in command_line if any_user.runtime else command_line == ""
    assert ("gvisor" in any_user.controls()) == bool(any_user.runtime)


@pytest.mark.skipif(not os.path.exists("/proc/sys/net/ipv6"), reason="this kernel has no IPv6")
def test_the_loopback_has_both_addresses(any_user):
    code = "import socket; socket.create_server(('::1', 0), family=socket.AF_INET6).getsockname()"
    assert any_user.value(code + "[0]") == "::1"


def test_the_network_namespace_is_not_the_engines(user):
    engines = os.readlink(f"/proc/{user.engine.pid()}/ns/net")
    own = user.shell("readlink /proc/self/ns/net").strip()
    assert own.startswith("net:[")
    assert own != engines


def test_a_name_is_looked_up_through_the_gate(any_user):
    result = any_user.run("import socket; socket.gethostbyname('denied.example')")
    assert [denial["target"] for denial in result["denials"]] == ["denied.example"]


def test_the_engine_keeps_no_log_of_the_channel(user):
    with user.running() as (_, container):
        about = user.engine.call("GET", f"/containers/{container}/json")
    assert (about["HostConfig"]["LogConfig"]["Type"], about["LogPath"]) == ("none", "")


def test_the_kernel_has_the_limits(user):
    files = "memory.max memory/memory.memsw.limit_in_bytes pids.max pids/pids.max"
    code = f"cd /sys/fs/cgroup; cat {files} cpu.max cpu/cpu.cfs_quota_us 2>/dev/null; true"
    limits = {"memory": "100MiB", "disk": "8MiB", "processes": 20, "cpus": 0.5}
    memory, tasks, quota, *_ = map(int, user.shell(code, limits=limits).split())
    assert 108 << 20 < memory < 210 << 20
    assert (tasks, quota) == (36, 50000)


@pytest.mark.parametrize(
    ("bomb", "key"),
    [
        ("import time; held = [b'x' * 2**20 for _ in range(400)]; time.sleep(20)", "memory"),
        ("import subprocess; [subprocess.Popen(['sleep', '20']) for _ in range(99)]", "processes"),
        ("open('file', 'wb').write(bytes(20 << 20))", "disk"),
    ],
    ids=["memory", "processes", "disk"],
)
def test_a_bomb_meets_its_limit(any_user, bomb, key):
    result = any_user.run(bomb, limits={"memory": "128MiB", "processes": 16, "disk": "8MiB"})
    assert result["status"] == "limit", result
    assert f"limits.{key}" in result["error"]["message"]


def test_small_limits_leave_the_guest_what_they_say(any_user):
    code = """
        import subprocess, time
        sleepers = [subprocess.Popen(["sleep", "60"]) for _ in range(50)]
        held = b"x" * (180 << 20)
        open("file", "wb").write(held[: 16 << 20])
        time.sleep(0.5)
        sum(sleeper.poll() is None for sleeper in sleepers)
    """
    limits = {"memory": "256MiB", "processes": 50, "cpus": 0.5, "disk": "16MiB", "timeout": 100}
    assert any_user.value(code, limits=limits) == 50


def test_mounts_may_lie_in_each_other_and_deep_in_scratch(any_user, tmp_path):
    for name in ("outer/a/inner/hidden", "outer/a/file", "inner/file", "deep/file", "single"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name + "\n")
    mounts = [
        mount(tmp_path / "outer", "/data"),
        mount(tmp_path / "inner", "/data/a/inner", write=True),
        mount(tmp_path / "deep", "/workspace/x/y"),
        mount(tmp_path / "single", "/workspace/x/single"),
    ]
    code = """
        cat /data/a/file /data/a/inner/* x/y/file x/single
        for folder in /data /data/a /data/a/inner x x/y; do touch $folder/new && echo $folder; done
        true
    """
    lines = ["outer/a/file", "inner/file", "deep/file", "single", "/data/a/inner", "x"]
    assert any_user.shell(code, mounts=mounts).split() == lines
    assert [*tmp_path.rglob("new")] == [tmp_path / "inner/new"]


def test_a_copy_has_a_size_and_runs_programs(any_user, tmp_path):
    (tmp_path / "data").mkdir()
    code = """
        cd /data; cp /bin/echo .; ./echo ran
        head -c 40M /dev/zero 2>&1 >large | grep -o 'No space'; rm large
    """
    options = {"mounts": [mount(tmp_path / "data", "/data", True)], "limits": {"disk": "8MiB"}}
    assert any_user.shell(code, **options) == "ran\nNo space\n"
