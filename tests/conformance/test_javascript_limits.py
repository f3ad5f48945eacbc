"""JavaScript survives time-outs, deep recursion and running out of memory."""

import threading

import pytest


@pytest.mark.parametrize(
    "code",
    [
        "for (;;) try { for (;;); } catch {} finally { continue }",
        "/(a+)+b/.test('a'.repeat(60))",
        "for (;;) await null",
        "for (;;) new Promise(() => { for (;;); })",
        "(function again() { Promise.resolve().then(again) })()",
        "const a = Array.from({length: 1e5}, Math.random); for (;;) a.toSorted((a, b) => a - b)",
        "const text = JSON.stringify(Array(2e5).fill([1])); for (;;) JSON.parse(text)",
        "setInterval(() => {}, 1)",
        "await new Promise((resolve) => setTimeout(resolve, 1e6))",
        "({get value() { for (;;); }})",
        "process.on('uncaughtException', () => {}); setTimeout(() => { for (;;); })",
    ],
)
def test_time_out_keeps_variables(box, code):
    result = box.run(f"const kept = 7;\n{code}", "javascript", timeout=0.2)
    assert (result.status, result.state_lost) == ("timeout", False)
    assert box.run("kept", "javascript").value == 7


def test_time_out_leaves_nothing_for_the_next_run(make_box):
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
    assert box.run(code, "javascript", timeout=0.3).status == "timeout"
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
        "JSON.parse('['.repeat(1e6))",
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
        "new Uint8Array(1e9)",
    ],
)
def test_running_out_of_memory_is_a_limit_and_the_next_run_works(make_box, bomb):
    box = make_box({"limits": {"memory": "24MiB"}})
    result = box.run(f"const kept = 7; let big = []; {bomb}", "javascript")
    assert (result.status, result.state_lost) == ("limit", False)
    assert box.run("big = null; kept + new Array(1e5).fill(0).length", "js").value == 100007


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
