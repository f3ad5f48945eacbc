"""The standard library, imports, the environment, and what is absent."""

import time

import pytest


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("import decimal\nstr(decimal.Decimal('0.1') * 3)", "0.3"),
        ("import zlib\nzlib.decompress(zlib.compress(b'abc'))", b"abc"),
        ("import gzip\ngzip.decompress(gzip.compress(b'abc'))", b"abc"),
        ("import hashlib\nhashlib.sha256(b'abc').hexdigest()[:8]", "ba7816bf"),
        ("import csv\nlist(csv.reader(['a,\"b,c\"']))", [["a", "b,c"]]),
        ("import tomllib\ntomllib.loads('a = 1')", {"a": 1}),
        ("import xml.etree.ElementTree as E\nE.fromstring('<a b=\"c\"/>').get('b')", "c"),
        ("'日本'.encode('shift_jis')", b"\x93\xfa\x96{"),
        ("import math\nmath.log2(5e-324), round(math.log10(1e-310), 9)", (-1074.0, -310.0)),
        (
            "import os\nos.getcwd(), os.access(os.path.expanduser('~'), os.W_OK)",
            ("/workspace", True),
        ),
        ("import sys\nsys.argv, sys.path[0], '__file__' in globals()", ([""], "/workspace", False)),
        ("import tempfile\ntempfile.NamedTemporaryFile().name[:5]", "/tmp/"),
        ("import time\n0 <= time.process_time() < 30", True),
        ("import inspect\ndef f(): ...\ninspect.getsource(f)", "def f(): ...\n"),
        ("import traceback\nlen(traceback.format_stack()) > 0", True),
        ("import asyncio\nasyncio.run(asyncio.sleep(0, 1), debug=True)", 1),
        ("import logging\nlogging.makeLogRecord({}).relativeCreated < 20_000", True),
        ("import threading\nthreading.Event().wait(0.01)", False),
        (
            "import datetime, zoneinfo\n"
            "datetime.datetime(2024, 7, 1, tzinfo=zoneinfo.ZoneInfo('Asia/Tokyo')).isoformat()",
            "2024-07-01T00:00:00+09:00",
        ),
    ],
)
def test_the_standard_library_works_without_denials(box, code, value):
    result = box.run(code)
    assert (result.error, result.value, result.denials) == (None, value, [])


def test_acosh_refuses_a_negative_number(box):
    assert box.run("import math\nmath.acosh(-1e300)").error.type == "ValueError"


def test_sqlite_keeps_a_database_in_a_file(box):
    assert box.run(
        "import sqlite3\ndb = sqlite3.connect('a.db')\ndb.execute('create table t(a)')\n"
        "db.execute('insert into t values (7)')\ndb.commit()\ndb.close()"
    ).ok
    assert box.run("sqlite3.connect('a.db').execute('select a from t').fetchall()").value == [(7,)]


def test_unittest_finds_the_codes_tests(box):
    result = box.run(
        "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(1, 2)\n"
        "unittest.main()"
    )
    assert result.exit_code == 1
    assert "self.assertEqual(1, 2)" in result.stderr


def test_logging_works_in_later_runs(box):
    box.run("import logging\nlogging.basicConfig(format='%(message)s')")
    assert box.run("logging.warning('a')").stderr == "a\n"


def test_decimal_precision_set_beside_await_lasts(box):
    box.run("import asyncio, decimal\nawait asyncio.sleep(0)\ndecimal.getcontext().prec = 3")
    assert box.run("str(decimal.Decimal(1) / 3)").value == "0.333"


def test_modules_are_importable_as_soon_as_they_are_written(box):
    assert box.run("import first").error.type == "ModuleNotFoundError"
    box.files.write("first.py", "x = 1")
    result = box.run(
        "import first, os, pathlib\nos.mkdir('pack')\n"
        "for i in range(20):\n"
        "    pathlib.Path(f'pack/m{i}.py').write_text(f'x = {i}')\n"
        "    last = __import__(f'pack.m{i}', fromlist=['x'])\n"
        "first.x, last.x, list(pathlib.Path().rglob('__pycache__'))"
    )
    assert result.value == (1, 19, [])


def test_a_traceback_includes_the_users_modules(box):
    box.files.write("mine.py", "def f():\n    return 1 / 0\n")
    text = box.run("import mine\nmine.f()").error.traceback
    assert 'File "/workspace/mine.py", line 2' in text
    assert "return 1 / 0" in text


def test_packages_import_from_a_mount_and_from_an_archive(make_box, tmp_path):
    (tmp_path / "mounted.py").write_text("x = 1")
    box = make_box({"mounts": [{"host": str(tmp_path), "guest": "/packages"}]})
    result = box.run(
        "import sys, zipfile\n"
        "with zipfile.ZipFile('a.whl', 'w') as z:\n"
        "    z.writestr('zipped/__init__.py', '')\n    z.writestr('zipped/m.py', 'x = 2')\n"
        "sys.path += ['/packages', '/workspace/a.whl']\n"
        "import mounted, zipped.m\nmounted.x, zipped.m.x"
    )
    assert (result.value, result.denials) == ((1, 2), [])


def test_a_missing_package_says_how_to_get_it(box):
    error = box.run("import no_such_package").error
    assert error.type == "ModuleNotFoundError"
    assert "'no_such_package'" in error.message
    assert "`environment.packages`" in error.message
    assert "/workspace" in error.message
    assert box.run("import importlib.util as u\nu.find_spec('no_such_package') is None").value


@pytest.mark.parametrize(
    "code",
    [
        "try: import nothing\nexcept ImportError: raise ImportError('It is needed.')",
        "raise ImportError('Use pip to install it.')",
    ],
)
def test_so_does_a_missing_package_that_a_library_puts_in_its_own_words(box, code):
    error = box.run(code).error
    assert "`environment.packages`" in error.message


def test_files_named_like_standard_modules_do_not_break_the_runner(box):
    for name in ("json", "token", "traceback", "linecache", "asyncio"):
        box.files.write(f"{name}.py", "raise SystemExit('mine')")
    assert box.run("async def f(): return [1]\nawait f()").value == [1]
    assert "1 / 0" in box.run("1 / 0").error.traceback


@pytest.mark.parametrize("path", ["/etc/x", "/data/x"])
def test_a_refused_file_is_an_error_that_code_can_catch(make_box, tier, tmp_path, path):
    box = make_box({"mounts": [{"host": str(tmp_path), "guest": "/data"}]})
    # Elsewhere it is the kernel that refuses, and not the gate.
    caught = "Denied" if tier == "wasm" else "OSError"
    code = (
        f"import errno\ntry: open(path, 'w')\nexcept {caught} as e: return errno.errorcode[e.errno]"
    )
    assert box.run(code, inputs={"path": path}).value in ("EACCES", "EROFS")
    assert box.run(code, inputs={"path": "allowed"}).value is None


def test_variables_are_the_environment(make_box, tier):
    box = make_box({"environment": {"variables": {"COLOUR": "blé"}}})
    variables = box.run("import os\ndict(os.environ)").value
    assert variables["COLOUR"] == "blé"
    if tier == "wasm":
        assert variables == {"HOME": "/workspace", "COLOUR": "blé"}


@pytest.mark.parametrize("zone", ["Europe/Paris", "CET-1CEST,M3.5.0,M10.5.0/3"])
def test_the_policys_time_zone_applies(make_box, zone):
    box = make_box({"environment": {"variables": {"TZ": zone}}})
    box.run("import time\nfrom datetime import datetime, UTC\nsummer = 1719828000")
    for code, value in {
        "datetime.fromtimestamp(summer).astimezone().isoformat()": "2024-07-01T12:00:00+02:00",
        "datetime(2024, 1, 1).astimezone().isoformat()": "2024-01-01T00:00:00+01:00",
        "time.strftime('%H %Z %z', time.localtime(summer))": "12 CEST +0200",
        "time.mktime((2024, 7, 1, 12, 0, 0, 0, 0, -1)) - summer": 0,
        "[time.mktime((2024, 10, 27, 2, 30, 0, 0, 0, d)) % 86400 for d in (1, 0)]": [1800, 5400],
        "time.mktime((2024, 3, 31, 12, 0, 0, 0, 0, -1)) % 86400": 36000,
        "time.tzname, time.timezone, time.altzone": (("CET", "CEST"), -3600, -7200),
        "abs(datetime.now().astimezone() - datetime.now(UTC)).seconds": 0,
        "(datetime.now().hour - datetime.now(UTC).hour) % 24 in (1, 2, 3)": True,
    }.items():
        assert box.run(code).value == value, code


def test_the_clock_is_right_and_in_utc_by_default(box):
    now, name = box.run("import time\ntime.time(), time.strftime('%Z')").value
    assert abs(now - time.time()) < 30
    assert name == "UTC"


def test_an_unknown_time_zone_is_pointed_out(make_box):
    result = make_box({"environment": {"variables": {"TZ": "Europe/Pariss"}}}).run("1")
    assert result.value == 1
    assert "Europe/Pariss" in result.stderr


@pytest.mark.parametrize(
    "code",
    [
        "import random\nrandom.random()",
        "import statistics\nstatistics.NormalDist().samples(1)",
        "import uuid\nuuid.uuid4().hex",
        "import sqlite3\nsqlite3.connect(':memory:').execute('select random()').fetchone()",
        "import secrets\nsecrets.token_hex()",
        "import tempfile\ntempfile.mkdtemp()",
    ],
)
def test_sandboxes_do_not_share_random_numbers(make_box, code):
    assert make_box().run(code).value != make_box().run(code).value


def test_a_seed_lasts_from_run_to_run(box):
    box.run("import random\nrandom.seed(42)")
    assert box.run("random.random()").value == 0.6394267984578837


def test_thread_pools_do_their_work(box):
    result = box.run(
        "import asyncio\nfrom concurrent.futures import ThreadPoolExecutor, as_completed\n"
        "with ThreadPoolExecutor(4) as pool:\n"
        "    mapped = list(pool.map(abs, [-1, -2]))\n"
        "    [failed] = as_completed([pool.submit(int, 'x')])\n"
        "mapped, type(failed.exception()).__name__, asyncio.run(asyncio.to_thread(abs, -3))"
    )
    assert result.value == ([1, 2], "ValueError", 3)


@pytest.mark.tiers("wasm", reason="only WebAssembly lacks these")
@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import subprocess\nsubprocess.run(['true'])", "cannot start processes"),
        ("import os\nos.system('true')", "cannot start processes"),
        ("import asyncio\nawait asyncio.create_subprocess_shell('true')", "cannot start processes"),
        ("import multiprocessing\nmultiprocessing.Pool(2)", "cannot start processes"),
        ("import concurrent.futures as f\nf.ProcessPoolExecutor()", "cannot start processes"),
        ("import threading\nthreading.Thread(target=print).start()", "cannot start threads"),
        ("import socket\nsocket.socket()", "no sockets"),
        ("import ssl", "no sockets"),
        ("import ctypes", "lacks that standard module"),
    ],
)
def test_what_webassembly_lacks_fails_clearly(box, code, reason):
    result = box.run(code)
    assert result.status == "error"
    assert reason in result.error.message
