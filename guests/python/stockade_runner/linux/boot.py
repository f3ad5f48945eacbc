"""Turns a freshly started interpreter into the runner."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import site
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

# Each has a function in `libraries`, which adapts it.
_ADAPTED = (
    "IPython.display",
    "PIL.Image",
    "matplotlib.figure",
    "matplotlib.pyplot",
    "multiprocessing.spawn",
    "pandas",
)

# Its globals must outlast its place in sys.modules.
_script = sys.modules["__main__"]


def main() -> NoReturn:
    # The agent has blocked SIGINT. Until the runner can handle it, it ends the process in silence.
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [_signal.SIGINT])

    # The code gets a `__main__` with no file, which it would otherwise take for its own.
    module = sys.modules["__main__"] = type(sys)("__main__")
    vars(module)["__builtins__"] = sys.modules["builtins"]
    arguments, sys.argv[:] = sys.argv[1:], [""]

    from .. import imports, runner
    from . import channel, preload, process

    def adapt(library: Any) -> None:
        imports.import_safely(f"{__package__}.libraries").adapt(library)

    if sys.path[0] == process.FOLDER:
        del sys.path[0]
    # `site` has skipped it if `pip install --user` has yet to make it.
    if site.ENABLE_USER_SITE and site.getusersitepackages() not in sys.path:
        sys.path.append(site.getusersitepackages())
    runner.install()
    for name in _ADAPTED:
        imports.when_imported(name, adapt)
    if arguments:
        preload.load(arguments)
    channel.open_channel()
    process.install()
    while True:
        process.note_threads()
        runner.serve()
