"""What WebAssembly lacks fails with a message that says what to do instead."""

import _socket
import _thread
import concurrent.futures
import errno
import multiprocessing.process
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any, NoReturn

_PROCESS_FUNCTIONS = ("pipe", "popen", "system")
_LOOKUP_FUNCTIONS = ("getaddrinfo", "gethostbyaddr", "gethostbyname", "gethostbyname_ex")
_NO_PROCESSES = (
    "This sandbox cannot start processes on this tier. If its policy allows another, "
    "`import subprocess` in the code moves it there; otherwise use Python alone, or a tool"
)
_NO_SOCKETS = (
    "This tier has no sockets. urllib.request and http.client reach the hosts that the policy "
    "allows, over HTTPS too; other clients need the process tier"
)


def no_processes(*args: object, **kwargs: object) -> NoReturn:
    raise OSError(errno.ENOTSUP, _NO_PROCESSES)


def _no_sockets(*args: object, **kwargs: object) -> NoReturn:
    raise OSError(errno.ENOTSUP, _NO_SOCKETS)


def _no_threads(*args: object, **kwargs: object) -> NoReturn:
    raise RuntimeError(
        "This sandbox cannot start threads: call the function directly, or use asyncio.gather"
    )


class _ProcessPool(concurrent.futures.Executor):
    __init__ = no_processes


def _submit_inline(
    executor: Any, function: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> concurrent.futures.Future[Any]:
    """Does a thread pool's work at once, in the one thread that there is."""
    if executor._shutdown:
        raise RuntimeError("cannot schedule new futures after shutdown")
    if not hasattr(executor, "_inline_context"):
        executor._inline_context = executor._create_worker_context()
        executor._inline_context.initialize()
    future: concurrent.futures.Future[Any] = concurrent.futures.Future()
    try:
        future.set_result(function(*args, **kwargs))
    except Exception as error:
        future.set_exception(error)
    return future


def explain_missing_module(name: str) -> str:
    if name in ("_multiprocessing", "_posixshmem", "_posixsubprocess"):
        return _NO_PROCESSES
    if name == "_ssl":
        return _NO_SOCKETS
    if name.partition(".")[0] in sys.stdlib_module_names:
        return "This sandbox's Python runs in WebAssembly, and lacks that standard module"
    return (
        "This tier has only the standard library, and no pip. To get a package, list it in the "
        "policy's `environment.packages`, which needs the process tier. A pure-Python package also "
        "works once its files are in /workspace, or in a mounted folder that is added to sys.path"
    )


def install() -> None:
    replacements: list[tuple[object, str, object]] = [
        (subprocess.Popen, "__init__", no_processes),
        *((os, name, no_processes) for name in _PROCESS_FUNCTIONS),
        (multiprocessing.process.BaseProcess, "start", no_processes),
        (concurrent.futures, "ProcessPoolExecutor", _ProcessPool),
        (socket.socket, "__init__", _no_sockets),
        (socket, "socketpair", _no_sockets),
        *(
            (module, name, _no_sockets)
            for module in (socket, _socket)
            for name in _LOOKUP_FUNCTIONS
        ),
        (threading.Thread, "start", _no_threads),
        (_thread, "start_new_thread", _no_threads),
        (concurrent.futures.ThreadPoolExecutor, "submit", _submit_inline),
    ]
    for owner, name, replacement in replacements:
        setattr(owner, name, replacement)
