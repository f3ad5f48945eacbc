"""What models write in Python runs, and fails with errors that say why."""

import json
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parents[3] / "shared/data/programs/humaneval-python.jsonl"


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("1+1", 2),
        ("", None),
        ("# only a comment", None),
        ("x = 2", None),
        ("x = 2; x * 3", 6),
        ("x = 2\nx * 3\n\n# done\n", 6),
        ("'a\\n'", "a\n"),
        ("(y := 4) + y", 8),
        ("match [1, 2]:\n    case [a, b]:\n        c = a + b\nc", 3),
        ("def g():\n    yield from range(3)\nlist(g())", [0, 1, 2]),
        ("if __name__ == '__main__':\n    x = 1\nx", 1),
        ("def f(x: int): ...\nf.__annotations__['x'] is int", True),
        ("from __future__ import annotations\ndef f(x: y): ...\nf.__annotations__", {"x": "y"}),
        ("```python\n1 + 2\n```", 3),
        ("\ufeff    x = 1\r\n    x + 1\r\n", 2),
    ],
)
def test_the_final_expression_is_the_value(box, code, value):
    result = box.run(code)
    assert (result.status, result.value) == ("ok", value)


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("return 1", 1),
        ("return\n1", None),
        ("if False:\n    return 1\n2", 2),
        ("for i in range(5):\n    if i == 3:\n        return i", 3),
        ("try:\n    return 1\nexcept BaseException:\n    pass\n2", 1),
        ("x: int = 4\nreturn x", 4),
        ("exec('def g(): return 1')\nreturn g()", 1),
        ("x = 1\nreturn locals() is globals(), [eval('i') for i in [2]]", (True, [2])),
        ("from math import *\nreturn floor(pi)", 3),
        ("from __future__ import annotations\nx: nothing = 1\nreturn x", 1),
        ("x = 2\ndef f():\n    global x\n    x += 1\nf()\nreturn [x * i for i in (1, 2)]", [3, 6]),
        ("import asyncio\nreturn await asyncio.sleep(0, 5)", 5),
        ("import pickle\nclass A: ...\nreturn type(pickle.loads(pickle.dumps(A()))) is A", True),
    ],
)
def test_return_works_at_the_top_level(box, code, value):
    result = box.run(code)
    assert (result.status, result.value) == ("ok", value)


def test_return_keeps_variables_and_commits_a_transaction(box):
    box.run("import sqlite3\ndb = sqlite3.connect(':memory:')\ndb.execute('create table t(a)')")
    assert box.run("with db:\n    n = db.execute('insert into t values (1)')\n    return 1").ok
    assert box.run("db.rollback()\nn.rowcount, db.execute('select * from t').fetchall()").value == (
        1,
        [(1,)],
    )


def test_a_long_program_runs(box):
    assert box.run("x = 0\n" + f"x += 1  # {'.' * 100}\n" * 50_000 + "x").value == 50_000


def test_inputs_become_globals(box):
    assert box.run("def f(): return a\nf() + b[0]", inputs={"a": 2**70, "b": (1,)}).value == (
        2**70 + 1
    )
    assert box.run("b").value == (1,)


def test_a_new_sandbox_has_no_variables(box):
    assert box.run("[name for name in globals() if not name.startswith('__')]").value == []


def test_classes_of_earlier_runs_pickle(box):
    box.run("from dataclasses import dataclass\n@dataclass\nclass P:\n    x: int\n    y: int = 2")
    assert box.run("import pickle\npickle.loads(pickle.dumps(P(1))) == P(1, 2)").value is True


def test_a_traceback_shows_the_users_lines_from_every_run(box):
    box.run("import json\n\ndef load(text):\n    return json.loads(text)")
    error = box.run("```python\nx = 1\nload('{')\n```").error
    assert error.type == "JSONDecodeError"
    frames = [line.strip() for line in error.traceback.splitlines() if "File " in line]
    assert frames == ['File "<run 2>", line 3, in <module>', 'File "<run 1>", line 4, in load']
    assert "load('{')" in error.traceback
    assert "return json.loads(text)" in error.traceback


def test_chained_and_grouped_exceptions_show_only_the_users_lines(box):
    error = box.run(
        "import asyncio, json\n"
        "async def f():\n"
        "    try: json.loads('')\n"
        "    except ValueError as e: raise KeyError('k') from e\n"
        "async with asyncio.TaskGroup() as group:\n"
        "    group.create_task(f())"
    ).error
    assert "KeyError: 'k'" in error.traceback
    assert "JSONDecodeError" in error.traceback
    assert all('"<run 1>"' in line for line in error.traceback.splitlines() if "File " in line)


def test_source_is_kept_for_live_functions_only(box):
    box.run("def kept():\n    return 1 / 0")
    for _ in range(12):
        box.run(f"def replaced(): ...\n#{'x' * 500_000}")
    assert "return 1 / 0" in box.run("kept()").error.traceback
    assert box.run("import linecache\nlen(linecache.cache)").value < 10


@pytest.mark.parametrize(
    ("code", "kind", "line"),
    [
        ("x = 1\ny = (", "SyntaxError", "y = ("),
        ("x = 1\nif x:\npass", "IndentationError", "pass"),
        ("x = 1\nbreak", "SyntaxError", "break"),
        ("x = 1\nclass A:\n    return 1", "SyntaxError", "return 1"),
    ],
)
def test_a_syntax_error_shows_its_line_and_runs_nothing(box, code, kind, line):
    result = box.run(code)
    assert (result.status, result.error.type) == ("error", kind)
    assert line in result.error.traceback
    assert str(result).count(f"{kind}: ") == 1
    assert box.run("'x' in globals()").value is False


def test_a_syntax_error_outside_the_workspace_is_no_denial(box):
    box.run("import os\nos.chdir('/')")
    result = box.run("x = 1\nx x")
    assert (result.error.type, result.denials) == ("SyntaxError", [])


@pytest.mark.parametrize(
    "code",
    ["(" * 5000 + ")" * 5000, "1" + "+1" * 200_000, "-" * 100_000 + "1", "x" + ".y" * 200_000],
    ids=["brackets", "sums", "signs", "attributes"],
)
def test_code_that_nests_too_deeply_is_a_syntax_error(box, code):
    result = box.run(code)
    assert (result.status, result.error.type, result.state_lost) == ("error", "SyntaxError", False)
    assert "nested" in result.error.message


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("class E(Exception):\n    def __str__(self): raise ValueError\nraise E", "__str__"),
        ("raise ValueError('\\ud800')", "\\ud800"),
        ("raise ValueError('x' * 10**7)", "xxx"),
        ("raise GeneratorExit('why')", "why"),
        ("import sys\nsys.setrecursionlimit(20)\nraise ValueError('low')", "low"),
    ],
)
def test_awkward_exceptions_are_reported(box, code, message):
    result = box.run(code)
    assert (result.status, result.state_lost) == ("error", False)
    assert message in result.error.message
    assert box.run("1+1").value == 2


@pytest.mark.parametrize(
    ("code", "exit_code", "stderr"),
    [
        ("sys.exit()", 0, ""),
        ("sys.exit(0)", 0, ""),
        ("sys.exit(3)", 3, ""),
        ("sys.exit(-1)", 255, ""),
        ("sys.exit('text')", 1, "text\n"),
        ("exit(4)", 4, ""),
        ("quit()", 0, ""),
        ("os._exit(5)", 5, ""),
        ("await asyncio.sleep(0); sys.exit(6)", 6, ""),
    ],
)
def test_exiting_ends_only_the_run(box, code, exit_code, stderr):
    result = box.run(f"import asyncio, os, sys\nx = 1\n{code}\nx = 2")
    assert (result.exit_code, result.ok, result.stderr) == (exit_code, exit_code == 0, stderr)
    assert box.run("x, input()", stdin="a\n").value == (1, "a")


def test_each_run_has_its_own_standard_input(box):
    result = box.run("input('name? ')", stdin="é\nleft over\n")
    assert (result.value, result.stdout) == ("é", "name? ")
    assert box.run("input()").error.type == "EOFError"
    assert box.run("import sys\nsys.stdin.buffer.read()", stdin="a\nb").value == b"a\nb"
    assert box.run("open(0).read()", stdin="c").value == "c"
    assert box.run("list(sys.stdin)", stdin="d\ne").value == ["d\n", "e"]


def test_text_and_bytes_are_written_in_order(box):
    result = box.run(
        "import sys\nprint('a', end='')\nsys.stdout.buffer.write(b'\\xff')\nprint('é')\n"
        "print('b', file=sys.stderr)"
    )
    assert (result.stdout_bytes, result.stderr) == (b"a\xff\xc3\xa9\n", "b\n")


@pytest.mark.parametrize(
    "code",
    [
        "sys.stdout = sys.stderr = sys.stdin = io.StringIO()",
        "sys.stdout.close(); sys.stderr.close(); sys.stdin.close()",
        "sys.stdout.detach(); sys.stderr.detach(); sys.stdin.detach()",
        "del sys.stdout, sys.stderr, sys.stdin",
        "sys.stdout.reconfigure(encoding='utf-16')",
        "os.close(0); os.close(1); os.close(2)",
    ],
)
def test_standard_streams_are_restored(box, code):
    assert box.run(f"import io, os, sys\n{code}").ok
    result = box.run("print(input())\nprint('b', file=sys.stderr)", stdin="a")
    assert (result.stdout, result.stderr) == ("a\n", "b\n")


def test_a_buffered_replacement_of_stdout_is_flushed(box):
    code = "import io, sys\nsys.stdout = kept = io.TextIOWrapper(sys.stdout.buffer)\nprint('a')"
    assert box.run(code).stdout == "a\n"
    assert box.run("del kept\nprint('b')").stdout == "b\n"


@pytest.mark.skipif(not PROGRAMS.exists(), reason="the HumanEval programs are not here")
@pytest.mark.many_sandboxes
def test_real_programs_pass(make_box):
    failures = {}
    for program in map(json.loads, PROGRAMS.read_text().splitlines()):
        with make_box() as box:
            if not (result := box.run(program["code"])).ok:
                failures[program["id"]] = str(result)
    assert failures == {}
