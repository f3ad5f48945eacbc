"""E2B's own Python client, unchanged but for its variables."""

import asyncio
import base64
import io
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import e2b
import pytest
from e2b_code_interpreter import AsyncSandbox, Sandbox

from tests.serving import Server, wait_until

pytestmark = pytest.mark.tiers("process", reason="E2B's sandboxes are Linux")

A, B = "key-of-tenant-a", "key-of-tenant-b"


@pytest.fixture(scope="module")
def server(executable):
    tenants = {"tenants": {"a": {"key": A}, "b": {"key": B}}}
    with Server(policy={"tiers": ["wasm", "process"]}, tenants=tenants) as started:
        yield started


@pytest.fixture(autouse=True)
def variables(server, monkeypatch):
    monkeypatch.setenv("E2B_API_URL", server.url)
    monkeypatch.setenv("E2B_SANDBOX_URL", server.url)
    monkeypatch.setenv("E2B_API_KEY", A)


@pytest.fixture
def box():
    with Sandbox.create() as made:
        yield made


def test_a_sandbox_is_made_found_and_killed():
    box = Sandbox.create(metadata={"user": "a b&c"}, envs={"GREETING": "hi"}, timeout=100)
    other = Sandbox.create()
    info = box.get_info()
    assert (info.state, info.metadata, info.memory_mb) == ("running", {"user": "a b&c"}, 512)
    assert 99 < (info.end_at - info.started_at).total_seconds() < 110

    found = Sandbox.list(e2b.SandboxQuery(metadata={"user": "a b&c"})).next_items()
    assert [one.sandbox_id for one in found] == [box.sandbox_id]
    pages = Sandbox.list(limit=1)
    assert [pages.next_items()[0].sandbox_id for _ in range(2)] == [
        other.sandbox_id,
        box.sandbox_id,
    ]
    assert not pages.has_next

    assert Sandbox.connect(box.sandbox_id).commands.run("echo $GREETING").stdout == "hi\n"
    assert (box.is_running(), box.kill(), box.kill(), box.is_running()) == (
        True,
        True,
        False,
        False,
    )
    with pytest.raises(e2b.TimeoutException, match="not found"):
        box.run_code("1")
    other.kill()


def test_it_ends_at_its_time_out(box):
    box.set_timeout(1)
    wait_until(lambda: not box.is_running())


def test_a_pause_stops_commands_and_keeps_everything(box):
    box.run_code("x = 41")
    resumes = "trap 'echo resumed; exit' CONT; : > ready; while :; do sleep 0.05; done"
    sleeper = box.commands.run(resumes, background=True)
    wait_until(lambda: box.files.exists("ready"))
    assert (box.pause(), box.pause()) == (True, False)
    assert (box.get_info().state, box.is_running()) == ("paused", False)
    box = Sandbox.connect(box.sandbox_id)
    assert box.run_code("x + 1").text == "42"
    assert sleeper.wait().stdout == "resumed\n"


def test_another_tenant_and_a_wrong_token_find_nothing(box, server):
    assert Sandbox.list(api_key=B).next_items() == []
    with pytest.raises(e2b.NotFoundException):
        Sandbox.connect(box.sandbox_id, api_key=B)
    assert not Sandbox.kill(box.sandbox_id, api_key=B)
    for token in ({}, {"X-Access-Token": "wrong"}):
        headers = {"E2b-Sandbox-Id": box.sandbox_id, **token}
        assert server("POST", "/execute", {"code": "1"}, key=B, headers=headers).status == 502
    with pytest.raises(e2b.AuthenticationException):
        Sandbox.create(api_key="wrong")


def test_code_gives_logs_results_and_errors(box):
    streamed = []
    code = "import sys; print('é' * 100_000); print('err', file=sys.stderr); {'a': [1, None, True]}"
    ran = box.run_code(code, on_stdout=lambda message: streamed.append(message.line))
    assert "".join(streamed) == "".join(ran.logs.stdout) == "é" * 100_000 + "\n"
    assert ("".join(ran.logs.stderr), ran.execution_count) == ("err\n", 1)
    assert (ran.text, ran.results[0].json) == ("{'a': [1, None, True]}", {"a": [1, None, True]})
    error = box.run_code("1 / 0").error
    assert (error.name, error.value) == ("ZeroDivisionError", "division by zero")
    assert "line 1" in error.traceback
    assert box.run_code("[1, 2].map((n) => n * 2)", language="js").results[0].json == [2, 4]
    assert box.run_code("echo $((6 * 7))", language="bash").logs.stdout == ["42\n"]


def test_a_values_text_is_its_repr_but_for_a_strings_quotes(box):
    values = [
        "it's\n\\",
        b"\0\xff'\"",
        (1,),
        (),
        {1},
        set(),
        {1: (2, 3.5)},
        2**80,
        frozenset({"é"}),
        range(3),
    ]
    texts = [repr(value)[1:-1] if isinstance(value, str) else repr(value) for value in values]
    assert [box.run_code(repr(value)).text for value in values] == texts


def test_rich_results_arrive_in_their_formats(box):
    picture, table = box.run_code(
        """
        class Picture:
            def _repr_png_(self): return b"\\x89PNG"
        class Table:
            def _repr_html_(self): return "<table>"
            def __repr__(self): return "a table"
        display(Picture())
        Table()
        """
    ).results
    assert (base64.b64decode(picture.png), picture.is_main_result) == (b"\x89PNG", False)
    assert (table.html, table.text, table.is_main_result) == ("<table>", "a table", True)


@pytest.mark.parametrize(
    ("language", "assign", "read", "folder", "variable"),
    [
        (
            "python",
            "x = {}",
            "globals().get('x', 0)",
            "import os; os.getcwd()",
            "import os; os.getenv('V', '')",
        ),
        ("javascript", "const x = {}", "globalThis.x ?? 0", "process.cwd()", "process.env.V ?? ''"),
    ],
)
def test_contexts_have_their_own_variables_and_folder(
    box, language, assign, read, folder, variable
):
    def text(code, context=None, **options):
        ran = box.run_code(code, None if context else language, context, **options)
        assert ran.error is None, ran.error
        return ran.text

    text(assign.format(1))
    context = box.create_code_context(cwd="/home/user/sub", language=language)
    assert (text(read, context), text(folder, context)) == ("0", "/workspace/sub")
    text(assign.format(2), context)
    assert (text(read), text(folder), text(read, context)) == ("1", "/workspace", "2")
    assert (text(variable, envs={"V": "once"}), text(variable)) == ("once", "")

    assert context.id in [one.id for one in box.list_code_contexts()]
    box.restart_code_context(context)
    assert (text(read, context), text(read)) == ("0", "1")
    box.remove_code_context(context)
    with pytest.raises(e2b.NotFoundException):
        text(read, context)


def test_the_clients_time_out_cancels_the_run(box):
    with pytest.raises(e2b.TimeoutException):
        box.run_code("x = 1\nwhile True: pass", timeout=2)
    assert box.run_code("x", timeout=20).text == "1"


def test_commands_run_with_their_folder_and_variables(box):
    done = box.commands.run("pwd; echo $V >&2; cat", cwd="/tmp", envs={"V": "a b"})
    assert (done.stdout, done.stderr, done.exit_code) == ("/tmp\n", "a b\n", 0)
    assert len(box.commands.run("head -c 20000000 /dev/zero").stdout) == 20_000_000
    with pytest.raises(e2b.CommandExitException) as failed:
        box.commands.run("echo why >&2; exit 3")
    assert (failed.value.exit_code, failed.value.stderr) == (3, "why\n")
    with pytest.raises(e2b.InvalidArgumentException, match="cannot start in /absent"):
        box.commands.run("true", cwd="/absent")
    with pytest.raises(e2b.TimeoutException):
        box.commands.run("sleep 100", timeout=0.5)
    wait_until(lambda: box.commands.list() == [])


def test_a_background_command_takes_input_and_outlives_its_handle(box):
    handle = box.commands.run("read line; echo got $line; cat", background=True, stdin=True)
    assert [(one.pid, one.cmd) for one in box.commands.list()] == [(handle.pid, "/bin/bash")]
    handle.disconnect()
    again = box.commands.connect(handle.pid)
    box.commands.send_stdin(handle.pid, "one\ntwo\n")
    box.commands.close_stdin(handle.pid)
    assert again.wait().stdout == "got one\ntwo\n"

    sleeper = box.commands.run("sleep 100", background=True)
    assert sleeper.kill()
    with pytest.raises(e2b.CommandExitException) as killed:
        sleeper.wait()
    assert (killed.value.exit_code, killed.value.error) == (-1, "signal: killed")
    assert not sleeper.kill()


def test_a_command_that_has_ended_still_gives_its_status(box):
    handle = box.commands.run("exit 137", background=True)
    handle.disconnect()
    wait_until(lambda: not box.commands.list())
    with pytest.raises(e2b.CommandExitException) as ended:
        box.commands.connect(handle.pid).wait()
    assert (ended.value.exit_code, ended.value.error) == (137, "exit status 137")
    with pytest.raises(e2b.NotFoundException):
        box.commands.connect(handle.pid + 1000)


def test_a_create_that_is_repeated_with_its_key_makes_one_sandbox():
    with ThreadPoolExecutor() as pool:
        twins = list(pool.map(lambda _: Sandbox.create(idempotency_key="job-1"), range(4)))
    with twins[0] as first, Sandbox.create(idempotency_key="job-1", api_key=B) as strangers:
        twins.append(Sandbox.create(idempotency_key="job-1"))
        assert {twin.sandbox_id for twin in twins} == {first.sandbox_id} != {strangers.sandbox_id}
        assert [one.sandbox_id for one in Sandbox.list().next_items()] == [first.sandbox_id]
        assert twins[-1].commands.run("echo hi").stdout == "hi\n"
        with pytest.raises(e2b.SandboxException, match="another request"):
            Sandbox.create(idempotency_key="job-1", metadata={"a": "b"})


def test_a_terminal_is_typed_into_and_resized(box):
    terminal, shown = box.pty.create(e2b.PtySize(rows=24, cols=80)), []
    box.pty.resize(terminal.pid, e2b.PtySize(rows=40, cols=123))
    box.pty.send_stdin(terminal.pid, b"stty size; exit\n")
    assert terminal.wait(on_pty=shown.append).exit_code == 0
    assert b"40 123\r\n" in b"".join(shown)


def test_files_are_written_read_listed_moved_and_removed(box):
    files, data = box.files, bytes(range(256)) * 10_000
    assert files.write("/home/user/a/text.txt", "é").path == "/workspace/a/text.txt"
    files.write("a/stream.bin", io.BytesIO(data))
    files.write("a/packed.bin", data, gzip=True)
    files.write_files([{"path": 'b/"one"', "data": "1"}, {"path": "/tmp/two", "data": b"\r\n--"}])
    assert [files.read(path) for path in ("a/text.txt", 'b/"one"', "/tmp/two")] == [
        "é",
        "1",
        "\r\n--",
    ]
    assert (
        files.read("a/stream.bin", "bytes")
        == b"".join(files.read("a/packed.bin", "stream"))
        == data
    )
    assert box.run_code("open('/home/user/a/text.txt').read()").text == "é"

    assert (files.make_dir("c/d"), files.make_dir("c/d")) == (True, False)
    assert files.rename("a/text.txt", "c/d/moved").size == 2
    assert [(one.name, one.type.value) for one in files.list("c", depth=2)] == [
        ("d", "dir"),
        ("moved", "file"),
    ]
    files.remove("c")
    assert (files.exists("a"), files.exists("c")) == (True, False)
    for absent in (files.read, files.list, files.get_info):
        with pytest.raises(e2b.NotFoundException):
            absent("c")


def test_a_link_has_its_targets_type(box):
    box.commands.run("mkdir real && ln -s real near && ln -s /nowhere broken")
    near, broken = box.files.get_info("near"), box.files.get_info("broken")
    assert (near.type.value, near.symlink_target) == ("dir", "/workspace/real")
    assert (broken.symlink_target, box.files.get_info("real").symlink_target) == ("/nowhere", None)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda box: Sandbox.create("my-template"),
        lambda box: Sandbox.create(network={"deny_out": ["0.0.0.0/0"]}),
        lambda box: box.get_metrics(),
        lambda box: box.create_snapshot(),
        lambda box: box.run_code("1", language="r"),
        lambda box: box.commands.run("id", user="root"),
        lambda box: box.files.read("x", user="root"),
        lambda box: box.files.watch_dir("."),
    ],
)
def test_what_is_unsupported_says_so(box, attempt):
    with pytest.raises(e2b.SandboxException, match="Stockade does not support"):
        attempt(box)


def test_the_async_client_works_too():
    async def main():
        async with await AsyncSandbox.create() as box:
            await box.files.write("n", "21")
            ran, command = await asyncio.gather(
                box.run_code("int(open('n').read()) * 2"), box.commands.run("cat n")
            )
            return ran.text, command.stdout

    assert asyncio.run(main()) == ("42", "21")


def test_code_and_files_work_with_wasm_alone(monkeypatch):
    with Server(policy={"tiers": ["wasm"]}, key=A) as server:
        monkeypatch.setenv("E2B_API_URL", server.url)
        monkeypatch.setenv("E2B_SANDBOX_URL", server.url)
        box = Sandbox.create(allow_internet_access=False)
        box.files.write("n", "21")
        assert box.run_code("int(open('n').read()) * 2").text == "42"
        assert box.run_code("x = 1; x", context=box.create_code_context()).text == "1"
        assert box.run_code("6 * 7", language="js").text == "42"
        with pytest.raises(e2b.SandboxException, match="needs Node"):
            box.create_code_context(language="js")
        with pytest.raises(e2b.SandboxException, match="wasm tier cannot run shell"):
            box.commands.run("true")


def test_logs_come_in_whole_lines_whatever_they_hold(box):
    text = "a\u2028b\x85c\u2029"
    code = f"import time\nprint({text!r}, end='', flush=True); time.sleep(0.1); print('!'); 1"
    assert box.run_code(code).logs.stdout == [text + "!\n"]
    assert "".join(box.run_code("print('é' * 200_000, end='')").logs.stdout) == "é" * 200_000


def test_a_silent_run_is_answered_before_it_ends(box, server):
    headers = {"E2b-Sandbox-Id": box.sandbox_id, "X-Access-Token": box._envd_access_token}
    with closing(server.connection()) as connection:
        code = {"code": "import time; time.sleep(600)"}
        server.send(connection, "POST", "/execute", code, key=None, headers=headers)
        assert b"number_of_executions" in connection.getresponse().readline()


@pytest.mark.parametrize("language", ["python", "javascript"])
def test_contexts_survive_the_removal_of_a_folder(box, language):
    context = box.create_code_context(cwd="gone", language=language)
    box.run_code("x = 1", context=context)
    box.files.remove("gone")
    assert box.run_code("2", language=language).text == "2"
    assert box.run_code("x", context=context).text == "1"


def test_a_commands_child_may_go_on_printing(box):
    box.commands.run("(until [ -e go ]; do sleep 0.02; done; seq 100000 && touch done) &")
    box.files.write("go", "")
    wait_until(lambda: box.files.exists("done"))


def test_home_is_where_files_go_and_a_file_moves_anywhere(box):
    box.files.write("~/note", "hi")
    assert box.commands.run("cat ~/note; echo true >/tmp/tool; chmod +x /tmp/tool").stdout == "hi"
    box.files.rename("/tmp/tool", "moved")
    assert box.commands.run("./moved && ! [ -e /tmp/tool ]").exit_code == 0


def test_connecting_lengthens_a_life_and_resuming_sets_it():
    def seconds_left():
        return box.get_info().end_at.timestamp() - time.time()

    with Sandbox.create(timeout=600) as box:
        box.connect(timeout=100)
        assert seconds_left() > 500
        box.pause()
        box.connect(timeout=100)
        assert seconds_left() <= 100


def test_a_sandbox_that_the_operator_kills_is_gone(box, server):
    server("POST", f"/v1/sandboxes/{box.sandbox_id}/kill")
    wait_until(lambda: not box.is_running())
