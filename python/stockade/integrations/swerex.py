"""SWE-ReX, as SWE-agent uses it: `SWEEnv(deployment=StockadeDeployment("policy.toml"), …)`."""

import asyncio
import io
import logging
from typing import Any, Unpack

from .._result import Result
from .._sandbox import Sandbox
from ._commands import WORKSPACE, as_script, merged_output, notes_on, quote
from ._core import Adapter, Options, Source, is_closed, needs_extra, run_awaited

with needs_extra("swerex"):
    from swerex import exceptions as errors
    from swerex.deployment.abstract import AbstractDeployment
    from swerex.deployment.hooks.abstract import CombinedDeploymentHook, DeploymentHook
    from swerex.runtime import abstract as rex


class StockadeRuntime(rex.AbstractRuntime):
    """Its one session is the sandbox's own shell, which has no terminal."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.logger = logging.getLogger("stockade")
        self.sandbox = sandbox
        self._session: str | None = None

    async def is_alive(self, *, timeout: float | None = None) -> rex.IsAliveResponse:
        closed = is_closed(self.sandbox)
        return rex.IsAliveResponse(is_alive=not closed, message="it is closed" if closed else "")

    async def create_session(
        self, request: rex.CreateBashSessionRequest
    ) -> rex.CreateBashSessionResponse:
        if self._session is not None:
            raise errors.SessionExistsError(
                f"the session {self._session} exists, and a sandbox has only one: close it first"
            )
        self._session = request.session
        sources = "\n".join(f"source {quote(path)}" for path in request.startup_source)
        try:
            result = await self._run(f"exec 2>&1; {sources}", None)
        except BaseException:
            self._session = None
            raise
        return rex.CreateBashSessionResponse(output=merged_output(result))

    async def run_in_session(
        self, action: rex.BashAction | rex.BashInterruptAction
    ) -> rex.BashObservation:
        self._require(action.session)
        if isinstance(action, rex.BashInterruptAction):
            await asyncio.to_thread(self.sandbox.cancel)
            return rex.BashObservation(exit_code=0)
        if action.is_interactive_command or action.is_interactive_quit or action.expect:
            raise errors.SwerexException("this session has no terminal: run commands that end")
        result = await self._run(f"exec 2>&1; {action.command}", action.timeout)
        output = merged_output(result)
        if result.error is not None and result.error.type == "SyntaxError":
            details = {"bash_stdout": "", "bash_stderr": output}
            raise errors.BashIncorrectSyntaxError(output, extra_info=details)
        if action.check == "raise":
            _check(action, result)
        exit_code = None if action.check == "ignore" else result.exit_code
        return rex.BashObservation(output=output, exit_code=exit_code)

    async def close_session(
        self, request: rex.CloseBashSessionRequest
    ) -> rex.CloseBashSessionResponse:
        self._require(request.session)
        self._session = None
        await self._run("exec true", None)  # The next shell starts afresh.
        return rex.CloseBashSessionResponse()

    async def execute(self, command: rex.Command) -> rex.CommandResponse:
        words = [command.command] if isinstance(command.command, str) else command.command
        script = as_script(
            ["sh", "-c", *words] if command.shell else words,
            folder=command.cwd or WORKSPACE,
            variables=command.env,
            merged=command.merge_output_streams,
        )
        result = await self._run(script, command.timeout)
        if command.check:
            _check(command, result)
        return rex.CommandResponse(
            stdout=result.stdout,
            stderr=result.stderr + notes_on(result),
            exit_code=result.exit_code,
        )

    async def read_file(self, request: rex.ReadFileRequest) -> rex.ReadFileResponse:
        data = io.BytesIO(await asyncio.to_thread(self.sandbox.files.read, request.path))
        text = io.TextIOWrapper(data, request.encoding or "utf-8", request.errors).read()
        return rex.ReadFileResponse(content=text)

    async def write_file(self, request: rex.WriteFileRequest) -> rex.WriteFileResponse:
        await asyncio.to_thread(self.sandbox.files.write, request.path, request.content)
        return rex.WriteFileResponse()

    async def upload(self, request: rex.UploadRequest) -> rex.UploadResponse:
        await asyncio.to_thread(self.sandbox.files.upload, request.source_path, request.target_path)
        return rex.UploadResponse()

    async def close(self) -> rex.CloseResponse:
        if self._session is not None and not is_closed(self.sandbox):
            await self.close_session(rex.CloseBashSessionRequest(session=self._session))
        return rex.CloseResponse()

    def _require(self, session: str) -> None:
        if session != self._session:
            raise errors.SessionDoesNotExistError(f"the session {session!r} does not exist")

    async def _run(self, script: str, timeout: float | None) -> Result:
        result = await run_awaited(self.sandbox, script, "shell", timeout)
        if result.status == "timeout":
            raise errors.CommandTimeoutError(merged_output(result))
        return result


def _check(asked: rex.BashAction | rex.Command, result: Result) -> None:
    if result.exit_code != 0:
        start = f"{asked.error_msg}: " if asked.error_msg else ""
        raise errors.NonZeroExitCodeError(
            f"{start}{asked.command!r} ended with exit code {result.exit_code}:\n"
            + merged_output(result)
        )


class StockadeDeployment(Adapter, AbstractDeployment):
    """`stop` closes the sandbox, and the next `start` opens a new one."""

    def __init__(self, policy: Source = None, **options: Unpack[Options]) -> None:
        self.logger = logging.getLogger("stockade")
        self._hooks = CombinedDeploymentHook()
        self._runtime: StockadeRuntime | None = None
        super().__init__(policy, **options)

    def __del__(self) -> None:
        """A sandbox closes itself when it is dropped, and needs no event loop for that."""

    def add_hook(self, hook: DeploymentHook) -> None:
        self._hooks.add_hook(hook)

    @property
    def runtime(self) -> StockadeRuntime:
        if self._runtime is None:
            raise errors.DeploymentNotStartedError
        return self._runtime

    async def is_alive(self, *, timeout: float | None = None) -> rex.IsAliveResponse:
        return await self.runtime.is_alive(timeout=timeout)

    async def start(self, *args: Any, **kwargs: Any) -> None:
        self._hooks.on_custom_step("Opening the sandbox")
        await self._open_if_closed()
        self._runtime = self._runtime or StockadeRuntime(self.sandbox)

    async def stop(self, *args: Any, **kwargs: Any) -> None:
        self._runtime = None
        await asyncio.to_thread(self.close)
