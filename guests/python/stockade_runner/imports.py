"""Makes modules importable as soon as they have been written."""

import linecache
import os
import sys
from importlib import machinery
from types import ModuleType

LIBRARY = os.path.dirname(linecache.__file__)


class _FreshFinder(machinery.FileFinder):
    """Lists its folder each time. A folder's time of change is too coarse to rely on."""

    def find_spec(
        self, fullname: str, target: ModuleType | None = None
    ) -> machinery.ModuleSpec | None:
        self.invalidate_caches()
        return super().find_spec(fullname, target)


def _finder_for(path: str) -> _FreshFinder:
    # A folder that does not exist yet gets a finder too; archives are left to zipimport.
    if path.startswith(LIBRARY) or os.path.isfile(path) or ".zip/" in path or ".whl/" in path:
        raise ImportError("not a folder of the user's", path=path)
    return _FreshFinder(
        path,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )


def install() -> None:
    sys.dont_write_bytecode = True
    sys.path.insert(0, "/workspace")
    sys.path_hooks.insert(0, _finder_for)
    sys.path_importer_cache.clear()
