"""What models write in JavaScript runs, lasts between runs, and fails with errors that say why."""

import json
import socket
import time
from pathlib import Path

import pytest
from javascript_support import on_node, value

PROGRAMS = Path(__file__).parents[3] / "shared/data/programs/humaneval-js.jsonl"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("1+1", 2),
        ("", None),
        ("// only a comment", None),
        ("1; const x = 2", None),
        ("x = 2; x * 3;;", 6),
        ("if (true) 'a'; else 'b'", "a"),
        ("f(); function f() { return 4 }", 4),
        ("with ({a: 1}) a", 1),
        ("const a = 1, b = 2\n{a, b}", {"a": 1, "b": 2}),
        ("{a: 1, 'b': [2]};", {"a": 1, "b": [2]}),
        ("{ let a = 1; a + 1 }", 2),
        ("await Promise.resolve(3)", 3),
        ("return 1; 2", 1),
        ("return {value: 1}", {"value": 1}),
        ("if (true) return\n2", None),
        ("for (const x of [1, 2]) try { return x } finally { 9 }", 1),
        ("for await (const x of [Promise.resolve(5)]) return x", 5),
        ("async function main() { await null; return 7 }\nmain()", 7),
        ("setTimeout(() => {}, 1)", None),
        ("export const a = 1; export function f() {}; export {a as b}; export default a", 1),
        ("if (require.main === module) 'main'", "main"),
        ("import.meta.url === `file://${process.argv[1]}`", True),
        ("try { null.x } catch { 'caught' } finally { 'finally' }", "caught"),
        ("switch (1) { case 1: 'one'; break; default: 'other' }", "one"),
        ("const {a, b: [c = a, ...d], ...e} = {a: 1, b: [], f: 2}; [c, d, e]", [1, [], {"f": 2}]),
        ("let a\nconst f = () => {}, g = (class {})\n;[a, f.name, g.name]", [None, "f", "g"]),
        ("for (var i = 0, j; i < 2; i++) for (var [k] of [[i]]); [i, j, k]", [2, None, 1]),
        ("const a = 1;function f(){return a}class B{}[f()]", [1]),
        ("let a = 1\nfunction f() {}\n[a]", [1]),
        ("const {URL, process = 2} = {URL: 1}; ({URL, process})", {"URL": 1, "process": 2}),
        ("const n = 1; ((n) => ++n)(n)", 2),
        ("'use strict'; function f() { return this }; var a = f(); a", None),
        ("export default async function f() { return 1 }\nf()", 1),
        ("#!/usr/bin/env node\n1", 1),
        ("```js\n1 + 2\n```", 3),
        ("\ufeff    x = 1\r\n    x + 1\r\n", 2),
    ],
)
def test_value_is_the_last_expression_or_a_return(box, code, expected):
    assert value(box, code) == expected


DECLARATIONS = ["let x = 1", "const x = 1", "var x = 1", "function x() {}", "class x {}", "x = 1"]


@pytest.mark.parametrize("first", DECLARATIONS)
def test_any_declaration_can_be_repeated_in_any_way(make_box, first):
    for second in ("let x = 2", "const x = 2", "var x = 2"):
        box = make_box()
        value(box, f"{first}; function read() {{ return x }}")
        assert value(box, f"{second}; return read()") == 2
        assert value(box, "function x() { return 3 }; x()") == 3
        assert value(box, "class x { static y = 4 }; x.y") == 4


@pytest.mark.parametrize("first", ["var data = [1, 2]", "data = [1, 2]", "let data = [1, 2]"])
def test_a_declaration_can_use_the_names_old_value(box, first):
    value(box, first)
    assert value(box, "const data = data.map((x) => x * 2); data") == [2, 4]
    assert not box.run("null.x", "javascript").ok
    assert box.run("data = 1", "javascript").error.type == "TypeError"


def test_a_declaration_can_use_the_tool_or_input_that_it_hides(make_box):
    def add(a: int, b: int) -> int:
        return a + b

    code = "const add = await add(1, 2); let n = n + 1; [add, n]"
    assert value(make_box(tools=[add]), code, inputs={"n": 4}) == [3, 5]


def test_a_constant_that_a_failed_run_did_not_reach_leaves_a_var_variable(box):
    value(box, "var n = 1")
    assert not box.run("null.x; const n = 5", "javascript").ok
    assert value(box, "++n") == 2


def test_constants_stay_constant_and_variables_variable(box):
    value(box, "let x = 1")
    assert box.run("const x = 2; x = 3", "javascript").error.type == "TypeError"
    assert value(box, "x") == 2
    for assignment in ("x++", "[x] = [3]", "(() => { { let x } x = 3 })()"):
        assert box.run(assignment, "javascript").error.type == "TypeError"
    assert value(box, "let x = 4; x = 5") == 5
    assert box.run("let y; let y", "javascript").error.type == "SyntaxError"


def test_failed_run_keeps_old_values_and_leaves_no_dead_names(box):
    value(box, "const kept = 1")
    assert not box.run("const early = 2; null.x; const kept = 3; let late", "javascript").ok
    assert value(box, "[kept, early, typeof late]") == [1, 2, "undefined"]
    assert value(box, "late = 4") == 4


def test_names_that_blocks_hoist_last(box):
    value(box, "if (true) { var a = 1; function f() { return 2 } let local }")
    assert value(box, "[a, f(), 'local' in globalThis]") == [1, 2, False]


def test_inputs_replace_any_variable(box):
    value(box, "const a = 0; var b = 0; function c() {}")
    assert value(box, "[a, b, c, d]", inputs={"a": 1, "b": 2, "c": 3, "d": 4}) == [1, 2, 3, 4]


def test_names_of_built_ins_can_be_reused(box):
    code = "class Map {}; class Set {}; const JSON = 1, fs = 2, URL = 3; console.log([{}]); ({fs})"
    result = box.run(code, "javascript")
    assert (result.stdout, result.value) == ("[ {} ]\n", {"fs": 2})


def test_traceback_has_original_lines_and_only_the_users_frames(box):
    code = "```js\nimport {readFileSync} from 'fs'\nfunction f() {\n  readFileSync('no')\n}\n"
    error = box.run(code + "[1].map(f)\n```", "javascript").error
    head, *frames = error.traceback.splitlines()
    assert head == "Error: ENOENT: no such file or directory, open 'no'"
    assert [frame.split(":")[:2] for frame in frames] == [
        ["    at f (<code>", "4"],
        ["    at <code>", "6"],
    ]


@pytest.mark.parametrize(
    ("code", "kind", "text"),
    [
        ("\nlet x = ;", "SyntaxError", "<code>:2"),
        ("'use strict'; undeclared = 1", "ReferenceError", "undeclared"),
        ("eval('return 1')", "SyntaxError", "return"),
        ("class Mine extends Error {}; throw new Mine('why')", "Mine", "why"),
        ("throw new Error('a', {cause: new TypeError('b')})", "Error", "Caused by: TypeError: b"),
        ("throw {code: 7}", "Error", "{ code: 7 }"),
        ("throw null", "Error", "null"),
        ("throw new Error('\\ud800')", "Error", "\ufffd"),
        ("Promise.reject(new RangeError('lost')); 1", "RangeError", "lost"),
        ("(async () => { await null; null.x })(); 1", "TypeError", "null"),
        ("setInterval(() => {}, 5); setTimeout(() => { throw Error('late') })", "Error", "late"),
        ("await new Promise(() => {})", "Error", "nothing can settle"),
        ("Object.prototype.toJSON = () => 1; null.x", "TypeError", "null"),
        ("performance.nope('a'.trim())", "TypeError", "nope is not a function"),
        ("\nimport axios from 'axios'", "Error", "<code>:2"),
        ("import {nope} from 'path'", "SyntaxError", "no export named 'nope'"),
    ],
)
def test_errors_say_what_went_wrong(box, code, kind, text):
    result = box.run(code, "javascript")
    assert (result.status, result.error.type) == ("error", kind)
    assert text in result.error.traceback
    assert value(box, "1") == 1


def test_a_missing_package_says_what_there_is(box, tier):
    advice = "/workspace/node_modules" if on_node(tier) else "npm packages. It has assert"
    assert advice in box.run("require('not-installed')", "javascript").error.message


def test_fetch_fails_without_a_network(box, tier):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        error = box.run(f"await fetch('{url}')", "javascript").error
    # Node finds nothing there on the guest's own loopback.
    kind, reason = ("TypeError", "ECONNREFUSED") if on_node(tier) else ("Denied", "network.allow")
    assert error.type == kind
    assert reason in error.traceback


def test_rejection_may_be_handled_after_another_await(box):
    code = """
        const failing = Promise.reject(new Error('x'))
        await new Promise((resolve) => setTimeout(resolve, 5))
        try { await failing } catch (error) { error.message }
    """
    assert value(box, code) == "x"


def test_process_listeners_take_errors_for_one_run(box):
    code = "setTimeout(() => { throw Error('a') }); Promise.reject('b'); 1"
    listen = "for (const name of ['uncaughtException', 'unhandledRejection', 'exit'])"
    result = box.run(f"{listen} process.on(name, (e) => console.log(`${{e}}`)); {code}", "js")
    assert (result.ok, result.stdout) == (True, "b\nError: a\n0\n")
    assert not box.run(code, "javascript").ok


@pytest.mark.parametrize(
    "code",
    [
        "process.exit(3)",
        "try { process.exit(3) } catch { console.log('no') } finally { console.log('no') }",
        "setTimeout(() => process.exit(3)); setTimeout(() => console.log('no'), 20)",
        "new Promise(() => process.exit(3)); console.log('no')",
        "process.exitCode = 3",
    ],
)
def test_exit_ends_only_that_run(box, code):
    result = box.run(f"const kept = 1; {code}", "javascript")
    assert (result.exit_code, result.stdout) == (3, "")
    assert value(box, "await new Promise((done) => setTimeout(done, 30)); kept") == 1


def test_exit_with_zero_is_success(box):
    assert box.run("process.exit(); null.x", "javascript").ok


def test_timers_and_jobs_run_in_order(box):
    code = """
        const log = (text) => () => process.stdout.write(text)
        setTimeout(log('e'), 200); setTimeout(log('c'), 1); setTimeout(log('d'), 1)
        clearTimeout(setTimeout(log('X'), 1)); setInterval(log('X'), 60000).unref()
        Promise.resolve().then(log('b')); log('a')()
        let ticks = 0; const ticker = setInterval(() => ++ticks === 3 && clearInterval(ticker), 1)
    """
    assert box.run(code, "javascript").stdout == "abcde"
    assert value(box, "ticks") == 3


def test_sandboxes_share_neither_random_numbers_nor_a_time_origin(make_box, tier):
    code = "[Math.random(), crypto.randomUUID(), crypto.getRandomValues(new Uint8Array(16))]"
    first, second = value(make_box(), code), value(make_box(), code)
    assert all(a != b for a, b in zip(first, second, strict=True))
    before = time.time() * 1000
    origin, now = value(make_box(), "[performance.timeOrigin, Date.now()]")
    ahead = 0 if tier == "wasm" else 10_000  # Node may have been started as a spare.
    assert before - ahead - 2 <= origin <= now + 2 <= time.time() * 1000 + 4


@pytest.mark.skipif(not PROGRAMS.exists(), reason="the sample programs are not here")
@pytest.mark.many_sandboxes
def test_real_programs_pass(make_box):
    for job in map(json.loads, PROGRAMS.read_text().splitlines()):
        with make_box() as box:
            result = box.run(job["code"], "javascript")
        assert result.ok, f"{job['id']}: {result}"
