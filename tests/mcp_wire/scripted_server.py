"""An MCP server that can misbehave in ways that a real one cannot be made to.

Its argument is its manner of starting. Each message that it gets is added to received.jsonl.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

MANNER = sys.argv[1]
ANYTHING = {"type": "object", "additionalProperties": True}
NAMES = ["echo", "give", "raw", "hang", "die", "refuse", "variables", "pids", "ping_first"]
TOOLS = [{"name": name, "inputSchema": ANYTHING} for name in NAMES]
if MANNER == "faulty":
    TOOLS += [{"name": "bad", "inputSchema": {"type": "objekt"}}, TOOLS[0], {"name": "a\nb"}]
    TOOLS += [{"name": "ping-first"}, {"name": "echo.twice"}]
    TOOLS += [{"name": "fine", "inputSchema": {"properties": {"n": {"maximum": 2**64}}}}]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(number, name, arguments):
    if name == "echo":
        send(id=number, result={"content": [], "structuredContent": arguments})
    elif name == "give":
        send(id=number, result=json.loads(arguments["result"]))
    elif name == "raw":
        text = arguments["text"] * arguments.get("times", 1)
        print(f'{{"result": {{"structuredContent": [{text}]}}, "id": {number}}}', flush=True)
    elif name == "die":
        print("a traceback", file=sys.stderr, flush=True)
        os._exit(3)
    elif name == "refuse":
        send(id=number, error={"code": -32602, "message": "not today"})
    elif name == "variables":
        send(id=number, result={"structuredContent": dict(os.environ)})
    elif name == "pids":
        child = subprocess.Popen(["sleep", "600"])
        send(id=number, result={"structuredContent": {"pids": [os.getpid(), child.pid]}})
    elif name == "ping_first":
        send(id="mine", method="ping")
        send(id="also mine", method="sampling/createMessage")
        answers = [json.loads(sys.stdin.readline()) for _ in range(2)]
        send(id=number, result={"structuredContent": {"answers": answers}})


def list_tools(number, cursor):
    # The start of the page that each manner's empty cursor stands for.
    empty = len(TOOLS) if MANNER.startswith("empty_end") else {"empty_cursor": 2}.get(MANNER)
    if cursor == "" and MANNER == "empty_end_ignored":
        return None
    if cursor == "" and MANNER == "empty_end_refused":
        return send(id=number, error={"code": -32602, "message": "no such cursor"})
    start = 2 if cursor == "" and MANNER == "empty_cursor" else int(cursor or 0)
    end = min(start + 2, len(TOOLS))
    page = {"tools": TOOLS[start:end]}
    if MANNER == "endless":
        page = {"tools": [], "nextCursor": "2"}
    elif end == empty:
        page["nextCursor"] = ""
    elif end < len(TOOLS):
        page["nextCursor"] = str(end)
    return send(id=number, result=page)


def answer(number, method, params):
    if method == "server/discover" and MANNER == "strict":
        sys.exit("expected initialize")
    elif method == "server/discover" and MANNER != "deaf":
        send(id=number, error={"code": -32601, "message": "no such method"})
    elif method == "initialize":
        version = "1999-01-01" if MANNER == "ancient" else "2025-06-18"
        send(id=number, result={"protocolVersion": version, "capabilities": {"tools": {}}})
    elif method == "tools/list":
        list_tools(number, params.get("cursor"))
    elif method == "tools/call" and "rounds" in params["arguments"]:
        done = int(params.get("requestState", 0)) + 1
        again = {"resultType": "input_required", "requestState": str(done)}
        finished = done == params["arguments"]["rounds"]
        if finished and params["arguments"].get("stall"):
            return
        send(id=number, result={"structuredContent": {"rounds": done}} if finished else again)
    elif method == "tools/call":
        call(number, params["name"], params["arguments"])


if MANNER == "broken":
    sys.exit(f"the key {os.environ['KEY']} is wrong")
if MANNER == "slow":
    Path("started").touch()
    time.sleep(1)
if MANNER == "stubborn":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
print("a line of its log, in the wrong place", flush=True)
for line in sys.stdin:
    with open("received.jsonl", "a") as log:
        log.write(line)
    message = json.loads(line)
    if MANNER != "silent":
        answer(message.get("id"), message.get("method"), message.get("params"))
if MANNER == "stubborn":
    time.sleep(600)
