"""Many WASM sandboxes: `batch` on one core and on two, and the memory of idle ones."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import stockade
from benchmarks.measure import require, tree_total
from benchmarks.report import print_head, print_row

ROUNDS = 5
# The code, its value, and the number of jobs.
BATCHES = {
    "`1+1`": ("1+1", 2, 10_000),
    "A loop of 20,000 steps": ("sum(n % 7 for n in range(20_000))", 59_997, 1000),
}
IDLE_COUNTS = (1000, 2500, 5000, 10_000)


def batch_rate(jobs: Path, value: int, count: int, cores: list[int]) -> float:
    pinned = ["taskset", "--cpu-list", ",".join(map(str, cores))]
    with tempfile.TemporaryFile() as results:
        start = time.monotonic()
        command = [*pinned, os.environ["STOCKADE_EXECUTABLE"], "batch", str(jobs)]
        subprocess.run(command, stdout=results, stderr=subprocess.DEVNULL, check=True)
        seconds = time.monotonic() - start
        results.seek(0)
        require([json.loads(line)["value"] for line in results] == [value] * count, "a job failed")
    return count / seconds


def compare_cores(folder: Path) -> None:
    """Two batches with a core each show what the machine's second core is worth."""
    first, second = sorted(os.sched_getaffinity(0))[:2]
    ways = ([[first]], [[first, second]], [[first], [second]])
    print_head("Jobs a second", "One core", "Two (the target is 1.6 times)", "Two batches")
    for title, (code, value, count) in BATCHES.items():
        jobs = folder / "jobs.jsonl"
        jobs.write_text("".join(f"{json.dumps({'id': n, 'code': code})}\n" for n in range(count)))
        rates: dict[int, list[float]] = defaultdict(list)
        with ThreadPoolExecutor(2) as pool:
            for number, way in [*enumerate(ways)] * ROUNDS:
                rates[number].append(sum(pool.map(partial(batch_rate, jobs, value, count), way)))
        one, *others = map(statistics.median, rates.values())
        print_row(title, f"{one:,.0f}", *(f"{rate:,.0f} ({rate / one:.2f})" for rate in others))


def weigh_idle() -> None:
    print_head("Idle Python sandboxes", "MiB", "KiB for each")
    boxes: list[stockade.Sandbox] = []
    for count in IDLE_COUNTS:
        while len(boxes) < count:
            boxes.append(stockade.Sandbox())
            require(boxes[-1].run(f"x = {len(boxes)}").ok, "a sandbox failed")
        memory = tree_total(str(os.getpid()), {"smaps_rollup": "Pss:", "status": "VmPTE:"})
        print_row(f"{count:,}", f"{memory / 2**20:,.0f}", f"{memory / count / 2**10:.0f}")
    require(all(box.run("x").value == n for n, box in enumerate(boxes, 1)), "a variable was lost")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        compare_cores(Path(name))
    weigh_idle()
