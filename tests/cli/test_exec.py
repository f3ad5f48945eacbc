"""`stockade exec`: in pipes, and on a terminal."""

import json
import os
import random
import signal
import subprocess
import termios

import pytest

pytestmark = pytest.mark.tiers("process", reason="the default policy moves there")


def sh(script):
    return ["--", "sh", "-c", script]


def test_arguments_arrive_as_typed(cli):
    words = ["[a,b]", "", "--json", "--", "$HOME", "it's", "++", "é"]
    done = cli("exec", "--audit", "log", "--", "printf", "%s|", *words)
    assert (done.returncode, done.stdout.decode(), done.stderr) == (0, "|".join([*words, ""]), b"")
    assert """printf '%s|' '[a,b]' '' --json -- '$HOME' 'it'\\\\''s\'""" in cli.read("log")


def test_pipes_are_binary_clean_beyond_the_output_limit(cli):
    data = random.Random(1).randbytes(20_000_000)
    done = cli("exec", *sh("cat; printf '\\377\\r\\n' >&2"), input=data)
    assert (done.returncode, done.stderr) == (0, b"\xff\r\n")
    assert done.stdout == data


def test_input_and_output_flow_while_it_runs(cli):
    process = cli.start("exec", "--", "cat", stdin=subprocess.PIPE, bufsize=0)
    for line in (b"one\n", b"two\n"):
        process.stdin.write(line)
        assert process.stdout.readline() == line
    process.stdin.close()
    assert process.wait(30) == 0


def test_input_that_never_ends_or_is_not_wanted_holds_nothing_up(cli):
    assert cli.start("exec", "--", "true", stdin=subprocess.PIPE).wait(30) == 0
    with open("/dev/zero", "rb") as endless:
        assert cli("exec", "--", "head", "-c3", stdin=endless).stdout == bytes(3)


def test_a_reader_that_leaves_ends_the_command(cli):
    process = cli.start("exec", "--", "yes")
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(30) == 141


def test_a_stalled_reader_neither_fills_memory_nor_delays_the_time_out(cli):
    process = cli.start("exec", "--timeout", "1s", "--audit", "log", "--", "yes")
    cli.wait_for("log", '"run.end"')
    assert len(process.stdout.read()) < 32 << 20
    assert process.wait(30) == 124


@pytest.mark.parametrize("child", ["sleep 600", "setsid sleep 600", "setsid yes >&2"])
def test_a_child_that_holds_the_output_does_not_hold_the_command(cli, child):
    done = cli("exec", *sh(f"{child} & sleep 0.1; echo done"))
    assert (done.returncode, done.stdout) == (0, b"done\n")


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (sh("exit 7"), 7, ""),
        (sh("kill -TERM $$"), 143, ""),
        (["--", "no-such-program"], 127, "no-such-program"),
        (["--timeout", "0.2", "--", "sleep", "600"], 124, "limits.timeout"),
        (["--memory", "64MiB", "--", "python3", "-c", "b'x' * 2**28"], 137, "limits.memory"),
        (["--tier", "wasm", "--", "true"], 125, "process tier"),
        (["--", "echo", b"\xff"], 125, "UTF-8"),
        (["ls"], 125, "follows `--`"),
        (["--"], 125, "give a command"),
    ],
)
def test_exit_codes_are_those_of_run(cli, arguments, code, said):
    done = cli("exec", *arguments)
    assert (done.returncode, done.stdout) == (code, b"")
    assert said in done.stderr.decode()


def test_json_holds_the_whole_result(cli):
    done = cli("exec", "--json", *sh("cat; echo err >&2; echo > made; exit 2"), input=b"out")
    result = json.loads(done.stdout)
    assert (done.returncode, result["exit_code"], result["status"]) == (2, 2, "error")
    assert (result["stdout"], result["stderr"]) == ("out", "err\n")
    assert (result["files"], result["tier"]) == (["/workspace/made"], "process")


def test_tools_work_under_the_policy(cli):
    cli.write("policy.toml", 'tools.pay.arguments.amount = "<=10"')
    pay = ["exec", "--policy", "policy.toml", "--tools", "tools.py", "--", "tool", "pay", "--to=a"]
    assert json.loads(cli(*pay, "--amount=5").stdout) == {"paid": 5}
    denied = cli(*pay, "--amount=50")
    assert (denied.returncode, denied.stderr.count(b"must be <= 10")) == (126, 1)
    assert b"denied pay (tools.pay.arguments.amount)" in denied.stderr


def test_ctrl_c_cancels_a_command_in_a_pipe(cli):
    process = cli.start("exec", *sh("trap '' INT; echo ready; sleep 600"))
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130


def is_raw(terminal):
    return not termios.tcgetattr(terminal.master)[3] & termios.ICANON


def test_an_interactive_shell_has_job_control_and_follows_the_size(cli):
    terminal = cli.on_terminal("exec", "--", "env", "PS1=ask>", "bash", "--norc")
    terminal.expect(b"ask>")
    assert is_raw(terminal)
    terminal.type(b"sh -c 'echo $((6 * 7)); exec sleep 600'\r")
    terminal.expect(b"42")
    terminal.type(b"\x03")
    terminal.expect(b"ask>", 2)
    termios.tcsetwinsize(terminal.master, (31, 97))
    terminal.type(b"until [ \"$(stty size)\" = '31 97' ]; do sleep 0.01; done; exit 5\r")
    assert terminal.finish() == 5
    assert not is_raw(terminal)


STUBBORN = sh("trap '' INT; printf '\\033[?25l\\033[?1049hready'; sleep 600")


@pytest.mark.parametrize(
    ("ending", "code"),
    [("keys", 130), ("time-out", 124), ("SIGTERM", 143), ("SIGHUP", 129), ("SIGQUIT", 131)],
)
def test_the_terminal_is_put_back_however_it_ends(cli, ending, code):
    terminal = cli.on_terminal("exec", *["--timeout", "1s"] * (ending == "time-out"), *STUBBORN)
    terminal.expect(b"ready")
    if ending == "keys":
        terminal.type(b"\x1d" * 3)
    elif ending != "time-out":
        terminal.process.send_signal(getattr(signal, ending))
    assert terminal.finish() == code
    assert not is_raw(terminal)
    afterwards = terminal.shown.partition(b"ready")[2]
    assert b"\x1b[?1049l" in afterwards
    assert b";25h" in afterwards


@pytest.mark.slow
def test_an_interactive_command_outlasts_the_default_time_limit(cli):
    terminal = cli.on_terminal("exec", *sh("sleep 16; echo; sleep 16"))
    assert terminal.finish() == 0


def test_an_interactive_guest_can_draw_but_not_reach_the_clipboard(cli):
    printed = r"\033[31mred\033]52;c;YQ==\007\033]0;title\033\\\033[21t\302\233\033[2Kend"
    terminal = cli.on_terminal("exec", "--", "printf", printed)
    assert terminal.finish() == 0
    assert terminal.shown.startswith(b"\x1b[31mred\x1b[2Kend")


def test_with_one_stream_redirected_it_is_not_interactive(cli):
    script = r"test -t 0 || test -t 1 || printf '\033[31m'; cat"
    terminal = cli.on_terminal("exec", *sh(script), stderr=subprocess.DEVNULL)
    assert (terminal.finish(), terminal.shown) == (0, rb"\x1b[31m")


def test_the_stdin_option_reads_a_terminal_all_the_same(cli):
    terminal = cli.on_terminal("exec", "--stdin", "--", "cat", stdout=subprocess.PIPE)
    terminal.type(b"typed\n\x04")
    assert terminal.process.stdout.read() == b"typed\n"


@pytest.mark.parametrize("interactive", [False, True])
def test_approval_is_asked_for_only_where_the_guest_cannot_draw(cli, interactive):
    cli.write("policy.toml", "tools.pay.approval = true")
    options = ["--policy", "policy.toml", "--tools", "tools.py"]
    redirect = {} if interactive else {"stderr": subprocess.DEVNULL}
    terminal = cli.on_terminal("exec", *options, *sh("tool pay --to a --amount 1"), **redirect)
    if not interactive:
        terminal.expect(b"Allow this call?")
        terminal.type(b"y\n")
    assert terminal.finish() == (126 if interactive else 0)
    assert os.path.exists(cli.folder / "payments.txt") != interactive
