"""Builds the WebAssembly guests. Run `python -m tools.guests --help` from the repository root."""
