"""What the scanner knows of an expression, and how two such pieces of knowledge combine."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

# These keep a value small, however often a program feeds it back into itself.
MAX_CHOICES = 16
MAX_ITEMS = 32
MAX_TEXT = 200


class Freedom(IntEnum):
    FIXED = 0  # Made of constants and numbers.
    QUOTED = 1  # Its other parts have been through shlex.quote.
    FREE = 2


class Origin(NamedTuple):
    """Where a model's output comes in."""

    passed: bool  # Through a parameter, so it holds for only some calls of this function.
    line: int
    what: str


class Value(NamedTuple):
    freedom: Freedom = Freedom.FREE
    origin: Origin | None = None
    # What it may refer to, as in "os.system". "pexpect.spawn()" is what that call returns.
    names: frozenset[str] = frozenset()
    # The literal text that it may start with.
    texts: frozenset[str] = frozenset()
    # Of a list, in order. An item may also stand for all from there on.
    items: tuple["Value", ...] = ()
    # Of a dict.
    fields: tuple[tuple[str, "Value"], ...] = ()

    def content(self) -> "Value":
        """What holds for any part of it, and for anything that is computed from it."""
        return Value(self.freedom, self.origin)

    def flat(self) -> "Value":
        return self._replace(items=(), fields=()) if self.items or self.fields else self


UNKNOWN = Value()
FIXED = Value(Freedom.FIXED)
NONE = Value(Freedom.FIXED, texts=frozenset(["None"]))


class Call(NamedTuple):
    function: Value
    arguments: list[Value]
    keywords: dict[str, Value]


def literal(text: str) -> Value:
    return Value(Freedom.FIXED, texts=frozenset([text[:MAX_TEXT]]))


def named(*names: str) -> Value:
    return Value(names=frozenset(name for name in names if len(name) <= MAX_TEXT))


def last_part(name: str) -> str:
    return name.rpartition(".")[2]


def mix(values: Iterable[Value]) -> Value:
    """Something that is computed from all of these."""
    freedom, origins = Freedom.FIXED, []
    for value in values:
        freedom = max(freedom, value.freedom)
        if value.origin:
            origins.append(value.origin)
    return Value(freedom, min(origins, default=None))


def sequence(items: list[Value]) -> Value:
    if len(items) > MAX_ITEMS:
        items = [*items[: MAX_ITEMS - 1], mix(items[MAX_ITEMS - 1 :])]
    return mix(items)._replace(items=tuple(item.flat() for item in items))


def concatenate(left: Value, right: Value) -> Value:
    if left.items or (right.items and left == FIXED):
        rest = right.items or (right.content(),)
        return sequence([*left.items, *rest])
    if right.items:
        return sequence([left.content(), *right.items])
    return mix([left, right])._replace(texts=left.texts)


def either(one: Value, other: Value) -> Value:
    if one == other:
        return one
    shorter, longer = sorted([one.items, other.items], key=len)
    items = (*map(either, shorter, longer), *longer[len(shorter) :])
    if longer and not shorter:
        unlisted = other if one.items else one
        items = tuple(either(item, unlisted.flat()) for item in longer)
    return mix([one, other])._replace(
        names=_some(one.names | other.names),
        texts=_some(one.texts | other.texts),
        items=items,
        fields=tuple(field for field in one.fields if field in other.fields),
    )


def any_of(values: Iterable[Value]) -> Value:
    result = FIXED
    for index, value in enumerate(values):
        result = either(result, value) if index else value
    return result


def element(container: Value) -> Value:
    """Any one of the things in it."""
    known = container.items or [value for _, value in container.fields]
    return either(any_of(known), container.content()) if known else container.content()


def _some(choices: frozenset[str]) -> frozenset[str]:
    return choices if len(choices) <= MAX_CHOICES else frozenset(sorted(choices)[:MAX_CHOICES])
