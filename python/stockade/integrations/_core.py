"""What all adapters share: their arguments, their sandbox, and runs that can be awaited."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from os import PathLike
from typing import Any, Self, TypeAlias, TypedDict, Unpack

from .._calls import ApprovalRequest
from .._errors import StockadeError
from .._file_steps import FileSteps
from .._policy import Policy
from .._result import Result
from .._sandbox import Sandbox
from .._tool import as_tools

PolicyArgument: TypeAlias = Policy | Mapping[str, Any] | str | PathLike[str] | None
Source: TypeAlias = PolicyArgument | Sandbox


class SessionOptions(TypedDict, total=False):
    """As Sandbox takes them."""

    tools: Iterable[object]
    tier: str | None
    approve: Callable[[ApprovalRequest], bool | Awaitable[bool]] | None
    on_event: Callable[[dict[str, Any]], object] | None


class Options(SessionOptions, total=False):
    url: str | None
    api_key: str | None


class MissingExtra(StockadeError, ImportError):
    """An adapter's framework is not installed, or is too old."""


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingExtra(
            f"this adapter needs its framework ({error}): pip install 'stockade[{extra}]'"
        ) from error


def reusable(options: Options) -> Options:
    """For more than one sandbox: the tools may have come from a generator."""
    return {**options, "tools": as_tools(options.get("tools", ()))}


class Adapter:
    """Opens a sandbox from a policy, or borrows one that its owner closes."""

    def __init__(self, policy: Source = None, **options: Unpack[Options]) -> None:
        if isinstance(policy, Sandbox) and options:
            raise TypeError(f"pass {', '.join(options)} to the Sandbox, which is already open")
        self._source, self._options = policy, reusable(options)
        self.sandbox = self._open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self.sandbox is not self._source:
            self.sandbox.close()

    def _open(self) -> Sandbox:
        source = self._source
        return source if isinstance(source, Sandbox) else Sandbox(source, **self._options)

    async def _open_if_closed(self) -> None:
        if is_closed(self.sandbox):
            self.sandbox = await asyncio.to_thread(self._open)


def is_closed(sandbox: Sandbox) -> bool:
    return sandbox._session.is_closed or sandbox._session.supervisor.lost is not None


def id_of(sandbox: Sandbox) -> str:
    """Its name in the audit log."""
    return str(sandbox.events()[-1]["sandbox"])


def kind_of(sandbox: Sandbox, path: str) -> str:
    """One of "file", "directory", "link" and "other"."""
    return sandbox._session.perform(FileSteps(sandbox._session).kind(path))


async def run_awaited(
    sandbox: Sandbox, code: str, language: str, timeout: float | None = None
) -> Result:
    """Async tools run on the caller's loop, and cancelling the task cancels this run alone."""
    session, loop = sandbox._session, asyncio.get_running_loop()
    request = session.run_request(code, language, None, None, timeout, None, loop)
    await session.ask_awaited(request)
    return Result(request.reply, request.answer["result"])
