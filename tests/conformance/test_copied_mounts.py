"""Mounts on the tiers that copy them in, and write them back through the gate."""

import os
import subprocess

import pytest
from support import read_log

import stockade

pytestmark = pytest.mark.tiers("docker", "microvm", reason="they copy mounts")


@pytest.fixture
def mounted(make_box, tmp_path):
    def make(**policy):
        mounts = [{"host": str(tmp_path), "guest": "/project", "write": True}]
        return make_box({"mounts": mounts, **policy})

    return make


def shell(box, code):
    result = box.run(f"set -e; cd /project; {code}", "shell")
    assert result.ok, str(result)
    return result.stdout


def test_kinds_modes_and_times_cross_in_both_directions(mounted, tmp_path):
    (tmp_path / "tree/deep").mkdir(parents=True)
    (tmp_path / "tree/deep/leaf").write_bytes(large := os.urandom(3_000_000))
    (tmp_path / "flat").write_text("flat")
    (tmp_path / "link").symlink_to("flat")
    (tmp_path / "run.sh").write_text("#!/bin/sh\necho ran")
    (tmp_path / "run.sh").chmod(0o755)
    os.utime(tmp_path / "flat", (1000, 1000))
    box = mounted()
    assert shell(box, "./run.sh; readlink link; stat -c %Y flat") == "ran\nflat\n1000\n"

    shell(box, "mv tree/deep/leaf .; rm -r tree flat; mkdir flat; cp run.sh tree; touch -d @7 tree")
    assert (tmp_path / "leaf").read_bytes() == large
    assert (tmp_path / "flat").is_dir()
    assert (tmp_path / "tree").stat().st_mtime == 7
    assert os.access(tmp_path / "tree", os.X_OK)

    (tmp_path / "flat").rmdir()
    (tmp_path / "flat").write_text("again")
    (tmp_path / "leaf").unlink()
    assert shell(box, "cat flat; ls") == "againflat\nlink\nrun.sh\ntree\n"


def test_a_file_that_neither_side_changes_is_not_copied_again(mounted, tmp_path):
    box = mounted()
    inode = shell(box, "echo one >made; ln made twin; stat -c %i made")
    changed = (tmp_path / "made").stat().st_ctime_ns
    assert shell(box, "stat -c %i made") == inode
    assert (tmp_path / "made").stat().st_ctime_ns == changed


def test_a_link_stays_in_the_sandbox_and_a_file_that_it_replaced_is_gone(mounted, tmp_path):
    (tmp_path / "old").write_text("old")
    box = mounted()
    shell(box, "ln -s /etc/passwd new; ln -sf /etc/passwd old")
    assert shell(box, "readlink new old") == "/etc/passwd\n" * 2
    assert list(tmp_path.iterdir()) == []


def test_a_background_process_has_its_files_written_when_it_is_waited_for(mounted, tmp_path):
    box = mounted()
    (tmp_path / "in").write_text("late")
    assert box.start("cp /project/in /project/out").wait() == 0
    assert (tmp_path / "out").read_text() == "late"


def test_what_a_run_wrote_before_its_time_out_is_kept(mounted, tmp_path):
    box = mounted()
    shell(box, "true")
    assert box.run("echo kept >/project/kept; sleep 60", "shell", timeout=2).status == "timeout"
    assert (tmp_path / "kept").read_text() == "kept\n"


def test_a_change_that_the_gate_refuses_fails_the_run(mounted, tmp_path):
    box = mounted(audit={"path": str(tmp_path / "audit.jsonl")})
    result = box.run("cd /project; echo x >audit.jsonl; echo y >other", "shell")
    assert (result.status, result.denials[-1].rule) == ("denied", "audit.path")
    assert "/project/audit.jsonl" in result.error.message
    assert (tmp_path / "audit.jsonl").read_text().startswith("{")
    assert (tmp_path / "other").read_text() == "y\n"


def test_a_single_file_is_copied_and_written_back(make_box, tmp_path):
    (tmp_path / "notes").write_text("one\n")
    mounts = [{"host": str(tmp_path / "notes"), "guest": "/workspace/notes", "write": True}]
    assert make_box({"mounts": mounts}).run("echo two >>notes", "shell").ok
    assert (tmp_path / "notes").read_text() == "one\ntwo\n"


@pytest.mark.parametrize("change", ["echo new >{}", "rm -f {}", "mv sub moved"])
def test_a_mounted_policy_log_and_secret_are_safe_from_the_guest(make_box, tmp_path, change):
    (tmp_path / "sub").mkdir()
    policy, key, log = (tmp_path / "sub" / name for name in ("policy.toml", "key", "log"))
    text = """
        audit.path = "log"
        secrets.KEY.file = "key"
        mounts = [{host = "..", guest = "/project", write = true}]
    """
    policy.write_text(text)
    key.write_text("canary")
    os.link(key, tmp_path / "other-name")
    box = make_box(policy)
    assert shell(box, "find . -type f; echo free >sub/free") == "./sub/policy.toml\n"
    assert (tmp_path / "sub/free").exists()
    for name in ("sub/policy.toml", "sub/key", "sub/log", "other-name"):
        box.run("cd /project; " + change.format(name), "shell")
    assert (policy.read_text(), key.read_text()) == (text, "canary")
    assert (tmp_path / "other-name").read_text() == "canary"
    assert read_log(log)[0]["event"] == "sandbox.open"
    assert "denied" in {record["event"] for record in read_log(log)}


def test_a_file_that_an_editor_replaces_is_written_back(make_box, tmp_path):
    (tmp_path / "notes").write_text("one\n")
    mounts = [{"host": str(tmp_path / "notes"), "guest": "/workspace/notes", "write": True}]
    assert make_box({"mounts": mounts}).run("sed -i s/one/two/ notes", "shell").ok
    assert (tmp_path / "notes").read_text() == "two\n"


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    paths = [path for path in folder.rglob("*") if not path.is_symlink()]
    return {
        str(path.relative_to(folder)): (path.is_file() and path.read_text(), path.stat().st_mode)
        for path in paths
    }


TREE = {"a/x": "ax", "a/y": "ay", "a/in/z": "az", "b/x": "bx", "f": "f", "g": "g"}


def test_the_host_ends_up_as_if_the_commands_had_run_there(mounted, tmp_path, tmp_path_factory):
    twin = tmp_path_factory.mktemp("twin")
    for folder in (tmp_path, twin):
        fill(folder, TREE)
        (folder / "a/y").chmod(0o640)
        (folder / "a").chmod(0o750)
    box = mounted()
    for command in [
        "mv f t; mv g f; mv t g",
        "mv a t; mv b a; mv t b; echo more >>b/x",
        "mv b/in .; mv b in/b",
        "mv in/b t; rm -r in; mv t in",
        "mv a t; mkdir a; mv t a/inner; mv f a/f",
        "mv g t; mkdir g; mv t g/g; ln in/x in/x2; mv in/x in/x3",
        "rm -r a; mkdir a; echo new >a/new; (umask 77; mkdir key; echo k >key/k)",
        "cp -p a/new t; echo old >a/new; touch -r t a/new; rm t; chmod +x a/new",
        "mv g h; ln -s h g; sed -i s/g/G/ h/g",
    ]:
        shell(box, command)
        subprocess.run(command, shell=True, cwd=twin, check=True, umask=0o22)
        assert contents(tmp_path) == contents(twin), command
        assert shell(box, "find . ! -type l | wc -l") == f"{len(contents(twin)) + 1}\n"


def test_a_folder_that_cannot_be_read_is_not_taken_for_empty(mounted, tmp_path):
    fill(tmp_path, TREE)
    before = contents(tmp_path)
    box = mounted()
    shell(box, "chmod 555 a/in; chmod 644 *; chmod 0 f")
    assert contents(tmp_path) == before
    (tmp_path / "a/in/z").write_text("edited")
    assert shell(box, "cat a/in/z") == "edited"


def test_a_folder_that_the_host_replaces_with_a_link_keeps_its_files(mounted, tmp_path):
    fill(tmp_path, TREE)
    box = mounted()
    (tmp_path / "a").rename(tmp_path / "v1")
    (tmp_path / "a").symlink_to("v1")
    before = contents(tmp_path)
    assert shell(box, "cat a/x") == "ax"
    assert contents(tmp_path) == before


def test_a_move_needs_no_room_and_a_refused_copy_removes_nothing(mounted, tmp_path):
    fill(tmp_path, {"big": "x" * 3_000_000, "small": "s"})
    box = mounted(limits={"disk": "2MiB"})
    shell(box, "mv big moved")
    before = contents(tmp_path)
    assert before.keys() == {"moved", "small"}
    result = box.run("cd /project; rm small moved; head -c 3000000 /dev/zero >new; exit 3", "shell")
    assert "/project/new: No space left" in result.stderr
    assert contents(tmp_path) == before
    assert shell(box, "ls; cat small") == "moved\nsmall\ns"


def test_waiting_for_a_process_reports_a_refusal(mounted, tmp_path):
    process = mounted(limits={"disk": "2MiB"}).start("truncate -s 20M /project/out")
    with pytest.raises(stockade.StockadeError, match="/project/out"):
        process.wait()
    assert list(tmp_path.iterdir()) == []


def test_a_change_of_mode_does_not_undo_the_hosts_edit(make_box, tmp_path):
    def edit():
        (tmp_path / "f").write_text("the user's")

    fill(tmp_path, TREE)
    mounts = [{"host": str(tmp_path), "guest": "/project", "write": True}]
    box = make_box({"mounts": mounts}, tools=[edit])
    shell(box, "tool edit; chmod -R go-r .")
    assert (tmp_path / "f").read_text() == shell(box, "cat f") == "the user's"


def test_replacing_a_file_spares_its_other_names(mounted, tmp_path, tmp_path_factory):
    fill(tmp_path, TREE)
    (outside := tmp_path_factory.mktemp("store") / "f").hardlink_to(tmp_path / "f")
    shell(mounted(), "sed -i s/f/new/ f")
    assert ((tmp_path / "f").read_text(), outside.read_text()) == ("new", "f")


def test_one_mount_can_lie_in_another(make_box, tmp_path):
    fill(tmp_path, {"outer/f": "f", "outer/inner/covered": "c", "inner/g": "g"})
    mounts = [
        {"host": str(tmp_path / "outer"), "guest": "/project", "write": True},
        {"host": str(tmp_path / "inner"), "guest": "/project/inner"},
    ]
    before = contents(tmp_path)
    box = make_box({"mounts": mounts})
    assert shell(box, "! touch inner/new; ls inner; mv f h") == "g\n"
    before["outer/h"] = before.pop("outer/f")
    assert contents(tmp_path) == before
