"""The microvm tier on a real Firecracker, with the emulated guest's KVM.

Firecracker has no package: STOCKADE_TEST_FIRECRACKER names a folder with it and its jailer.
"""

import os
import shlex
import sys
from pathlib import Path

import pytest
from emulated import run_emulated

import stockade
from tests.runtimes import microvm, roots

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(4 * 3600),
    pytest.mark.tiers("microvm", reason="it is that tier's hypervisor"),
    pytest.mark.skipif(
        not os.environ.get("STOCKADE_TEST_FIRECRACKER"),
        reason="STOCKADE_TEST_FIRECRACKER names no folder with firecracker and jailer",
    ),
]

ROOT = Path(__file__).parents[2]

# The host's files are read-only in there.
WRITABLE = """
for folder in /tmp {cache}; do
  layer=$(mktemp -d)
  mkdir -m 1777 $layer/upper $layer/work
  mount -t overlay -o lowerdir=$folder,upperdir=$layer/upper,workdir=$layer/work none $folder
done
chmod 666 /dev/kvm
"""
SUITES = {"core": ["-m", "core", "tests/conformance", "tests/network"], "own": ["tests/microvm"]}
INHERITED = ["HOME", "PATH", "PYTHONPATH", "XDG_CACHE_HOME", "STOCKADE_EXECUTABLE"]


@pytest.mark.parametrize("suite", SUITES)
def test_the_tier_conforms_on_firecracker(tier, suite, tmp_path):
    # The guest has no network and is slow, so all but the snapshots is made out here.
    stockade.run("1", tier=tier)
    microvm.kernel()
    roots.busybox()

    variables = {name: os.environ[name] for name in INHERITED if name in os.environ} | {
        "STOCKADE_HYPERVISOR": Path(
            os.environ["STOCKADE_TEST_FIRECRACKER"], "firecracker"
        ).resolve(),
        "STOCKADE_EMULATE": "0",
        "CI": "true",  # A tier that cannot start is then no skip.
    }
    command = [
        *("env", "--chdir", str(ROOT), *(f"{name}={value}" for name, value in variables.items())),
        *(sys.executable, "-m", "pytest", "-v", "--color=no", "-p", "no:cacheprovider"),
        *("--tier", tier, "-k", tier, *SUITES[suite]),
    ]
    cache = shlex.quote(os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"))
    output = run_emulated(WRITABLE.format(cache=cache) + shlex.join(command), tmp_path, kvm=True)
    print(output)
    assert " passed" in output
