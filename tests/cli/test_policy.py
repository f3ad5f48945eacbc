import json
import re
from pathlib import Path

import pytest

VERSION_1 = (Path(__file__).parent / "fixtures" / "policy_v1.toml").read_text(encoding="utf-8")


def check(cli, content, *options, name="policy.toml"):
    cli.write(name, content)
    return cli("policy", "check", name, *options)


def test_explains_a_policy(cli):
    done = check(cli, VERSION_1)
    assert (done.returncode, done.stderr) == (0, b"")
    for line in ("timeout    20s", "amount must be > 0 and <= 1000", "Tools (others are denied)"):
        assert line in done.stdout.decode()


def test_a_version_1_policy_keeps_its_meaning(cli):
    report = json.loads(check(cli, VERSION_1, "--json").stdout)
    assert (report["ok"], report["warnings"]) == (True, [])
    policy = report["policy"]
    assert policy["limits"] == {
        "timeout": 20,
        "memory": 256 * 2**20,
        "cpus": 0.5,
        "processes": 64,
        "disk": 100 * 10**6,
        "output": 64 * 2**10,
        "approval": 120,
    }
    assert list(policy["tools"]) == ["pay", "github.*", "search"]
    assert policy["mounts"] == [{"host": str(cli.folder), "guest": "/data", "write": False}]
    assert policy["variables"] == {"TZ": "Europe/Paris"}
    assert policy["audit"] == str(cli.folder / "audit.jsonl")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_reads_a_policy_as_windows_saves_it(cli, encoding):
    expected = check(cli, VERSION_1).stdout
    assert check(cli, VERSION_1.replace("\n", "\r\n").encode(encoding)).stdout == expected


def test_paths_start_at_the_policys_folder(cli):
    done = check(cli, 'audit.path = "log"', "--json", name="inner/policy.toml")
    assert json.loads(done.stdout)["policy"]["audit"] == str(cli.folder / "inner" / "log")


@pytest.mark.parametrize(
    ("name", "content"),
    [("p.toml", "[limits]\ntimout = 5"), ("p.json", '{"limits": {\n"timout": 5}}')],
)
def test_a_mistake_gets_its_line_and_the_nearest_spelling(cli, name, content):
    expected = f'{name}:2: limits.timout: unknown key; did you mean "timeout"?'
    done = check(cli, content, name=name)
    assert (done.returncode, done.stdout) == (1, b"")
    assert expected in done.stderr.decode()
    report = json.loads(check(cli, content, "--json", name=name).stdout)
    assert (report["ok"], report["error"]["code"]) == (False, "policy")
    assert report["error"]["message"].endswith(expected)


@pytest.mark.parametrize(("path", "cause"), [("absent", b"No such file"), (".", b"Is a directory")])
def test_an_unreadable_file_is_no_valid_policy(cli, path, cause):
    done = cli("policy", "check", path)
    assert done.returncode == 1
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("", "the file is empty"),
        ('mounts = [{ host = "absent", guest = "/data" }]', "absent: No such file"),
        ('audit.path = "absent/log"', "the audit log's folder"),
    ],
)
def test_warns_of_what_is_valid_but_hardly_meant(cli, content, warning):
    done = check(cli, content)
    assert done.returncode == 0
    assert re.search(f"^Warning: .*{warning}", done.stdout.decode(), re.MULTILINE)
