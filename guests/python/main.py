"""Starts the runner on a Linux tier. A script is compiled at each start, so this one is short."""

from stockade_runner.linux.boot import main  # type: ignore[import-not-found]

main()
