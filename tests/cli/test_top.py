"""`stockade top`. Each test has a network namespace, so it reaches only its own sandboxes."""

import contextlib
import fcntl
import json
import os
import re
import shlex
import signal
import struct
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from tests.conformance.support import descendants, is_running, own_namespaces, read_log, wait_until

UP, DOWN, END = b"\x1b[A", b"\x1bOB", b"\x1b[F"
LEAVE_SCREEN = b"\x1b[?7h\x1b[?25h\x1b[?1049l"
SLEEP = "import time; print('started', flush=True); time.sleep(100)"
HOSTILE = "\x1b[2J\x1b]0;title\x07\x9b\u202e\r"
ONLY_ROOT = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")

# Evaluates each line that it is sent.
PYTHON = """
import json, os, socket, stockade, sys
boxes = {}
def open_box(*arguments, **options):
    box = stockade.Sandbox(*arguments, **options)
    boxes[name := box.events()[0]["sandbox"]] = box
    return name
def dial(request=b""):
    (name,) = {word for word in open("/proc/net/unix").read().split() if "@stockade-top" in word}
    client = socket.socket(socket.AF_UNIX)
    client.connect("\\0" + name[1:])
    client.sendall(request)
    return client
def ask(request):
    try:
        return dial(request).makefile().readline()
    except ConnectionError:
        return ""
for line in sys.stdin:
    print(json.dumps(eval(line), default=str), flush=True)
"""


@pytest.fixture
def python(cli):
    """Moves `cli` into a new network namespace. Starts Python processes there."""
    with contextlib.ExitStack() as cleanup:

        def start(*command):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            process = subprocess.Popen(command, cwd=cli.folder, env=cli.environment, **pipes)
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            return process

        def exchange(process, line):
            print(line, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        def start_python():
            process = start(*enter, sys.executable, "-c", PYTHON)
            return lambda expression: exchange(process, expression)

        holder = start(*own_namespaces("--net"), "cat")
        assert exchange(holder, "true")
        enter = ["nsenter", f"--target={holder.pid}", "--net"]
        enter += ["--user", "--preserve-credentials"] if os.geteuid() != 0 else []
        command = shlex.join([*enter, str(cli.executable)])
        cli.executable = cli.write("stockade", f'#!/bin/sh\nexec {command} "$@"\n')
        cli.executable.chmod(0o755)
        cli.environment["TERM"] = "xterm"
        yield start_python


@pytest.fixture(autouse=True)
def owner(python):
    return python()


class View:
    """The live view, on a pseudo-terminal."""

    def __init__(self, cli, rows=24, columns=140):
        self.terminal = cli.on_terminal("top")
        self.type = self.terminal.type
        self.resize(rows, columns)

    def resize(self, rows, columns):
        self.rows = rows
        fcntl.ioctl(
            self.terminal.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0)
        )

    def until(self, wanted):
        """Reads on to a whole frame that holds the text, or passes the test. Gives its lines."""
        terminal = self.terminal
        for _ in range(30):
            terminal.expect(b"\x1b[1H")
            terminal.shown = terminal.shown.partition(b"\x1b[1H")[2]
            terminal.expect(b"\x1b[m", times=self.rows)
            frame = terminal.shown.partition(b"\x1b[1H")[0].decode(errors="replace")
            # A bar becomes a leading "*".
            frame = re.sub(r"\x1b\[7m +\r", "*", frame)
            lines = re.split(r"\x1b\[\d+H", re.sub(r"\x1b\[(K|[12]?m)", "", frame))
            found = wanted(lines) if callable(wanted) else wanted in "\n".join(lines)
            if found and len(lines) == self.rows:
                return lines
        raise AssertionError("\n".join(lines))

    def is_raw(self):
        return not termios.tcgetattr(self.terminal.master)[3] & termios.ICANON


def snapshot(cli):
    return json.loads(cli("top", "--json").stdout)


def states(cli):
    return {box["id"]: box["state"] for box in snapshot(cli)["sandboxes"]}


def table(cli):
    """The rows, each by the columns' titles."""
    _, heading, *rows, legend = cli("top").stdout.decode().splitlines()
    assert "untrusted" in legend
    titles = heading.split()
    return [dict(zip(titles, row.split(maxsplit=len(titles) - 1), strict=True)) for row in rows]


def start(cli, *arguments):
    process = cli.start(*arguments)
    assert process.stdout.readline() == b"started\n"
    return process


def kill_rules(path):
    return [record["rule"] for record in read_log(path) if record["event"] == "kill"]


def test_with_no_sandboxes_it_says_so(cli):
    assert cli("top").stdout == b"No sandboxes\n"
    assert snapshot(cli) == {"ok": True, "sandboxes": [], "silent": []}
    assert b"--kill ID" in cli("top", "--help").stdout


def test_it_lists_the_sandboxes_of_every_supervisor(cli, owner):
    idle, closed = owner("open_box(), open_box()")
    owner(f"boxes[{closed!r}].close()")
    run = start(cli, "run", "-c", SLEEP)
    cli.write("jobs.jsonl", json.dumps({"id": 1, "code": SLEEP}))
    batch = cli.start("batch", "jobs.jsonl", "--audit", "audit.jsonl")
    cli.wait_for("audit.jsonl", "run.start")

    listed = snapshot(cli)["sandboxes"]
    assert {box["owner"]: (box["state"], box["code"]) for box in listed} == {
        owner("os.getpid()"): ("idle", None),
        run.pid: ("running", SLEEP),
        batch.pid: ("running", SLEEP),
    }
    assert idle in [box["id"] for box in listed]
    assert [row["ID"] for row in table(cli)] == [box["id"][:8] for box in listed]


def test_the_table_has_totals_and_rates(cli):
    cli.write("policy.toml", "[tools.pay]\nmax_calls = 2")
    code = """for _ in range(3):
    try: pay('bob', 1)
    except Denied: print('started', flush=True)
while True: open('file', 'w').close()"""
    run = start(cli, "run", "--tools", "tools.py", "--policy", "policy.toml", "-c", code)
    (row,) = table(cli)
    assert (row["OWNER"], row["TIER"], row["STATE"]) == (str(run.pid), "wasm", "running")
    assert (row["TOOLS"], row["DENIED"], row["CONNS"]) == ("2", "1", "0")
    assert row["CODE"].startswith(r"for _ in range(3):\ntry: pay(")
    assert re.fullmatch(r"[\d.]+M", row["MEM"])
    assert row["CPU%"].isdigit()
    assert re.fullmatch(r"[\d.]+[kM]?", row["SYS/S"])


def test_absent_incomplete_and_untrusted_figures_are_marked(cli, owner):
    def figure(value, complete=True, trusted=True):
        return {"value": value, "source": "gvisor", "complete": complete, "trusted": trusted}

    answers = [
        {
            "age_ms": figure(age),
            "cpu_ms": figure(age // 4),
            "syscalls": figure(age * 20, complete=False, trusted=False),
            "memory_bytes": figure(3 << 29, trusted=False),
            "files_opened": figure(7, complete=False),
        }
        for age in (180_000, 182_000)
    ]
    owner("(server := socket.socket(socket.AF_UNIX)).bind(f'\\0stockade-top-{os.geteuid()}-1')")
    owner("server.listen()")
    top = cli.start("top")
    for figures in answers:
        answer = json.dumps({"owner": 1, "sandboxes": [{"id": "a", "figures": figures}]}) + "\n"
        owner(f"(client := server.accept()[0]).recv(64), client.sendall({answer.encode()})")
    row = top.stdout.read().decode().splitlines()[2]
    assert " ".join(row.split()) == "a 1 - - 3m 25 ~1.5G - ~>20k >7 - - - - -"


@pytest.mark.parametrize(
    "command", [["run", "-c", SLEEP], ["exec", "--", "sh", "-c", "echo started; sleep 100"]]
)
def test_a_killed_command_exits_137(cli, command):
    process = start(cli, command[0], "--audit", "audit.jsonl", *command[1:])
    (name,) = states(cli)
    assert json.loads(cli("top", "--json", "--kill", name[:3]).stdout)["killed"] == name
    assert process.wait() == 137
    assert b"operator" in process.stderr.read()
    assert kill_rules(cli.folder / "audit.jsonl") == ["operator"]
    assert cli("audit", "verify", "audit.jsonl").returncode == 0


@pytest.mark.tiers("process", reason="it looks for the guest's processes on the host")
def test_killing_an_idle_sandbox_ends_its_background_process(cli, owner):
    name = owner("open_box({'audit': {'path': 'audit.jsonl'}}, tier='process')")
    owner(f"boxes[{name!r}].start('echo started; exec sleep 100').read()")
    (box,) = snapshot(cli)["sandboxes"]
    assert box["state"] == "idle"

    def sleepers():
        pids = descendants(box["supervisor"])
        return [pid for pid in pids if Path(f"/proc/{pid}/comm").read_text() == "sleep\n"]

    wait_until(sleepers, 30)
    (sleeper,) = sleepers()
    assert cli("top", "--kill", name).stdout == f"Killed {name}\n".encode()
    wait_until(lambda: not is_running(sleeper), 30)
    assert owner(f"[boxes[{name!r}].run('1').status for _ in range(2)]") == ["killed", "killed"]
    assert states(cli) == {name: "killed"}
    assert kill_rules(cli.folder / "audit.jsonl") == ["operator"]


def test_an_unknown_empty_or_ambiguous_id_kills_nothing(cli, owner):
    # There are 32 letters for an id to start with.
    starts = [name[0] for name in owner("[open_box() for _ in range(33)]")]
    shared = max(starts, key=starts.count)
    for name, said in [("unknown", b"no live sandbox"), ("", b"needs"), (shared, b"give more")]:
        done = cli("top", "--kill", name)
        assert (done.returncode, done.stdout) == (125, b"")
        assert said in done.stderr
    assert {*states(cli).values()} == {"idle"}


def test_guest_text_stays_text(cli):
    code = f"{SLEEP} # {HOSTILE}\n# {'漢' * 80}"
    policy = cli.write(f"{HOSTILE}.toml", "")
    start(cli, "run", "--policy", policy, "-c", code)
    lines = View(cli, columns=180).until(r"\x1b[2J\x1b]0;title\x07\x9b\u202e\x0d\n# 漢")
    assert all(line.isprintable() for line in lines)
    assert max(len(line) + line.count("漢") for line in lines) <= 181
    assert any(line.count(r"\x1b[2J") and "policy" in line for line in lines)
    for option in ["--once", "--json"]:
        terminal = cli.on_terminal("top", option)
        assert terminal.finish() == 0
        assert terminal.shown.decode().replace("\r\n", "").isprintable()
    assert HOSTILE in json.loads(terminal.shown)["sandboxes"][0]["code"]


def test_only_a_yes_after_the_question_kills_the_selected_sandbox(cli, owner):
    first, second = owner("open_box(), open_box()")
    view = View(cli)
    view.until(f"*{first[:8]}")
    view.type(b"ky" + DOWN)
    view.until(f"*{second[:8]}")
    for answer in [b"n", b"\r", b"\x1b"]:
        view.type(b"k")
        view.until(f"Kill {second[:8]}? y/n")
        view.type(answer)
        view.until("q quit")
    assert states(cli) == {first: "idle", second: "idle"}
    view.type(b"k")
    view.until("y/n")
    view.type(b"y")
    view.until(f"Killed {second[:8]}")
    assert states(cli) == {first: "idle", second: "killed"}


def test_the_selection_follows_the_sandbox_and_not_its_row(cli, owner):
    first, second, third = owner("open_box(), open_box(), open_box()")
    view = View(cli)
    view.until("3 sandboxes")
    view.type(DOWN)
    view.until(f"*{second[:8]}")
    owner(f"boxes[{first!r}].close()")
    assert view.until("2 sandboxes")[2].startswith(f"*{second[:8]}")
    view.type(b"k")
    view.until("y/n")
    owner(f"boxes[{second!r}].close()")
    assert view.until("1 sandbox,")[2].startswith(third[:8])
    view.type(b"y")
    view.until(f"{second[:8]} has ended")
    view.type(b"k")
    view.until("No sandbox is selected")
    assert states(cli) == {third: "idle"}


def test_it_scrolls_and_fits_any_window(cli, owner):
    names = [name[:8] for name in owner("[open_box() for _ in range(12)]")]
    view = View(cli, rows=10)
    view.until("showing 1-6")
    view.type(END)
    view.until(f"*{names[-1]}")
    view.type(UP)
    assert "showing 7-12" in view.until(f"*{names[-2]}")[0]
    for rows, columns in [(30, 80), (2, 12), (1, 1), (5, 40)]:
        view.resize(rows, columns)
        view.terminal.shown = b""
        lines = view.until(lambda lines, most=columns + 1: max(map(len, lines)) <= most)
        assert any(line.startswith(f"*{names[-2]}") for line in lines) == (rows > 1)
        assert any("refused >0" in line for line in lines) == (rows == 30)


@pytest.mark.parametrize(
    "way", [b"q", b"\x03", b"k\x03", signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGUSR1]
)
def test_the_terminal_is_put_back(cli, way):
    view = View(cli)
    view.until("No sandboxes")
    assert view.is_raw()
    if isinstance(way, bytes):
        view.type(way)
    else:
        view.terminal.process.send_signal(way)
    assert view.terminal.finish() == (0 if isinstance(way, bytes) else 128 + way)
    assert view.terminal.shown.endswith(LEAVE_SCREEN)
    assert not view.is_raw()


def test_a_stopped_supervisor_is_named_and_hides_no_other(cli, owner):
    name = owner("open_box()")
    run = start(cli, "run", "-c", SLEEP)
    view = View(cli)
    view.until("2 sandboxes")
    run.send_signal(signal.SIGSTOP)
    guess = cli.start("top", "--kill", name[:2])
    seen = snapshot(cli)
    assert ([box["id"] for box in seen["sandboxes"]], seen["silent"]) == ([name], [run.pid])
    assert guess.wait() == 125
    assert b"does not answer: give more" in guess.stderr.read()
    assert any(" silent " in line for line in view.until(f"supervisor {run.pid} does not answer"))
    run.send_signal(signal.SIGCONT)
    assert "answer" not in view.until("1 running")[0]


def test_silent_and_senseless_clients_hold_nothing_up(cli, owner, python):
    name = owner("open_box()")
    client = python()
    client("len(crowd := [dial(b'li') for _ in range(100)])")
    for request in [b"\n", b"hello\n", b"\xff" * 5000, b"list\nlist\n"]:
        assert client(f"ask({request})") == ""
    assert json.loads(client(r"ask(b'kill \n')")) == {"killed": False}
    assert owner(f"boxes[{name!r}].run('1 + 1').value") == 2
    assert states(cli) == {name: "idle"}


@pytest.mark.tiers("process", reason="WASM has no sockets")
def test_a_guest_cannot_reach_its_supervisor_s_socket(owner):
    name = owner("open_box(tier='process')")
    address = owner("dial().getpeername().decode()")
    code = f"import socket; socket.socket(socket.AF_UNIX).connect({address!r})"
    assert owner(f"boxes[{name!r}].run({code!r}).error.type") == "ConnectionRefusedError"


@ONLY_ROOT
def test_another_user_can_neither_list_nor_kill(cli, owner, python):
    name = owner("open_box()")
    stranger = python()
    assert name in stranger(r"ask(b'list\n')")
    stranger("os.setuid(12345)")
    assert stranger(rf"ask(b'list\n'), ask(b'kill {name}\n')") == ["", ""]
    assert states(cli) == {name: "idle"}


@ONLY_ROOT
def test_another_user_cannot_pose_as_a_supervisor(cli, python):
    stranger = python()
    stranger("os.setuid(12345)")
    stranger(r"(server := socket.socket(socket.AF_UNIX)).bind('\0stockade-top-0-1')")
    stranger("server.listen()")
    assert snapshot(cli) == {"ok": True, "sandboxes": [], "silent": []}
    assert stranger("len(server.accept()[0].recv(64))") == 0
