"""File operations, written once for both APIs.

Each is a generator that yields requests. The session answers the request in place and resumes the
generator, or throws the error into it.
"""

from __future__ import annotations

import errno
import io
import os
import posixpath

from ._errors import StockadeError
from ._session import as_bytes, quote
from ._values import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import TypeVar

    from ._session import Session
    from ._supervisor import Request

    T = TypeVar("T")
    Steps = Generator[Request, None, T]
    Path = str | os.PathLike[str]
    Data = str | bytes | bytearray | memoryview

CHUNK_SIZE = 1 << 20


def file_error(number: int, path: str, message: str | None = None) -> OSError:
    return OSError(number, message or os.strerror(number), path)


class FileSteps:
    def __init__(self, session: Session) -> None:
        self._session = session

    def read(self, path: Path) -> Steps[bytes]:
        buffer = io.BytesIO()
        yield from self.read_to(os.fsdecode(path), buffer.write)
        return buffer.getvalue()

    def write(self, path: Path, data: Data) -> Steps[None]:
        return self.write_from(os.fsdecode(path), io.BytesIO(as_bytes("data", data)).read)

    def names(self, path: Path) -> Steps[list[str]]:
        return sorted(name for name, _ in (yield from self.entries(os.fsdecode(path))))

    def remove(self, path: Path) -> Steps[None]:
        top = os.fsdecode(path)
        found = yield from self._on_path("stat", top, ',"to_remove":true')
        # A stack, because the guest chooses the depth.
        stack = [(top, found.answer["result"]["type"])]
        while stack:
            path, kind = stack.pop()
            if kind == "directory":
                stack.append((path, "emptied"))
                for name, inner in (yield from self.entries(path)):
                    stack.append((posixpath.join(path, name), inner))
            else:
                yield from self._on_path("rmdir" if kind == "emptied" else "unlink", path)

    def kind(self, path: str) -> Steps[str]:
        return str((yield from self._on_path("stat", path)).answer["result"]["type"])

    def is_executable(self, path: str) -> Steps[bool]:
        return (yield from self._on_path("stat", path)).answer["result"].get("executable") is True

    def entries(self, path: str) -> Steps[list[tuple[str, str]]]:
        """Names and types. Each name is safe to use as one component of a path."""
        listing = parse((yield from self._on_path("list", path)).reply.decode())
        entries = [(entry["name"], entry["type"]) for entry in listing]
        for name, _ in entries:
            if name in ("", ".", "..") or "/" in name or "\0" in name:
                raise file_error(errno.EINVAL, path, f"The folder lists a bad name, {name[:99]!r}")
        return entries

    def make_folders(self, path: str) -> Steps[None]:
        missing = [path.rstrip("/") or "/"]
        has_parent = False
        while missing:
            try:
                yield from self._on_path("mkdir", missing[-1])
            except FileNotFoundError:
                parent = posixpath.dirname(missing[-1])
                if has_parent or parent in ("", missing[-1]):
                    raise
                missing.append(parent)
                continue
            except FileExistsError:
                if (yield from self.kind(missing[-1])) == "file":
                    raise
            missing.pop()
            has_parent = True

    def read_to(self, path: str, write: Callable[[bytes], object]) -> Steps[None]:
        def copy(handle: int) -> Steps[None]:
            offset, size = 0, CHUNK_SIZE
            while size == CHUNK_SIZE:
                fields = f',"handle":{handle},"offset":{offset},"size":{CHUNK_SIZE}'
                chunk = (yield from self._ask("read", path, fields)).reply
                write(chunk)
                size = len(chunk)
                offset += size

        opened = yield from self._on_path("open", path, ',"write":false')
        yield from self._use(path, int(opened.answer["result"]), copy)

    def write_from(
        self, path: str, read: Callable[[int], bytes], *, executable: bool = False
    ) -> Steps[None]:
        def copy(handle: int) -> Steps[None]:
            offset = 0
            while chunk := read(CHUNK_SIZE):
                yield from self._ask("write", path, f',"handle":{handle},"offset":{offset}', chunk)
                offset += len(chunk)

        mode = ',"write":true' + (',"executable":true' if executable else "")
        try:
            opened = yield from self._on_path("open", path, mode)
        except FileNotFoundError:
            if not posixpath.dirname(path) or path.endswith("/"):
                raise
            yield from self.make_folders(posixpath.dirname(path))
            opened = yield from self._on_path("open", path, mode)
        yield from self._use(path, int(opened.answer["result"]), copy)

    def _use(self, path: str, handle: int, work: Callable[[int], Steps[None]]) -> Steps[None]:
        fields = f',"handle":{handle}'
        try:
            yield from work(handle)
        except GeneratorExit:
            raise
        except BaseException as error:
            try:
                yield from self._ask("close", path, fields)
            except (OSError, StockadeError):
                raise error from None
            raise
        yield from self._ask("close", path, fields)

    def _on_path(self, action: str, path: str, fields: str = "") -> Steps[Request]:
        return self._ask(action, path, f',"path":{quote("the path", path)}{fields}')

    def _ask(self, action: str, path: str, fields: str, body: bytes = b"") -> Steps[Request]:
        request = self._session.request("file", f',"action":"{action}"{fields}', body)
        try:
            yield request
        except OSError as error:
            if "error" in request.answer:
                error.filename = path
            raise
        return request
