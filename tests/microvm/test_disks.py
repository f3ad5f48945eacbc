"""What is on a VM's disks, and when they are made."""

import hashlib
import json
import os
import random
from pathlib import Path

import pytest

pytestmark = pytest.mark.tiers("microvm", reason="it tests that tier's disks")


def system_disks(host):
    """Those that hold the test's own image."""
    disks = [Path(part["path"], "disk") for part in host.parts("system disk")]
    return [disk for disk in disks if str(host.image).encode() in disk.read_bytes()]


@pytest.fixture
def share(image):
    (image / "usr/share/marker").write_text(str(image))
    return image / "usr/share"


def test_files_arrive_as_they_are(host, share):
    folder = share / "many"
    folder.mkdir()
    # Enough for several blocks of names, with some that sort before "." and ones beyond ASCII.
    names = ["#first", "-", "é", "z" * 255, *(f"name-{number}" for number in range(400))]
    sizes = [0, 1, 4095, 4096, 4097, 1_000_003]
    for number, name in enumerate(names):
        size = sizes[number] if number < len(sizes) else number
        (folder / name).write_bytes(random.Random(number).randbytes(size))
    os.link(folder / "name-1", folder / "hard")
    (folder / "soft").symlink_to("name-1")
    os.utime(folder / "name-2", (0, 1_234_567_890))

    printed = host.output("cd /usr/share/many; md5sum ./*; stat -c %Y ../many/name-2")
    *sums, changed = printed.splitlines()
    assert {*sums} == {
        f"{hashlib.md5(path.read_bytes()).hexdigest()}  ./{path.name}" for path in folder.iterdir()
    }
    assert changed == "1234567890"


def test_what_a_guest_may_not_read_is_on_no_disk(host, share):
    for name in ("public", "secret", "private"):
        (share / name).write_text(f"{name}-canary")
    os.link(share / "secret", share / "other-name")
    (share / "private").chmod(0o600 if os.geteuid() == 0 else 0)
    secrets = {"KEY": {"file": str(share / "secret")}}
    script = "cd /usr/share; cat public secret other-name private; true"
    assert host.output(script, secrets=secrets) == "public-canary"
    (disk,) = system_disks(host)
    content = disk.read_bytes()
    assert b"public-canary" in content
    assert b"secret-canary" not in content
    assert b"private-canary" not in content


def test_a_changed_file_makes_a_new_disk_in_place_of_the_old(host, share):
    disks = []
    for text in ("one", "two"):
        (share / "note").write_text(text)
        assert host.output("cat /usr/share/note") == text
        disks += system_disks(host)
    assert len(disks) == len(set(disks)) == 2


def test_first_uses_at_once_share_one_disk(host, share):
    command = host.command("cat /usr/share/marker")
    processes = [host.start(*command) for _ in range(3)]
    assert [process.communicate() for process in processes] == [(str(host.image), "")] * 3
    assert len(system_disks(host)) == 1


def test_one_command_builds_all_that_a_start_needs_but_the_snapshot(host):
    host.variables = host.variables | {"XDG_CACHE_HOME": str(host.folder / "cache")}

    def image_command(*arguments):
        done = host.stockade("image", *arguments, "--json", STOCKADE_HYPERVISOR="/none")
        assert done.returncode == 0, done
        return json.loads(done.stdout)

    build = ("build", "--tier", "microvm", "--policy", host.policy())
    first, second = image_command(*build), image_command(*build)
    assert (first["built"], second["built"]) == (True, False)
    assert {"kernel", "initramfs", "system disk"} < {part["part"] for part in first["parts"]}

    host.output("true")
    later = [image for image in image_command("list")["images"] if image not in first["parts"]]
    assert {image["part"] for image in later} == {"snapshot", "blank disk"}
    assert "system disk" in host.stockade("image", "list").stdout
    image_command("remove", "--all")
    assert not list((host.folder / "cache/stockade/microvm").iterdir())


def test_a_file_of_the_same_size_and_time_is_still_seen_to_change(host, image):
    for text in ("1.0.1", "1.0.2"):
        (image / "version").write_text(text)
        os.utime(image / "version", (1, 1))
        assert host.output("cat /version") == text


def test_a_guest_cannot_plant_a_program_that_the_keeper_would_run(host):
    (tools := host.folder / "project/bin").mkdir(parents=True)
    host.variables = host.variables | {"PATH": f"{tools}:{os.environ['PATH']}"}
    policy = host.policy(mounts=[{"host": str(tools.parent), "guest": "/project", "write": True}])
    host.stockade("exec", "--policy", policy, "--", "touch", "/project/bin/lz4", "/project/bin/own")
    assert os.listdir(tools) == ["own"]
