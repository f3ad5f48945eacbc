"""Takes a snapshot of this process, and carries on from it in each sandbox.

The snapshot is of a fork, so that libraries have shut their threads down and expect a new process.
That fork saves its registers and stops. stockade-thaw lays its memory out again and resumes it,
and it then repairs the little that the kernel kept for it.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import gc
import os
import sys

from ..protocol import DISPLAY
from . import channel
from .memory_picture import PAGE, NoSnapshot, Picture

_CONTEXT_SIZE = 4096  # More than a ucontext_t.
_ACTION_SIZE = 256  # More than a struct sigaction.
_THREAD_HEAD = 1024  # Of glibc's record of a thread. Its id lies in there.
_ANONYMOUS_IF_FREE = 0x100022
_AT_SYSINFO_EHDR = 33


class Zygote:
    """Make it before the imports."""

    def __init__(self) -> None:
        self._descriptors = _descriptors()
        self._files = _files()
        self._frozen = 0
        self._reason = ""

    def freeze(self) -> bool:
        """Returns False here, and True in each restored process."""
        try:
            self._check()
            self._registers = _Registers()
            gc.collect()
            gc.freeze()  # A collection would write to every page.
            self._frozen = os.fork()
        except Exception as error:
            self._reason = str(error)
            return False
        if self._frozen == 0:
            self._registers.stop_until_restored()
        return self._frozen == 0

    def send_snapshot(self) -> str:
        """Returns why there is none, or nothing."""
        if self._reason:
            return self._reason
        try:
            if not os.WIFSTOPPED(os.waitpid(self._frozen, os.WUNTRACED)[1]):
                raise NoSnapshot("its fork ended")
            picture = Picture(self._frozen, lambda piece: channel.send(DISPLAY, 0, b"", piece))
            picture.write(*self._registers.entry)
        except (NoSnapshot, OSError) as error:
            return str(error)
        return ""

    def _check(self) -> None:
        if not os.confstr("CS_GNU_LIBC_VERSION") or "LD_PRELOAD" in os.environ:
            raise NoSnapshot("it needs glibc, without LD_PRELOAD")
        if len(sys._current_frames()) > 1:
            raise NoSnapshot("a module has started a thread")
        if _has_children():
            raise NoSnapshot("a module has started a process")
        if _descriptors() != self._descriptors:
            raise NoSnapshot("a module keeps a file or a socket open")
        if _files() != self._files:
            raise NoSnapshot("a module has made files in /workspace or /tmp")


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _files() -> list[set[str]]:
    return [set(os.listdir(folder)) for folder in ("/workspace", "/tmp")]


def _descriptors() -> set[int]:
    return {number for number in range(256) if _is_open(number)}


def _is_open(descriptor: int) -> bool:
    try:
        os.fstat(descriptor)
    except OSError:
        return False
    return True


class _Registers:
    """All that takes the C library."""

    def __init__(self) -> None:
        import ctypes

        self._ctypes = ctypes
        self._libc = libc = ctypes.CDLL("libc.so.6")
        for function in (libc.pthread_self, libc.sbrk, libc.malloc, libc.getauxval):
            function.restype = ctypes.c_size_t
        self._context = ctypes.create_string_buffer(_CONTEXT_SIZE)
        self._thread: int = libc.pthread_self()
        self._words = (ctypes.c_int * (_THREAD_HEAD // 4)).from_address(self._thread)
        self._id_places = self._places_of_id()
        resume = ctypes.cast(libc.setcontext, ctypes.c_void_p).value or 0
        self.entry = (
            libc.getauxval(_AT_SYSINFO_EHDR),
            self._thread,
            ctypes.addressof(self._context),
            resume,
        )

    def _places_of_id(self) -> set[int]:
        return {index for index, word in enumerate(self._words) if word == os.getpid()}

    def stop_until_restored(self) -> None:
        ctypes, libc = self._ctypes, self._libc
        try:
            (id_place,) = self._id_places & self._places_of_id()
            actions = {
                n: ctypes.create_string_buffer(_ACTION_SIZE) for n in _signal.valid_signals()
            }
            for number, action in actions.items():
                libc.sigaction(number, None, action)
            self._leave_the_break()
            self._swap_to_stopping()
        except BaseException:
            os._exit(1)
        self._words[id_place] = os.getpid()
        libc.brk(None)  # Makes it ask the kernel where the break is now.
        for number, action in actions.items():
            libc.sigaction(number, action, None)
        ctypes.pythonapi.PyOS_BeforeFork()
        ctypes.pythonapi.PyOS_AfterFork_Child()
        if threading := sys.modules.get("threading"):  # Only later Pythons do this themselves.
            threading.main_thread()._native_id = os.getpid()

    def _leave_the_break(self) -> None:
        """malloc copes with a break that has moved only once it has found the break blocked."""
        libc, word = self._libc, self._ctypes.c_size_t
        end = libc.sbrk(word(0))
        libc.mmap(word(end + -end % PAGE), word(PAGE), 0, _ANONYMOUS_IF_FREE, -1, word(0))
        blocks = [libc.malloc(word(16 * PAGE))]
        while 0 < blocks[-1] < end + PAGE:
            blocks.append(libc.malloc(word(16 * PAGE)))
        for block in blocks:
            libc.free(word(block))

    def _swap_to_stopping(self) -> None:
        """Stops on another stack, so that this one stays as the saved registers need it."""
        ctypes, libc = self._ctypes, self._libc
        stack = ctypes.create_string_buffer(16 * PAGE)
        stopping = (ctypes.c_size_t * (_CONTEXT_SIZE // 8))()
        libc.getcontext(stopping)
        stopping[2], stopping[4] = ctypes.addressof(stack), len(stack)  # uc_stack
        libc.makecontext(stopping, libc["raise"], 1, _signal.SIGSTOP)
        if libc.swapcontext(self._context, stopping) != 0:
            raise NoSnapshot("swapcontext failed")
