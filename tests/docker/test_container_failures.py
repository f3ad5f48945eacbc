"""Missing, broken and killed things: each gives a clear error, and leaves nothing behind."""

import contextlib
import json
import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from docker_support import User, children, mount, wait_until

from tests.runtimes import roots
from tests.runtimes.docker import Engine
from tests.runtimes.engine_keeper import UNIFIED

pytestmark = pytest.mark.tiers("docker", reason="it tests that tier's failures")


@pytest.fixture
def mounts(tmp_path):
    """So that the sandbox has a volume."""
    (tmp_path / "data").mkdir()
    return [mount(tmp_path / "data", "/data")]


def keeper_of(supervisor):
    for pid in children(supervisor.pid):
        with contextlib.suppress(OSError):  # Another child may be ending.
            if Path(f"/proc/{pid}/comm").read_text() == "stockade-docker\n":
                return pid
    return None


def loss(process):
    result = json.loads(process.communicate(timeout=60)[0])
    assert result["status"] == "killed", result
    return result["error"]["message"]


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("unix://{}/nothing", "cannot be reached (No such file or directory): start it"),
        ("ssh://user:secret@engine.invalid", "DOCKER_HOST must name a Unix socket"),
    ],
    ids=["missing", "remote"],
)
def test_there_is_no_engine(executable, tmp_path, address, words):
    message = User(executable, Engine(address.format(tmp_path)), tmp_path).refusal()
    assert words in message
    assert "secret" not in message


def test_an_unknown_runtime_is_named_with_those_that_there_are(user):
    user.shell("true")
    user.runtime = "runcs"
    message = user.refusal()
    assert 'no runtime "runcs"' in message
    assert "runsc" in message


@pytest.mark.slow
def test_podman_never_runs_another_runtime_than_the_stated_one(engines, executable, tmp_path):
    user = User(executable, engines("podman"), tmp_path, "runsc")
    assert '"runsc"' in user.refusal()
    user.await_nothing_left()


@pytest.mark.skipif(UNIFIED, reason="it unmounts a hierarchy of cgroup v1")
@pytest.mark.parametrize(("controller", "key"), [("memory", "memory"), ("pids", "processes")])
def test_a_limit_that_the_engine_drops_is_refused(lone_user, controller, key):
    user = lone_user(f"umount /sys/fs/cgroup/{controller}")
    assert f"cannot enforce limits.{key}" in user.refusal()
    user.await_nothing_left()


@pytest.mark.skipif(UNIFIED, reason="it unmounts a hierarchy of cgroup v1")
def test_without_a_cpu_quota_only_a_stated_one_is_refused(lone_user):
    user = lone_user("umount /sys/fs/cgroup/cpu")
    assert "cannot enforce limits.cpus" in user.refusal(limits={"cpus": 1})
    user.shell("true")
    assert "no_cpu_limit" in user.controls()


def test_an_engine_without_cgroups_is_refused(lone_user):
    user = lone_user(**{"rootless": True, "exec-opts": []})
    assert user.engine.call("GET", "/info")["CgroupDriver"] == "none"
    assert "cannot enforce limits" in user.refusal()


# A runtime that is runc, but starts `sleep` in the agent's place.
MUTE_RUNTIME = r"""
cat >/run/mute <<'END'
#!/bin/sh
for word; do
  if [ "$last" = --bundle ]; then
    sed -i -E 's|"args":\[[^]]*--stdio[^]]*\]|"args":["/bin/sleep","600"]|' "$word/config.json"
  fi
  last=$word
done
exec runc "$@"
END
chmod +x /run/mute
"""


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_a_container_that_never_speaks_is_given_up(lone_user):
    user = lone_user(MUTE_RUNTIME, runtimes={"mute": {"path": "/run/mute"}})
    user.runtime = "mute"
    assert "the container said nothing for a minute" in user.refusal()
    user.await_nothing_left()


def test_a_mount_point_that_the_host_lacks_is_refused(user, tmp_path):
    (tmp_path / "data").mkdir()
    error = user.run("1", mounts=[mount(tmp_path / "data", "/usr/lib/new")])["error"]
    assert "made in a folder of the host" in error["message"]


@pytest.mark.parametrize(("guest", "ok"), [("/usr/lib/new", True), ("/lib/new", False)])
def test_no_mount_point_is_made_in_an_images_folder(any_user, tmp_path, guest, ok):
    root = shutil.copytree(roots.busybox(), tmp_path / "root", symlinks=True)
    (tmp_path / "data").mkdir()
    policy = {"environment": {"image": str(root)}, "mounts": [mount(tmp_path / "data", guest)]}
    assert any_user.run("1", "js", **policy)["ok"] == ok
    assert not (root / "usr/lib/new").exists()


def test_a_container_is_killed_in_mid_run(any_user, mounts):
    with any_user.running(mounts=mounts) as (process, container):
        any_user.engine.call("POST", f"/containers/{container}/kill")
        assert "the container was killed" in loss(process)


def test_the_daemon_dies_in_mid_run(lone_user):
    user = lone_user()
    with user.running() as (process, _):
        os.kill(user.engine.pid(), signal.SIGKILL)
        assert f"the container engine at {user.engine.path} hung up" in loss(process)
    assert "Connection refused" in user.refusal()


@pytest.mark.slow
def test_the_daemon_freezes(lone_user, mounts):
    user = lone_user()
    with user.running() as (process, _):
        daemon = user.engine.pid()
        os.kill(daemon, signal.SIGSTOP)
        assert "did not answer in 10s" in user.refusal(mounts=mounts)
        assert "did not answer in 10s" in loss(process)
    os.kill(daemon, signal.SIGCONT)
    user.await_nothing_left()


@pytest.mark.parametrize("victim", ["supervisor", "keeper", "janitor"])
def test_nothing_outlives_a_killed_process(user, mounts, victim):
    with user.running(mounts=mounts) as (process, container):
        # The agent, which would end the container by itself, can do nothing now.
        user.engine.call("POST", f"/containers/{container}/pause")
        keeper = keeper_of(process)
        (janitor,) = children(keeper)
        assert user.volumes()
        pids = {"supervisor": process.pid, "keeper": keeper, "janitor": janitor}
        os.kill(pids[victim], signal.SIGKILL)
        if victim == "janitor":
            process.kill()
        user.await_nothing_left()


@pytest.mark.parametrize("victim", ["supervisor", "keeper"])
def test_nothing_outlives_a_kill_at_any_moment_of_the_start(user, mounts, victim):
    for delay in (0, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2):
        with user.start("run", "-l", "shell", "-c", "sleep 100", mounts=mounts) as process:
            while not (keeper := keeper_of(process)):
                assert process.poll() is None
            time.sleep(delay)
            os.kill(keeper if victim == "keeper" else process.pid, signal.SIGKILL)
    time.sleep(0.2)  # For a request that is still on its way.
    user.await_nothing_left()


def test_the_next_start_sweeps_what_is_abandoned_and_no_more(any_user, mounts):
    user = any_user
    with user.running(mounts=mounts) as (_, neighbour):
        kept = user.volumes()
        with user.running(mounts=mounts) as (process, abandoned):
            user.engine.call("POST", f"/containers/{abandoned}/pause")
            keeper = keeper_of(process)
            os.kill(*children(keeper), signal.SIGKILL)
            os.kill(keeper, signal.SIGKILL)
            loss(process)
        assert user.containers() == {neighbour, abandoned}
        user.shell("true")
        wait_until(lambda: (user.containers(), user.volumes()) == ({neighbour}, kept))


def test_of_an_owner_elsewhere_only_old_and_idle_things_are_swept(user):
    user.shell("true")
    user.await_nothing_left()

    def create(age):
        labels = {"stockade.owner": "1 1", "stockade.place": "elsewhere"}
        request = {
            "Image": next(iter(user.images())),
            "Cmd": ["/.stockade/stockade-entry", "--identify"],
            "OpenStdin": True,
            "Labels": labels | {"stockade.created": str(int(time.time()) - age)},
            "HostConfig": {"NetworkMode": "none"},
        }
        return user.engine.call("POST", "/containers/create", request)["Id"]

    young, _old, running = create(60), create(3600), create(3600)
    user.engine.call("POST", f"/containers/{running}/start")
    user.shell("true")
    wait_until(lambda: len(user.containers()) <= 2)
    assert user.containers() == {young, running}
    for container in (young, running):
        user.engine.call("DELETE", f"/containers/{container}?force=1")
