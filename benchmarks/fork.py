"""A fork in WASM beside a fresh sandbox: `python -m benchmarks.fork`."""

import statistics
from collections.abc import Callable
from functools import partial

import stockade
from benchmarks.measure import require, timed
from benchmarks.report import p99, print_head, print_row

ROUNDS = 5
PARENTS = {
    "A fork of a small sandbox": "x = 1",
    "A fork of one that has written 10 MiB": "x = 1; data = b'x' * (10 << 20)",
    "A fork of one that has written 100 MiB": "x = 1; data = b'x' * (100 << 20)",
}


def use(make: Callable[[], stockade.Sandbox], code: str) -> None:
    with make() as box:
        require(box.run(code).value == 2, f"{code} was not 2")


def main() -> None:
    steps = {"A fresh sandbox": partial(use, stockade.Sandbox, "1+1")}
    for name, code in PARENTS.items():
        parent = stockade.Sandbox()
        require(parent.run(code).ok, f"{code} failed")
        steps[name] = partial(use, parent.fork, "x+1")
    samples: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(ROUNDS):
        for name, step in steps.items():
            samples[name] += timed(step)

    fresh = statistics.median(samples["A fresh sandbox"])
    print_head("With one Python run, and closing", "Median, ms", "p99, ms", "Times a fresh one")
    for name, times in samples.items():
        median, slow = statistics.median(times), p99(times)
        print_row(name, f"{1000 * median:.3g}", f"{1000 * slow:.3g}", f"{median / fresh:.1f}")


if __name__ == "__main__":
    main()
