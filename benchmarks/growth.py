"""What ten times the input costs: `python -m benchmarks.growth`. Linear growth gives 10 or less."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import stockade
from benchmarks.measure import require, tree_total
from benchmarks.report import print_head, print_row

ROUNDS = 3
ROOMY = {"timeout": "10min", "memory": "2GiB", "disk": "2GiB", "output": "64MiB"}


def run(code: str, tier: str, language: str = "python") -> None:
    with stockade.Sandbox({"limits": ROOMY}, tier=tier) as box:
        result = box.run(code, language)
        require(result.ok, str(result))
        report_memory()


def python_code(size: int, tier: str) -> None:
    run("".join(f"x{n} = len('{n}')\n" for n in range(size)), tier)


def javascript_code(size: int, tier: str) -> None:
    run("".join(f"globalThis.x{n} = '{n}'.length;\n" for n in range(size)), tier, "javascript")


def javascript_modules(size: int, tier: str) -> None:
    each = "fs.writeFileSync(`${n}.js`, `exports.n = ${n}`); require(`./${n}`)"
    run(f"for (let n = 0; n < {size}; n++) {{ {each} }}", tier, "javascript")


def output(size: int, tier: str) -> None:
    run(f"for n in range({size}): print(n)", tier)


def value(size: int, tier: str) -> None:
    run(f"{{str(n): [n] for n in range({size})}}", tier)


def many_files(size: int, tier: str) -> None:
    run(f"import os\nfor n in range({size}): open(str(n), 'w').close()\nlen(os.listdir())", tier)


def one_file(size: int, tier: str) -> None:
    run(f"with open('a', 'wb', 0) as f:\n for _ in range({size} * 256): f.write(bytes(4096))", tier)


def nothing(n: int) -> None:
    """Does nothing."""


def tools(size: int, tier: str) -> None:
    many = [stockade.Tool(nothing, name=f"tool_{n}") for n in range(size)]
    policy = {"tools": {tool.name: {"arguments": {"n": ">0"}} for tool in many}}
    with stockade.Sandbox(policy, tools=many, tier=tier) as box:
        require("tool_0" in box.prompt() and box.run("tool_0(1)").ok, "the tool is missing")
        report_memory()


def calls_and_log(size: int, tier: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        policy = {"audit": {"path": log}, "limits": ROOMY}
        with stockade.Sandbox(policy, tools=[nothing], tier=tier) as box:
            require(box.run(f"for n in range({size}): nothing(n)").ok, "a call failed")
            report_memory()
        for action in ("verify", "show"):
            command = [os.environ["STOCKADE_EXECUTABLE"], "audit", action, str(log)]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


CASES: dict[str, tuple[Callable[[int, str], None], int]] = {
    "Lines of Python": (python_code, 5000),
    "Lines of JavaScript": (javascript_code, 5000),
    "JavaScript modules": (javascript_modules, 300),
    "Lines of output": (output, 100_000),
    "Entries in a value": (value, 20_000),
    "Files": (many_files, 3000),
    "MiB in one file, written 4 KiB at a time": (one_file, 50),
    "Tools, each with a rule": (tools, 99),
    "Tool calls; then `audit verify` and `show`": (calls_and_log, 3000),
}


def report_memory() -> None:
    print(tree_total(str(os.getpid()), {"status": "VmHWM:"}))


def measure(name: str, size: int, tier: str) -> tuple[float, float]:
    """The least time and memory, each in a new owner with its own supervisor."""
    command = [sys.executable, "-m", "benchmarks.growth", json.dumps([name, size, tier])]
    samples = [subprocess.check_output(command).split() for _ in range(ROUNDS)]
    return min(float(one[1]) for one in samples), min(float(one[0]) for one in samples)


def main() -> None:
    print_head("Input", "From", "`wasm`: time", "Memory", "`process`: time", "Memory")
    for name, (_, size) in CASES.items():
        ratios: list[str] = []
        for tier in ("wasm", "process"):
            usual, large = measure(name, size, tier), measure(name, 10 * size, tier)
            ratios += [f"{after / before:.1f}" for before, after in zip(usual, large, strict=True)]
        print_row(name, f"{size:,}", *ratios)


def measure_here(name: str, size: int, tier: str) -> None:
    stockade.run("1", tier=tier)  # The supervisor's start is no part of it.
    start = time.monotonic()
    CASES[name][0](size, tier)
    print(time.monotonic() - start)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure_here(*json.loads(sys.argv[1]))
    else:
        main()
