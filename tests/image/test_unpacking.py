"""What the formats unpack to."""

import bz2
import gzip
import json
import lzma
import os
import stat
import subprocess
import tarfile

import pytest

from tests.image.support import contents, docker_save, entry, folder, hard_link, link, tar
from tests.runtimes import roots

LOWER = tar(folder("etc"), entry("etc/kept", b"lower"), entry("etc/changed", b"lower"))
UPPER = tar(entry("etc/changed", b"upper"))
BOTH = {"etc": None, "etc/kept": b"lower", "etc/changed": b"upper"}


def zstd(data):
    return subprocess.check_output(["zstd", "-c"], input=data)


COMPRESSORS = [bytes, gzip.compress, lzma.compress, zstd]


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_a_tarball_is_the_root(user, compress):
    root = user.unpack(user.archive(compress(tar(folder("./"), entry("./a/b", b"text")))))
    assert contents(root) == {"a": None, "a/b": b"text"}


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_an_oci_archives_layers_are_applied_in_order(user, compress):
    assert contents(user.unpack(user.layers(LOWER, UPPER, compress=compress))) == BOTH


def test_an_oci_layout_is_unpacked_like_its_archive(user):
    for name, data in roots.oci_layout([LOWER, UPPER]).items():
        user.write(user.project / "layout" / name).write_bytes(data)
    assert contents(user.unpack("./layout")) == BOTH


def test_what_docker_saved_may_be_compressed_and_may_repeat_a_layer(user):
    files = docker_save([UPPER, LOWER, UPPER])
    del files["2/layer.tar"]
    entries = [entry(name, data) for name, data in files.items()]
    saved = gzip.compress(tar(*entries, link("2/layer.tar", "../0/layer.tar")))
    assert contents(user.unpack(user.archive(saved))) == BOTH


def test_a_root_may_have_a_manifest_of_its_own(user):
    root = user.unpack(user.archive({"manifest.json": b'{"name": "app"}', ".wh.a": b""}))
    assert sorted(contents(root)) == [".wh.a", "manifest.json"]


def test_this_machines_image_is_chosen_from_an_index(user):
    files, manifests = {}, []
    for architecture, variant in [("arm64", "v8"), ("amd64", "v3"), ("amd64", None)]:
        layer = tar(entry("for", f"{architecture} {variant}".encode()))
        platform = {"os": "linux", "architecture": architecture, "variant": variant}
        manifest = roots.add_manifest(files, [layer], architecture=architecture)
        manifests.append({**manifest, "platform": platform})
    absent = {"digest": roots.digest(b""), "platform": {"os": "unknown", "architecture": "unknown"}}
    inner = json.dumps({"manifests": [*manifests, absent]}).encode()
    roots.add_index(files, [roots.add_blob(files, inner, "index.v1+json")] * 2)
    assert contents(user.unpack(user.archive(files))) == {"for": b"amd64 None"}


def test_an_image_for_another_machine_is_refused(user):
    reason = user.refuse(user.layers(LOWER, architecture="arm64"))
    assert "no image for linux/amd64, only for linux/arm64" in reason


def test_an_archive_of_several_images_is_refused(user):
    files = {}
    roots.add_index(files, [roots.add_manifest(files, [layer]) for layer in (LOWER, UPPER)])
    assert "holds 2 images" in user.refuse(user.archive(files))


def test_a_whiteout_removes_what_lower_layers_have(user):
    lower = tar(entry("file"), entry("tree/deep/file"), entry("kept"), link("link", "kept"))
    names = (".wh.file", ".wh.tree", ".wh.link", ".wh.absent", "own", ".wh.own")
    upper = tar(*map(entry, names))
    assert sorted(contents(user.unpack(user.layers(lower, upper)))) == ["kept", "own"]


@pytest.mark.parametrize("position", [0, 1, 2])
def test_an_opaque_folder_keeps_only_its_own_layers_entries(user, position):
    lower = tar(entry("a/old"), entry("a/inner/old"), entry("b/old"))
    upper = [entry("a/new"), entry("a/inner/new")]
    upper.insert(position, entry("a/.wh..wh..opq"))
    found = contents(user.unpack(user.layers(lower, tar(*upper))))
    assert sorted(found) == ["a", "a/inner", "a/inner/new", "a/new", "b", "b/old"]


def test_an_entry_replaces_one_of_another_kind(user):
    lower = tar(entry("a/inner"), entry("b", b"file"), link("c", "b"), entry("d/kept"))
    upper = tar(entry("a", b"file"), folder("b"), entry("c", b"own"), folder("d"))
    expected = {"a": b"file", "b": None, "c": b"own", "d": None, "d/kept": b""}
    assert contents(user.unpack(user.layers(lower, upper))) == expected


@pytest.mark.parametrize("target", ["usr/lib", "/usr/lib"])
def test_a_layer_writes_and_removes_through_a_link_to_a_folder(user, target):
    lower = tar(entry("usr/lib/old"), link("lib", target))
    upper = tar(entry("lib/new"), entry("lib/.wh.old"))
    expected = {"usr": None, "usr/lib": None, "usr/lib/new": b"", "lib": target}
    assert contents(user.unpack(user.layers(lower, upper))) == expected


def test_hard_links_share_a_file_until_a_layer_replaces_one(user):
    lower = tar(entry("a", b"old"), hard_link("b", "./a"), hard_link("a", "a"))
    root = user.unpack(user.layers(lower, tar(hard_link("c", "b"), entry("a", b"new"))))
    assert contents(root) == {"a": b"new", "b": b"old", "c": b"old"}
    assert (root / "b").samefile(root / "c")


def test_only_content_times_and_the_right_to_execute_are_kept(user):
    archive = tar(
        folder("closed", mode=0),
        entry("closed/secret", b"text", mode=0, uid=12, gid=34, mtime=1_000_000_000),
        entry("powerful", mode=0o6700),
        entry("shared", mode=0o666),
        entry("device", type=tarfile.CHRTYPE, devmajor=1, devminor=3),
        hard_link("same-device", "device"),
        entry("pipe", type=tarfile.FIFOTYPE),
    )
    assert user.start("image", "build", "--image", user.archive(archive), umask=0o077).wait() == 0
    root = user.unpack("./image.tar")
    found = {name: (root / name).stat() for name in [".", *contents(root)]}
    assert {name: stat.filemode(status.st_mode) for name, status in found.items()} == {
        ".": "drwxr-xr-x",
        "closed": "drwxr-xr-x",
        "closed/secret": "-rw-r--r--",
        "powerful": "-rwxr-xr-x",
        "shared": "-rw-r--r--",
    }
    secret = found["closed/secret"]
    assert (secret.st_uid, secret.st_mtime) == (os.geteuid(), 1_000_000_000)
    assert stat.S_IMODE(root.parent.stat().st_mode) == 0o700  # An image may be private.


def test_names_keep_their_bytes(user):
    names = ["Főtanúsítvány.crt", "e\u0301", "latin-\udce9", "long" * 60, "line\nbreak"]
    entries = [*map(entry, names), link("link", names[0]), hard_link("hard", names[0])]
    found = contents(user.unpack(user.archive(tar(*entries))))
    assert found == {**dict.fromkeys([*names, "hard"], b""), "link": names[0]}


def test_a_sparse_file_keeps_its_holes(user):
    with open(user.project / "sparse", "wb") as file:
        file.seek(1 << 20)
        file.write(b"middle")
        file.truncate(64 << 20)
    subprocess.run(["tar", "-cSf", "image.tar", "sparse"], cwd=user.project, check=True)
    copy = user.unpack("./image.tar") / "sparse"
    assert copy.read_bytes() == (user.project / "sparse").read_bytes()
    assert copy.stat().st_blocks < 2048


@pytest.mark.parametrize(
    "data",
    [b"", b"text\n" * 200, bz2.compress(LOWER), LOWER[:1030], gzip.compress(LOWER)[:-30]],
    ids=["empty", "text", "bzip2", "cut", "cut-gzip"],
)
def test_what_is_no_whole_tarball_is_refused(user, data):
    assert "damaged or incomplete" in user.refuse(user.archive(data))


@pytest.mark.parametrize("layout", [roots.oci_layout, docker_save])
def test_every_part_must_be_there_and_match_its_digest(user, layout):
    files = layout([LOWER])
    for name in files.keys() - {"index.json", "manifest.json", "oci-layout"}:
        if files[name].startswith(b"{"):
            other = files[name] + b" "
        else:  # For an OCI layer, even the same content packed otherwise is refused.
            other = UPPER if layout is docker_save else LOWER
        assert f"{name} does not match its digest" in user.refuse(
            user.archive({**files, name: other})
        )
        rest = {key: data for key, data in files.items() if key != name}
        assert f"{name} is missing" in user.refuse(user.archive(rest))
    assert user.build(user.archive(files))["built"]


def test_other_layers_cannot_pass_for_an_images(user):
    """Or they would be cached under its id."""
    files = {}
    manifest = {
        "config": roots.add_blob(files, roots.configuration([LOWER]), "config.v1+json"),
        "layers": [roots.add_blob(files, UPPER, "layer.v1.tar")],
    }
    roots.add_index(files, [roots.add_blob(files, json.dumps(manifest).encode(), "manifest")])
    assert "does not match its digest" in user.refuse(user.archive(files))
