"""The package as a program: its import, its command, and the host for `--tools`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import stockade


@pytest.fixture
def python(executable, tmp_path):
    package = str(Path(stockade.__file__).parent.parent)
    environment = {**os.environ, "PYTHONPATH": package, "STOCKADE_EXECUTABLE": str(executable)}
    environment.pop("STOCKADE_PYTHON", None)

    def run(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True
        )

    return run


@pytest.fixture
def run_with_tools(python, tmp_path):
    def run(source, code):
        (tmp_path / "tools.py").write_text(source)
        return python("-m", "stockade", "run", "--json", "--tools", "tools.py", "-c", code)

    return run


def test_the_plain_path_imports_nothing_heavy(python):
    script = "import stockade, sys; assert stockade.run('1').value == 1; print(*sys.modules)"
    loaded = set(python("-S", "-c", script).stdout.split())
    assert "stockade" in loaded
    assert not loaded & {"asyncio", "dataclasses", "inspect", "logging", "subprocess", "typing"}


def test_the_command_passes_on_the_guests_exit_code(python):
    done = python("-m", "stockade", "run", "-c", "print('hi'); raise SystemExit(3)")
    assert (done.returncode, done.stdout) == (3, "hi\n")


@pytest.mark.tiers("process", reason="it shows the caller's Python")
def test_the_guest_gets_the_callers_python_unless_another_is_named(python):
    code = "import sys; print(sys.prefix)"
    script = f"import stockade; print(stockade.run({code!r}, tier='process'))"
    assert python("-c", script).stdout == f"{sys.prefix}\n"
    assert (
        python("-m", "stockade", "run", "--tier", "process", "-c", code).stdout == f"{sys.prefix}\n"
    )
    named = f"import os; os.environ['STOCKADE_PYTHON'] = {sys._base_executable!r}\n"
    assert python("-c", named + script).stdout == f"{sys.base_prefix}\n"


def test_a_files_own_public_functions_are_its_tools(run_with_tools):
    source = (
        "import threading\nfrom os.path import basename\n_met = threading.Barrier(2, timeout=9)\n"
        "def meet(): return _met.wait()\nasync def later(n: int): return n\ndef _hidden(): pass\n"
    )
    code = (
        "import asyncio\nmet = sorted(await asyncio.gather(meet(), meet(), later(2)))\n"
        "for name in ('basename', '_hidden'):\n  try: met.append(eval(name))\n"
        "  except NameError: pass\nmet"
    )
    assert json.loads(run_with_tools(source, code).stdout)["value"] == [0, 1, 2]


def test_a_tools_list_takes_precedence(run_with_tools):
    source = "import stockade\ndef f(): return 1\nTOOLS = [stockade.Tool(f, name='g')]\n"
    result = json.loads(run_with_tools(source, "print(g()); f()").stdout)
    assert (result["stdout"], result["error"]["type"]) == ("1\n", "NameError")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("\n1 / 0", "line 2: ZeroDivisionError"),
        ("def (", "SyntaxError"),
        ("", "no public function"),
    ],
)
def test_a_file_that_cannot_be_loaded_is_explained(run_with_tools, source, cause):
    done = run_with_tools(source, "1")
    assert done.returncode == 125
    assert cause in done.stdout + done.stderr
