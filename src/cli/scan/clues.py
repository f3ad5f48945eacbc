"""Tells from its text whether a file can have a finding. Most cannot, and are only parsed."""

import re
import unicodedata

from .executors import EXECUTORS
from .sinks import SINKS

# Not a method, nor a word in a sentence.
_BUILT_IN = re.compile(
    r"e(?<![\w.]e)(val|xec|xecfile)\b(?! +(?!(if|else|or|and|for)\b)\w)|get_ipython|__builtin"
)
_GETATTR = re.compile(r"""getattr\([^,]*,\s*["'](\w+)""")
# Of each sink, the module and the first name in it: ("pexpect", "spawn").
_PAIRS = {(name.split(".")[0], name.split(".")[1].removesuffix("()")) for name in SINKS}
_PAIRS |= {("posix", name) for module, name in _PAIRS if module == "os"}


def has_clue(text: str, own_package: str) -> bool:
    text = unicodedata.normalize("NFKC", text)  # As Python does with names.
    if _BUILT_IN.search(text):
        return True
    for package, names in EXECUTORS.items():
        if (package == own_package or package in text) and any(name in text for name in names):
            return True
    by_string = _GETATTR.findall(text)
    return any(
        re.search(rf"\.{name}\b", text) or f"from {module}" in text or name in by_string
        for module, name in _PAIRS
        if name in text and module in text
    )
