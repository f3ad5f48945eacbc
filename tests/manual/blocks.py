"""The manual's fenced blocks. A test claims one by calling `shown` with two literal strings."""

import functools
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from tests.manual.not_run import NOT_RUN

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *(```+|~~~+)(.*)\n((?:.*\n)*?) *\1$", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def all_commands(self):
        return [re.sub(r"\s+# .*", "", line) for line in self.text.splitlines() if line]

    @property
    def commands(self):
        """Unpack them, so that the test fails when the block gains one."""
        return [line for line in self.all_commands if (self.page, line) not in NOT_RUN]


@functools.cache
def all_blocks():
    found = []
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for fence in FENCE.finditer(text):
            line = text.count("\n", 0, fence.start()) + 1
            found.append(Block(page.name, line, fence[2].strip(), textwrap.dedent(fence[3])))
    return found


def shown(page, words):
    """The one block of that page that has these words."""
    found = [block for block in all_blocks() if block.page == page and words in block.text]
    assert len(found) == 1, f"{len(found)} blocks of {page} have {words!r}"
    return found[0]


def replaced(text, old, stand_in):
    assert old in text, f"{old!r} is no longer in {text!r}"
    return text.replace(old, str(stand_in))
