"""The policies for tools, files and the environment. Each is checked, and then put to work."""

import json

import pytest

from tests.manual.blocks import replaced, shown
from tests.runtimes import roots

needs_linux = pytest.mark.tiers("process", reason="it needs Linux programs")

SYSTEM = "open('/etc/os-release').read()"


@pytest.fixture
def wheels(reader):
    """Each has what the runner adapts as it is imported."""
    reader.wheel(
        "pandas", "2.2", {"pandas/__init__.py": "VERSION = '2.2'\ndef set_option(*_): ..."}
    )
    reader.wheel("matplotlib", files={"matplotlib/pyplot.py": "def show(): ..."})


def adopt_with_image(reader, block):
    """Checks it as written, and then names a local root in place of the registry's image."""
    reader.adopt(block.text)
    reader.adopt(replaced(block.text, "python:3.12-slim", roots.python()))


def test_the_first_policy(reader):
    reader.save("data/file", "")
    reader.save(
        "tools.py", "from tests.manual.stand_ins import *\nTOOLS = [get_weather, transfer_money]"
    )
    assert reader.adopt(shown("policy.md", "version = 1").text)["limits"]["timeout"] == 10
    rule = "tools.transfer_money"
    reader.expect(
        *[("get_weather('Paris')", "ok")] * 10,
        ("get_weather('Paris')", "tools.get_weather.rate"),
        ("transfer_money('bob', 1)", f"{rule}.arguments.to"),
        ("transfer_money('acct_1', 1001)", f"{rule}.arguments.amount"),
        ("transfer_money('acct_1', 1, 'GBP')", f"{rule}.arguments.currency"),
        ("transfer_money('acct_1', 501)", f"{rule}.approval"),
        *[("transfer_money('acct_1', 500)", "ok")] * 5,
        ("transfer_money('acct_1', 1)", f"{rule}.total.amount"),
        ("fs.readFileSync('/data/file')", "ok"),
    )
    assert '"tool.call"' in reader.load("audit.jsonl")


def test_the_message_for_a_mistake(reader):
    reader.save(
        "policy.toml", replaced(shown("policy.md", "version = 1").text, "timeout", "timout")
    )
    assert shown("policy.md", "unknown key").text in reader("policy", "check", "policy.toml").stderr


def test_globs_and_marks(reader):
    reader.offer("github.list", "github.delete_repo", "read_inbox", "send_email")
    reader.adopt(shown("policy.md", "[tools.read_inbox]").text)
    reader.expect(
        ("github.delete_repo()", 'tools."github.delete_*".max_calls'),
        *[("github.list()", "ok")] * 100,
        ("github.list()", 'tools."github.*".max_calls'),
        ("send_email()", "ok"),
        ("read_inbox()", "ok"),
        ("send_email()", "tools.send_email.unless_marked"),
    )


def test_nested_constraints(reader):
    def search(**changes):
        good = {"options": {"depth": 3}, "filter": {"contains": "name"}, "paths": ["/docs/a"]}
        return f"search({json.dumps(good | changes)})"

    reader.offer("search", "order")
    reader.adopt(shown("policy.md", "[tools.search.arguments]").text)
    rule = "tools.search.arguments"
    reader.expect(
        (search(), "ok"),
        (search(limit="all"), "ok"),
        (search(limit=101), f"{rule}.limit"),
        (search(options={"depth": 4}), f"{rule}.options.depth"),
        (search(filter={"contains": "x"}), f'{rule}."filter.contains"'),
        (search(paths=["/docs/../etc"]), f"{rule}.paths"),
        ("order({lines: [{price: 50, count: 10}]})", "ok"),
        ("order({lines: [{price: 51, count: 10}]})", "tools.order.arguments.lines"),
    )


def test_a_mount(reader):
    reader.save("data/file", "")
    reader.adopt(shown("policy.md", "write = false").text)
    reader.expect(
        ("fs.readFileSync('/data/file')", "ok"),
        ("fs.writeFileSync('/data/file', 'x')", "mounts.write"),
    )


def test_a_read_only_mount_in_a_writable_one(reader):
    reader.save("project/.git/config", "")
    reader.adopt(shown("files.md", "[[mounts]]").text)
    reader.expect(
        ("fs.writeFileSync('new', 'x')", "ok"),
        ("fs.writeFileSync('.git/config', 'x')", "mounts.write"),
    )
    assert (reader.load("project/new"), reader.load("project/.git/config")) == ("x", "")


def test_the_monitors_defaults(reader):
    defaults = reader.adopt("version = 1")
    assert reader.adopt(shown("monitor.md", "[monitor]").text) == defaults
    assert reader.result("6 * 7")["value"] == 42


@needs_linux
def test_listed_packages(reader, wheels):
    reader.adopt(shown("environments.md", "packages =").text)
    assert reader.result("import matplotlib, pandas; pandas.VERSION")["value"] == "2.2"


@needs_linux
def test_preloads(reader, wheels):
    reader.adopt(shown("pools.md", "preload =").text)
    code = "import sys; {'pandas', 'matplotlib.pyplot'} <= {*sys.modules}"
    assert reader.result(code)["value"] is True


@needs_linux
def test_an_image(reader):
    adopt_with_image(reader, shown("environments.md", "image ="))
    assert reader.result(SYSTEM, "--tier", "process")["value"] == "ID=python\n"


@needs_linux
def test_a_whole_environment(reader, wheels):
    adopt_with_image(reader, shown("policy.md", "[environment]"))
    code = f"import os, sys; [{SYSTEM}, sys.modules['pandas'].VERSION, os.environ['TZ']]"
    found = reader.result(code, "--tier", "process")["value"]
    assert found == ["ID=python\n", "2.2", "Europe/Paris"]
    assert '"run.end"' in reader.load("audit.jsonl")
