"""Bombs, and the end of a sandbox. Each bomb is bounded, in case its limit does not hold."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

import stockade

pytestmark = pytest.mark.tiers("process", reason="it tests that tier's limits")

NO_CGROUPS = "mount -t tmpfs -o ro none /sys/fs/cgroup"
MEMORY_BOMB = "held = [b'x' * 2**20 for _ in range(900)]; import time; time.sleep(20)"
FORK_BOMB = """
import os, time
first = os.getpid()
try:
    for _ in range(9):
        os.fork()
    time.sleep(1)
    if os.getpid() == first:
        os.fork()
finally:
    if os.getpid() != first:
        time.sleep(20)
        os._exit(0)
"""
FULL_DISK = "with open('{}/file', 'wb') as file:\n  for _ in range(100): file.write(bytes(2**20))"


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def needs(caller, control):
    if control not in caller.controls():
        pytest.skip(f"this caller has no {control}")


@pytest.mark.parametrize(
    ("bomb", "limits", "key"),
    [
        (FORK_BOMB, {"processes": 16}, "processes"),
        (MEMORY_BOMB, {}, "memory"),
        (FULL_DISK.format("/workspace"), {"disk": "8MiB"}, "disk"),
        (FULL_DISK.format("/dev/shm"), {"disk": "8MiB"}, "disk"),
        ("for n in range(10**5): open(str(n), 'w').close()", {"disk": "1MiB"}, "disk"),
    ],
    ids=["fork", "memory", "disk", "shared_memory", "empty_files"],
)
def test_a_bomb_meets_its_limit_and_leaves_neighbours_and_log_whole(caller, bomb, limits, key):
    neighbour = "import os; open('f', 'w').write('x'); os.system('true')"
    jobs = [{"id": n, "code": bomb if n == 1 else neighbour} for n in range(4)]
    policy = caller.policy(limits=limits, audit={"path": "log"})
    lines = "".join(json.dumps(job) + "\n" for job in jobs)
    done = caller.stockade("batch", "-", "--jobs", "2", "--policy", policy, given=lines)
    results = {result["id"]: result for result in map(json.loads, done.stdout.splitlines())}
    assert [results[n]["status"] for n in range(4)] == ["ok", "limit", "ok", "ok"], done
    assert f"limits.{key}" in results[1]["error"]["message"]
    assert [results[n]["value"] for n in (0, 2, 3)] == [0, 0, 0]
    assert caller.stockade("audit", "verify", "log").returncode == 0
    assert (caller.folder / "log").read_text().count('"sandbox.close"') == 4


def test_the_guest_gets_all_its_processes(caller):
    code = "import subprocess; len([subprocess.Popen(['sleep', '20']) for _ in range(8)])"
    assert caller.value(code, caller.policy(limits={"processes": 8})) == 8


def test_memory_counts_use_and_neither_addresses_nor_files(caller):
    needs(caller, "cgroup_memory")
    policy = caller.policy(limits={"memory": "64MiB"})
    within = f"""
import mmap, time
reserved = mmap.mmap(-1, 2**31, flags=mmap.MAP_PRIVATE)
held = b'x' * (60 << 20)
{FULL_DISK.format("/tmp")}
time.sleep(0.3)
len(held)"""
    assert caller.value(within, policy) == 60 << 20
    beyond = "import time; held = b'x' * (128 << 20); time.sleep(20)"
    assert caller.run(beyond, policy)["status"] == "limit"


def test_the_cpu_quota_holds(caller):
    needs(caller, "cgroup_cpus")
    code = """
        import time
        start = time.monotonic()
        while time.process_time() < 0.5: pass
        time.monotonic() - start
    """
    assert caller.value(code, caller.policy(limits={"cpus": 0.25})) > 1


def test_thread_counts_follow_the_quota(caller):
    code = "import os; [os.cpu_count(), os.environ['OMP_NUM_THREADS']]"
    assert caller.value(code) == [1, "1"]
    if "cgroup_cpus" in caller.controls() and len(os.sched_getaffinity(0)) > 1:
        assert caller.value(code, caller.policy(limits={"cpus": 1.5})) == [2, "2"]


def test_a_writable_mount_may_gain_only_the_disk_limit(caller):
    project = caller.write("project/old", "x" * (3 << 20)).parent
    mounts = [{"host": str(project), "guest": "/data", "write": True}]
    policy = caller.policy(mounts=mounts, limits={"disk": "2MiB"})
    code = "import time; open('/data/{}', 'wb').write(bytes({} << 20)); time.sleep({})"
    assert caller.run(code.format("small", 1, 0.3), policy)["ok"]
    result = caller.run(code.format("large", 3, 20), policy)
    assert result["status"] == "limit"
    assert "limits.disk" in result["error"]["message"]


def test_a_folder_that_cannot_be_read_hides_nothing_from_the_disk_limit(caller):
    project = caller.write("project/old").parent
    mounts = [{"host": str(project), "guest": "/data", "write": True}]
    policy = caller.policy(mounts=mounts, limits={"disk": "2MiB"})
    code = "mkdir -m 300 /data/{0}; head -c {1}M /dev/zero > /data/{0}/file; sleep {2}"
    assert caller.run(code.format("small", 1, 0.3), policy, "shell")["ok"]
    assert caller.run(code.format("large", 3, 20), policy, "shell")["status"] == "limit"
    assert (project / "small").stat().st_mode & 0o777 == 0o300


def test_without_cgroups_a_default_is_approximated_and_a_stated_limit_refused(caller):
    prefix = caller.unshared(NO_CGROUPS)
    result = caller.run(MEMORY_BOMB, caller.policy(audit={"path": "log"}), prefix=prefix)
    assert result["error"]["message"].endswith("(limits.memory is 512MiB)")
    controls = json.loads((caller.folder / "log").read_text().splitlines()[0])["controls"]
    assert {"approximate_memory", "approximate_cpus", "rlimit_processes"} <= set(controls)

    for key, value in [("memory", "512MiB"), ("cpus", 1)]:
        error = caller.run("1", caller.policy(limits={key: value}), prefix=prefix)["error"]
        assert error["code"] == "tier_unavailable"
        assert f"limits.{key}" in error["message"]
        assert "systemd-run" in error["message"]
    policy = caller.policy(limits={"processes": 16})
    assert caller.run(FORK_BOMB, policy, prefix=prefix)["status"] == "limit"


def test_memory_is_guarded_where_the_sandbox_has_no_proc(caller):
    prefix = caller.unshared(f"{NO_CGROUPS}; mount --bind /dev/null /proc/version")
    assert caller.value("import os; os.listdir('/proc')", prefix=prefix) == []
    assert caller.run(MEMORY_BOMB, prefix=prefix)["status"] == "limit"


def test_a_jail_that_was_started_ahead_is_fresh_and_has_the_right_limits(tier):
    code = "ls -A /tmp/own; mkdir -p /tmp/own/used; df --output=size -BM /tmp | tail -1"
    for size in (8, 8, 8, 8, 16, 16, 8):
        result = stockade.run(code, "shell", policy={"limits": {"disk": f"{size}MiB"}}, tier=tier)
        assert result.stdout.split() == [f"{size}M"]


def descendants(parent):
    found = []
    for children in Path(f"/proc/{parent}/task").glob("*/children"):
        for child in map(int, children.read_text().split()):
            found += [child, *descendants(child)]
    return found


def is_gone(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def cgroups_of(process):
    """The sandbox's folders, in whichever hierarchies they are mounted."""
    lines = Path(f"/proc/{process}/cgroup").read_text().splitlines()
    names = {line.rpartition("/")[2] for line in lines if "/stockade-box-" in line}
    return [
        Path(folder, name)
        for folder, inside, _ in os.walk("/sys/fs/cgroup")
        for name in names & {*inside}
    ]


@pytest.fixture
def running(caller):
    """A supervisor, and its descendants: the keeper, the agent and the guest's own."""
    code = "setsid sleep 100 & echo started; sleep 100"
    command = [caller.executable, "run", "--tier", "process", "-l", "shell", "-c", code]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, **caller.options()) as supervisor:
        try:
            assert supervisor.stdout.readline() == "started\n"
            yield supervisor, descendants(supervisor.pid)
        finally:
            supervisor.kill()


@pytest.mark.parametrize("victim", ["supervisor", "keeper", "agent"])
def test_nothing_outlives_a_killed_part(caller, running, victim):
    supervisor, processes = running
    keeper, agent = processes[:2]
    cgroups = cgroups_of(agent)
    assert bool(cgroups) == bool({"cgroup1", "cgroup2"} & {*caller.controls()})
    os.kill(
        {"supervisor": supervisor.pid, "keeper": keeper, "agent": agent}[victim], signal.SIGKILL
    )
    assert supervisor.wait() == (-signal.SIGKILL if victim == "supervisor" else 137)
    wait_until(lambda: all(map(is_gone, processes)) and not any(map(Path.exists, cgroups)))


def test_the_next_start_sweeps_abandoned_cgroups_and_spares_live_ones(caller, running):
    supervisor, processes = running
    cgroups = cgroups_of(processes[1])
    if not cgroups:
        pytest.skip("this caller has no cgroups")
    abandoned = [path.with_name(path.name + "-abandoned") for path in cgroups]
    for path in abandoned:
        path.mkdir()
        caller.take(path)
    assert caller.value("1") == 1
    assert not any(map(Path.exists, abandoned))
    assert all(map(Path.exists, cgroups))
    assert supervisor.poll() is None
