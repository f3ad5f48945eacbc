"""What the writing and the reading of a move's pickle have in common."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

Reduction = tuple[Any, ...]


class Step:
    """Is unpickled as the result of a call."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.reduction = function, arguments


class Missing:
    """Takes the place of an object that could not come."""

    # Whether there is any to look for.
    made = False

    def __init__(self) -> None:
        Missing.made = True

    def __repr__(self) -> str:
        return "<left behind>"


# By id: objects that exist, but whose contents could not be restored.
damaged: dict[int, object] = {}
# To be called once all has been read.
postponed: list[Callable[[], object]] = []


def main_globals() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


def with_steps(make: Reduction, *steps: Step) -> Reduction:
    """The steps are unpickled once the object exists, so they may refer to it."""
    return (*make, steps, None, None, _check)


def _check(item: object, results: tuple[object, ...]) -> None:
    if any(type(result) is Missing for result in results):
        damaged[id(item)] = item


def is_importable(item: Any, name: str | None = None) -> bool:
    """Whether another interpreter can find it by its module and name."""
    module = getattr(item, "__module__", None)
    if module == "__main__" or not isinstance(module, str):
        return False
    found: Any = sys.modules.get(module)
    for word in (name or item.__qualname__).split("."):
        found = getattr(found, word, None)
    return found is item


def reachable(root: object, seen: set[int]) -> Iterator[object]:
    """Yields what the root holds, short of modules, their contents and what was `seen` before."""
    pending = [root]
    while pending:
        item = pending.pop()
        kind = type(item)
        if id(item) in seen or issubclass(kind, ModuleType):
            continue
        seen.add(id(item))
        if issubclass(kind, (FunctionType, type)) and is_importable(item):
            continue
        yield item
        if isinstance(item, FunctionType):
            pending += (item.__closure__, item.__defaults__, item.__kwdefaults__, vars(item))
        elif item is not main_globals():
            pending += filter(gc.is_tracked, gc.get_referents(item))


def is_whole(root: object, sound: set[int]) -> bool:
    """`sound` has the ids of objects that are known to be whole, and grows."""
    if not Missing.made and not damaged:
        return True
    visited = []
    for item in reachable(root, sound):
        visited.append(id(item))
        if type(item) is Missing or id(item) in damaged:
            sound.difference_update(visited)
            return False
    return True


def annotations_of(item: Any) -> dict[str, tuple[Any, str]]:
    """Returns each annotation, and a text to use if that cannot come."""
    if sys.version_info >= (3, 14):
        import annotationlib

        try:
            found = annotationlib.get_annotations(item)
        except Exception:
            found = annotationlib.get_annotations(item, format=annotationlib.Format.STRING)
    elif isinstance(item, type):
        found = vars(item).get("__annotations__", {})
    else:
        found = item.__annotations__
    return {name: (value, repr(value)) for name, value in found.items()}


def restored(annotations: dict[str, tuple[Any, str]]) -> dict[str, Any]:
    return {
        name: value if is_whole(value, set()) else text
        for name, (value, text) in annotations.items()
    }
