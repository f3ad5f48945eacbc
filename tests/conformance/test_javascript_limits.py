"""JavaScript survives time-outs, deep recursion and running out of memory."""

import threading

import pytest
from javascript_support import on_node, value
from support import warm_up


@pytest.mark.parametrize(
    "code",
    [
        "for (;;) try { for (;;); } catch {} finally { continue }",
        "/(a+)+b/.test('a'.repeat(60))",
        "for (;;) await null",
        "for (;;) new Promise(() => { for (;;); })",
        "(function again() { Promise.resolve().then(again) })()",
        "const a = Array.from({length: 1e5}, Math.random); for (;;) [...a].sort((a, b) => a - b)",
        "setInterval(() => {}, 1)",
        "await new Promise((resolve) => setTimeout(resolve, 1e6))",
        "({get value() { for (;;); }})",
        "process.on('uncaughtException', () => {}); setTimeout(() => { for (;;); })",
    ],
)
def test_time_out_keeps_variables(box, slowdown, code):
    warm_up(box, "javascript")
    result = box.run(f"const kept = 7;\n{code}", "javascript", timeout=0.2 * slowdown)
    assert (result.status, result.state_lost) == ("timeout", False)
    assert box.run("kept", "javascript").value == 7


def test_time_out_ends_a_loop_of_slow_native_calls(box, tier):
    value(box, "const text = JSON.stringify(Array(2e5).fill([1]))")
    result = box.run("for (;;) JSON.parse(text)", "javascript", timeout=0.2)
    assert result.status == "timeout"
    assert value(box, "typeof text") == ("undefined" if result.state_lost else "string")
    # V8 may look for an interrupt only once in thousands of rounds.
    assert on_node(tier) or not result.state_lost


def test_time_out_leaves_nothing_for_the_next_run(make_box, slowdown):
    release = threading.Event()

    def stuck():
        release.wait(10)

    box = make_box(tools=[stuck])
    code = """
        const late = () => console.log('late')
        setInterval(late, 1); queueMicrotask(late); Promise.reject(1); console.group()
        for (let i = 0; i < 300; i++) stuck().then(late)
        for (;;);
    """
    warm_up(box, "javascript")
    assert box.run(code, "javascript", timeout=0.3 * slowdown).status == "timeout"
    release.set()
    result = box.run("await new Promise((done) => setTimeout(done, 50)); console.log(1)", "js")
    assert (result.ok, result.stdout, result.tool_calls) == (True, "1\n", [])


@pytest.mark.parametrize(
    "code",
    [
        "function f() { f() }; f()",
        "async function f() { await f() }; await f()",
        "function* f() { yield* f() }; [...f()]",
        "({get a() { return this.a }}).a",
        "`${{toString() { return `${this}` }}}`",
        "function f() { [1, 2].sort(f) }; f()",
        "function f() { 'a'.replace(/a/, f) }; f()",
        "let a = []; for (let i = 0; i < 3e5; i++) a = [a]; structuredClone(a)",
        "let p = {}; for (let i = 0; i < 3e5; i++) p = new Proxy(p, {}); p.x",
        "eval('['.repeat(1e5))",
        "eval('!'.repeat(1e6) + '1')",
        "eval('{'.repeat(1e5))",
    ],
)
def test_deep_recursion_raises_a_range_error(box, code):
    result = box.run(code, "javascript")
    assert (result.status, result.error.type, result.state_lost) == ("error", "RangeError", False)


def test_deep_json_is_an_error(box, tier):
    # Node's parser does not recurse, so it finds that the text is cut short.
    error = box.run("JSON.parse('['.repeat(1e6))", "javascript").error
    assert error.type == ("SyntaxError" if on_node(tier) else "RangeError")


def test_ordinary_recursion_works(box):
    assert box.run("const sum = (n) => n && n + sum(n - 1); sum(5000)", "js").value == 12502500


@pytest.mark.parametrize(
    "bomb",
    [
        "for (;;) big.push({})",
        "for (;;) big.push('x'.repeat(1000) + big.length)",
        "for (;;) { big.push([1]); await null }",
        "for (;;) big.push((async () => {})())",
        "big = new Map(); for (let i = 0; ; i++) big.set(i, i)",
        "big = 'x'; for (;;) big += big",
        "new Uint8Array(2e8).fill(1)",
    ],
)
def test_running_out_of_memory_is_a_limit_and_the_next_run_works(make_box, tier, bomb):
    box = make_box({"limits": {"memory": "24MiB"}})
    result = box.run(f"const kept = 7; let big = []; {bomb}", "javascript")
    # On Linux the kernel ends the interpreter. A string meets the engine's own bound before that.
    lost = tier != "wasm" and "big += big" not in bomb
    assert (result.status, result.state_lost) == ("limit", lost)
    code = "big = null; [typeof kept, new Array(1e5).fill(0).length]"
    assert value(box, code) == ["undefined" if lost else "number", 100000]


@pytest.mark.tiers("wasm", reason="on Linux each time is a new interpreter's first")
def test_memory_can_run_out_again_and_again(make_box):
    box = make_box({"limits": {"memory": "16MiB"}})
    for _ in range(12):
        assert box.run("let big = []; for (;;) big.push({})", "javascript").status == "limit"
    assert box.run("big = null; console.log({a: 1})", "javascript").stdout == "{ a: 1 }\n"


def test_cyclic_garbage_is_collected(make_box):
    box = make_box({"limits": {"memory": "24MiB"}})
    assert box.run("for (let i = 0; i < 1e6; i++) { const a = {}; a.a = a }", "javascript").ok


def test_full_disk_is_a_limit(make_box):
    box = make_box({"limits": {"disk": "1MiB"}})
    assert box.run("fs.writeFileSync('a', Buffer.alloc(1000))", "javascript").ok
    result = box.run("fs.writeFileSync('b', Buffer.alloc(2e6))", "javascript")
    assert result.status == "limit"
    assert "ENOSPC" in result.error.traceback


def test_oversize_value_is_an_error_that_names_the_limit(box):
    result = box.run("'x'.repeat(65 << 20)", "javascript")
    assert result.status == "error"
    assert "64 MiB" in result.error.message
