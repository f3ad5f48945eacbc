"""The way to a supervisor on another machine."""

from __future__ import annotations

from ._errors import StockadeError, SupervisorLost

TYPE_CHECKING = False
if TYPE_CHECKING:
    import _socket

    from ._wire import Wire


class Link:
    """Relays a socket's bytes there and back, so that the rest of the SDK sees no difference."""

    failure: StockadeError = SupervisorLost("the connection has ended, and its sandboxes with it")
    """Why it has ended. It is set before the socket is closed."""

    def start(self, socket: _socket.socket, wire: Wire) -> None:
        """Takes the socket over, and does not wait. `wire` has the other end."""
        raise NotImplementedError

    def disown(self) -> None:
        """For a forked child: closes its copies of the sockets."""
