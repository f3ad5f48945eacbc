"""Network policies on the command line. No connection is ever allowed here."""

import hashlib
import json
import shutil
import socket
from pathlib import Path

import pytest

VERSION_1 = Path(__file__).parent / "fixtures" / "network_v1.toml"
PIP_CONF = """[global]
index-url = https://bob:canary-password@mirror.example.test/simple
[install]
extra-index-url = http://10.1.2.3:8081/extra
"""


@pytest.fixture
def cli(cli):
    """With none of this machine's own mirrors, logins or proxies."""
    for name in list(cli.environment):
        if name.lower().startswith(("pip_", "npm_", "apt_")) or name.lower().endswith("_proxy"):
            del cli.environment[name]
    cli.environment["PIP_CONFIG_FILE"] = "/dev/null"
    cli.environment["NPM_CONFIG_USERCONFIG"] = str(cli.write("user.npmrc", ""))
    cli.environment["NPM_CONFIG_GLOBALCONFIG"] = str(cli.write("global.npmrc", ""))
    return cli


def check(cli, text):
    cli.write("policy.toml", text)
    done = cli("policy", "check", "policy.toml", "--json")
    assert done.returncode == 0, done.stderr
    assert b"canary" not in done.stdout + done.stderr
    return json.loads(done.stdout)


def write_log(cli, records):
    lines, prev = [], "0" * 64
    for seq, record in enumerate(records, 1):
        start = {"version": 1, "seq": seq, "time": "now", "sandbox": "box"}
        lines.append(json.dumps({**start, **record, "prev": prev}))
        prev = hashlib.sha256(lines[-1].encode()).hexdigest()
    cli.write("log", "\n".join(lines) + "\n")


def network_of(cli, preset):
    report = check(cli, f"network.allow = ['{preset}']")
    assert report["warnings"] == []
    network = report["policy"]["network"]
    return [entry["host"] for entry in network["allow"]], network["variables"]


def test_check_explains_the_network_without_its_secrets(cli):
    cli.environment["API_TOKEN"] = "canary-token"
    cli.environment["SALES_DSN"] = "postgresql://canary:canary-password@canary.test/canary"
    [warning] = check(cli, VERSION_1.read_text())["warnings"]
    assert "the upstream proxy looks names up" in warning
    text = cli("policy", "check", "policy.toml").stdout.decode()
    assert "canary" not in text
    for line in (
        "api.example.com, ports 80 and 443",
        "203.0.113.0/24:8000-8010",
        "Only the paths /repos/acme/**",
        "At most 1MiB sent",
        "proxy.example.com:3128",
        "sales, as $DATABASE_URL_SALES",
    ):
        assert line in text


def test_a_missing_secret_is_a_warning_to_check_and_stops_a_run(cli):
    assert "the secret API_TOKEN is missing" in check(cli, VERSION_1.read_text())["warnings"][0]
    done = cli("run", "--policy", "policy.toml", "-c", "print('ran')")
    assert (done.returncode, done.stdout) == (125, b"")
    assert b"the secret API_TOKEN is missing" in done.stderr


def test_check_warns_of_rules_that_would_surprise(cli):
    rules = "rules = [{host = 'a.test', paths = '/a'}, {host = 'a.test', paths = '/b'}]"
    first, second = check(cli, f"[network]\nallow = 'localhost:81'\n{rules}")["warnings"]
    assert '"127.0.0.1:81"' in first
    assert "must pass both" in second
    assert check(cli, "network.allow = ['localhost:81', '127.0.0.1:81']")["warnings"] == []


RULE = "network.rules = [{host = 'wiki.test', methods = 'GET'}]\n"
PROXY = "network.proxy = 'http://proxy.test:3128'\n"
DATABASE = "databases.d.url = 'postgresql://reader@db.test/d'\n"


@pytest.mark.parametrize(
    ("both", "odd", "plain", "words"),
    [
        (RULE, "network.allow = '10.0.0.1:443'", "network.internal = '10.0.0.1:443'", "not hold"),
        (PROXY, "network.allow = '*.a.test'", "network.allow = 'a.test'", "looks names up"),
        ("", "network.allow = '127.0.0.1:*'", "network.allow = '127.0.0.1:1-64'", "many ports"),
        (DATABASE, "tiers = ['wasm']", "tiers = ['process']", "cannot reach databases"),
    ],
)
def test_check_warns_of_grants_that_do_more_or_less_than_they_seem(cli, both, odd, plain, words):
    [warning] = check(cli, both + odd)["warnings"]
    assert words in warning
    assert check(cli, both + plain)["warnings"] == []


@pytest.mark.parametrize("entry", ["wiki.test:443", "10.0.0.1", "203.0.113.7"])
def test_internal_takes_only_addresses_with_ports(cli, entry):
    done = cli("policy", "check", cli.write("p.toml", f"network.internal = '{entry}'"))
    assert done.returncode != 0
    assert b"p.toml:1: network.internal" in done.stderr
    assert b"port" in done.stderr


def test_pypi_follows_pips_settings(cli):
    cli.environment["PIP_CONFIG_FILE"] = str(cli.write("pip.conf", PIP_CONF))
    cli.write("pip.py", "open('imported', 'w')")
    hosts, variables = network_of(cli, "pypi")
    assert {"mirror.example.test:443", "10.1.2.3:8081"} <= set(hosts)
    assert variables["PIP_INDEX_URL"] == "https://mirror.example.test/simple"
    assert not (cli.folder / "imported").exists()


def test_pypi_has_pips_default_index_and_its_download_host(cli):
    (index, downloads), variables = network_of(cli, "pypi")
    assert variables["PIP_INDEX_URL"].startswith(f"https://{index.removesuffix(':443')}/")
    assert downloads.endswith(":443")


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_npm_follows_the_users_settings_and_not_the_projects(cli):
    cli.write(
        "user.npmrc",
        "registry=https://bob:canary-password@mirror.example.test/\n"
        "@acme:registry=https://acme.example.test/\n//acme.example.test/:_authToken=canary-token\n",
    )
    cli.write("package.json", "{}")
    cli.write(".npmrc", "@left:registry=https://left-by-a-guest.example.test/")
    hosts, variables = network_of(cli, "npm")
    assert hosts == ["acme.example.test:443", "mirror.example.test:443"]
    assert variables["npm_config_registry"] == "https://mirror.example.test/"


@pytest.mark.skipif(not shutil.which("apt-get"), reason="apt is not installed")
def test_apt_follows_its_sources(cli):
    sources = cli.write("a.list", "deb http://bob:canary@apt.example.test:81/debian stable main\n")
    settings = f'Dir::Etc::sourcelist "{sources}";\nDir::Etc::sourceparts "-";\n'
    cli.environment["APT_CONFIG"] = str(cli.write("apt.conf", settings))
    assert network_of(cli, "apt")[0] == ["apt.example.test:81"]


def test_a_preset_without_its_client_says_so(cli):
    cli.environment["PATH"] = str(cli.folder)
    done = cli("run", "--allow", "npm", "-c", "1")
    assert done.returncode == 125
    assert b"npm was not found" in done.stderr


def test_suggest_proposes_what_check_accepts(cli):
    denial = {"event": "denied", "kind": "network", "rule": "network.allow"}
    write_log(
        cli, [{**denial, "target": host} for host in ("b.test:81", "a.test:443", "b.test:81")]
    )
    proposal = cli("policy", "suggest", "log").stdout
    allowed = [entry["host"] for entry in check(cli, proposal)["policy"]["network"]["allow"]]
    assert allowed == ["a.test:443", "b.test:81"]
    report = json.loads(cli("policy", "suggest", "log", "--json").stdout)
    assert (report["denials"], report["policy"]["network"]) == (3, {"allow": allowed})


def test_suggest_flags_an_internal_address_that_a_guest_asked_for(cli):
    with socket.create_server(("127.0.0.1", 0)) as server:
        target = f"127.0.0.1:{server.getsockname()[1]}"
        done = cli("run", "--audit", "log", "-l", "js", "-c", f"await fetch('http://{target}/')")
    assert done.returncode == 126
    proposal = cli("policy", "suggest", "log").stdout.decode()
    assert f'# INTERNAL: "{target}" is a loopback address' in proposal
    assert check(cli, proposal)["policy"]["network"] is None


def test_audit_show_prints_requests_and_statements(cli):
    request = {"event": "network", "action": "request", "host": "a.test", "path": "/x"}
    statement = {"event": "query", "database": "sales", "sql": "select 1\nfrom \x1b[2Jt"}
    write_log(cli, [request, statement])
    assert cli("audit", "show", "log").stdout.decode().splitlines() == [
        "now box network action=request host=a.test path=/x",
        "now box query database=sales",
        "    | select 1",
        r"    | from \x1b[2Jt",
    ]


def test_suggest_trusts_no_broken_log(cli):
    cli("run", "--audit", "log", "-c", "1")
    assert check(cli, cli("policy", "suggest", "log").stdout)["policy"]["network"] is None
    cli.write("log", cli.read("log").replace("python", "pythoN", 1))
    done = cli("policy", "suggest", "log")
    assert (done.returncode, done.stdout) == (1, b"")
    assert cli("policy", "suggest", "missing").returncode == 125
