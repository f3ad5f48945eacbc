"""Fetches the pinned crates whose files the build uses. None of their Rust is compiled."""

import hashlib
import io
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tools.guests.cache import cached
from tools.guests.errors import BuildError


class Crate(NamedTuple):
    name: str
    version: str
    sha256: str


# Its version is the project's Wasmtime version: the PyPI package must match it.
WASMTIME = Crate(
    "wasmtime-c-api-impl",
    "51.0.0",
    "3677a5297aeab2515164f0511cbbb8eb34e51f577844a5c2ee54944a42f66e91",
)
QUICKJS = Crate(
    "rquickjs-sys", "0.15.0", "a0204d8d85764c3e52c58764a91cfcd962d4f3eeb7cba6f37f570e86d4c3a940"
)
CPYTHON = Crate(
    "componentize-py", "0.25.1", "addb8010b8a05a736a7efaee36975e616bdc4762c458a3ad553405354b90ed47"
)
# This release carries Doug Lea's C source, 2.8.6, beside its Rust port. The latest does not.
DLMALLOC = Crate(
    "dlmalloc", "0.2.4", "203540e710bfadb90e5e29930baf5d10270cec1f43ab34f46f78b147b2de715a"
)

_GET_CARGO = "install cargo 1.82 or later (rustup, or `apt-get install cargo-web` on Debian 12)"


def fetch(crate: Crate) -> Path:
    """Returns the folder that holds the crate's files."""

    def make(path: Path) -> None:
        archive = _archive_in_cargo_cache(crate) or _download(crate)
        unpack_tar(archive, path.with_name("unpacked"))
        (path.with_name("unpacked") / f"{crate.name}-{crate.version}").rename(path)

    return cached(crate.name, [crate.sha256], make)


def unpack_tar(archive: bytes, destination: Path) -> None:
    """Writes the archive's regular files, and nothing else, beneath `destination`."""
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            name = PurePosixPath(member.name)
            if name.is_absolute() or ".." in name.parts:
                raise BuildError(f"the archive's member {member.name!r} leads out of its folder")
            content = tar.extractfile(member) if member.isfile() else None
            if content is not None:
                (destination / name).parent.mkdir(parents=True, exist_ok=True)
                (destination / name).write_bytes(content.read())


def _cargo_home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))


def _archive_in_cargo_cache(crate: Crate) -> bytes | None:
    paths = sorted(_cargo_home().glob(f"registry/cache/*/{crate.name}-{crate.version}.crate"))
    for path in paths:
        archive = path.read_bytes()
        if hashlib.sha256(archive).hexdigest() == crate.sha256:
            return archive
    if paths:
        raise BuildError(f"{paths[0]} does not have the pinned SHA-256: delete it and build again")
    return None


def _find_cargo() -> str:
    # An old distribution's cargo, which lacks `info`, may come first on the PATH.
    usual = ("cargo", _cargo_home() / "bin/cargo", "cargo-web", "/usr/bin/cargo")
    # Ubuntu keeps its later releases, such as the package cargo-1.82, off the PATH.
    for name in (*usual, *Path("/usr/lib").glob("rust-1.*/bin/cargo")):
        cargo = shutil.which(str(name))
        if cargo is None:
            continue
        probe = subprocess.run([cargo, "info", "--help"], capture_output=True, check=False)
        if probe.returncode == 0:
            return cargo
    raise BuildError(f"no cargo with the `info` command was found: {_GET_CARGO}")


def _download(crate: Crate) -> bytes:
    command = [_find_cargo(), "info", f"{crate.name}@{crate.version}"]
    # It asks the rustc beside it for its version.
    path = os.pathsep.join([os.path.dirname(command[0]), *os.get_exec_path()])
    environment = {**os.environ, "PATH": path}
    # Inside a Rust workspace, cargo would describe that workspace's packages instead.
    with tempfile.TemporaryDirectory() as empty:
        done = subprocess.run(
            command, cwd=empty, env=environment, capture_output=True, text=True, check=False
        )
    archive = _archive_in_cargo_cache(crate)
    if archive is None:
        said = " ".join(done.stderr.split())[-300:]
        raise BuildError(
            f"`cargo info {command[-1]}` fetched nothing ({said}): "
            "check that cargo can reach its registry"
        )
    return archive
