"""The router: light code stays in WASM, and heavier code takes the sandbox with it."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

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
    result = box.run("ls -A .; compgen -G '/tmp/.stockade*'; stat -c %Y /tmp/t", "shell")
    assert result.stdout == "a b\nempty\n5\n"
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


@pytest.fixture
def mounted_box(tmp_path):
    mount = {"host": str(tmp_path), "guest": "/data", "write": True}
    with stockade.Sandbox({"mounts": [mount]}) as made:
        yield made


def test_an_open_file_in_a_mount_is_flushed(mounted_box, tmp_path):
    assert mounted_box.run("out = open('/data/out.csv', 'w'); out.write('a,b')").ok
    assert mounted_box.run("import subprocess").left_behind == ["out"]
    assert (tmp_path / "out.csv").read_text() == "a,b"


def test_what_a_module_changes_when_it_is_imported_again_is_logged(mounted_box, tmp_path):
    (tmp_path / "job.py").write_text("with open('/data/ledger', 'a') as file: file.write('x')")
    assert mounted_box.run("import sys; sys.path.append('/data'); import job").ok
    assert mounted_box.run("true", "shell").ok
    records = [record for record in mounted_box.events() if record.get("path") == "/data/ledger"]
    assert [record["run"] for record in records] == [1, None]
    assert (tmp_path / "ledger").read_text() == "xx"


def test_a_file_stays_executable_from_upload_to_download(box, tmp_path):
    (tmp_path / "in").mkdir()
    for name, mode in (("run", 0o755), ("text", 0o644)):
        (tmp_path / "in" / name).write_text("#!/bin/sh\necho ran")
        (tmp_path / "in" / name).chmod(mode)
    box.files.upload(tmp_path / "in", "before")
    assert box.run("before/run", "shell").stdout == "ran\n"
    box.files.upload(tmp_path / "in", "after")
    box.files.download(".", tmp_path / "out")
    for folder in ("before", "after"):
        found = {p.name: os.access(p, os.X_OK) for p in (tmp_path / "out" / folder).iterdir()}
        assert found == {"run": True, "text": False}


def test_starting_a_process_moves_the_sandbox_once(box):
    box.run("x = 7; open('f', 'w').write('kept')")
    with ThreadPoolExecutor(4) as pool:
        printed = list(pool.map(lambda _: b"".join(box.start(["cat", "f"])), range(4)))
    assert (printed, len(moves(box))) == ([b"kept"] * 4, 1)
    after = box.run("x")
    assert (after.value, after.tier) == (7, "process")


def test_runs_and_files_that_wait_during_a_move_are_served_after_it(box):
    box.run("seen = []")

    def work(n):
        assert box.run(f"import subprocess; seen.append({n})" if n == 3 else f"seen.append({n})").ok
        box.files.write(f"{n}", bytes([n]) * 3_000_000)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert box.run("sorted(seen)").value == list(range(8))
    assert all(box.files.read(f"{n}") == bytes([n]) * 3_000_000 for n in range(8))


@pytest.mark.parametrize(
    ("covered", "printed"),
    [(["/tmp"], "7 []"), (["/tmp", "/workspace"], """None ["(all of Python's variables)"]""")],
)
def test_variables_never_travel_through_a_mount(tmp_path, covered, printed):
    mounts = [{"host": str(tmp_path), "guest": guest, "write": True} for guest in covered]
    script = f"""
import stockade
box = stockade.Sandbox({{"mounts": {mounts}}})
box.run("x = 7")
result = box.run("import subprocess; globals().get('x')")
print(result.status, result.value, result.left_behind)
"""
    # The tests' own virtualenv may lie under /tmp, where the mount would cover it.
    environment = {**os.environ, "STOCKADE_PYTHON": sys._base_executable}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert (output, list(tmp_path.iterdir())) == (f"ok {printed}\n", [])


@pytest.mark.parametrize("size", [0, 3_000_000])
@pytest.mark.parametrize("path", ["own", "/data/mounted"])
def test_a_transfer_goes_on_across_a_move(tmp_path, path, size):
    def move_once_the_file_is_open(record):
        if record["event"] == "file" and not moves(box):
            assert box.run("true", "shell").ok

    policy = {"mounts": [{"host": str(tmp_path), "guest": "/data", "write": True}]}
    data = os.urandom(size)
    with stockade.Sandbox(policy, on_event=move_once_the_file_is_open) as box:
        box.files.write(path, data)
        assert (len(moves(box)), box.files.read(path) == data) == (1, True)


def test_closing_during_a_move_ends_it(box):
    box.run("class A:\n    def __reduce__(self):\n        while True: pass\na = A()")
    with ThreadPoolExecutor(1) as pool:
        mover = pool.submit(box.run, "true", "shell")
        with pytest.raises(TimeoutError):
            mover.result(0.5)
        box.close()
        assert mover.result(10).status == "cancelled"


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
