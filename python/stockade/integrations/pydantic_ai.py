"""Pydantic AI: `Agent(model, tools=[code_tool("policy.toml")])`, or a workspace for its tools."""

import asyncio
import threading
import weakref
from collections.abc import Awaitable, Mapping, Sequence
from typing import Any, TypeVar, Unpack

from .._errors import Closed
from .._sandbox import Sandbox
from ._code_tool import CodeTool
from ._commands import WORKSPACE, as_script, notes_on
from ._core import Adapter, Options, Source, id_of, is_closed, kind_of, needs_extra, run_awaited

with needs_extra("pydantic-ai"):
    from pydantic_ai import Tool, workspaces
    from pydantic_ai.workspaces import CommandResult, Workspace, WorkspaceRef

T = TypeVar("T")

_open: weakref.WeakValueDictionary[WorkspaceRef, Sandbox] = weakref.WeakValueDictionary()


def code_tool(policy: Source = None, **options: Unpack[Options]) -> Tool[Any]:
    """The tool `run_code`. The arguments are those of CodeTool."""
    tool = CodeTool(policy, **options)

    async def run_code(**arguments: object) -> str:
        return await tool.arun(arguments)

    return Tool.from_schema(run_code, tool.name, tool.description, tool.parameters)


class _Commands:
    """A workspace without file operations of its own: Pydantic AI derives those from commands."""

    def __init__(self, policy: Source, options: Options, ref: WorkspaceRef | None) -> None:
        self._policy, self._options, self._ref = policy, options, ref
        self._lock = threading.Lock()
        self.adapter: Adapter | None = None

    @property
    def ref(self) -> WorkspaceRef | None:
        return self._ref

    def open(self) -> Sandbox:
        with self._lock:
            if self.adapter is None and self._ref is None:
                self.adapter = Adapter(self._policy, **self._options)
                self._ref = WorkspaceRef(provider="stockade", id=id_of(self.adapter.sandbox))
                _open[self._ref] = self.adapter.sandbox
            elif self.adapter is None and self._ref is not None:
                found = _open.get(self._ref)
                self.adapter = None if found is None else Adapter(found)
        if self.adapter is None or is_closed(self.adapter.sandbox):
            raise _gone()
        return self.adapter.sandbox

    async def working_dir(self) -> str:
        await asyncio.to_thread(self.open)
        return WORKSPACE

    async def run(
        self,
        command: str | Sequence[str],
        *,
        shell: bool = False,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> CommandResult:
        if isinstance(command, str) != shell:
            raise TypeError("a command is either text with shell=True, or a list without it")
        script = as_script(
            ["sh", "-c", command] if isinstance(command, str) else command, variables=env
        )
        sandbox = await asyncio.to_thread(self.open)
        result = await _unless_closed(run_awaited(sandbox, script, "shell", timeout))
        stdout, stderr = result.stdout, result.stderr
        if is_closed(sandbox):
            raise _gone()
        if result.status == "timeout":
            raise workspaces.WorkspaceTimeoutError(str(result.error), stdout=stdout, stderr=stderr)
        if result.dropped_bytes:
            raise workspaces.WorkspaceOutputLimitError(
                "it printed more than limits.output",
                limit=result._output_limit,
                stdout=stdout,
                stderr=stderr,
            )
        return CommandResult(
            exit_code=result.exit_code, stdout=stdout, stderr=stderr + notes_on(result)
        )


class StockadeWorkspace:
    """For `agent.run(…, workspace=…)`. The sandbox opens at the first operation.

    Args:
        ref: Shares the sandbox of another workspace of this process, in place of a policy.
    """

    def __init__(
        self, policy: Source = None, *, ref: WorkspaceRef | None = None, **options: Unpack[Options]
    ) -> None:
        if ref is not None and (policy is not None or options):
            raise TypeError("the sandbox that `ref` names already has its policy and its tools")
        self._commands = _Commands(policy, options, ref)
        derived = self._derived = Workspace(self._commands)
        self.run, self.working_dir = self._commands.run, self._commands.working_dir
        self.stat, self.list_dir = derived.stat, derived.list_dir
        self.make_dir, self.remove = derived.make_dir, derived.remove

    @property
    def ref(self) -> WorkspaceRef | None:
        return self._commands.ref

    @property
    def sandbox(self) -> Sandbox:
        return self._commands.open()

    def close(self) -> None:
        if self._commands.adapter is not None:
            self._commands.adapter.close()

    async def exists(self, path: str) -> bool:
        """Like reading and writing, it need not wait for a command that is running."""
        try:
            kind = await _unless_closed(asyncio.to_thread(lambda: kind_of(self.sandbox, path)))
        except (FileNotFoundError, NotADirectoryError):
            return False
        return kind != "link" or await self._derived.exists(path)

    async def read_bytes(self, path: str) -> bytes:
        return await _unless_closed(asyncio.to_thread(lambda: self.sandbox.files.read(path)))

    async def write_bytes(self, path: str, data: bytes) -> None:
        await _unless_closed(asyncio.to_thread(lambda: self.sandbox.files.write(path, data)))


def _gone() -> Exception:
    return workspaces.WorkspaceUnavailableError("the sandbox is closed, or is another process's")


async def _unless_closed(work: Awaitable[T]) -> T:
    try:
        return await work
    except Closed as error:
        raise _gone() from error
