"""JavaScript has the parts of Node and the web that models reach for."""

import hashlib
import hmac

import pytest
from javascript_support import on_node, value

# Each expected value is what Node 20 gives.
AS_IN_NODE = [
    (
        "util.inspect([1, , 'a\\n', null, -0, 2n, Symbol('s'), {'a-b': [], get g() {}}], "
        "{breakLength: 200})",
        "[ 1, <1 empty item>, 'a\\n', null, -0, 2n, Symbol(s), { 'a-b': [], g: [Getter] } ]",
    ),
    (
        "util.inspect([new Map([[{}, new Set([1])]]), new Date(0), /a/g, class A {}, "
        "async () => {}])",
        "[\n  Map(1) { {} => Set(1) { 1 } },\n"
        "  1970-01-01T00:00:00.000Z,\n  /a/g,\n  [class A],\n  [AsyncFunction (anonymous)]\n]",
    ),
    (
        "util.inspect(Array.from({length: 12}, (_, i) => i * 9))",
        "[\n   0,  9, 18, 27, 36,\n  45, 54, 63, 72, 81,\n  90, 99\n]",
    ),
    ("util.inspect({a: {b: {c: {d: 1}}}})", "{ a: { b: { c: [Object] } } }"),
    (
        "util.inspect([Promise.resolve(1), Buffer.from('hi'), Object.create(null)])",
        "[ Promise { 1 }, <Buffer 68 69>, [Object: null prototype] {} ]",
    ),
    ("util.format('%s is %d%% %j', 'a', '5', {b: 1}, [2])", 'a is 5% {"b":1} [ 2 ]'),
    (
        "new URL('HTTP://Example.com:80/a/./b/../c d?x=1 2#é').href",
        "http://example.com/a/c%20d?x=1%202#%C3%A9",
    ),
    ("new URL('../x?y', 'https://u:p@a.com:8/b/c/d').href", "https://u:p@a.com:8/b/x?y"),
    (
        "['http://bücher.example', 'http://0x7f.1', 'http://[0:0::1]'].map((u) => new URL(u).host)",
        ["xn--bcher-kva.example", "127.0.0.1", "[::1]"],
    ),
    (
        "['x', 'http://a b', 'http://a:99999', 'mailto:a@b.c'].map((u) => URL.canParse(u))",
        [False, False, False, True],
    ),
    (
        "(u = new URL('https://a.com/?a=1&b=2&a=3'), u.searchParams.set('a', 'é +'), "
        "u.port = 81, u.href)",
        "https://a.com:81/?a=%C3%A9+%2B&b=2",
    ),
    ("[...new URLSearchParams('?a=b+c%21&d')]", [["a", "b c!"], ["d", ""]]),
    ("[...new TextEncoder().encode('é\\ud800')]", [195, 169, 239, 191, 189]),
    (
        "escape(new TextDecoder().decode(Uint8Array.of(0xef, 0xbb, 0xbf, 0xed, 0xa0, 65, "
        "0xf0, 0x9f)))",
        "%uFFFD%uFFFDA%uFFFD",
    ),
    (
        "(d = new TextDecoder(), [...Buffer.from('a😀')].map((b) => "
        "d.decode(Buffer.of(b), {stream: true})))",
        ["a", "", "", "", "😀"],
    ),
    (
        "['hex', 'base64', 'base64url', 'latin1'].map((name) => Buffer.from('é?>').toString(name))",
        ["c3a93f3e", "w6k/Pg==", "w6k_Pg", "Ã©?>"],
    ),
    (
        "(b = Buffer.alloc(4), b.writeInt16LE(-2, 1), [b.readUInt32BE(), b.slice(1).indexOf(255)])",
        [16711424, 1],
    ),
    ("atob(btoa('ÿa'))", "ÿa"),
    (
        "(a = {m: new Map([[1, new Date(5)]])}, a.a = a, b = structuredClone(a), [b.a "
        "=== b, b.m !== a.m])",
        [True, True],
    ),
    (
        "[path.join('a', '..', '/b/'), path.relative('/a/b', '/a/c'), path.resolve('/a', '../b')]",
        ["b/", "../c", "/b"],
    ),
    (
        "path.parse('/a/b.tar.gz')",
        {"root": "/", "dir": "/a", "base": "b.tar.gz", "ext": ".gz", "name": "b.tar"},
    ),
    (
        "[[[1], ['1']], [new Set([{}]), new Set([{}])]].map(([a, b]) => "
        "util.isDeepStrictEqual(a, b))",
        [False, True],
    ),
    (
        "(e = new (require('events'))(), e.once('x', () => {}), [e.emit('x'), e.emit('x')])",
        [True, False],
    ),
]


@pytest.mark.parametrize(("code", "expected"), AS_IN_NODE)
def test_library_behaves_as_in_node(box, code, expected):
    assert value(box, f"const util = require('util');\n{code}") == expected


def test_console_prints_deep_objects_to_the_right_stream(box):
    result = box.run("console.log('a', {b: [[[1]]]}); console.warn('%d!', 2)", "javascript")
    assert (result.stdout, result.stderr) == ("a {\n  b: [ [ [ 1 ] ] ]\n}\n", "2!\n")


def test_console_draws_tables(box, tier):
    if on_node(tier) and value(box, "process.version").startswith("v18."):
        pytest.skip("Node 18 centres the cells")
    rows = box.run("console.table([{a: 1}, {b: 'x'}])", "javascript").stdout.splitlines()
    assert rows[1::2] == ["│ (index) │ a │ b   │", "│ 0       │ 1 │     │", "└─────────┴───┴─────┘"]


@pytest.mark.parametrize("name", ["md5", "sha1", "sha224", "sha256", "sha384", "sha512"])
def test_hashes_agree_with_the_hosts(box, name):
    messages = [bytes(range(size)) for size in (0, 55, 56, 64, 111, 112, 255)]
    code = """messages.map((m) =>
        [crypto.createHash(name).update(m).digest(), crypto.createHmac(name, m).update(m).digest()])
    """
    expected = [[hashlib.new(name, m).digest(), hmac.digest(m, m, name)] for m in messages]
    assert value(box, code, inputs={"name": name, "messages": messages}) == expected


@pytest.mark.parametrize(
    ("passing", "failing"),
    [
        ("assert(1)", "assert(0)"),
        ("assert.equal(1, '1')", "assert.strict.equal(1, '1')"),
        ("assert.deepEqual([1], ['1'])", "assert.deepStrictEqual([1], ['1'])"),
        ("assert.notDeepEqual({a: 1}, {a: 2})", "assert.notDeepEqual({a: 1}, {a: 1})"),
        ("assert.throws(() => null.x, TypeError)", "assert.throws(() => null.x, RangeError)"),
        ("await assert.rejects(Promise.reject('ab'), /b/)", "await assert.rejects(async () => {})"),
    ],
)
def test_assertions_tell_right_from_wrong(box, passing, failing):
    value(box, f"import assert from 'node:assert'; {passing}")
    assert box.run(failing, "javascript").error.type == "AssertionError"


@pytest.mark.parametrize(
    "code",
    [
        "for (const line of fs.readFileSync(0, 'utf8').trim().split(/\\r?\\n/)) console.log(line)",
        "console.log(fs.readFileSync('/dev/stdin').toString().replace('\\r', ''))",
        "let all = ''; process.stdin.setEncoding('utf8').on('data', (part) => all += part)"
        ".on('end', () => console.log(all.replace('\\r', '')))",
        "const parts = []; for await (const part of process.stdin) parts.push(part);"
        "console.log(`${Buffer.concat(parts)}`.replace('\\r', ''))",
        "const lines = []; open().on('line', (line) => lines.push(line))"
        ".on('close', () => console.log(lines.join('\\n')))",
        "for await (const line of open()) console.log(line)",
        "for await (const line of open().on('close', () => {})) "
        "{ await new Promise((done) => setTimeout(done, 2)); console.log(line) }",
        "let all = ''; process.stdin.setEncoding('utf8')"
        ".on('readable', () => { all += process.stdin.read() ?? '' })"
        ".on('end', () => console.log(all.replace('\\r', '')))",
    ],
)
def test_usual_ways_of_reading_stdin_work_in_every_run(box, code):
    value(box, "const open = () => require('readline').createInterface({input: process.stdin})")
    for first in ("a", "a" + "é" * 60000):
        assert box.run(code, "javascript", stdin=f"{first}\r\nb").stdout == f"{first}\nb\n"


def test_questions_are_answered_from_stdin(box, tier):
    code = """
        const input = require('readline').createInterface({input: process.stdin})
        input.question('', (a) => input.question('', (b) => { console.log(a, b); input.close() }))
    """
    assert box.run(code, "javascript", stdin="a\r\nb\n").stdout == "a b\n"
    if not on_node(tier):  # Node 20 gives a question no line that lacks its end.
        assert box.run(code, "javascript", stdin="a\nb").stdout == "a b\n"


def test_memory_home_and_marks_can_be_asked_for(box):
    code = """
        performance.mark('a'); const {duration} = performance.measure('m', 'a');
        [duration >= 0, process.memoryUsage().heapUsed > 1e5, require('os').homedir()[0]]
    """
    assert value(box, code) == [True, True, "/"]


def test_missing_stdin_ends_at_once(box):
    assert value(box, "fs.readFileSync(0, 'utf8')") == ""


@pytest.mark.parametrize(
    "code",
    [
        "fs.readFileSync('a', 'utf8')",
        "await fs.readFile('a', 'utf8')",
        "await new Promise((done) => require('fs').readFile('a', 'utf8', (_, text) => done(text)))",
        "import {readFile as read} from 'node:fs/promises'; await read('a', {encoding: 'utf8'})",
        "import * as all from 'fs'; all.promises.readFile('/workspace/a', 'utf8')",
        "const {readFileSync} = await import('fs'); `${readFileSync('a')}`",
        "const file = await fs.promises.open('a'); await file.readFile('utf8')",
        "for await (const part of fs.createReadStream('a', 'utf8')) return part",
    ],
)
def test_files_are_read_in_each_of_nodes_styles(box, code):
    box.files.write("a", "héllo")
    assert value(box, code) == "héllo"


def test_files_and_folders_can_be_managed(box):
    code = """
        fs.mkdirSync('a/b', {recursive: true})
        fs.writeFileSync('a/b/f', '1'); fs.appendFileSync('a/b/f', Uint8Array.of(50))
        fs.cpSync('a', 'c', {recursive: true}); fs.renameSync('c/b/f', 'c/g')
        fs.copyFileSync('c/g', './c/g'); fs.rmSync('a', {recursive: true})
        process.chdir('c');
        [fs.readdirSync('..', {recursive: true}), fs.statSync('g').size, fs.existsSync('../a')]
    """
    assert value(box, code) == [["c", "c/b", "c/g"], 2, False]
    assert box.files.read("c/g") == b"12"


@pytest.mark.parametrize(
    ("call", "code"),
    [
        ("readFileSync('none')", "ENOENT"),
        ("readFileSync('/tmp')", "EISDIR"),
        ("mkdirSync('/tmp')", "EEXIST"),
        ("writeFileSync('a\\0b', '')", "ERR_INVALID_ARG_VALUE"),
        ("readFileSync({})", "ERR_INVALID_ARG_TYPE"),
    ],
)
def test_file_errors_have_nodes_codes(box, call, code):
    assert value(box, f"try {{ fs.{call} }} catch (error) {{ error.code }}") == code


@pytest.mark.parametrize(
    ("stream", "code"),
    [
        ("createReadStream('none')", "ENOENT"),
        ("createReadStream('/tmp').resume()", "EISDIR"),
        ("createWriteStream('none/a').end('x')", "ENOENT"),
    ],
)
def test_file_streams_emit_their_errors(box, stream, code):
    listeners = """.on('error', (error) => console.log(error.code))
        .on('finish', () => console.log('finish')).on('close', () => console.log('close'))"""
    result = box.run(f"fs.{stream}{listeners}", "javascript")
    assert (result.ok, result.stdout) == (True, f"{code}\nclose\n")
    assert code in box.run(f"fs.{stream}", "javascript").error.message


@pytest.mark.parametrize("source", ["input", "require('readline').createInterface({input})"])
def test_a_loop_over_a_missing_file_throws(box, source):
    loop = f"try {{ for await (const _ of {source}); }} catch (error) {{ error.code }}"
    assert value(box, f"const input = fs.createReadStream('none'); {loop}") == "ENOENT"


def test_write_streams_can_be_closed_and_destroyed(box):
    code = """
        const [a, b] = ['a', 'b'].map((name) => fs.createWriteStream(name))
        a.write('x'); await new Promise((done) => a.close(done))
        await new Promise((done) => b.destroy().on('close', done))
        const refusal = await new Promise((done) => b.write('x', done));
        [fs.readFileSync('a', 'utf8'), refusal.code]
    """
    assert value(box, code) == ["x", "ERR_STREAM_DESTROYED"]


@pytest.mark.tiers("wasm", "process", reason="gVisor keeps none")
def test_a_new_file_has_a_birth_time(box):
    code = """
        fs.writeFileSync('a', ''); const {birthtime, birthtimeMs} = fs.statSync('a');
        [birthtime.getTime(), birthtimeMs].map((time) => Math.abs(Date.now() - time) < 60000)
    """
    assert value(box, code) == [True, True]


def test_write_to_a_read_only_mount_is_a_denial(make_box, tier, tmp_path):
    (tmp_path / "a").write_text("x")
    box = make_box({"mounts": [{"host": str(tmp_path), "guest": "/data"}]})
    assert value(box, "fs.readFileSync('/data/a', 'utf8')") == "x"
    result = box.run("fs.writeFileSync('/data/a', '')", "javascript")
    assert result.error.type == "Denied"
    # On Linux the kernel refuses the write, and the gate never hears of it.
    expected = ("denied", ["file"]) if tier == "wasm" else ("error", [])
    assert (result.status, [denial.kind for denial in result.denials]) == expected
    assert value(box, "try { fs.unlinkSync('/data/a') } catch (e) { e instanceof Denied }") is True


def test_own_files_load_as_modules_and_again_once_changed(box):
    box.files.write("data.json", '{"n": 1}')
    box.files.write("old.js", "exports.n = require('./data.json').n + 1")
    box.files.write("new.mjs", "import {n} from './old.js'\nexport default n + 1")
    code = "import n from './new.mjs'; [n, require('./old').n]"
    assert value(box, code) == [3, 2]
    box.files.write("new.mjs", "export default 4")
    assert value(box, code) == [4, 2]


def test_an_es_module_is_known_by_its_syntax(box, tier):
    if on_node(tier) and value(box, "process.features.require_module") is not True:
        pytest.skip("this Node needs the suffix .mjs")
    box.files.write("new.js", "export default 4")
    assert value(box, "import n from './new.js'; n") == 4


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("fs.writeFileSync('a', '', {mode: 0o600})", "mode"),
        ("new TextDecoder('shift_jis')", "shift_jis"),
        ("structuredClone(1, {transfer: []})", "transfer"),
        ("crypto.createHash('sha3-256')", "sha3-256"),
        ("require('util').inspect(1, {getters: true})", "getters"),
    ],
)
def test_options_that_quickjs_lacks_throw_and_node_has_them(box, tier, code, named):
    result = box.run(code, "javascript")
    assert result.ok if on_node(tier) else named in result.error.message


def test_a_file_stream_announces_each_step_once(box):
    code = """
        const seen = [], stream = fs.createWriteStream('a')
        for (const step of ['open', 'ready', 'finish', 'close']) {
          stream.on(step, () => seen.push(step))
        }
        stream.end('x')
        stream.end()
        await new Promise((done) => stream.on('close', () => setTimeout(done, 20)))
        seen
    """
    assert value(box, code) == ["open", "ready", "finish", "close"]
