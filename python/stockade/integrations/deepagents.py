"""deepagents: `create_deep_agent(model, backend=sandbox_backend("policy.toml"))`."""

import errno
from typing import Unpack

from .._errors import InvalidInput
from .._result import Result
from ._commands import as_script, merged_output
from ._core import Adapter, Options, Source, id_of, needs_extra, run_awaited

with needs_extra("deepagents"):
    from deepagents.backends import CompositeBackend
    from deepagents.backends.protocol import (
        ExecuteResponse,
        FileDownloadResponse,
        FileUploadResponse,
    )
    from deepagents.backends.sandbox import BaseSandbox

_ERRORS = {
    errno.ENOENT: "file_not_found",
    errno.EACCES: "permission_denied",
    errno.EPERM: "permission_denied",
    errno.EROFS: "it is read-only: write under /workspace or /tmp",
    errno.EISDIR: "is_directory",
    errno.ENOTDIR: "invalid_path",
}


class StockadeBackend(Adapter, BaseSandbox):
    """The agent's shell and files. Its file tools need a Linux tier that has python3."""

    def __init__(self, policy: Source = None, **options: Unpack[Options]) -> None:
        super().__init__(policy, **options)
        self._id = id_of(self.sandbox)

    @property
    def id(self) -> str:
        return self._id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        script = as_script(command, merged=True)
        return _response(self.sandbox.run(script, "shell", timeout=timeout or None))

    async def aexecute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        script = as_script(command, merged=True)
        return _response(await run_awaited(self.sandbox, script, "shell", timeout or None))

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        responses = []
        for path, content in files:
            try:
                self.sandbox.files.write(_absolute(path), content)
                responses.append(FileUploadResponse(path))
            except (OSError, InvalidInput) as error:
                responses.append(FileUploadResponse(path, _name_of(error)))
        return responses

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        responses = []
        for path in paths:
            try:
                content = self.sandbox.files.read(_absolute(path))
                responses.append(FileDownloadResponse(path, content))
            except (OSError, InvalidInput) as error:
                responses.append(FileDownloadResponse(path, None, _name_of(error)))
        return responses


def sandbox_backend(policy: Source = None, **options: Unpack[Options]) -> CompositeBackend:
    """Has a StockadeBackend as its `default`, and keeps long results and old messages in /tmp."""
    return CompositeBackend(StockadeBackend(policy, **options), {}, artifacts_root="/tmp")


def _response(result: Result) -> ExecuteResponse:
    return ExecuteResponse(merged_output(result), result.exit_code, result.dropped_bytes > 0)


def _absolute(path: str) -> str:
    if not path.startswith("/"):
        raise InvalidInput("the path is not absolute")
    return path


def _name_of(error: OSError | InvalidInput) -> str:
    if isinstance(error, OSError):
        return _ERRORS.get(error.errno or 0, str(error))
    return "invalid_path"
