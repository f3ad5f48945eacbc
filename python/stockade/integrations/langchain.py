"""LangChain and LangGraph: `create_agent(model, tools=[StockadeTool("policy.toml")])`."""

from typing import Unpack

from .._sandbox import Sandbox
from ._code_tool import CodeTool
from ._core import Options, Source, needs_extra

with needs_extra("langchain"):
    from langchain_core.tools import BaseTool
    from pydantic import PrivateAttr


class StockadeTool(BaseTool):
    """Runs a model's code in one sandbox. The arguments are those of CodeTool."""

    _tool: CodeTool = PrivateAttr()

    def __init__(self, policy: Source = None, **options: Unpack[Options]) -> None:
        tool = CodeTool(policy, **options)
        super().__init__(name=tool.name, description=tool.description, args_schema=tool.parameters)
        self._tool = tool

    @property
    def sandbox(self) -> Sandbox:
        return self._tool.sandbox

    def close(self) -> None:
        self._tool.close()

    def _run(self, /, **arguments: object) -> str:
        return self._tool.run(arguments)

    async def _arun(self, /, **arguments: object) -> str:
        return await self._tool.arun(arguments)
