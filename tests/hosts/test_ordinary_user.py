import pwd
import subprocess

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]


def test_the_process_tier_conforms_without_root(suite):
    nobody = pwd.getpwnam("nobody")
    user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    paths = ["tests/conformance", "tests/process", "tests/pools"]
    subprocess.run([*suite, *paths], env={}, stdin=subprocess.DEVNULL, check=True, **user)
