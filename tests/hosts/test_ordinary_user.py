import pwd
import subprocess

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]


def test_the_process_tier_conforms_without_root(suite):
    nobody = pwd.getpwnam("nobody")
    user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    subprocess.run(suite, env={}, stdin=subprocess.DEVNULL, check=True, **user)
