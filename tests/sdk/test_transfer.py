"""The host's side of moving files."""

import errno
import os

import pytest

import stockade


@pytest.fixture
def box():
    with stockade.Sandbox({"limits": {"disk": "8MiB"}}) as box:
        yield box


@pytest.mark.parametrize("size", [0, 1, 1 << 20, (2 << 20) + 1])
def test_sizes_around_a_chunk_come_back(box, size):
    data = os.urandom(size)
    box.files.write("a/b/c", data)
    assert box.files.read("/workspace/a/b/c") == data


def test_failures_are_the_usual_errors_with_the_path(box):
    box.files.write("folder/file", "é")
    with pytest.raises(FileNotFoundError) as caught:
        box.files.read("missing")
    assert caught.value.filename == "missing"
    with pytest.raises(IsADirectoryError):
        box.files.read("folder")
    with pytest.raises(NotADirectoryError):
        box.files.write("folder/file/below", "")
    with pytest.raises(OSError, match="big") as caught:
        box.files.write("big", bytes(9 << 20))
    assert caught.value.errno == errno.ENOSPC


def test_folders_go_up_and_come_down_without_their_links(box, tmp_path, caplog):
    (tmp_path / "in/empty").mkdir(parents=True)
    (tmp_path / "in/file").write_text("text")
    (tmp_path / "canary").write_text("private")
    (tmp_path / "in/link").symlink_to(tmp_path / "canary")
    box.files.upload(tmp_path / "in", "x/y")
    assert box.files.list("x/y") == ["empty", "file"]
    assert "link" in caplog.text
    box.files.download("x", tmp_path / "out")
    assert sorted(os.listdir(tmp_path / "out/y")) == ["empty", "file"]
    box.files.remove("x")
    assert box.files.list() == []


@pytest.mark.parametrize("name", ["file", "folder"])
def test_a_download_follows_no_link_on_the_host(box, tmp_path, name):
    box.files.write("out/file", "new")
    box.files.write("out/folder/file", "new")
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").write_text("canary")
    (tmp_path / "target").mkdir()
    (tmp_path / "target" / name).symlink_to(tmp_path / name)
    with pytest.raises(OSError, match=name):
        box.files.download("out", tmp_path / "target")
    assert ((tmp_path / "file").read_text(), os.listdir(tmp_path / "folder")) == ("canary", [])
    (tmp_path / "target" / name).unlink()
    box.files.download("out", tmp_path / "target")
    assert (tmp_path / "target/folder/file").read_text() == "new"


def test_a_failed_download_keeps_the_old_file(box, tmp_path):
    (tmp_path / "report").write_text("old")
    with pytest.raises(FileNotFoundError):
        box.files.download("missing", tmp_path / "report")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
