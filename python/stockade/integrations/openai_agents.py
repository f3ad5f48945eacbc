"""The OpenAI Agents SDK: a tool for any Agent, and a client for a SandboxAgent."""

import asyncio
import io
import uuid
from pathlib import Path
from typing import Any, Literal, Unpack

from .._errors import StockadeError
from .._sandbox import Sandbox
from ._code_tool import CodeTool
from ._commands import as_script, notes_on
from ._core import Options, PolicyArgument, Source, is_closed, needs_extra, reusable, run_awaited

with needs_extra("openai-agents"):
    from agents import FunctionTool
    from agents.sandbox import errors
    from agents.sandbox.manifest import Manifest
    from agents.sandbox.session.base_sandbox_session import BaseSandboxSession
    from agents.sandbox.session.sandbox_client import BaseSandboxClient
    from agents.sandbox.session.sandbox_session import SandboxSession
    from agents.sandbox.session.sandbox_session_state import SandboxSessionState
    from agents.sandbox.snapshot import SnapshotBase, SnapshotSpec, resolve_snapshot
    from agents.sandbox.types import ExecResult, User


def code_tool(policy: Source = None, **options: Unpack[Options]) -> FunctionTool:
    """The tool `run_code`. The arguments are those of CodeTool."""
    tool = CodeTool(policy, **options)
    return FunctionTool(
        name=tool.name,
        description=tool.description,
        params_json_schema=tool.parameters,
        on_invoke_tool=lambda _context, arguments: tool.arun(arguments),
        strict_json_schema=False,
    )


class _State(SandboxSessionState):
    type: Literal["stockade"] = "stockade"


class _Session(BaseSandboxSession):
    def __init__(self, state: SandboxSessionState, sandbox: Sandbox) -> None:
        self.state, self.sandbox = state, sandbox

    async def running(self) -> bool:
        return not is_closed(self.sandbox)

    async def read(self, path: Path, *, user: str | User | None = None) -> io.IOBase:
        _refuse(user)
        try:
            place = await self._validate_path_access(path)
            return io.BytesIO(await asyncio.to_thread(self.sandbox.files.read, place))
        except FileNotFoundError as error:
            raise errors.WorkspaceReadNotFoundError(path=path, cause=error) from error
        except OSError as error:
            raise errors.WorkspaceArchiveReadError(path=path, cause=error) from error

    async def write(self, path: Path, data: io.IOBase, *, user: str | User | None = None) -> None:
        _refuse(user)
        try:
            place = await self._validate_path_access(path, for_write=True)
            await asyncio.to_thread(self.sandbox.files.write, place, data.read())
        except OSError as error:
            raise errors.WorkspaceArchiveWriteError(path=path, cause=error) from error

    async def persist_workspace(self) -> io.IOBase:
        archive = _scratch_file()
        skipped = [f"--exclude=./{path}" for path in self._persist_workspace_skip_relpaths()]
        try:
            await self._exec_checked_nonzero("tar", "--no-wildcards", *skipped, "-cf", archive, ".")
            return io.BytesIO(await asyncio.to_thread(self.sandbox.files.read, archive))
        finally:
            await self._exec_internal("rm", "-f", archive)

    async def hydrate_workspace(self, data: io.IOBase) -> None:
        """The guest unpacks it, so the host never reads an archive that a guest has made."""
        archive = _scratch_file()
        try:
            await asyncio.to_thread(self.sandbox.files.write, archive, data.read())
            await self._exec_checked_nonzero(
                "tar", "--no-same-owner", "--no-overwrite-dir", "-xf", archive
            )
        finally:
            await self._exec_internal("rm", "-f", archive)

    async def _prepare_backend_workspace(self) -> None:
        root = self.state.manifest.root
        made = await run_awaited(self.sandbox, as_script(["mkdir", "-p", "--", root]), "shell")
        if not made.ok:
            raise StockadeError(f"the manifest's root must be in /workspace or a mount: {made}")

    async def _shutdown_backend(self) -> None:
        await asyncio.to_thread(self.sandbox.close)

    async def _exec_internal(
        self, *command: str | Path, timeout: float | None = None
    ) -> ExecResult:
        manifest, words = self.state.manifest, [str(word) for word in command]
        if words[:2] == ["sh", "-lc"]:
            words[1] = "-c"  # A login shell's profile would take `tool` off the PATH.
        variables = await manifest.environment.resolve()
        script = as_script(words, folder=manifest.root, variables=variables)
        result = await run_awaited(self.sandbox, script, "shell", timeout)
        if result.status == "timeout":
            raise errors.ExecTimeoutError(command=command, timeout_s=result.usage.wall_ms / 1000)
        stderr = result.stderr_bytes + notes_on(result).encode()
        return ExecResult(stdout=result.stdout_bytes, stderr=stderr, exit_code=result.exit_code)


def _scratch_file() -> str:
    return f"/tmp/workspace-{uuid.uuid4().hex}.tar"


def _refuse(user: object) -> None:
    if user is not None:
        raise StockadeError("a sandbox has one user: leave out run_as and user")


class StockadeSandboxClient(BaseSandboxClient[None]):
    """For `SandboxRunConfig(client=…)`. Each session is a new sandbox, with full budgets."""

    backend_id = "stockade"
    supports_default_options = True

    def __init__(self, policy: PolicyArgument = None, **options: Unpack[Options]) -> None:
        self._policy, self._options = policy, reusable(options)

    async def create(
        self,
        *,
        snapshot: SnapshotSpec | SnapshotBase | None = None,
        manifest: Manifest | None = None,
        options: None = None,
    ) -> SandboxSession:
        name = uuid.uuid4()
        checked = self._validate_manifest_for_create(manifest or Manifest())
        store = resolve_snapshot(snapshot, str(name))
        return await self.resume(_State(session_id=name, manifest=checked, snapshot=store))

    async def resume(self, state: SandboxSessionState) -> SandboxSession:
        """The files come from the state's snapshot. The policy is always this client's."""
        if any(grant.host_path is not None for grant in state.manifest.extra_path_grants):
            raise StockadeError("host folders are granted by the policy's [[mounts]] alone")
        state.workspace_root_ready = False
        sandbox = await asyncio.to_thread(lambda: Sandbox(self._policy, **self._options))
        return self._wrap_session(_Session(state, sandbox))

    async def delete(self, session: SandboxSession) -> SandboxSession:
        await session.shutdown()
        return session

    def deserialize_session_state(self, payload: dict[str, Any]) -> SandboxSessionState:
        return self._deserialize_session_state_payload(payload, _State)
