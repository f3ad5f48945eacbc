"""Serves runs: takes the code, executes it in `__main__`, cleans up and reports."""

import _random
import builtins
import gc
import logging
import os
import random
import site
import sys
import time
from types import CodeType
from typing import Any, NoReturn

from . import calls, host, imports, interrupts, loops, report, sources, streams, tools, values
from .compiler import compile_steps
from .interrupts import interruptible
from .protocol import DONE, FOR_EVER, INTERRUPTED, MAX_MESSAGE, RUN, SETUP, TOO_LARGE

_COROUTINE_FLAG = 0x80
# The runner needs this much to report an error.
_MIN_RECURSION_LIMIT = 100

_globals = vars(sys.modules["__main__"])
_started = False


def install() -> None:
    """Call once, before the first run. A snapshot may be taken after it."""
    vars(builtins).update(
        Denied=calls.Denied,
        ToolError=calls.ToolError,
        get_tool_info=tools.get_tool_info,
        list_tools=tools.list_tools,
    )
    site.setquit()
    site.sethelper()
    os._exit = _exit_run
    os.environ["HOME"] = "/workspace"
    imports.install()
    interrupts.reset()
    loops.install()
    streams.restore()


def _exit_run(status: int) -> NoReturn:
    raise SystemExit(status)


def serve() -> None:
    if not _started:
        _start()
    while True:
        kind, _, head, body = host.receive(FOR_EVER)
        if kind == SETUP:
            _set_up(head, body)
        elif kind == RUN:
            head, body = run(head, body)
            break
        elif kind == INTERRUPTED:
            head, body = report.describe(KeyboardInterrupt()), b""
            break
    if not host.send(DONE, 0, head, body):
        error = ValueError(f"the value is larger than {MAX_MESSAGE}: write it to a file instead")
        host.send(DONE, 0, report.describe(error), b"")


def _start() -> None:
    """Renews what would otherwise be the same in all sandboxes that share a snapshot."""
    global _started
    _started = True
    _random.Random.seed(random._inst)
    vars(logging)["_startTime"] = time.time_ns() if sys.version_info >= (3, 13) else time.time()


def _set_up(head: bytes, descriptions: bytes) -> None:
    setup = values.parse(head.decode())
    if variables := setup.get("variables"):
        os.environ.update(variables)
        if "TZ" in variables:
            host.tzset()
    tools.install(setup.get("tools", []), descriptions, _globals)


def run(inputs: bytes, code: bytes) -> tuple[bytes, bytes]:
    """Returns the head and the body of the run's Done message."""
    failure = None
    value = b""
    try:
        value = interruptible(_execute, inputs, code)
    except BaseException as error:
        failure = error
    host.unlock_reserve()
    if sys.getrecursionlimit() < _MIN_RECURSION_LIMIT:
        sys.setrecursionlimit(_MIN_RECURSION_LIMIT)
    _clean_up(failure is None)
    head = b""
    if failure is not None:
        head = report.describe(failure)
        interrupts.reset()
    sources.release()
    if isinstance(failure, MemoryError):
        # The failed code's frames hold what filled the memory, perhaps in cycles.
        failure = None
        gc.collect()
    return head, value


def _execute(inputs: bytes, code: bytes) -> bytes:
    if inputs == TOO_LARGE:
        raise MemoryError("the code and its inputs do not fit in the sandbox's memory")
    text = code.decode()
    steps = compile_steps(text, sources.add(text))
    awaits = False
    for step in steps:
        sources.note_compiled(step)
        if step.co_flags & _COROUTINE_FLAG:
            awaits = True
    if inputs:
        _globals.update(values.decode(inputs, strict=True))
    if awaits:
        value = loops.run(_evaluate_awaiting(steps))
    else:
        host.lock_reserve()
        for step in steps:
            value = eval(step, _globals)
        host.unlock_reserve()
    if type(value) is calls.ToolCall:
        value = value.wait()
    return b"" if value is None else values.encode(value, lenient=True).encode()


async def _evaluate_awaiting(steps: list[CodeType]) -> Any:
    host.lock_reserve()
    try:
        for step in steps:
            value = eval(step, _globals)
            if step.co_flags & _COROUTINE_FLAG:
                value = await value
        return value
    finally:
        host.unlock_reserve()


def _clean_up(succeeded: bool) -> None:
    interrupted = interrupts.reset()
    try:
        interruptible(_wind_down, succeeded)
    except BaseException:
        interrupted = True
    loops.clean_up(interrupts.reset() or interrupted)
    calls.abandon()
    streams.restore()


def _wind_down(succeeded: bool) -> None:
    """The part of the clean-up that may run the user's code, or wait."""
    streams.flush()
    loops.cancel_tasks()
    if succeeded:
        calls.finish_unawaited()
