"""Measures every contender in turns, and prints the figures and the targets as Markdown."""

import argparse
import statistics
import subprocess
import sys
import time
from collections import defaultdict

from benchmarks.contenders import CONTENDERS
from benchmarks.measure import IDLE_SANDBOXES

Samples = dict[tuple[str, str], list[float]]

MEASURES = {
    "fresh": "Fresh sandbox, `1+1`, close",
    "first": "Process start to first result",
    "call": "One tool call",
}
# The measure, ours, the peer, and how many times as fast ours must be.
TARGETS = (
    ("fresh", "Stockade, Python", "Eryx", 2),
    ("fresh", "Stockade, JavaScript", "amla-sandbox", 15),
    ("first", "Stockade, Python", "Eryx", 1),
    ("call", "Stockade, Python", "Eryx", 1),
)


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
        for measure in MEASURES:
            for contender in CONTENDERS:
                samples[measure, contender] += sample(measure, contender)
    return samples


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def report(samples: Samples, idle_bytes: float) -> None:
    medians = {key: statistics.median(values) for key, values in samples.items()}
    print_head("Median, in ms", *MEASURES.values())
    for contender in CONTENDERS:
        print_row(contender, *(f"{1000 * medians[m, contender]:.3g}" for m in MEASURES))

    print_head("Measure", "Target", "Measured", "Met")
    for measure, ours, peer, factor in TARGETS:
        ratio = medians[measure, peer] / medians[measure, ours]
        print_row(
            f"{MEASURES[measure]} ({ours})",
            f"{factor} times {peer}'s speed",
            f"{ratio:.1f} times",
            "yes" if ratio >= factor else "no",
        )
    print_row(
        f"{IDLE_SANDBOXES:,} idle Python sandboxes",
        "under 1,024 MiB",
        f"{idle_bytes / 2**20:.0f} MiB",
        "yes" if idle_bytes < 2**30 else "no",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    report(collect(parser.parse_args().rounds), *sample("idle", "Stockade, Python"))
