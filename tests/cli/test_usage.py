import json

import pytest

import stockade

COMMANDS = ["run", "exec", "batch", "mcp", "policy check", "audit verify", "audit show"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_json(cli, command):
    done = cli(*command.split(), "--help")
    assert done.returncode == 0
    assert f"stockade {command}".encode() in done.stdout
    assert b"--json" in done.stdout


def test_the_version_is_the_sdk_s(cli):
    assert cli("--version").stdout.decode() == f"stockade {stockade.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "a command is needed; there are: run, exec, batch, mcp, serve, policy"),
        (["rnu", "x.py"], '"rnu" is no command'),
        (["audit"], "there are: verify, show"),
        (["run", "-c", "1", "--timeuot", "1"], "--timeuot"),
        (["run", "-c", "1", "tools.py"], "not both"),
        (["run", "-c", "1", "--timeout", "soon"], "soon"),
        (["run", "-c", "1", "--timeout", "1", "--timeout", "2"], "--timeout"),
        (["run", "-c", "1", "--memory", "lots"], "lots"),
        (["run", "-c", "1", "--mount", "nowhere:/data"], "nowhere"),
        (["run", "-c", "1", "-l", "cobol"], "cobol"),
        (["run", "-c", "1", "-l", "shell", "--tier", "wasm"], "cannot run shell"),
        (["run", "-c", "1", "--tier", "doker"], "docker"),
        (["run", "-c", "1", "--policy", "missing.toml"], "missing.toml"),
        (["run", "-c", "1", "--tools", "missing.py"], "missing.py"),
        (["run", "-c", "1", "--allow", "127.1"], '--allow: "127.1" is an ambiguous'),
        (["run", "missing.py"], "missing.py"),
        (["batch"], "JOBS"),
        (["batch", "missing.jsonl"], "missing.jsonl"),
        (["batch", "-"], "standard input holds no jobs"),
        (["batch", "."], "Is a directory"),
        (["batch", "-", "--jobs", "0"], "--jobs must be"),
        (["batch", "-", "--jobs", "-1"], "--jobs"),
    ],
)
def test_a_usage_error_exits_125_and_names_the_cause(cli, arguments, said):
    done = cli(*arguments)
    assert (done.returncode, done.stdout) == (125, b"")
    assert said in done.stderr.decode()


@pytest.mark.parametrize("option", ["--policy", "--audit", "--tier", "--timeout", "--mount"])
def test_an_empty_value_is_not_taken_for_no_option(cli, option):
    done = cli("run", option, "", "-c", "print('ran')")
    assert (done.returncode, done.stdout) == (125, b"")


@pytest.mark.parametrize(
    ("arguments", "code"), [(["--nonsense"], "invalid"), (["--policy", "missing.toml"], "policy")]
)
def test_with_json_a_failure_is_json_too(cli, arguments, code):
    done = cli("run", "--json", "-c", "1", *arguments)
    assert done.returncode == 125
    assert json.loads(done.stdout)["error"]["code"] == code


def test_a_name_in_a_message_cannot_drive_the_terminal(cli):
    assert b"\\x1b[2J" in cli("run", "\x1b[2J.py").stderr
