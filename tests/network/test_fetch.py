"""JavaScript's `fetch`. Where Node has the same behaviour, its own `fetch` is tested too."""

import socket
import subprocess

import pytest

only_quickjs = pytest.mark.tiers("wasm", reason="Node has its own fetch")


@pytest.fixture
def run(make_box, site, other_site):
    box = make_box({"network": {"allow": [site.host, other_site.host]}})
    inputs = {"site": site.url, "other": other_site.url}
    return lambda code, **options: box.run(code, "javascript", inputs=inputs, **options)


@pytest.fixture
def value(run):
    def value_of(code):
        result = run(code)
        assert result.ok, str(result)
        return result.value

    return value_of


def test_a_response_has_the_usual_members(value, site):
    code = """
        const r = await fetch(`${site}/é x#part`), copy = r.clone();
        [r.ok, r.status, r.statusText, r.url, r.redirected, r.headers.get("Content-Type"),
         r.bodyUsed, await r.text(), r.bodyUsed, await r.text().catch((error) => error.name),
         (await copy.arrayBuffer()).byteLength, await (await fetch(`${site}/gzip`)).text(),
         await (await fetch(site, {method: "head"})).text(),
         (await fetch(`${site}/status/204`)).body, (await fetch(`${site}/status/404`)).ok]
    """
    assert value(code) == [
        *(True, 200, "OK", f"{site.url}/%C3%A9%20x", False, "text/plain"),
        *(False, "hello", True, "TypeError", 5, "hello", "", None, False),
    ]


def test_bodies_cross_exactly(value, site):
    code = """
        const all = Uint8Array.from({length: 300_000}, (_, index) => index);
        const bodies = ["é\\0😀", all.subarray(1), all.buffer, new URLSearchParams({a: "b c"}), ""];
        const back = [];
        for (const body of bodies) {
          const reply = await fetch(new Request(`${site}/mirror`, {method: "POST", body}));
          back.push(new Uint8Array(await reply.arrayBuffer()));
        }
        back
    """
    every = bytes(index % 256 for index in range(300_000))
    assert value(code) == ["é\0😀".encode(), every[1:], every, b"a=b+c", b""]
    text, form = "text/plain;charset=UTF-8", "application/x-www-form-urlencoded;charset=UTF-8"
    kinds = [seen.headers["Content-Type"] for seen in site.requests]
    assert kinds == [text, None, None, form, text]


def test_headers(value):
    code = """
        const headers = new Headers([["X-B", " 1 "], ["x-a", "2"]]);
        headers.append("x-b", "3");
        const seen = await (await fetch(`${site}/echo`, {headers})).json();
        const reply = await fetch(`${site}/headers?Set-Cookie=a&Set-Cookie=b`);
        const refused = [{"a b": "c"}, {a: "b\\r\\nc: d"}, [["a"]]].map((init) => {
          try { new Headers(init) } catch (error) { return error.name }
        });
        const cookies = process.version?.startsWith("v18.")
          ? reply.headers.get("set-cookie").split(", ")
          : reply.headers.getSetCookie();
        [[...headers], seen.headers["x-b"], cookies, refused]
    """
    assert value(code) == [[["x-a", "2"], ["x-b", "1, 3"]], "1, 3", ["a", "b"], ["TypeError"] * 3]


def test_redirects_change_the_method_as_browsers_do(value):
    code = """
        await Promise.all([301, 302, 303, 307, 308].map(async (status) => {
          const url = `${site}/redirect?status=${status}&to=/echo`;
          const reply = await fetch(url, {method: "POST", body: "x"});
          const {method, body, headers} = await reply.json();
          return [reply.redirected, method, body, "content-type" in headers];
        }))
    """
    assert value(code) == [[True, "GET", "", False]] * 3 + [[True, "POST", "x", True]] * 2


def test_redirect_modes(value):
    code = """
        const url = `${site}/redirect?to=/echo`, name = (error) => error.name;
        [(await fetch(url, {redirect: "manual"})).headers.get("location"),
         await fetch(url, {redirect: "error"}).catch(name), await fetch(`${site}/loop`).catch(name),
         await fetch(`${site}/redirect?to=file:///tmp/x`).catch(name)]
    """
    assert value(code) == ["/echo", "TypeError", "TypeError", "TypeError"]


def test_credentials_follow_a_redirect_only_within_their_origin(value):
    code = """
        const headers = {Authorization: "mine", Cookie: "a=b", "X-Plain": "1"};
        await Promise.all([site, other].map(async (to) => {
          const seen = await (await fetch(`${site}/redirect?to=${to}/echo`, {headers})).json();
          return ["authorization", "cookie", "x-plain"].filter((name) => name in seen.headers);
        }))
    """
    assert value(code) == [["authorization", "cookie", "x-plain"], ["x-plain"]]


def test_fetches_run_side_by_side(value):
    code = """
        const ask = async () => (await fetch(`${site}/meet/20`)).text();
        await Promise.all(Array.from({length: 20}, ask))
    """
    assert value(code) == ["hello"] * 20


@only_quickjs
def test_more_fetches_than_connections_take_turns(value):
    code = "(await Promise.all(Array.from({length: 400}, () => fetch(site)))).filter((r) => r.ok)"
    assert value(f"{code}.length") == 400


def test_an_aborted_fetch_does_not_hold_the_run(value):
    code = """
        const controller = new AbortController();
        setTimeout(() => controller.abort(), 20);
        const signals = [controller.signal, AbortSignal.timeout(20), AbortSignal.abort({name: "x"}),
                         AbortSignal.any([controller.signal])];
        await Promise.all(signals.map((signal) =>
          fetch(`${site}/stall`, {signal}).catch((error) => error.name)))
    """
    assert value(code) == ["AbortError", "TimeoutError", "x", "AbortError"]


@only_quickjs
def test_a_stalled_fetch_times_out_and_the_next_works(run):
    assert run("var kept = 1; await fetch(`${site}/stall`)", timeout=0.3).status == "timeout"
    assert run("[kept, (await fetch(site)).status]").value == [1, 200]


@only_quickjs
def test_a_denial_can_be_caught_and_differs_from_a_failure(make_box, site):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        box = make_box({"network": {"allow": [host]}})
        code = "await fetch(url).catch((error) => [error instanceof Denied, String(error)])"
        failed = box.run(code, "javascript", inputs={"url": f"http://{host}"})
    assert (failed.value[0], failed.denials) == (False, [])
    assert failed.value[1].startswith("TypeError: fetch failed")
    denied = box.run(code, "javascript", inputs={"url": site.url})
    assert denied.value == [True, f"Denied: {denied.denials[0].message}"]
    uncaught = box.run("\nawait fetch(url)", "javascript")
    assert (uncaught.status, site.requests) == ("denied", [])
    assert "<code>:2" in uncaught.error.traceback


@only_quickjs
@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("fetch(site, {timeout: 5})", '"timeout"'),
        ("fetch(site, {integrity: 'sha256-x'})", '"integrity"'),
        ("fetch(site, {cache: 'only-if-cached'})", "only-if-cached"),
        ("fetch(site, {signal: {}})", "AbortSignal"),
        ("fetch(site, {body: 'x'})", "GET/HEAD"),
        ("fetch(site, {method: 'CONNECT'})", "CONNECT"),
        ("fetch(site, {method: 'PUT', body: (async function* () {})()})", "body"),
        ("fetch(site, {method: 'PUT', body: new Uint8Array(65 << 20)})", "64 MiB"),
        ("fetch('/path')", "Failed to parse URL"),
        ("fetch(site.replace('//', '//me:word@'))", "credentials"),
        ("fetch('file:///tmp/x')", "file:"),
        ("new Response('x').body", "web streams"),
    ],
)
def test_what_is_unsupported_throws(run, site, code, named):
    error = run(f"await {code}").error
    assert (error.type, site.requests) == ("TypeError", [])
    assert named in error.message


@pytest.mark.tiers("process", reason="stockade-js stands in for Node there")
def test_fetch_works_without_node(site, other_site, executable, tmp_path):
    code = f"""
        const reply = await fetch("{site.url}/mirror", {{method: "POST", body: "sent"}});
        await fetch("{site.url}/stall", {{signal: AbortSignal.timeout(10)}}).catch(() => {{}});
        console.log(process.versions?.v8, await reply.text());
        await fetch("{other_site.url}");
    """
    options = ["--tier", "process", "--allow", site.host, "-l", "js", "-c", code]
    done = subprocess.run(
        [executable, "run", *options], env={"PATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (126, "undefined sent\n"), done.stderr
    assert other_site.requests == []
