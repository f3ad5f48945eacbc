"""`stockade scan` as a command: its outputs, its exit codes, and the files that users have."""

import json
import os

import pytest

AGENT = 'reply = llm.invoke("sum")\nexec(reply)\n'
MIXED = 'import os\nos.system("ls")\neval(text)\n'


def scan(cli, *arguments):
    done = cli("scan", "--json", *arguments)
    assert done.stderr == b""
    return done.returncode, json.loads(done.stdout)


def places(report):
    return [(one["path"], one["line"]) for one in report["findings"]]


def reasons(notes):
    return {note["path"]: note["reason"] for note in notes}


def notebook(*cells, language="python"):
    listed = [
        {"cell_type": "markdown" if text.startswith("# ") else "code"}
        | {"source": text.splitlines(keepends=True)}
        for text in cells
    ]
    metadata = {"kernelspec": {"language": language}}
    return json.dumps({"cells": listed, "metadata": metadata, "nbformat": 4}, indent=1)


@pytest.fixture(autouse=True)
def empty_folder(cli):
    (cli.folder / "tools.py").unlink()


def test_a_finding_has_its_place_its_source_and_a_replacement(cli):
    cli.write("app/agent.py", AGENT)
    cli.write("a.py", MIXED)
    done = cli("scan")
    assert done.returncode == 1
    assert done.stdout.decode().splitlines() == [
        "app/agent.py:2: high: exec runs a model's output as Python (from llm.invoke(), line 1)",
        "    exec(reply)",
        "    use stockade.run(code), or stockade.Sandbox() to keep variables between runs",
        "",
        "a.py:3: medium: eval runs text that is not constant as Python",
        "    eval(text)",
        "    use stockade.run(code), or stockade.Sandbox() to keep variables between runs",
        "",
        "2 files scanned: 1 high, 1 medium, 1 low (--all lists the low ones)",
    ]


@pytest.mark.parametrize(
    ("files", "options", "code"),
    [
        ([MIXED], [], 0),
        ([MIXED], ["--fail-on", "medium"], 1),
        (["eval('1')"], ["--fail-on", "low"], 1),
        ([MIXED, "def ("], [], 2),
        ([AGENT, "def ("], [], 1),
        ([AGENT, "def ("], ["--fail-on", "never"], 0),
    ],
)
def test_the_exit_code(cli, files, options, code):
    for number, text in enumerate(files):
        cli.write(f"{number}.py", text)
    exit_code, report = scan(cli, *options)
    assert (exit_code, report["ok"]) == (code, code == 0)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["missing"], "No such file"),
        ([""], "No such file"),
        (["docs"], "has no Python files"),
        (["pipe"], "neither a regular file nor a folder"),
        (["--fail-on", "grave"], "high, medium, low or never"),
        (["--sarif", "missing/out.sarif"], "cannot write SARIF"),
        (["--sarif", "agent.py"], "is source code"),
    ],
)
def test_bad_input_exits_125_and_names_the_cause(cli, arguments, said):
    cli.write("agent.py", AGENT)
    cli.write("docs/index.md", "text")
    os.mkfifo(cli.folder / "pipe")
    done = cli("scan", "--json", *arguments)
    assert done.returncode == 125
    assert said in json.loads(done.stdout)["error"]["message"]
    assert cli.read("agent.py") == AGENT


def test_help_names_the_options(cli):
    shown = cli("scan", "--help").stdout
    assert [word for word in (b"--json", b"--sarif", b"--fail-on") if word not in shown] == []


def test_what_is_scanned_is_not_run(cli):
    cli.write("ast.py", "raise SystemExit(7)\n")
    cli.write("loop.py", "import ast\nwhile True:\n    eval(text)\n")
    code, report = scan(cli)
    assert (code, places(report), report["unscanned"]) == (0, [("loop.py", 3)], [])


def test_files_as_editors_save_them(cli):
    saved = {
        "bom.py": b"\xef\xbb\xbf#\n" + AGENT.encode(),
        "crlf.PY": f"#\n{AGENT}".replace("\n", "\r\n"),
        "cr.pyw": f"#\n{AGENT}".replace("\n", "\r"),
        "feed.py": f"\f# \u2028\n{AGENT}",
        "latin.py": f"# coding: latin-1\n{AGENT}é = 1\n".encode("latin-1"),
        "russian.py": f"# coding: cp1251\n{AGENT}ж = 1\n".encode("cp1251"),
        "japanese.py": f"# coding: shift_jis\n{AGENT}表 = 1\n".encode("shift_jis"),
        "script": f"#!/usr/bin/env python3\n{AGENT}",
    }
    for name, content in saved.items():
        cli.write(name, content)
    cli.write("empty.py", "")
    cli.write("notes", AGENT)
    _, report = scan(cli)
    assert (places(report), report["unscanned"]) == ([(name, 3) for name in sorted(saved)], [])
    assert {one["code"] for one in report["findings"]} == {"exec(reply)"}


def test_a_file_that_cannot_be_scanned_is_reported_and_the_scan_goes_on(cli):
    broken = {
        "binary.py": (b"x = 1\0", "null bytes"),
        "cookie.py": ("# coding: nonsense\n", "cannot be decoded"),
        "deep.py": ("x = " + "-" * 100_000 + "1", "nested too deeply"),
        "huge.py": ("#" * (8 << 20) + "\n", "larger than 8 MiB"),
        "latin.py": (b"\n\nx = '\xe9'", "cannot be decoded"),
        "list.ipynb": ("[]", 'no list of "cells"'),
        "merge.ipynb": ("<<<<<<< HEAD", "is not JSON"),
        "python2.py": ("\nprint 'hello'\n", "line 2 is not Python 3"),
    }
    for name, (content, _) in broken.items():
        cli.write(name, content)
    os.mkfifo(cli.folder / "pipe.py")
    cli.write("z.py", AGENT)
    _, report = scan(cli)
    said = reasons(report["unscanned"])
    assert (places(report), report["scanned"]) == ([("z.py", 2)], 1)
    assert said.pop("pipe.py") == "is no regular file"
    assert said.keys() == broken.keys()
    assert {name: text for name, text in said.items() if broken[name][1] not in text} == {}


def test_installed_packages_links_and_exclusions_are_skipped_and_named(cli):
    (cli.folder / "env/lib/site-packages").mkdir(parents=True)
    for name in (".git/hook", "env/lib/site-packages/kit/run", "tests/test", "src/a", "src/a_pb2"):
        cli.write(f"{name}.py", AGENT)
    cli.write("env/pyvenv.cfg", "")
    (cli.folder / "loop").symlink_to(".")
    (cli.folder / "broken.py").symlink_to("nowhere")
    (cli.folder / "link.py").symlink_to("src/a.py")
    _, report = scan(cli, "--exclude", "./tests/", "--exclude", "*_pb2.py")
    assert places(report) == [("src/a.py", 2)]
    assert reasons(report["skipped"]) == {
        "env": "installed packages",
        **dict.fromkeys(["loop", "broken.py", "link.py"], "a symbolic link"),
        **dict.fromkeys(["tests", "src/a_pb2.py"], "excluded"),
    }
    inside = "env/lib/site-packages/kit"
    assert places(scan(cli, inside)[1]) == [(f"{inside}/run.py", 2)]
    assert places(scan(cli, "link.py")[1]) == [("link.py", 2)]


def test_a_notebook_s_cells_share_names_and_may_hold_magics(cli):
    cells = [
        "# A title\nexec(prose)",
        "%load_ext autoreload\n!pip install \\\n  openai\nimport os\nreply = llm.invoke('x')\nos?",
        "%%time\nif reply:\n    !echo don't {reply}\n    listing = !ls $HOME",
        "%%bash\neval $(date)",
        "some prose, by mistake",
        'text = """\n!not a command\n"""\nrest = (7\n% 2)\n%time os.system(reply)',
        "%%sql\nselect eval(x)",
        "pip install openai",
    ]
    cli.write("book.ipynb", notebook(*cells))
    cli.write("r.ipynb", notebook("eval(x)", language="R"))
    _, report = scan(cli, "--all")
    assert [(one["cell"], one["line"], one["level"]) for one in report["findings"]] == [
        (3, 3, "high"),
        (6, 6, "high"),
        (2, 2, "low"),
        (3, 4, "low"),
        (4, 1, "low"),
    ]
    assert reasons(report["unscanned"])["book.ipynb"].startswith("cell 5: line 1 is not Python 3")
    assert reasons(report["skipped"]) == {"r.ipynb": "a notebook in R"}
    first = cli("scan", "book.ipynb").stdout.decode().splitlines()[0]
    assert first.startswith("book.ipynb:cell 3:3: high: ")
    assert first.endswith("(from llm.invoke(), cell 2, line 5)")


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_names_and_code_cannot_drive_the_terminal(cli, options):
    cli.write(os.fsdecode(b"\x1b[2J\n\xff.py"), "eval(text)  # \x1b]0;title\x07 \x9b \u202e\n")
    cli.write("\x1b[1m.py", "def (")
    cli.write("half.ipynb", notebook("'\ud800'"))
    shown = cli("scan", *options).stdout.decode()
    assert "]0;title" in shown
    assert "half.ipynb" in shown
    assert [character for character in "\x1b\x07\x9b\u202e" if character in shown] == []
    assert "[2J\n" not in shown


def test_sarif_has_the_findings_and_what_was_not_scanned(cli):
    cli.write("my app/é#.py", AGENT)
    cli.write("book.ipynb", notebook("# eval(text)", "x = 1\neval(text)"))
    cli.write("old.py", "print 1")
    assert cli("scan", cli.folder, "--sarif", "out.sarif").returncode == 1
    log = json.loads(cli.read("out.sarif"))
    (run,) = log["runs"]

    def place(locations):
        physical = locations[0]["physicalLocation"]
        return physical["artifactLocation"]["uri"], physical.get("region", {}).get("startLine")

    traced, in_cell = run["results"]
    assert log["version"] == "2.1.0"
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == [traced["ruleId"]]
    assert (traced["level"], in_cell["level"]) == ("error", "warning")
    assert place(traced["locations"]) == ("my%20app/%C3%A9%23.py", 2)
    assert place(traced["relatedLocations"]) == ("my%20app/%C3%A9%23.py", 1)
    assert in_cell["message"]["text"].startswith("Cell 2, line 2: ")
    name, line = place(in_cell["locations"])
    assert cli.read(name).splitlines()[line - 1].strip() == '"eval(text)"'
    (note,) = run["invocations"][0]["toolExecutionNotifications"]
    assert place(note["locations"]) == ("old.py", None)
