"""It starts, and never quietly protects less."""

import json

import pytest
from support import own_namespaces, run_script, script_environment, unshare

import stockade

BOTH_LANGUAGES = """
import stockade, sys
def double(n: int): return 2 * n
with stockade.Sandbox(tools=[double], tier=sys.argv[1]) as box:
    print(box.run("open('f', 'w').write('x'); await double(n=1)"))
    print(box.run("await double({n: 2})", "js"))
"""

# mount_setattr(AT_FDCWD, "/", AT_RECURSIVE, {MOUNT_ATTR_RDONLY}) in the test's own mount namespace.
READ_ONLY = """
import ctypes, os, struct
flags = struct.pack("4Q", 1, 0, 0, 0)
assert ctypes.CDLL(None).syscall(442, -100, b"/", 0x8000, flags, ctypes.c_long(32)) == 0
assert all(os.statvfs(path).f_flag & os.ST_RDONLY for path in ("/", "/tmp", "/dev/shm", "."))
"""

OFFLINE = """
import socket
assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
"""

# The limit belongs to the user namespace that the test made, as the first line checks.
NO_USER_NAMESPACES = """
import subprocess
assert open("/proc/self/uid_map").read().split()[2] == "1"
with open("/proc/sys/user/max_user_namespaces", "w") as limit: limit.write("0")
assert subprocess.run(["unshare", "--user", "true"], capture_output=True).returncode != 0
"""

ORDINARY_USER = """
import os
assert os.getuid() == 4321 and "CapEff:\\t0000000000000000" in open("/proc/self/status").read()
"""


@pytest.mark.tiers("wasm", reason="Linux tiers need namespaces and users; see the next two tests")
@pytest.mark.parametrize(
    ("options", "prelude"),
    [
        pytest.param(["--map-user=4321", "--map-group=4321"], ORDINARY_USER, id="ordinary user"),
        pytest.param(["--map-root-user", "--mount"], READ_ONLY, id="read-only file system"),
        pytest.param(["--map-root-user", "--net"], OFFLINE, id="no network"),
        pytest.param(["--map-root-user"], NO_USER_NAMESPACES, id="user namespaces forbidden"),
    ],
)
@pytest.mark.local("it is about the supervisor that the SDK starts")
def test_runs_in_a_restricted_place(tier, options, prelude):
    assert run_script(prelude + BOTH_LANGUAGES, tier, prefix=unshare(*options)) == "2\n4\n"


@pytest.mark.tiers("linux", reason="the test above has WASM")
@pytest.mark.local("it is about the supervisor that the SDK starts")
def test_runs_offline(tier):
    assert run_script(OFFLINE + BOTH_LANGUAGES, tier, prefix=own_namespaces("--net")) == "2\n4\n"


@pytest.mark.tiers("process", reason="the default policy moves there")
def test_without_user_namespaces_nothing_runs_unconfined_and_nothing_is_promised():
    script = """
import json, stockade
def refusal(action):
    try: action()
    except stockade.TierUnavailable as error: return str(error)
box = stockade.Sandbox()
box.run("kept = 7")
moved = box.run("import subprocess; print('ran')")
uses = lambda: stockade.Sandbox(tier="process"), lambda: box.start("true"), lambda: box.prompt("sh")
refusals = [moved.error.message, *map(refusal, uses)]
print(json.dumps([moved.to_dict(), refusals, box.run("kept").value, box.prompt()]))
"""
    printed = run_script(NO_USER_NAMESPACES + script, prefix=unshare("--map-root-user"))
    moved, refusals, kept, prompt = json.loads(printed)
    assert (moved["error"]["type"], moved["stdout"], moved["tier"]) == ("MoveFailed", "", "wasm")
    assert ["user.max_user_namespaces" in refusal for refusal in refusals] == [True] * 4
    assert kept == 7
    assert "no other packages" in prompt


@pytest.mark.tiers("wasm", "process", "docker", "gvisor", reason="a VM's disks need a cache")
@pytest.mark.parametrize("home", [{}, {"HOME": "/nonexistent"}], ids=["unset", "missing"])
def test_runs_with_no_home_folder(tier, home):
    needed = ("PYTHONPATH", "STOCKADE_EXECUTABLE", "PYTHONDONTWRITEBYTECODE")
    needed += ("DOCKER_HOST", "STOCKADE_RUNSC")
    environment = {name: value for name, value in script_environment().items() if name in needed}
    assert run_script(BOTH_LANGUAGES, tier, environment=environment | home) == "2\n4\n"


def address_limit(gibibytes):
    return f"import resource; resource.setrlimit(resource.RLIMIT_AS, ({gibibytes} << 30,) * 2)\n"


@pytest.mark.parametrize("gibibytes", [16, 64])
def test_runs_under_an_address_limit(tier, gibibytes):
    assert run_script(address_limit(gibibytes) + BOTH_LANGUAGES, tier) == "2\n4\n"


@pytest.mark.local("it is about the supervisor that the SDK starts")
def test_an_address_limit_that_is_too_low_is_named():
    script = "import stockade\ntry: print(stockade.run('1'))\n"
    script += "except stockade.TierUnavailable as error: print(error)"
    assert "ulimit -v" in run_script(address_limit(2) + script)


@pytest.mark.local("it is about the supervisor that the SDK starts")
def test_a_missing_executable_is_named():
    script = "import stockade\ntry: stockade.Sandbox()\n"
    script += "except stockade.StockadeError as error: print(error)"
    environment = script_environment() | {"STOCKADE_EXECUTABLE": "/nonexistent/stockade"}
    assert "/nonexistent/stockade" in run_script(script, environment=environment)


@pytest.mark.parametrize(
    ("missing", "variable", "value"),
    [
        ("docker", "DOCKER_HOST", "unix:///nonexistent"),
        ("gvisor", "STOCKADE_RUNSC", "/nonexistent"),
        ("microvm", "STOCKADE_HYPERVISOR", "/nonexistent"),
    ],
)
@pytest.mark.local("it is about the supervisor that the SDK starts")
def test_a_tier_without_its_runtime_is_refused_and_no_other_takes_its_place(
    missing, variable, value
):
    script = """
        import stockade, sys
        try: stockade.Sandbox({"tiers": [sys.argv[1], "process"]})
        except stockade.TierUnavailable as error: print(error)
        print(stockade.run("true", "shell", policy={"tiers": ["wasm", sys.argv[1], "process"]}))
    """
    printed = run_script(script, missing, environment=script_environment() | {variable: value})
    assert printed.count("/nonexistent") >= 2
    assert "MoveFailed" in printed


@pytest.mark.local("the server would not start")
def test_a_pinned_tier_must_be_among_those_listed(tier):
    other = "gvisor" if tier == "docker" else "docker"
    with pytest.raises(stockade.StockadeError, match="tiers"):
        stockade.Sandbox({"tiers": [other]}, tier=tier)
    assert stockade.run("1", policy={"tiers": [other, tier]}, tier=tier).tier == tier


def test_shell_is_refused_where_the_tier_has_none(make_box):
    box = make_box(tier="wasm")
    with pytest.raises(stockade.TierUnavailable, match="shell"):
        box.run("echo 1", "bash")
    with pytest.raises(stockade.TierUnavailable, match="allow the process tier"):
        box.start("true")
    assert box.run("1").value == 1


@pytest.mark.tiers("wasm", reason="the others enforce it")
def test_a_setting_that_cannot_be_enforced_is_refused_by_name(make_box):
    with pytest.raises(stockade.StockadeError, match=r"environment\.preload"):
        make_box({"environment": {"preload": ["pandas"]}})


@pytest.mark.local("there is one")
def test_a_key_without_a_server_is_refused():
    with pytest.raises(stockade.StockadeError, match="api_key"):
        stockade.AsyncSandbox(api_key="key")
