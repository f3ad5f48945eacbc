"""A sandbox's files, as the host sees them."""

from __future__ import annotations

from ._file_steps import FileSteps
from ._transfer import download, upload

TYPE_CHECKING = False
if TYPE_CHECKING:
    import builtins

    from ._async_session import AsyncSession
    from ._blocking_session import BlockingSession
    from ._file_steps import Data, Path


class Files:
    """Relative paths start at /workspace. A failure raises the usual subclass of OSError."""

    def __init__(self, session: BlockingSession) -> None:
        self._perform = session.perform
        self._steps = FileSteps(session)

    def read(self, path: Path) -> bytes:
        return self._perform(self._steps.read(path))

    def write(self, path: Path, data: Data) -> None:
        """Replaces the file, and makes its parent folders. Text is written as UTF-8."""
        self._perform(self._steps.write(path, data))

    def list(self, path: Path = ".") -> builtins.list[str]:
        """The names in a folder, sorted."""
        return self._perform(self._steps.names(path))

    def remove(self, path: Path) -> None:
        """Removes a file, or a folder with all that is in it."""
        self._perform(self._steps.remove(path))

    def upload(self, host: Path, path: Path) -> None:
        """Copies a file or a folder from the host to `path`. Links in a folder are left out."""
        self._perform(upload(self._steps, host, path))

    def download(self, path: Path, host: Path) -> None:
        """Copies a file or a folder to `host`. Links in a folder are left out."""
        self._perform(download(self._steps, path, host))


class AsyncFiles:
    """Files, with its members awaited."""

    def __init__(self, session: AsyncSession) -> None:
        self._perform = session.perform
        self._steps = FileSteps(session)

    async def read(self, path: Path) -> bytes:
        return await self._perform(self._steps.read(path))

    async def write(self, path: Path, data: Data) -> None:
        await self._perform(self._steps.write(path, data))

    async def list(self, path: Path = ".") -> builtins.list[str]:
        return await self._perform(self._steps.names(path))

    async def remove(self, path: Path) -> None:
        await self._perform(self._steps.remove(path))

    async def upload(self, host: Path, path: Path) -> None:
        await self._perform(upload(self._steps, host, path))

    async def download(self, path: Path, host: Path) -> None:
        await self._perform(download(self._steps, path, host))
