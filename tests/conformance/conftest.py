import contextlib

import pytest
from support import Guest

import stockade


@pytest.fixture
def make_box(tier):
    """Makes sandboxes on the tier under test, and closes them after the test."""
    with contextlib.ExitStack() as boxes:

        def make(policy=None, **options):
            options.setdefault("tier", tier)
            return boxes.enter_context(stockade.Sandbox(policy, **options))

        yield make


@pytest.fixture
def box(make_box):
    return make_box()


@pytest.fixture(params=["python", "javascript"])
def guest(request):
    """Runs a test once in each language."""
    return Guest(request.param)
