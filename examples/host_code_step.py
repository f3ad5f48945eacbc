"""Hosts a product's code step: one server runs the short programs of many customers.

    python host_code_step.py

Each customer is a tenant, with a key, a policy and a log of its own. Values come back exactly, and
the operator can ask the server why a customer's program failed.
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from pathlib import Path

import stockade

TENANTS = """
[tenants.acme]
key = "${secret:ACME}"
policy = "paid.toml"

[tenants.birch]
key = "${secret:BIRCH}"
policy = "free.toml"
runs = 2
"""
POLICIES = {
    "paid.toml": 'tiers = ["wasm"]',
    "free.toml": 'tiers = ["wasm"]\nlimits = { timeout = "2s", memory = "32MiB" }',
}
KEYS = {name: secrets.token_urlsafe() for name in ("STOCKADE_API_KEY", "ACME", "BIRCH")}

# What the customers have typed into the product.
INVOICE = """
from datetime import timedelta
{"total": price * count, "due": ordered + timedelta(days=30), "reference": 10**20 + count}
"""
POINTS = "BigInt(count) * 2n ** 64n"
MISTAKES = [
    "order['total']",
    "while True: pass",
    "rows = [0] * 10**8",
    "import urllib.request; urllib.request.urlopen('https://example.com/rates')",
]


@contextmanager
def start_server(folder: Path) -> Iterator[str]:
    """In production this is a service of its own: `stockade serve --tenants tenants.toml`."""
    for name, text in {"tenants.toml": TENANTS, **POLICIES}.items():
        (folder / name).write_text(text)
    options = ["--tenants", str(folder / "tenants.toml"), "--listen", "127.0.0.1:0", "--json"]
    with subprocess.Popen(
        [sys.executable, "-m", "stockade", "serve", *options],
        env={**os.environ, **KEYS, "XDG_STATE_HOME": str(folder)},
        stdout=subprocess.PIPE,
    ) as server:
        try:
            assert server.stdout is not None
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def run_steps(url: str) -> None:
    def invoice(count: int) -> object:
        order = {"price": Decimal("19.99"), "count": count, "ordered": date(2026, 1, 15)}
        return stockade.run(INVOICE, inputs=order, url=url, api_key=KEYS["ACME"]).value

    def points(count: int) -> object:
        return stockade.run(
            POINTS, "js", inputs={"count": count}, url=url, api_key=KEYS["BIRCH"]
        ).value

    with ThreadPoolExecutor(16) as workers:
        invoices, balances = workers.map(invoice, range(1, 101)), workers.map(points, range(1, 101))
        for customer, values in (("acme", list(invoices)), ("birch", list(balances))):
            print(f"{customer}: {len(values)} steps; the third gave {values[2]}")

    for code in MISTAKES:
        result = stockade.run(code, inputs={"order": {}}, url=url, api_key=KEYS["BIRCH"])
        print(f"birch is told: {result.status}")


def explain_failures(url: str) -> None:
    """The dashboard, at the same address, shows these records too."""
    login = {"Authorization": f"Bearer {KEYS['STOCKADE_API_KEY']}"}
    request = urllib.request.Request(f"{url}/v1/events?only=problems", headers=login)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(request) as reply:
        events = json.load(reply)["events"]
    print("\nThe operator sees:")
    for event in reversed(events):
        record = event["record"]
        if record["event"] == "run.end":
            # A guest has written the message, so it is quoted before it meets a terminal.
            why = "{type}: {message}".format(**record["error"])
            print(f"  {event['tenant']} {record['sandbox']} {record['status']}: {why!r}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, start_server(Path(folder)) as url:
        run_steps(url)
        explain_failures(url)


if __name__ == "__main__":
    main()
