"""How images are kept, found again, listed and removed."""

import json
import os
import time

import pytest

from tests.image.support import contents, docker_save, entry, tar
from tests.runtimes import roots

ONE, TWO = tar(entry("file", b"one")), tar(entry("file", b"two"))
PRINT = "console.log(require('fs').readFileSync('/file', 'utf8'))"


def start_unpacking(user):
    """Gives the process, once it is in the middle of the work."""
    archive = user.archive(tar(*(entry(f"{number % 100}/{number}") for number in range(10_000))))
    process = user.start("image", "build", "--json", "--image", archive)
    while not any(user.images.glob("*/root/0")):
        assert process.poll() is None, process.communicate()
        time.sleep(0.002)
    return process


def test_an_image_is_unpacked_once_and_listed(user):
    archive = user.layers(ONE)
    first, second = user.build(archive), user.build("./image.tar")
    assert (first["built"], second["built"]) == (True, False)
    assert user.image("list")["images"] == [first["image"]] == [second["image"]]
    image = first["image"]
    assert (image["kind"], image["sources"], image["size"]) == ("image", [str(archive)], 3)
    assert image["digest"] == roots.digest(roots.configuration([ONE]))
    assert user("image", "list").stdout.split()[4::4] == [image["id"], str(archive)]


def test_an_unchanged_archive_is_not_read_again(user):
    user.build(user.layers(ONE))
    changed = user.images.stat().st_mtime_ns  # Reading it takes a scratch folder there.
    assert user.guest(PRINT, "javascript", image="./image.tar")["stdout"] == "one\n"
    assert user.images.stat().st_mtime_ns == changed


def test_the_same_content_is_kept_once(user):
    archives = [user.layers(ONE), user.archive(docker_save([ONE]), "saved.tar")]
    assert [user.build(archive)["built"] for archive in archives] == [True, False]
    [image] = user.image("list")["images"]
    assert image["sources"] == list(map(str, archives))


def test_a_changed_archive_is_noticed_and_its_old_image_dropped(user):
    archive = user.archive(ONE)
    old, before = user.unpack(archive), archive.stat()
    archive.write_bytes(TWO)
    os.utime(archive, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert user.guest(PRINT, "javascript", image=archive)["stdout"] == "two\n"
    assert not old.exists()


def test_an_old_image_stays_for_another_source(user):
    kept = user.unpack(user.archive(ONE, "other.tar"))
    user.unpack(user.archive(ONE))
    user.unpack(user.archive(TWO))
    assert contents(kept) == {"file": b"one"}


def test_an_image_in_the_temporary_cache_is_found_behind_an_older_one(user):
    user.build(user.archive(ONE))
    user.variables["XDG_CACHE_HOME"] = user.write(user.home / "no-folder")
    newer = user.unpack(user.archive(TWO))
    assert newer.is_relative_to(user.variables["TMPDIR"])
    user.variables["XDG_CACHE_HOME"] = None
    assert (user.unpack("./image.tar"), len(user.image("list")["images"])) == (newer, 2)


def test_callers_at_the_same_time_share_one_unpacking(user):
    first = start_unpacking(user)
    others = [user.start("image", "build", "--json", "--image", "./image.tar") for _ in range(3)]
    reports = [json.loads(process.communicate()[0]) for process in (first, *others)]
    assert [report["built"] for report in reports] == [True, False, False, False]
    assert len({report["image"]["path"] for report in reports}) == 1


def test_an_interrupted_unpacking_is_never_used_and_is_swept(user):
    process = start_unpacking(user)
    process.kill()
    process.wait()
    assert len(contents(user.unpack("./image.tar"))) == 10_100
    assert len([path for path in user.images.iterdir() if "-" in path.name]) == 1


def test_a_damaged_image_is_unpacked_again(user):
    root = user.unpack(user.archive(ONE))
    root.rename(root.with_name("lost"))
    assert contents(user.unpack("./image.tar")) == {"file": b"one"}


def test_images_and_packages_are_removed_alike(user):
    user.wheel("alpha")
    packages, image = user.image("build", "alpha")["image"], user.build(user.archive(ONE))["image"]
    assert user.image("list")["images"] == [packages, image]
    assert packages.keys() <= image.keys()
    assert user.image("remove", image["id"][:8])["removed"] == [
        {"id": image["id"], "in_use": False}
    ]
    assert user.image("list")["images"] == [packages]
    assert list(user.images.iterdir()) == []


def test_a_running_sandbox_keeps_a_removed_image(user):
    policy = {"environment": {"image": str(roots.tarball(roots.busybox()))}}
    path = user.write(user.project / "policy.json", json.dumps(policy))
    script = "echo ready; read line; cat /etc/os-release"
    options = ("--tier", "process", "--policy", path)
    guest = user.start("exec", *options, "--", "sh", "-c", script, stdin=-1)
    assert guest.stdout.readline() == "ready\n"
    assert [one["in_use"] for one in user.image("remove", "--all")["removed"]] == [True]
    assert guest.communicate("\n")[0] == "ID=busybox\n"
    assert user.image("list")["images"] == list(user.images.iterdir()) == []


def test_a_policys_image_is_built_and_a_folder_needs_nothing(user):
    user.archive(ONE)
    policy = user.write(user.project / "policy.toml", 'environment.image = "./image.tar"')
    assert user("image", "build", "--policy", policy).stdout.startswith("Built ")
    assert user.build(roots.busybox()) == {"ok": True, "built": False, "image": None}


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("absent.tar", "No such file"),
        ("pipe", "Not a directory"),
        ("project", "neither an OCI layout nor a root"),
        ("", "your own files"),
        ("/", "your own files"),
    ],
)
def test_a_path_that_is_no_image_is_refused(user, path, reason):
    os.mkfifo(user.home / "pipe")
    (user.home / "bin").mkdir()
    assert reason in user.refuse(user.home / path)
