"""The policies that name hosts, databases and MCP servers. No address in them is dialled."""

import pytest

from tests.manual.blocks import shown
from tests.network.postgres_server import postgres  # noqa: F401

GITHUB_SERVER = """
import json, os, sys
from tests.manual.stand_ins import answer_mcp

assert (sys.argv[1:], os.environ["GITHUB_PERSONAL_ACCESS_TOKEN"]) == (["stdio"], "github-canary")
for message in map(json.loads, sys.stdin):
    if "id" in message:
        print(answer_mcp(message, ["list_issues", "create_issue", "delete_repo"]), flush=True)
"""
SALES = """
ALTER TABLE orders ADD region text DEFAULT 'north';
CREATE SCHEMA billing;
CREATE FUNCTION billing.total() RETURNS int LANGUAGE sql AS 'SELECT 7';
"""
QUERY = """
import os, psycopg
list(psycopg.connect(os.environ["DATABASE_URL_SALES"]).execute(%r).fetchone())
"""


def fetch(address, method="GET"):
    return f"fetch('https://{address}', {{method: '{method}'}})"


def keys_sent_to(web):
    return {request.headers["Authorization"] for request in web.requests}


def test_a_preset_and_a_rule(reader, web):
    reader.variables.update(PIP_NO_INDEX=None, PIP_INDEX_URL="https://www.example.org/simple/")
    reader.adopt(shown("network.md", "[network]").text)
    reader.expect(
        (fetch("api.github.com/repos/acme/site"), "ok"),
        (fetch("api.github.com/repos/acme/site", "DELETE"), "network.rules[0].methods"),
        (fetch("api.github.com/user"), "network.rules[0].paths"),
        (fetch("git.example.com"), "network.allow"),
        (fetch("www.example.org/simple/"), "ok"),
    )
    assert keys_sent_to(web) == {"Bearer github-canary", None}


def test_allowed_hosts(reader, web):
    reader.adopt(shown("policy.md", "max_upload").text, "the upstream proxy looks names up")
    reader.expect(
        *[(fetch(host), "ok") for host in ("api.github.com", "api.example.com", "www.example.org")],
        (fetch("example.org"), "network.allow"),
    )


def test_an_internal_name(reader, web):
    reader.adopt(shown("policy.md", "internal =").text)
    reader.expect(
        (fetch("wiki.corp.example"), "ok"), (fetch("wiki.corp.example:8443"), "network.allow")
    )


def test_routes_and_a_secret_from_a_file(reader, web):
    reader.save("token.txt", "from-the-file\n")
    reader.adopt(
        shown("policy.md", "[[network.rules]]").text + shown("policy.md", "[secrets]").text
    )
    reader.expect(
        (fetch("api.github.com/repos/acme/site/pulls"), "ok"),
        (fetch("api.github.com/repos/acme/site/issues", "POST"), "ok"),
        (fetch("api.github.com/repos/acme/site/pulls", "POST"), "network.rules[0].paths"),
    )
    assert keys_sent_to(web) == {"Bearer from-the-file"}


def test_mcp_servers_as_tool_sources(reader, web):
    reader.variables["WIKI_KEY"] = "wiki-canary"
    script = reader.save("github_server.py", GITHUB_SERVER)
    reader.install_python("github-mcp-server", script)
    reader.adopt(shown("mcp.md", "[mcp.github]").text)
    rule = 'tools."github.create_issue"'
    reader.expect(
        ("wiki.search()", "ok"),
        ("github.list_issues()", "ok"),
        ("github.delete_repo()", "tools"),
        ("github.create_issue({owner: 'other'})", f"{rule}.arguments.owner"),
        ("github.create_issue({owner: 'acme'})", f"{rule}.approval"),
    )
    assert keys_sent_to(web) == {"Bearer wiki-canary"}


@pytest.mark.tiers("process", reason="WASM guests have no sockets")
def test_databases(reader, postgres):  # noqa: F811
    postgres.ask(SALES)
    reader.variables["SALES_DSN"] = postgres.url()
    reader.adopt(shown("policy.md", "[databases.sales]").text)
    assert reader.result(QUERY % "SELECT my_report()")["value"] == [42]
    reader.adopt(shown("databases.md", "[databases.sales]").text)
    assert reader.result(QUERY % "SELECT my_report(), billing.total()")["value"] == [42, 7]
    [table, *_] = reader.result(shown("databases.md", "pandas.read_sql").text)["displays"]
    assert "north" in table["data"]
    assert "42" in table["data"]
