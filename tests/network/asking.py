"""One HTTP request, as a guest's code would make it in either language."""

PYTHON = """
import urllib.error, urllib.request
try:
    data = None if body is None else body.encode()
    reply = urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method))
except urllib.error.HTTPError as error:
    reply = error
fields = {name.lower(): value for name, value in reply.headers.items()}
{"status": reply.status, "headers": fields, "text": reply.read().decode()}
"""
JAVASCRIPT = """
const reply = await fetch(url, {method, headers, body});
({status: reply.status, headers: Object.fromEntries(reply.headers), text: await reply.text()})
"""


def ask(box, url, language="python", *, method="GET", headers=None, body=None):
    inputs = {"url": url, "method": method, "headers": headers or {}, "body": body}
    code = PYTHON if language == "python" else JAVASCRIPT
    # Under emulation, Node 18's first request over TLS takes most of the default limit.
    return box.run(code, language, inputs=inputs, timeout=100)


def text_of(result):
    assert (result.status, result.denials) == ("ok", []), str(result)
    assert result.value["status"] == 200, result.value
    return result.value["text"]


def rule_of(result):
    """The rule that denied a request. A client with sockets sees a marked 403, or a failure."""
    if result.tier == "wasm":
        assert (result.status, result.error and result.error.type) == ("denied", "Denied")
    elif result.ok:
        assert result.value["status"] == 403
        assert result.value["headers"]["x-stockade-error"] == "denied"
    [(kind, rule)] = {(denial.kind, denial.rule) for denial in result.denials}
    assert kind == "network"
    return rule
