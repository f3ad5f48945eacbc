"""Threads, processes and native packages, which Python has only on the Linux tiers."""

import asyncio
import threading

import pytest
from support import warm_up

pytestmark = pytest.mark.tiers("linux", reason="needs threads and processes")

METHODS = ["fork", "spawn", "forkserver"]


def double(n: int) -> int:
    return 2 * n


def echo(data: bytes) -> bytes:
    return data


async def stuck() -> None:
    await asyncio.sleep(60)


@pytest.fixture
def box(make_box):
    box = make_box(tools=[double, echo, stuck])
    box.run("import os, signal, sys, threading, time")
    return box


def value_of(box, code):
    result = box.run(code)
    assert (result.error, result.stderr) == (None, "")
    return result.value


def test_the_runner_imports_nothing_heavy_for_a_simple_run(make_box):
    box = make_box()
    box.run("import sys\nloaded = set(sys.modules)")
    extra = value_of(
        box,
        "import subprocess\n"
        "bare = subprocess.getoutput(f'{sys.executable} -c \"import sys; print(*sys.modules)\"')\n"
        "{name for name in loaded - set(bare.split()) if not name.startswith(('_', 'stockade'))}",
    )
    assert extra <= {"io"}


def test_threads_call_tools_at_the_same_time(make_box):
    barrier = threading.Barrier(4, timeout=20)

    def meet(n: int) -> int:
        barrier.wait()
        return n

    code = "import concurrent.futures as f\nlist(f.ThreadPoolExecutor(4).map(meet, range(200)))"
    assert value_of(make_box(tools=[meet]), code) == list(range(200))


def test_each_thread_may_have_an_event_loop(box):
    code = (
        "import asyncio\n"
        "async def main(n): return sum(await asyncio.gather(double(n), double(1)))\n"
        "await asyncio.gather(main(0), *[asyncio.to_thread(asyncio.run, main(n)) for n in (1, 2)])"
    )
    assert value_of(box, code) == [2, 4, 6]


def test_the_loop_goes_on_beside_a_slow_worker_thread(box):
    code = (
        "import asyncio\nfree = threading.Event()\n"
        "slow = asyncio.ensure_future(asyncio.to_thread(free.wait, 20))\n"
        "await asyncio.sleep(0.01)\nn = await double(2)\nfree.set()\nn, await slow"
    )
    assert value_of(box, code) == (4, True)


def test_asyncio_has_subprocesses_and_sockets(box):
    code = (
        "import asyncio\nchild = await asyncio.create_subprocess_shell('echo a', stdout=-1)\n"
        "server = await asyncio.start_server(lambda r, w: w.write(b'b') or w.close(), "
        "'127.0.0.1')\n"
        "reader, _ = await asyncio.open_connection(*server.sockets[0].getsockname())\n"
        "(await child.communicate())[0], await reader.read()"
    )
    assert value_of(box, code) == (b"a\n", b"b")


def test_a_thread_outlasts_its_run_but_its_call_does_not(box):
    box.run(
        "import queue\nanswers, go = queue.Queue(), threading.Event()\n"
        "def work():\n    try: stuck()\n    except ToolError as e: answers.put(str(e))\n"
        "    go.wait()\n    answers.put(double(2))\n"
        "threading.Thread(target=work).start()\nraise ValueError"
    )
    first, second = value_of(box, "first = answers.get()\ngo.set()\nfirst, answers.get()")
    assert "ended" in first
    assert second == 4


def test_a_signal_handler_that_raises_does_not_garble_the_channel(box):
    box.run("echo(b'')")  # It imports modules, and CPython warns of an exception during that.
    code = (
        "def ring(*_):\n    if armed: raise TimeoutError\n"
        "armed, data = False, bytes(2_000_000)\nsignal.signal(signal.SIGALRM, ring)\n"
        "for i in range(1, 20):\n"
        "    try:\n        armed = True\n        signal.setitimer(0, i / 1000)\n"
        "        echo(data)\n"
        "        armed = False\n    except TimeoutError: armed = False\n"
        "echo(data) == data"
    )
    assert value_of(box, code) is True


def test_an_exception_at_any_step_of_a_tool_call_lets_the_run_end(box):
    code = """
        import sys

        def ring(frame, event, _):  # A signal's handler can run as any function is entered.
            global left
            if event == "call" and (left := left - 1) == 0:
                raise TimeoutError

        echo(b"")
        for left in range(1, 30):
            try:
                sys.setprofile(ring)
                echo(b"")
            except TimeoutError:
                pass
            sys.setprofile(None)
        left > 0  # The last call had fewer steps than that.
    """
    assert value_of(box, code) is True


def test_an_exception_as_the_first_call_starts_leaves_one_reader(box):
    code = """
        def ring(frame, event, function):  # A signal's handler can run as a C function returns.
            if event == "c_return" and len(os.listdir("/proc/self/task")) > 1:
                raise TimeoutError

        try:
            sys.setprofile(ring)
            echo(b"")
        except TimeoutError:
            echo(b"")
            result = len(os.listdir("/proc/self/task"))
        result
    """
    assert value_of(box, code) == 2


def test_an_alarm_ends_with_its_run(box):
    box.run("signal.alarm(60)")
    assert value_of(box, "signal.alarm(0)") == 0


@pytest.mark.parametrize("method", METHODS)
def test_process_pools_run_the_codes_functions(box, method):
    box.run("import dataclasses, math\nK = 3\n@dataclasses.dataclass\nclass P:\n    x: int")
    code = (
        "import concurrent.futures as f, multiprocessing\nunrelated = (i for i in [])\n"
        "print('once')\ndef scale(p): return P(math.floor(p.x * K))\n"
        f"context = multiprocessing.get_context({method!r})\n"
        "with context.Pool(2) as pool: first = pool.map(scale, [P(1), P(2)])\n"
        "with f.ProcessPoolExecutor(1, context) as pool: second = pool.submit(scale, "
        "P(3)).result()\n"
        "[*first, second] == [P(3), P(6), P(9)]"
    )
    result = box.run(code)
    assert (result.error, result.value, result.stdout, result.stderr) == (None, True, "once\n", "")


@pytest.mark.parametrize("method", METHODS)
def test_a_child_process_is_told_that_it_cannot_call_tools(box, method):
    result = box.run(
        "import multiprocessing\ndef work(n): return double(n)\nwork(1)\n"
        f"with multiprocessing.get_context({method!r}).Pool(1) as pool: pool.map(work, [2])"
    )
    assert (result.error.type, len(result.tool_calls)) == ("ToolError", 1)
    assert "child process" in result.error.message


@pytest.mark.parametrize(
    ("ending", "status"), [("pass", 0), ("sys.exit(3)", 3), ("os._exit(4)", 4), ("1 / 0", 1)]
)
def test_a_fork_ends_like_a_script_and_leaves_the_run_to_its_parent(box, ending, status):
    result = box.run(
        f"if not (child := os.fork()):\n    {ending}\n"
        "child and ('parent', os.waitstatus_to_exitcode(os.wait()[1]))"
    )
    assert result.value == ("parent", status)
    assert ("ZeroDivisionError" in result.stderr) == (status == 1)
    assert value_of(box, "double(1)") == 2


def test_commands_do_not_inherit_the_channel(box):
    assert box.run("os.system('test -e /dev/fd/2 && ! test -e /dev/fd/3')").value == 0


@pytest.mark.parametrize(
    "code",
    [
        "worker = threading.Thread(target=spin)\nworker.start()\nworker.join()",
        "with futures.ThreadPoolExecutor(2) as pool: list(pool.map(spin, range(9)))",
        "await asyncio.to_thread(spin)",
        "with multiprocessing.Pool(2) as pool: pool.map(spin, range(9))",
        "with futures.ProcessPoolExecutor(2) as pool: list(pool.map(spin, range(9)))",
        "subprocess.run(['sleep', '60'])",
    ],
)
def test_a_time_out_stops_the_runs_workers_and_keeps_variables(box, slowdown, code):
    warm_up(box)
    box.run(
        "import asyncio, multiprocessing, subprocess\nfrom concurrent import futures\n"
        "def spin(_=0):\n    while True: pass\n"
        "go = threading.Event()\nolder = threading.Thread(target=lambda: go.wait())\nolder.start()"
    )
    result = box.run(f"x = 1\n{code}", timeout=0.5 * slowdown)
    assert (result.status, result.state_lost) == ("timeout", False)
    after = box.run(
        "while any(f.f_code is spin.__code__ for f in sys._current_frames().values()):\n"
        "    time.sleep(0.01)\nx, older.is_alive()",
        timeout=10,
    )
    assert after.value == (1, True)


def test_an_import_that_a_time_out_cut_short_can_be_repeated(box, slowdown):
    warm_up(box)
    box.files.write("slow/part.py", "x = 1")
    box.files.write(
        "slow/__init__.py",
        "import os, time\nfrom .part import *\ntime.sleep(int(os.environ['WAIT']))\ny = part.x",
    )
    result = box.run("os.environ['WAIT'] = '60'\nimport slow", timeout=0.3 * slowdown)
    assert result.status == "timeout"
    assert value_of(box, "os.environ['WAIT'] = '0'\nimport slow\nslow.y") == 1


def test_modules_on_the_policys_python_path_are_the_users(make_box):
    box = make_box({"environment": {"variables": {"PYTHONPATH": "/workspace/src"}}})
    assert box.run("import mine").error.type == "ModuleNotFoundError"
    box.files.write("src/mine.py", "1 / 0")
    assert "/workspace/src/mine.py" in box.run("import mine").error.traceback


def test_running_out_of_descriptors_is_reported(make_box):
    box = make_box()
    result = box.run(
        "import resource\nresource.setrlimit(resource.RLIMIT_NOFILE, (50, 50))\n"
        "files = []\nwhile True: files.append(open('/dev/null'))"
    )
    assert (result.error.type, result.state_lost) == ("OSError", False)
    assert "Too many open files" in result.error.message
    assert box.run("del files\n[1]").value == [1]


def test_pandas_gives_plain_numbers_and_short_tracebacks(box):
    box.run("import pandas as pd\ndf = pd.DataFrame({'a': [1, 2]})")
    numbers = value_of(box, "df.a.sum(), df.a.mean(), df.a.any(), double(df.a.max())")
    assert repr(numbers) == "(3, 1.5, True, 4)"
    # Python's own dates can hold neither.
    times = value_of(box, "pd.NaT, pd.Timestamp(1), pd.Timestamp(1000)")
    assert [type(time).__name__ for time in times] == ["Opaque", "Opaque", "datetime"]
    assert box.run("df['b']").error.traceback.count("File ") == 1


def test_a_package_of_ones_own_may_be_named_like_a_library(box):
    box.files.write("pandas/__init__.py", "bamboo = 7")
    assert box.run("import pandas; pandas.bamboo").value == 7
