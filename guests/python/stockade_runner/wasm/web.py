"""Makes http.client and urllib.request work without sockets: each request becomes one Fetch."""

from __future__ import annotations

import errno
import http.client
import io
import json
import socket
import urllib.error
import urllib.parse
import urllib.request
from collections import deque
from typing import Any

from .. import calls
from ..protocol import MAX_MESSAGE, MAX_MESSAGE_SIZE, TOO_LARGE
from ..tools import Denied

_PORTS = {"http": 80, "https": 443}
_ORIGIN_HEADERS = ("authorization", "cookie", "host", "proxy-authorization")
# The code may replace json's functions.
_to_json = json.JSONEncoder().encode
_from_json = json.JSONDecoder().decode
_open = urllib.request.AbstractHTTPHandler.do_open
_redirect = urllib.request.HTTPRedirectHandler.redirect_request


class _DeniedRequest(Denied, urllib.error.URLError):
    __module__ = "builtins"

    def __init__(self, message: str) -> None:
        self.args = (message,)
        self.reason = message

    def __str__(self) -> str:
        return str(self.reason)


_DeniedRequest.__name__ = _DeniedRequest.__qualname__ = "Denied"


def _unsupported(what: str) -> OSError:
    return OSError(errno.ENOTSUP, f"This sandbox makes HTTP connections for you, and has no {what}")


class _Reply(io.RawIOBase):
    """The bytes that a server would have sent. The first read waits for them."""

    def __init__(self, fetch: calls.Fetch, timeout: float | None) -> None:
        self._fetch: calls.Fetch | None = fetch
        self._timeout = timeout
        self._parts: list[io.BytesIO] = []

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._fetch is not None:
            self._parts = [*map(io.BytesIO, _spell(*self._fetch.outcome(self._timeout)))]
            self._fetch = None
        return next(filter(None, (part.readinto(buffer) for part in self._parts)), 0)


def _spell(head: bytes, body: bytes) -> tuple[bytes, bytes]:
    if head == TOO_LARGE:
        raise MemoryError("the reply does not fit in memory")
    # A call that failed inside the guest has its reason as the body.
    if head == b"error":
        raise ConnectionError(body.decode())
    reply = _from_json(head.decode())
    if "denied" in reply:
        raise _DeniedRequest(reply["denied"])
    if "error" in reply:
        raise ConnectionError(reply["error"])
    fields = "".join(f"{name}: {value}\r\n" for name, value in reply["headers"])
    return f"HTTP/1.1 {reply['status']} {reply['reason']}\r\n{fields}\r\n".encode("latin-1"), body


class _Socket:
    """Reads what http.client writes, and sends each request as soon as it is whole."""

    def __init__(self, origin: str, timeout: float | None) -> None:
        self._origin = origin
        self._timeout = timeout
        self._unread = bytearray()
        self._head = b""  # Of the Fetch whose body is still being written.
        self._body = bytearray()
        self._length: int | None = None  # None if the body comes in chunks.
        self._fetches: deque[calls.Fetch] = deque()

    def sendall(self, data: Any) -> None:
        view = memoryview(data)
        if len(self._unread) + len(self._body) + view.nbytes > MAX_MESSAGE_SIZE:
            raise OSError(errno.EMSGSIZE, f"the request is larger than {MAX_MESSAGE}")
        self._unread += view
        if (self._head or self._read_head()) and self._read_body():
            self._fetches.append(calls.Fetch(self._head, bytes(self._body)))
            self._head, self._body = b"", bytearray()

    def _read_head(self) -> bool:
        head, found, rest = self._unread.partition(b"\r\n\r\n")
        if not found:
            return False
        self._unread = rest
        line, *fields = head.decode("latin-1").split("\r\n")
        method, target, _version = line.split(" ")
        if not target.startswith("/"):
            raise _unsupported(f"proxies: a request's target must be a path, not {target!r}")
        headers = [field.partition(":")[::2] for field in fields]
        values = {name.lower(): value for name, value in headers}
        chunked = "transfer-encoding" in values
        self._length = None if chunked else int(values.get("content-length", 0))
        url = self._origin + target
        fetch = {"method": method, "url": url, "headers": headers, "codings": True}
        self._head = _to_json(fetch).encode()
        return True

    def _read_body(self) -> bool:
        if self._length is not None:
            if len(self._unread) < self._length:
                return False
            self._body, self._unread = self._unread, self._unread[self._length :]
            del self._body[self._length :]
            return True
        while (start := self._unread.find(b"\r\n") + 2) > 1:
            size = int(self._unread[:start].partition(b";")[0], 16)
            if len(self._unread) < start + size + 2:
                break
            self._body += self._unread[start : start + size]
            del self._unread[: start + size + 2]
            if size == 0:
                return True
        return False

    def makefile(self, mode: str) -> io.BufferedReader[_Reply]:
        if not self._fetches:
            raise OSError(errno.EINVAL, "the request's body is shorter than its headers say")
        return io.BufferedReader(_Reply(self._fetches.popleft(), self._timeout))

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = timeout

    def gettimeout(self) -> float | None:
        return self._timeout

    def close(self) -> None:
        self._fetches.clear()


def _connect(connection: Any) -> None:
    if connection._tunnel_host:
        raise _unsupported("proxies or tunnels")
    if connection.source_address:
        raise _unsupported("source_address")
    scheme = "https" if isinstance(connection, HTTPSConnection) else "http"
    host = f"[{connection.host}]" if ":" in connection.host else connection.host
    timeout = connection.timeout
    if timeout is vars(socket)["_GLOBAL_DEFAULT_TIMEOUT"]:
        timeout = socket.getdefaulttimeout()
    origin = f"{scheme}://{host.encode('idna').decode()}:{connection.port}"
    connection.sock = _Socket(origin, timeout)


class HTTPSConnection(http.client.HTTPConnection):
    __module__ = "http.client"
    default_port = _PORTS["https"]

    def __init__(self, *args: Any, context: object = None, **options: Any) -> None:
        if context is not None:
            raise _unsupported("TLS contexts: it always verifies the server")
        super().__init__(*args, **options)


class HTTPSHandler(urllib.request.AbstractHTTPHandler):
    __module__ = "urllib.request"
    https_request = urllib.request.AbstractHTTPHandler.do_request_

    def __init__(self, debuglevel: int | None = None, context: object = None) -> None:
        super().__init__(debuglevel or 0)
        self._context = context

    def https_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(HTTPSConnection, request, context=self._context)


def _open_or_explain(*args: Any, **options: Any) -> http.client.HTTPResponse:
    """A failure to connect shows only with the reply, which is later than urllib looks for it."""
    try:
        return _open(*args, **options)
    except ConnectionError as error:
        raise urllib.error.URLError(error) from None


def _origin(request: urllib.request.Request) -> tuple[object, ...]:
    url = urllib.parse.urlsplit(request.full_url)
    return url.scheme, url.hostname, url.port or _PORTS.get(url.scheme)


def _redirect_without_credentials(
    handler: Any, request: urllib.request.Request, *args: Any, **options: Any
) -> urllib.request.Request | None:
    onward = _redirect(handler, request, *args, **options)
    if onward is not None and _origin(onward) != _origin(request):
        for name in [name for name in onward.headers if name.lower() in _ORIGIN_HEADERS]:
            onward.remove_header(name)
    return onward


def install() -> None:
    replacements: list[tuple[object, str, object]] = [
        (http.client.HTTPConnection, "connect", _connect),
        (http.client, "HTTPSConnection", HTTPSConnection),
        (urllib.request, "HTTPSHandler", HTTPSHandler),
        (urllib.request.AbstractHTTPHandler, "do_open", _open_or_explain),
        (urllib.request.HTTPRedirectHandler, "redirect_request", _redirect_without_credentials),
    ]
    for owner, name, replacement in replacements:
        setattr(owner, name, replacement)
    vars(http.client)["__all__"].append("HTTPSConnection")
    vars(urllib.request)["__all__"].append("HTTPSHandler")
