"""environment.preload: each Python starts from a snapshot, and is as good as one that imported."""

import json
import socket
import subprocess
import sys
import time

import pytest

import stockade

on_linux = pytest.mark.tiers("linux", reason="WASM has no packages")
on_process = pytest.mark.tiers("process", reason="the guest's side is the same on all four")
IS_RESTORED = "import os; os.readlink('/proc/self/exe').endswith('/stockade-thaw')"


def preloading(*modules, **more):
    return {**more, "environment": {"preload": modules, **more.get("environment", {})}}


def value_of(box, code):
    result = box.run(code)
    assert result.ok, str(result)
    return result.value


def restored(policy, tier, **options):
    """About one start in a thousand finds an address taken, and imports instead."""
    for _ in range(3):
        box = stockade.Sandbox(policy, tier=tier, **options)
        if value_of(box, IS_RESTORED):
            return box
        box.close()
    raise AssertionError("none was restored")


@pytest.fixture
def snapshots(executable):
    def listed():
        printed = subprocess.check_output([executable, "image", "list", "--json"])
        return [each for each in json.loads(printed)["images"] if each["kind"] == "preload"]

    return listed


@on_linux
def test_sandboxes_start_with_the_modules_and_share_nothing_else(tier):
    code = """
import sys
loaded = [name in sys.modules for name in ('decimal', 'ssl', 'sqlite3')]
import decimal, os, random, ssl, subprocess, time, uuid
found = hasattr(decimal, 'mark'), os.listdir('/workspace')
decimal.mark = open('mark', 'w')
assert subprocess.check_output(['echo', 'child']) == b'child\\n'
loaded, found, time.time(), [random.random(), os.urandom(8), ssl.RAND_bytes(8), str(uuid.uuid4())]
"""
    drawn = []
    for _ in range(2):
        with restored(preloading("decimal", "random", "ssl", "uuid"), tier) as box:
            loaded, found, now, numbers = value_of(box, code)
            assert (loaded, found) == ([True, True, False], (False, []))
            assert now == pytest.approx(time.time(), abs=60)
            assert "preload_snapshot" in box.events()[0]["controls"]
            drawn += numbers
    assert len(set(drawn)) == 8


@on_process
def test_generators_that_were_used_during_the_import_are_renewed(tier, supervise, installed):
    (installed / "eager.py").write_text(
        "import os, random, ssl, tempfile\n"
        "os.urandom(8), random.random(), ssl.RAND_bytes(8), tempfile.mktemp()"
    )
    supervise()
    code = (
        "from eager import *; os.urandom(8), random.random(), ssl.RAND_bytes(8), tempfile.mktemp()"
    )
    drawn = [value_of(restored(preloading("eager"), tier), code) for _ in range(3)]
    assert len({number for numbers in drawn for number in numbers}) == 12


@on_process
def test_no_fork_of_a_restored_python_takes_itself_for_the_zygote(tier, supervise, installed):
    (installed / "eager.py").write_text("import os, ssl; ssl.RAND_bytes(8); zygote = os.getpid()")
    supervise()
    code = """
import eager, os, ssl
assert os.getpid() > eager.zygote
for _ in range(20):
    if os.fork() == 0:
        print(ssl.RAND_bytes(8).hex()); os._exit(0)
    os.wait()
"""
    printed = "".join(restored(preloading("eager"), tier).run(code).stdout for _ in range(2))
    assert len(set(printed.split())) == 40


@on_process
def test_a_path_file_may_name_a_mount(tier, supervise, installed, tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/mine.py").write_text("answer = 42")
    (installed / "editable.pth").write_text("/project\n")
    supervise()
    policy = preloading("json", mounts=[{"host": tmp_path / "project", "guest": "/project"}])
    assert value_of(restored(policy, tier), "import mine; mine.answer") == 42


@on_process
def test_pandas_works_as_ever(tier):
    policy = preloading("pandas", "matplotlib.pyplot")
    with restored(policy, tier, tools=[stockade.Tool(lambda: 3, name="three")]) as box:
        box.run("import pandas as pd, numpy as np, matplotlib.pyplot as plt")
        table = box.run("pd.DataFrame({'a': [three()]})")
        assert [display.mime for display in table.displays] == ["text/html"]
        assert value_of(box, "int(pd.Series(range(10**6)).sum())") == 499999500000
        assert value_of(box, "float(np.linalg.det(2 * np.eye(10)))") == pytest.approx(1024)
        assert box.run("plt.plot([1, 2]); plt.show()").displays[0].mime == "image/png"
        other = value_of(restored(policy, tier), "import numpy; numpy.random.rand()")
        assert value_of(box, "np.random.rand()") != other


@on_process
def test_the_process_is_whole(tier):
    with restored(preloading("asyncio", "multiprocessing", "json"), tier) as box:
        heap = """
import ctypes
for size in (100, 5000, 100_000, 5_000_000):
    blocks = [bytearray([n % 251]) * size for n in range(50_000_000 // (size + 200))]
    assert all(block[-1] == n % 251 for n, block in enumerate(blocks))
    del blocks
    ctypes.CDLL(None).malloc_trim(0)
len([str(n) for n in range(10**6)])
"""
        assert value_of(box, heap) == 10**6
        workers = """
import concurrent.futures as futures, os, signal, threading
signal.pthread_kill(threading.main_thread().ident, 0)
assert threading.main_thread().native_id == os.getpid()
pools = futures.ThreadPoolExecutor, futures.ProcessPoolExecutor
[sum(pool(4).map(abs, range(100))) for pool in pools]
"""
        assert value_of(box, workers) == [4950, 4950]
        assert box.run("import json; json.loads('[' * 10**6)").error.type == "RecursionError"
        deep = """
import functools, resource, sys
resource.setrlimit(resource.RLIMIT_STACK, (32 << 20, resource.getrlimit(resource.RLIMIT_STACK)[1]))
sys.setrecursionlimit(10**6)
@functools.cache
def down(n): return n and down(n - 1) + 1
down(25_000)
"""
        if sys.version_info < (3, 12):  # Later ones have a limit of their own.
            assert value_of(box, deep) == 25_000
        assert box.run("input()", stdin="typed\n").value == "typed"
        broken = box.run("read, write = os.pipe(); os.close(read); os.write(write, b'x')")
        assert broken.error.type == "BrokenPipeError"
        stopped = box.run("kept = 1\nwhile True: pass", timeout=0.3)
        assert (stopped.status, value_of(box, "kept")) == ("timeout", 1)


@on_process
def test_an_interpreter_that_crashed_and_a_fork_have_the_modules_too(tier):
    with restored(preloading("decimal"), tier) as box:
        assert box.run("import os; os.kill(os.getpid(), 9)").state_lost
        assert value_of(box, "import sys; x = 1; 'decimal' in sys.modules")
        assert value_of(box.fork(), "x, 'decimal' in sys.modules") == (1, True)


@on_process
def test_the_import_runs_once_behind_the_wall_and_is_granted_nothing(
    tier, supervise, installed, tmp_path, snapshots
):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/canary").write_text("canary")
    (installed / "curious.py").write_text(
        "import os, socket\n"
        f"saw = [os.path.exists(path) for path in ('/data', {str(tmp_path / 'data')!r})]\n"
        "saw.append(socket.socket().connect_ex(('127.0.0.1', int(os.environ['PORT']))) == 0)\n"
        "variables, token = dict(os.environ), os.urandom(8)"
    )
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    policy = preloading(
        "curious",
        network={"allow": [f"127.0.0.1:{port}"]},
        mounts=[{"host": tmp_path / "data", "guest": "/data"}],
        environment={"variables": {"STATED": "yes", "PORT": port}},
    )
    seen = []
    for _ in range(2):
        supervise(HOSTS_OWN="canary")
        with restored(policy, tier) as box:
            assert value_of(box, "open('/data/canary').read()") == "canary"
            assert box.run(f"import socket; socket.create_connection(('127.0.0.1', {port}))").ok
            seen.append(value_of(box, "from curious import *; saw, variables, token"))
            assert box.run("open('/.preload/snapshot', 'r+')").error.type.endswith("Error")
    listener.close()
    assert seen[0] == seen[1]
    saw, variables, _ = seen[0]
    assert (saw, variables["STATED"], "HOSTS_OWN" in variables) == ([False] * 3, "yes", False)
    assert [(each["preload"], each["reason"]) for each in snapshots()] == [(["curious"], None)]


@on_process
def test_other_variables_or_a_new_version_get_another_snapshot(tier, supervise, installed):
    (installed / "versioned.py").write_text("import os; seen = 1, os.environ.get('MODE')")
    supervise()

    def seen(mode):
        policy = preloading("versioned", environment={"variables": {"MODE": mode}})
        return value_of(restored(policy, tier), "import versioned; versioned.seen")

    assert [seen("a"), seen("b")] == [(1, "a"), (1, "b")]
    (installed / "versioned.py").unlink()
    (installed / "versioned.py").write_text("seen = 2")
    assert seen("a") == 2


@on_process
@pytest.mark.parametrize(
    ("source", "check", "reason"),
    [
        ("file = open(__file__)", "file.read().startswith('file')", "a file or a socket open"),
        (
            "import threading; t = threading.Thread(target=threading.Event().wait); t.start()",
            "t.is_alive()",
            "a thread",
        ),
        (
            "import subprocess; p = subprocess.Popen(['sleep', '600'])",
            "p.poll() is None",
            "a process",
        ),
        ("import mmap; memory = mmap.mmap(-1, 10)", "len(memory) == 10", "shared memory"),
        ("open('/tmp/made', 'w').close()", "open('/tmp/made').read() == ''", "made files"),
    ],
)
def test_what_no_snapshot_can_hold_is_imported_in_each_sandbox(
    tier, supervise, installed, snapshots, source, check, reason
):
    (installed / "awkward.py").write_text(source)
    supervise()
    with stockade.Sandbox(preloading("awkward"), tier=tier) as box:
        assert "preload_import" in box.events()[0]["controls"]
        assert value_of(box, "import sys; 'awkward' in sys.modules")
        assert value_of(box, f"from awkward import *; {check}")
    assert reason in snapshots()[0]["reason"]


@on_process
def test_spares_of_a_removed_snapshot_are_dropped(tier, supervise, installed, executable):
    (installed / "edited.py").write_text("version = 1")
    supervise(STOCKADE_POOL_IDLE="5min")

    def version():
        return stockade.run(
            "import edited; edited.version", policy=preloading("edited"), tier=tier
        ).value

    assert [version() for _ in range(4)] == [1] * 4
    (installed / "edited.py").write_text("version = 2")
    subprocess.run([executable, "image", "remove", "--all"], check=True)
    assert [version() for _ in range(4)] == [2] * 4


@on_process
def test_a_damaged_or_removed_snapshot_costs_only_time(
    tier, supervise, installed, snapshots, executable
):
    supervise(STOCKADE_POOL_SIZE=0)
    policy, loaded = preloading("decimal"), "import sys; 'decimal' in sys.modules"
    restored(policy, tier).close()
    (snapshot,) = snapshots()
    with open(f"{snapshot['path']}/root/snapshot", "r+b") as file:
        file.truncate(snapshot["size"] // 2)
    with stockade.Sandbox(policy, tier=tier) as box:
        assert (value_of(box, loaded), value_of(box, IS_RESTORED)) == (True, False)
    subprocess.run([executable, "image", "remove", snapshot["id"]], check=True)
    assert value_of(restored(policy, tier), loaded)


@on_process
@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "cannot import faulty .*No module named"),
        ("raise ValueError('\\x1b[2J')", r"cannot import faulty \(ValueError: \\"),
        ("import os; os.kill(os.getpid(), 9)", "environment.preload"),
    ],
)
def test_a_module_that_cannot_be_imported_is_refused(tier, supervise, installed, source, message):
    if source:
        (installed / "faulty.py").write_text(source)
    supervise()
    with pytest.raises(stockade.StockadeError, match=message):
        stockade.Sandbox(preloading("faulty"), tier=tier)


@on_process
def test_a_sandbox_that_moves_from_wasm_finds_the_modules(tier):
    with stockade.Sandbox(preloading("pandas", "wave")) as box:
        assert box.run("x = 2").tier == "wasm"
        result = box.run("import pandas, sys; x, 'wave' in sys.modules")
        assert (result.tier, result.value) == (tier, (2, True))


@pytest.mark.tiers("docker", reason="runc's threads take a varying count of process numbers")
def test_a_restored_process_has_a_higher_number_than_any_zygote(tier):
    with restored(preloading("decimal"), tier) as box:
        assert value_of(box, "os.getpid()") > 32
