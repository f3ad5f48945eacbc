"""Mounts on the tiers that copy them in, and write them back through the gate."""

import os

import pytest
from support import read_log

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
