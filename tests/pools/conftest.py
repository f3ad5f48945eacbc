import os
import sys
import venv

import pytest

from stockade import _session, _supervisor
from tests.conformance.support import wait_until


@pytest.fixture
def supervise(monkeypatch, tier):
    """Gives the test's sandboxes a new supervisor, with these variables. Returns its id."""
    started = []

    def start(**variables):
        for name, value in {f"STOCKADE_POOL_SIZE_{tier.upper()}": "", **variables}.items():
            monkeypatch.setenv(name, str(value))
        supervisor = _supervisor.Supervisor()
        started.append(supervisor)
        monkeypatch.setattr(_session, "current_supervisor", lambda: supervisor)
        return supervisor.pid

    yield start
    for supervisor in started:
        supervisor.wire.close()
    wait_until(lambda: not any(os.path.exists(f"/proc/{each.pid}") for each in started), 60)


@pytest.fixture
def installed(monkeypatch, tmp_path):
    """The site-packages of the guests' Python, which is empty. The cache is empty too."""
    venv.create(tmp_path / "venv", symlinks=True)
    monkeypatch.setenv("STOCKADE_PYTHON", str(tmp_path / "venv/bin/python"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # Where the cache's stand-in would be.
    return tmp_path / "venv/lib/python{}.{}/site-packages".format(*sys.version_info)
