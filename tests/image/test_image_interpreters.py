"""How an image's interpreters are found, and which wheels its Python gets."""

import os
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from tests.image.support import entry, link, tar
from tests.runtimes import roots

GLIBC, MUSL = "/lib64/ld-linux-x86-64.so.2", "/lib/ld-musl-x86_64.so.1"


def with_python(user, *entries, variables=()):
    base = roots.tarball(roots.python()).read_bytes()
    return user.layers(base, tar(*entries), variables=variables, compress=bytes)


def outline(user, version, loader):
    """A real C library, and just what looking sees of a Python. It cannot run."""
    series = version.rpartition(".")[0]
    header = struct.pack("<4s14xH12xQ16xH6x", b"\x7fELF", 62, 64, 1)
    names_loader = struct.pack("<I4xQ40x", 3, 120)
    program = header + names_loader + f"{loader}\0{version}\0".encode()
    own = tar(
        entry(f"opt/bin/python{series}", program, mode=0o755),
        link("opt/bin/python3", f"python{series}"),
        entry(f"opt/lib/python{series}/os.py"),
    )
    base = roots.tarball(roots.python() if loader == GLIBC else roots.musl()).read_bytes()
    return user.layers(base, own, variables=["PATH=/opt/bin"], compress=bytes)


def tagged_wheel(user, version, tag):
    wheel = user.wheel("native", version)
    wheel.rename(wheel.with_name(f"native-{version}-{tag}_x86_64.whl"))


def test_packages_come_before_the_images_own(user):
    user.wheel("alpha", "2.0", commands=["alpha-tool"])
    site = "usr/lib/python3/dist-packages"
    image = with_python(user, entry(f"{site}/alpha.py"), entry(f"{site}/beta.py", b"VERSION = 1"))
    code = (
        "import alpha, beta, os\nprint(alpha.VERSION, beta.VERSION, os.popen('alpha-tool').read())"
    )
    result = user.guest(code, image=image, packages=["alpha"])
    assert result["stdout"].split() == ["2.0", "1", "I", "am", "alpha"]
    report = user.build(image, "alpha")
    assert (report["built"], report["base"]["sources"]) == (False, [str(image)])
    assert report["image"]["python"].startswith("/usr/bin/python3.")


@pytest.mark.parametrize(("loader", "chosen"), [(GLIBC, "1"), (MUSL, "2")], ids=["glibc", "musl"])
def test_wheels_are_chosen_for_the_images_python_and_c_library(user, loader, chosen):
    tagged_wheel(user, "1", "cp39-cp39-manylinux2014")
    tagged_wheel(user, "2", "cp39-cp39-musllinux_1_1")
    tagged_wheel(user, "3", "cp39-cp39-manylinux_2_99")
    tagged_wheel(user, "4", "cp39-cp39-musllinux_1_9")
    tagged_wheel(user, "5", "cp310-abi3-manylinux2014")
    user.wheel("old")
    conditions = ['old; python_full_version == "3.9.18"', 'absent; python_version > "3.9"']
    user.wheel("alpha", requires=["native", *conditions])
    built = user.build(outline(user, "3.9.18", loader), "alpha")["image"]
    versions = {one["name"]: one["version"] for one in built["installed"]}
    assert versions == {"alpha": "1.0", "native": chosen, "old": "1.0"}
    assert built["version"] == "3.9.18"
    assert Path(built["path"], "root/lib/python3.9/site-packages/alpha").is_dir()


def test_a_missing_wheel_is_blamed_on_the_images_python(user):
    tagged_wheel(user, "1", "cp39-cp39-manylinux2014")
    done = user("image", "build", "--image", outline(user, "3.9.18", MUSL), "native")
    assert "for Python 3.9 with the image's musl" in done.stderr


def test_packages_need_a_python_that_is_new_enough(user):
    for image in (roots.busybox(), outline(user, "3.8.20", MUSL)):
        done = user("image", "build", "--image", image, "alpha")
        assert "needs Python 3.9 or later on the image's PATH" in done.stderr


def test_a_virtualenv_on_the_images_path_is_its_python(user):
    series = (roots.python() / "usr/bin/python3").resolve().name
    image = with_python(
        user,
        entry("venv/pyvenv.cfg", b"home = /usr/bin\n"),
        link("venv/bin/python3", "/usr/bin/python3"),
        entry(f"venv/lib/{series}/site-packages/app.pth", b"/app\n"),
        entry("app/editable.py"),
        variables=["PATH=/venv/bin:/usr/bin"],
    )
    policy = user.write(user.project / "policy.toml", f"environment.image = '{image}'")
    done = user("run", "--policy", policy, "-c", "import editable, sys; print(sys.prefix)")
    assert done.stdout == "/venv\n", done.stderr


def test_the_images_node_runs_javascript(user):
    node = os.path.realpath(shutil.which("node"))
    words = subprocess.check_output(["ldd", node], text=True).split()
    # Debian's Node loads some of its own JavaScript from files.
    files = [node, *(word for word in words if word.startswith("/")), "/usr/share/nodejs"]
    root = user.project / "root"
    (root / "bin").mkdir(parents=True)
    subprocess.run(["cp", "-rL", "--parents", *filter(os.path.exists, files), root], check=False)
    (root / "bin/node").symlink_to(node)
    result = user.guest("console.log(process.execPath)", "javascript", image=root)
    assert result["stdout"] == node + "\n", result


def test_nothing_of_an_image_runs_on_the_host(user):
    script = f"#!/bin/sh\necho >{user.home}/ran\n".encode()
    programs = [entry(f"usr/bin/{name}", script, mode=0o755) for name in ("python3", "node")]
    user.wheel("alpha")
    image = user.archive(tar(*programs, entry("usr/lib/python3.11/os.py")))
    assert user.guest("1", image=image)["status"] != "ok"
    assert "neither glibc nor musl" in user("image", "build", "--image", image, "alpha").stderr
    assert not (user.home / "ran").exists()


def test_the_hosts_python_is_not_taken_for_the_images(user):
    image = user.archive(tar(link("usr", "/usr/../usr"), link("bin", "../" * 20 + "usr/bin")))
    assert "has no Python" in user.guest("1", image=image)["error"]["message"]


def test_a_python_behind_pyenvs_shims_is_found(user):
    series = (roots.python() / "usr/bin/python3").resolve().name
    image = with_python(
        user,
        entry("pyenv/shims/python3", b"#!/bin/false\n", mode=0o755),
        entry("pyenv/version", b"chosen\n"),
        link("pyenv/versions/chosen/bin/python3", f"/usr/bin/{series}"),
        variables=["PATH=/pyenv/shims:/usr/bin"],
    )
    result = user.guest("import sys\nsys.executable", image=image)
    assert result["value"] == "/pyenv/versions/chosen/bin/python3"
