"""Small real roots for `environment.image`, made of Debian's packages and kept in the user's cache.

Each function gives a folder, which no test may change. `tarball` and `oci_archive` pack one.
"""

import fcntl
import functools
import gzip
import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

# Taken before any test changes its environment. The number changes with the recipes.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stockade-tests/roots-1"


def _cached(name, make):
    path, draft = CACHE / name, CACHE / "drafts" / name
    draft.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{draft}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            shutil.rmtree(draft, ignore_errors=True)
            make(draft)
            draft.rename(path)
    return path


def _with_dependencies(packages):
    command = ["apt-get", "-s", "-o", "Dir::State::status=/dev/null", "--no-install-recommends"]
    plan = subprocess.check_output([*command, "install", *packages], text=True)
    return re.findall(r"^Inst (\S+)", plan, re.M)


def _unpack(packages, root):
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True, exist_ok=True)
        (root / name).symlink_to(f"usr/{name}")
    with tempfile.TemporaryDirectory() as folder:
        options = ["-qq", "-o", "APT::Sandbox::User=root"]
        subprocess.run(["apt-get", *options, "download", *packages], cwd=folder, check=True)
        for package in Path(folder).glob("*.deb"):
            files = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", package])
            unneeded = [f"--exclude=./usr/share/{name}" for name in ("doc", "locale", "man")]
            command = ["tar", "-x", "--keep-directory-symlink", *unneeded, "-C", root]
            subprocess.run(command, input=files, check=True)


def _make_busybox(root, *others):
    _unpack(["busybox-static", *others], root)
    for name in subprocess.check_output([root / "bin/busybox", "--list"], text=True).split():
        if name != "busybox":
            (root / "bin" / name).symlink_to("/bin/busybox")
    (root / "etc").mkdir(exist_ok=True)
    (root / "etc/os-release").write_text("ID=busybox\n")


def _make_python(root, *others):
    tools = ["bash", "dash", "coreutils", "findutils", "grep", "sed"]
    _unpack(_with_dependencies(["python3", *tools, *others]), root)
    (root / "etc/os-release").write_text("ID=python\n")
    # As the packages' own scripts would. Without bytecode, each start takes a second.
    libraries = root / "usr/lib/x86_64-linux-gnu"
    loader = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    python = [*loader, (root / "usr/bin/python3").resolve(), "-I", "-S"]
    library = root.glob("usr/lib/python3.*")
    subprocess.run(
        [*python, "-m", "compileall", "-qq", "-s", root, "-p", "/", *library], check=True
    )


@functools.cache
def busybox():
    """2 MB: a static busybox with its `sh`, and no C library, bash or Python. ID=busybox."""
    return _cached("busybox", _make_busybox)


@functools.cache
def musl():
    """The same, with musl's loader, which is also its C library."""
    return _cached("musl", lambda root: _make_busybox(root, "musl"))


@functools.cache
def python():
    """Debian's Python with its standard library, bash and coreutils, and no Node. ID=python."""
    return _cached("python", _make_python)


@functools.cache
def python_with_pip():
    return _cached("pip", lambda root: _make_python(root, "python3-pip"))


def tarball(root):
    """One of these roots as a plain tarball, as `docker import` takes it."""

    def make(path):
        subprocess.run(["tar", "-cf", path, "--owner=0", "--group=0", "-C", root, "."], check=True)

    return _cached(f"{root.name}.tar", make)


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def configuration(layers, variables=(), architecture="amd64"):
    document = {
        "architecture": architecture,
        "os": "linux",
        "config": {"Env": list(variables)},
        "rootfs": {"type": "layers", "diff_ids": [digest(layer) for layer in layers]},
    }
    return json.dumps(document).encode()


def add_blob(files, data, kind):
    """Adds it to the files of an OCI layout, and gives its descriptor."""
    files["blobs/" + digest(data).replace(":", "/")] = data
    media_type = f"application/vnd.oci.image.{kind}"
    return {"mediaType": media_type, "digest": digest(data), "size": len(data)}


def add_manifest(files, layers, compress=None, **options):
    compress = compress or functools.partial(gzip.compress, compresslevel=1, mtime=0)
    manifest = {
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "config": add_blob(files, configuration(layers, **options), "config.v1+json"),
        "layers": [add_blob(files, compress(layer), "layer.v1.tar+gzip") for layer in layers],
    }
    return add_blob(files, json.dumps(manifest).encode(), "manifest.v1+json")


def add_index(files, manifests):
    files["oci-layout"] = b'{"imageLayoutVersion": "1.0.0"}'
    files["index.json"] = json.dumps({"schemaVersion": 2, "manifests": manifests}).encode()
    return files


def oci_layout(layers, **options):
    """The files, by name, of an image whose layers are these tarballs, as bytes."""
    files = {}
    return add_index(files, [add_manifest(files, layers, **options)])


def write_archive(path, files):
    with tarfile.open(path, "w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


def oci_archive(path, root, variables=()):
    """Writes one of these roots as an image whose ENV is `variables`, each as NAME=VALUE."""
    return write_archive(path, oci_layout([tarball(root).read_bytes()], variables=variables))
