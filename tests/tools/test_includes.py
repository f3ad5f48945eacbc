"""Includes point one way: the way that the table in docs/architecture.md says."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def folders_in(cell):
    for path in re.findall(r"`src/([^`]+)`", cell):
        start, _, choices = path.removesuffix("}").partition("{")
        yield from (start + choice for choice in choices.split(","))


def allowed_by_the_manual():
    """Each folder, with all that it may include. A row can name only those above it."""
    allowed = {}
    for line in (ROOT / "docs/architecture.md").read_text().splitlines():
        if not line.startswith("| `src/"):
            continue
        names, _, uses = (cell.strip() for cell in line.strip("|").split("|"))
        used = list(allowed) if uses == "all of the above" else re.findall(r"[\w/]+", uses)
        reached = set().union(*(allowed[name] for name in used))
        allowed |= {folder: {folder, *reached} for folder in folders_in(names)}
    return allowed


def folder_of(path):
    parts = Path(path).parts
    return "/".join(parts[:2]) if parts[0] == "tiers" else parts[0]


def includes():
    for file in (ROOT / "src").rglob("*"):
        if file.suffix in (".cc", ".h"):
            for header in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
                if (ROOT / "src" / header).exists():
                    yield file.relative_to(ROOT / "src"), header


def test_every_include_is_one_that_the_manual_allows():
    allowed, found = allowed_by_the_manual(), list(includes())
    assert {folder_of(file) for file, _ in found} == allowed.keys()
    assert [pair for pair in found if folder_of(pair[1]) not in allowed[folder_of(pair[0])]] == []


def test_the_untrusted_executables_share_no_code_that_decides():
    allowed = allowed_by_the_manual()
    assert allowed["worker"] | allowed["agent"] == {"agent", "base", "meter", "wire", "worker"}
