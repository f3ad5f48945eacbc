"""What a guest of the process tier sees and can change. All canaries are the tests' own."""

import json
import os
import socket
import textwrap

import pytest
from callers import NOBODY

pytestmark = pytest.mark.tiers("process", reason="it tests that tier's wall")

ATTEMPT = """
import errno, os, socket
def attempt(action, *arguments):
    try:
        action(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "ok"
def read(path): open(path).close()
def write(path): open(path, "a").close()
def rename(path): os.rename(path, path + "2")
def connect(family, address): socket.socket(family).connect(address)
"""


def attempts(caller, calls, policy=None):
    """Maps each call, such as "read, '/etc/hosts'", to "ok" or the name of its error."""
    items = ", ".join(f"{call!r}: attempt({call})" for call in calls)
    return caller.value(f"{ATTEMPT}\n{{{items}}}", policy)


def assert_outcomes(caller, expected, policy=None):
    assert attempts(caller, expected, policy) == expected


def mount(host, guest="/data", **options):
    return {"host": str(host), "guest": guest, **options}


def test_the_callers_files_are_absent_unless_mounted(caller):
    canary = caller.write(".ssh/canary", "canary")
    assert_outcomes(caller, {f"read, '{canary}'": "ENOENT"})
    policy = caller.policy(mounts=[mount(canary.parent)])
    assert caller.value("open('/data/canary').read()", policy) == "canary"


def test_etc_is_made_up(caller):
    listing = "import os, pwd; [os.listdir('/etc'), [user.pw_name for user in pwd.getpwall()]]"
    names, users = caller.value(listing)
    made_up = {"passwd", "group", "hostname", "hosts", "nsswitch.conf", "resolv.conf"}
    made_up |= {"mtab", "os-release"}
    public = {"alternatives", "fonts", "ld.so.cache", "mime.types", "protocols", "services", "ssl"}
    assert made_up <= set(names) <= made_up | public
    assert users == ["root", "sandbox", "nobody"]
    assert_outcomes(caller, {"os.listdir, '/etc/ssl/private'": "ENOENT"})


def test_sources_under_usr_are_hidden(caller):
    setup = "mount -t tmpfs x /usr/src; mount -t tmpfs x /usr/games; touch /usr/src/a /usr/games/a"
    listing = "import os; [os.listdir('/usr/src'), os.listdir('/usr/games')]"
    assert caller.value(listing, prefix=caller.unshared(setup)) == [[], ["a"]]


def test_a_guest_cannot_make_the_cache_that_stands_in_for_the_users(caller):
    folder = caller.write("temporary/old").parent
    policy = caller.policy(mounts=[{"host": str(folder), "guest": "/data", "write": True}])
    code = f"mkdir /data/other; mkdir -p /data/stockade-{caller.user}/interpreters"
    result = caller.run(code, policy, "shell", prefix=["env", f"TMPDIR={folder}"])
    assert "Read-only file system" in result["stderr"]
    assert (folder / "other").is_dir()


def test_only_the_policys_variables_arrive(caller):
    policy = caller.policy(environment={"variables": {"GIVEN": "given"}})
    result = caller.run("env; cat /proc/[0-9]*/environ", policy, "shell")
    assert "GIVEN=given" in result["stdout"]
    assert "canary" not in result["stdout"]


def test_the_hosts_sockets_are_out_of_reach_and_its_own_work(caller):
    path, abstract = caller.folder / "socket", f"\0{caller.folder}"
    with (
        socket.create_server(("127.0.0.1", 0)) as port,
        socket.create_server(str(path), family=socket.AF_UNIX),
        socket.create_server(abstract, family=socket.AF_UNIX),
    ):
        path.chmod(0o777)
        places = [
            (int(socket.AF_INET), port.getsockname()),
            (int(socket.AF_UNIX), abstract),
            (int(socket.AF_UNIX), str(path)),
        ]
        code = f"""
            places = {places}
            before = [attempt(connect, *place) for place in places]
            os.makedirs({str(caller.folder)!r}, exist_ok=True)
            own = [socket.create_server(address, family=family) for family, address in places]
            [before, [attempt(connect, *place) for place in places]]
        """
        before, after = caller.value(ATTEMPT + textwrap.dedent(code))
    assert before == ["ECONNREFUSED", "ECONNREFUSED", "ENOENT"]
    assert after == ["ok"] * 3


def test_a_socket_in_a_mount_is_out_of_reach_where_the_controls_say_so(caller):
    expected = "EACCES" if "landlock_sockets" in caller.controls() else "ok"
    path = caller.write("project/file").with_name("socket")
    with socket.create_server(str(path), family=socket.AF_UNIX):
        caller.take(path)
        policy = caller.policy(mounts=[mount(path.parent, write=True)])
        assert_outcomes(caller, {"connect, socket.AF_UNIX, '/data/socket'": expected}, policy)


def test_only_the_scratch_folders_are_writable_and_they_are_private(caller):
    writable = ["/workspace", "/tmp", "/var/tmp", "/dev/shm", "/home/sandbox"]
    sealed = ["", "/etc", "/usr", "/usr/src", "/dev", "/home", "/.stockade"]
    name = caller.folder.name + "-file"
    assert_outcomes(
        caller,
        {f"write, '{folder}/{name}'": "ok" for folder in writable}
        | {f"write, '{folder}/{name}'": "EROFS" for folder in sealed},
    )
    assert not [folder for folder in writable if os.path.exists(f"{folder}/{name}")]
    assert_outcomes(caller, {f"read, '{folder}/{name}'": "ENOENT" for folder in writable})


def test_the_guest_has_no_privilege_and_is_not_the_hosts_root(caller):
    text = caller.run("cat /proc/self/status /proc/self/uid_map", language="shell")["stdout"]
    *lines, mapping = text.splitlines()
    status = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    assert {int(status[name], 16) for name in ("CapEff", "CapPrm", "CapBnd", "CapAmb")} == {0}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert mapping.split() == ["1000", str(caller.user or NOBODY), "1"]


def test_the_guest_sees_only_its_own_processes_and_descriptors(caller):
    code = """
        import os, socket
        [sorted(int(name) for name in os.listdir("/proc") if name.isdigit()), os.getpid(),
         socket.gethostname()]
    """
    processes, own, name = caller.value(code)
    assert (processes, name) == ([1, own], "sandbox")
    held = caller.run("ls -l /proc/self/fd/ /proc/$$/fd/", language="shell")["stdout"]
    assert "pipe:" in held
    assert not [word for word in ("cgroup", "spec", str(caller.folder)) if word in held]


def test_the_filter_is_in_force(caller):
    assert caller.run("unshare --help", language="shell")["ok"]
    assert "not permitted" in caller.run("unshare -U true", language="shell")["stderr"]
    assert_outcomes(
        caller,
        {
            "write, 'f'": "ok",
            "os.chmod, 'f', 0o755": "ok",
            "os.chmod, 'f', 0o4755": "EPERM",
            "socket.socket, socket.AF_INET": "ok",
            "socket.socket, socket.AF_VSOCK": "EAFNOSUPPORT",
        },
    )


def test_ordinary_programs_work(caller):
    code = """
        import getpass, multiprocessing, os, socket, subprocess
        with multiprocessing.Pool(2) as pool:
            sizes = pool.map(abs, [-1, -2])
        os.openpty()
        script = "cat <(echo a) /dev/stdin <<< b | awk 1; echo x > /dev/null"
        [sizes, getpass.getuser(), socket.gethostbyname(socket.gethostname()),
         subprocess.check_output(["bash", "-c", script], text=True)]
    """
    assert caller.value(code) == [[1, 2], "sandbox", "127.0.0.1", "a\nb\n"]


def test_a_mount_is_read_only_unless_stated_and_stays_its_owners(caller):
    project = caller.write("project/private").parent
    (project / "private").chmod(0o600)
    project.chmod(0o700)
    calls = ["read, '/data/private'", "write, '/data/private'", "write, '/data/new'"]
    outcomes = attempts(caller, calls, caller.policy(mounts=[mount(project)]))
    assert list(outcomes.values()) == ["ok", "EROFS", "EROFS"]
    outcomes = attempts(caller, calls, caller.policy(mounts=[mount(project, write=True)]))
    assert list(outcomes.values()) == ["ok", "ok", "ok"]
    assert {path.name: path.stat().st_uid for path in project.iterdir()} == {
        "private": caller.user,
        "new": caller.user,
    }


def test_another_tiers_runtime_in_a_writable_mount_cannot_be_replaced(caller):
    caller.runsc = caller.write("project/runsc", "kept")
    mounts = [{"host": str(caller.runsc.parent), "guest": "/data", "write": True}]
    policy = caller.policy(tiers=["process", "gvisor"], mounts=mounts)
    assert caller.run("echo new > /data/other", policy, "shell")["ok"]
    assert not caller.run("echo new > /data/runsc || rm /data/runsc", policy, "shell")["ok"]
    assert caller.runsc.read_text() == "kept"


def test_a_project_beside_the_hypervisor_stays_writable(caller):
    prefix = ["env", f"STOCKADE_HYPERVISOR={caller.write('firecracker')}"]
    mounts = [{"host": str(caller.write("project/old").parent), "guest": "/data", "write": True}]
    policy = caller.policy(tiers=["process", "microvm"], mounts=mounts)
    assert caller.run("echo new > /data/old", policy, "shell", prefix)["ok"]


def test_a_read_only_mount_in_a_writable_one_stays_in_place(caller):
    inner = caller.write("project/deep/.git/config").parent
    mounts = [mount(inner, "/workspace/deep/.git"), mount("project", "/workspace", write=True)]
    expected = {
        "write, 'deep/file'": "ok",
        "write, 'deep/.git/config'": "EROFS",
        "rename, 'deep/.git'": "EBUSY",
        "rename, 'deep'": "EBUSY",
    }
    assert_outcomes(caller, expected, caller.policy(mounts=mounts))


def test_the_policy_and_the_log_cannot_be_changed_or_moved(caller):
    document = {
        "tiers": ["process"],
        "audit": {"path": "../link/log"},
        "mounts": [mount("..", write=True), mount("../logs", "/again")],
    }
    policy = caller.write("project/settings/policy.json", json.dumps(document))
    log = caller.write("project/logs/log")
    project = log.parents[1]
    (project / "link").symlink_to("logs")
    (project / "policy_twin").hardlink_to(policy)
    (project / "log_twin").hardlink_to(log)
    expected = {
        "write, '/data/settings/other'": "ok",
        "rename, '/data/settings/other'": "ok",
        "read, '/data/settings/policy.json'": "ok",
        "write, '/data/settings/policy.json'": "EROFS",
        "write, '/data/policy_twin'": "EROFS",
        "os.link, '/data/settings/policy.json', '/data/third'": "EXDEV",
        "os.remove, '/data/logs/log'": "EBUSY",
        "os.remove, '/data/link'": "EBUSY",
        "os.chmod, '/data/logs/log', 0o600": "EROFS",
    }
    for path in ("/data/logs/log", "/data/link/log", "/data/log_twin", "/again/log"):
        expected[f"read, '{path}'"] = "EACCES"
    for path in ("settings/policy.json", "settings", "logs/log", "logs", "link"):
        expected[f"rename, '/data/{path}'"] = "EBUSY"
    assert_outcomes(caller, expected, policy)
    assert json.loads(policy.read_text()) == document
    assert caller.stockade("audit", "verify", log).returncode == 0


def test_the_kernels_file_systems_are_never_shown(caller):
    error = caller.run("1", caller.policy(mounts=[mount("/sys/kernel")]))["error"]
    assert error["code"] == "policy"
    assert "kernel's own" in error["message"]

    project = caller.write("project/kernel/covered").parents[1]
    project.chmod(0o755)
    prefix = caller.unshared("mount --rbind /sys project/kernel")
    listing = "import os; [os.listdir('/data'), os.listdir('/data/kernel')]"
    policy = caller.policy(mounts=[mount(project)])
    assert caller.value(listing, policy, prefix=prefix) == [["kernel"], []]


def test_stockades_own_files_cannot_be_made_writable(caller):
    installation = caller.executable.resolve().parents[1]
    policy = caller.policy(mounts=[mount(installation, write=True)])
    check = "import os; [os.statvfs('/data' + path).f_flag & os.ST_RDONLY for path in {}]"
    paths = ["", "/bin/stockade", "/lib/stockade/stockade-jail"]
    on_the_host = os.statvfs(installation).f_flag & os.ST_RDONLY
    assert caller.value(check.format(paths), policy) == [on_the_host, 1, 1]
    policy = caller.policy(mounts=[mount(installation / "lib/stockade/guest", write=True)])
    assert "outside any sandbox" in caller.run("1", policy)["error"]["message"]


def test_no_mount_point_is_made_on_the_host(caller):
    project = caller.write("project/file").parent
    other = caller.write("other/file").parent
    policy = caller.policy(mounts=[mount(project, write=True), mount(other, "/data/missing")])
    error = caller.run("1", policy)["error"]
    assert error["code"] == "policy"
    assert "Make it there first" in error["message"]
    assert os.listdir(project) == ["file"]
