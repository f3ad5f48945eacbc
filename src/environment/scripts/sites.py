"""Where the running interpreter keeps its packages, found without running any of them."""

from __future__ import annotations

import contextlib
import os
import re
import site
from importlib.machinery import all_suffixes

# How `uv run --with` and hand-made layers chain one environment to another.
_CHAINED = re.compile(
    r"""(?:^|addsitedir\(["'])(/[^"'\n]*/(?:site|dist)-packages)/?(?:$|["'])""", re.M
)


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def text_of(path: str) -> str:
    with contextlib.suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
    return ""


def path_files(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in names_in(folder) if name.endswith(".pth")]


def find_sites() -> list[str]:
    """The folders that `site` adds, and sys.prefix as it sets it. Python must start with -S."""
    found: list[str] = []

    def note(folder: str, *_: object, **__: object) -> None:
        if folder not in found and os.path.isdir(folder):
            found.append(folder)
            for path in path_files(folder):
                for chained in _CHAINED.findall(text_of(path)):
                    note(chained)

    vars(site).update(
        addsitedir=note, execsitecustomize=lambda: None, execusercustomize=lambda: None
    )
    if os.environ.get("PYTHONNOUSERSITE"):
        site.ENABLE_USER_SITE = False
    site.main()
    return found


def modules_in(folder: str) -> set[str]:
    """The top-level names that a folder on sys.path offers, with those of its inner .pth paths."""
    folders = [folder]
    for path in path_files(folder):
        inner = (os.path.join(folder, line.strip()) for line in text_of(path).splitlines())
        folders += [place for place in inner if os.path.normpath(place).startswith(folder + "/")]
    names = set()
    for place in folders:
        for name in names_in(place):
            stem, dot, suffix = name.partition(".")
            # An image's Python has its own suffix for extensions.
            is_file = dot + suffix in all_suffixes() or re.fullmatch(r"cpython-[\w-]+\.so", suffix)
            if is_file or os.path.isdir(os.path.join(place, stem)):
                names.add(stem)
    return {name for name in names if name.isidentifier() and name != "__pycache__"}
