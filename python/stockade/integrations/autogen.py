"""AutoGen: `CodeExecutorAgent("runner", StockadeCodeExecutor("policy.toml"))`."""

import asyncio

from .._errors import InvalidInput, TierUnavailable
from ._core import Adapter, needs_extra, run_awaited

with needs_extra("autogen"):
    from autogen_core import CancellationToken
    from autogen_core.code_executor import CodeBlock, CodeExecutor, CodeResult


class StockadeCodeExecutor(Adapter, CodeExecutor):
    """Runs Python, JavaScript and shell blocks in order, up to the first that fails."""

    async def execute_code_blocks(
        self, code_blocks: list[CodeBlock], cancellation_token: CancellationToken
    ) -> CodeResult:
        running = asyncio.ensure_future(self._run(code_blocks))
        cancellation_token.link_future(running)
        return await running

    async def start(self) -> None:
        await self._open_if_closed()

    async def stop(self) -> None:
        await asyncio.to_thread(self.close)

    async def restart(self) -> None:
        """Clears variables and files. Budgets stay."""
        await asyncio.to_thread(self.sandbox.reset)

    async def _run(self, blocks: list[CodeBlock]) -> CodeResult:
        texts, exit_code = [], 0
        for block in blocks:
            try:
                result = await run_awaited(self.sandbox, block.code, block.language or "python")
                text, exit_code = str(result), result.exit_code
            except (InvalidInput, TierUnavailable) as error:
                text, exit_code = f"Error: {error}", 1
            texts.append(text)
            if exit_code != 0:
                break
        return CodeResult(exit_code, "\n".join(texts))
