import hashlib
import json
from pathlib import Path

import pytest

VERSION_1 = (Path(__file__).parent / "fixtures" / "audit_v1.jsonl").read_bytes()
HEAD = "64dcfa76b3ba85714f3553f09f6a9c9e7161757a000505e37cb8e5cf0e275c4b"


def verify(cli, *options):
    done = cli("audit", "verify", "log", "--json", *options)
    report = json.loads(done.stdout)
    assert (done.returncode == 0) == report["ok"]
    return report


def run(cli, code):
    assert cli("run", "--audit", "log", "-l", "js", "-c", code).returncode == 0


def test_a_version_1_log_verifies_and_can_be_continued(cli):
    cli.write("log", VERSION_1)
    assert verify(cli) == {"ok": True, "records": 18, "head": HEAD, "torn_lines": 1}
    assert f"Head: {HEAD}" in cli("audit", "verify", "log").stdout.decode()
    run(cli, "1")
    report = verify(cli, "--head", HEAD.upper())
    assert (report["ok"], report["given_head_seq"], report["records"]) == (True, 18, 22)


def test_names_the_first_bad_record(cli):
    cli.write("log", VERSION_1.replace(b'"amount":50}', b'"amount":5}'))
    for command in ("verify", "show"):
        done = cli("audit", command, "log")
        assert done.returncode == 1
        assert b"Broken at line 4: its prev is not the hash of line 3" in done.stdout
    assert (verify(cli)["line"], verify(cli)["records"]) == (4, 3)


def test_only_a_kept_head_exposes_a_rewritten_log(cli):
    run(cli, "'original'")
    head = verify(cli)["head"]
    previous, lines = "0" * 64, []
    for line in cli.read("log").replace("original", "forged").splitlines():
        lines.append(json.dumps({**json.loads(line), "prev": previous}))
        previous = hashlib.sha256(lines[-1].encode()).hexdigest()
    cli.write("log", "\n".join(lines) + "\n")
    assert verify(cli)["head"] == previous
    assert "shortened or rewritten" in verify(cli, "--head", head)["error"]["message"]


def test_several_processes_share_one_chain(cli):
    cli.write("jobs", "".join(f'{{"id":{n},"language":"js","code":"1"}}\n' for n in range(25)))
    writers = [cli.start("batch", "jobs", "--audit", "log") for _ in range(4)]
    for writer in writers:
        writer.communicate()
        assert writer.returncode == 0
    assert (verify(cli)["ok"], verify(cli)["records"]) == (True, 4 * 25 * 4)

    previous = "0" * 64
    for line in (cli.folder / "log").read_bytes().splitlines():
        assert json.loads(line)["prev"] == previous
        previous = hashlib.sha256(line).hexdigest()


def test_goes_on_after_a_crash_in_mid_line(cli):
    run(cli, "1")
    torn = cli.read("log")[:-40]
    cli.write("log", torn)
    assert (verify(cli)["ok"], verify(cli)["torn_lines"]) == (True, 1)
    run(cli, "2")
    assert cli.read("log").startswith(torn)
    assert (verify(cli)["ok"], verify(cli)["records"]) == (True, 3 + 1 + 4)
    assert b"!! Line 4 is torn." in cli("audit", "show", "log").stdout


def test_nothing_runs_with_another_file_as_its_log(cli):
    cli.write("log", "my notes\n")
    done = cli("run", "--audit", "log", "-c", "print('ran')")
    assert (done.returncode, done.stdout, cli.read("log")) == (125, b"", "my notes\n")
    assert b"cannot be continued" in done.stderr


def test_shows_a_timeline_or_the_records(cli):
    cli.write("log", VERSION_1)
    text = cli("audit", "show", "log").stdout.decode()
    assert "run.start run=1 language=python\n    | pay('bob', 50)\n" in text
    assert 'tool.call run=1 call=1 tool=pay arguments={"to":"bob","amount":50}\n' in text
    lines = cli("audit", "show", "log", "--json").stdout.splitlines()
    assert [json.loads(line)["seq"] for line in lines] == list(range(1, 19))


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_guests_text_cannot_drive_the_terminal(cli, options):
    controls = "\x1b\x07\x9b\u202e"
    run(cli, f"await fs.writeFile('a{controls}\\nforged', '')")
    text = cli("audit", "show", "log", *options).stdout.decode()
    assert text.count("forged") == 2
    assert not set(text) & set(controls)
    assert "\nforged" not in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["verify", "absent"], b"No such file"),
        (["show", "."], b"Is a directory"),
        (["verify", "log", "--head", ""], b"64 hexadecimal digits"),
    ],
)
def test_its_own_failure_differs_from_a_broken_chain(cli, arguments, cause):
    cli.write("log", VERSION_1)
    done = cli("audit", *arguments)
    assert done.returncode == 125
    assert cause in done.stderr
