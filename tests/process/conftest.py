from callers import caller, public_executable, public_runsc

__all__ = ["caller", "public_executable", "public_runsc"]
