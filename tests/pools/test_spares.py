"""Linux tiers start sandboxes ahead, and none is used twice or for another policy."""

import os
import shutil
import signal
import time

import pytest

import stockade
from tests.conformance.support import children, descendants, wait_until

on_process = pytest.mark.tiers("process", reason="the pool is the same on all four")
BIRTH = """
import time
ticks = int(open('/proc/1/stat').read().rpartition(')')[2].split()[19])
time.time() - float(open('/proc/uptime').read().split()[0]) + ticks / 100
"""


def take_spare(policy, tier, code="1", language="python"):
    """A sandbox whose agent was running before it was asked for."""
    for pause in (0, 0, 0.5, 1, 2, 4, 8, 16, 32):
        time.sleep(pause)
        asked = time.time()
        box = stockade.Sandbox(policy, tier=tier)
        first = box.run(code, language)
        if pause and box.run(BIRTH).value < asked - 0.3:
            return box, first
        box.close()
    raise AssertionError("no sandbox was started ahead")


def is_python(pid):
    try:
        return "python" in os.readlink(f"/proc/{pid}/exe")
    except OSError:
        return False


@pytest.mark.tiers("linux", reason="WASM restores instances instead")
def test_a_spare_has_nothing_of_the_sandboxes_before_it(tier, supervise):
    supervise(STOCKADE_POOL_SIZE=1, STOCKADE_POOL_IDLE="5min")
    code = """
import os, random
found = ['mark' in globals(), os.listdir('/workspace'), os.path.exists('/tmp/mark')]
found.append(random.random())
mark = open('/workspace/mark', 'w'), open('/tmp/mark', 'w')
found
"""
    before = stockade.run(code, tier=tier).value
    box, first = take_spare(None, tier, code)
    assert first.value[:3] == before[:3] == [False, [], False]
    assert first.value[3] != before[3]
    assert (first.state_lost, first.files) == (False, ["/tmp/mark", "/workspace/mark"])
    assert [event["event"] for event in box.events()[:2]] == ["sandbox.open", "run.start"]


@on_process
def test_a_spare_goes_only_to_its_own_policy_and_tools(tier, supervise):
    supervise(STOCKADE_POOL_IDLE="5min")
    policy = {"environment": {"variables": {"WHOSE": "mine"}}}
    take_spare(policy, tier)
    time.sleep(1)
    others = [{"environment": {"variables": {"WHOSE": "theirs"}}}, policy]
    for other, tools in zip(others, ([], [stockade.Tool(lambda: 1, name="one")]), strict=True):
        asked = time.time()
        with stockade.Sandbox(other, tier=tier, tools=tools) as box:
            assert box.run(BIRTH).value > asked - 0.3
            whose = box.run("import os; os.environ['WHOSE']").value
            assert whose == other["environment"]["variables"]["WHOSE"]


@on_process
def test_a_lone_sandbox_and_those_with_mounts_leave_no_spare(tier, supervise, tmp_path):
    supervisor = supervise(STOCKADE_POOL_IDLE="5min")
    stockade.run("1", tier=tier)
    for _ in range(3):
        stockade.run("1", tier=tier, policy={"mounts": [{"host": tmp_path, "guest": "/data"}]})
    wait_until(lambda: not children(supervisor))


@on_process
def test_the_size_bounds_the_spares_of_all_policies_together(tier, supervise):
    supervisor = supervise(STOCKADE_POOL_SIZE=3, STOCKADE_POOL_IDLE="5min")
    for number in [0, 1, 2, 3, 4] * 3:
        stockade.run("1", tier=tier, policy={"environment": {"variables": {"N": number}}})
    wait_until(lambda: len(children(supervisor)) == 3)


@on_process
def test_idle_spares_go(tier, supervise):
    supervisor = supervise(STOCKADE_POOL_IDLE="3s")
    boxes = [stockade.Sandbox(tier=tier) for _ in range(3)]
    wait_until(lambda: len(children(supervisor)) > len(boxes))
    for box in boxes:
        box.close()
    wait_until(lambda: not children(supervisor), 30)


@on_process
def test_a_spare_that_dies_is_not_handed_out(tier, supervise):
    supervisor = supervise(STOCKADE_POOL_SIZE=1, STOCKADE_POOL_IDLE="5min")
    take_spare(None, tier)[0].close()
    wait_until(
        lambda: len(children(supervisor)) == 1 and any(map(is_python, descendants(supervisor)))
    )
    (keeper,) = children(supervisor)
    os.kill(keeper, signal.SIGKILL)
    wait_until(lambda: not os.path.exists(f"/proc/{keeper}"))
    result = stockade.run("1 + 1", tier=tier)
    assert (result.value, result.state_lost) == (2, False)


@on_process
def test_a_spare_is_dropped_once_a_package_is_installed(tier, supervise, installed):
    supervise(STOCKADE_POOL_IDLE="5min")
    take_spare(None, tier)
    time.sleep(1)
    (installed / "early.pth").write_text("import sys; sys.was_early = True\n")
    assert stockade.run("import sys; sys.was_early", tier=tier).value is True


@on_process
def test_an_interpreter_that_was_started_on_a_wrong_guess_leaves_no_trace(tier, supervise):
    supervisor = supervise(STOCKADE_POOL_SIZE=1, STOCKADE_POOL_IDLE="5min")
    take_spare(None, tier)[0].close()
    wait_until(
        lambda: len(children(supervisor)) == 1 and any(map(is_python, descendants(supervisor)))
    )
    time.sleep(0.5)
    with stockade.Sandbox(tier=tier) as box:
        assert "python" not in box.run("cat /proc/[0-9]*/comm", "shell").stdout
        result = box.run("1 + 1")
        assert (result.value, result.state_lost) == (2, False)


@on_process
def test_what_is_uploaded_first_is_there_when_the_interpreter_starts(tier, supervise):
    supervise(STOCKADE_POOL_IDLE="5min")
    policy = {"environment": {"variables": {"PYTHONPATH": "/workspace/lib"}}}
    take_spare(policy, tier)
    time.sleep(1)
    with stockade.Sandbox(policy, tier=tier) as box:
        box.files.write("lib/sitecustomize.py", "import sys; sys.customised = True")
        assert box.run("import sys; sys.customised").value is True


@on_process
@pytest.mark.skipif(not shutil.which("node"), reason="there is no Node")
def test_node_is_started_ahead_and_takes_tools_and_variables(tier, supervise):
    supervise(STOCKADE_POOL_IDLE="5min")
    options = {"policy": {"environment": {"variables": {"A": "b"}}}, "tier": tier}
    code = "[Date.now() / 1000 - process.uptime(), process.env.A, await one()]"
    tools = [stockade.Tool(lambda: 1, name="one")]
    for pause in (0, 0, 1, 2, 4, 8):
        time.sleep(pause)
        asked = time.time()
        started, *found = stockade.run(code, "js", tools=tools, **options).value
        assert found == ["b", 1]
        if started < asked - 0.3:
            return
    raise AssertionError("no Node was started ahead")


@on_process
@pytest.mark.parametrize(
    ("name", "value"),
    [("SIZE", "many"), ("SIZE", "-1"), ("SIZE_PROCESS", "1000"), ("IDLE", "soon"), ("IDLE", "0s")],
)
def test_a_bad_setting_is_named(tier, supervise, name, value):
    supervise(**{f"STOCKADE_POOL_{name}": value})
    with pytest.raises(stockade.StockadeError, match=f"STOCKADE_POOL_{name} must be"):
        stockade.Sandbox(tier=tier)
