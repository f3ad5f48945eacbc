import json
import subprocess

import pytest

QUESTION = b"Allow this call?"
HOSTILE = "\x1b[2J\x9b\r\u202e\x07"


@pytest.fixture
def ask(cli):
    def start(code, limits="", **options):
        cli.write("policy.toml", f"[tools.pay]\napproval = true\n[limits]\n{limits}")
        arguments = ["--tools", "tools.py", "--policy", "policy.toml", "-c", code]
        return cli.on_terminal("run", *arguments, **options)

    return start


def is_plain(shown):
    return not set(shown.decode().replace("\r\n", "")) & set("\x1b\x9b\r\u202e\x07")


@pytest.mark.parametrize(
    "code",
    [
        "print(text)",
        "import sys; print(text, file=sys.stderr)",
        "raise ValueError(text)",
        "text",
        "print(1); text",
        "open('/' + text, 'w')",
    ],
)
def test_a_guest_cannot_drive_the_terminal(cli, code):
    terminal = cli.on_terminal("run", "-c", f"text = {HOSTILE!a}\n{code}")
    terminal.finish()
    assert b"[2J" in terminal.shown
    assert is_plain(terminal.shown)


def test_json_on_a_terminal_is_plain_and_keeps_its_value(cli):
    terminal = cli.on_terminal("run", "--json", "-c", ascii(HOSTILE))
    terminal.finish()
    assert is_plain(terminal.shown)
    assert json.loads(terminal.shown)["value"] == HOSTILE


def test_text_survives_being_written_a_byte_at_a_time(cli):
    code = "import os\nfor byte in 'é\\t🙂\\r\\n'.encode(): os.write(1, bytes([byte]))"
    terminal = cli.on_terminal("run", "-c", code)
    assert terminal.finish() == 0
    assert terminal.shown.decode() == "é\t🙂\r\n"


def test_ctrl_c_cancels(cli):
    terminal = cli.on_terminal("run", "-c", "print('started')\nwhile True: pass")
    terminal.expect(b"started")
    terminal.type(b"\x03")
    assert terminal.finish() == 130
    assert b"cancelled" in terminal.shown


def test_a_terminal_is_not_read_unasked(cli):
    assert cli.on_terminal("run").finish() == 125
    terminal = cli.on_terminal("run", "-c", "input()")
    assert terminal.finish() == 1
    assert b"EOFError" in terminal.shown


@pytest.mark.parametrize(
    ("typed", "code"),
    [(b"y\n", 0), (b" YES\n", 0), (b"n\n", 126), (b"\n", 126), (b"\x04", 126), (b"\x03", 130)],
)
def test_only_a_yes_approves(cli, ask, typed, code):
    terminal = ask("pay('bob', 5)")
    terminal.expect(QUESTION)
    assert b'pay {"to":"bob"' in terminal.shown
    terminal.type(typed)
    assert terminal.finish() == code
    assert ("bob" in cli.read("payments.txt")) == (code == 0)


def test_approval_is_asked_although_the_streams_are_redirected(ask):
    terminal = ask("pay('bob', 5)", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    terminal.expect(QUESTION)
    terminal.type(b"y\n")
    assert json.loads(terminal.process.stdout.read()) == {"paid": 5}


def test_questions_take_turns_and_typing_ahead_answers_none(cli, ask):
    terminal = ask("import asyncio\nawait asyncio.gather(pay('bob', 1), pay('eve', 2))")
    terminal.expect(QUESTION)
    terminal.type(b"y\ny\n")
    terminal.expect(QUESTION, times=2)
    cli.wait_for("payments.txt", "bob")
    terminal.type(b"n\n")
    assert terminal.finish() == 126
    assert "eve" not in cli.read("payments.txt")


def test_a_guest_cannot_write_over_a_question(ask):
    terminal = ask("call = pay('\\x9b2J', 1)\nprint('harmless'.upper())\nawait call")
    terminal.expect(QUESTION)
    terminal.type(b"no\n")
    terminal.finish()
    assert terminal.shown.index(b"no\r\n") < terminal.shown.index(b"HARMLESS")
    assert "\x9b" not in terminal.shown.decode()


def test_an_unanswered_question_expires(cli, ask):
    terminal = ask("pay('bob', 5)", limits='approval = "300ms"')
    assert (terminal.finish(), cli.read("payments.txt")) == (126, "")


def test_a_batch_shows_its_progress_and_then_erases_it(cli):
    jobs = [{"id": 1, "code": "1"}, {"id": 2, "code": "import time; time.sleep(1000)"}]
    cli.write("jobs.jsonl", "".join(json.dumps(job) + "\n" for job in jobs))
    terminal = cli.on_terminal("batch", "jobs.jsonl", "--out", "out.jsonl")
    terminal.expect(b"[############............] 1/2")
    terminal.type(b"\x03")
    assert terminal.finish() == 130
    assert b"\r\x1b[Kstockade: 1 job in" in terminal.shown
