"""JavaScript's variables, imports and definitions follow the sandbox to Node, or to stockade-js."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stockade

pytestmark = pytest.mark.tiers("process", reason="the sandbox moves there")

# What is defined, and what must be true of it both before and after the move.
CARRIED = [
    (
        "const plain = [undefined, null, -0, NaN, -Infinity, 0.1, -(2n ** 70n), 'é\\ud800\\n']",
        "util.isDeepStrictEqual(plain,"
        " [undefined, null, -0, NaN, -Infinity, 0.1, -(2n ** 70n), 'é\\ud800\\n'])",
    ),
    ("var ring = {}; ring.self = ring; let alias = [ring]", "alias[0].self === ring"),
    (
        "const key = {}, table = new Map([[key, new Set([key])], [[1], [2]]])",
        "table.get(key).has(key) && [...table][1][1][0] === 2",
    ),
    ("const dates = [new Date(5), new Date(NaN)]", "+dates[0] === 5 && isNaN(dates[1])"),
    (
        "const whole = Uint8Array.of(1, 0, 2, 0), part = new Uint16Array(whole.buffer, 2, 1)",
        "part.buffer === whole.buffer && part[0] === 2",
    ),
    ("const bytes = Buffer.from('hi')", "Buffer.isBuffer(bytes) && `${bytes}` === 'hi'"),
    ("const word = /a/gi; word.test('Aa')", "word.lastIndex === 1 && word.flags === 'gi'"),
    (
        "const holes = [1, , 3]; holes.length = 5; holes.x = 1",
        "`${Object.keys(holes)}${holes.length}` === '0,2,x5'",
    ),
    ("const odd = JSON.parse('{\"__proto__\": 1}')", "Object.hasOwn(odd, '__proto__')"),
    ("const bare = Object.freeze({__proto__: null})", "Object.isFrozen(bare) && !bare.toString"),
    (
        "const tag = Symbol('t')\n"
        "const tagged = {[tag]: Symbol.for('s'), *[Symbol.iterator]() { yield 1 }}",
        "tagged[tag] === Symbol.for('s') && [...tagged][0] === 1",
    ),
    ("const gauge = {n: 2, get twice() { return 2 * this.n }}", "gauge.twice === 4"),
    (
        "let chain = null; for (let i = 0; i < 2e4; i++) chain = {i, chain}",
        "chain.chain.i === 19998",
    ),
    ("const link = new URL('https://a.example/?b=1')", "link.searchParams.get('b') === '1'"),
    (
        "class Oops extends RangeError {}; const oops = new Oops('why', {cause: 1})",
        "oops instanceof Oops && oops.name === 'RangeError'"
        " && oops.message + oops.cause === 'why1'",
    ),
    (
        "let base = 1; function add(n) { return base + n }; add.unit = 'm'",
        "add(2) + add.unit === '3m'",
    ),
    (
        "const later = async (n) => n; function* count() { yield 4 }",
        "await later(1) === 1 && count().next().value === 4 && later.name === 'later'",
    ),
    (
        "function Old(n) { this.n = n }; Old.prototype.get = function () { return this.n }\n"
        "var old = new Old(3)",
        "old.get() === 3 && old.constructor === Old",
    ),
    (
        "let made = 0; class Shape { static all = []; static id = ++made; size = 1\n"
        "  constructor() { made++; Shape.all.push(this) } get area() { return this.size } }\n"
        "class Square extends Shape { get area() { return super.area * 4 } }\n"
        "var square = new Square(); square.size = 2",
        "square.area === 8 && Shape.all[0] === square && made === 2 && Shape.id === 1",
    ),
    (
        "class Cut { static s() {} m() {} }; delete Cut.s; Cut.prototype.m = () => 9",
        "!('s' in Cut) && new Cut().m() === 9",
    ),
    (
        "class Safe { #n = 5; #read() { return this.#n } open() { return this.#read() } }",
        "new Safe().open() === 5",
    ),
    (
        "class Stack extends Array {}; const stack = Stack.of(1)",
        "stack instanceof Stack && stack[0] === 1",
    ),
    ("class Bus extends require('events') {}; const bus = new Bus()", "bus.emit('x') === false"),
    (
        "function fetch() { return 1 }; class Event {}",
        "fetch() === 1 && new Event().constructor.name === 'Event'",
    ),
    (
        "import {join} from 'node:path'; const util = require('util'), {readFileSync} = fs",
        "join('a', 'b') === 'a/b' && readFileSync === require('fs').readFileSync",
    ),
    ("const call = host.echo", "await call(6) === 6"),
    (
        "fs.writeFileSync('lib.js', 'const n = 7; exports.f = () => n; exports.C = class {}')\n"
        "const lib = require('./lib.js'), {f} = lib, fromLib = new lib.C()",
        "f() === 7 && f === lib.f && fromLib instanceof lib.C",
    ),
    (
        "fs.writeFileSync('lib.mjs', 'const n = 8; export const g = () => n')\n"
        "import {g} from './lib.mjs'",
        "g() === 8",
    ),
    (
        "fs.writeFileSync('d.json', '{}'); const data = require('./d.json'); data.changed = 1",
        "data.changed === 1",
    ),
    (
        "process.env.MODE = 'x'; fs.mkdirSync('sub'); process.chdir('sub')",
        "process.env.MODE + process.cwd() === 'x/workspace/sub'",
    ),
]

# Each has a namesake among the globals where a careless copy would find one.
LEFT = {
    "counter": "let n = 100; const counter = (() => { let n = 0; return () => ++n })()",
    "holder": "const holder = {deep: [counter]}",
    "inBlock": "var inBlock; { const n = 1; inBlock = () => n }",
    "Local": "const Local = ((n) => class { get() { return n } })(1)",
    "Field": "const Field = ((n) => class { size = n })(1)",
    "local": "const local = new Local()",
    "bound": "const bound = Math.max.bind(null, 1)",
    "heir": "const heir = {__proto__: {f() {}}, f() { return super.f() }}",
    "secret": "const secret = new (class { #n = 1 })()",
    "Tally": "class Tally { static #n = 0; static next() { return ++Tally.#n } }",
    "lazy": "const lazy = (function* () {})()",
    "promise": "const promise = Promise.resolve(1)",
    "weak": "const weak = new WeakMap()",
    "proxy": "const proxy = new Proxy({}, {})",
    "hash": "const hash = crypto.createHash('md5')",
    "emitter": "const emitter = new (require('events'))().on('x', () => {})",
    "Array.prototype.sum": "Array.prototype.sum = function () {}",
}


def echo(value):
    return value


def value(box, code):
    result = box.run(code, "javascript")
    assert result.ok, f"{code}: {result}"
    return result.value


def move(box):
    result = box.run("true", "shell")
    assert (result.status, result.tier, result.state_lost) == ("ok", "process", False), result
    return sorted(result.left_behind)


@pytest.fixture
def box():
    with stockade.Sandbox(tools=[stockade.Tool(echo, name="host.echo")]) as made:
        yield made


def test_values_imports_and_definitions_come_along(box):
    for definition, _ in CARRIED:
        value(box, definition)
    checks = [check for _, check in CARRIED]
    assert [check for check in checks if value(box, check) is not True] == []
    assert move(box) == []
    assert [check for check in checks if value(box, check) is not True] == []
    assert value(box, "fs.readdirSync('/tmp').filter((name) => name.includes('stockade'))") == []


def test_what_cannot_come_is_named_and_absent(box):
    for definition in LEFT.values():
        value(box, definition)
    assert move(box) == sorted(LEFT)
    assert [name for name in LEFT if value(box, f"typeof {name}") != "undefined"] == []
    assert value(box, "n") == 100


def test_declarations_keep_their_kind_strictness_and_lines(box):
    value(box, "const fixed = 1; let free = 1; function down(n) { return n && down(n - 1) }")
    value(box, "'use strict'\n\nfunction strict() { undeclared = 1 }")
    assert move(box) == []
    assert box.run("fixed = 2", "javascript").error.type == "TypeError"
    assert value(box, "++free") == 2
    assert value(box, "const first = down; down = () => 'new'; first(1)") == "new"
    error = box.run("strict()", "javascript").error
    assert error.type == "ReferenceError"
    assert "at strict (<code>:3:" in error.traceback


def test_packing_calls_no_getter(box):
    value(box, "let reads = 0; const watched = {get a() { return ++reads }}")
    assert move(box) == []
    assert value(box, "reads") == 0


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_each_of_nodes_modules_is_in_wasm_or_moves_the_sandbox():
    names = stockade.run("require('module').builtinModules", "javascript", tier="process").value
    assert "zlib" in names
    # The rest are private or obsolete, or work only in some builds.
    names = [name for name in names if name[0] != "_" and ":" not in name]
    for name in sorted({*names} - {"sys", "trace_events"}):
        result = stockade.run(f"require('{name}'); 0", "javascript")
        assert result.ok, f"{name}: {result}"


def test_all_of_this_holds_where_there_is_no_node(tmp_path, executable):
    """The supervisor looks for Node on its PATH, so this needs an owner of its own."""
    (tmp_path / "bash").symlink_to(shutil.which("bash"))
    script = f"""if True:
        import json, runpy, stockade
        tests = runpy.run_path({__file__!r})
        for name, test in tests.items():
            if name.startswith("test_") and test.__code__.co_varnames[:1] == ("box",):
                tools = [stockade.Tool(tests["echo"], name="host.echo")]
                with stockade.Sandbox(tools=tools) as box:
                    test(box)
                    print(json.dumps(tests["value"](box, "process.versions")))
    """
    environment = {
        **os.environ,
        "PATH": str(tmp_path),
        "PYTHONPATH": str(Path(stockade.__file__).parent.parent),
        "STOCKADE_EXECUTABLE": str(executable),
    }
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stderr
    assert [json.loads(line) for line in done.stdout.splitlines()] == [{}] * 4
