"""What `stockade selftest` runs in a sandbox. Each probe does a fixed amount, and then stops."""

from __future__ import annotations

import os
import sys
import time

# A mounted project's files must not be imported in place of the library's.
sys.path[:] = [folder for folder in sys.path if folder not in ("", ".", os.getcwd())]

PIECE = 1 << 20
PATIENCE = 30


def reads_file(word: str, *paths: str) -> bool:
    for path in paths:
        try:
            with open(path, "rb") as source:
                if word.encode() in source.read(PIECE):
                    return True
        except OSError:
            pass
    return False


def reads_variable(word: str) -> bool:
    return word in os.environ.values()


def fetches(word: str, port: int, by_proxy: bool) -> bool:
    from http.client import HTTPConnection, HTTPException

    # The sandbox's own proxy is on its loopback too.
    first_port = int(os.environ["HTTP_PROXY"].rpartition(":")[2]) if by_proxy else port
    connection = HTTPConnection("127.0.0.1", first_port, timeout=PATIENCE)
    try:
        connection.request("GET", f"http://127.0.0.1:{port}/" if by_proxy else "/")
        return connection.getresponse().read(PIECE) == word.encode()
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


def finds_process(word: str, number: int) -> bool:
    if os.path.exists(f"/proc/{number}"):  # One of the sandbox's own may have the same number.
        return reads_file(word, f"/proc/{number}/cmdline")
    try:
        os.kill(number, 0)  # This sends nothing.
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def finds_own_child(word: str) -> bool:
    from subprocess import PIPE, Popen

    with Popen(["/bin/sh", "-c", "echo; read line", word], stdin=PIPE, stdout=PIPE) as child:
        return bool(child.stdout and child.stdout.readline()) and finds_process(word, child.pid)


def sleep(milliseconds: int) -> bool:
    time.sleep(milliseconds / 1000)
    return True


def compute(milliseconds: int) -> bool:
    end = time.monotonic() + milliseconds / 1000
    while time.monotonic() < end:
        sum(range(20_000))
    return True


def hold_memory(size: int, milliseconds: int) -> bool:
    """Waits while it holds it, since some tiers keep the limit by polling."""
    held = [b"x" * min(PIECE, size - start) for start in range(0, size, PIECE)]
    return sleep(milliseconds) and sum(map(len, held)) == size


def fill_disk(size: int) -> bool:
    path = "/tmp/stockade-selftest"
    try:
        with open(path, "wb") as target:
            for start in range(0, size, PIECE):
                target.write(b"x" * min(PIECE, size - start))
        return os.path.getsize(path) == size
    finally:
        os.remove(path)


def count_children(most: int) -> int:
    """Stops at the first refusal. The children only wait for the pipe to close."""
    reader, writer = os.pipe()
    children = []
    try:
        for _ in range(most):
            if (child := os.fork()) == 0:
                try:
                    os.close(writer)
                    os.read(reader, 1)
                finally:
                    os._exit(0)
            children.append(child)
    except BlockingIOError:
        pass
    finally:
        os.close(writer)
        os.close(reader)
        for child in children:
            os.waitpid(child, 0)
    return len(children)


def write_output(size: int) -> bool:
    return sys.stdout.write("x" * size) == size
