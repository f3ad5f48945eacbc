import json
import os
import shlex

import pytest
from emulated import run_emulated

pytestmark = [pytest.mark.slow, pytest.mark.timeout(4 * 3600)]

RESTING_ON_CGROUPS = [
    "lifetime",
    "limits",
    "monitor",
    "operator",
    "processes",
    "python_limits",
    "start",
]
# What `systemd-run --user --scope` gives: a cgroup that belongs to the user.
DELEGATED = """
chown -R nobody /sys/fs/cgroup/tests
exec setpriv --reuid nobody --regid nogroup --clear-groups """


@pytest.mark.parametrize("become", ["exec ", DELEGATED], ids=["root", "delegated"])
def test_the_limits_are_in_force_on_cgroup_v2(kit, tmp_path, become):
    program = f"{kit}/python/stockade/_native/bin/stockade"
    doctor = [program, "doctor", "--tier", "process", "--json"]
    report = json.loads(run_emulated(become + shlex.join(doctor), tmp_path))
    assert "cgroup2" in json.dumps(report)


def test_all_that_rests_on_cgroups_conforms_on_cgroup_v2(suite, tmp_path):
    files = [f"tests/conformance/test_{name}.py" for name in RESTING_ON_CGROUPS]
    print(
        output := run_emulated(DELEGATED + shlex.join([*suite, "tests/process", *files]), tmp_path)
    )
    assert " passed" in output


@pytest.mark.skipif(
    not os.environ.get("STOCKADE_TEST_ALL_ON_CGROUP_V2"),
    reason="it takes hours: set STOCKADE_TEST_ALL_ON_CGROUP_V2=1",
)
def test_the_whole_suite_passes_on_cgroup_v2(suite, tmp_path):
    assert " passed" in run_emulated(
        DELEGATED + shlex.join([*suite, "tests/conformance"]), tmp_path
    )
