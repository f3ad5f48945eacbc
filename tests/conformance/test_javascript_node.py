"""On a Linux tier JavaScript is real Node, and it keeps working where there is none."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from javascript_support import value
from support import script_environment, warm_up

pytestmark = [
    pytest.mark.tiers("linux", reason="WASM has no Node"),
    pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed"),
]

PAUSE = "await new Promise((done) => setTimeout(done, 50))"


def test_nodes_own_modules_work(box):
    code = """
        import {gunzipSync, gzipSync} from 'node:zlib'
        import {once} from 'events'
        const {execSync} = require('child_process'), {Worker} = require('worker_threads')
        const server = require('http').createServer((_, reply) => reply.end('served'))
        await once(server.listen(0, '127.0.0.1'), 'listening')
        const page = await (await fetch(`http://127.0.0.1:${server.address().port}`)).text()
        server.close(); server.closeAllConnections()
        const thread = "require('worker_threads').parentPort.postMessage(3)"
        const [message] = await once(new Worker(thread, {eval: true}), 'message');
        [`${gunzipSync(gzipSync('a'))}`, `${execSync('echo b')}`, page, message]
    """
    assert value(box, code) == ["a", "b\n", "served", 3]


def test_packages_load_from_the_workspace_and_keep_nodes_globals(box):
    box.files.write("node_modules/old/index.js", "exports.f = () => [process.cwd(), new Map()]")
    box.files.write("node_modules/new/package.json", '{"type": "module", "exports": "./a.js"}')
    box.files.write("node_modules/new/a.js", "export default 2; export const three = 3")
    code = """
        function process() {}; class Map {}
        import two, {three} from 'new'; import {f} from 'old';
        [f(), require('old').f === f, two, three, (await import('new')).three]
    """
    assert value(box, code) == [["/workspace", {}], True, 2, 3, 3]


def test_a_run_waits_for_its_children_and_their_output_stays_in_order(box):
    code = """
        console.log('a')
        require('child_process')
            .spawn('node', ['-e', 'console.log("b")'], {stdio: 'inherit'})
            .on('close', () => console.log('c'.repeat(200000)))
    """
    result = box.run(code, "javascript")
    assert (result.stdout, result.value) == (f"a\nb\n{'c' * 200000}\n", None)


@pytest.mark.parametrize(
    "code",
    [
        "fs.stat('.', () => { for (;;); })",
        "setImmediate(() => {}); setImmediate(() => { for (;;); })",
        "for (;;) { await fs.promises.stat('.'); steps++ }",
        "(function again() { steps++; fs.stat('.', again) })()",
        "for await (const _ of require('timers/promises').setInterval(1)) steps++",
        "require('net').createServer().listen(0, '127.0.0.1')",
        "require('child_process').execSync('sleep 60')",
        "require('child_process').exec('sleep 60', () => {})",
        "new (require('worker_threads').Worker)('setInterval(() => {}, 9)', {eval: true})",
        "process.on('SIGINT', () => {}); for (;;);",
    ],
)
def test_time_out_ends_what_node_has_under_way(box, slowdown, code):
    warm_up(box, "javascript")
    value(box, "let steps = 0")
    result = box.run(code, "javascript", timeout=0.3 * slowdown)
    assert (result.status, result.state_lost) == ("timeout", False)
    assert value(box, f"const before = steps; {PAUSE}; steps - before", timeout=5) == 0


def test_an_error_ends_the_runs_server_and_an_unreferenced_one_lasts(box):
    listen = "require('net').createServer().listen(0, '127.0.0.1')"
    value(box, f"const lasting = {listen}.unref()")
    assert not box.run(f"const ended = {listen}; {PAUSE}; null.x", "javascript").ok
    assert value(box, "[lasting.listening, ended.listening]", timeout=5) == [True, False]


def test_nodes_test_runner_reports_once_and_then_says_what_to_do(box):
    value(box, "import test from 'node:test'")
    result = box.run("test('first', () => {}); null", "javascript")
    assert result.ok
    assert "pass 1" in result.stdout
    assert "'--test'" in box.run("test('second', () => {})", "javascript").error.message
    box.files.write("a.js", "require('node:test')('third', () => {})")
    code = "require('child_process').spawnSync('node', ['--test', 'a.js'], {stdio: 'inherit'})"
    assert "pass 1" in box.run(f"{code}.status", "javascript").stdout


@pytest.mark.slow
@pytest.mark.tiers("process", reason="tests/image runs that engine on the other tiers")
def test_the_suite_passes_where_there_is_no_node(tier, tmp_path):
    """The supervisor looks for Node on its PATH. Without it, the engine is stockade-js."""
    files = sorted(Path(__file__).parent.glob("test_javascript_*.py"))
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "not slow"]
    done = subprocess.run(
        [*command, "--tier", tier, *files],
        env={**script_environment(), "PATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    assert " passed" in done.stdout
