"""Builds a set of packages: install.py FOLDER GUEST_ROOT TARGET CALLER_FOLDER [REQUIREMENT...]

FOLDER/root becomes a virtualenv that works at GUEST_ROOT, of the Python that the JSON in TARGET
describes. FOLDER/manifest.json describes the set. Progress goes to stdout and a failure to stderr.
Nothing of a package is ever run.
"""

from __future__ import annotations

import contextlib
import json
import os
import py_compile
import shutil
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

from download import DownloadError, download
from sites import modules_in
from target import Target
from wheels import Layout, WheelError

_MAX_COMPILERS = 8


def say(line: str) -> None:
    print(line, flush=True)


@contextlib.contextmanager
def ending_with_caller() -> Iterator[None]:
    """Kills our process group when standard input ends, however busy we are."""
    watcher = os.fork()
    if watcher == 0:
        os.closerange(1, 3)
        with contextlib.suppress(OSError):
            os.read(0, 1)
        os.killpg(0, signal.SIGKILL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        yield
    finally:
        os.kill(watcher, signal.SIGKILL)
        os.waitpid(watcher, 0)


def compile_some(sources: list[Path], layout: Layout) -> None:
    warnings.simplefilter("ignore")
    for source in sources:
        # Packages ship templates and test cases that are not valid Python.
        with contextlib.suppress(py_compile.PyCompileError):
            py_compile.compile(
                str(source),
                dfile=str(layout.in_guest(source)),
                doraise=True,
                invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
            )


def compile_all(layout: Layout) -> None:
    """Guests cannot write bytecode, and would otherwise compile at every import."""
    sources = [path for path in layout.site.rglob("*.py") if path.is_file()]
    count = min(len(os.sched_getaffinity(0)), _MAX_COMPILERS)
    children = []
    for index in range(count):
        child = os.fork()
        if child == 0:
            try:
                compile_some(sources[index::count], layout)
                os._exit(0)
            except OSError as error:
                print(error, file=sys.stderr, flush=True)
            finally:
                os._exit(1)
        children.append(child)
    if sum(os.waitpid(child, 0)[1] for child in children):
        sys.exit("the packages could not be compiled")


def build(folder: Path, guest_root: Path, target: Target, caller: str, wanted: list[str]) -> None:
    layout = Layout(folder / "root", guest_root, target)
    installed = []
    if wanted:
        say(f"Installing {', '.join(wanted)} (only this once)")
        scratch = folder / "scratch"
        for wheel in download(wanted, scratch, caller, target):
            installed.append(layout.unpack(wheel))
        shutil.rmtree(scratch)
    if wanted and target.shares_bytecode:
        say("Compiling " + ", ".join(f"{one['name']} {one['version']}" for one in installed))
        compile_all(layout)
    manifest = {
        "packages": wanted,
        "python": target.program,
        "version": target.version,
        "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "size": sum(path.stat().st_size for path in layout.root.rglob("*") if path.is_file()),
        "installed": installed,
        "modules": sorted(modules_in(str(layout.site))),
    }
    layout.make_virtualenv()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    folder.chmod(0o755)


def main() -> None:
    folder, guest_root, described, caller, *wanted = sys.argv[1:]
    target = Target(**json.loads(described))
    os.umask(0o022)  # Root's guests read as nobody.
    with ending_with_caller():
        try:
            build(Path(folder), Path(guest_root), target, caller, wanted)
        except (DownloadError, WheelError, OSError) as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
