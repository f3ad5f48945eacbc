"""Prints one group of pyproject.toml's requirements, for versions of pip that cannot read groups.

The group `build` is the build system's own list, so that each pin is written once.
"""

import sys
from pathlib import Path


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - This is the first Python that the build runs.
        sys.exit("stockade: the build needs Python 3.11 or later; run: make PYTHON=python3.11")
    import tomllib

    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())
    groups = {"build": project["build-system"]["requires"], **project["dependency-groups"]}
    print("\n".join(groups[sys.argv[1]]))


if __name__ == "__main__":
    main()
