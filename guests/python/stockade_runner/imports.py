"""Makes modules importable as soon as they have been written, and adapts libraries as they load."""

from __future__ import annotations

import os
import sys
from _thread import get_ident

from .interrupts import uninterruptible

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib import machinery
    from types import ModuleType
    from typing import Any

else:
    import _frozen_importlib_external as machinery

_GIVEN = os.environ.get("PYTHONPATH")
_USERS = ("", "/workspace", *map(os.path.abspath, _GIVEN.split(":") if _GIVEN else ()))
# The folders of the standard library, of installed packages and of the runner.
LIBRARIES = tuple(f"{folder}/" for folder in sys.path if folder not in _USERS)

# The threads that are importing for the runner.
_importers: list[int] = []
_watched: dict[str, Callable[[Any], object]] = {}


def import_safely(name: str) -> ModuleType:
    """Lets neither an interrupt nor a file such as /workspace/token.py spoil the import."""
    uninterruptible(_import_from_libraries, name)
    return sys.modules[name]


def _import_from_libraries(name: str) -> None:
    _importers.append(get_ident())
    try:
        __import__(name)
    finally:
        _importers.remove(get_ident())


class _FreshFinder(machinery.FileFinder):
    """Lists its folder each time. A folder's time of change is too coarse to rely on."""

    def find_spec(
        self, fullname: str, target: ModuleType | None = None
    ) -> machinery.ModuleSpec | None:
        if get_ident() in _importers:
            return None
        self.invalidate_caches()
        return super().find_spec(fullname, target)


def _finder_for(path: str) -> _FreshFinder:
    # A folder that does not exist yet gets a finder too; archives are left to zipimport.
    is_archive = ".zip/" in path or ".whl/" in path
    if f"{path}/".startswith(LIBRARIES) or is_archive or os.path.isfile(path):
        raise ImportError("not a folder of the user's", path=path)
    return _FreshFinder(
        path,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )


class _Watcher:
    """A finder that lets the others do the finding, and then stands in for their loader."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _watched:
            return None
        for finder in sys.meta_path:
            find = None if finder is _WATCHER else getattr(finder, "find_spec", None)
            if find and (spec := find(name, path, target)):
                # A lone file of the user's may share a library's name, but is not that library.
                is_lone = "." not in name and spec.submodule_search_locations is None
                if spec.origin and (not is_lone or spec.origin.startswith(LIBRARIES)):
                    spec.loader = _WatchingLoader(spec.loader)
                return spec
        return None


class _WatchingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        name = module.__name__
        module.__loader__ = module.__spec__.loader = self._loader
        # An import that was interrupted has left these, and nothing else would bind them again.
        for other, child in list(sys.modules.items()):
            if other.rpartition(".")[0] == name:
                setattr(module, other.rpartition(".")[2], child)
        self._loader.exec_module(module)
        if adapt := _watched.pop(name, None):
            uninterruptible(adapt, module)


_WATCHER = _Watcher()


def when_imported(name: str, adapt: Callable[[Any], object]) -> None:
    if name in sys.modules:
        adapt(sys.modules[name])
        return
    _watched[name] = adapt
    if _WATCHER not in sys.meta_path:
        sys.meta_path.insert(0, _WATCHER)


def allow_resuming() -> None:
    """Call after an interrupt, which may have cut the import of a package short."""
    for name in list(sys.modules):
        package = name.rpartition(".")[0]
        if package and package not in sys.modules and package not in _watched:
            when_imported(package, id)


def install() -> None:
    sys.dont_write_bytecode = True
    sys.path.insert(0, "/workspace")
    sys.path_hooks.insert(0, _finder_for)
    for folder in _USERS:
        sys.path_importer_cache.pop(folder, None)
