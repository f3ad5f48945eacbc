import json
import os
import signal
import subprocess

import pytest

import stockade

SPIN = "print('started')\nwhile True: pass"
PAYMENT_LIMIT = '[tools.pay]\narguments = { amount = "<=100" }\n'


def test_the_two_streams_stay_apart(cli):
    done = cli("run", "-c", "import sys; print('out'); print('err', file=sys.stderr)")
    assert (done.returncode, done.stdout, done.stderr) == (0, b"out\n", b"err\n")


def test_every_byte_passes_unchanged_through_pipes(cli):
    data = bytes(range(256)) * 1000
    code = "import sys; _ = sys.stdout.buffer.write(sys.stdin.buffer.read())"
    assert cli("run", "-c", code, input=data).stdout == data


@pytest.mark.tiers("process", reason="the default policy moves there")
def test_a_shell_script_runs_by_its_suffix_and_gets_input_that_comes_late(cli):
    cli.write("shout.sh", "#!/bin/bash\r\ntr a-z A-Z\r\nexit 3\r\n")
    process = cli.start("run", "shout.sh", stdin=subprocess.PIPE)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.3)
    assert (*process.communicate(b"late"), process.returncode) == (b"LATE", b"", 3)


def test_the_error_at_a_limit_is_told_once(cli, tier):
    cli.write("policy.toml", 'limits.disk = "1MiB"')
    code = "open('f', 'wb').write(bytes(2 << 20))"
    printed = cli("run", "--policy", "policy.toml", "--tier", tier, "-c", code).stderr.decode()
    result = stockade.run(code, policy=cli.folder / "policy.toml", tier=tier)
    for text in (printed, str(result)):
        assert (text.count("No space left"), text.count("limits.disk is 1MiB")) == (1, 1), text


def test_the_value_is_printed_as_json(cli):
    assert json.loads(cli("run", "-c", "{'sum': 1 + 1}").stdout) == {"sum": 2}


def test_the_value_does_not_mix_with_what_was_printed(cli):
    done = cli("run", "-c", "import sys; sys.stdout.write('abc')")
    assert (done.stdout, done.stderr) == (b"abc", b"stockade: value: 3\n")


def test_json_is_the_sdk_s_result(cli):
    code = "print('hi')\n(b'x', 2**70)"
    printed = json.loads(cli("run", "--json", "-c", code).stdout)
    assert printed["stdout"] == "hi\n"
    assert {**printed, "usage": 0} == {**stockade.run(code).to_dict(), "usage": 0}


@pytest.mark.parametrize("name", ["a.js", "a.mjs", "a.cjs", "A.JS"])
def test_the_suffix_chooses_the_language(cli, name):
    cli.write(name, "console.log(typeof 1)")
    assert cli("run", name).stdout == b"number\n"


def test_the_language_option_overrules_the_suffix(cli):
    cli.write("a.js", "print(None)")
    assert cli("run", "a.js", "-l", "PY").stdout == b"None\n"


@pytest.mark.parametrize("arguments", [["-"], []])
def test_the_program_may_come_on_stdin(cli, arguments):
    assert cli("run", *arguments, input=b"print(6 * 7)").stdout == b"42\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_programs_run_however_an_editor_saved_them(cli, encoding, line_end):
    cli.write("a.py", 'print("""é\n🙂""")\n1 / 0\n'.replace("\n", line_end).encode(encoding))
    done = cli("run", "a.py")
    assert done.stdout.decode() == "é\n🙂\n"
    assert b"line 3" in done.stderr


def test_an_unknown_encoding_is_refused_with_its_line(cli):
    cli.write("a.py", "x = 1\nprint('é')".encode("latin-1"))
    done = cli("run", "a.py")
    assert done.returncode == 125
    assert b"a.py: line 2" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["-c", "1 / 0"], 1, "ZeroDivisionError: division by zero"),
        (["-l", "js", "-c", "throw new RangeError('far')"], 1, "RangeError: far"),
        (["-c", "raise SystemExit('why')"], 1, "why"),
        (["-c", "while True: pass", "--timeout", "200ms"], 124, "limits.timeout"),
        (["-c", "bytearray(2**30)", "--memory", "64MiB"], 137, "limits.memory"),
    ],
)
def test_a_failure_has_its_exit_code_and_is_explained_once(cli, arguments, code, said):
    done = cli("run", *arguments)
    assert (done.returncode, done.stdout) == (code, b"")
    assert done.stderr.decode().count(said) == 1


@pytest.mark.parametrize(("given", "code"), [(0, 0), (3, 3), (-1, 255)])
def test_the_guest_s_exit_code_is_passed_on_in_silence(cli, given, code):
    for language, program in [("py", "import sys; sys.exit(%d)"), ("js", "process.exit(%d)")]:
        done = cli("run", "-l", language, "-c", program % given)
        assert (done.returncode, done.stderr) == (code, b"")


def test_output_past_the_limit_is_cut_with_a_note(cli):
    cli.write("policy.toml", '[limits]\noutput = "1KiB"\n')
    done = cli("run", "--policy", "policy.toml", "-c", "print('x' * 5000)")
    assert done.stdout == b"x" * 1024
    assert b"limits.output" in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_output_streams_and_a_signal_cancels(cli, stop):
    process = cli.start("run", "-c", SPIN, "--audit", "audit.jsonl")
    assert process.stdout.readline() == b"started\n"
    process.send_signal(stop)
    assert process.wait() == 128 + stop
    *_, end, close = map(json.loads, cli.read("audit.jsonl").splitlines())
    assert (end["status"], close["event"]) == ("cancelled", "sandbox.close")


def test_a_reader_that_leaves_ends_the_run(cli):
    code = "import time\nwhile True: print('y'); time.sleep(0.01)"
    process = cli.start("run", "-c", code, "--timeout", "1h")
    process.stdout.readline()
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (141, b"")


def test_a_reader_that_stalls_does_not_hold_off_the_time_out(cli):
    code = "print('x' * 500_000)\nwhile True: pass"
    process = cli.start("run", "-c", code, "--timeout", "1s", "--audit", "audit.jsonl")
    cli.wait_for("audit.jsonl", "run.end")
    assert len(process.stdout.read()) == 500_001
    assert process.wait() == 124


def test_a_full_disk_is_a_failure(cli):
    with open("/dev/full", "wb") as full:
        done = cli("run", "-c", "print(1)", stdout=full)
    assert done.returncode == 125
    assert b"No space left" in done.stderr


def test_a_closed_stdout_does_not_become_the_audit_log(cli):
    done = cli("run", "-c", "print(1)", "--audit", "audit.jsonl", preexec_fn=lambda: os.close(1))
    assert done.returncode == 0
    assert cli("audit", "verify", "audit.jsonl").returncode == 0


def test_an_idle_pipe_does_not_hold_up_a_program_that_reads_nothing(cli):
    process = cli.start("run", "-c", "print(1)", stdin=subprocess.PIPE)
    assert (process.wait(), process.stdout.read()) == (0, b"1\n")


@pytest.mark.parametrize(
    "arguments", [["-c", "print(input())"], ["-l", "js", "-c", "fs.readFileSync(0, 'utf8')"]]
)
def test_a_slow_pipe_is_waited_for_if_the_program_reads_it(cli, arguments):
    process = cli.start("run", *arguments, stdin=subprocess.PIPE)
    assert b"waiting for standard input" in process.stderr.readline()
    assert b"late" in process.communicate(b"late")[0]


def test_input_that_was_not_waited_for_is_reported(cli):
    process = cli.start("run", "-c", SPIN, stdin=subprocess.PIPE)
    process.stdout.readline()
    os.write(process.stdin.fileno(), b"late")
    process.send_signal(signal.SIGINT)
    assert b"--stdin waits for it" in process.stderr.read()


def test_the_stdin_option_always_waits(cli):
    process = cli.start("run", "--stdin", "-c", "ask = input; ask()", stdin=subprocess.PIPE)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.5)
    assert process.communicate(b"late")[0] == b'"late"\n'


def test_a_mount_is_read_only_unless_it_says_rw(cli):
    cli.write("data/in.txt", "text")
    code = "open('/data/out.txt', 'w').write(open('/data/in.txt').read())"
    denied = cli("run", "--mount", "data:/data", "-c", code)
    assert (denied.returncode, cli.read("data/out.txt")) == (126, "")
    assert b"denied /data/out.txt (mounts.write)" in denied.stderr
    cli.write("copy.py", code)
    allowed = cli("run", "--mount", "data:/data:rw", "copy.py")
    assert (allowed.returncode, cli.read("data/out.txt")) == (0, "text")


def test_tools_run_on_the_host_under_the_policy(cli):
    cli.write("policy.toml", PAYMENT_LIMIT)
    options = ["--tools", "tools.py", "--policy", "policy.toml"]
    allowed = cli("run", *options, "-c", "await pay(to='bob', amount=50)")
    assert (allowed.returncode, json.loads(allowed.stdout)) == (0, {"paid": 50})
    denied = cli("run", *options, "-c", "await pay(to='eve', amount=500)")
    assert denied.returncode == 126
    assert b"tools.pay.arguments.amount" in denied.stderr
    assert cli.read("payments.txt").split()[::2] == ["bob"]


def test_without_a_terminal_approval_is_denied(cli):
    cli.write("policy.toml", "[tools.pay]\napproval = true\n")
    options = ["--tools", "tools.py", "--policy", "policy.toml", "--json"]
    done = cli("run", *options, "-c", "pay('bob', 1)", input=b"y\n")
    assert (done.returncode, cli.read("payments.txt")) == (126, "")
    assert "approval" in json.loads(done.stdout)["denials"][0]["rule"]


def test_what_a_tool_prints_stays_off_stdout(cli):
    done = cli("run", "--tools", "tools.py", "--json", "-c", "chatter()")
    assert (json.loads(done.stdout)["value"], done.stderr) == (1, b"from the tool\n")


def test_the_tools_process_imports_nothing_from_the_current_folder(cli):
    cli.write("elsewhere/tools.py", "def one(): return 1")
    cli.write("stockade/__init__.py", "raise SystemExit('imported')")
    assert cli("run", "--tools", "elsewhere/tools.py", "-c", "one()").stdout == b"1\n"


def test_a_tools_process_that_dies_is_our_failure(cli):
    done = cli("run", "--tools", "tools.py", "-c", "crash()")
    assert done.returncode == 125
    assert b"runs the tools exited with code 3" in done.stderr


def test_a_stuck_tool_does_not_outlast_the_command(cli):
    cli.write("stuck.py", "import time\ndef stuck(): time.sleep(1000)")
    assert cli("run", "--tools", "stuck.py", "--timeout", "1s", "-c", "stuck()").returncode == 124


def test_a_broken_tools_file_is_reported_with_its_line(cli):
    cli.write("broken.py", "x = 1\nimport no_such_module\n")
    done = cli("run", "--tools", "broken.py", "-c", "1")
    assert done.returncode == 125
    assert b"line 2: ModuleNotFoundError" in done.stderr


@pytest.mark.parametrize("python", ["false", "no-such-python"])
def test_an_unfit_python_names_the_fix(cli, python):
    cli.environment["STOCKADE_PYTHON"] = python
    done = cli("run", "--tools", "tools.py", "-c", "1")
    assert done.returncode == 125
    assert b"set STOCKADE_PYTHON" in done.stderr
