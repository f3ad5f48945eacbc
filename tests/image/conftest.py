import contextlib

import pytest

from tests.image.support import User


@pytest.fixture
def user(executable, tmp_path):
    with contextlib.ExitStack() as cleanup:
        yield User(executable, tmp_path, cleanup)
