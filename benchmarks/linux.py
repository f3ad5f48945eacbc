"""Measures the process tier beside bubblewrap and beside no sandbox, and prints Markdown."""

import os
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import stockade
from benchmarks.measure import require, timed
from benchmarks.report import print_head, print_row

ROUNDS = 7
COMPUTATIONS = 41
COMPUTATION = """
import time
def collatz(n):
    steps = 0
    while n != 1:
        n, steps = n // 2 if n % 2 == 0 else 3 * n + 1, steps + 1
    return steps
start = time.perf_counter()
assert max(map(collatz, range(1, 50_000))) == 323
print(time.perf_counter() - start)
"""


def bubblewrap(command: list[str]) -> None:
    """With all namespaces and the same interpreter, but no cgroup, seccomp or Landlock."""
    shown = ["/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", sys.base_prefix, sys.prefix]
    binds = [word for path in shown for word in ("--ro-bind-try", path, path)]
    own = ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    subprocess.run(["bwrap", "--unshare-all", *own, *binds, *command], check=True)


def start(command: list[str]) -> None:
    with stockade.Sandbox(tier="process") as box:
        require(box.start(command).wait() == 0, f"{command} failed")


def run(code: str, language: str) -> None:
    require(stockade.run(code, language, tier="process").ok, f"{code} failed")


def execute(command: list[str]) -> None:
    subprocess.run([os.environ["STOCKADE_EXECUTABLE"], "exec", "--", *command], check=True)


def compare_starts(title: str, command: list[str], code: str, language: str) -> None:
    ways: dict[str, Callable[[], None]] = {
        "bubblewrap": partial(bubblewrap, command),
        "`Sandbox.start`": partial(start, command),
        "`stockade exec`": partial(execute, command),
        f"`run({code!r}, {language!r})`": partial(run, code, language),
    }
    samples: dict[str, list[float]] = defaultdict(list)
    for _ in range(ROUNDS):
        for name, way in ways.items():
            samples[name] += timed(way)
    medians = {name: statistics.median(values) for name, values in samples.items()}
    print_head(f"A fresh sandbox for `{title}`", "Median, in ms", "Of bubblewrap's time")
    for name, median in medians.items():
        print_row(name, f"{1000 * median:.3g}", f"{median / medians['bubblewrap']:.2f}")


def compare_computation() -> None:
    command = [sys.executable, "-c", COMPUTATION]
    ratios = []
    with stockade.Sandbox(tier="process") as box:
        for _ in range(COMPUTATIONS):
            native = float(subprocess.check_output(command))
            ratios.append(float(b"".join(box.start(command))) / native)
    low, median, high = statistics.quantiles(ratios)
    print(f"\nComputation takes {median:.3f} of its native time (quartiles {low:.3f}, {high:.3f}).")


if __name__ == "__main__":
    os.environ["STOCKADE_PYTHON"] = sys.executable
    compare_starts("/bin/true", ["/bin/true"], "/bin/true", "shell")
    compare_starts("python -c pass", [sys.executable, "-c", "pass"], "pass", "python")
    compare_computation()
