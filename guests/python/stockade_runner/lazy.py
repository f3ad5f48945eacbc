"""The runner's heavier modules, as attributes that are imported on first use."""

from __future__ import annotations

import sys

from .imports import import_safely

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from . import awaited_arguments as awaited_arguments
    from . import calls as calls
    from . import codec as codec
    from . import displays as displays
    from . import loops as loops
    from . import moves as moves
    from . import randomness as randomness
    from . import report as report
    from . import top_level_return as top_level_return

_PREFIX = f"{__package__}."


def __getattr__(name: str) -> ModuleType:
    if name.startswith("_"):
        raise AttributeError(name)
    module = globals()[name] = import_safely(_PREFIX + name)
    return module


def has_loaded(name: str) -> bool:
    return _PREFIX + name in sys.modules
