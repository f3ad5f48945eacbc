"""The table of controls in docs/tiers.md is for one host, and the page says how others differ."""

import json
import re

from tests.conftest import TIERS
from tools import controls_table

PAGE = controls_table.PAGE.read_text(encoding="utf-8")
TABLE = controls_table.parse(PAGE)
OTHERS = dict(re.findall(r"^\| `(\w+)` \| (?:`(\w+)` )?\| \S[^|]*\|$", PAGE, re.MULTILINE))
IN_PLACE_OF = {other: usual for other, usual in OTHERS.items() if usual}
IN_PLACE_OF |= {"rlimit_processes": "cgroup_processes", "no_packet_filter": "packet_filter"}


def excused(found, report):
    """What this host may lack altogether."""
    problems = {problem["about"] for problem in json.loads(report)["tiers"][0]["problems"]}
    lacking = problems & {"landlock", "landlock_sockets"}
    if not found & {"cgroup_memory", "cgroup_cpus", "cgroup_processes"}:
        lacking.add("cgroup1")
    return lacking


def test_the_table_agrees_with_doctor(tier, executable):
    report = controls_table.ask_doctor(executable, "--json", "--tier", tier)
    found, listed = {*controls_table.controls_in(report)[tier]}, {*TABLE[tier]}
    unlisted = found - listed - {other for other, usual in OTHERS.items() if not usual}
    # Each control that the table does not give this tier must stand in for one that it does.
    assert {name for name in unlisted if IN_PLACE_OF.get(name) not in listed - found} == set()
    replaced = {IN_PLACE_OF[name] for name in unlisted}
    assert listed - found - replaced - excused(found, report) == set()


def test_every_tier_has_a_column_and_every_control_one_meaning():
    assert list(TABLE) == TIERS
    section = PAGE.partition("\n## Controls\n")[2].partition("\n## ")[0]
    explained = re.findall(r"^\| `(\w+)` \|.*\| \S[^|]* \|$", section, re.MULTILINE)
    assert sorted(explained) == sorted([*set().union(*TABLE.values()), *OTHERS])
