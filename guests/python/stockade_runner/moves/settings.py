"""What the code may have set outside its variables."""

from __future__ import annotations

import contextlib
import os
import sys

from .. import host
from ..imports import LIBRARIES, import_safely
from .parts import Step

_DEFAULT_RECURSION_LIMIT = 1000


def steps(given_variables: dict[str, str]) -> list[Step]:
    names = given_variables.keys() | os.environ.keys()
    changed = {n: os.environ.get(n) for n in names if os.environ.get(n) != given_variables.get(n)}
    path = [entry for entry in sys.path if isinstance(entry, str)]
    own = [index for index, entry in enumerate(path) if f"{entry}/" in LIBRARIES] or [len(path)]
    after = [entry for entry in path[own[0] :] if f"{entry}/" not in LIBRARIES]
    found = [Step(_set_environment, changed), Step(_set_path, path[: own[0]], after)]
    with contextlib.suppress(OSError):
        found.append(Step(os.chdir, os.getcwd()))
    if sys.getrecursionlimit() > _DEFAULT_RECURSION_LIMIT:
        found.append(Step(sys.setrecursionlimit, sys.getrecursionlimit()))
    if random := sys.modules.get("random"):
        found.append(Step(_set_random_state, random.getstate()))
    if decimal := sys.modules.get("decimal"):
        found.append(Step(_set_precision, decimal.getcontext().prec, decimal.getcontext().rounding))
    return found


def _set_environment(changed: dict[str, str | None]) -> None:
    for name, value in changed.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    if "TZ" in changed:
        host.tzset()


def _set_path(before: list[str], after: list[str]) -> None:
    # With the libraries stays PYTHONPATH, which an image sets for this interpreter alone.
    moved = {"", "/workspace", *before, *after}
    kept = [entry for entry in sys.path if f"{entry}/" in LIBRARIES or entry not in moved]
    sys.path[:] = [*before, *kept, *after]


def _set_precision(precision: int, rounding: str) -> None:
    if (precision, rounding) != (28, "ROUND_HALF_EVEN"):
        context = import_safely("decimal").getcontext()
        context.prec, context.rounding = precision, rounding


def _set_random_state(state: object) -> None:
    import_safely("random").setstate(state)
