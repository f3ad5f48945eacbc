"""A host function that guest code may call."""

from __future__ import annotations

import json
from collections.abc import Mapping

from ._errors import PolicyError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from ._signature import Interface


class Tool:
    """A function with its name, description and schema. Reusing one saves deriving them again.

    Args:
        function: A sync or async callable, or a LangChain tool.
        name: By default the function's.
        description: By default from its docstring.
        schema: The JSON Schema of its arguments, as one object. By default from its signature.
    """

    def __init__(
        self,
        function: Any,
        name: str | None = None,
        description: str | None = None,
        schema: Mapping[str, Any] | None = None,
    ) -> None:
        # These need `inspect` and `typing`, which are slow to import.
        from ._langchain import is_langchain_tool, read_langchain_tool
        from ._signature import read_callable

        if isinstance(function, Tool):
            found = function._interface
            name = function.name if name is None else name
            description = function.description if description is None else description
            schema = function.schema if schema is None else schema
        elif is_langchain_tool(function):
            found = read_langchain_tool(function)
        elif callable(function):
            found = read_callable(function, has_schema=schema is not None)
        else:
            raise TypeError(f"a tool must be callable, not {type(function).__name__}")
        if name is None and found.name == "<lambda>":
            raise PolicyError("a lambda has no name; pass stockade.Tool(function, name=...)")
        self.function = function
        self.name: str = found.name if name is None else name
        self.description: str = found.description if description is None else description
        self.schema: dict[str, Any] = found.parameters if schema is None else dict(schema)
        self._interface: Interface = found
        self._invoke = found.invoke
        self._is_async = found.is_async

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    def _describe(self) -> str:
        tool = {"name": self.name, "description": self.description, "parameters": self.schema}
        try:
            text = json.dumps(
                {**tool, "returns": self._interface.returns}, allow_nan=False, ensure_ascii=False
            )
            text.encode()
        except (TypeError, ValueError, RecursionError) as error:
            raise PolicyError(f"the tool {self.name!r} cannot be described: {error}") from None
        return text


def as_tools(tools: Iterable[object]) -> list[Tool]:
    if callable(tools) or (tools and isinstance(tools, Mapping)):
        raise TypeError("tools must be a list; to name one, use stockade.Tool(function, name=...)")
    return [tool if isinstance(tool, Tool) else Tool(tool) for tool in tools or ()]


def describe_tools(tools: list[Tool]) -> str:
    """The JSON array of docs/protocols.md."""
    return f"[{','.join([tool._describe() for tool in tools])}]"
