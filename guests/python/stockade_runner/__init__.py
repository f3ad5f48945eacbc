"""Runs code inside a Python guest, and speaks docs/protocols.md with the supervisor.

It keeps to Python 3.9. What differs between tiers is in the packages `wasm` and `linux`.

On Linux each sandbox pays for what is imported before its first run. So the modules that `runner`
imports use only what the interpreter has already loaded, and reach the others through `lazy`.
"""
