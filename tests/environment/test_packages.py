"""What a guest gets from environment.packages."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import stockade

pytestmark = pytest.mark.tiers("process", reason="has the host's Python")


def test_the_guest_has_the_packages_and_no_others(host):
    host.wheel("alpha", requires=["beta"])
    host.wheel("beta", "2.0")
    code = """
import alpha, beta, importlib.metadata, importlib.util, os, ssl
print(beta.VERSION, importlib.metadata.version("alpha"), importlib.util.find_spec("pytest"))
print(os.path.exists(alpha.__cached__), os.access(alpha.__file__, os.W_OK))
"""
    assert host.run(code, packages=["alpha"]) == "2.0 1.0 None\nTrue False"
    code = "import importlib.util; print(importlib.util.find_spec('pytest') is None)"
    assert (host.run(code, packages=[]), host.run(code)) == ("True", "False")


def test_commands_work_and_package_code_runs_only_in_the_guest(host):
    mark = host.folder / "ran"
    leave_mark = f"import os; os.environ['HOOK'] = 'ran'; os.system('touch {mark} 2>/dev/null')\n"
    files = {
        "alpha.pth": leave_mark,
        "sitecustomize.py": leave_mark,
        "alpha/template.py": "{% not Python %}",
        "alpha-1.0.data/scripts/shipped": "#!python\nimport os; print(os.environ['HOOK'])",
        "alpha-1.0.data/data/share/alpha.txt": "data",
    }
    host.wheel("alpha", files=files, commands=["Alpha-Tool", "python3"])
    code = "Alpha-Tool; shipped; cat $(python3 -c 'import sys; print(sys.prefix)')/share/alpha.txt"
    assert host.run(code, "shell", ["alpha"]) == "I am alpha\nran\ndata"
    assert not mark.exists()


def test_importing_a_package_moves_the_sandbox(host):
    host.wheel("alpha")
    policy = host.policy(["alpha"])

    def tier_of(code):
        result = json.loads(host("run", "--policy", policy, "--json", "-c", code).stdout)
        return result["status"], result["tier"]

    assert (tier_of("import json"), host.store.exists()) == (("ok", "wasm"), False)
    assert tier_of("import alpha") == ("ok", "process")
    assert tier_of("import pytest") == ("error", "wasm")
    pinned = host("run", "--policy", policy, "--tier", "wasm", "-c", "1")
    assert (pinned.returncode, "environment.packages" in pinned.stderr) == (125, True)


@pytest.mark.parametrize("home", [None, "/nonexistent", "/proc"])
def test_it_works_without_a_home_to_write_in(host, home):
    host.wheel("alpha")
    host.variables["HOME"] = home
    assert host.run("import alpha; print(alpha.VERSION)", packages=["alpha"]) == "1.0"
    assert Path(host.image("list")["images"][0]["path"]).parents[2] == host.folder / "tmp"


OWNER = """
import sys, stockade
policy = {"environment": {"packages": ["alpha"]}}
def attempt(code):
    try:
        return stockade.run(code, policy=policy, tier="process").value
    except stockade.TierUnavailable as error:
        return error
for line in sys.stdin:
    print(eval(line), flush=True)
"""


@pytest.fixture
def owner(host):
    """Evaluates expressions in a lasting process of the user's that has the SDK."""
    host.variables["STOCKADE_EXECUTABLE"] = executable = host.executable
    host.variables["PYTHONPATH"] = Path(stockade.__file__).parents[1]

    def start():
        host.executable = sys.executable
        process = host.start("-c", OWNER, stdin=subprocess.PIPE, stderr=None)
        host.executable = executable

        def ask(expression):
            print(expression, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        ask.process = process
        return ask

    return start


def test_removing_a_set_spares_the_sandboxes_that_use_it(host, owner):
    host.wheel("alpha", files={"alpha/late.py": "ANSWER = 42"})
    ask = owner()
    assert ask("(box := stockade.Sandbox(policy)).run('import alpha').tier") == "process"
    folder = Path(host.image("list")["images"][0]["path"])

    assert host.image("remove", "--all")["removed"][0]["in_use"]
    assert host.image("list")["images"] == []
    host.wheel("alpha", "2.0")
    assert ask("attempt('import alpha; alpha.VERSION')") == "2.0"
    assert len(host.image("list")["images"]) == 1
    assert ask("box.run('import alpha.late; alpha.late.ANSWER').value") == "42"

    ask("box.close()")
    ask("attempt('1')")
    assert len(host.image("list")["images"]) == 1
    assert not folder.exists()


def test_a_failed_installation_is_tried_again(host, owner):
    ask = owner()
    assert "alpha was not found" in ask("attempt('1')")
    host.wheel("alpha")
    assert ask("attempt('import alpha; alpha.VERSION')") == "1.0"


def test_other_sandboxes_run_during_an_installation(host, index, owner):
    host.wheel("alpha")
    index.open.clear()
    ask = owner()
    ask("(pool := __import__('concurrent.futures').futures.ThreadPoolExecutor())")
    ask("(first := pool.submit(attempt, 'import alpha; alpha.VERSION'))")
    assert index.asked.wait(60)
    assert ask("stockade.run('1 + 1', tier='process').value, first.done()") == "(2, False)"
    index.open.set()
    assert ask("first.result()") == "1.0"


def test_ctrl_c_ends_an_installation(host, index):
    host.wheel("alpha")
    index.open.clear()
    run = host.start("run", "--policy", host.policy(["alpha"]), "-c", "import alpha")
    assert index.asked.wait(60)
    run.send_signal(signal.SIGINT)
    assert run.wait(30) == 130
