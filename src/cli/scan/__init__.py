"""The part of `stockade scan` that runs in the WASM guest, on one file at a time."""
