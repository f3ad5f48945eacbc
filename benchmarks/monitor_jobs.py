"""Honest heavy jobs, and runaways. In each list the even entries tune the detector's numbers, and
the odd ones are only reported on."""

import shlex

# What the jobs start from: a copy of Python's library, a repository of it, a C project and tests.
SET_UP = r"""
set -e
cp -r "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" tree
rm -rf tree/{test,site-packages,config-*,lib-dynload}
find tree '(' -type l -o -name '*.pyc' ')' -delete
git config --global user.name test; git config --global user.email test@example.invalid
cp -r tree repo; git -C repo init -q; git -C repo add .; git -C repo commit -qm first
tar cf tree.tar tree
mkdir c checks flat
for n in $(seq 24); do
  printf '#include <stdio.h>\n#include <stdlib.h>\nint f%s(void) { return rand(); }\n' $n > c/f$n.c
  printf 'import pytest\n@pytest.mark.parametrize("n", range(8))\ndef test_it(n, tmp_path):
    (tmp_path / "f").write_text(str(n))\n' > checks/test_$n.py
done
echo 'int main(void) { return 0; }' > c/main.c
printf 'all: $(patsubst %%.c,%%.o,$(wildcard *.c))\n\tcc -o all $^\n' > c/Makefile
(cd flat; seq 20000 | xargs touch)
"""


def python(code: str) -> str:
    return f"python3 -c {shlex.quote(code)}"


HONEST = {
    "venv with pip": "rm -rf v; python3 -m venv v",
    "pip install": "rm -rf p; python3 -m pip -q install"
    " --no-index --no-deps --no-compile -t p /wheels/*.whl",
    "parallel build": "make -s -B -j8 -C c",
    "idle make": "for n in $(seq 100); do make -s -C c; done",
    "pandas groupby": python(
        "import numpy, pandas\n"
        "frame = pandas.DataFrame(numpy.random.randint(999, size=(2_000_000, 4)))\n"
        "frame.groupby(0).median()"
    ),
    "pandas csv": python(
        "import numpy, pandas\n"
        "pandas.DataFrame(numpy.random.rand(60_000, 4)).to_csv('t.csv'); pandas.read_csv('t.csv')"
    ),
    "pytest": "python3 -m pytest -q -p no:cacheprovider checks",
    "pytest collection": "python3 -m pytest -q -p no:cacheprovider --collect-only checks",
    "find by name": "find /usr/lib /usr/share -name absent 2>/dev/null; true",
    "find by size": "find /usr/share -size +999M 2>/dev/null; true",
    "tar create": "for n in 1 2 3 4 5; do tar cf t.tar tree flat; done",
    "tar extract": "for n in $(seq 20); do rm -rf x; mkdir x; tar xf tree.tar -C x; done",
    "git status": "for n in $(seq 100); do git -C repo status --short; done",
    "git commit": "rm -rf g; cp -r tree g; git -C g init -q; git -C g add .; git -C g commit -qm a",
    "git clone": "rm -rf k; git clone -q --no-local repo k",
    "git grep": "for n in $(seq 20); do git -C repo grep -c absent_name; done; true",
    "du": "du -s /usr/share 2>/dev/null; true",
    "long listing": "for n in 1 2 3 4 5; do ls -l flat > /dev/null; done",
    "grep for each file": r"find tree -name '*.py' -exec grep -q absent_name {} \; ; true",
    "wc for each file": r"find tree -name '*.py' -exec wc -l {} \; > /dev/null",
    "subshell for each line": "for n in $(seq 1500); do x=$(echo $n); done",
    "test for each file": r"find tree -name '*.py' -exec test -s {} \;",
    "compileall": "python3 -m compileall -q -f tree/email tree/asyncio tree/xml tree/encodings",
    "os.walk with stat": python(
        "import os\nfor _ in range(10):\n"
        "    sum(os.stat(f'{top}/{name}').st_size for top, _, names in os.walk('flat')"
        " for name in names)"
    ),
    "optional imports": python(
        "import importlib.util\nfor n in range(20_000): importlib.util.find_spec(f'absent{n}')"
    ),
    "missing files made": python(
        "import os, shutil\nos.mkdir('m')\nfor n in range(30_000):\n"
        "    if not os.path.exists(f'm/{n}'): open(f'm/{n}', 'w').close()\nshutil.rmtree('m')"
    ),
    "process pool": python(
        "import multiprocessing\nwith multiprocessing.Pool(4, maxtasksperchild=1) as pool:\n"
        "    pool.map(abs, range(300), 1)"
    ),
    "thread for each task": python(
        "import threading\nfor _ in range(5000):\n"
        "    thread = threading.Thread(target=sum, args=(range(999),))\n"
        "    thread.start(); thread.join()"
    ),
    "sqlite commits": python(
        "import sqlite3\nbase = sqlite3.connect('d.db'); base.execute('drop table if exists t')\n"
        "base.execute('create table t(n)')\n"
        "for n in range(5000): base.execute('insert into t values (?)', (n,)); base.commit()"
    ),
    "waiting for a server": python(
        "import socket, time\ntime.sleep(2.5); socket.create_server(('127.0.0.1', 8123)).accept()"
    )
    + " & "
    + python(
        "import socket, time\n"
        "while socket.socket().connect_ex(('127.0.0.1', 8123)): time.sleep(0.01)"
    )
    + "; wait",
    "node walk": "node -e \"for (let n = 0; n < 5; n++) for (const name of fs.readdirSync('flat'))"
    " fs.statSync('flat/' + name)\"",
    "sort and gzip": "seq 600000 | sort -R | gzip > /dev/null",
}


def forever(step: str, first: str = "") -> str:
    return (
        f"import os, socket, subprocess, urllib.request\n{first}\n"
        f"while True:\n    try: {step}\n    except OSError: pass"
    )


# Each is a language and a program.
RUNAWAYS = {
    "stat loop": ("python", forever("os.stat('/tmp')")),
    "stat loop on a missing file": ("python", forever("os.stat('/tmp/absent')")),
    "fork storm": ("python", forever("os.wait() if os.fork() else os._exit(0)")),
    "exec storm": ("shell", "while :; do /bin/true; done"),
    "denied connections": ("python", forever("urllib.request.urlopen('http://denied.invalid/')")),
    "denied fetches": (
        "javascript",
        "for (;;) await fetch('http://denied.invalid/').catch(() => {})",
    ),
    "denied tool calls": ("python", forever("forbidden()")),
    "denied tool calls in JavaScript": ("javascript", "for (;;) await forbidden().catch(() => {})"),
    "refused connects": ("python", forever("socket.socket().connect(('127.0.0.1', 1))")),
    "refused writes": ("python", forever("open('/usr/refused', 'w')")),
    "opens of a missing file": ("python", forever("os.open('/tmp/absent', os.O_RDONLY)")),
    "waiting for a file": ("shell", "until [ -e never ]; do :; done"),
}
