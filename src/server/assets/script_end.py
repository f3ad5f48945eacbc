"""Runs in a WASM guest after a script, and does what the end of its process would."""


def _end_script() -> None:
    import atexit
    import gc
    import sys

    atexit._run_exitfuncs()
    vars(sys.modules["__main__"]).clear()  # Open files are flushed as they are dropped.
    gc.collect()


_end_script()
