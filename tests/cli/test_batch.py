import contextlib
import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parents[3] / "shared/data/programs"
RESUMABLE = ["batch", "jobs.jsonl", "--out", "out.jsonl", "--audit", "audit.jsonl"]
# It waits for as long as the test wants.
HELD = "import os, time\nwhile not os.path.exists('/gate/open'): time.sleep(0.01)"


def lines(*jobs):
    return "".join(json.dumps(job, ensure_ascii=False) + "\n" for job in jobs)


def numbered(*codes):
    return lines(*({"id": number, "code": code} for number, code in enumerate(codes)))


def results(text):
    return sorted(map(json.loads, text.splitlines()), key=lambda result: result["line"])


def column(text, key):
    return [result[key] for result in results(text)]


def runs_started(cli):
    return cli.read("audit.jsonl").count('"run.start"')


def only_child(parent):
    children = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            if b"\nPPid:\t%d\n" % parent in status.read_bytes():
                children.append(int(status.parent.name))
    (child,) = children
    return child


@pytest.mark.skipif(not PROGRAMS.is_dir(), reason="the real programs are not beside the checkout")
@pytest.mark.many_sandboxes
def test_all_the_real_programs_pass(cli, tier):
    jobs = b"".join(path.read_bytes() for path in sorted(PROGRAMS.glob("*.jsonl")))
    done = cli("batch", "-", "--tier", tier, input=jobs)
    assert [(r["id"], r["error"]) for r in results(done.stdout) if not r["ok"]] == []
    assert (done.returncode, len(set(column(done.stdout, "id")))) == (0, 325)


def test_each_job_has_its_own_language_stdin_inputs_and_timeout(cli):
    jobs = lines(
        {"id": "a", "language": "JS", "code": "n + 1", "inputs": {"n": 1}},
        {"id": "b", "language": "python", "code": "input()", "stdin": "text\n"},
        {"id": 3, "code": "while True: pass", "timeout": 0.1},
        {"id": "3", "code": "while True: pass", "timeout": "100ms"},
        {"id": "e", "code": "1 / 0", "stdin": None},
    )
    done = cli("batch", "-", input=jobs.encode())
    assert column(done.stdout, "id") == ["a", "b", 3, "3", "e"]
    assert column(done.stdout, "status") == ["ok", "ok", "timeout", "timeout", "error"]
    assert column(done.stdout, "value")[:2] == [2, "text"]
    assert done.returncode == 1
    assert b"5 jobs" in done.stderr
    assert b"2 ok, 1 error, 2 timeout" in done.stderr


@pytest.mark.tiers("process", reason="the default policy moves there")
def test_each_job_goes_to_the_tier_that_it_needs(cli):
    jobs = lines(
        {"id": 1, "language": "sh", "code": "tr a-z A-Z; exit 4", "stdin": "a"},
        {"id": 2, "code": "print(end='b')"},
    )
    done = cli("batch", "-", input=jobs.encode())
    seen = [(r["tier"], r["stdout"], r["exit_code"]) for r in results(done.stdout)]
    assert seen == [("process", "A", 4), ("wasm", "b", 0)]


def test_no_job_sees_what_another_left(cli, tier):
    code = "import os\nseen = ['x' in globals(), os.listdir()]\nx = open('f', 'w')\nseen"
    done = cli("batch", "-", "--jobs", "1", "--tier", tier, input=numbered(code, code).encode())
    assert (done.returncode, column(done.stdout, "value")) == (0, [[False, []]] * 2)


def test_as_many_jobs_run_at_once_as_were_asked_for(cli):
    cli.write("jobs.jsonl", numbered(*[HELD] * 7))
    cli.write("gate/closed", "")
    process = cli.start(*RESUMABLE, "--mount", "gate:/gate", "--jobs", "5")
    cli.wait_for("audit.jsonl", '"run.start"', times=5)
    cli.write("gate/open", "")
    assert process.wait() == 0
    events = [json.loads(line)["event"] for line in cli.read("audit.jsonl").splitlines()]
    assert events[: events.index("run.end")].count("run.start") == 5


def test_results_come_while_the_input_is_still_open(cli):
    process = cli.start("batch", "-", stdin=subprocess.PIPE)
    os.write(process.stdin.fileno(), numbered("6 * 7").encode())
    assert json.loads(process.stdout.readline())["value"] == 42
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130


def test_a_stalled_reader_holds_back_jobs_instead_of_filling_memory(cli):
    cli.write("jobs.jsonl", numbered(*["print('x' * 600_000)"] * 30))
    process = cli.start("batch", "jobs.jsonl", "--jobs", "1", "--audit", "audit.jsonl")
    cli.wait_for("audit.jsonl", '"run.end"', times=2)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.5)
    assert runs_started(cli) == 2
    assert len(results(process.communicate()[0])) == 30


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (b'{"id": "x", "code": ', "invalid JSON"),
        (b"[1, 2]", "one JSON object"),
        (b"[" * 100_000, "nested deeper"),
        (b'{"id": "x", "code": "caf\xe9"}', "UTF-8"),
        (b'{"id": "x", "code": "1", "code": "2"}', "appears twice"),
        (b'{"code": "1"}', 'no "id"'),
        (b'{"id": [], "code": "1"}', '"id" must be'),
        (b'{"id": 0, "code": "1"}', "duplicate of line 1"),
        (b'{"id": "x"}', 'no "code"'),
        (b'{"id": "x", "code": 1}', '"code" must be a string'),
        (b'{"id": "x", "code": "1", "language": "cobol"}', "cobol"),
        (b'{"id": "x", "code": "1", "language": "shell"}', "cannot run shell"),
        (b'{"id": "x", "code": "1", "inputs": []}', '"inputs" must be'),
        (b'{"id": "x", "code": "1", "timeout": true}', '"timeout"'),
        (b'{"id": "x", "code": "1", "timeout": 0}', "timeout"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_fails_alone_with_its_number(cli, line, said):
    first, last = numbered("1", "2").encode().splitlines()
    done = cli("batch", "-", "--tier", "wasm", input=b"\n".join([first, b"  ", line, last]))
    assert (done.returncode, column(done.stdout, "status")) == (1, ["ok", "invalid", "ok"])
    message = results(done.stdout)[1]["error"]["message"]
    assert message.startswith("line 3: ")
    assert said in message
    assert b"line 3: " in done.stderr


def test_an_endless_line_is_skipped_without_being_held(cli):
    with open(cli.folder / "jobs.jsonl", "wb") as jobs:
        jobs.write(b"{}")
        jobs.seek(129 << 20)
        jobs.write(b"\n" + numbered("1").encode())
    done = cli("batch", "jobs.jsonl")
    assert column(done.stdout, "status") == ["invalid", "ok"]
    assert b"longer than 128MiB" in done.stderr


def test_an_unknown_key_is_pointed_out_once(cli):
    jobs = lines(*({"id": number, "code": "1", "timout": 1} for number in range(3)))
    done = cli("batch", "-", input=jobs.encode())
    assert (done.returncode, done.stderr.count(b'"timout" has no effect')) == (0, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_job_lists_are_read_however_they_were_saved(cli, encoding, line_end):
    # In UTF-16 these characters hold the bytes of line ends.
    text = "é\u0a0d\u0d0a\u0100🙂" * 20_000
    jobs = numbered(f"'{text}'", "2") + "\n"
    done = cli("batch", "-", input=jobs.replace("\n", line_end).encode(encoding))
    assert (column(done.stdout, "line"), column(done.stdout, "value")) == ([1, 2], [text, 2])


def test_json_makes_the_summary_json(cli):
    cli.write("jobs.jsonl", numbered("1", "1 / 0"))
    summary = json.loads(cli(*RESUMABLE, "--json").stdout)
    del summary["wall_ms"]
    assert summary == {"jobs": 2, "statuses": {"ok": 1, "error": 1}, "resumed": 0, "complete": True}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_job_is_no_verdict_and_runs_again(cli, stop):
    cli.write("jobs.jsonl", numbered("1", "2", HELD, "4"))
    cli.write("gate/closed", "")
    command = [*RESUMABLE, "--mount", "gate:/gate", "--jobs", "1"]
    process = cli.start(*command)
    cli.wait_for("audit.jsonl", '"run.start"', times=3)
    cli.wait_for("out.jsonl", "\n", times=2)
    process.send_signal(stop)
    assert process.wait() in (128 + stop, -signal.SIGKILL)
    assert column(cli.read("out.jsonl"), "id") == [0, 1]

    cli.write("gate/open", "")
    assert cli(*command).returncode == 0
    assert column(cli.read("out.jsonl"), "id") == [0, 1, 2, 3]
    assert runs_started(cli) == 5


def test_a_job_whose_worker_was_killed_runs_again(cli):
    cli.write("jobs.jsonl", numbered(HELD))
    cli.write("gate/closed", "")
    command = [*RESUMABLE, "--mount", "gate:/gate"]
    process = cli.start(*command)
    cli.wait_for("audit.jsonl", '"run.start"')
    os.kill(only_child(process.pid), signal.SIGKILL)
    assert process.wait() == 1
    cli.write("gate/open", "")
    assert cli(*command).returncode == 0
    assert column(cli.read("out.jsonl"), "status") == ["killed", "ok"]


@pytest.mark.parametrize(("kept", "repeated"), [(1, 1), (9, 1), (120, 1), (-2, 1), (-1, 0)])
def test_a_line_that_was_cut_short_is_repaired(cli, kept, repeated):
    cli.write("jobs.jsonl", numbered("1", "2"))
    cli(*RESUMABLE)
    first, second = cli.read("out.jsonl").splitlines(keepends=True)
    cli.write("out.jsonl", first + second[:kept])
    cli.write("jobs.jsonl", numbered("1", "2", "3"))
    assert cli(*RESUMABLE).returncode == 0
    assert column(cli.read("out.jsonl"), "value") == [1, 2, 3]
    assert runs_started(cli) == 3 + repeated


def test_a_full_disk_stops_the_batch_and_loses_nothing(cli):
    cli.write("jobs.jsonl", numbered(*["print('x' * 1000)"] * 10))
    command = ["batch", "jobs.jsonl", "--out", "out.jsonl"]
    # The limit comes after the start, so that it does not apply to the worker's own memory files.
    process = cli.start("batch", "-", *command[2:], stdin=subprocess.PIPE)
    first, rest = cli.read("jobs.jsonl").encode().split(b"\n", 1)
    os.write(process.stdin.fileno(), first + b"\n")
    cli.wait_for("out.jsonl", "\n")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (5000, 5000))
    assert b"cannot write the output" in process.communicate(rest)[1]
    assert process.returncode == 125
    assert cli(*command).returncode == 0
    assert column(cli.read("out.jsonl"), "id") == list(range(10))


def test_a_finished_batch_repeats_nothing_and_keeps_its_exit_code(cli):
    shell = lines({"id": "s", "language": "shell", "code": "ls"})
    cli.write("jobs.jsonl", numbered("1", "1 / 0") + "not json\n" + shell)
    cli(*RESUMABLE, "--tier", "wasm")
    before = cli.read("out.jsonl")
    again = cli(*RESUMABLE, "--tier", "wasm")
    assert (again.returncode, cli.read("out.jsonl"), runs_started(cli)) == (1, before, 2)
    assert b"1 ok, 1 error, 2 invalid (4 done earlier)" in again.stderr


def test_a_changed_job_runs_again_and_a_moved_one_does_not(cli):
    cli.write("jobs.jsonl", numbered("1", "1 / 0"))
    cli(*RESUMABLE)
    cli.write("jobs.jsonl", "\n" + numbered("1", "2"))
    assert cli(*RESUMABLE).returncode == 0
    assert column(cli.read("out.jsonl"), "value") == [1, None, 2]


def test_results_that_another_program_rewrote_still_count(cli):
    cli.write("jobs.jsonl", numbered("1", "1 / 0"))
    cli(*RESUMABLE)
    passed = [result for result in results(cli.read("out.jsonl")) if result["ok"]]
    cli.write("out.jsonl", "".join(json.dumps(each, sort_keys=True) + "\n" for each in passed))
    cli(*RESUMABLE)
    assert runs_started(cli) == 3


@pytest.mark.parametrize(
    "content",
    [b"notes", b"notes\n", b'{"id":1,"code":"1"}', b'{"id":1,"status":"ok"}\n', b"\0\1\2", b"  "],
)
def test_a_file_that_is_not_our_output_is_left_alone(cli, content):
    cli.write("jobs.jsonl", numbered("1"))
    out = cli.write("out.jsonl", content)
    done = cli(*RESUMABLE)
    assert (done.returncode, out.read_bytes()) == (125, content)
    assert b"line 1 is not a result" in done.stderr


def test_the_audit_log_cannot_be_the_output(cli):
    cli.write("jobs.jsonl", numbered("1"))
    done = cli("batch", "jobs.jsonl", "--out", "both.jsonl", "--audit", "both.jsonl")
    assert (done.returncode, cli.read("both.jsonl")) == (125, "")
    assert b"audit log" in done.stderr


def test_two_batches_cannot_share_an_output(cli):
    cli.write("jobs.jsonl", numbered("import time; time.sleep(1000)"))
    cli.start(*RESUMABLE)
    cli.wait_for("audit.jsonl", '"run.start"')
    done = cli(*RESUMABLE)
    assert done.returncode == 125
    assert b"another batch" in done.stderr


def test_our_own_failure_is_not_recorded_as_a_job_s(cli):
    cli.write("jobs.jsonl", numbered("chatter()", "crash()", "3"))
    done = cli(*RESUMABLE, "--tools", "tools.py", "--jobs", "1")
    assert (done.returncode, column(cli.read("out.jsonl"), "id")) == (125, [0])
