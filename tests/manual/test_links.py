import re
from collections import Counter
from urllib.parse import unquote

import pytest

from tests.manual.blocks import FENCE, PAGES, ROOT

LINK = re.compile(r"\[((?:[^\[\]]|\[[^\]]*\])*)\]\(([^)\s]+)\)")


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        name = re.sub(r"[^\w -]", "", LINK.sub(r"\1", heading).lower()).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


def names_of_tests(path):
    text = path.read_text(encoding="utf-8")
    google = re.findall(r"^TEST(?:_[FP])?\((\w+),\s+(\w+)\)", text, re.MULTILINE)
    return {*re.findall(r"^def (test_\w+)", text, re.MULTILINE), *map(".".join, google)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    def resolves(target):
        path, _, anchor = unquote(target).partition("#")
        linked = page.parent / path if path else page
        return linked.exists() and (not anchor or anchor in anchors(linked))

    targets = [target for _, target in LINK.findall(re.sub(r"`[^`\n]*`", "code", prose(page)))]
    relative = [target for target in targets if not re.match(r"\w+:", target)]
    assert [target for target in relative if not resolves(target)] == []


def test_each_promise_names_tests_that_exist():
    page = ROOT / "docs/threat-model.md"
    promises = re.findall(r"^\| (\d+) \|.*\|(.*)\|$", prose(page), re.MULTILINE)
    assert promises
    for number, cell in promises:
        links = LINK.findall(cell)
        assert 1 <= len(links) <= 3, f"promise {number}"
        for name, path in links:
            assert name.strip("`") in names_of_tests(page.parent / path), f"promise {number}"
