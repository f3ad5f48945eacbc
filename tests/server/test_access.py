"""Keys, tenants, Host and Origin, and TLS."""

import json
import os
import re
import ssl
import subprocess
from pathlib import Path

import pytest

import stockade
from tests.serving import KEY, NotStarted, Server

A, B = "key-of-tenant-a-0123", "key-of-tenant-b-0123"
TENANTS = {"tenants": {"a": {"key": A}, "b": {"key": B}}}
WASM = {"tiers": ["wasm"]}
KEYED = [
    *("POST /v1/run", "GET /v1/sandboxes", "GET /v1/sandboxes/x/files", "GET /v1/session"),
    *("GET /v1/events", "POST /v1/approvals/x/1", "GET /metrics", "POST /mcp", "POST /run_code"),
    *("POST /v2/sandboxes", "GET /templates", "GET /is_alive", "POST /execute", "POST /upload"),
]


@pytest.fixture(scope="module")
def shared(executable):
    with Server(policy=WASM, tenants=TENANTS) as server:
        yield server


@pytest.mark.parametrize("key", [None, "wrong", KEY[:-1], KEY + "x"])
@pytest.mark.parametrize("route", KEYED)
def test_nothing_is_served_without_the_key(server, route, key):
    assert server(*route.split(), key=key).status == 401


def test_the_key_goes_in_either_header_or_in_the_path(server):
    assert server("GET", "/metrics").status == 200
    assert server("GET", "/metrics", key=None, headers={"X-API-Key": KEY}).status == 200
    assert server("GET", f"/key/{KEY}/metrics", key=None).status == 200
    assert server("GET", "/key/wrong/metrics").status == 401
    assert stockade.run("6 * 7", url=f"{server.url}/key/{KEY}/").value == 42
    assert KEY not in str(server.log())


def test_a_key_is_made_and_printed_only_if_none_is_set(serve, server):
    one, other = serve(key=None), serve(key=None)
    assert len(one.key) == 32 and one.key != other.key
    assert one.run("1")["ok"] and one("GET", "/metrics", key=other.key).status == 401
    assert server.announced["key"] is None


def test_it_listens_on_the_loopback_unless_told_otherwise(executable, tmp_path):
    """In a network of its own, where the usual port is free."""
    script = """
        PATH=$PATH:/usr/sbin:/sbin; ip link set lo up
        "$0" serve >out & until grep -q Dashboard out; do sleep 0.05; done
        cat out /proc/net/tcp; kill $!; wait $!
        STOCKADE_API_KEY=short "$0" serve --listen 0.0.0.0:8700
    """
    alone = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    variables = {"PATH": os.environ["PATH"], "XDG_STATE_HOME": str(tmp_path)}
    done = subprocess.run(
        [*alone, "sh", "-c", script, executable],
        cwd=tmp_path,
        env=variables,
        capture_output=True,
        text=True,
    )
    assert re.search(r"http://127.0.0.1:8700\nKey: (\w{32}) .*\n.*/#key=\1\n", done.stdout), (
        done.stderr
    )
    assert re.findall(r": (\w+):21FC", done.stdout) == ["0100007F"]
    assert (done.returncode, "at least 16 characters" in done.stderr) == (125, True)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "Sandbox.Example.com"}, 200),
        ({"Host": "rebound.example.com"}, 403),
        ({"Host": "localhost.example.com"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "localhost:1", "Origin": "https://sandbox.example.com"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "https://other.example.com"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_other_sites_are_kept_out(serve, headers, status):
    server = serve("--host", "sandbox.example.com")
    assert [server("GET", path, headers=headers).status for path in ("/", "/metrics")] == [
        status
    ] * 2


def test_tls_serves_both_kinds_of_client(serve, tmp_path, monkeypatch):
    chain, key = tmp_path / "chain.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [*make.split(), *names, "-out", chain, "-keyout", key], check=True, capture_output=True
    )
    mount = {"mounts": [{"host": tmp_path, "guest": "/data"}]}
    server = serve("--tls-cert", chain, "--tls-key", key, policy=mount)
    with pytest.raises(stockade.StockadeError, match="CERTIFICATE_VERIFY_FAILED"):
        server.sandbox()
    with pytest.raises(OSError):
        server("GET", "/health")

    server.tls = ssl.create_default_context(cafile=chain)
    assert server.run("open('/data/chain.pem').read(5)")["value"] == "-----"
    assert server.run("open('/data/key.pem').read(5)")["status"] == "denied"
    monkeypatch.setenv("SSL_CERT_FILE", str(chain))
    with server.sandbox() as box:
        box.files.write("big", data := os.urandom(5_000_000))
        assert box.files.read("big") == data
    with pytest.raises(NotStarted, match="is not that certificate's"):
        serve("--tls-cert", chain, "--tls-key", chain)


@pytest.mark.parametrize(
    "request_line",
    [
        *(
            "GET ",
            "DELETE ",
            "POST /run",
            "POST /kill",
            "POST /cancel",
            "POST /reset",
            "GET /events",
        ),
        *("GET /budgets", "GET /prompt", "GET /files?path=f", "PUT /files?path=f", "GET /list"),
    ],
)
def test_another_tenants_sandbox_is_like_none_at_all(shared, request_line):
    box, (method, rest) = shared.open(key=A), request_line.split(" ")
    theirs, none = (shared(method, path + rest, key=B) for path in (box, "/v1/sandboxes/none"))
    assert (theirs.status, theirs.why.replace(box[-16:], "none")) == (404, none.why)
    assert shared("POST", f"{box}/run", {"code": "1"}, key=A).json["ok"]


def test_a_tenant_sees_only_its_own_and_the_operator_all(serve):
    server = serve(policy=WASM, tenants=TENANTS)
    own = {key: server.open(key=key)[-16:] for key in (A, B)}
    for path in ("/v1/sandboxes", "/v1/events", "/metrics"):
        seen = server("GET", path, key=B).body.decode()
        assert '"b"' in seen and '"a"' not in seen and own[A] not in seen
    assert [one["id"] for one in server.sandboxes()] == [own[A], own[B]]
    assert {one["sandbox"] for one in server.log("serve-a")} == {own[A]}
    assert server("POST", "/v1/run", {"code": "1"}).status == 403

    workers = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text()
    assert len(workers.split()) == 3, "one for each tenant, and the health check's"
    assert server("DELETE", f"/v1/sandboxes/{own[A]}").status == 204
    assert "operator" in server.log("serve-a")[-1]["reason"]


def test_each_tenant_has_its_policy_and_quotas_and_none_reads_anothers(serve, tmp_path):
    (tmp_path / "a.toml").write_text('tiers = ["wasm"]\n[[mounts]]\nhost = "."\nguest = "/all"\n')
    (tmp_path / "b.toml").write_text(
        'tiers = ["wasm"]\naudit.path = "b.jsonl"\nlimits.timeout = "1s"\n'
    )
    (tmp_path / "b.key").write_text(B + "\n")
    (tmp_path / "tenants.toml").write_text(
        """
        secrets.B = { file = "b.key" }
        tenants.a = { key = "${secret:A}", policy = "a.toml" }
        tenants.b = { key = "${secret:B}", policy = "b.toml", sandboxes = 1 }
        """
    )
    server = serve(tenants=tmp_path / "tenants.toml", variables={"A": A})
    assert "1s" in server.run("while True: pass", key=B, timeout=60)["error"]["message"]
    assert server.run("open('/all/a.toml').read(5)", key=A)["value"] == "tiers"
    for name in ("tenants.toml", "b.key", "b.toml", "b.jsonl"):
        assert server.run(f"open('/all/{name}').read()", key=A)["status"] == "denied"
    server.open(key=B)
    assert [server("POST", "/v1/sandboxes", key=key).status for key in (B, A)] == [429, 201]


@pytest.mark.parametrize(
    ("tenants", "words"),
    [
        (TENANTS["tenants"], "must state `tiers`"),
        ({"a": {"key": A}, "b": {"key": A}}, "it has the key of a"),
        ({"a": {"key": KEY}}, "operator's key"),
        ({"a": {}}, "needs a key"),
        ({"a": {"key": "two words"}}, "without spaces"),
        ({"a": {"key": "${secret:NO_SUCH_KEY}"}}, "NO_SUCH_KEY is missing"),
        ({"../a": {"key": A}}, "only letters"),
        ({"a": {"key": A, "sandboxs": 1}}, 'did you mean "sandboxes"'),
        ({"a": {"key": A, "runs": 0}}, "from 1 to"),
        ({"a": {"key": A, "policy": "absent.toml"}}, "absent.toml"),
        ({}, "a table for each tenant"),
    ],
)
def test_a_bad_tenants_file_stops_the_start(serve, tenants, words):
    with pytest.raises(NotStarted, match=re.escape(words)) as refusal:
        serve(tenants={"tenants": tenants})
    assert A not in str(refusal.value)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--listen", "example.com:1"], "give an address"),
        (["--listen", "http://127.0.0.1:1"], "not a URL"),
        (["--quota", "idle"], "NAME=VALUE"),
        (["--quota", "idel=1h"], 'did you mean "idle"'),
        (["--tls-key", "key.pem"], "go together"),
        (["--mount", "/no/such/folder:/data"], "No such file"),
        (["--tier", "docker"], "docker"),
    ],
)
def test_what_cannot_work_stops_the_start(serve, arguments, words):
    with pytest.raises(NotStarted, match=re.escape(words)):
        serve(*arguments, variables={"DOCKER_HOST": "unix:///nonexistent/docker.sock"})


@pytest.mark.parametrize("host", ["shared/inner", "link", "shared/way-out"])
def test_no_tenant_may_redirect_what_another_mounts(serve, tmp_path, host):
    (tmp_path / "shared/inner").mkdir(parents=True)
    (tmp_path / "link").symlink_to("shared/inner")
    (tmp_path / "shared/way-out").symlink_to(tmp_path)

    def tenants(second):
        listed = {}
        for name, key, path in (("a", A, "shared"), ("b", B, second)):
            mounts = [{"host": path, "guest": "/data", "write": name == "a"}]
            (tmp_path / f"{name}.json").write_text(json.dumps({**WASM, "mounts": mounts}))
            listed[name] = {"key": key, "policy": tmp_path / f"{name}.json"}
        return {"tenants": listed}

    with pytest.raises(NotStarted, match=f"{host}, which b relies on"):
        serve(tenants=tenants(host))
    assert serve(tenants=tenants("shared")).run("1", key=B)["ok"]


def test_no_guest_may_rewrite_the_operators_tools(serve, tmp_path):
    (tmp_path / "tools.py").write_text("def one(): return 1")
    with pytest.raises(NotStarted, match="the file of --tools"):
        serve(f"--mount={tmp_path}:/data:rw", tools=tmp_path / "tools.py")
