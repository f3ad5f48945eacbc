"""Real pip, npm and git, against the tests' own index and repository."""

import base64
import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stockade

pytestmark = pytest.mark.tiers("linux", reason="these clients are programs")

PIP = "python -m pip install -q --no-input --disable-pip-version-check --retries 0 --target lib"
NPM = "npm install --no-audit --no-fund --no-update-notifier --fetch-retries 0"
USE_WHEEL = "PYTHONPATH=lib python -c 'import greeting; print(greeting.text)'"
USE_PACKAGE = "node -p 'require(\"greeting\").text'"
PASSWORD = "canary-51e27f3a9c"

needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")


@pytest.fixture
def shell(make_box, authority):
    """Makes a sandbox with these network settings, and returns a way to run commands in it."""

    def make(**network):
        network["certificate_authority"] = str(authority.file)
        box = make_box({"network": network, "limits": {"timeout": "100s"}})
        return lambda command: box.run(command, "shell")

    return make


def output_of(result):
    assert (result.status, result.denials) == ("ok", []), str(result)
    return result.stdout


@needs_npm
@pytest.mark.parametrize("narrowing", [{}, {"methods": ["GET", "POST"]}], ids=["tunnel", "read"])
def test_one_rule_serves_every_client(shell, forge, company_proxy, narrowing):
    company_proxy.routes = {"forge.company.test:443": forge.port}
    url = "https://forge.company.test"
    forge.publish(url)
    run = shell(rules=[{"host": "forge.company.test", **narrowing}], proxy=company_proxy.url)
    for command, expected in {
        f"curl -sS {url}": "hello",
        f"wget -qO- {url}": "hello",
        f"python -c 'import requests; print(requests.get(\"{url}\").text)'": "hello\n",
        f"node -e 'fetch(\"{url}\").then((r) => r.text()).then(console.log)'": "hello\n",
        f"{PIP} --index-url {url}/simple greeting && {USE_WHEEL}": "hi\n",
        f"{NPM} --registry {url}/npm/ greeting >&2 && {USE_PACKAGE}": "hi\n",
        f"git clone -q {url}/git/project.git && cat project/README": "cloned\n",
    }.items():
        assert output_of(run(command)) == expected


def test_the_pypi_preset_follows_the_hosts_pip(shell, forge, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"https://me:{PASSWORD}@{forge.host}/simple")
    run = shell(allow=["pypi"])
    assert output_of(run(f"{PIP} greeting && {USE_WHEEL}")) == "hi\n"
    login = f"Basic {base64.b64encode(f'me:{PASSWORD}'.encode()).decode()}"
    assert [seen.headers["Authorization"] for seen in forge.requests] == [login] * 2
    assert output_of(run("echo $PIP_INDEX_URL")) == f"{forge.url}/simple\n"


def test_the_pypi_preset_allows_download_hosts_and_no_others(
    shell, forge, company_proxy, monkeypatch
):
    hosts = ("index.company.test", "files.company.test", "rival.company.test")
    company_proxy.routes = {f"{host}:443": forge.port for host in hosts}
    monkeypatch.setenv("PIP_INDEX_URL", "https://index.company.test/simple/empty")
    monkeypatch.setenv("PIP_FIND_LINKS", "https://files.company.test/simple/greeting/")
    run = shell(allow=["pypi"], proxy=company_proxy.url)
    assert output_of(run(f"{PIP} greeting && {USE_WHEEL}")) == "hi\n"
    denied = run("git clone https://rival.company.test/git/project.git")
    assert denied.exit_code != 0
    assert {(denial.target, denial.rule) for denial in denied.denials} == {
        ("rival.company.test:443", "network.allow")
    }


@needs_npm
def test_the_npm_preset_follows_the_hosts_npm(shell, forge, tmp_path):
    settings = f"registry={forge.url}/npm/\n//{forge.host}/npm/:_authToken={PASSWORD}\n"
    (tmp_path / "user.npmrc").write_text(settings)
    assert output_of(shell(allow=["npm"])(f"{NPM} greeting >&2 && {USE_PACKAGE}")) == "hi\n"
    assert {seen.headers["Authorization"] for seen in forge.requests} == {f"Bearer {PASSWORD}"}


@needs_npm
def test_a_scopes_registry_outlasts_a_plain_shell(shell, forge, tmp_path):
    (tmp_path / "user.npmrc").write_text(f"registry={forge.url}/a/\n@acme:registry={forge.url}/b/")
    run = shell(allow=["npm"])
    assert output_of(run("sh -c 'npm config get @acme:registry'")) == f"{forge.url}/b/\n"


@pytest.mark.skipif(not shutil.which("apt-get"), reason="apt is not installed")
def test_the_apt_preset_follows_the_hosts_apt(shell, forge, tmp_path, monkeypatch):
    package = b"the package"
    index = "Package: greeting\nVersion: 1\nArchitecture: all\nFilename: g.deb\n"
    index += f"Size: {len(package)}\nSHA256: {hashlib.sha256(package).hexdigest()}\n"
    forge.files["/apt/./Packages"] = ("text/plain", index.encode())
    forge.files["/apt/g.deb"] = ("text/plain", package)
    (tmp_path / "sources.list").write_text(f"deb {forge.url}/apt ./\n")
    settings = f'Dir::Etc "{tmp_path}"; Dir::Etc::sourceparts "/dev/null";'
    (tmp_path / "host.conf").write_text(settings)
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "host.conf"))

    run = shell(allow=["apt"])
    assert "does not have a Release file" in run("apt-get update").stderr
    output_of(run("apt-get update --allow-insecure-repositories"))
    output_of(run("apt-get download --allow-unauthenticated greeting"))
    assert output_of(run("cat greeting_1_all.deb")) == "the package"
    keys = sorted(path.name for path in Path("/etc/apt/trusted.gpg.d").iterdir())
    assert sorted(output_of(run("ls -A /etc/apt/trusted.gpg.d")).split()) == keys


def test_paths_let_git_clone_and_keep_it_from_sending_a_pack(shell, forge):
    paths = ["GET /git/project.git/info/refs", "POST /git/project.git/git-upload-pack"]
    run = shell(rules=[{"host": forge.host, "paths": paths}])
    clone = f"git clone -q {forge.url}/git/project.git && cat project/README"
    assert output_of(run(clone)) == "cloned\n"
    push = run(f"curl -fsS -d x {forge.url}/git/project.git/git-receive-pack")
    assert (push.ok, push.denials[0].rule) == (False, "network.rules[0].paths")


def test_the_example_fixes_a_repository(executable, monkeypatch, tmp_path):
    root = Path(__file__).parents[2]
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("STOCKADE_EXECUTABLE", str(executable))
    monkeypatch.setenv("PYTHONPATH", str(Path(stockade.__file__).parent.parent))
    command = [sys.executable, root / "examples/fix_repository.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    for expected in (
        "Successfully installed moneyfmt-1.0",
        "'$17.50' != '$47.50'",
        "denied: database shop, by databases.shop.access",
        "The tests again (ok)",
        '+QUERY = "select sum(cents * quantity) from orders"',
        "prices are still [750, 1000]",
    ):
        assert expected in done.stdout
