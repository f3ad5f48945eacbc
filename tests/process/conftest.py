from callers import caller, public_executable

__all__ = ["caller", "public_executable"]
