import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def call():
    """Runs a command as a user would, with nothing that points to the checkout; gives stdout."""

    def run(*command, environment=None, **options):
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("STOCKADE_", "PYTHON", "LD_"))
        }
        done = subprocess.run(
            command,
            env=environment or inherited,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
            **options,
        )
        assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
        return done.stdout

    return run
