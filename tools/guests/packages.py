"""Locates the PyPI packages that the build needs, and the repository's own sources."""

import importlib.metadata
from pathlib import Path

from tools.guests.errors import BuildError

GUESTS = Path(__file__).resolve().parents[2] / "guests"


def _distribution(package: str) -> importlib.metadata.Distribution:
    try:
        return importlib.metadata.distribution(package)
    except importlib.metadata.PackageNotFoundError:
        raise BuildError(
            f"the Python package {package} is missing: "
            "install the build requirements of pyproject.toml, as `make` does"
        ) from None


def version(package: str) -> str:
    return _distribution(package).version


def files(package: str, pattern: str) -> list[Path]:
    """Returns the package's installed files whose path ends in the glob `pattern`."""
    distribution = _distribution(package)
    found = [Path(str(file.locate())) for file in distribution.files or [] if file.match(pattern)]
    if not found:
        raise BuildError(f"{package} {distribution.version} has no {pattern}: reinstall it")
    return sorted(found)
