"""The router: light code stays in WASM, and heavier code takes the sandbox with it."""

import threading
import time

import pytest

import stockade

pytestmark = pytest.mark.tiers("process", reason="the default policy moves there")


@pytest.fixture
def box():
    with stockade.Sandbox() as made:
        yield made


def moves(box):
    return [record for record in box.events() if record["event"] == "sandbox.move"]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "import json, sqlite3, asyncio, os.path"),
        ("python", "try:\n    import pandas\nexcept ImportError:\n    pass"),
        ("python", "print('import subprocess')  # import pandas"),
        ("javascript", "require('fs').writeFileSync('a', 'b')"),
    ],
)
def test_light_code_stays_in_wasm(box, language, code):
    result = box.run(code, language)
    assert (result.status, result.tier, moves(box)) == ("ok", "wasm", [])


@pytest.mark.parametrize(
    ("language", "code", "reason"),
    [
        ("shell", "true", "shell"),
        ("python", "import subprocess; subprocess.run(['true'], check=True)", "subprocess"),
        ("python", "import threading; threading.Thread(target=int).start()", "threading"),
        ("python", "import os; assert os.system('true') == 0", "system"),
        ("python", "import ctypes", "ctypes"),
        ("python", "import pandas", "pandas"),
        ("javascript", "require('child_process').execSync('true')", "child_process"),
    ],
)
def test_heavier_code_moves_the_sandbox_for_good(box, language, code, reason):
    result = box.run(code, language)
    assert (result.status, result.tier) == ("ok", "process"), result
    assert [(move["from"], move["to"], move["reason"]) for move in moves(box)] == [
        ("wasm", "process", reason)
    ]
    box.reset()
    assert box.run("1").tier == "process"


def test_a_package_that_no_tier_has_moves_nothing(box):
    result = box.run("import no_such_package")
    assert (result.error.type, result.tier) == ("ModuleNotFoundError", "wasm")


def test_a_policy_can_keep_the_sandbox_in_wasm():
    with stockade.Sandbox({"tiers": ["wasm"]}) as box:
        result = box.run("import pandas")
        assert (result.error.type, result.tier) == ("ModuleNotFoundError", "wasm")
        with pytest.raises(stockade.TierUnavailable, match="process tier"):
            box.run("true", "shell")


def test_files_come_along(box):
    data = bytes(range(256)) * 10_000
    box.files.write("a b/c/data.bin", data)
    box.run("import os; os.mkdir('empty'); open('/tmp/t', 'w').close(); os.utime('/tmp/t', (5, 5))")
    result = box.run("ls -A . /tmp; stat -c %Y /tmp/t", "shell")
    assert result.stdout == ".:\na b\nempty\n\n/tmp:\nt\n5\n"
    assert list(result.files) == []
    assert box.files.read("a b/c/data.bin") == data


def test_a_mount_inside_the_workspace_is_not_copied(tmp_path):
    (tmp_path / "large").write_bytes(bytes(4_000_000))
    mounts = [{"host": str(tmp_path), "guest": "/workspace/data"}]
    with stockade.Sandbox({"mounts": mounts, "limits": {"disk": "1MiB"}}) as box:
        assert box.run("wc -c < data/large", "shell").stdout == "4000000\n"


def test_variables_of_both_languages_come_along_and_the_rest_is_named(box):
    box.run("import math\ndef area(r): return math.pi * r * r\nx = {2**70}\nlazy = (i for i in x)")
    box.run("const kept = new Map([[1, 2n]]); function twice(n) { return 2 * n; }", "javascript")
    result = box.run("import subprocess\nround(area(1), 2), x")
    assert (result.value, result.tier, result.state_lost) == ((3.14, {2**70}), "process", False)
    assert list(result.left_behind) == ["lazy"]
    assert "lazy" in str(result)
    assert box.run("twice(Number(kept.get(1)))", "javascript").value == 4


def test_budgets_and_marks_come_along_and_nothing_runs_twice():
    calls = []

    def read() -> None:
        calls.append("read")

    def send() -> None:
        calls.append("send")

    rules = {"read": {"max_calls": 2, "marks": ["seen"]}, "send": {"unless_marked": ["seen"]}}
    with stockade.Sandbox({"tools": rules}, tools=[read, send]) as box:
        box.run("def f(default=read()): pass")
        result = box.run("tool read; tool read; tool send", "shell")
    assert calls == ["read", "read"]
    assert [denial.rule for denial in result.denials] == [
        "tools.read.max_calls",
        "tools.send.unless_marked",
    ]


def test_the_gate_is_closed_while_variables_are_carried():
    calls = []

    def pay() -> None:
        calls.append(1)

    with stockade.Sandbox(tools=[pay]) as box:
        box.run("class A:\n    def __reduce__(self):\n        pay()\n        return A, ()\na = A()")
        result = box.run("import subprocess")
        assert (calls, list(result.left_behind)) == ([], ["a"])
        assert box.run("pay()").ok
    assert calls == [1]


def test_a_move_that_fails_leaves_the_sandbox_as_it_was():
    with stockade.Sandbox({"limits": {"disk": "1MiB"}}) as box:
        # A tmpfs gives each file a page, so these fit only in WASM.
        assert box.run("x = 7\nfor i in range(1000): open(f'{i}', 'w').write('.')").ok
        result = box.run("true", "shell")
        assert (result.status, result.error.type, result.tier) == ("error", "MoveFailed", "wasm")
        assert "No space left" in result.error.message
        assert box.run("import os; x, len(os.listdir()), os.listdir('/tmp')").value == (7, 1000, [])
        assert [move["moved"] for move in moves(box)] == [False]


def test_a_move_can_be_cancelled(box):
    box.run("class A:\n    def __reduce__(self):\n        while True: pass\na = A(); x = 7")
    results = []
    mover = threading.Thread(target=lambda: results.append(box.run("true", "shell")))
    mover.start()
    while mover.is_alive():
        time.sleep(0.5)
        box.cancel()
    assert results[0].status == "cancelled"
    after = box.run("x")
    assert (after.value, after.tier) == (7, "wasm")
