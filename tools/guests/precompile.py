"""Compiles a guest to machine code.

Wasmtime loads only what the same build of itself compiled, so this calls the very library that the
worker links. The `wasmtime` package's own classes could reach no other library than PyPI's.
"""

import ctypes
from pathlib import Path

from tools.guests import runtime
from tools.guests.cache import Input
from tools.guests.errors import BuildError


class _ByteVector(ctypes.Structure):
    _fields_ = (("size", ctypes.c_size_t), ("data", ctypes.c_void_p))


class _Wasmtime:
    def __init__(self) -> None:
        self._library = ctypes.CDLL(str(runtime.library()))

    def call(self, name: str, *arguments: object) -> ctypes.c_void_p:
        try:
            function = self._library[name]
        except AttributeError:
            raise BuildError(
                f"{runtime.library()} lacks {name}: build Wasmtime with its default features"
            ) from None
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    def check(self, name: str, *arguments: object) -> None:
        """Calls a function that returns an error or null."""
        if error := self.call(name, *arguments):
            raise BuildError(f"{name}: {self.bytes_from('wasmtime_error_message', error).decode()}")

    def bytes_from(self, name: str, source: ctypes.c_void_p) -> bytes:
        vector = _ByteVector()
        self.call(name, source, ctypes.byref(vector))
        if not vector.data:
            raise BuildError(f"{name} gave nothing")
        content = ctypes.string_at(vector.data, vector.size)
        self.call("wasm_byte_vec_delete", ctypes.byref(vector))
        return content


def _configure(api: _Wasmtime, config: ctypes.c_void_p) -> None:
    """src/worker/engine.cc must agree with these settings."""
    # Naming the target also turns off the build machine's own CPU features.
    api.check("wasmtime_config_target_set", config, b"x86_64-unknown-linux-gnu")
    api.call("wasmtime_config_epoch_interruption_set", config, True)
    # Wasmtime walks frame pointers; unwind tables would only be registered at each load.
    api.call("wasmtime_config_native_unwind_info_set", config, False)


def identity() -> list[Input]:
    """Returns the cache inputs that stand for the compiler and its settings."""
    return [runtime.library(), Path(__file__)]


def precompile(module: bytes) -> bytes:
    """Returns the content of the module's .cwasm file."""
    api = _Wasmtime()
    config = api.call("wasm_config_new")
    _configure(api, config)
    engine = api.call("wasm_engine_new_with_config", config)
    compiled = ctypes.c_void_p()
    size = ctypes.c_size_t(len(module))
    api.check("wasmtime_module_new", engine, module, size, ctypes.byref(compiled))
    content = api.bytes_from("wasmtime_module_serialize", compiled)
    api.call("wasmtime_module_delete", compiled)
    api.call("wasm_engine_delete", engine)
    return content
