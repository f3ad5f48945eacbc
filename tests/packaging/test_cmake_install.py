import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GLIBC = re.compile(r"(libc|libm|libdl|librt|libpthread|ld-linux-x86-64)\.so\.\d+")


@pytest.fixture(scope="module")
def prefix(call, executable, tmp_path_factory):
    """An installation of the build under test, moved after it was made."""
    build = executable.resolve().parent.parent
    if not (build / "CMakeCache.txt").exists():
        pytest.skip("the executable under test is not in a build folder")
    folder = tmp_path_factory.mktemp("installation")
    call("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def test_the_cpp_example_builds_and_runs_against_an_installation(call, prefix, tmp_path):
    source = ROOT / "examples/cpp"
    call("cmake", "-S", source, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", tmp_path)
    paid, allowed, denied, stopped = call(tmp_path / "payments", cwd=tmp_path).splitlines()
    assert (paid, allowed) == ("host: paying 50 to bob", 'ok: {"receipt":1}')
    assert re.match("denied: .*amount", denied)
    assert stopped.startswith("timeout: ")


def test_the_programs_take_nothing_from_the_system_but_glibc(call, prefix):
    for program in (prefix / "bin/stockade", prefix / "lib/stockade/stockade-worker"):
        loaded = call(program, environment={"LD_TRACE_LOADED_OBJECTS": "1"})
        libraries = re.findall(r"(\S+) => (.*)", loaded)
        assert libraries
        for name, path in libraries:
            assert GLIBC.fullmatch(name) or path.startswith(str(prefix)), (program, name, path)


def test_the_library_exports_only_the_public_api(call, prefix):
    symbols = call("nm", "--dynamic", "--defined-only", "--demangle", prefix / "lib/libstockade.so")
    ours = set(re.findall(r"^\w+ \w stockade::(\w+::\w+)", symbols, re.MULTILINE))
    header = (prefix / "include/stockade/stockade.h").read_text()
    assert "v1::Sandbox" in ours
    assert ours <= {f"v1::{name}" for name in re.findall(r"STOCKADE_API (\w+)", header)}


def test_every_third_party_s_notice_is_installed(prefix):
    names = {path.parent.name for path in (prefix / "lib/stockade/licences").glob("*/*")}
    assert names >= {"boost", "cli11", "gcc", "libseccomp", "nlohmann-json", "openssl", "re2"}
    assert names >= {"cpython", "quickjs-ng", "tomlplusplus", "tzdata", "wasi-libc", "wasmtime"}


def test_a_missing_prerequisite_gets_one_line_with_the_fix(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    done = subprocess.run(["cmake", "-S", ROOT, "-B", tmp_path], capture_output=True, text=True)
    assert done.returncode != 0
    assert re.search(r"sudo apt-get install g\+\+ .*libseccomp-dev", done.stderr)
