"""The asyncio API."""

from __future__ import annotations

from ._async_session import AsyncSession
from ._files import AsyncFiles
from ._process import AsyncProcess
from ._process_steps import ProcessSteps, start_request
from ._result import Result
from ._session import connect_to
from ._values import decode, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Iterable, Mapping
    from typing import Any

    from ._calls import Approver
    from ._events import OnEvent
    from ._policy import PolicyLike
    from ._process_steps import Command
    from ._session import OnOutput


class AsyncSandbox:
    """Sandbox, with its members awaited. Async tools and callbacks run on the caller's loop.

    It opens, and reports a bad policy, in `async with`, when awaited, or on first use.
    """

    def __init__(
        self,
        policy: PolicyLike = None,
        *,
        tools: Iterable[object] = (),
        tier: str | None = None,
        approve: Approver | None = None,
        on_event: OnEvent | None = None,
        url: str | None = None,
        api_key: str | None = None,
    ) -> None:
        connect = connect_to(url, api_key)
        self._session = AsyncSession(policy, tools, tier, approve, on_event, connect)

    def __await__(self) -> Generator[Any, None, AsyncSandbox]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncSandbox:
        await self._session.open()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    @property
    def files(self) -> AsyncFiles:
        return AsyncFiles(self._session)

    async def run(
        self,
        code: str,
        language: str = "python",
        *,
        inputs: Mapping[str, object] | None = None,
        stdin: str | bytes | None = None,
        timeout: float | None = None,
        on_output: OnOutput | None = None,
    ) -> Result:
        """As Sandbox.run. Cancelling the task cancels the run."""
        loop = await self._session.open()
        request = self._session.run_request(code, language, inputs, stdin, timeout, on_output, loop)
        await self._session.ask(request, on_output)
        return Result(request.reply, request.answer["result"])

    async def start(self, command: Command) -> AsyncProcess:
        """Starts a background process in /workspace: text for bash, or a list of arguments."""
        await self._session.open()
        started = await self._session.ask(start_request(self._session, command))
        return AsyncProcess(ProcessSteps(self._session, started))

    async def fork(self) -> AsyncSandbox:
        """An independent copy of the variables and files, which shares budgets and marks."""
        await self._session.open()
        child = AsyncSandbox.__new__(AsyncSandbox)
        child._session = self._session.for_fork()
        return await child

    async def cancel(self) -> None:
        """Ends the current run, and those that wait for their turn."""
        await self._ask("cancel")

    async def reset(self) -> None:
        """Clears variables and files. Budgets and marks stay."""
        await self._ask("reset")

    async def close(self) -> None:
        """Ends the sandbox. Closing it again does nothing."""
        await self._session.close()

    async def prompt(self, language: str = "python") -> str:
        """Text for a model: the tools' signatures, their rules and the limits."""
        await self._session.open()
        return (await self._session.ask(self._session.prompt_request(language))).reply.decode()

    async def budgets(self) -> dict[str, dict[str, Any]]:
        """What is left, as {tool: {"calls": 7, "total": {"amount": 900}}}."""
        return dict(decode(await self._ask("budgets")))

    async def events(self) -> list[dict[str, Any]]:
        """This sandbox's latest audit records."""
        return list(parse((await self._ask("events")).decode()))

    async def _ask(self, op: str) -> bytes:
        await self._session.open()
        return (await self._session.ask(self._session.request(op))).reply
