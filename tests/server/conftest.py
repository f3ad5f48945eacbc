import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.serving import Server


@pytest.fixture
def serve(executable):
    with contextlib.ExitStack() as servers:
        yield lambda *arguments, **options: servers.enter_context(Server(*arguments, **options))


@pytest.fixture(scope="module")
def server(executable):
    """With the default policy. A module's tests share it."""
    with Server() as started:
        yield started


@pytest.fixture
def background():
    """Starts a function, and gives its future."""
    pool = ThreadPoolExecutor(300)
    yield pool.submit
    pool.shutdown(wait=False, cancel_futures=True)
