import subprocess

import pytest


@pytest.mark.timeout(600)
@pytest.mark.tiers("docker", "gvisor", "microvm", reason="tests/process has the default tiers")
def test_doctor_runs_the_tier_and_explains_each_control(tier, executable):
    first, *rest = subprocess.check_output(
        [executable, "doctor", "--tier", tier], text=True
    ).splitlines()
    assert first == f"{tier}: runs python, javascript, shell"
    controls = [line.split(maxsplit=1) for line in rest if not line.startswith("  !")]
    assert controls
    assert [words for words in controls if len(words) < 2] == []
    assert ("emulated" in dict(controls)) == (tier == "microvm")
