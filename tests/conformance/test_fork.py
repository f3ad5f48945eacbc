"""A fork is an independent copy that shares its parent's budgets and marks."""

import asyncio
import os
import tempfile
import threading
import venv
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import assert_denied, read_log, run_script, script_environment, wait_until

import stockade

wasm = pytest.mark.tiers("wasm", reason="only there is the live interpreter copied")
linux = pytest.mark.tiers("linux", reason="there, variables and files are carried")


def pay(amount: int) -> int:
    return amount


def test_a_fork_has_the_variables_and_files_and_goes_its_own_way(box, guest):
    guest.value(box, "items = [1]")
    box.files.write("folder/note", "before")
    with box.fork() as child:
        guest.value(box, "items.append(2)", "items.push(2)")
        guest.value(child, "items.append(3)", "items.push(3)")
        box.files.write("folder/note", "after")
        child.files.write("own", "")
        assert [guest.value(each, "items") for each in (box, child)] == [[1, 2], [1, 3]]
        assert child.files.read("folder/note") == b"before"
        assert box.files.list() == ["folder"]
        assert box.files.list("/tmp") == child.files.list("/tmp")


def test_a_fork_outlives_its_parent_and_forks_again(box, guest):
    guest.value(box, "x = 41")
    with box.fork() as child:
        box.close()
        with pytest.raises(stockade.StockadeError, match="closed"):
            box.fork()
        with child.fork() as grandchild:
            child.reset()
            assert (guest.value(grandchild, "x + 1"), guest.run(child, "x").ok) == (42, False)


def test_budgets_and_marks_are_shared(make_box):
    def read_inbox():
        return "private"

    rules = {
        "pay": {"max_calls": 3, "unless_marked": ["private"]},
        "read_inbox": {"marks": ["private"]},
    }
    box = make_box({"tools": rules}, tools=[pay, read_inbox])
    box.run("pay(1)")
    with box.fork() as child:
        assert child.run("pay(2)").value == 2
        assert box.budgets() == child.budgets() == {"pay": {"calls": 1}}
        child.run("read_inbox()")
    assert_denied(box.run("pay(3)"), "unless_marked")


def test_the_log_links_the_two_and_the_callbacks_serve_both(make_box, tmp_path):
    seen = []
    policy = {"audit": {"path": tmp_path / "log"}, "tools": {"pay": {"approval": True}}}
    box = make_box(policy, tools=[pay], approve=lambda call: True, on_event=seen.append)
    with box.fork() as child:
        assert child.run("pay(5)").value == 5
    opened, forked, born, *later = (one for one in read_log(tmp_path / "log"))
    assert (forked["event"], forked["sandbox"]) == ("sandbox.fork", opened["sandbox"])
    assert (born["sandbox"], born["parent"]) == (forked["child"], opened["sandbox"])
    assert [one["sandbox"] for one in later if one["event"] == "tool.call"] == [born["sandbox"]]
    assert born in seen


@pytest.mark.parametrize(
    ("language", "draw"),
    [
        ("python", "random.random()"),
        ("python", "os.path.basename(tempfile.mktemp())"),
        ("python", "sqlite3.connect(':memory:').execute('select random()').fetchone()[0]"),
        ("javascript", "Math.random()"),
    ],
)
def test_no_two_share_random_numbers(box, language, draw):
    box.run("import os, random, sqlite3, tempfile; random.seed(1)")
    box.run(draw, language)
    with box.fork() as one, box.fork() as other:
        assert len({each.run(draw, language).value for each in (box, one, other)} - {None}) == 3


def test_a_fork_waits_for_the_run_before_it(make_box):
    entered, released = threading.Event(), threading.Event()

    def hold():
        entered.set()
        released.wait()

    box = make_box(tools=[hold])
    with ThreadPoolExecutor() as pool:
        pool.submit(box.run, "x = 1; await hold(); x = 2")
        entered.wait()
        forking = pool.submit(box.fork)
        released.set()
        with forking.result() as child:
            assert child.run("x").value == 2


def test_closing_the_parent_ends_a_fork_that_waits(box):
    running = threading.Event()
    with ThreadPoolExecutor() as pool:
        pool.submit(box.run, "print()\nwhile True: pass", on_output=lambda *_: running.set())
        running.wait()
        forking = pool.submit(box.fork)
        box.close()
        with pytest.raises(stockade.StockadeError, match="closed"):
            forking.result()


def test_the_async_api_forks(tier):
    async def main():
        async with stockade.AsyncSandbox(tier=tier, tools=[pay]) as box:
            await box.run("x = 7")
            async with await box.fork() as child:
                return (await child.run("await pay(x)")).value

    assert asyncio.run(main()) == 7


@wasm
def test_the_live_interpreters_are_copied(box):
    python = """
        import sqlite3
        numbers = (n for n in range(9)); next(numbers)
        db = sqlite3.connect(':memory:'); db.execute('create table t(x)')
        file = open('log', 'w'); file.write('buffered, ')
        large = bytes(range(256)) * 200_000
    """
    assert box.run(python).ok
    box.run("const count = ((n) => () => ++n)(10); count()", "js")
    step = """
        db.execute('insert into t values (1)'); file.write('more'); file.close()
        next(numbers), len(list(db.execute('select * from t'))), open('log').read(), sum(large)
    """
    with box.fork() as child:
        for each in (box, child):
            result = each.run(step)
            assert result.value == (1, 1, "buffered, more", 32640 * 200_000), str(result)
            assert (result.left_behind, each.run("count()", "js").value) == ([], 12)


@wasm
def test_a_file_that_is_open_in_a_mount_stays_that_file(make_box, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name * 2)
    box = make_box({"mounts": [{"host": tmp_path, "guest": "/data"}]})
    box.run("a = open('/data/a', 'rb', 0); a.read(1)")
    with box.fork() as child:
        box.close()
        assert child.run("b = open('/data/b', 'rb', 0); a.read(), b.read()").value == (b"a", b"bb")


@wasm
def test_a_fork_keeps_the_limits(make_box):
    box = make_box({"limits": {"memory": "64MiB", "disk": "1MiB"}})
    assert box.run("held = bytes(40 << 20); open('f', 'wb').write(bytes(600_000))").ok
    with box.fork() as child:
        assert child.run("more = bytes(40 << 20)").status == "limit"
        assert child.run("open('g', 'wb').write(bytes(600_000))").status == "limit"
        assert child.run("while True: pass", timeout=0.2).status == "timeout"
        assert child.run("len(held)").value == 40 << 20


@wasm
def test_there_is_room_for_many_forks_and_a_clear_end_to_it(make_box):
    box = make_box({"environment": {"variables": {"TEST": "many forks"}}})
    box.run("x = 1")
    children = []
    with pytest.raises(stockade.StockadeError, match="room for 1024 sandboxes"):
        while len(children) < 2000:
            children.append(box.fork())
    assert (len(children), children[-1].run("x").value) == (1023, 1)
    for child in children:
        child.close()
    wait_until(lambda: _try_to_fork(box))


def _try_to_fork(box):
    try:
        return box.fork()
    except stockade.StockadeError:
        return None


@pytest.mark.tiers("process", reason="the default policy moves there")
def test_a_fork_moves_without_its_parent(make_box):
    box = make_box(tier=None)
    box.run("x = 5")
    with box.fork() as child:
        moved = child.run("import subprocess; x")
        assert (moved.tier, moved.value, box.run("x").tier) == ("process", 5, "wasm")
        with child.fork() as grandchild:
            assert grandchild.run("x").tier == "process"


@linux
def test_what_cannot_be_carried_is_named(box):
    box.run("def double(n): return 2 * n\nnumbers = (n for n in range(9))")
    box.run("NAME=1; echo true >tool; chmod +x tool; ln -s nowhere link; mkfifo pipe", "shell")
    process = box.start("cat")
    with box.fork() as child:
        result = child.run("import os; double(21), os.system('./tool')")
        assert result.value == (42, 0)
        assert sorted(result.left_behind) == [
            "(all of the shell's variables)",
            "/workspace/link",
            "/workspace/pipe",
            "numbers",
        ]
    process.write("still here\n")
    assert box.run("next(numbers)").value == 0
    assert process.read() == b"still here\n"


@linux
def test_nodes_data_is_carried_and_its_code_is_named(make_box):
    box = make_box(tools=[pay])
    code = """
        const data = {map: new Map([[1n, new Set([-0])]]), at: new Date(5), b: Buffer.from("hi")};
        data.self = data;
        let process = [/a/g, undefined, new Float64Array([NaN]), Object.freeze({__proto__: null})];
        const add = ((n) => (m) => n + m)(1), holder = {add};
    """
    show = "require('util').inspect([data, process], {depth: 9})"
    assert box.run(code, "js").ok
    with box.fork() as child:
        result = child.run(show, "js")
        assert result.value == box.run(show, "js").value
        assert sorted(result.left_behind) == ["add", "holder"]
        assert child.run("await pay(3)", "js").value == 3
        assert "constant" in child.run("data = 1", "js").error.message


@linux
def test_a_fork_of_a_fork_names_what_both_lack(box):
    box.run("numbers = (n for n in range(9))")
    with box.fork() as child, child.fork() as grandchild:
        assert grandchild.run("1").left_behind == ["numbers"]


@linux
def test_an_unreadable_file_is_named(box):
    box.run("import os; os.close(os.open('locked', os.O_CREAT, 0))")
    with box.fork() as child:
        assert child.run("1").left_behind == ["/workspace/locked"]


@linux
def test_numpys_functions_draw_fresh_numbers(box):
    pytest.importorskip("numpy")
    assert box.run("from numpy.random import rand").ok
    with box.fork() as one, box.fork() as other:
        assert len({each.run("rand()").value for each in (box, one, other)}) == 3


@pytest.mark.tiers("process", reason="its scratch folders are exact to the page")
def test_a_fork_that_fails_is_logged_and_holds_no_file(make_box):
    box = make_box({"limits": {"disk": "8MiB"}})
    write = "head -c 5000000 /dev/zero >a"
    assert box.run(f"{write}; ln a b", "shell").ok
    with pytest.raises(stockade.StockadeError, match=r"cannot fork.*No space"):
        box.fork()
    assert "No space" in box.events()[-1]["error"]
    assert box.run(f"rm a b; {write}", "shell").ok


@linux
@pytest.mark.local("the server has its own Python")
def test_a_virtualenv_in_tmp_is_neither_copied_nor_named(tier):
    script = """
        import stockade, sys
        with stockade.Sandbox(tier=sys.argv[1]) as box:
            box.run("import sys; open(sys.prefix + '/../own', 'w').write('mine'); x = 1")
            result = box.fork().run("x, open(sys.prefix + '/../own').read(), sys.prefix")
        print(result.value, result.left_behind)
    """
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        venv.create(f"{folder}/venv", symlinks=True)
        environment = {**script_environment(), "STOCKADE_PYTHON": f"{folder}/venv/bin/python"}
        printed = run_script(script, tier, environment=environment, timeout=600)
    assert printed == f"(1, 'mine', '{folder}/venv') []\n"
