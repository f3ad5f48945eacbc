"""The Python that a set of packages is for: the one that runs this, or an image's."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import NamedTuple

# The names that these glibc versions' platforms had at first.
_LEGACY = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
_OLDEST_GLIBC = 5


class Target(NamedTuple):
    program: str
    version: str = "{}.{}.{}".format(*sys.version_info)
    free_threaded: bool = "t" in sys.abiflags
    # These are only for an image's.
    c_library: str = ""
    c_minor: str = ""
    sites: Sequence[str] = ()

    @property
    def series(self) -> str:
        return self.version.rpartition(".")[0]

    @property
    def library_name(self) -> str:
        return "python" + self.series + "t" * self.free_threaded

    @property
    def shares_bytecode(self) -> bool:
        """Whether it can use what we compile."""
        same_series = self.series == "{}.{}".format(*sys.version_info)
        return not self.c_library or (same_series and sys.implementation.name == "cpython")

    def __str__(self) -> str:
        where = f"with the image's {self.c_library}" if self.c_library else "on this machine"
        return f"Python {self.series} {where}"

    def pip_options(self) -> list[str]:
        if not self.c_library:
            return []
        abi = "cp" + self.series.replace(".", "") + "t" * self.free_threaded
        options = [f"--python-version={self.version}", "--implementation=cp", f"--abi={abi}"]
        return options + [f"--platform={name}_x86_64" for name in self._platforms()]

    def markers(self) -> dict[str, str]:
        """pip would judge a dependency's condition by the Python that runs it."""
        if not self.c_library:
            return {}
        return {
            "implementation_name": "cpython",
            "implementation_version": self.version,
            "platform_python_implementation": "CPython",
            "python_full_version": self.version,
            "python_version": self.series,
        }

    def _platforms(self) -> list[str]:
        """The best first."""
        newest = int(self.c_minor)
        if self.c_library == "musl":
            return [f"musllinux_1_{minor}" for minor in range(newest, -1, -1)] + ["linux"]
        names = []
        for minor in range(newest, _OLDEST_GLIBC - 1, -1):
            names.append(f"manylinux_2_{minor}")
            if minor in _LEGACY:
                names.append(_LEGACY[minor])
        return [*names, "linux"]
