"""The server's OpenAPI description and its metrics, read by their own tools."""

import re
from pathlib import Path

import jsonschema
import openapi_spec_validator
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.serving import Server

SOURCES = Path(__file__).parents[2] / "src/server"


@pytest.fixture
def server(executable):
    with Server() as started:
        yield started


def test_the_description_is_valid_and_has_every_native_route(server):
    document = server("GET", "/openapi.json", key=None).json
    openapi_spec_validator.validate(document)
    described = {
        (method.upper(), re.sub(r"{\w+}", "*", path))
        for path, item in document["paths"].items()
        for method in item.keys() - {"parameters"}
    }
    code = "".join(
        path.read_text() for path in [*SOURCES.glob("native/*.cc"), SOURCES / "operations.cc"]
    )
    assert described == set(re.findall(r'\{"([A-Z]+)", "(/v1/[^"]+|/health|/metrics)"', code))


def test_replies_fit_the_description(server):
    document, box = server("GET", "/openapi.json").json, server.open()
    failing = {"code": "print('x'); open('f', 'w'); open('/usr/lib/python3.14/x', 'w')"}
    requests = [
        *[("POST", "/v1/run", failing), ("POST", "/v1/run", {}), ("POST", "/v1/sandboxes", {})],
        ("POST", f"{box}/run", {"code": "open('f', 'w'); 2**70"}),
        *[
            ("GET", f"{box}{rest}", None)
            for rest in ("", "/prompt", "/budgets", "/events", "/list")
        ],
        *[
            ("GET", path, None)
            for path in ("/v1/sandboxes", "/v1/approvals", "/v1/events", "/health")
        ],
    ]
    for method, path, body in requests:
        reply = server(method, path, body)
        replies = document["paths"][path.replace(box, "/v1/sandboxes/{id}")][method.lower()][
            "responses"
        ]
        assert reply.status < 300 or (body == {} and path == "/v1/run")
        described = replies.get(str(reply.status), document["components"]["responses"]["Refused"])
        schema = described["content"]["application/json"]["schema"]
        jsonschema.validate(reply.json, {**schema, "components": document["components"]})


def test_prometheus_reads_the_metrics(server):
    server.open()
    for code in ("1", "2", "1 / 0"):
        server.run(code)
    families = text_string_to_metric_families(server("GET", "/metrics").body.decode())
    values = {
        (one.name, *one.labels.values()): one.value for family in families for one in family.samples
    }
    assert values["stockade_sandboxes", "default"] == 1
    assert values["stockade_runs_total", "default", "ok"] == 2
    assert values["stockade_run_seconds_bucket", "default", "60.0"] == 3
    assert values["stockade_run_seconds_count", "default"] == 3
    assert values["stockade_http_replies_total", "200"] == 3
