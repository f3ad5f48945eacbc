"""How the guest's root gets to the engine: bound where it sees our files, and otherwise packed."""

import io
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

from tests.runtimes import roots

pytestmark = pytest.mark.tiers("docker", reason="it tests that tier's images")


def test_an_image_is_made_once_and_again_when_it_has_been_removed(lone_user):
    user = lone_user()
    starts = [user.start("run", "-l", "shell", "-c", "echo ran", audit={}) for _ in range(3)]
    assert [start.communicate()[0] for start in starts] == ["ran\n"] * 3
    images = user.images()
    assert len(images) == 2  # The root, and stockade-entry alone.
    assert user.shell("echo ran", limits={"memory": "100MiB"}) == "ran\n"
    assert user.images() == images

    user.await_nothing_left()
    user.engine.call("POST", '/images/prune?filters={"label":["stockade.root"],"dangling":["0"]}')
    assert not user.images()
    assert user.shell("echo ran") == "ran\n"


def test_an_image_without_python_works(any_user):
    environment = {"image": str(roots.busybox())}
    assert any_user.execute("cat /etc/os-release", environment=environment) == "ID=busybox\n"


def test_a_virtualenv_in_a_scratch_folder_is_shown(any_user, tmp_path):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (next(venv.glob("lib/*/site-packages")) / "own_module.py").write_text("answer = 42")
    any_user.python = str(venv / "bin/python")
    assert any_user.value("import own_module; own_module.answer") == 42


def test_a_file_system_within_a_bound_folder_is_shown_read_only(lone_user, tmp_path):
    root = shutil.copytree(roots.busybox(), tmp_path / "root", symlinks=True)
    (root / "usr/inner").mkdir()
    (root / "private").mkdir(0o700)  # No reason to pack.
    (tmp_path / "other").mkdir()
    (tmp_path / "other").chmod(0o777)
    (tmp_path / "other/file").write_text("shown\n")
    setup = f"mount --bind {tmp_path}/other {root}/usr/inner"
    user = lone_user(setup)
    user.prefix = ("unshare", "-m", "sh", "-ec", f'{setup}; exec "$@"', "-")
    output = user.execute(
        "cd /usr/inner; cat file; touch new 2>&1", environment={"image": str(root)}
    )
    assert output == "shown\ntouch: new: Read-only file system\n"
    assert "bound_root" in user.controls()


@pytest.mark.parametrize("theirs", ["true", "mkdir usr; echo theirs >usr/whose"])
def test_what_the_engine_lacks_or_has_otherwise_is_packed(lone_user, tmp_path, theirs):
    root = shutil.copytree(roots.busybox(), tmp_path / "root", symlinks=True)
    long = root / "usr" / ("folder" * 30) / ("name" * 50)
    long.parent.mkdir()
    long.write_text("long\n")
    (root / "usr/link").symlink_to(long.relative_to(root / "usr"))
    (root / "usr/twin").hardlink_to(long)
    (root / "usr/whose").write_text("ours\n")
    user = lone_user(f"mount -t tmpfs none {root}; (cd {root}; {theirs})")
    options = {"environment": {"image": str(root)}}
    assert user.execute("cd /usr; cat whose link twin", **options) == "ours\nlong\nlong\n"
    assert "packed_root" in user.controls()

    images = user.images()
    assert "nameserver 127.0.0.53\n" in user.execute("cat /etc/resolv.conf", **options)
    assert user.images() == images
    (root / "usr/whose").write_text("edited\n")
    assert user.execute("cat /usr/whose", **options) == "edited\n"


def test_an_ordinary_users_private_files_are_packed_as_the_guests(lone_user, executable):
    user = lone_user()
    with tempfile.TemporaryDirectory() as home:
        for part in ("bin", "lib/stockade"):
            shutil.copytree(executable.parents[1] / part, Path(home, part))
        shutil.copytree(roots.busybox(), Path(home, "root"), symlinks=True)
        subprocess.run(["chmod", "-R", "go=", home], check=True)
        subprocess.run(["chown", "-R", "54321", home, Path(user.engine.path).parent], check=True)
        user.executable, user.folder = Path(home, "bin/stockade"), Path(home)
        user.prefix = ("setpriv", "--reuid=54321", "--regid=54321", "--clear-groups")
        user.prefix += ("env", f"HOME={home}", f"XDG_CACHE_HOME={home}/cache")
        output = user.execute("stat -c %U /usr", environment={"image": f"{home}/root"})
        assert output == "sandbox\n"
        assert "packed_root" in user.controls()


@pytest.mark.parametrize("kind", ["docker", pytest.param("podman", marks=pytest.mark.slow)])
def test_the_caller_may_be_in_a_container(tier, engines, executable, kind):
    engine = engines(kind)
    engine.call(
        "POST",
        "/images/create?fromSrc=-&repo=localhost/caller:1",
        roots.tarball(roots.python()).read_bytes(),
    )
    guest = """
import os
open("/project/out", "w").write(open("/project/in").read().upper())
[open("/usr/whose").read(), os.listdir("/usr/src"), os.path.exists("/usr/private"),
 os.path.exists("/engine.sock")]
"""
    script = """
        mkdir -p /project /usr/src /out
        printf given >/project/in; printf "the caller's" >/usr/whose
        touch /usr/src/source /usr/private; chmod 600 /usr/private
        /stockade/bin/stockade run --policy /policy.json --json -c "$1" >/out/result
        cp /project/out /out
        while grep -qs stockade-docker /proc/*/comm; do sleep 0.05; done
    """
    policy = {
        "tiers": ["docker"],
        "mounts": [{"host": "/project", "guest": "/project", "write": True}],
        "audit": {"path": "/out/log"},
    }
    shown = {
        engine.path: "/engine.sock",
        executable.resolve().parent: "/stockade/bin:ro",
        executable.resolve().parents[1] / "lib/stockade": "/stockade/lib/stockade:ro",
    }
    request = {
        "Image": "localhost/caller:1",
        "Cmd": ["bash", "-c", f'echo "$0" >/policy.json; {script}', json.dumps(policy), guest],
        "Env": ["DOCKER_HOST=unix:///engine.sock", "PATH=/usr/bin"],
        "HostConfig": {
            "NetworkMode": "none",
            "Binds": [f"{host}:{place}" for host, place in shown.items()],
        },
    }
    caller = "/containers/" + engine.call("POST", "/containers/create", request)["Id"]
    try:
        engine.call("POST", f"{caller}/start")
        engine.call("POST", f"{caller}/wait")
        packed = engine.call("GET", f"{caller}/archive?path=/out")
    finally:
        engine.call("DELETE", f"{caller}?force=1")
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        out = {one.name: archive.extractfile(one).read() for one in archive if one.isfile()}
    result = json.loads(out["out/result"])
    assert result.get("value") == ["the caller's", [], False, False], result
    assert out["out/out"] == b"GIVEN"
    assert "packed_root" in json.loads(out["out/log"].splitlines()[0])["controls"]
    assert not engine.call("GET", "/containers/json?all=1")
