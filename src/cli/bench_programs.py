"""What `stockade bench` runs in each sandbox. bench_measures.cc describes the amounts."""

import os
from collections.abc import Callable


def count_primes(limit: int) -> int:
    count = 0
    for number in range(2, limit):
        divisor = 2
        while divisor * divisor <= number and number % divisor:
            divisor += 1
        count += divisor * divisor > number
    return count


def use_files(count: int) -> int:
    folder = "/tmp/stockade-bench"
    os.mkdir(folder)
    paths = [f"{folder}/{number}" for number in range(count)]
    for path in paths:
        with open(path, "wb") as target:
            target.write(bytes(1000))
    total = 0
    for path in paths:
        with open(path, "rb") as source:
            total += len(source.read())
        os.remove(path)
    os.rmdir(folder)
    return total


def call_tool(tool: Callable[[], int], count: int) -> int:
    total = 0
    for _ in range(count):
        # Using the answer makes each call wait for the one before.
        total += tool()
    return total
