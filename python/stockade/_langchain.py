"""Reads a LangChain tool's interface, without importing LangChain."""

import sys
from typing import Any

from ._annotations import build_model, is_pydantic_model, model_members, with_definitions
from ._docstrings import split_docstring
from ._shape import Schema
from ._signature import Interface, read_callable


def is_langchain_tool(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("langchain_core.tools.base"), "BaseTool", ()))


def read_langchain_tool(tool: Any) -> Interface:
    function, coroutine = getattr(tool, "func", None), getattr(tool, "coroutine", None)
    is_async = function is None and coroutine is not None
    # This one leaves out the arguments that LangChain injects.
    model = tool.tool_call_schema
    is_single_text = tool.args_schema is None and "tool_input" in tool.args
    members = model_members(model) if is_pydantic_model(model) and not is_single_text else None
    description, notes = split_docstring(tool.description)

    def invoke(arguments: dict[str, Any]) -> object:
        if members is not None:
            members.convert_arguments(arguments)
            # LangChain validates again, but would not object to a value being altered.
            full = tool.args_schema
            if is_pydantic_model(full) and full.model_fields.keys() == model.model_fields.keys():
                build_model(full, arguments)
        # `invoke` would take these for an envelope, and call the tool with what is inside.
        if arguments.get("type") == "tool_call":
            return (tool.arun if is_async else tool.run)(arguments)
        return (tool.ainvoke if is_async else tool.invoke)(arguments)

    parameters: Schema
    if members is not None:
        for name, shape in members.shapes.items():
            if name in notes and "description" not in shape.schema:
                members.shapes[name] = shape.stating(description=notes[name])
        parameters = with_definitions(members.schema())
    elif isinstance(model, dict):
        parameters = {key: value for key, value in model.items() if key != "description"}
    else:
        parameters = {"type": "object", "properties": tool.args, "additionalProperties": False}
    returns: Schema = {}
    if (inner := function or coroutine) is not None and tool.response_format == "content":
        returns = read_callable(inner, has_schema=True).returns
    return Interface(tool.name, description, parameters, returns, invoke, is_async)
