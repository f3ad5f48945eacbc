"""Adapts libraries that expect a screen, a terminal or a script's file, as each is imported."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable
from typing import Any

from .. import lazy
from ..imports import import_safely


def _replace(owner: object, name: str, replacement: Callable[..., Any]) -> None:
    setattr(owner, name, functools.wraps(getattr(owner, name))(replacement))


def _show_self(owner: type) -> None:
    _replace(owner, "show", lambda self, *_, **__: lazy.displays.display(self))


def _adapt_pyplot(pyplot: Any) -> None:
    # Unlike a backend of our own, this outlasts `matplotlib.use("Agg")`.
    _replace(pyplot, "show", lambda *_, **__: lazy.displays.close_figures(show=True))


def _adapt_pandas(pandas: Any) -> None:
    # For a terminal of 80 columns it would hide most of a table's.
    pandas.set_option("display.max_columns", 50)
    pandas.set_option("display.width", 200)


def _adapt_spawn(spawn: Any) -> None:
    prepare = spawn.get_preparation_data

    def with_definitions(name: str) -> dict[str, Any]:
        return {**prepare(name), "stockade": import_safely(f"{__package__}.workers").Definitions()}

    _replace(spawn, "get_preparation_data", with_definitions)


_ADAPTERS: dict[str, Callable[[Any], object]] = {
    "IPython.display": lambda module: setattr(module, "display", vars(builtins)["display"]),
    "PIL.Image": lambda module: _show_self(module.Image),
    "matplotlib.figure": lambda module: _show_self(module.Figure),
    "matplotlib.pyplot": _adapt_pyplot,
    "multiprocessing.spawn": _adapt_spawn,
    "pandas": _adapt_pandas,
}


def adapt(library: Any) -> None:
    try:
        _ADAPTERS[library.__name__](library)
    except AttributeError:
        return  # It is the guest's own module of that name.
