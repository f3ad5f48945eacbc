"""What the gate is told about a tool, and what the tool then receives."""

import enum
import functools
import re
import uuid
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Optional

import pydantic
import pytest
from typing_extensions import NotRequired, TypedDict  # noqa: UP035

import stockade

STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}


class Size(enum.Enum):
    SMALL = 1
    LARGE = 2


@dataclass
class Tree:
    size: Size = Size.SMALL
    branches: list["Tree"] = field(default_factory=list)
    id: uuid.UUID = field(default_factory=uuid.uuid4, compare=False)


class Row(TypedDict):
    name: str
    size: NotRequired[Size]


class Pair(NamedTuple):
    left: int
    right: str


class Payee(pydantic.BaseModel, populate_by_name=True, str_strip_whitespace=True):
    account: str = pydantic.Field(alias="accountId", description="Who gets it.")
    limit: int = pydantic.Field(5, ge=0)


def properties(function):
    return stockade.Tool(function).schema["properties"]


def taking(annotation, seen=None):
    def take(value):
        seen.append(value)

    take.__annotations__["value"] = annotation
    return take


def call(tool, code):
    with stockade.Sandbox(tools=[tool]) as box:
        return box.run(code)


@pytest.mark.parametrize(
    ("annotation", "schema"),
    [
        (str, STRING),
        (float, {"type": "number"}),
        (bytes, {"x-type": "bytes"}),
        (Any, {}),
        (object, {}),
        ("NoSuchName", {}),
        ("list[int]", {"type": "array", "items": INTEGER}),
        (Optional[int], {"anyOf": [INTEGER, NULL]}),  # noqa: UP045
        (int | str | None, {"anyOf": [INTEGER, STRING, NULL]}),
        (Literal["a", "b"], {"type": "string", "enum": ["a", "b"]}),
        (Size, {"type": "integer", "enum": [1, 2]}),
        (dict[str, int], {"type": "object", "additionalProperties": INTEGER}),
        (Annotated[str, "A name."], {"type": "string", "description": "A name."}),
        (Annotated[int, pydantic.Field(gt=0)], {"type": "integer", "exclusiveMinimum": 0}),
        (Decimal, {"anyOf": [{"x-type": "decimal"}, {"type": "number"}]}),
        (date, {"anyOf": [{"x-type": "date"}, {"type": "string", "format": "date"}]}),
    ],
    ids=str,
)
def test_annotations_give_the_schema(annotation, schema):
    assert properties(taking(annotation)) == {"value": schema}


def test_every_constant_default_is_stated():
    def tool(a, b: int = None, c=b"x", d=Size.LARGE, e=print): ...  # noqa: RUF013

    schema = stockade.Tool(tool).schema
    assert (schema["required"], schema["additionalProperties"]) == (["a"], False)
    assert schema["properties"] == {
        "a": {},
        "b": {"anyOf": [INTEGER, NULL], "default": None},
        "c": {"default": {"$type": "bytes", "value": "eA=="}},
        "d": {"type": "integer", "enum": [1, 2], "default": 2},
        "e": {},
    }
    fields = properties(taking(Tree))["value"]["properties"]
    assert [each.get("default") for each in fields.values()] == [1, [], None]


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    to (str): Who gets\n        the money.\n    amount: How much.",
        "Parameters\n----------\nto : str\n    Who gets\n    the money.\namount\n    How much.",
        ":param str to: Who gets\n    the money.\n:param amount: How much.\n:type amount: int",
    ],
    ids=["google", "numpy", "sphinx"],
)
def test_docstrings_give_the_descriptions(section):
    def pay(to, amount): ...

    pay.__doc__ = f"Send money.\n\n{section}\n\nReturns\n-------\nA receipt."
    assert stockade.Tool(pay).description == "Send money.\n\nReturns\n-------\nA receipt."
    descriptions = [each["description"] for each in properties(pay).values()]
    assert descriptions == ["Who gets the money.", "How much."]


@pytest.mark.parametrize(
    ("annotation", "literal", "expected"),
    [
        (Size | None, "2", Size.LARGE),
        (Tree, "{'branches': [{'size': 2}]}", Tree(branches=[Tree(Size.LARGE)])),
        (Row, "{'name': 'a', 'size': 1}", {"name": "a", "size": Size.SMALL}),
        (Pair, "[1, 'a']", Pair(1, "a")),
        (list[Row] | list[Tree], "[{'size': 2}]", [Tree(Size.LARGE)]),
        (dict[str, Size], "{'a': 1}", {"a": Size.SMALL}),
        (frozenset[int], "[1]", frozenset({1})),
        (date | str, "'2024-01-02'", "2024-01-02"),
        (date, "'2024-01-02'", date(2024, 1, 2)),
        (Decimal, "0.1", Decimal("0.1")),
        (float, "__import__('decimal').Decimal('0.1')", 0.1),
        (Decimal | float, "0.1", 0.1),
        (int, "2.0", 2),
        (re.RegexFlag, "10", re.IGNORECASE | re.MULTILINE),
        (Path, "'/a/b'", Path("/a/b")),
        (Payee, "{'accountId': 'a'}", Payee(account="a")),
    ],
    ids=lambda value: str(value)[:20],
)
def test_arguments_become_the_declared_types(annotation, literal, expected):
    seen = []
    result = call(taking(annotation, seen), f"take(value={literal})")
    assert seen == [expected], str(result)
    assert type(seen[0]) is type(expected)


@pytest.mark.parametrize(
    ("annotation", "literal", "reason"),
    [
        (Payee, "{'accountId': ' a'}", "write it as 'a'"),
        (Payee, "{'accountId': 'a', 'account': 'b'}", "account"),
        (Payee, "{'accountId': 'a', 'limit': '7'}", "limit"),
        (uuid.UUID, repr("A" * 32), "write it as"),
        (Path, "'/a/./b'", "write it as '/a/b'"),
        (Decimal, "'1'", "value"),
        (Size, "True", "value"),
    ],
)
def test_conversion_never_changes_what_the_gate_checked(annotation, literal, reason):
    seen = []
    result = call(taking(annotation, seen), f"take(value={literal})")
    assert seen == []
    assert reason in result.error.message


def test_rules_see_the_defaults_deep_in_a_recursive_type():
    seen = []
    rule = {"value.branches": {"max_length": 1}}
    policy = {"tools": {"take": {"arguments": rule}}}
    result = stockade.run(
        "take({'branches': [{'branches': [{}]}]})", policy=policy, tools=[taking(Tree, seen)]
    )
    checked = result.tool_calls[0].arguments["value"]["branches"][0]["branches"][0]
    assert (checked["size"], checked["branches"]) == (1, [])
    assert seen == [Tree(branches=[Tree(branches=[Tree()])])]


def test_every_kind_of_parameter_is_reachable():
    def tool(a, /, b=2, *rest: int, c=Path("/c"), **more: Size):
        return [a, b, rest, c.name, {name: size.name for name, size in more.items()}]

    assert call(tool, "tool(1)").value == [1, 2, (), "c", {}]
    assert call(tool, "tool(a=1, rest=[3], z=2)").value == [1, 2, (3,), "c", {"z": "LARGE"}]


def test_what_a_partial_binds_is_hidden_and_fixed():
    def send(host, text: str, *, key, **headers):
        """Send a message."""
        return [host, text, key == "canary"]

    tool = stockade.Tool(functools.partial(send, "h", key="canary"))
    assert (tool.name, tool.description) == ("send", "Send a message.")
    assert tool.schema["properties"] == {"text": STRING}
    assert call(tool, "send('hi')").value == ["h", "hi", True]
    assert "key cannot be passed" in call(tool, "send('hi', key='mine')").error.message


def test_methods_objects_and_decorated_functions_are_read():
    class Bank:
        """The bank."""

        def balance(self, size: "Size"): ...

        async def __call__(self, size: "Size"): ...

    @functools.lru_cache
    def cached(size: "Size"): ...

    tools = [stockade.Tool(each) for each in (Bank().balance, Bank(), cached)]
    assert [tool.name for tool in tools] == ["balance", "Bank", "cached"]
    assert tools[1].description == "The bank."
    assert all(tool.schema["properties"]["size"]["enum"] == [1, 2] for tool in tools)


def test_what_cannot_be_a_tool_is_explained():
    with pytest.raises(stockade.PolicyError, match="name="):
        stockade.Tool(lambda: 1)
    with pytest.raises(TypeError, match="callable"):
        stockade.Sandbox(tools=["get_weather"])
    with pytest.raises(TypeError, match="list"):
        stockade.Sandbox(tools=len)
    with pytest.raises(stockade.PolicyError, match="len"):
        stockade.Sandbox(tools=[stockade.Tool(len, schema={"type": object})])
