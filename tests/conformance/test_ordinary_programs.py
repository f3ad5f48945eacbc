"""Protection does not break ordinary programs. All run under the default policy, unless stated."""

import os

import pytest

pytestmark = pytest.mark.tiers("linux", reason="these are Linux programs")


def shell(box, script, needs=()):
    """The guest sees the host's programs, so a host that lacks one cannot test it."""
    for program in needs:
        if not box.run(f"command -v {program}", "shell").ok:
            if os.environ.get("CI"):
                pytest.fail(f"the guest has no {program}")
            pytest.skip(f"the guest has no {program}")
    result = box.run(f"(set -e\n{script}\n)", "shell", timeout=100)
    assert (result.status, result.denials) == ("ok", []), str(result)
    return result.stdout


def value(box, code):
    result = box.run(code, timeout=100)
    assert (result.status, result.stderr, result.denials) == ("ok", "", []), str(result)
    return result.value


def test_pandas(box):
    code = """
        import pandas as pd
        pd.DataFrame({"k": list("abab"), "n": [1, 2, 3, 4]}).to_excel("t.xlsx")
        pd.read_excel("t.xlsx").groupby("k").n.sum().to_dict()
    """
    assert value(box, code) == {"a": 4, "b": 6}


def test_node_with_a_worker_and_a_child(box):
    program = """
        const { Worker } = require("worker_threads");
        new Worker("require('worker_threads').parentPort.postMessage(6)", { eval: true })
          .on("message", (n) => console.log(n * require("child_process").execSync("echo 7")));
    """
    box.files.write("main.js", program)
    assert shell(box, "node main.js", needs=["node"]) == "42\n"


def test_pip_installs_a_wheel_offline_into_a_new_environment(box):
    info = "tiny-1.0.dist-info"
    files = {
        "tiny.py": "ANSWER = 42\n",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    for name, text in files.items():
        box.files.write(f"source/{name}", text)
    script = """
        python3 -m zipfile -c tiny-1.0-py3-none-any.whl source/*
        python3 -m venv --without-pip env
        python3 -m pip -q --python env/bin/python install --no-index tiny-1.0-py3-none-any.whl
        env/bin/python -c 'import tiny; print(tiny.ANSWER)'
    """
    assert shell(box, script) == "42\n"


GIT = """
    git init -q .
    git config --global user.name Tester
    git config --global user.email tester@example.invalid
    echo one > file; git add file; git commit -qm first
    git clone -q . /tmp/copy
    echo two > file; git diff | tail -n2
"""


@pytest.mark.parametrize("mounted", [False, True], ids=["own", "mounted"])
def test_git(make_box, tmp_path, mounted):
    mounts = [{"host": str(tmp_path), "guest": "/workspace", "write": True}] if mounted else []
    assert shell(make_box({"mounts": mounts}), GIT, needs=["git"]) == "-one\n+two\n"


def test_a_parallel_build_with_a_c_compiler(box):
    for n in range(8):
        box.files.write(f"part{n}.c", f"int part{n}(void) {{ return {n}; }}")
    main = '#include <stdio.h>\nint part7(void);\nint main(void) { printf("%d\\n", part7()); }'
    box.files.write("main.c", main)
    box.files.write("Makefile", "main: $(patsubst %.c,%.o,$(wildcard *.c))")
    assert shell(box, "make -s -j8; ./main", needs=["cc", "make"]) == "7\n"


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
@pytest.mark.parametrize("where", ["in the run", "in a script"])
def test_process_pools(box, method, where):
    code = f"""
import multiprocessing
def square(n): return n * n
if __name__ == "__main__":
    with multiprocessing.get_context("{method}").Pool(2) as pool:
        print(pool.map(square, range(4)))
"""
    box.files.write("pool.py", code)
    result = box.run(code) if where == "in the run" else box.run("python3 pool.py", "shell")
    assert (result.status, result.stdout) == ("ok", "[0, 1, 4, 9]\n"), str(result)


def test_asyncio_with_a_slow_worker_thread(box):
    code = """
        import asyncio, threading
        release = threading.Event()
        async def main():
            slow = asyncio.create_task(asyncio.to_thread(release.wait))
            await asyncio.sleep(0.2)
            release.set()
            return await slow
        asyncio.run(main())
    """
    assert value(box, code) is True


def test_home_caches_and_shared_memory_are_private_and_writable(make_box):
    name = os.urandom(8).hex()
    places = f'"$HOME/{name}" "${{XDG_CACHE_HOME:-$HOME/.cache}}/{name}" /dev/shm/{name}'
    count = f'for place in {places}; do if [ -d "$place" ]; then echo -n x; fi; done'
    assert shell(make_box(), f"mkdir -p {places}; {count}") == "xxx"
    assert shell(make_box(), count) == ""
    assert not os.path.exists(f"/dev/shm/{name}")
    assert not os.path.exists(os.path.expanduser(f"~/{name}"))


@pytest.mark.parametrize("cpus", [0.5, 1, 2])
def test_library_thread_counts_follow_the_cpu_quota(make_box, cpus):
    code = """
        import numpy, os
        numpy.ones((300, 300)) @ numpy.ones((300, 300))
        os.environ["OMP_NUM_THREADS"], os.environ["OPENBLAS_NUM_THREADS"]
    """
    expected = str(max(1, min(int(cpus), len(os.sched_getaffinity(0)))))
    assert value(make_box({"limits": {"cpus": cpus}}), code) == (expected, expected)


def test_reserved_addresses_do_not_count_as_memory(make_box):
    code = "import mmap; len(mmap.mmap(-1, 8 << 30, mmap.MAP_PRIVATE, prot=0))"
    assert value(make_box({"limits": {"memory": "64MiB"}}), code) == 8 << 30


def test_a_runtimes_own_threads_are_budgeted_on_top(make_box, guest):
    assert guest.value(make_box({"limits": {"processes": 2}}), "1 + 1") == 2


def test_a_large_directory_walk(box):
    script = "mkdir d; cd d; seq 20000 | xargs touch; find . -type f | wc -l; cd ..; rm -r d"
    assert shell(box, script) == "20000\n"
