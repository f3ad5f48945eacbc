"""The link to a `stockade serve`: a WebSocket that carries the supervisor's packets."""

from __future__ import annotations

import http.client
import json
import os
import select
import socket
import ssl
import threading
from base64 import b64encode
from contextlib import suppress
from urllib.parse import urlsplit

from ._errors import InvalidInput, ServerBusy, StockadeError, SupervisorLost
from ._link import Link
from ._websocket import FrameReader, write_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    import _socket

    from ._wire import Wire

_CONNECT_SECONDS = 30
_READ_SIZE = 256 << 10
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class ServerLink(Link):
    def __init__(self, url: str, key: str | None) -> None:
        try:
            self._url = urlsplit(url.strip())
            usable = self._url.scheme in ("http", "https") and self._url.hostname
            self._port = self._url.port or (443 if self._url.scheme == "https" else 80)
        except ValueError:
            usable = False
        # The path may hold the key, so no message has it.
        if not usable or "@" in self._url.netloc or not _fits_a_request(url.strip()):
            raise InvalidInput("url must look like http://127.0.0.1:8700 or https://HOST/PATH")
        self._key = (key or "").strip()
        if not _fits_a_request(self._key):
            raise InvalidInput("api_key has only letters, digits and signs of ASCII")
        self._name = f"{self._url.scheme}://{self._url.netloc}"
        self._sockets: list[_socket.socket] = []

    def start(self, socket: _socket.socket, wire: Wire) -> None:
        self._sockets.append(socket)
        thread = threading.Thread(target=self._run, args=(socket, wire), name="stockade-link")
        thread.daemon = True
        thread.start()

    def disown(self) -> None:
        for one in self._sockets:
            one.close()

    def _run(self, local: _socket.socket, wire: Wire) -> None:
        try:
            server = self._connect(wire)
        except StockadeError as error:
            self.failure = error
        except (OSError, ValueError, http.client.HTTPException) as error:
            self.failure = SupervisorLost(f"cannot reach {self._name}: {error}")
        else:
            try:
                why = _relay(local, server)
            except OSError as error:
                why = str(error)
            self.failure = SupervisorLost(
                f"the connection to {self._name} has ended, and its sandboxes with it"
                + (f": {why}" if why else "")
            )
        finally:
            with suppress(OSError):
                local.shutdown(socket.SHUT_RDWR)
            self.disown()

    def _connect(self, wire: Wire) -> socket.socket:
        server = socket.create_connection((self._url.hostname, self._port), _CONNECT_SECONDS)
        self._sockets.append(server)
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A server that vanishes without a word is given up after a minute.
        server.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 30)
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 60_000)
        if self._url.scheme == "https":
            context = ssl.create_default_context()
            server = context.wrap_socket(server, server_hostname=self._url.hostname)
            self._sockets.append(server)
        lines = [
            f"GET {self._url.path.rstrip('/')}/v1/session HTTP/1.1",
            f"Host: {self._url.netloc}",
            "Connection: Upgrade",
            "Upgrade: websocket",
            "Sec-WebSocket-Version: 13",
            "Sec-WebSocket-Protocol: stockade.v1",
            f"Sec-WebSocket-Key: {b64encode(os.urandom(16)).decode()}",
            *([f"Authorization: Bearer {self._key}"] if self._key else []),
        ]
        server.sendall("\r\n".join([*lines, "", ""]).encode())
        # The server says nothing more until it is asked, so the reply's buffer takes no frame.
        with http.client.HTTPResponse(server) as reply:
            reply.begin()
            if reply.status != 101:
                raise self._refusal(reply)
            wire.max_body = int(reply.getheader("Stockade-Max-Body", str(wire.max_body)))
        return server

    def _refusal(self, reply: http.client.HTTPResponse) -> StockadeError:
        try:
            why = json.loads(reply.read(64 << 10))["error"]["message"]
        except (ValueError, LookupError, TypeError):
            why = "is it a `stockade serve`?"
        if reply.status == 401 and not self._key and "/key/" not in self._url.path:
            why = "it wants a key: pass api_key, or set STOCKADE_API_KEY"
        kind = ServerBusy if reply.status in (429, 503) else StockadeError
        return kind(f"{self._name} has answered {reply.status}: {why}")


def _fits_a_request(text: str) -> bool:
    return all("!" <= letter <= "~" for letter in text)


def _awaited(sent: bytearray, received: bytearray) -> int:
    """A side is read only once the other has taken what came before."""
    return (select.POLLOUT if sent else 0) | (0 if received else select.POLLIN)


def _relay(local: _socket.socket, server: socket.socket) -> str:
    """Runs until a side ends, and gives the server's reason. TLS allows only one thread."""
    local.setblocking(False)
    server.setblocking(False)
    frames = FrameReader()
    to_local, to_server = bytearray(), bytearray()
    while frames.reason is None or to_local:
        poll = select.poll()
        poll.register(local, _awaited(sent=to_local, received=to_server))
        if frames.reason is None:
            poll.register(server, _awaited(sent=to_server, received=to_local))
        poll.poll()
        if not to_server:
            with suppress(*_WOULD_BLOCK):
                if not (data := local.recv(_READ_SIZE)):
                    return ""
                to_server += write_frame(data)
        # TLS gives one record at a time, which a read of this size takes whole.
        if not to_local and frames.reason is None:
            with suppress(*_WOULD_BLOCK):
                frames.feed(server.recv(_READ_SIZE), to_local, to_server)
        for target, pending in ((local, to_local), (server, to_server)):
            if pending and (target is local or frames.reason is None):
                with suppress(*_WOULD_BLOCK):
                    del pending[: target.send(pending)]
    return frames.reason
