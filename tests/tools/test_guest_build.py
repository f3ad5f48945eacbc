"""The parts of the guest build that both guests share."""

import hashlib
import io
import os
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import wasmtime

from tools.guests import cache, crates, runtime, snapshot
from tools.guests.__main__ import install
from tools.guests.errors import BuildError
from tools.guests.wasm_binary import WasmError

COUNTER = """(module
  (memory (export "memory") 1)
  (global (mut i32) (i32.const 1024)) {}
  (data (i32.const 1024) "\\05")
  (func (export "_initialize"))
  (func (export "stockade_init")
    (drop (memory.grow (i32.const 1)))
    (i32.store (i32.const 70000) (i32.add (i32.load (i32.const 1024)) (i32.const 1))))
  (func (export "read") (result i32) (i32.load (i32.const 70000))))"""


@pytest.fixture(autouse=True)
def private_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))


def archive(name):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        member = tarfile.TarInfo(name)
        member.size = 1
        tar.addfile(member, io.BytesIO(b"x"))
    return packed.getvalue()


def test_product_is_made_once_for_each_content(tmp_path):
    source, made = tmp_path / "source", []

    def build(_=None):
        return cache.cached("product", [source], lambda path: made.append(path.write_text("x")))

    source.write_text("a")
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(build, range(8)))) == len(made) == 1
    source.write_text("b")
    assert build().read_text() == "x"
    assert len(made) == 2


def test_failed_step_leaves_no_product():
    def fail(path):
        path.write_text("half")
        raise BuildError("broken")

    with pytest.raises(BuildError):
        cache.cached("product", [], fail)
    assert cache.cached("product", [], lambda path: path.write_text("all")).read_text() == "all"


def test_only_old_surplus_entries_are_pruned():
    products = [cache.cached("product", [str(i)], Path.touch) for i in range(5)]
    os.utime(products[0].parent, (0, 0))
    (products[0].parents[1] / ".scratch" / "left by a killed build").mkdir(parents=True)
    cache.cached("product", ["4"], Path.touch)
    assert [product.exists() for product in products] == [False, True, True, True, True]


def test_crate_must_match_its_pin(tmp_path):
    content = archive("demo-1.0/file")
    folder = tmp_path / "cargo/registry/cache/any"
    folder.mkdir(parents=True)
    (folder / "demo-1.0.crate").write_bytes(content)
    crate = crates.Crate("demo", "1.0", hashlib.sha256(content).hexdigest())
    assert (crates.fetch(crate) / "file").read_text() == "x"
    with pytest.raises(BuildError, match="pinned SHA-256"):
        crates.fetch(crate._replace(sha256="0" * 64))


def test_archive_cannot_write_outside_its_folder(tmp_path):
    with pytest.raises(BuildError, match="leads out"):
        crates.unpack_tar(archive("../outside"), tmp_path / "inside")
    assert not (tmp_path / "outside").exists()


def test_snapshot_starts_where_initialisation_ended(tmp_path):
    module = snapshot.snapshot(bytes(wasmtime.wat2wasm(COUNTER.format(""))), tmp_path)
    assert snapshot.Guest(module, tmp_path).call("read") == 6


def test_snapshot_refuses_state_that_it_would_lose(tmp_path):
    module = bytes(wasmtime.wat2wasm(COUNTER.format("(global (mut i32) (i32.const 0))")))
    with pytest.raises(WasmError, match="2 mutable globals"):
        snapshot.snapshot(module, tmp_path)


def test_incomplete_wasmtime_root_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("WASMTIME_ROOT", str(tmp_path))
    with pytest.raises(BuildError, match="has no include/wasmtime"):
        runtime.library()


def test_installing_replaces_only_changed_files_and_never_in_place(tmp_path):
    install({Path("a"): b"1"}, tmp_path)
    with (tmp_path / "a").open("rb") as mapped:
        install({Path("a"): b"1"}, tmp_path)
        assert (tmp_path / "a").stat().st_ino == os.fstat(mapped.fileno()).st_ino
        install({Path("a"): b"2"}, tmp_path)
        assert (mapped.read(), (tmp_path / "a").read_bytes()) == (b"1", b"2")
