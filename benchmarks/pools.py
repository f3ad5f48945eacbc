"""The Linux tiers' starts, with and without their pools and preloads. It prints Markdown."""

import os
import statistics
import subprocess
import sys
import time

from benchmarks.measure import require
from benchmarks.report import Average, print_head, print_row, with_p99

PANDAS = "import pandas; int(pandas.Series([1, 1]).sum())"
# The tier, whether it has pandas preloaded, the code, the seconds that a refill gets, and a count.
CASES = {
    "process": ("process", False, "1+1", 0.1, 100),
    "gvisor": ("gvisor", False, "1+1", 1.0, 15),
    "docker": ("docker", False, "1+1", 1.5, 15),
    "process, importing pandas": ("process", False, PANDAS, 0.1, 15),
    "process, pandas preloaded": ("process", True, PANDAS, 0.1, 100),
    "gvisor, importing pandas": ("gvisor", False, PANDAS, 1.0, 5),
    "gvisor, pandas preloaded": ("gvisor", True, PANDAS, 1.5, 15),
}
# Back to back, spares come in bursts, and a median would hide the waits between those.
WAYS: dict[str, Average] = {
    "Cold": statistics.median,
    "Pooled": statistics.median,
    "Sustained": statistics.fmean,
}
TARGETS = (
    (("gvisor", "Cold"), ("gvisor", "Pooled")),
    (("docker", "Cold"), ("docker", "Pooled")),
    *((("process, importing pandas", "Cold"), ("process, pandas preloaded", way)) for way in WAYS),
)


def measure(case: str, way: str) -> list[float]:
    """Each is from asking for a sandbox to its first result. Sustained ones include the close."""
    import stockade

    tier, preloaded, code, pause, count = CASES[case]
    policy = stockade.Policy({"environment": {"preload": ["pandas"] if preloaded else []}})
    samples = []
    for _ in range(3 + count):  # The first fill the caches, and the pool.
        start = time.monotonic()
        with stockade.Sandbox(policy, tier=tier) as box:
            require(box.run(code).value == 2, f"{code} was not 2")
            answered = time.monotonic()
        samples.append((time.monotonic() if way == "Sustained" else answered) - start)
        time.sleep(0 if way == "Sustained" else pause)
    return samples[3:]


def sample(case: str, way: str) -> list[float]:
    variables = {**os.environ, "STOCKADE_POOL_SIZE": "0" if way == "Cold" else ""}
    command = [sys.executable, "-m", "benchmarks.pools", case, way]
    return [float(line) for line in subprocess.check_output(command, env=variables).split()]


def main() -> None:
    from tests.runtimes import docker, gvisor

    if os.geteuid() != 0:
        sys.exit("only root can start the engine that this benchmark needs")
    samples = {}
    with docker.start() as engine:
        os.environ.update(DOCKER_HOST=engine.address, STOCKADE_RUNSC=str(gvisor.runsc()))
        print_head("In ms (p99)", *WAYS)
        for case in CASES:
            samples.update({(case, way): sample(case, way) for way in WAYS})
            print_row(case, *(with_p99(samples[case, way], WAYS[way]) for way in WAYS))

    print_head("This", "Beside", "Times as fast; the target is 20")
    for slow, quick in TARGETS:
        ratio = WAYS[slow[1]](samples[slow]) / WAYS[quick[1]](samples[quick])
        print_row(": ".join(quick), ": ".join(slow), f"{ratio:.1f}")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(*measure(*sys.argv[1:]), sep="\n")
    else:
        main()
