"""Measures every contender in turns, and prints the figures and the targets as Markdown."""

import argparse
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.contenders import CONTENDERS
from benchmarks.report import chart, print_head, print_row, with_p99

Samples = dict[tuple[str, str], list[float]]

STARTS = {
    "first": "Cold: process start to first result",
    "pooled": "Pooled: after a pause",
    "fresh": "Sustained: back to back",
}
MEASURES = {**STARTS, "call": "One tool call", "compute": "Computation"}
PYTHON, JAVASCRIPT = "Stockade, Python", "Stockade, JavaScript"
# The measure, ours, the peer, and how many times as fast ours must be.
TARGETS = (
    ("fresh", PYTHON, "Eryx", 5),
    ("fresh", JAVASCRIPT, "amla-sandbox", 25),
    ("fresh", JAVASCRIPT, "quickjs-rs", 3),
    ("pooled", PYTHON, "pydantic-monty", 0.5),
    ("fresh", PYTHON, "pydantic-monty", 0.5),
    ("first", PYTHON, "Eryx", 1.5),
    ("call", PYTHON, "Eryx", 1 / 1.1),
    ("compute", PYTHON, "Eryx", 1 / 1.1),
)
FIRSTS_IN_ROUND = 4


def sample(measure: str, contender: str) -> list[float]:
    started = time.monotonic()
    printed = subprocess.run(
        [sys.executable, "-m", "benchmarks.measure", measure, contender],
        check=True,
        stdout=subprocess.PIPE,
    ).stdout
    return [float(line) - (started if measure == "first" else 0) for line in printed.split()]


def collect(rounds: int) -> Samples:
    """Taking turns spreads the machine's noise over all contenders."""
    samples: Samples = defaultdict(list)
    for contender in CONTENDERS:
        sample("first", contender)  # Fills the page cache, and any cache of the contender's own.
    for number in range(rounds):
        print(f"round {number + 1} of {rounds}", file=sys.stderr)
        for measure in [*["first"] * (FIRSTS_IN_ROUND - 1), *MEASURES]:
            for contender in CONTENDERS:
                samples[measure, contender] += sample(measure, contender)
    return samples


def report(samples: Samples) -> None:
    print_head("Median (p99), in ms", *MEASURES.values())
    for contender in CONTENDERS:
        print_row(contender, *(with_p99(samples[measure, contender]) for measure in MEASURES))

    print_head("Measure", "Beside", "Target, times its speed", "By median", "By mean", "Met")
    for measure, ours, peer, factor in TARGETS:
        median, mean = (
            average(samples[measure, peer]) / average(samples[measure, ours])
            for average in (statistics.median, statistics.fmean)
        )
        figures = (f"{ratio:.3g}" for ratio in (factor, median, mean))
        print_row(
            f"{MEASURES[measure]} ({ours})", peer, *figures, "yes" if median >= factor else "no"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--chart", type=Path, default=Path("build/performance.svg"))
    options = parser.parse_args()
    samples = collect(options.rounds)
    report(samples)
    panels = {
        title: {name: samples[measure, name] for name in CONTENDERS}
        for measure, title in STARTS.items()
    }
    options.chart.write_text(chart(panels))
    print(f"\nThe chart is {options.chart}.")


if __name__ == "__main__":
    main()
