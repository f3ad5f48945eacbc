"""E2B's own npm client, which `make integration-tests` installs beside the frameworks."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.serving import Server


@pytest.mark.tiers("process", reason="E2B's sandboxes are Linux")
def test_the_npm_client_works_by_its_variables():
    version = subprocess.check_output(["node", "-p", "process.versions.node"], text=True)
    if tuple(map(int, version.split(".")[:2])) < (20, 19):
        pytest.skip("E2B's client needs Node 20.19 or later")
    with Server() as server:
        urls = {"E2B_API_URL": server.url, "E2B_SANDBOX_URL": server.url}
        done = subprocess.run(
            ["node", Path(__file__).with_name("e2b_client.mjs"), sys.prefix],
            env={"PATH": os.environ["PATH"], "E2B_API_KEY": server.key, **urls},
            capture_output=True,
            text=True,
        )
    assert done.stdout.split() == ["code", "files", "commands", "lifetime"], done.stderr
