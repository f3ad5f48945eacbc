"""A server on the official MCP SDK: over stdio, or over HTTP on the descriptor that it is given."""

import sys
from typing import Annotated

import anyio
import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import InputRequiredResult
from pydantic import BaseModel, Field

server = MCPServer("shop", log_level="CRITICAL")
met = anyio.Semaphore(0)


class Item(BaseModel):
    name: str
    price: float


@server.tool()
def list_items() -> list[Item]:
    """Lists what is for sale."""
    return [Item(name="tea", price=2.5), Item(name="cake", price=4)]


@server.tool()
async def buy(
    name: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Item"})],
    context: Context,
    count: int = 1,
) -> str:
    await context.report_progress(1)
    if name == "gold":
        raise ToolError("it is sold out")
    return f"{count} {name}"


@server.tool()
async def meet(first: bool) -> None:
    if first:
        await met.acquire()
    else:
        met.release()


@server.tool()
def brew(context: Context) -> str | InputRequiredResult:
    done = (context.request_state or "") + "."
    return done if done == "..." else InputRequiredResult(request_state=done)


if len(sys.argv) == 1:
    server.run()
else:
    uvicorn.run(server.streamable_http_app(), fd=int(sys.argv[1]), log_level="critical")
