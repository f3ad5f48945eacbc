"""One measurement of one contender, in a process of its own. Prints a sample a line."""

import os
import sys
import time
from collections.abc import Callable, Iterator

from benchmarks.contenders import CALLS, COMPUTATION, CONTENDERS, Contender

SECONDS = 1.0
PAUSE = 0.005


def require(condition: bool, otherwise: str) -> None:
    if not condition:
        sys.exit(otherwise)


def timed(step: Callable[[], None], pause: float = 0) -> Iterator[float]:
    """Repeats the step. Without a pause, work put off to the background is paid for too."""
    step()
    end = time.monotonic() + SECONDS
    while (start := time.monotonic()) < end:
        step()
        yield time.monotonic() - start
        if pause:
            time.sleep(pause)


def fresh(contender: Contender, pause: float = 0) -> list[float]:
    return list(timed(lambda: require(contender.fresh() == 2, "1+1 was not 2"), pause))


def pooled(contender: Contender) -> list[float]:
    return fresh(contender, PAUSE)


def compute(contender: Contender) -> list[float]:
    if contender.language != "python":
        return []
    return list(timed(lambda: require(contender.fresh(COMPUTATION) == 261, "a wrong result")))


def call(contender: Contender) -> list[float]:
    loop = contender.caller()

    def step() -> None:
        contender.calls = 0
        loop()
        require(contender.calls == CALLS, f"only {contender.calls} calls reached the tool")

    return [seconds / CALLS for seconds in timed(step)]


def first(contender: Contender) -> list[float]:
    """Gives the moment of the first result, on a clock that the parent shares."""
    require(contender.fresh() == 2, "1+1 was not 2")
    return [time.monotonic()]


def tree_total(process: str, fields: dict[str, str]) -> int:
    """Sums a field of each of these files in /proc, over a process and all below it, in bytes."""
    total = 0
    for name, field in fields.items():
        with open(f"/proc/{process}/{name}") as lines:
            total += sum(1024 * int(line.split()[1]) for line in lines if line.startswith(field))
    for other in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{other}/stat") as stat:
                parent = stat.read().rpartition(")")[2].split()[1]
        except OSError:
            continue
        if parent == process:
            total += tree_total(other, fields)
    return total


if __name__ == "__main__":
    measure = {each.__name__: each for each in (first, pooled, fresh, call, compute)}[sys.argv[1]]
    print(*measure(CONTENDERS[sys.argv[2]]()), sep="\n")
