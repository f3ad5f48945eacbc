"""SWE-ReX's own remote client, against `stockade serve`."""

import asyncio

import pytest
from swerex import exceptions as errors
from swerex.runtime import abstract as rex
from swerex.runtime.remote import RemoteRuntime

from tests.serving import Server, wait_until

pytestmark = pytest.mark.tiers("process", reason="it has bash")


class Client:
    def __init__(self, server, name, key=None):
        address = {"host": f"{server.url}/box/{name}", "port": None}
        self.runtime = RemoteRuntime(**address, auth_token=key or server.key)

    def __getattr__(self, name):
        return lambda *request: asyncio.run(getattr(self.runtime, name)(*request))

    def bash(self, command, **options):
        return self.run_in_session(rex.BashAction(command=command, **{"timeout": 30, **options}))

    def command(self, command, **options):
        return self.execute(rex.Command(command=command, **options))


@pytest.fixture(scope="module")
def server(executable):
    with Server() as started:
        yield started


@pytest.fixture
def client(server):
    made = Client(server, "test")
    made.create_session(rex.CreateBashSessionRequest())
    yield made
    made.close()
    assert server.sandboxes() == []


def test_a_session_keeps_its_state_and_gives_exact_output(client, server):
    assert client.is_alive()
    client.bash("cd /tmp; f() { echo \"$1!\"; }; PS1='(venv) '")
    seen = client.bash("f $PWD; echo err >&2; printf 'no end'")
    assert (seen.output, seen.exit_code) == ("/tmp!\nerr\nno end", 0)
    text = "x" * 10_000 + "\t\x03é"
    assert client.bash(f"cat <<'E'\n{text}\nE\n# a comment").output == text + "\n"
    assert client.bash("").output == ""
    assert any(one.get("text", "").startswith("f $PWD") for one in server.log())


def test_failures_raise_the_clients_own_exceptions(client):
    assert [client.bash("(exit 3)", check=check).exit_code for check in ("silent", "ignore")] == [
        3,
        None,
    ]
    with pytest.raises(errors.NonZeroExitCodeError, match=r"(?s)it broke.*exit code 3.*why"):
        client.bash("echo why; (exit 3)", error_msg="it broke")
    with pytest.raises(errors.BashIncorrectSyntaxError) as raised:
        client.bash("touch ran\necho 'open")
    assert "EOF" in raised.value.extra_info["bash_stderr"] and client.bash("ls").output == ""
    with pytest.raises(errors.SessionExistsError):
        client.create_session(rex.CreateBashSessionRequest())
    with pytest.raises(errors.SessionDoesNotExistError):
        client.bash("true", session="other")
    with pytest.raises(errors.SwerexException, match="shell has exited"):
        client.bash("exit")


@pytest.mark.parametrize("command", ["sleep 100", "bash -c \"trap '' INT; sleep 100\""])
def test_a_command_that_times_out_can_be_interrupted(client, command):
    client.bash("x=kept")
    with pytest.raises(errors.CommandTimeoutError):
        client.bash(command, timeout=1)
    client.run_in_session(rex.BashInterruptAction())
    assert client.bash("echo $x").output.endswith("kept\n")
    assert client.bash("jobs -r; jobs -s").output == ""


def test_an_interactive_program_is_typed_into(client):
    typed = {"is_interactive_command": True, "expect": [">>> "]}
    assert client.bash("python3 -q", **typed).expect_string == ">>> "
    assert client.bash("print(6 * 7)", **typed).output == "42"
    client.bash("quit()", is_interactive_quit=True)
    assert client.bash("echo back").output == "back\n"


def test_sessions_share_files_and_sandboxes_do_not(client, server):
    client.write_file(rex.WriteFileRequest(path="/tmp/a/start.sh", content="x=sourced; echo hello"))
    request = rex.CreateBashSessionRequest(
        session="two", startup_source=["/tmp/a/start.sh"], startup_timeout=30
    )
    assert client.create_session(request).output == "hello\n"
    assert [client.bash("echo $x", session=name).output for name in ("two", "default")] == [
        "sourced\n",
        "\n",
    ]
    client.close_session(rex.CloseBashSessionRequest(session="two"))
    other = Client(server, "other")
    with pytest.raises(FileNotFoundError):
        other.read_file(rex.ReadFileRequest(path="/tmp/a/start.sh"))
    other.close()
    assert not Client(server, "test", "wrong key").is_alive()


def test_commands_are_executed(client):
    assert client.command(["echo", "a  $b"]).stdout == "a  $b\n"
    done = client.command("pwd; echo $V >&2; exit 3", shell=True, cwd="/tmp", env={"V": "1"})
    assert (done.stdout, done.stderr, done.exit_code) == ("/tmp\n", "1\n", 3)
    assert (
        client.command("echo 1; echo 2 >&2", shell=True, merge_output_streams=True).stdout
        == "1\n2\n"
    )
    with pytest.raises(errors.NonZeroExitCodeError):
        client.command("false", check=True)
    with pytest.raises(errors.CommandTimeoutError):
        client.command(["sleep", "100"], timeout=0.2)


def test_files_and_folders_are_uploaded_and_read(client, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/latin").write_bytes(b"caf\xe9\r\n")
    client.upload(rex.UploadRequest(source_path=str(tmp_path), target_path="/workspace/all"))
    client.upload(
        rex.UploadRequest(source_path=str(tmp_path / "sub/latin"), target_path="one/file")
    )
    for path in ("all/sub/latin", "one/file"):
        for options in (
            {"encoding": "latin-1"},
            *({"errors": e} for e in ("replace", "ignore", "backslashreplace")),
        ):
            read = client.read_file(rex.ReadFileRequest(path=path, **options))
            assert read.content == (tmp_path / "sub/latin").read_text(**options)
    with pytest.raises(UnicodeError):
        client.read_file(rex.ReadFileRequest(path="one/file"))


@pytest.mark.parametrize(
    "commands",
    [
        ["PROMPT_COMMAND=true"],
        ["unset PROMPT_COMMAND; set -eu"],
        ["exec >/dev/null 2>&1", "exec >&0 2>&0"],
        ["bash", "true", "exit"],
        ["exec bash"],
    ],
)
def test_a_session_survives_changes_to_its_shell(client, commands):
    for command in commands:
        client.bash(command)
    assert client.bash("echo alive").output == "alive\n"


def test_the_last_exit_code_is_kept(client):
    client.bash("(exit 3)", check="silent")
    assert client.bash("echo $?").output == "3\n"


def test_commands_sent_behind_a_slow_one_each_run_once(client):
    for command in ("until [ -e go ]; do sleep 0.02; done", "echo a >>log", "echo b >>log"):
        with pytest.raises(errors.CommandTimeoutError):
            client.bash(command, timeout=0.2)
    client.command(["touch", "go"])
    assert client.bash("cat log").output == "a\nb\n"
    assert client.bash("ls -A /tmp | grep -c session").output == "1\n"


def test_a_sandbox_that_has_ended_is_not_replaced_in_silence(client, server):
    server("POST", f"/v1/sandboxes/{server.sandboxes()[0]['id']}/kill")
    wait_until(lambda: not server.sandboxes())
    with pytest.raises(errors.SwerexException, match="an operator has killed it"):
        client.command(["true"])
    assert client.command(["true"]).exit_code == 0
