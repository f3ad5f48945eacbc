import contextlib
import functools
import importlib
import os
from pathlib import Path

import pytest

import stockade
from tests import remote
from tests.core import is_core

RUNTIME_TIERS = ["docker", "gvisor", "microvm"]
LINUX_TIERS = ["process", *RUNTIME_TIERS]
TIERS = ["wasm", *LINUX_TIERS]
# On the tiers with a runtime, `make test` runs only the core of these.
SHARED_SUITES = ["conformance", "network"]
NO_CGROUP = "because it has no cgroup for that"


def pytest_addoption(parser):
    parser.addoption(
        "--tier", action="append", choices=TIERS, help="leave out the tests of the other tiers"
    )
    parser.addoption("--remote", action="store_true", help="see tests/remote.py")


def pytest_configure(config):
    config.addinivalue_line(
        "markers",
        'tiers(*names, reason): applies to these tiers only; "linux" stands for all but wasm',
    )
    if config.getoption("remote"):
        os.environ["STOCKADE_TEST_REMOTE"] = str(config.rootpath)  # For the tests' scripts.
        remote.install()


def pytest_runtest_setup(item):
    if item.config.getoption("remote") and (marker := item.get_closest_marker("local")):
        pytest.skip(f"not through a server: {marker.args[0]}")


def pytest_runtest_logfinish():
    remote.stop_servers(keep=1)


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


def tier_of(item):
    return item.callspec.params.get("tier") if hasattr(item, "callspec") else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    chosen = config.getoption("tier") or TIERS

    def is_wanted(item):
        tier = tier_of(item)
        return tier is None or (applies(item, tier) and tier in chosen)

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)
    for item in items:
        if tier_of(item) in RUNTIME_TIERS and item.get_closest_marker("many_sandboxes"):
            item.add_marker("slow")
            item.add_marker(pytest.mark.timeout(3600))
        # Whichever comes first waits for the VM's kernel and disks.
        if tier_of(item) == "microvm" and not item.get_closest_marker("timeout"):
            item.add_marker(pytest.mark.timeout(900))
        if is_core(item):
            item.add_marker("core")
        elif tier_of(item) in RUNTIME_TIERS and item.path.parent.name in SHARED_SUITES:
            item.add_marker("slow")


@pytest.fixture(scope="session", autouse=True)
def runtimes(request):
    """Real runtimes of the tests' own, named in the environment before any supervisor starts.

    Gives the reason for each that is missing. No test reaches an engine of the machine's.
    """
    missing = {}
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as stack:
        patch.setenv("DOCKER_HOST", "unix:///nonexistent/docker.sock")
        patch.setenv("STOCKADE_EMULATE", os.environ.get("STOCKADE_EMULATE", "1"))
        # Many tests count the host's processes, containers and VMs. tests/pools has spares of all.
        patch.setenv("STOCKADE_POOL_IDLE", "1s")
        for name in (f"STOCKADE_POOL_SIZE_{tier.upper()}" for tier in RUNTIME_TIERS):
            patch.setenv(name, os.environ.get(name, "0"))
        for tier in {*RUNTIME_TIERS} & {*(request.config.getoption("tier") or TIERS)}:
            try:
                provided = importlib.import_module(f"tests.runtimes.{tier}").provide()
                for name, value in stack.enter_context(provided).items():
                    patch.setenv(name, value)
            except (Exception, pytest.skip.Exception) as error:
                missing[tier] = f"the {tier} tier's runtime cannot be provided: {error}"
        yield missing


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
def controls_of(tier):
    events = []
    stockade.Sandbox(tier=tier, on_event=events.append).close()
    return {*events[0]["controls"]}


def has_cgroups():
    return {"cgroup_memory", "cgroup_cpus"} <= controls_of("process")


@functools.cache
def why_unavailable(tier):
    try:
        stockade.run("1", tier=tier)
    except stockade.TierUnavailable as error:
        return f"the {tier} tier is unavailable: {error}"
    return None


@pytest.fixture
def tier(request, runtimes):
    """Runs a test on each tier. CI must have them all; elsewhere a missing one is a skip."""
    if reason := runtimes.get(request.param) or why_unavailable(request.param):
        if os.environ.get("CI"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)
    return request.param


@pytest.fixture
def slowdown(tier):
    """Stretches a time that a test chooses freely, and never one that Stockade promises."""
    return 10 if tier == "microvm" and "emulated" in controls_of(tier) else 1


@pytest.fixture(scope="session")
def executable():
    """The path of the `stockade` executable that the SDK starts."""
    bundled = Path(stockade.__file__).parent / "_native" / "bin" / "stockade"
    path = Path(os.environ.get("STOCKADE_EXECUTABLE") or bundled).absolute()
    if not path.is_file():
        pytest.fail(f"{path} is missing: build it, and set STOCKADE_EXECUTABLE", pytrace=False)
    return path
