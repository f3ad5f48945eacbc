import os
from pathlib import Path

import pytest

import stockade


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes more than 20 seconds")


@pytest.fixture(scope="session")
def executable():
    """The path of the `stockade` executable that the SDK starts."""
    bundled = Path(stockade.__file__).parent / "_native" / "bin" / "stockade"
    path = Path(os.environ.get("STOCKADE_EXECUTABLE") or bundled).absolute()
    if not path.is_file():
        pytest.fail(f"{path} is missing: build it, and set STOCKADE_EXECUTABLE", pytrace=False)
    return path
