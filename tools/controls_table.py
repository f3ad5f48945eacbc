"""Rewrites the table of controls in docs/tiers.md from what `stockade doctor` finds on this host.

Usage: python -m tools.controls_table [STOCKADE]. Every tier must be available. If the host is of
another kind than the page says, change that sentence too.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "tiers.md"
TABLE = re.compile(r"^\| Control \| `wasm` \|.*\n(?:\|.*\n)+", re.MULTILINE)

Controls = dict[str, list[str]]  # By tier.


def ask_doctor(executable: str, *options: str) -> str:
    return subprocess.run(
        [executable, "doctor", *options], stdout=subprocess.PIPE, text=True
    ).stdout


def controls_in(report: str) -> Controls:
    tiers = json.loads(report)["tiers"]
    for tier in tiers:
        if not tier["available"]:
            sys.exit(f"the {tier['tier']} tier is unavailable: {tier['problems']}")
    return {tier["tier"]: tier["controls"] for tier in tiers}


def meanings_in(text: str) -> dict[str, str]:
    """Only the report for people has them."""
    return dict(re.findall(r"^  (\w+) +(.+)$", text, re.MULTILINE))


def render(controls: Controls, meanings: dict[str, str]) -> str:
    names = dict.fromkeys(name for listed in controls.values() for name in listed)
    rows = [["Control", *(f"`{tier}`" for tier in controls), "For a sandbox, it means"]]
    for name in names:
        marks = ["✓" if name in listed else "" for listed in controls.values()]
        rows.append([f"`{name}`", *marks, meanings[name]])
    head, *body = (f"| {' | '.join(row)} |\n".replace("  ", " ") for row in rows)
    return "".join([head, "|---" * len(rows[0]) + "|\n", *body])


def parse(page: str) -> Controls:
    """The reverse of `render`."""
    [table] = TABLE.findall(page)
    head, _, *body = ([cell.strip(" `") for cell in row.split("|")] for row in table.splitlines())
    columns = range(2, len(head) - 2)
    return {head[column]: [row[1] for row in body if row[column]] for column in columns}


def main(executable: str = "stockade") -> None:
    controls = controls_in(ask_doctor(executable, "--json"))
    table = render(controls, meanings_in(ask_doctor(executable)))
    page, count = TABLE.subn(lambda _: table, PAGE.read_text(encoding="utf-8"))
    if count != 1:
        sys.exit(f"{PAGE} must have one table of controls, and has {count}")
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
