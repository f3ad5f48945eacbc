import json
import shlex

import pytest
from emulated import run_emulated

pytestmark = [pytest.mark.slow, pytest.mark.timeout(4 * 3600)]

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


def test_the_process_tier_conforms_on_cgroup_v2(suite, tmp_path):
    assert " passed" in run_emulated(DELEGATED + shlex.join(suite), tmp_path)
