"""The dashboard, in Chromium. STOCKADE_SCREENSHOTS names a folder for pictures of it."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.serving import Server

MARKUP = "<img src=x onerror=\"document.title='markup ran'\"></td>"
MARKUP += "<script>document.title='markup ran'</script>"
HOSTILE = MARKUP + "\u202e\x1b[2J" + "W" * 300
TOOLS = "def pay(to: str, amount: int): return 'paid'"
POLICY = {"tiers": ["wasm"], "tools": {"pay": {"approval": True, "arguments": {"amount": "<=100"}}}}
A, B = "key-of-acme", "key-of-birch"

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        no_names = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[no_names])


@pytest.fixture
def server(executable):
    tenants = {"tenants": {"acme": {"key": A}, "birch": {"key": B}}}
    with Server(policy=POLICY, tools=TOOLS, tenants=tenants) as started:
        yield started


@pytest.fixture
def background():
    pool = ThreadPoolExecutor()
    yield pool.submit
    pool.shutdown(wait=False)


@pytest.fixture
def page(browser, server):
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        made, requests, faults = context.new_page(), [], []
        made.on("request", lambda request: requests.append(request.url))
        made.on("pageerror", lambda error: faults.append(error))
        made.on("dialog", lambda dialog: dialog.accept())
        yield made
        assert faults == [] and made.title() == "Stockade"
        assert all(url.startswith(server.url) for url in requests)


def picture(page, name):
    if folder := os.environ.get("STOCKADE_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def test_an_operator_watches_approves_denies_and_kills(page, server, background):
    server.run(f"raise ValueError({HOSTILE!r})", key=B)
    server.run("pay('eve', 5000)", key=B)
    work = f"# {MARKUP}\nimport os, time\nkept = []\nwhile True:\n"
    work += "  kept.append(bytes(9999)); os.listdir(); sum(range(9999))"
    busy = background(server.run, work, key=A)
    paying = background(server.run, "[pay(to, 1), pay(to, 2)]", key=B, inputs={"to": HOSTILE})
    page.goto(f"{server.url}/#key={server.key}")
    assert server.key not in page.url

    row = page.locator("#sandboxes tr", has_text="acme")
    for unit in (r"%", " MiB", "/s"):
        expect(row).to_contain_text(unit)
    page.wait_for_function(
        "() => [...document.querySelectorAll('polyline')]"
        ".filter((line) => line.points.length > 3).length >= 3"
    )
    for table in ("#sandboxes", "#approvals", "#events"):
        expect(page.locator(table)).to_contain_text("<img src=x onerror=")
    assert page.locator("main img, main script").count() == 0
    assert "\u202e" not in page.inner_text("main") and "\x1b" not in page.inner_text("main")
    assert page.evaluate(
        "() => [...document.querySelectorAll('section')]"
        ".every((one) => one.scrollWidth <= one.clientWidth)"
    )
    picture(page, "dashboard")

    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#approvals")).to_contain_text('"amount":2')
    page.get_by_role("button", name="Deny").click()
    assert [call["outcome"] for call in paying.result()["tool_calls"]] == ["ok", "denied"]
    row.get_by_role("button", name="Kill").click()
    assert busy.result()["status"] == "killed"

    page.get_by_label("Only failures").check()
    expect(page.locator("#events")).not_to_contain_text("sandbox.open")
    for told in ("ValueError", "tools.pay.arguments.amount", "killed by an operator"):
        expect(page.locator("#events")).to_contain_text(told)
    page.emulate_media(color_scheme="dark")
    picture(page, "problems")


def test_a_tenant_logs_in_and_sees_only_its_own(page, server, background):
    server.open(key=B)
    background(server.run, "pay('bob', 1)", key=A)
    page.goto(server.url)
    for key, told in (("wrong", "this server has no such key"), (A, "")):
        page.get_by_label("Key").fill(key)
        page.get_by_role("button", name="Open").click()
        expect(page.get_by_role("status")).to_have_text(told)
    expect(page.locator("#approvals")).to_contain_text("Waits for the operator")
    expect(page.locator("#sandboxes tr")).to_have_count(1)
    assert "birch" not in page.inner_text("main")
    server.process.kill()
    expect(page.get_by_role("status")).to_contain_text("out of date")
