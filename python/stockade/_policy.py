"""Policies. The supervisor parses and checks them; the SDK only carries their text."""

from __future__ import annotations

import binascii
import json
import os
from collections.abc import Mapping
from queue import SimpleQueue

from ._errors import InvalidInput, PolicyError
from ._supervisor import Request, current_supervisor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    PolicyLike: TypeAlias = "Policy | Mapping[str, Any] | str | os.PathLike[str] | None"

_MAX_FILE_SIZE = 16 << 20


class Policy:
    """A checked policy, for any number of sandboxes. Raises PolicyError if it is not valid.

    `document` has the shape of the TOML file. Relative paths in it start at the current folder.
    """

    __slots__ = ("_source",)

    def __init__(self, document: Mapping[str, Any] | None = None) -> None:
        if document is not None and not isinstance(document, Mapping):
            raise TypeError("Policy() takes a dict; for a file, use Policy.load(path)")
        self._source = _checked(source_of(document or {}))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Policy:
        """Reads a TOML or JSON file. Relative paths in it start at the file's folder."""
        return cls._from_source(_read(path))

    @classmethod
    def _from_source(cls, source: str) -> Policy:
        policy = cls.__new__(cls)
        policy._source = _checked(source)
        return policy


def source_of(policy: PolicyLike) -> str:
    """Returns the JSON of the policy source in docs/protocols.md."""
    if policy is None:
        return "null"
    if isinstance(policy, Policy):
        return policy._source
    if isinstance(policy, Mapping):
        return dump_source({"directory": os.getcwd(), "document": policy})
    if isinstance(policy, str | os.PathLike):
        return _read(policy)
    raise TypeError(f"a policy is a path, a dict or a Policy, not {type(policy).__name__}")


def dump_source(source: dict[str, Any]) -> str:
    try:
        text = json.dumps(source, default=_as_json, allow_nan=False, ensure_ascii=False)
        text.encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise PolicyError(f"the policy cannot be read: {error}") from None
    return text


def _as_json(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    raise TypeError(f"it holds a {type(value).__name__}, which TOML and JSON do not have")


def _read(path: str | os.PathLike[str]) -> str:
    name = os.fsdecode(path)
    try:
        with open(name, "rb") as file:
            data = file.read(_MAX_FILE_SIZE + 1)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise PolicyError(f"cannot read the policy file {name[:200]!r}: {reason}") from None
    if len(data) > _MAX_FILE_SIZE:
        raise PolicyError(f"the policy file {name!r} is larger than 16 MiB")
    # Not abspath, which would resolve ".." without regard to links.
    name = name if os.path.isabs(name) else os.path.join(os.getcwd(), name)
    encoded = binascii.b2a_base64(data, newline=False).decode()
    return dump_source({"directory": os.path.dirname(name), "path": name, "data": encoded})


def _checked(source: str) -> str:
    supervisor = current_supervisor()
    request = Request('"op":"check"', source.encode())
    inbox: SimpleQueue[object] = SimpleQueue()
    try:
        supervisor.send(request, inbox.put)
        inbox.get()
        supervisor.check(request)
    except InvalidInput as error:
        raise PolicyError(str(error)) from None
    return source
