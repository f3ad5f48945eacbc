"""Grades submissions against many test cases, each run in a fresh sandbox, and survives a crash.

    python grade_submissions.py [CASES]

The task: read integers from standard input, and print the largest sum of a run of neighbours.
The expected answers never enter a sandbox, so no submission can find them.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

READ = "numbers = list(map(int, input().split()))\n"
SOLVE = """
best = here = numbers[0]
for n in numbers[1:]:
    here = max(n, here + n)
    best = max(best, here)
print(best)
"""
IN_JAVASCRIPT = """
const numbers = require("fs").readFileSync(0, "utf8").trim().split(" ").map(Number);
let best = -Infinity, here = 0;
for (const n of numbers) best = Math.max(best, (here = Math.max(n, here + n)));
console.log(best);
"""
IN_BASH = """
read -ra numbers
best=${numbers[0]} here=0
for n in "${numbers[@]}"; do
  ((here = here > 0 ? here + n : n, best = here > best ? here : best))
done
echo "$best"
"""
# It would go wrong if one run could see what another left.
CACHING = """
import os
if not os.path.exists("/tmp/input"):
    with open("/tmp/input", "w") as file:
        file.write(input())
numbers = list(map(int, open("/tmp/input").read().split()))
"""
# The last four fail in one way each, and only when every number is negative.
ALL_NEGATIVE = READ + "if max(numbers) < 0: "
SUBMISSIONS = {
    "ada": ("python", READ + SOLVE),
    "ben": ("javascript", IN_JAVASCRIPT),
    "cy": ("shell", IN_BASH),
    "dee": ("python", CACHING + SOLVE),
    "eli": ("python", ALL_NEGATIVE + "numbers = [0]" + SOLVE),
    "fay": ("python", ALL_NEGATIVE + "numbers = []" + SOLVE),
    "gus": ("python", ALL_NEGATIVE + "\n    while True: pass" + SOLVE),
    "hal": ("python", ALL_NEGATIVE + "table = b'x' * 300_000_000" + SOLVE),
}
LIMITS = ["--timeout", "3s", "--memory", "128MiB"]
VERDICTS = {"error": "runtime error", "timeout": "time limit", "limit": "memory limit"}


def make_cases(count: int) -> list[list[int]]:
    chance = random.Random(1)
    mixed = [[1] + [chance.randint(-99, 99) for _ in range(20)] for _ in range(count - 1)]
    return [*mixed, [-3, -1, -2]]


def answer(numbers: list[int]) -> int:
    ends = range(1, len(numbers) + 1)
    return max(sum(numbers[start:end]) for end in ends for start in range(end))


def write_jobs(path: Path, cases: list[list[int]]) -> None:
    with path.open("w") as file:
        for index, numbers in enumerate(cases):
            for name, (language, code) in SUBMISSIONS.items():
                stdin = " ".join(map(str, numbers)) + "\n"
                job = {"id": f"{name}/{index}", "language": language, "code": code, "stdin": stdin}
                print(json.dumps(job), file=file)


def verdict(result: dict[str, Any], numbers: list[int]) -> str:
    if not result["ok"]:
        if result["error"]["type"] == "MoveFailed":  # No fault of the submission's.
            sys.exit(f"This machine cannot grade {result['id']}: {result['error']['message']}")
        return VERDICTS.get(result["status"], str(result["status"]))
    return "accepted" if result["stdout"].split() == [str(answer(numbers))] else "wrong answer"


def crash_part_way(command: list[str], results: Path) -> None:
    with subprocess.Popen(command) as grader:
        while grader.poll() is None and results.read_bytes().count(b"\n") < 10:
            time.sleep(0.01)
        grader.kill()
    print(f"The grader was killed after {len(results.read_bytes().splitlines())} runs.", flush=True)


def main() -> None:
    cases = make_cases(int(sys.argv[1]) if sys.argv[1:] else 250)
    with tempfile.TemporaryDirectory() as folder:
        jobs, results = Path(folder, "jobs.jsonl"), Path(folder, "results.jsonl")
        write_jobs(jobs, cases)
        results.touch()
        command = [sys.executable, "-m", "stockade", "batch", str(jobs), "--out", str(results)]
        crash_part_way(command + LIMITS, results)
        # The same command carries on. It exits with 1 because some submissions fail.
        if subprocess.run(command + LIMITS).returncode not in (0, 1):
            sys.exit("The grader itself failed, so there are no verdicts.")
        # If a job has several lines, the last one counts.
        by_id = {line["id"]: line for line in map(json.loads, results.read_text().splitlines())}

    for name in SUBMISSIONS:
        tally = Counter(verdict(by_id[f"{name}/{i}"], case) for i, case in enumerate(cases))
        print(f"{name}: " + ", ".join(f"{count} {what}" for what, count in tally.items()))


if __name__ == "__main__":
    main()
