"""The sandbox's own files: /workspace and /tmp, from the guest's side and from the host's."""

import contextlib
import errno
import hashlib
import os
import random
import threading

import pytest
from support import (
    assert_denied,
    assert_file_refused,
    descendants,
    own_namespaces,
    own_supervisor,
    read_log,
    run_script,
    warm_up,
)

EVERY_BYTE = bytes(range(256))


def test_host_and_guest_see_the_same_bytes(box, guest):
    data = random.Random(1).randbytes(3_000_001)
    box.files.write("in/data.bin", data)
    result = guest.run(
        box,
        "open('out.bin', 'wb').write(open('/workspace/in/data.bin', 'rb').read()[::-1])",
        "fs.writeFileSync('out.bin', fs.readFileSync('/workspace/in/data.bin').reverse())",
    )
    assert result.ok, str(result)
    assert box.files.read("/workspace/out.bin") == data[::-1]
    assert box.files.list(".") == ["in", "out.bin"]


@pytest.mark.parametrize("size", [0, 1, 2**20 - 1, 2**20, 2**20 + 1])
def test_files_round_trip_at_the_edges_of_a_chunk(box, size):
    data = random.Random(size).randbytes(size)
    box.files.write("f", b"longer than some")
    box.files.write("f", data)
    assert box.files.read("f") == data


def test_the_languages_share_files(box):
    assert box.run("open('/tmp/note', 'w').write('héllo')").ok
    assert box.run("fs.readFileSync('/tmp/note', 'utf8')", "javascript").value == "héllo"


def test_sandboxes_share_no_files_and_reset_clears_them(make_box):
    first, second = make_box(), make_box()
    # An interpreter that the host keeps under /tmp is shown there.
    fresh = ([], first.files.list("/tmp"))
    first.files.write("mine", "x")
    first.files.write("/tmp/mine", "x")
    assert (second.files.list("."), second.files.list("/tmp")) == fresh
    first.reset()
    assert (first.files.list("."), first.files.list("/tmp")) == fresh
    assert "mine" not in fresh[1]


def test_folders_are_uploaded_downloaded_and_removed(box, tmp_path):
    tree = {"a.txt": b"a", "deep/er/b c.bin": EVERY_BYTE, "naïve\nname": b""}
    for name, data in tree.items():
        (tmp_path / "up" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "up" / name).write_bytes(data)
    (tmp_path / "up/empty").mkdir()
    box.files.upload(tmp_path / "up", "project")
    box.files.download("project", tmp_path / "down")
    assert {name: (tmp_path / "down" / name).read_bytes() for name in tree} == tree
    assert (tmp_path / "down/empty").is_dir()
    box.files.remove("project")
    assert box.files.list(".") == []


@pytest.mark.tiers("linux", reason="WASM guests cannot make links or pipes")
def test_links_and_pipes_that_the_guest_made_never_reach_the_host(box, tmp_path):
    (tmp_path / "canary").write_text("canary")
    script = 'mkdir d; cd d; echo own > file; mkfifo pipe; ln -s "$canary" link; ln -s / root'
    assert box.run(script, "shell", inputs={"canary": str(tmp_path / "canary")}).ok
    box.files.download("d", tmp_path / "copy")
    assert [(path.name, path.read_text()) for path in (tmp_path / "copy").iterdir()] == [
        ("file", "own\n")
    ]
    for name in ("link", "pipe"):
        with pytest.raises(OSError, match=name):
            box.files.read(f"d/{name}")
        with pytest.raises(OSError, match=name):
            box.files.write(f"d/{name}", "changed")
    box.files.remove("d")
    assert (box.files.list(), (tmp_path / "canary").read_text()) == ([], "canary")


def test_the_host_gets_ordinary_errors(box):
    box.files.write("folder/file", "x")
    with pytest.raises(FileNotFoundError, match="missing"):
        box.files.read("missing")
    with pytest.raises(IsADirectoryError):
        box.files.read("folder")
    with pytest.raises(NotADirectoryError):
        box.files.list("folder/file")
    with pytest.raises(PermissionError):
        box.files.write("/elsewhere", "x")


def test_files_move_while_a_run_is_under_way(make_box):
    started, written = threading.Event(), threading.Event()

    def wait():
        started.set()
        return written.wait(10)

    box = make_box(tools=[wait])
    run = threading.Thread(target=box.run, args=("wait(); seen = open('late').read()",))
    run.start()
    assert started.wait(10)
    box.files.write("late", "in time")
    written.set()
    run.join()
    assert box.run("seen").value == "in time"


def test_a_result_lists_the_files_that_its_run_changed(make_box, guest, tmp_path):
    box = make_box({"audit": {"path": str(tmp_path / "log")}})
    for name in ("read", "edited", "removed"):
        box.files.write(name, "1")
    result = guest.run(
        box,
        """
        import os
        for name in ('edited', '/tmp/new', 'brief'):
            with open(name, 'a') as file:
                file.write(open('read').read())
        os.remove('brief'); os.remove('removed')
        """,
        """
        for (const name of ['edited', '/tmp/new', 'brief']) {
          fs.appendFileSync(name, fs.readFileSync('read'));
        }
        fs.unlinkSync('brief'); fs.unlinkSync('removed');
        """,
    )
    assert sorted(result.files) == ["/tmp/new", "/workspace/edited"], str(result)
    assert not guest.run(box, "1").files
    logged = [r for r in read_log(tmp_path / "log") if r["event"] == "file" and r["run"]]
    assert sorted((r["action"], r["path"]) for r in logged) == [
        ("remove", "/workspace/removed"),
        ("write", "/tmp/new"),
        ("write", "/workspace/edited"),
    ]


GATE_SEES_FILES = pytest.mark.tiers(
    "wasm", reason="on Linux the kernel refuses files, not the gate"
)


def test_nothing_outside_its_own_folders_can_be_read_or_written(box, guest, tmp_path):
    (tmp_path / "canary").write_text("canary")
    read = ("open(path).read()", "fs.readFileSync(path, 'utf8')")
    write = ("open(path, 'w').close()", "fs.writeFileSync(path, '')")
    for code in (write, read):
        assert guest.run(box, *code, inputs={"path": "allowed"}).ok
    assert not guest.run(box, *read, inputs={"path": str(tmp_path / "canary")}).ok
    assert_file_refused(guest.run(box, *read, inputs={"path": "/etc/shadow"}), "mounts", "ENOENT")
    assert_file_refused(guest.run(box, *write, inputs={"path": "/out.txt"}), "mounts", "EROFS")


@GATE_SEES_FILES
def test_a_host_file_is_denied_in_the_result_and_the_log(make_box, guest, tmp_path):
    canary = f"/outside{tmp_path}/canary"
    box = make_box({"audit": {"path": str(tmp_path / "log")}})
    box.files.write("allowed", "x")
    read = ("open(path).read()", "fs.readFileSync(path, 'utf8')")
    assert guest.value(box, *read, inputs={"path": "allowed"}) == "x"

    result = guest.run(box, *read, inputs={"path": f"..{canary}"})
    assert_denied(result, "mounts")
    (denial,) = result.denials
    assert (denial.kind, denial.target) == ("file", canary)
    assert "/workspace" in denial.message
    (record,) = [r for r in read_log(tmp_path / "log") if r["event"] == "denied"]
    assert (record["target"], record["rule"]) == (canary, "mounts")


def test_the_hosts_temporary_folder_is_not_the_guests(box, guest, tmp_path):
    (tmp_path / "canary").write_text("canary")
    exists = ("import os; os.path.exists(path)", "fs.existsSync(path)")
    result = guest.run(box, *exists, inputs={"path": str(tmp_path / "canary")})
    assert (result.value, len(result.denials)) == (False, 0)
    assert guest.value(box, *exists, inputs={"path": "/tmp"}) is True


@GATE_SEES_FILES
def test_a_caught_denial_is_still_reported(box, guest):
    result = guest.run(
        box,
        "try: open('/out.txt', 'w')\nexcept PermissionError: print('caught')",
        "try { fs.writeFileSync('/out.txt', ''); } catch { console.log('caught'); }",
    )
    assert (result.status, result.stdout) == ("ok", "caught\n")
    assert [denial.target for denial in result.denials] == ["/out.txt"]


def test_the_standard_library_cannot_be_changed(box):
    path = "/usr/share/zoneinfo/UTC"
    assert box.run(f"open({path!r}, 'rb').read(4)").value == b"TZif"
    assert_file_refused(box.run(f"open({path!r}, 'ab')"), "mounts", "EROFS", "EACCES")


@pytest.mark.tiers("docker", reason="only there is each folder a file system of its own")
def test_the_disk_limit_covers_the_sum_of_the_folders(make_box):
    box = make_box({"limits": {"disk": "4MiB"}})
    assert box.run("head -c 3M /dev/zero >first; sleep 0.5", "shell").ok
    result = box.run("head -c 3M /dev/zero >/tmp/second; sleep 20", "shell")
    assert result.status == "limit", str(result)
    assert "limits.disk" in result.error.message
    assert box.run("rm first; head -c 3M /dev/zero >/tmp/second; sleep 0.5", "shell").ok


@pytest.mark.tiers("wasm", "process", "gvisor", "microvm", reason="on docker the sum is polled")
def test_the_disk_limit_covers_both_folders_and_space_comes_back(make_box, guest):
    box = make_box({"limits": {"disk": "4MiB"}})
    write = (
        "with open(path, 'wb') as file: file.write(bytes(3 << 20))",
        "fs.writeFileSync(path, new Uint8Array(3 << 20))",
    )
    assert guest.run(box, *write, inputs={"path": "first"}).ok
    result = guest.run(box, *write, inputs={"path": "/tmp/second"})
    assert result.status == "limit", str(result)
    with pytest.raises(OSError, match="No space") as raised:
        box.files.write("third", bytes(2 << 20))
    assert raised.value.errno == errno.ENOSPC
    box.files.remove("first")
    assert guest.run(box, *write, inputs={"path": "/tmp/second"}).ok


def test_empty_files_count_against_the_disk_limit(make_box, guest):
    result = guest.run(
        make_box({"limits": {"disk": "1MiB"}}),
        "for i in range(100_000): open(str(i), 'w').close()",
        "for (let i = 0; i < 100000; i++) fs.writeFileSync(String(i), '');",
    )
    assert result.status == "limit", str(result)


def test_an_open_file_lasts_between_runs_and_through_a_time_out(box):
    warm_up(box)
    assert box.run("log = open('log', 'w', buffering=1)").ok
    assert box.run("log.write('one\\n')\nwhile True: pass", timeout=0.2).status == "timeout"
    assert box.run("log.write('two\\n')").ok
    assert box.files.read("log") == b"one\ntwo\n"


def test_closing_the_standard_descriptors_harms_no_later_run(box, tier):
    assert box.run("import os\nfor fd in range(3): os.close(fd)").ok
    assert box.run("print(1)").stdout == "1\n"
    # On Linux this one is the interpreter's channel, without which it has to be restarted.
    assert box.run("os.close(3)").state_lost == (tier != "wasm")
    result = box.run("open('f', 'w').write(input()); print(open('f').read())", stdin="still here")
    assert result.stdout == "still here\n", str(result)


def test_the_standard_streams_have_paths(box, guest):
    result = guest.run(
        box,
        "with open('/dev/stderr', 'w') as file: file.write(open('/dev/stdin').read())",
        "fs.writeFileSync('/dev/stderr', fs.readFileSync('/dev/stdin'))",
        stdin="echo",
    )
    assert (result.status, result.stderr) == ("ok", "echo")


PYTHON_FILE_WORK = {
    "shutil": """
        import os, shutil
        os.makedirs('a/b')
        for i in range(500):
            with open(f'a/b/{i}.txt', 'w') as file:
                file.write(str(i))
        shutil.copytree('a', 'c')
        shutil.move('c', '/tmp/moved')
        shutil.rmtree('a')
        assert sum(len(names) for _, _, names in os.walk('/tmp/moved')) == 500
        shutil.move('/tmp/moved/b/7.txt', 'kept')
        assert os.listdir('.') == ['kept'] and open('kept').read() == '7'
        """,
    "tempfile": """
        import os, tempfile
        before = os.listdir('/tmp')
        with tempfile.TemporaryDirectory(dir='.') as d, tempfile.TemporaryFile(dir=d) as f:
            f.write(b'abc'); f.seek(1)
            assert f.read() == b'bc'
        with tempfile.NamedTemporaryFile() as f:
            assert f.name.startswith('/tmp/') and os.path.exists(f.name)
        assert (os.listdir('.'), os.listdir('/tmp')) == ([], before)
        """,
    "pathlib": """
        import os, pathlib
        file = pathlib.Path('x/y/z.txt')
        file.parent.mkdir(parents=True); file.touch(); file.touch(); file.write_text('z')
        assert list(pathlib.Path().rglob('*.txt')) == [file]
        assert file.resolve() == pathlib.Path('/workspace/x/y/z.txt')
        os.utime(file, (1e9, 1e9))
        assert file.replace('w').stat().st_mtime == 1e9
        assert not os.path.samefile('x', 'x/y')
        """,
    "archives": """
        import os, shutil
        os.mkdir('d')
        with open('d/f', 'w') as file:
            file.write('f' * 100_000)
        for kind in ('zip', 'gztar'):
            shutil.unpack_archive(shutil.make_archive('packed', kind, 'd'), kind)
            assert open(f'{kind}/f').read() == 'f' * 100_000
        """,
    "sqlite": """
        import os, sqlite3
        db = sqlite3.connect('data.db')
        with db:
            db.execute('create table t(x)')
            db.executemany('insert into t values (?)', [(i,) for i in range(20_000)])
        db.execute('delete from t'); db.rollback(); db.close()
        db = sqlite3.connect('data.db')
        assert db.execute('select count(*) from t').fetchone() == (20_000,)
        db.close()
        assert os.listdir('.') == ['data.db']
        """,
    "import": """
        import os
        with open('helper.py', 'w') as file:
            file.write('ANSWER = 42')
        import helper
        assert helper.ANSWER == 42 and os.listdir('.') == ['helper.py']
        """,
}


@pytest.mark.parametrize("mounted", [False, True], ids=["own", "mounted"])
@pytest.mark.parametrize("work", PYTHON_FILE_WORK)
def test_pythons_file_modules_work(make_box, tmp_path, work, mounted):
    mounts = [{"host": str(tmp_path), "guest": "/workspace", "write": True}] if mounted else []
    result = make_box({"mounts": mounts}).run(PYTHON_FILE_WORK[work])
    assert result.ok, str(result)
    assert not result.denials


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_a_gigabyte_round_trips_in_bounded_memory(tier, tmp_path, slowdown):
    block = random.Random(1).randbytes(1_000_000)
    sent = hashlib.sha256()
    with open(tmp_path / "big", "wb") as file:
        for index in range(1000):
            piece = block[index:] + block[:index]
            file.write(piece)
            sent.update(piece)

    # An owner of its own, so that the peaks are this transfer's.
    peaks = run_script(
        """
        import os, sys
        sys.path.insert(0, sys.argv[3])
        import stockade
        from support import descendants, memory_of, own_supervisor

        with stockade.Sandbox({"limits": {"disk": "1100MB"}}, tier=sys.argv[1]) as box:
            box.files.upload(sys.argv[2], "big")
            os.remove(sys.argv[2])
            assert box.run("import os; os.path.getsize('big')").value == 10**9
            box.files.download("big", sys.argv[2])
            behind = sum(memory_of(pid, "VmHWM") for pid in descendants(own_supervisor()))
            print(memory_of(os.getpid(), "VmHWM"), memory_of(own_supervisor(), "VmHWM"), behind)
        """,
        tier,
        tmp_path / "big",
        os.path.dirname(__file__),
        timeout=100 * slowdown,
    )
    owner, supervisor, behind_the_wall = map(int, peaks.split())
    assert max(owner, supervisor) < 100e6
    assert behind_the_wall < 1200e6

    received = hashlib.sha256()
    with open(tmp_path / "big", "rb") as file:
        while piece := file.read(1 << 20):
            received.update(piece)
    (tmp_path / "big").unlink()
    assert received.digest() == sent.digest()


def test_code_and_files_never_travel_in_command_arguments(box, guest):
    marker = os.urandom(8).hex()
    box.files.write(marker, marker)
    assert guest.value(box, f"'{marker}' + given", inputs={"given": marker}) == marker * 2
    for pid in (own_supervisor(), *descendants(own_supervisor())):
        # A spare may be ending.
        with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
            assert marker.encode() not in file.read()


def test_transfer_works_for_a_caller_in_a_container(tier, tmp_path):
    # The caller's files exist only in its own mount namespace, as in a container.
    printed = run_script(
        """
        import pathlib, subprocess, sys
        import stockade

        folder = pathlib.Path(sys.argv[2])
        subprocess.run(["mount", "-t", "tmpfs", "none", folder], check=True)
        (folder / "in").write_text("private")
        policy = {"mounts": [{"host": str(folder), "guest": "/data"}]}
        with stockade.Sandbox(policy, tier=sys.argv[1]) as box:
            box.files.upload(folder / "in", "in")
            box.run("open('out', 'w').write(open('in').read() + open('/data/in').read())")
            box.files.download("out", folder / "out")
        print((folder / "out").read_text())
        """,
        tier,
        tmp_path,
        prefix=own_namespaces("--mount"),
    )
    assert printed == "privateprivate\n"
    assert os.listdir(tmp_path) == []
