"""Host mounts. Every file here, the ones to be kept from the guest too, is the test's own."""

import os

import pytest
from support import (
    assert_denied,
    assert_file_refused,
    descriptors_of,
    own_supervisor,
    read_log,
    wait_until,
)

import stockade

READ = ("open(path).read()", "fs.readFileSync(path, 'utf8')")
WRITE = ("with open(path, 'w') as file: file.write('new')", "fs.writeFileSync(path, 'new')")
LIST = ("import os; sorted(os.listdir(path))", "fs.readdirSync(path).sort()")
MKDIR = ("import os; os.makedirs(path)", "fs.mkdirSync(path, {recursive: true})")
REMOVE = ("import os; os.remove(path)", "fs.unlinkSync(path)")
RENAME = ("import os; os.rename(path, path + '2')", "fs.renameSync(path, path + '2')")
COPYING_TIERS = ("docker", "microvm")
showing_tiers = pytest.mark.tiers(
    "wasm", "process", "gvisor", reason="a copy leaves such files out: see test_copied_mounts.py"
)


@pytest.fixture
def project(tmp_path):
    """A folder to mount, with a canary beside it."""
    (tmp_path / "project/sub").mkdir(parents=True)
    (tmp_path / "project/a.txt").write_text("a")
    (tmp_path / "project/sub/b.txt").write_text("b")
    (tmp_path / "canary").write_text("canary")
    return tmp_path / "project"


@pytest.fixture
def on(guest):
    return lambda box, code, path: guest.run(box, *code, inputs={"path": path})


def mount(host, guest="/data", **options):
    return {"host": str(host), "guest": guest, **options}


def contents(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_text()
        for path in folder.rglob("*")
    }


def test_a_mount_is_read_only_unless_stated(make_box, on, project):
    before = contents(project)
    box = make_box({"mounts": [mount(project)]})
    assert on(box, READ, "/data/sub/b.txt").value == "b"
    assert on(box, LIST, "/data").value == ["a.txt", "sub"]
    for code, name in [(WRITE, "a.txt"), (MKDIR, "d"), (REMOVE, "a.txt"), (RENAME, "sub")]:
        # Node's recursive mkdir reports the failure of its own look afterwards.
        errors = ["EROFS", "ENOENT"] if code == MKDIR else ["EROFS"]
        assert_file_refused(on(box, code, f"/data/{name}"), "mounts.write", *errors)
    with pytest.raises(OSError, match="Read-only"):
        box.files.write("/data/new", "x")
    assert contents(project) == before


def test_changes_reach_the_host_the_result_and_the_log(make_box, tier, on, project, tmp_path):
    log = tmp_path / "log"
    box = make_box({"mounts": [mount(project, write=True)], "audit": {"path": str(log)}})
    assert on(box, MKDIR, "/data/d").ok
    assert list(on(box, WRITE, "/data/d/f").files) == ["/data/d/f"]
    assert on(box, RENAME, "/data/d/f").ok
    assert on(box, REMOVE, "/data/sub/b.txt").ok
    box.files.write("/data/a.txt", "from the host")
    box.reset()
    box.close()
    assert contents(project) == {"a.txt": "from the host", "d": False, "d/f2": "new", "sub": False}
    # Where mounts are the kernel's, changes are found by comparing, once the run has ended.
    renamed = [("remove", "/data/d/f"), ("write", "/data/d/f2")]
    assert [(r["action"], r["path"]) for r in read_log(log) if r["event"] == "file"] == [
        ("mkdir", "/data/d"),
        ("write", "/data/d/f"),
        *([("rename", "/data/d/f")] if tier not in ("process", "gvisor") else renamed),
        ("remove", "/data/sub/b.txt"),
        ("write", "/data/a.txt"),
    ]


def test_the_guest_sees_what_the_host_changes(make_box, tier, on, project):
    box = make_box({"mounts": [mount(project), mount(project / "a.txt", "/workspace/in/a")]})
    assert on(box, READ, "in/a").value == "a"
    (project / "a.txt").write_text("in place")
    assert on(box, READ, "in/a").value == "in place"
    (project / "edited").write_text("edited")
    (project / "edited").replace(project / "a.txt")
    assert on(box, READ, "/data/a.txt").value == "edited"
    by_name = tier in ("wasm", *COPYING_TIERS)  # The kernel mounts a file, not its name.
    assert on(box, READ, "in/a").value == ("edited" if by_name else "in place")


def test_mounts_appear_in_listings(make_box, on, project):
    box = make_box({"mounts": [mount(project, "/mnt/p"), mount(project, "/workspace/p")]})
    box.files.write("own", "x")
    assert "mnt" in on(box, LIST, "/").value
    assert on(box, LIST, "/mnt").value == box.files.list("/mnt") == ["p"]
    assert on(box, LIST, ".").value == box.files.list(".") == ["own", "p"]


@pytest.mark.local("the server would not start")
def test_a_missing_host_path_is_a_clear_error(make_box, tmp_path):
    with pytest.raises(stockade.PolicyError, match="misspelt"):
        make_box({"mounts": [mount(tmp_path / "misspelt")]})


def test_no_link_or_dots_lead_the_guest_out(make_box, tier, on, project, tmp_path):
    (project / "inside").symlink_to("sub/b.txt")
    (project / "relative").symlink_to("../canary")
    (project / "absolute").symlink_to(tmp_path / "canary")
    (project / "up").symlink_to("..")
    box = make_box({"mounts": [mount(project, write=True)]})
    assert on(box, READ, "/data/sub/../inside").value == "b"
    for path in ("/data/relative", "/data/absolute", "/data/up/canary", "/data/../canary"):
        assert_file_refused(on(box, READ, path), "mounts", "ENOENT")
        assert_file_refused(on(box, WRITE, path), "mounts", "ENOENT", "EROFS")
    if tier == "wasm":
        assert_denied(on(box, LIST, "/data/up"), "mounts")
    else:  # It leads to the guest's own root.
        assert on(box, LIST, "/data/up").value == on(box, LIST, "/").value
    assert_file_refused(on(box, REMOVE, "/data/up/canary"), "mounts", "ENOENT", "EROFS")
    assert (tmp_path / "canary").read_text() == "canary"


def test_no_link_or_dots_lead_a_download_out(make_box, project, tmp_path):
    before = contents(project)
    (project / "link").symlink_to("../canary")
    (project / "up").symlink_to("..")
    box = make_box({"mounts": [mount(project)]})
    box.files.download("/data", tmp_path / "copy")
    assert contents(tmp_path / "copy") == before
    for path in ("/data/link", "/data/up/canary", "/data/../canary"):
        with pytest.raises(PermissionError):
            box.files.read(path)
        with pytest.raises(OSError, match=path):
            box.files.download(path, tmp_path / "taken")
    assert not (tmp_path / "taken").exists()


def test_removing_a_link_leaves_what_it_leads_to(make_box, project):
    before = contents(project)
    (project / "link").symlink_to("sub")
    make_box({"mounts": [mount(project, write=True)]}).files.remove("/data/link")
    assert contents(project) == before


@pytest.mark.parametrize("path", ["", ".", "/", "/tmp", "in", "in/data", "in/data/sub/.."])
def test_a_folder_that_cannot_be_removed_is_not_emptied_either(make_box, project, path):
    before = contents(project)
    box = make_box({"mounts": [mount(project, "/workspace/in/data", write=True)]})
    box.files.write("in/a", "x")
    box.files.write("/tmp/a", "x")
    with pytest.raises(OSError, match="nothing was removed"):
        box.files.remove(path)
    assert (contents(project), box.files.read("in/a"), box.files.read("/tmp/a")) == (
        before,
        b"x",
        b"x",
    )
    box.files.remove("in/data/sub")
    assert contents(project) == {"a.txt": "a"}


def test_a_pipe_in_a_mount_blocks_nothing(make_box, tier, guest, on, project):
    os.mkfifo(project / "pipe")
    box = make_box({"mounts": [mount(project)]})
    with pytest.raises(PermissionError):
        box.files.read("/data/pipe")
    if tier == "wasm":
        assert_denied(on(box, READ, "/data/pipe"), "mounts")
    elif tier in COPYING_TIERS:
        assert_file_refused(on(box, READ, "/data/pipe"), "", "ENOENT")
    elif tier == "gvisor":
        assert "not permitted" in on(box, READ, "/data/pipe").error.message
    else:  # A Linux guest can open it, and waits as any program would.
        assert guest.run(box, "1").ok  # Or starting the interpreter could be what times out.
        assert guest.run(box, *READ, inputs={"path": "/data/pipe"}, timeout=0.5).status == "timeout"
    assert on(box, READ, "/data/a.txt").value == "a"


def test_importing_from_a_mount_leaves_no_stray_files(make_box, project):
    (project / "module.py").write_text("ANSWER = 42")
    before = contents(project)
    for write in (False, True):
        box = make_box({"mounts": [mount(project, "/workspace", write=write)]})
        result = box.run("import module; module.ANSWER")
        assert (result.value, len(result.denials)) == (42, 0), str(result)
        box.close()
    assert contents(project) == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only root makes root-owned files")
def test_new_files_belong_to_the_projects_owner(make_box, on, project):
    os.chown(project, 1234, 5678)
    box = make_box({"mounts": [mount(project, write=True)]})
    assert on(box, MKDIR, "/data/d").ok
    assert on(box, WRITE, "/data/d/f").ok
    box.files.write("/data/e/g", "x")
    for name in ("d", "d/f", "e", "e/g"):
        status = (project / name).stat()
        assert (status.st_uid, status.st_gid) == (1234, 5678)


@pytest.mark.tiers("wasm", reason="Linux has no quota for a folder; tests/process has its polling")
def test_the_disk_limit_bounds_what_a_mount_gains(make_box, guest, project):
    (project / "large").write_bytes(bytes(3 << 20))
    box = make_box({"mounts": [mount(project, write=True)], "limits": {"disk": "2MiB"}})
    write = (
        "with open('/data/out', 'wb') as file: file.write(bytes(size))",
        "fs.writeFileSync('/data/out', new Uint8Array(size))",
    )
    assert guest.run(box, *write, inputs={"size": 1 << 20}).ok
    assert guest.run(box, *write, inputs={"size": 3 << 20}).status == "limit"
    assert (project / "out").stat().st_size <= 2 << 20


@showing_tiers
def test_a_mounted_policy_and_log_are_safe_from_the_guest(make_box, on, project):
    policy = project / "sub/policy.toml"
    text = 'audit.path = "../log"\nmounts = [{host = "..", guest = "/data", write = true}]\n'
    policy.write_text(text)
    box = make_box(policy)
    assert on(box, WRITE, "/data/sub/b.txt").ok
    assert on(box, READ, "/data/sub/policy.toml").value == text
    for code in (WRITE, REMOVE, RENAME):
        assert_file_refused(on(box, code, "/data/sub/policy.toml"), "policy", "EROFS", "EBUSY")
    for code in (READ, WRITE, REMOVE, RENAME):
        assert_file_refused(on(box, code, "/data/log"), "audit.path", "EACCES", "EROFS", "EBUSY")
    assert_file_refused(on(box, RENAME, "/data/sub"), "", "EBUSY")
    assert policy.read_text() == text


@showing_tiers
def test_a_mounted_secret_is_safe_from_the_guest(make_box, on, project):
    key = project / "sub/key"
    key.write_text("canary")
    os.link(key, project / "other-name")
    box = make_box({"mounts": [mount(project, write=True)], "secrets": {"KEY": {"file": key}}})
    assert on(box, READ, "/data/sub/b.txt").value == "b"
    for path in ("/data/sub/key", "/data/other-name"):
        for code in (READ, WRITE, REMOVE, RENAME):
            assert_file_refused(on(box, code, path), "secrets", "EACCES", "EROFS", "EBUSY")
    assert_file_refused(on(box, RENAME, "/data/sub"), "", "EBUSY")
    assert key.read_text() == "canary"


@pytest.mark.tiers("wasm", reason="only there does the supervisor hold a guest's open files")
def test_files_left_open_are_closed_with_the_sandbox(make_box, project):
    policy = {"mounts": [mount(project)]}
    assert make_box(policy).run("1").ok
    before = descriptors_of(own_supervisor())
    box = make_box(policy)
    hoard = "held = []\nfor _ in range(1000): held.append(open('/data/a.txt'))"
    for _ in range(2):
        assert "Errno" in box.run(hoard).error.message
        assert box.run("len(held)").value == 256
        box.reset()
    assert box.run("held = open('/data/a.txt')").ok
    box.close()
    wait_until(lambda: descriptors_of(own_supervisor()) <= before)


def test_changed_files_follow_a_renamed_folder(make_box, project):
    box = make_box({"mounts": [{"host": str(project), "guest": "/m", "write": True}]})
    code = "import os\nos.mkdir('/m/t')\nopen('/m/t/a', 'w').close()\nos.rename('/m/t', '/m/out')"
    assert box.run(code).files == ["/m/out/a"]


def test_a_write_through_an_earlier_run_s_handle_is_reported(make_box, project):
    box = make_box({"mounts": [{"host": str(project), "guest": "/m", "write": True}]})
    box.run("file = open('/m/new', 'w')")
    assert box.run("file.write('x'); file.flush()").files == ["/m/new"]
    assert [event["run"] for event in box.events() if event["event"] == "file"] == [1, 2]


@pytest.mark.tiers("linux", reason="a prompt tries the tier that the sandbox may move to")
def test_a_prompt_is_written_under_a_policy_with_mounts(make_box, tier, project):
    policy = {"tiers": ["wasm", tier], "mounts": [{"host": project, "guest": "/data"}]}
    assert "/data" in make_box(policy, tier=None).prompt("shell")
