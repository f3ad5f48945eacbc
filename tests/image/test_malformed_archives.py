"""Whatever an archive says, nothing outside its folder is read, written or removed."""

import gzip
import json
import lzma
import tarfile
import zlib

import pytest

from tests.image.support import contents, docker_save, entry, folder, hard_link, link, tar
from tests.runtimes import roots


@pytest.fixture
def outside(user):
    """A folder of canaries. It is within the cache's reach by `..`, as HOME/outside."""

    def state():
        facts = {path: path.lstat() for path in [place, *place.rglob("*")]}
        return contents(place), {
            path: (one.st_ctime_ns, one.st_nlink) for path, one in facts.items()
        }

    place = user.home / "outside"
    user.write(place / "canary")
    user.write(place / "inner/canary")
    before = state()
    yield place
    assert state() == before
    assert {path.name for path in user.home.iterdir()} <= {".cache", "outside", "project"}


@pytest.fixture(params=["absolute", "relative"])
def way_out(request, outside):
    """What leads there from an image's root, on the host."""
    return outside if request.param == "absolute" else "../../../../../outside"


@pytest.fixture(params=["tarball", "one layer", "a layer each"])
def pack(request, user):
    def pack(*entries):
        if request.param == "tarball":
            return user.archive(tar(*entries))
        return user.layers(
            *([tar(*entries)] if request.param == "one layer" else map(tar, entries))
        )

    return pack


def test_the_relative_way_out_is_a_real_one(user, outside):
    root = user.unpack(user.archive(tar(link("out", "../../../../../outside"))))
    assert (root / "out").resolve() == outside


@pytest.mark.parametrize("name", ["../../../../../outside/canary", "a/../../new", "..", "a/.."])
def test_a_name_with_two_dots_is_refused(user, outside, pack, name):
    assert f'at {name}: a name holds ".."' in user.refuse(pack(entry(name, b"changed")))


def test_an_absolute_name_starts_at_the_images_root(user, outside, pack):
    root = user.unpack(pack(entry(f"{outside}/canary", b"changed")))
    assert (root / outside.relative_to("/") / "canary").read_bytes() == b"changed"


def test_writing_through_a_link_stays_inside(user, way_out, pack):
    entries = [entry("out/canary", b"changed"), folder("out/inner"), link("out/link", "x")]
    found = contents(user.unpack(pack(link("out", way_out), *entries)))
    assert found[str(way_out).lstrip("./") + "/canary"] == b"changed"


def test_a_link_is_replaced_and_not_written_to(user, way_out, pack):
    links = [link("a", f"{way_out}/canary"), link("b", way_out)]
    root = user.unpack(pack(*links, entry("a", b"own"), folder("b"), entry("b/canary", b"own")))
    assert contents(root) == {"a": b"own", "b": None, "b/canary": b"own"}


def test_a_folder_that_becomes_a_link_is_not_followed(user, way_out, pack):
    entries = [entry("a/first"), link("a", way_out), entry("a/canary", b"changed")]
    assert b"changed" in contents(user.unpack(pack(*entries))).values()


def test_replacing_a_folder_does_not_follow_its_links(user, outside, pack):
    root = user.unpack(pack(link("a/out", outside), entry("a", b"file")))
    assert contents(root) == {"a": b"file"}


def test_a_hard_link_to_the_outside_is_refused(user, way_out, pack):
    reason = user.refuse(pack(hard_link("a", f"{way_out}/canary")))
    assert "hard link to no file of the image" in reason or 'holds ".."' in reason
    reason = user.refuse(pack(link("out", way_out), hard_link("a", "out/canary")))
    assert "hard link to no file of the image" in reason


def test_a_hard_link_to_a_link_is_only_a_link(user, outside, pack):
    root = user.unpack(pack(link("a", outside / "canary"), hard_link("b", "a")))
    assert contents(root) == dict.fromkeys("ab", str(outside / "canary"))


@pytest.mark.parametrize("name", [".wh...", "a/.wh...", ".wh..", "a/.wh."])
def test_a_whiteout_of_a_folder_above_is_refused(user, outside, name):
    assert "whiteout of no file" in user.refuse(user.layers(tar(entry("a/b")), tar(entry(name))))


@pytest.mark.parametrize("name", ["out/.wh.canary", "out/.wh..wh..opq", ".wh.out", ".wh..wh..opq"])
def test_a_whiteout_does_not_follow_a_link_out(user, way_out, name):
    user.unpack(user.layers(tar(link("out", way_out)), tar(entry(name))))


def test_an_opaque_folder_does_not_follow_its_own_layers_link(user, way_out):
    root = user.unpack(user.layers(tar(link("out", way_out), entry(".wh..wh..opq"))))
    assert contents(root) == {"out": str(way_out)}


def test_removing_an_image_does_not_follow_its_links(user, way_out):
    user.unpack(user.archive(tar(link("out", way_out))))
    user.image("remove", "--all")
    assert list(user.images.iterdir()) == []


@pytest.mark.parametrize("by", ["name", "link"])
def test_a_layer_is_not_read_from_the_host(user, by):
    layer = user.archive(tar(entry("private")), "private.tar")
    files = docker_save([layer.read_bytes()])
    del files["0/layer.tar"]
    if by == "name":
        name = json.dumps(str(layer)).encode()
        files["manifest.json"] = files["manifest.json"].replace(b'"0/layer.tar"', name)
    entries = [entry(name, data) for name, data in files.items()]
    assert "is missing" in user.refuse(user.archive(tar(*entries, link("0/layer.tar", layer))))


def test_a_digest_is_no_path(user):
    files = roots.add_index({}, [{"digest": "sha256:../../index.json"}])
    assert "is no SHA-256 digest" in user.refuse(user.archive(files))


@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        ([link("a", "b"), link("b", "a"), entry("a/file")], "lead nowhere"),
        ([entry("a"), entry("a/file")], "a file is on its way"),
        ([link(".", "elsewhere")], "it is no folder"),
        ([entry("n" * 256)], "more than 255 bytes"),
        ([entry("a/" * 128 + "file")], "more than 128 folders deep"),
        ([link("a", "b/" * 100), entry("a/" * 30 + "file")], "more than 128 folders deep"),
        ([folder("a"), hard_link("b", "a")], "hard link to no file"),
    ],
)
def test_what_cannot_be_made_is_refused(user, entries, reason):
    assert reason in user.refuse(user.archive(tar(*entries)))


def test_the_deepest_name_is_allowed(user):
    name = "a/" * 127 + "file"
    assert (user.unpack(user.archive(tar(entry(name)))) / name).is_file()


def test_a_file_that_is_too_large_is_refused_before_it_is_written(user):
    member = tarfile.TarInfo("huge")
    member.size = (64 << 30) + 1
    assert "larger than 64GiB" in user.refuse(user.archive(member.tobuf() + bytes(4096)))


@pytest.mark.slow
def test_too_many_entries_are_refused(user):
    many = gzip.compress(folder(".")[0].tobuf() * 10_000)
    assert "more than 2000000 entries" in user.refuse(user.archive(many * 201))


def test_a_folder_that_would_take_too_many_mounts_is_refused(user):
    def outcome(place):
        image = user.archive(tar(*(entry(f"{place}/{number}") for number in range(4001))))
        return user.guest("1", "javascript", image=image)

    assert outcome("usr")["status"] == "ok"
    assert "/etc has too many entries" in outcome("etc")["error"]["message"]


@pytest.mark.parametrize(("code", "allowed"), [(28, True), (38, False)], ids=["64MiB", "2GiB"])
def test_the_memory_that_an_archive_asks_for_is_bounded(user, code, allowed):
    data = bytearray(lzma.compress(tar(entry("file"))))
    data[16] = code  # The size of the dictionary, in the first block's header.
    data[20:24] = zlib.crc32(data[12:20]).to_bytes(4, "little")
    archive = user.archive(bytes(data))
    assert user.build(archive)["built"] if allowed else "memory" in user.refuse(archive)


def test_a_name_cannot_drive_the_terminal(user):
    assert "\x1b" not in user.refuse(user.archive(tar(entry("\x1b[2J/../a"))))
