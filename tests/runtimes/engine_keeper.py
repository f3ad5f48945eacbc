"""Runs a container engine in namespaces and cgroups of its own, and leaves nothing behind.

    python engine_keeper.py FOLDER SCRIPT

It ends when its standard input closes, as that does even if the tests are killed. FOLDER is then
removed. SCRIPT starts the daemons in the background; what they put in /run is kept in memory.
"""

import os
import select
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

LIFETIME = 4 * 3600
CGROUPS = Path("/sys/fs/cgroup")
UNIFIED = (CGROUPS / "cgroup.controllers").exists()


def hierarchies():
    """Gives each one's mount point and controllers, and this process's folder in it."""
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split())
    for line in Path("/proc/self/mountinfo").read_text().splitlines():
        (*_, root, point), (kind, _, options) = line.split()[:5], line.split()[-3:]
        for names, path in own.items():
            named = kind == "cgroup" and {*names.split(",")} <= {*options.split(",")}
            if named or (UNIFIED and kind == "cgroup2" and not names):
                yield point, names, Path(point, os.path.relpath(path, root))


def make_cgroup(folder):
    folder.mkdir()
    for name in () if UNIFIED else ("cpuset.cpus", "cpuset.mems"):
        if (folder / name).exists():
            (folder / name).write_text((folder.parent / name).read_text())


def remove_cgroup(folder):
    for _ in range(200):
        for path, _, _ in os.walk(folder, topdown=False):
            with suppress(OSError):
                os.rmdir(path)
        if not folder.exists():
            return
        time.sleep(0.05)


def remount_cgroups():
    """Commands after which the engine takes its own cgroups for the root ones."""
    yield f"umount -l {CGROUPS}"
    if UNIFIED:
        yield f"mount -t cgroup2 none {CGROUPS}; mkdir {CGROUPS}/daemons"
        yield f"for p in $(cat {CGROUPS}/cgroup.procs); do"
        yield f"  echo $p >{CGROUPS}/daemons/cgroup.procs || true; done"
        return
    yield f"mount -t tmpfs none {CGROUPS}"
    for point, names, _ in hierarchies():
        options = f"none,{names}" if names.startswith("name=") else names
        yield f"mkdir {point}; mount -t cgroup -o {options} none {point}"
        for name in names.split(",") if "," in names else ():
            yield f"ln -s {point} {CGROUPS}/{name}"


def keep(folder, script):
    cgroups = [own / folder.name for _, _, own in hierarchies()]
    inside = [
        "set -e; ip link set lo up; mount -t tmpfs none /run",
        *remount_cgroups(),
        script,
        f"sleep {LIFETIME} & wait $!",
    ]
    # Only the first process of the new PID namespace joins them, and only then unshares.
    join = [f"echo 0 >{shlex.quote(str(cgroup))}/cgroup.procs" for cgroup in cgroups]
    first = ["set -e", *join, 'exec unshare --cgroup sh -c "$0"']
    command = ["unshare", "--mount", "--net", "--ipc", "--pid", "--kill-child", "--mount-proc"]
    try:
        for cgroup in cgroups:
            make_cgroup(cgroup)
        with subprocess.Popen(
            [*command, "sh", "-c", "\n".join(first), "\n".join(inside)], stdin=subprocess.DEVNULL
        ) as engine:
            try:
                select.select([sys.stdin, os.pidfd_open(engine.pid)], [], [])
            finally:
                engine.kill()
                for cgroup in cgroups:
                    for state in cgroup.rglob("freezer.state"):  # The frozen cannot die.
                        with suppress(OSError):
                            state.write_text("THAWED")
    finally:
        for cgroup in cgroups:
            remove_cgroup(cgroup)
        shutil.rmtree(folder)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    keep(Path(sys.argv[1]), sys.argv[2])
