"""What the SDK raises. What guest code does never raises: it is in the Result."""

from __future__ import annotations


class StockadeError(Exception):
    """Stockade could not do what was asked."""


class PolicyError(StockadeError):
    """The policy is not valid, or does not fit the tools."""


class TierUnavailable(StockadeError):
    """The tier cannot run here. The message names the remedy."""


class InvalidInput(StockadeError, ValueError):
    """An argument is malformed or beyond a limit. The sandbox is unharmed."""


class ServerBusy(StockadeError):
    """A server's queue or quota is full, or it is stopping. Nothing was done: try again later."""


class Closed(StockadeError):
    """The sandbox, or the process in it, is gone."""


class SupervisorLost(Closed):
    """The supervisor has ended, and its sandboxes with it."""


def from_answer(error: dict[str, object]) -> Exception:
    code, message, number = error.get("code"), str(error.get("message")), error.get("errno")
    if code == "file" and isinstance(number, int):
        return OSError(number, message)
    kinds = {
        "policy": PolicyError,
        "tier_unavailable": TierUnavailable,
        "invalid": InvalidInput,
        "closed": Closed,
        "busy": ServerBusy,
        "stopping": ServerBusy,
    }
    return kinds.get(str(code), StockadeError)(message)
