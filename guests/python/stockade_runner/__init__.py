"""Runs code inside a Python guest, and speaks docs/protocols.md with the supervisor.

It keeps to Python 3.10. Only `host` and the `wasm` package know which tier this is.
"""
