"""A module's sections as data, for the kinds of module that clang's linker writes."""

import enum
from dataclasses import dataclass, field
from typing import NamedTuple

from tools.guests import wasm_binary
from tools.guests.wasm_binary import Reader, Section, SectionId, WasmError, unsigned, vector

_I32 = 0x7F
_FUNCREF = b"\x70"
_FUNCTION_TYPE = 0x60
_END = 0x0B
_GLOBAL_GET = 0x23
_I32_CONST = 0x41
_I32_ADD = 0x6A
_MEMORY_INFO = ("dylink.0", 1)
_FUNCTION_NAMES = ("name", 1)


class Kind(enum.IntEnum):
    FUNCTION = 0
    TABLE = 1
    MEMORY = 2
    GLOBAL = 3


class Address(NamedTuple):
    """A constant expression: `offset`, plus the value of the global `base` if there is one."""

    offset: int
    base: int | None = None


class Import(NamedTuple):
    module: str
    name: str
    kind: Kind
    type: int = 0


class Export(NamedTuple):
    kind: Kind
    target: int


class Global(NamedTuple):
    mutable: bool
    value: Address


class Function(NamedTuple):
    type: int
    body: bytes


@dataclass
class Module:
    types: list[bytes] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    table_size: int = 0
    memory_pages: int = 0
    globals: list[Global] = field(default_factory=list)
    exports: dict[str, Export] = field(default_factory=dict)
    start: int | None = None
    elements: list[tuple[Address, list[int]]] = field(default_factory=list)
    data: list[tuple[Address, bytes]] = field(default_factory=list)
    # The bytes of memory that a side module asks for, zeroed data included.
    side_memory_size: int | None = None
    # From the debugging information, so private functions are here too.
    function_names: dict[int, str] = field(default_factory=dict)

    def imported(self, kind: Kind) -> list[Import]:
        return [entry for entry in self.imports if entry.kind == kind]


def parse(binary: bytes) -> Module:
    module = Module()
    function_types: list[int] = []
    for section in wasm_binary.read_sections(binary):
        reader = Reader(section.payload)
        match section.id:
            case SectionId.CUSTOM:
                _read_custom(reader, module)
            case SectionId.TYPE:
                module.types = reader.vector(_read_type)
            case SectionId.IMPORT:
                module.imports = reader.vector(_read_import)
            case SectionId.FUNCTION:
                function_types = reader.vector(Reader.unsigned)
            case SectionId.TABLE:
                module.table_size = _only(reader.vector(_read_table), "table")
            case SectionId.MEMORY:
                module.memory_pages = _only(reader.vector(_read_limits), "memory")
            case SectionId.GLOBAL:
                module.globals = reader.vector(_read_global)
            case SectionId.EXPORT:
                module.exports = dict(reader.vector(_read_export))
            case SectionId.START:
                module.start = reader.unsigned()
            case SectionId.ELEMENT:
                module.elements = reader.vector(_read_elements)
            case SectionId.CODE:
                bodies = zip(function_types, reader.vector(Reader.sized), strict=True)
                module.functions = [Function(*pair) for pair in bodies]
            case SectionId.DATA:
                module.data = reader.vector(_read_data)
            case SectionId.DATA_COUNT:
                pass
            case _:
                raise WasmError(f"unknown section {section.id}")
    return module


def serialise(module: Module) -> bytes:
    """Writes a module that imports only functions, and whose addresses are all absolute."""
    table_limits = b"\1" + unsigned(module.table_size) * 2
    payloads = {
        SectionId.TYPE: vector(module.types),
        SectionId.IMPORT: vector(map(_write_import, module.imports)),
        SectionId.FUNCTION: vector(unsigned(function.type) for function in module.functions),
        SectionId.TABLE: vector([_FUNCREF + table_limits]),
        SectionId.MEMORY: vector([b"\0" + unsigned(module.memory_pages)]),
        SectionId.GLOBAL: vector(
            bytes([_I32, mutable]) + _write_address(value) for mutable, value in module.globals
        ),
        SectionId.EXPORT: vector(
            wasm_binary.name(name) + bytes([kind]) + unsigned(target)
            for name, (kind, target) in module.exports.items()
        ),
        SectionId.START: b"" if module.start is None else unsigned(module.start),
        SectionId.ELEMENT: vector(
            b"\0" + _write_address(address) + vector(map(unsigned, functions))
            for address, functions in module.elements
        ),
        SectionId.CODE: vector(wasm_binary.sized(function.body) for function in module.functions),
        SectionId.DATA: vector(
            b"\0" + _write_address(address) + wasm_binary.sized(content)
            for address, content in module.data
        ),
    }
    return wasm_binary.write_sections(Section(*item) for item in payloads.items() if item[1])


def _only(sizes: list[int], what: str) -> int:
    if len(sizes) != 1:
        raise WasmError(f"expected one {what}, found {len(sizes)}")
    return sizes[0]


def _read_custom(reader: Reader, module: Module) -> None:
    section = reader.name()
    while section in (_MEMORY_INFO[0], _FUNCTION_NAMES[0]) and not reader.at_end():
        part, content = (section, reader.byte()), Reader(reader.sized())
        if part == _MEMORY_INFO:
            module.side_memory_size = content.unsigned()
        elif part == _FUNCTION_NAMES:
            module.function_names = dict(content.vector(lambda r: (r.unsigned(), r.name())))


def _read_type(reader: Reader) -> bytes:
    start = reader.position
    if reader.byte() != _FUNCTION_TYPE:
        raise WasmError("a type is not a function type")
    reader.sized()  # Parameters
    reader.sized()  # Results
    return reader.data[start : reader.position]


def _read_limits(reader: Reader) -> int:
    flags, minimum = reader.byte(), reader.unsigned()
    if flags > 1:
        raise WasmError("a memory or table is shared or has 64-bit addresses")
    if flags:
        reader.unsigned()
    return minimum


def _read_table(reader: Reader) -> int:
    if reader.take(1) != _FUNCREF:
        raise WasmError("a table does not hold functions")
    return _read_limits(reader)


def _read_mutability(reader: Reader) -> bool:
    if reader.byte() != _I32:
        raise WasmError("a global is not an i32")
    return bool(reader.byte())


def _read_kind(reader: Reader) -> Kind:
    try:
        return Kind(reader.byte())
    except ValueError:
        raise WasmError("an import or export is of an unknown kind") from None


def _read_import(reader: Reader) -> Import:
    module, name, kind = reader.name(), reader.name(), _read_kind(reader)
    match kind:
        case Kind.FUNCTION:
            return Import(module, name, kind, reader.unsigned())
        case Kind.TABLE:
            _read_table(reader)
        case Kind.MEMORY:
            _read_limits(reader)
        case Kind.GLOBAL:
            _read_mutability(reader)
    return Import(module, name, kind)


def _read_export(reader: Reader) -> tuple[str, Export]:
    return reader.name(), Export(_read_kind(reader), reader.unsigned())


def _read_global(reader: Reader) -> Global:
    return Global(_read_mutability(reader), _read_address(reader))


def _read_address(reader: Reader) -> Address:
    # With addition as the only operator, the value is the sum of the operands.
    offset, base = 0, None
    while (opcode := reader.byte()) != _END:
        if opcode == _I32_CONST:
            offset += reader.signed()
        elif opcode == _GLOBAL_GET and base is None:
            base = reader.unsigned()
        elif opcode != _I32_ADD:
            raise WasmError(f"unexpected opcode {opcode:#04x} in a constant expression")
    return Address(offset, base)


def _read_segment_address(reader: Reader) -> Address:
    if reader.unsigned() != 0:
        raise WasmError("a segment is not a plain active one")
    return _read_address(reader)


def _read_elements(reader: Reader) -> tuple[Address, list[int]]:
    return _read_segment_address(reader), reader.vector(Reader.unsigned)


def _read_data(reader: Reader) -> tuple[Address, bytes]:
    return _read_segment_address(reader), reader.sized()


def _write_import(entry: Import) -> bytes:
    if entry.kind != Kind.FUNCTION:
        raise WasmError(f"the import {entry.name} is not a function")
    names = wasm_binary.name(entry.module) + wasm_binary.name(entry.name)
    return names + bytes([entry.kind]) + unsigned(entry.type)


def _write_address(address: Address) -> bytes:
    if address.base is not None:
        raise WasmError("an address is still relative")
    return wasm_binary.i32_const(address.offset) + bytes([_END])
