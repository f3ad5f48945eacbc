"""What a policy allows gets through on every tier, and nothing else does."""

import base64
import json
import subprocess
import urllib.parse

import pytest
from asking import ask, rule_of, text_of

SECRET = "canary-7f3a9c51e2"
HIDDEN = "*" * len(SECRET)

languages = pytest.mark.parametrize("language", ["python", "javascript"])


@pytest.fixture
def company(company_proxy, site, tls_site, other_tls_site, authority, monkeypatch):
    """Gives the sites names, which only the company's proxy knows: nothing is ever looked up."""
    company_proxy.routes = {
        "api.company.test": site.port,
        "api.company.test:80": site.port,
        "api.company.test:443": tls_site.port,
        "other.company.test:443": other_tls_site.port,
    }
    monkeypatch.setenv("http_proxy", company_proxy.url)
    monkeypatch.setenv("https_proxy", company_proxy.url)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    return company_proxy


def records(box, event):
    return [record for record in box.events() if record["event"] == event]


@languages
@pytest.mark.parametrize(("scheme", "port"), [("http", 80), ("https", 443)])
def test_nothing_is_allowed_by_default(make_box, company, tier, language, scheme, port):
    url, box = f"{scheme}://api.company.test/", make_box()
    result = ask(box, url, language)
    assert rule_of(result) == "network.allow"
    # Node ignores the proxy variables, and is denied its lookup, which has no port.
    looks_up = tier != "wasm" and language == "javascript"
    target = "api.company.test" if looks_up else f"api.company.test:{port}"
    assert result.denials[0].target == target
    logged = {(record["target"], record["rule"]) for record in records(box, "denied")}
    assert logged == {(target, "network.allow")}
    assert company.requests == []

    allowed = make_box({"network": {"allow": ["api.company.test"]}})
    assert text_of(ask(allowed, url, language)) == "hello"


@languages
def test_a_servers_refusal_is_no_denial(make_box, site, language):
    box = make_box({"network": {"allow": [site.host]}})
    result = ask(box, f"{site.url}/status/403", language)
    assert (result.status, result.denials, records(box, "denied")) == ("ok", [], [])
    assert (result.value["status"], result.value["text"]) == (403, "from the server")
    posing = ask(box, f"{site.url}/headers?X-Stockade-Error=denied&X-Other=1", language)
    assert {"x-stockade-error", "x-other"} & {*posing.value["headers"]} == {"x-other"}


def test_each_request_is_logged(make_box, site):
    box = make_box({"network": {"allow": [site.host]}})
    text_of(ask(box, f"{site.url}/a/b?c=d", method="POST", body="12345"))
    logged = {record["action"]: record for record in records(box, "network")}
    assert (logged["connect"]["host"], logged["connect"]["port"]) == ("127.0.0.1", site.port)
    assert (logged["request"]["method"], logged["request"]["path"]) == ("POST", "/a/b")
    assert logged["response"]["status"] == 200


@languages
def test_rules_narrow_methods_and_paths(make_box, company, tls_site, language):
    rule = {"host": "api.company.test", "methods": ["GET"], "paths": ["/repos/acme/**"]}
    box = make_box({"network": {"allow": ["*.company.test"], "rules": [rule]}})
    url = "https://api.company.test/repos"
    assert text_of(ask(box, f"{url}/acme/x", language)) == "hello"
    denied = ask(box, f"{url}/acme/x", language, method="DELETE")
    assert rule_of(denied) == "network.rules[0].methods"
    for path in ("rival/x", "acme/../rival/x", "acme/%2e%2e/rival/x"):
        assert rule_of(ask(box, f"{url}/{path}", language)) == "network.rules[0].paths"
    assert [(seen.method, seen.path) for seen in tls_site.requests] == [("GET", "/repos/acme/x")]


@languages
def test_each_hop_of_a_redirect_is_judged(make_box, company, other_tls_site, language):
    url = "https://api.company.test/redirect?to=https://other.company.test/"
    result = ask(make_box({"network": {"allow": ["api.company.test"]}}), url, language)
    assert rule_of(result) == "network.allow"
    assert (result.denials[0].target, other_tls_site.requests) == ("other.company.test:443", [])
    wider = make_box({"network": {"allow": ["*.company.test"]}})
    assert text_of(ask(wider, url, language)) == "hello"


@pytest.fixture
def secret_box(make_box, company, monkeypatch, tmp_path):
    monkeypatch.setenv("API_TOKEN", SECRET)
    rule = {"host": "api.company.test", "headers": {"Authorization": "Bearer ${secret:API_TOKEN}"}}
    network = {"allow": ["other.company.test"], "rules": [rule]}
    return make_box({"network": network, "audit": {"path": str(tmp_path / "log")}})


@languages
def test_a_secret_goes_only_to_its_host_over_tls(
    secret_box, site, tls_site, other_tls_site, language
):
    onward = "https://api.company.test/redirect?to=https://other.company.test/"
    for url in (onward, "http://api.company.test/"):
        assert text_of(ask(secret_box, url, language)) == "hello"
    sent = [
        [seen.headers["Authorization"] for seen in server.requests]
        for server in (tls_site, other_tls_site, site)
    ]
    assert sent == [[f"Bearer {SECRET}"], [None], [None]]


@languages
def test_a_guest_cannot_read_a_secret_that_is_echoed(secret_box, language):
    echo = ask(secret_box, "https://api.company.test/echo", language)
    assert json.loads(text_of(echo))["headers"]["authorization"] == f"Bearer {HIDDEN}"
    # Spelled backwards, it would pass the redaction of results.
    code = {
        "python": "import os, urllib.request\n"
        "(urllib.request.urlopen(url).read().decode() + str(os.environ))[::-1]",
        "javascript": "[...await (await fetch(url)).text() + JSON.stringify(process.env)]"
        ".reverse().join('')",
    }[language]
    result = secret_box.run(code, language, inputs={"url": "https://api.company.test/echo"})
    assert HIDDEN in result.value
    assert SECRET not in result.value[::-1]


def test_a_secret_is_kept_out_of_results_and_the_log(secret_box, tmp_path):
    printed = secret_box.run("print(known)\n[known]", inputs={"known": SECRET})
    assert (printed.stdout, printed.value) == (f"{HIDDEN}\n", [HIDDEN])
    assert secret_box.run("raise ValueError(known)").error.message == HIDDEN
    text_of(ask(secret_box, f"https://api.company.test/{SECRET}"))
    secret_box.close()
    log = (tmp_path / "log").read_text()
    assert f'"/{HIDDEN}"' in log
    assert SECRET not in log


@pytest.mark.parametrize(("key", "limit"), [("max_requests", 2), ("rate", "2/min")])
def test_requests_are_counted_across_resets(make_box, site, key, limit):
    box = make_box({"network": {"allow": [site.host], key: limit}})
    assert [text_of(ask(box, site.url)) for _ in range(2)] == ["hello"] * 2
    box.reset()
    assert rule_of(ask(box, site.url)) == f"network.{key}"
    assert len(site.requests) == 2


def test_uploads_are_counted(make_box, site):
    box = make_box({"network": {"rules": [{"host": site.host, "max_upload": "10kB"}]}})
    assert text_of(ask(box, site.url, method="POST", body="x" * 6000)) == "hello"
    assert 3000 < box.budgets()[f"network:{site.host}"]["upload"] < 4000
    denied = ask(box, site.url, method="POST", body="x" * 6000)
    assert rule_of(denied) == "network.rules[0].max_upload"
    assert [len(seen.body) for seen in site.requests] == [6000]


def test_marks_are_shared_with_tools(make_box, site, other_site):
    def read_inbox():
        return "private"

    def pay():
        return "paid"

    rules = [
        {"host": site.host, "unless_marked": ["private"]},
        {"host": other_site.host, "marks": ["untrusted"]},
    ]
    tools = {"read_inbox": {"marks": ["private"]}, "pay": {"unless_marked": ["untrusted"]}}
    box = make_box({"network": {"rules": rules}, "tools": tools}, tools=[read_inbox, pay])
    assert (text_of(ask(box, site.url)), box.run("pay()").value) == ("hello", "paid")
    box.run("read_inbox()")
    assert rule_of(ask(box, site.url)) == "network.rules[0].unless_marked"
    text_of(ask(box, other_site.url))
    assert box.run("pay()").denials[0].rule == "tools.pay.unless_marked"


@languages
def test_a_companys_proxy_and_authority(
    make_box, company_proxy, tls_site, authority, monkeypatch, language
):
    company_proxy.routes = {"api.company.test:443": tls_site.port}
    monkeypatch.setenv("PROXY_PASSWORD", SECRET)
    network = {
        "allow": ["api.company.test"],
        "proxy": f"http://me:${{secret:PROXY_PASSWORD}}@{company_proxy.host}",
    }
    stranger = ask(make_box({"network": network}), "https://api.company.test/", language)
    assert (stranger.status, tls_site.requests) == ("error", [])
    assert "certificate" in str(stranger).lower()

    box = make_box({"network": {**network, "certificate_authority": str(authority.file)}})
    assert text_of(ask(box, "https://api.company.test/", language)) == "hello"
    login = f"Basic {base64.b64encode(f'me:{SECRET}'.encode()).decode()}"
    seen = company_proxy.requests[-1]
    assert (seen.target, seen.headers["Proxy-Authorization"]) == ("api.company.test:443", login)
    assert "Proxy-Authorization" not in tls_site.requests[0].headers


def test_a_suggested_policy_lets_the_denied_run_pass(make_box, company, executable, tmp_path):
    log, urls = tmp_path / "log", ["http://api.company.test/", "https://other.company.test/"]
    with make_box({"audit": {"path": str(log)}}) as box:
        assert [rule_of(ask(box, url)) for url in urls] == ["network.allow"] * 2
    proposal = tmp_path / "proposal.toml"
    proposal.write_bytes(subprocess.check_output([executable, "policy", "suggest", log]))

    box = make_box(proposal)
    assert [text_of(ask(box, url)) for url in urls] == ["hello"] * 2
    assert rule_of(ask(box, "https://api.company.test/")) == "network.allow"


@languages
def test_internal_lets_a_name_lead_to_an_address(make_box, site, language):
    url, allow = f"http://localhost:{site.port}/", f"localhost:{site.port}"
    assert rule_of(ask(make_box({"network": {"allow": allow}}), url, language)) == (
        "network.internal"
    )
    box = make_box({"network": {"allow": allow, "internal": site.host}})
    assert text_of(ask(box, url, language)) == "hello"


@languages
def test_headers_cross_as_bytes(make_box, site, language):
    box = make_box({"network": {"allow": site.host}})
    result = ask(box, f"{site.url}/headers?x-name=caf%C3%A9", language, headers={"x-own": "thé"})
    assert result.value["headers"]["x-name"] == "café"
    assert site.requests[0].headers["x-own"] == "thé"


def test_a_redirect_may_lead_to_a_path_in_utf_8(make_box, site):
    box = make_box({"network": {"allow": site.host}})
    as_latin_1 = urllib.parse.quote("/é".encode().decode("latin-1"))
    for language in ("python", "javascript"):
        if language == "javascript" and box.run("/^v18/.test(process.version)", language).value:
            pytest.skip("Node 18's own fetch encodes the path twice")
        assert text_of(ask(box, f"{site.url}/redirect?to={as_latin_1}", language)) == "hello"
        assert site.requests[-1].target == "/%C3%A9"


def test_urllib_gets_a_compressed_body_as_it_was_sent(make_box, site):
    code = "import gzip, urllib.request; gzip.decompress(urllib.request.urlopen(url).read())"
    box = make_box({"network": {"allow": site.host}})
    assert box.run(code, inputs={"url": f"{site.url}/gzip"}).value == b"hello"


def test_a_fork_shares_the_budget_of_requests(make_box, site):
    box = make_box({"network": {"allow": [site.host], "max_requests": 2}})
    text_of(ask(box, site.url))
    with box.fork() as child:
        assert text_of(ask(child, site.url)) == "hello"
    assert rule_of(ask(box, site.url)) == "network.max_requests"
