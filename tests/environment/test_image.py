"""Installing sets of packages, through `stockade image`."""

import hashlib
import json
import os
import pty
import select
import socket
import subprocess
import tarfile
from pathlib import Path

import pytest


def versions(report):
    return {one["name"]: one["version"] for one in report["image"]["installed"]}


def source_package(host, folder, name):
    """A project whose build leaves a mark. Returns its archive, and the mark."""
    mark = host.folder / "built"
    backend = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    host.write(folder / name / "pyproject.toml", backend)
    host.write(folder / name / "backend.py", f"open({str(mark)!r}, 'w')")
    with tarfile.open(folder / f"{name}-1.0.tar.gz", "w:gz") as archive:
        archive.add(folder / name, f"{name}-1.0")
    return folder / f"{name}-1.0.tar.gz", mark


def test_builds_lists_and_removes(host):
    wheel = host.wheel("alpha", requires=["beta<2"])
    host.wheel("beta", "1.5")
    host.wheel("beta", "2.0")
    assert host("image", "list").stdout == "There are no images.\n"

    report = host.image("build", "--policy", host.policy(["alpha"]))
    image = report["image"]
    assert (report["built"], versions(report)) == (True, {"alpha": "1.0", "beta": "1.5"})
    assert image["installed"][0]["sha256"] == hashlib.sha256(wheel.read_bytes()).hexdigest()
    assert Path(image["path"]).parent == host.store
    assert host.image("list")["images"] == [image]
    row = host("image", "list").stdout.splitlines()[1].split()
    assert (row[0], row[-1]) == (image["id"], "alpha")

    assert "no image has the id" in host("image", "remove", image["id"], "../..").stderr
    assert host.image("remove", image["id"][:6])["removed"] == [
        {"id": image["id"], "in_use": False}
    ]
    assert list(host.store.iterdir()) == []


def test_the_same_list_in_another_spelling_needs_no_index(host):
    wheels = [host.wheel("alpha_one"), host.wheel("beta")]
    first = host.image("build", "alpha_one>=1,<2", "beta")
    for wheel in wheels:
        wheel.unlink()
    again = host.image("build", "BETA", "Alpha.One <2, >=1", "beta")
    assert (again["built"], again["image"]) == (False, first["image"])
    assert host("image", "build", "beta").returncode == 125


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "there are: build, list, remove"),
        (["build"], "either packages or a --policy"),
        (["build", "alpha", "--policy", "policy.json"], "either packages or a --policy"),
        (["build", "--policy", "policy.json"], "has no environment.packages"),
        (["build", "./alpha"], "is a path"),
        (["remove"], "either ids or --all"),
        (["remove", ""], "no image has the id"),
    ],
    ids=str,
)
def test_a_wrong_call_says_what_is_wrong(host, arguments, complaint):
    host.policy(None)
    done = host("image", *arguments, "--json")
    assert done.returncode == 125
    assert complaint in json.loads(done.stdout)["error"]["message"]


@pytest.mark.parametrize("command", ["build", "list", "remove"])
def test_each_command_has_help(host, command):
    done = host("image", command, "--help")
    assert (done.returncode, "--json" in done.stdout) == (0, True)


def test_policy_check_lists_the_packages(host):
    policy = host.policy(["Pandas >= 2", "attrs"])
    assert "Packages:\n  attrs\n  pandas>=2\n" in host("policy", "check", policy).stdout
    report = json.loads(host("policy", "check", policy, "--json").stdout)
    assert report["policy"]["packages"] == ["attrs", "pandas>=2"]
    assert not host.store.exists()


def test_progress_goes_to_a_terminal_only(host):
    host.wheel("alpha")
    assert host("image", "build", "alpha==1.0").stderr == ""
    master, slave = pty.openpty()
    with open(master, "rb", buffering=0) as terminal, open(slave, "wb"):
        assert host.start("image", "build", "alpha", stderr=slave).wait() == 0
        shown = b""
        while b"Compiling alpha 1.0" not in shown:
            assert select.select([terminal], [], [], 10)[0], shown
            shown += terminal.read(4096)
    assert b"Installing alpha" in shown
    assert b"Fetching alpha" in shown


@pytest.mark.parametrize(
    ("packages", "complaint"),
    [
        (["absent"], "absent was not found for Python"),
        (["alpha>1"], "the latest that have one are 1.0"),
        (["alpha", "beta==2.0"], "alpha 1.0 depends on beta<2"),
    ],
    ids=str,
)
def test_what_cannot_be_resolved_is_explained(host, packages, complaint):
    host.wheel("alpha", requires=["beta<2"])
    host.wheel("beta", "2.0")
    assert complaint in host.refusal(*packages)


def test_a_source_package_is_never_built(host):
    _, mark = source_package(host, host.wheels, "alpha")
    host.variables["PIP_NO_BINARY"] = ":all:"
    assert "alpha has no wheel for Python" in host.refusal("alpha")
    host.wheel("alpha", "0.9")
    assert versions(host.image("build", "alpha")) == {"alpha": "0.9"}
    assert not mark.exists()


@pytest.mark.parametrize("packed", [True, False], ids=["archive", "folder"])
def test_a_dependency_on_a_source_url_is_never_built(host, packed):
    archive, mark = source_package(host, host.folder, "beta")
    host.wheel(
        "alpha", requires=[f"beta @ {(archive if packed else host.folder / 'beta').as_uri()}"]
    )
    assert "would have to be built from source" in host.refusal("alpha")
    assert not mark.exists()


@pytest.mark.parametrize(
    "files",
    [
        {"../../../../../stray": ""},
        {"alpha-1.0.data/scripts/../../../stray": ""},
        {"alpha-1.0.dist-info/entry_points.txt": "[console_scripts]\n../../../stray = alpha:main"},
    ],
    ids=["module", "data", "command"],
)
def test_a_wheel_writes_nothing_outside_its_set(host, files):
    host.wheel("alpha", files=files)
    assert "is not a valid wheel" in host.refusal("alpha")
    assert list(host.folder.rglob("stray")) == []


def test_pips_configuration_applies(host):
    host.wheel("alpha", "1.0")
    host.wheel("alpha", "2.0")
    host.write(host.project / "pins.txt", "alpha<2")
    host.write(
        host.home / ".config" / "pip" / "pip.conf",
        f"[global]\nrequire-virtualenv = 1\n[install]\nfind-links = {host.wheels}\nuser = 1\n",
    )
    host.virtualenv(host.home / "venv")
    host.write(host.home / "venv" / "pip.conf", "[global]\nconstraint = pins.txt\n")
    host.variables.update(PIP_CONFIG_FILE=None, PIP_FIND_LINKS=None)
    assert versions(host.image("build", "alpha")) == {"alpha": "1.0"}
    assert not (host.home / ".local").exists()


def test_an_indexs_credentials_are_used_and_never_shown(host, index):
    host.wheel("alpha")
    said = host.refusal("absent")
    assert "absent was not found" in said

    host.variables["PIP_INDEX_URL"] = index.url.replace("user:", "other:")
    said += host.refusal("alpha")
    assert "401 Client Error" in said

    host.variables["PIP_INDEX_URL"] = index.url.replace("user:pa55word@", "")
    said += host.refusal("alpha")
    assert "wants credentials" in said

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        host.variables["PIP_INDEX_URL"] = index.url.replace(str(index.server_port), str(port))
        said += host.refusal("alpha")
    assert f"pip cannot read http://127.0.0.1:{port}" in said

    host.variables["PIP_INDEX_URL"] = index.url
    said += str(host.image("build", "alpha"))
    said += str([path.read_bytes() for path in host.store.rglob("*") if path.is_file()])
    assert "pa55word" not in said
    assert "t0ken" not in said


def test_concurrent_first_uses_install_once(host, index):
    wheel = host.wheel("alpha")
    index.open.clear()
    builders = [host.start("image", "build", "alpha", "--json") for _ in range(4)]
    assert index.asked.wait(60)
    assert host.image("list")["images"] == []
    index.open.set()
    reports = [json.loads(builder.communicate()[0]) for builder in builders]
    assert sorted(report["built"] for report in reports) == [False, False, False, True]
    assert len({report["image"]["path"] for report in reports}) == 1
    assert index.downloads == [wheel.name]


def test_a_killed_build_leaves_no_process_and_the_next_one_clears_up(host, index):
    host.wheel("alpha")
    index.open.clear()
    builder = host.start("image", "build", "alpha")
    assert index.asked.wait(60)
    installer = Path(f"/proc/{builder.pid}/task/{builder.pid}/children").read_text()
    with open(os.pidfd_open(int(installer)), "rb") as ended:
        builder.kill()
        assert select.select([ended], [], [], 30)[0]

    index.open.set()
    image = host.image("build", "alpha")["image"]
    assert {path.name for path in host.store.iterdir()} == {image["id"], Path(image["path"]).name}


def test_a_damaged_set_is_built_again(host):
    host.wheel("alpha")
    Path(host.image("build", "alpha")["image"]["path"], "manifest.json").write_text("{")
    assert host.image("build", "alpha")["built"]


def test_a_cache_that_others_can_write_is_not_used(host):
    policy = host.policy([])
    first = Path(host.image("build", "--policy", policy)["image"]["path"])
    host.store.chmod(0o777)
    second = Path(host.image("build", "--policy", policy)["image"]["path"])
    assert (first.parent, second.parents[2]) == (host.store, host.folder / "tmp")

    second.parents[1].chmod(0o777)
    done = host("image", "build", "--policy", policy)
    assert (done.returncode, "set XDG_CACHE_HOME" in done.stderr) == (125, True)


@pytest.mark.slow
@pytest.mark.tiers("process", reason="has the host's Python")
def test_a_real_package_comes_through_the_hosts_own_pip(host, executable):
    code = "import markupsafe._speedups, markupsafe; print(markupsafe.escape('<'))"
    done = subprocess.run(
        [executable, "run", "--policy", host.policy(["markupsafe==3.0.2"]), "-c", code],
        env={**os.environ, "XDG_CACHE_HOME": str(host.folder / "cache")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    assert (done.stdout, done.stderr) == (b"&lt;\n", b"")
