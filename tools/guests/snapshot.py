"""Initialises a guest at build time, and makes its memory the module's initial state."""

from pathlib import Path

import wasmtime

from tools.guests import wasm_binary, wasm_module
from tools.guests.errors import BuildError
from tools.guests.wasm_binary import PAGE_SIZE, Reader, Section, SectionId, WasmError

_END = b"\x0b"
_GLOBAL = b"\x03"
_MAX_WASM_STACK = 2 << 20  # Wasmtime refuses more than its async stack size, which is this.


class Guest:
    """A reactor, running at build time, that sees the folder `root` as "/" on descriptor 3.

    That is how the worker will present its files, so what libc learns now stays true. The guest's
    `stockade_init` should change to /workspace, which is made for it. Importing from `stockade` is
    allowed; calling such an import traps.
    """

    def __init__(self, module: bytes, root: Path) -> None:
        (root / "workspace").mkdir(parents=True, exist_ok=True)
        config = wasmtime.Config()
        config.max_wasm_stack = _MAX_WASM_STACK
        engine = wasmtime.Engine(config)
        wasi = wasmtime.WasiConfig()
        wasi.inherit_stdout()
        wasi.inherit_stderr()
        wasi.preopen_dir(str(root), "/")
        self._module = module
        self._store = wasmtime.Store(engine)
        self._store.set_wasi(wasi)
        compiled = wasmtime.Module(engine, module)
        linker = wasmtime.Linker(engine)
        linker.define_wasi()
        linker.define_unknown_imports_as_traps(compiled)
        self._exports = linker.instantiate(self._store, compiled).exports(self._store)
        self.call("_initialize")

    def call(self, name: str) -> object:
        function = self._exports.get(name)
        if not isinstance(function, wasmtime.Func):
            raise WasmError(f"the guest exports no function {name}")
        try:
            return function(self._store)
        except (wasmtime.Trap, wasmtime.WasmtimeError) as error:
            raise BuildError(f"the guest failed in {name}: {error}") from None

    def memory(self) -> bytes:
        memory = self._exports.get("memory")
        if not isinstance(memory, wasmtime.Memory):
            raise WasmError("the guest exports no memory")
        return bytes(memory.read(self._store))

    def snapshot(self) -> bytes:
        """Returns a module that starts in this guest's present state."""
        return with_memory(self._module, self.memory())


def identity() -> list[Path]:
    """What a snapshot depends on beside the guest, for a cache's key."""
    return [Path(__file__), Path(wasm_binary.__file__), Path(wasm_module.__file__)]


def snapshot(module: bytes, root: Path) -> bytes:
    """Returns `module` as it is after `_initialize` and `stockade_init`."""
    guest = Guest(module, root)
    guest.call("stockade_init")
    return guest.snapshot()


def with_memory(module: bytes, memory: bytes) -> bytes:
    """Replaces the module's data with one segment, which Wasmtime maps copy-on-write."""
    sections = wasm_binary.read_sections(module)
    payloads = dict(sections)
    parsed = wasm_module.parse(module)
    # The stack lies below all data, and holds nothing between calls.
    stack_pointer, start = _stack_pointer(parsed)
    if start > min(_constant(address) for address, _ in parsed.data):
        raise WasmError("the guest's stack does not come first in its memory")
    image = memory[start:].rstrip(b"\0")
    segment = b"\0" + wasm_binary.i32_const(start) + _END + wasm_binary.sized(image)
    limits = b"\0" + wasm_binary.unsigned(len(memory) // PAGE_SIZE)
    replaced: dict[int, bytes] = {
        SectionId.MEMORY: wasm_binary.vector([limits]),
        SectionId.EXPORT: _with_export(payloads[SectionId.EXPORT], stack_pointer),
        SectionId.DATA: wasm_binary.vector([segment]),
        SectionId.DATA_COUNT: wasm_binary.unsigned(1),
    }
    return wasm_binary.write_sections(
        Section(section.id, replaced.get(section.id, section.payload))
        for section in sections
        if section.id not in (SectionId.START, SectionId.CUSTOM)
    )


def _with_export(export_section: bytes, stack_pointer: int) -> bytes:
    """The worker checks that the stack pointer is at rest before it restores an instance."""
    reader = Reader(export_section)
    count = reader.unsigned()
    added = (
        wasm_binary.sized(b"stockade_stack_pointer") + _GLOBAL + wasm_binary.unsigned(stack_pointer)
    )
    return wasm_binary.unsigned(count + 1) + export_section[reader.position :] + added


def _stack_pointer(module: wasm_module.Module) -> tuple[int, int]:
    """Returns its index, and its value at rest. Any other mutable global would be lost state."""
    mutable = [(i, one.value) for i, one in enumerate(module.globals) if one.mutable]
    if len(mutable) != 1:
        raise WasmError(f"the guest has {len(mutable)} mutable globals, not just a stack pointer")
    index, value = mutable[0]
    return index, _constant(value)


def _constant(address: wasm_module.Address) -> int:
    if address.base is not None:
        raise WasmError("the guest has an initialiser that is no constant")
    return address.offset
