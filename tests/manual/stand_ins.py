"""The tools and hosts that the manual names."""

import json
import subprocess

from tests.network import servers

HOSTS = ["api.github.com", "api.example.com", "www.example.org"]
HOSTS += ["wiki.example.com", "wiki.corp.example"]


def get_weather(city: str) -> dict:
    """Returns the current weather."""
    return {"city": city, "temp": {"Paris": 18, "Lima": 24, "SF": 15}[city]}


def transfer_money(to: str, amount: float, currency: str = "USD") -> dict:
    """Send money to a payee."""
    return {"sent": amount}


class Authority(servers.Authority):
    """Its certificate is for the manual's hosts."""

    def __init__(self, folder):
        super().__init__(folder)
        command = "openssl req -config empty.cnf -x509 -days 2 -key server.key -out server.pem"
        command += " -subj /CN=server -CA authority.pem -CAkey authority.key -addext"
        names = "subjectAltName=" + ",".join(f"DNS:{host}" for host in HOSTS)
        subprocess.run([*command.split(), names], cwd=folder, check=True, capture_output=True)


def answer_mcp(message, tools):
    """As a server whose tools each give their own name."""
    listed = [{"name": name, "inputSchema": {"additionalProperties": True}} for name in tools]
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
        "tools/list": {"tools": listed},
        "tools/call": {"structuredContent": {"ran": message.get("params", {}).get("name")}},
    }.get(message["method"])
    outcome = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    return json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome})


class Web(servers.Site):
    """Every one of HOSTS. It has an MCP server at /mcp."""

    def respond(self, request):
        if request.path != "/mcp":
            return super().respond(request)
        message = json.loads(request.body)
        if "id" not in message:
            return 202, [], b""
        return 200, [("Content-Type", "application/json")], answer_mcp(message, ["search"]).encode()
