"""The official MCP SDK: its client on `stockade mcp`, and its server as a source of tools."""

import base64
import contextlib
import json
import socket
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

import stockade
from tests.conformance.support import read_log
from tests.serving import Server

pytestmark = pytest.mark.anyio

SHOP = [sys.executable, str(Path(__file__).with_name("official_server.py"))]
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
TOOLS = "def pay(amount: int) -> str:\n    return f'sent {amount}'"
POLICY = {"tools": {"pay": {"arguments": {"amount": "<=100"}, "approval": {"amount": ">10"}}}}


@pytest.fixture(params=["2026-07-28", "2025-11-25"])
def connect(request, executable, tmp_path):
    @contextlib.asynccontextmanager
    async def connected(policy=POLICY, **options):
        (tmp_path / "tools.py").write_text(TOOLS)
        (tmp_path / "policy.json").write_text(json.dumps(policy))
        server = StdioServerParameters(
            command=str(executable),
            args=["mcp", "--policy", "policy.json", "--tools", "tools.py", "--audit", "log.jsonl"],
            cwd=tmp_path,
            env={"STOCKADE_PYTHON": sys.executable},
        )
        mode = "legacy" if request.param == "2025-11-25" else "auto"
        async with Client(server, mode=mode, **options) as client:
            assert client.protocol_version == request.param
            yield client

    return connected


@pytest.mark.parametrize("version", ["2026-07-28", "2025-11-25"])
async def test_the_client_works_over_http(version):
    ticks = []

    async def note(progress, total, message):
        ticks.append(message)

    with Server(policy=POLICY, tools=TOOLS) as server:
        mode = "legacy" if version == "2025-11-25" else "auto"
        async with Client(f"{server.url}/key/{server.key}/mcp", mode=mode) as client:
            assert client.protocol_version == version
            assert "pay(amount: int)" in (await client.list_tools()).tools[0].description
            await client.call_tool("write_file", {"path": "n", "content": "5"})
            slow = "import time; n = int(open('n').read()); print('working'); time.sleep(1.5)"
            await run(client, slow, progress_callback=note)
            assert await run(client, "pay(n)") == (False, '"sent 5"')
            assert "but it is 500" in (await run(client, "pay(500)"))[1]
        assert "working" in ticks
        assert len(server.sandboxes()) == (0 if mode == "legacy" else 1)


async def run(client, code, language="python", **options):
    result = await client.call_tool("run_code", {"code": code, "language": language}, **options)
    return result.is_error, result.content[0].text


async def test_the_tools_are_listed_with_the_signatures(connect):
    async with connect() as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        found = await client.call_tool("search_tools", {"query": "pay", "language": "shell"})
    assert [*tools] == [
        "run_code",
        "read_file",
        "write_file",
        "list_files",
        "reset",
        "search_tools",
    ]
    assert "async def pay(amount: int) -> str:" in tools["run_code"].description
    assert "tool pay --amount <number>" in found.content[0].text


async def test_a_model_sees_a_denial_and_recovers(connect):
    async with connect() as client:
        failed, text = await run(client, "pay(500)")
        assert (failed, "but it is 500" in text) == (True, True)
        assert await run(client, "await pay({amount: 5})", "javascript") == (False, '"sent 5"')
        assert await run(client, "tool pay --amount 6", "shell") == (False, "sent 6")


async def test_images_arrive_as_images(connect):
    data = base64.b64encode(PNG).decode()
    code = "class Dot:\n  def _repr_png_(self): return open('dot', 'rb').read()\ndisplay(Dot())"
    async with connect() as client:
        await client.call_tool("write_file", {"path": "dot", "content": data, "encoding": "base64"})
        read = await client.call_tool("read_file", {"path": "dot"})
        shown = await client.call_tool("run_code", {"code": code})
    for (image,) in (read.content, shown.content):
        assert (image.type, image.mime_type, image.data) == ("image", "image/png", data)


async def test_progress_comes_and_cancelling_keeps_the_variables(connect, tmp_path):
    steps = []
    async with connect() as client:
        with anyio.CancelScope() as scope:

            async def on_progress(progress, total, message):
                steps.append(progress)
                if message == "working" and len(steps) > 1:
                    scope.cancel()

            code = "x = 7\nprint('working', flush=True)\nwhile x: pass"
            await run(client, code, progress_callback=on_progress)
        assert await run(client, "x") == (False, "7")
    assert steps == sorted(set(steps))
    ends = [one["status"] for one in read_log(tmp_path / "log.jsonl") if one["event"] == "run.end"]
    assert ends == ["cancelled", "ok"]


async def test_the_user_approves_through_the_client_and_nothing_is_repeated(connect, tmp_path):
    asked = []

    async def user(context, params):
        asked.append(params.message)
        return ElicitResult(action="accept", content={"approve": "30" not in params.message})

    both = "print(*await asyncio.gather(pay(20), pay(21)))"
    code = f"import asyncio\nawait pay(1)\n{both}\nawait pay(30)"
    async with connect(elicitation_callback=user) as client:
        failed, text = await run(client, code)
    assert (failed, text.startswith("sent 20 sent 21\n"), "was refused" in text) == (True,) * 3
    assert sorted(message.split("call ")[1] for message in asked) == [
        f'pay {{"amount":{amount}}}' for amount in (20, 21, 30)
    ]
    calls = [one for one in read_log(tmp_path / "log.jsonl") if one["event"] == "tool.call"]
    assert sorted(one["arguments"]["amount"] for one in calls) == [1, 20, 21]


async def test_a_client_that_cannot_ask_approves_nothing(connect):
    async with connect() as client:
        assert "there is no one to ask" in (await run(client, "pay(20)"))[1]


async def test_one_script_calls_another_servers_tools(connect):
    async with connect({"mcp": {"shop": {"command": SHOP}}}) as client:
        code = "[shop.buy(item['name']) for item in shop.list_items()]"
        assert await run(client, code) == (False, '["1 tea","1 cake"]')


@pytest.fixture(scope="module", params=["command", "url"])
def shop(request):
    if request.param == "command":
        yield {"command": SHOP}
        return
    with socket.create_server(("127.0.0.1", 0)) as listener:
        number = listener.fileno()
        with subprocess.Popen([*SHOP, str(number)], pass_fds=[number]) as process:
            yield {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"}
            process.kill()


def test_an_official_server_is_a_source_of_tools(shop):
    rules = {"shop.*": {}, "shop.buy": {"arguments": {"count": "<=3"}}}
    with stockade.Sandbox({"mcp": {"shop": shop}, "tools": rules}) as box:
        assert "async def shop.list_items() -> list[Item]:" in box.prompt()
        assert box.run("sum(item['price'] for item in shop.list_items())").value == 6.5
        assert box.run("shop.buy('thé\\r\\nX: y', 2)").value == "2 thé\r\nX: y"
        assert box.run("shop.buy('tea', 4)").status == "denied"
        assert "it is sold out" in box.run("shop.buy('gold')").error.message
        assert box.run("shop.brew()").value == "..."
        together = "import asyncio\nawait asyncio.gather(shop.meet(True), shop.meet(False))"
        assert box.run(together).value == [None, None]
