import functools
import os
from pathlib import Path

import pytest

import stockade

LINUX_TIERS = ["process"]
TIERS = ["wasm", *LINUX_TIERS]
NO_CGROUP = "because it has no cgroup for that"


def pytest_addoption(parser):
    parser.addoption(
        "--tier", action="append", choices=TIERS, help="leave out the tests of the other tiers"
    )


def pytest_configure(config):
    config.addinivalue_line(
        "markers",
        'tiers(*names, reason): applies to these tiers only; "linux" stands for all but wasm',
    )


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("tiers") and "tier" not in metafunc.fixturenames:
        metafunc.fixturenames.insert(0, "tier")
    if "tier" in metafunc.fixturenames:
        metafunc.parametrize("tier", TIERS, indirect=True)


def applies(item, tier):
    for marker in item.iter_markers("tiers"):
        if not marker.kwargs.get("reason") or not {*marker.args} <= {*TIERS, "linux"}:
            raise pytest.UsageError(f"{item.nodeid}: `tiers` needs names of tiers, and a reason")
        if tier not in marker.args and not ("linux" in marker.args and tier in LINUX_TIERS):
            return False
    return True


def pytest_collection_modifyitems(config, items):
    chosen = config.getoption("tier") or TIERS

    def is_wanted(item):
        tier = item.callspec.params.get("tier") if hasattr(item, "callspec") else None
        return tier is None or (applies(item, tier) and tier in chosen)

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """An ordinary user may have no cgroup, and a stated `memory` or `cpus` is then refused."""
    report = yield
    refused = call.excinfo and NO_CGROUP in str(call.excinfo.value)
    if report.failed and refused and os.geteuid() != 0 and not has_cgroups():
        report.outcome = "skipped"
        report.longrepr = (str(item.path), 0, "it states a limit that needs a delegated cgroup")
    return report


@functools.cache
def has_cgroups():
    events = []
    stockade.Sandbox(tier="process", on_event=events.append).close()
    return {"cgroup_memory", "cgroup_cpus"} <= {*events[0]["controls"]}


@functools.cache
def why_unavailable(tier):
    try:
        stockade.run("1", tier=tier)
    except stockade.TierUnavailable as error:
        return f"the {tier} tier is unavailable: {error}"
    return None


@pytest.fixture
def tier(request):
    """Runs a test on each tier. CI must have them all; elsewhere a missing one is a skip."""
    if reason := why_unavailable(request.param):
        if os.environ.get("CI"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)
    return request.param


@pytest.fixture(scope="session")
def executable():
    """The path of the `stockade` executable that the SDK starts."""
    bundled = Path(stockade.__file__).parent / "_native" / "bin" / "stockade"
    path = Path(os.environ.get("STOCKADE_EXECUTABLE") or bundled).absolute()
    if not path.is_file():
        pytest.fail(f"{path} is missing: build it, and set STOCKADE_EXECUTABLE", pytrace=False)
    return path
