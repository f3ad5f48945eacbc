"""Builds the Python guests: CPython, started, with the runner loaded; and the runner for Linux."""

import shutil
from pathlib import Path

from tools.guests import cpython, precompile, snapshot
from tools.guests.cache import cached

_RUNNER = cpython.SOURCES / "stockade_runner"


def _runner_files(*, without: str) -> dict[str, Path]:
    return {
        str(path.relative_to(cpython.SOURCES)): path
        for path in sorted(_RUNNER.rglob("*.py"))
        if path.parent.name != without
    }


def linux_files() -> dict[str, Path]:
    """Returns what the Linux tiers need, by its path in the runtime folder."""
    files = {"main.py": cpython.SOURCES / "main.py", **_runner_files(without="wasm")}
    return {f"guest/python/{name}": path for name, path in files.items()}


def lay_out(root: Path) -> None:
    """Writes the files that the guest sees while it starts."""
    shutil.copytree(cpython.standard_library(), root / cpython.LIBRARY)
    # Tracebacks and `inspect` look for the runner's source. Only here is its absence no denial.
    for name, source in _runner_files(without="linux").items():
        (root / cpython.LIBRARY / name).parent.mkdir(exist_ok=True)
        shutil.copy(source, root / cpython.LIBRARY / name)


def _started() -> Path:
    module = cpython.interpreter()

    def make(path: Path) -> None:
        root = path.with_name("root")
        lay_out(root)
        path.write_bytes(snapshot.snapshot(module.read_bytes(), root))

    steps = [Path(__file__), *snapshot.identity()]
    runner = _runner_files(without="linux")
    inputs: list[str | Path] = [*steps, module, cpython.standard_library(), *runner]
    inputs += runner.values()
    return cached("python-started.wasm", inputs, make)


def modules() -> Path:
    """Returns the list of the modules that work in the guest, by which the router decides."""
    script = cpython.SOURCES / "list_modules.py"
    module, library = cpython.interpreter(), cpython.standard_library()

    def make(path: Path) -> None:
        root = path.with_name("root")
        shutil.copytree(library, root / cpython.LIBRARY)
        # This export starts a bare interpreter, and runs the module of that name.
        shutil.copy(script, root / cpython.LIBRARY / "compile_library.py")
        snapshot.Guest(module.read_bytes(), root).call("stockade_compile_library")
        (root / "modules").rename(path)

    # The shim is no input: it adds no module.
    return cached("python.modules", [Path(__file__), script, library], make)


def build() -> Path:
    module = _started()
    return cached(
        "python.cwasm",
        [*precompile.identity(), module],
        lambda path: path.write_bytes(precompile.precompile(module.read_bytes())),
    )
