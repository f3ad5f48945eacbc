"""The command line of the guest build."""

import argparse
import compileall
import os
import sys
from pathlib import Path

from tools.guests import licences, runtime
from tools.guests.errors import BuildError
from tools.guests.wasm_binary import WasmError


def install(files: dict[Path, bytes], folder: Path) -> None:
    """Replaces files by renaming, because running workers map them; leaves unchanged ones alone."""
    for name, content in files.items():
        target = folder / name
        if target.is_file() and target.read_bytes() == content:
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}.{os.getpid()}")
        try:
            partial.write_bytes(content)
            if name.parent.name == "bin":
                partial.chmod(0o755)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def _guests(only: str | None) -> dict[Path, bytes]:
    # Imported late, so that a missing build requirement is reported in one line.
    products = {}
    if only != "python":
        from tools.guests import javascript

        products["javascript.cwasm"] = javascript.build()
        products.update(javascript.linux_files())
    if only != "javascript":
        from tools.guests import library, python

        products["python.cwasm"] = python.build()
        products["python.modules"] = python.modules()
        products["library.pack"] = library.build()
        products.update(python.linux_files())
    return {Path(name): path.read_bytes() for name, path in products.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.guests")
    parser.add_argument("--out", type=Path, metavar="DIR", help="build the guests into DIR")
    parser.add_argument(
        "--only", choices=("javascript", "python"), help="one guest; library.pack goes with python"
    )
    parser.add_argument(
        "--wasmtime", type=Path, metavar="DIR", help="write Wasmtime's include/ and lib/ into DIR"
    )
    parser.add_argument(
        "--licences", type=Path, metavar="DIR", help="write third-party licence texts into DIR"
    )
    options = parser.parse_args()
    if not (options.out or options.wasmtime or options.licences):
        parser.error("give --out, --wasmtime or --licences")
    try:
        if options.wasmtime:
            install(runtime.headers(), options.wasmtime / "include")
            install({Path("lib/libwasmtime.so"): runtime.library().read_bytes()}, options.wasmtime)
        if options.licences:
            install(licences.texts(), options.licences)
        if options.out:
            install(_guests(options.only), options.out)
            # Guests see the runner read-only, and would otherwise compile it at each start.
            if options.only != "javascript":
                compileall.compile_dir(options.out / "guest/python", quiet=1)
    except ModuleNotFoundError as error:
        sys.exit(f"error: {error}: install the build requirements of pyproject.toml")
    except (BuildError, WasmError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
