import json
import re
import statistics
import subprocess
from xml.etree import ElementTree

import pytest

from tests.runtimes import roots

MEASURES = ["start_ms", "computation_ms", "files_ms", "tool_call_ms", "memory_bytes"]
TITLES = ["Start", "Computation", "Small files", "Tool call", "Memory"]
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def bench(executable, tmp_path):
    def bench(*arguments, policy=None):
        if policy is not None:
            (tmp_path / "policy.json").write_text(json.dumps(policy))
            arguments += ("--policy", "policy.json")
        command = [executable, "bench", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return bench


def test_a_tier_is_measured_in_several_rounds(bench, tier, tmp_path):
    policy = {"environment": {"image": str(roots.tarball(roots.python()))}}
    done = bench("--json", "--tier", tier, policy={**policy, "audit": {"path": "log.jsonl"}})
    [figures] = json.loads(done.stdout)["tiers"]
    assert (done.returncode, figures["tier"], figures["available"]) == (0, tier, True), figures
    assert figures["memory_measured_by"] in ("host", "sandbox")
    opened = json.loads((tmp_path / "log.jsonl").read_text().partition("\n")[0])
    assert figures["emulated"] == ("emulated" in opened["controls"])
    for measure in MEASURES:
        rounds = figures[measure]["rounds"]
        assert len(rounds) >= 3
        assert figures[measure]["median"] == pytest.approx(statistics.median(rounds))
        assert figures[measure]["median"] > 0


def test_the_table_and_both_charts_show_the_same_figures(bench, tmp_path):
    done = bench("--chart", "chart.svg", policy={"tiers": ["wasm", "process"]})
    header, *rows = (re.split(r"  +", line) for line in done.stdout.splitlines()[:3])
    assert (header, [row[0] for row in rows]) == (["Tier", *TITLES], ["wasm", "process"])
    values = [row[column] for column in range(1, 6) for row in rows]
    bars = re.findall(r"^  \w+ +([█-▏]+) (.*)$", done.stdout, re.M)
    assert [value for _, value in bars] == values

    chart = ElementTree.parse(tmp_path / "chart.svg").getroot()
    assert {part.tag.removeprefix(SVG) for part in chart} == {"title", "rect", "text"}
    assert [part.text for part in chart if re.match(r"\d", part.text or "")] == values
    widths = [int(part.get("width")) for part in chart.findall(SVG + "rect")[1:]]
    assert [width / 12 for width in widths] == pytest.approx([len(bar) for bar, _ in bars], abs=1.1)


def test_an_unavailable_tier_is_named_with_its_reason(bench, tmp_path):
    policy = {"tiers": ["wasm", "process"], "environment": {"image": "./a<&b.tar"}}
    done = bench("--chart", "chart.svg", policy=policy)
    assert done.returncode == 0
    chart = " ".join(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
    for text in (done.stdout, " ".join(chart.split())):
        assert re.search(r"process is unavailable: .*a<&b\.tar: .*No such file", text)


def test_a_named_tier_that_cannot_run_python_fails_the_command(bench):
    policy = {"environment": {"image": str(roots.busybox())}}
    done = bench("--json", "--tier", "process", policy=policy)
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"], report["tiers"][0]["available"]) == (1, False, False)
    assert "has no Python" in report["tiers"][0]["reason"]


def test_a_policys_tool_rules_do_not_stand_in_the_way(bench):
    assert bench("--tier", "wasm", policy={"tools": {"pay": {}}}).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [(["--tier", "wsam"], "wasm"), (["--chart", "absent/chart.svg"], "cannot write the chart")],
)
def test_a_wrong_argument_is_refused(bench, arguments, reason):
    done = bench(*arguments)
    assert (done.returncode, done.stdout) == (125, "")
    assert reason in done.stderr
