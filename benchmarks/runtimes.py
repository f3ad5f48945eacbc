"""Measures each tier that has a runtime beside that runtime alone, and prints Markdown."""

import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import stockade
from benchmarks import bare
from benchmarks.measure import require
from benchmarks.report import print_head, print_row
from tests.runtimes import docker, gvisor, roots

ROUNDS = 15
# For what the last contender has left to clear up in the background.
PAUSE = 0.5


def through_stockade(policy: dict[str, object], lasting: bool) -> float:
    start = time.monotonic()
    with stockade.Sandbox(policy) as box:
        printed = box.run(bare.CODE).stdout if lasting else box.start(bare.COMMAND).read().decode()
        seconds = time.monotonic() - start
    require(printed.startswith("2"), f"it printed {printed!r}")
    return seconds


def compare(title: str, alone: Callable[[], float], **policy: object) -> None:
    policy["environment"] = {"image": str(roots.python())}
    ways: list[Callable[[], float]] = [
        alone,
        *(partial(through_stockade, policy, lasting) for lasting in (False, True)),
    ]
    samples: dict[int, list[float]] = defaultdict(list)
    for _ in range(1 + ROUNDS):  # The first fills the caches.
        for number, way in enumerate(ways):
            samples[number].append(way())
            time.sleep(PAUSE)
    base, *ours = (statistics.median(values[1:]) for values in samples.values())
    print_row(title, f"{1000 * base:.0f}", *(f"{1000 * s:.0f} ({s / base:.2f})" for s in ours))


def main() -> None:
    if os.geteuid() != 0:
        sys.exit("only root can start the engine that this benchmark needs")
    root, runsc = roots.python(), gvisor.runsc()
    with docker.start() as engine, tempfile.TemporaryDirectory() as name:
        os.environ.update(
            DOCKER_HOST=engine.address, STOCKADE_RUNSC=str(runsc), STOCKADE_POOL_SIZE="0"
        )
        engine.call("POST", "/images/create?fromSrc=-&repo=bare", roots.tarball(root).read_bytes())
        print_head("Start to first result, in ms", "Alone", "`Sandbox.start`", "`Sandbox.run`")
        for runtime in ("runc", "runsc"):
            alone = partial(bare.container, engine, "bare", runtime)
            compare(f"Docker, {runtime}", alone, tiers=["docker"], docker={"runtime": runtime})
        compare("gVisor", bare.gvisor(runsc, root, Path(name)), tiers=["gvisor"])
        machine = bare.machine(root, Path(name))
        compare("QEMU, emulated", machine, tiers=["microvm"], microvm={"emulate": True})


if __name__ == "__main__":
    main()
