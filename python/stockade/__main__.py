"""The `stockade` command: hands the process over to the native executable."""

import os
import signal
import sys

from ._supervisor import environment, executable


def main() -> None:
    path = executable()
    # Python ignores these two, and an ignored signal stays ignored across exec.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        os.execve(path, [path, *sys.argv[1:]], environment())
    except OSError as error:
        print(f"stockade: cannot start {path}: {error.strerror}", file=sys.stderr)
        sys.exit(125)


if __name__ == "__main__":
    main()
