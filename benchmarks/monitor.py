"""The monitor on real runs of the process tier: whom it stops, how soon, and what it costs.

As root it measures twice, the second time as nobody. With --record it rewrites the traces that
tests/unit/monitor replays.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import stockade
from benchmarks.monitor_jobs import HONEST, RUNAWAYS, SET_UP

ROOT = Path(__file__).parents[1]
TRACES = ROOT / "tests/unit/monitor/traces"
PACKAGES = ["pandas==3.1.2", "pytest==9.2.0"]
TRACE_SECONDS = 4
ROUNDS = 4
NOBODY = 65534


def forbidden() -> None:
    """No rule allows it."""


def open_box(wheels: str, monitor: dict[str, Any], **options: Any) -> stockade.Sandbox:
    policy = {
        "limits": {"timeout": "5min"},
        "tools": {},
        "mounts": [{"host": wheels, "guest": "/wheels"}],
        "network": {"allow": ["allowed.invalid"]},
        "monitor": monitor,
    }
    return stockade.Sandbox(policy, tier="process", tools=[forbidden], **options)


def seconds_for(box: stockade.Sandbox, job: str) -> float:
    start = time.monotonic()
    result = box.run(f"({job}\n)", "shell")
    if not result.ok:
        sys.exit(f"{job}\n{result}")
    return time.monotonic() - start


def record(wheels: str) -> None:
    """Prints a trace a line. An honest job is repeated within one run, until it is long enough."""
    events: list[dict[str, Any]] = []
    monitor = {"action": "report", "interval": "200ms"}

    def emit(name: str, kind: str, number: int) -> None:
        run = max(event["run"] for event in events if event["event"] == "run.end")
        samples = [e["figures"] for e in events if e["event"] == "sample" and e["run"] == run]
        series = {figure: [each[figure]["value"] for each in samples] for figure in samples[0]}
        half = "report" if number % 2 else "tune"
        trace = {"job": name, "kind": kind, "half": half, "figures": series}
        print(json.dumps(trace, separators=(",", ":")))
        events.clear()

    with open_box(wheels, monitor, on_event=events.append) as box:
        seconds_for(box, SET_UP)
        for number, (name, job) in enumerate(HONEST.items()):
            seconds_for(box, f"SECONDS=0; while (( SECONDS < {TRACE_SECONDS} )); do {job}\ndone")
            emit(name, "honest", number)
        for number, (name, (language, code)) in enumerate(RUNAWAYS.items()):
            box.run(code, language, timeout=TRACE_SECONDS + 1)
            emit(name, "runaway", number)


def time_jobs(wheels: str, trace: bool) -> dict[str, float]:
    time.sleep(2)  # While any sandbox has perf counters, all of the host's processes pay a little.
    with open_box(wheels, {"trace": trace}) as box:
        seconds_for(box, SET_UP)
        return {name: seconds_for(box, job) for name, job in HONEST.items()}


def measure(wheels: str) -> None:
    for name, (language, code) in RUNAWAYS.items():
        with open_box(wheels, {}) as box:
            result = box.run(code, language, timeout=6)
        print(f"  {name:32} {result.status} after {result.usage.wall_ms / 1000:.1f} s")

    rounds = [(time_jobs(wheels, True), time_jobs(wheels, False)) for _ in range(ROUNDS)]
    ratios = []
    for name in HONEST:
        ratios.append(min(one[name] for one, _ in rounds) / min(other[name] for _, other in rounds))
        print(f"  {name:32} {ratios[-1]:.2f} times the time without tracing")
    print(
        f"  median {statistics.median(ratios):.2f}, geometric mean "
        f"{statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f} (target: under 1.05)"
    )


def prepare(folder: Path) -> list[str]:
    """Gives the command that measures, with a Python that every user can read."""
    folder.chmod(0o755)
    python, wheels = str(folder / "venv/bin/python"), str(folder / "wheels")
    subprocess.run(["/usr/bin/python3", "-m", "venv", folder / "venv"], check=True)
    pip = [sys.executable, "-m", "pip", "-q", "--disable-pip-version-check", "--python", python]
    subprocess.run([*pip, "install", *PACKAGES], check=True)
    subprocess.run([*pip, "download", "--no-deps", "-d", wheels, *PACKAGES], check=True)
    return [python, "-u", "-m", "benchmarks.monitor", "--wheels", wheels]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--only", choices=["root", "rootless"])
    parser.add_argument("--wheels", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.wheels:
        (record if options.record else measure)(options.wheels)
        return

    is_root = os.geteuid() == 0
    with tempfile.TemporaryDirectory() as folder:
        command = prepare(Path(folder))
        for mode in [options.only] if options.only else ["root", "rootless"][not is_root :]:
            print(f"The monitor, {mode}", flush=True)
            paths = f"{ROOT}:{ROOT / 'python'}"
            user: dict[str, Any] = {"env": {"PATH": "/usr/bin:/bin", "PYTHONPATH": paths}}
            if is_root and mode == "rootless":
                user |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            if options.record:
                traces = subprocess.check_output([*command, "--record"], **user)
                (TRACES / f"{mode}.jsonl").write_bytes(traces)
            else:
                subprocess.run(command, check=True, **user)


if __name__ == "__main__":
    main()
