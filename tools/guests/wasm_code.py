"""Renumbers the functions, types and globals that a function's body refers to."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tools.guests.wasm_binary import Reader, WasmError, i32_const, signed, unsigned

_BLOCKS = frozenset((0x02, 0x03, 0x04))
_BR_TABLE = 0x0E
_CALL = 0x10
_CALL_INDIRECT = 0x11
_GLOBAL_GET = 0x23
_GLOBAL_SET = 0x24
_MISC_PREFIX = 0xFC
_SIMD_PREFIX = 0xFD

# What follows each opcode that needs no change: so many LEB128 numbers, then so many bytes.
_Operands = dict[int, tuple[int, int]]
_PLAIN: _Operands = {
    **dict.fromkeys((0x00, 0x01, 0x05, 0x0B, 0x0F, 0x1A, 0x1B), (0, 0)),  # Control, drop, select
    **dict.fromkeys((0x0C, 0x0D, 0x20, 0x21, 0x22), (1, 0)),  # Branches, locals
    **dict.fromkeys(range(0x28, 0x3F), (2, 0)),  # Loads, stores
    **dict.fromkeys((0x3F, 0x40, 0x41, 0x42), (1, 0)),  # Memory size and growth, integers
    0x43: (0, 4),  # f32.const
    0x44: (0, 8),  # f64.const
    **dict.fromkeys(range(0x45, 0xC5), (0, 0)),  # Arithmetic
}
_MISC: _Operands = {
    **dict.fromkeys(range(8), (0, 0)),  # Saturating conversions
    10: (2, 0),  # memory.copy
    11: (1, 0),  # memory.fill
}
_SIMD: _Operands = {
    **dict.fromkeys(range(0x100), (0, 0)),  # Arithmetic, unless listed below
    **dict.fromkeys((*range(0x0C), 0x5C, 0x5D), (2, 0)),  # Loads, stores
    **dict.fromkeys((0x0C, 0x0D), (0, 16)),  # v128.const, shuffle
    **dict.fromkeys(range(0x15, 0x23), (0, 1)),  # Lanes
    **dict.fromkeys(range(0x54, 0x5C), (2, 1)),  # Loads and stores of lanes
}
_PREFIXED = {_MISC_PREFIX: _MISC, _SIMD_PREFIX: _SIMD}


class Renumbering(NamedTuple):
    """New indices by old ones. Each global is either a variable or folded into a constant."""

    functions: Sequence[int]
    types: Sequence[int]
    variables: Mapping[int, int]
    constants: Mapping[int, int]


def rewrite(body: bytes, renumbering: Renumbering) -> bytes:
    """Fails on an opcode that it does not know, which might hold an index."""
    reader = Reader(body)
    reader.vector(lambda locals_: (locals_.unsigned(), locals_.byte()))
    pieces = []
    copied = 0
    while not reader.at_end():
        start = reader.position
        replacement = _read_instruction(reader, renumbering)
        if replacement is not None:
            pieces += [body[copied:start], replacement]
            copied = reader.position
    return b"".join([*pieces, body[copied:]])


def _read_instruction(reader: Reader, renumbering: Renumbering) -> bytes | None:
    """Returns the instruction's replacement, or None if it stays as it is."""
    opcode = reader.byte()
    if opcode in _PLAIN:
        _skip(reader, *_PLAIN[opcode])
    elif opcode == _CALL:
        return bytes([opcode]) + unsigned(renumbering.functions[reader.unsigned()])
    elif opcode in _BLOCKS:
        # Negative numbers stand for no result or a single one; others are types.
        if (block_type := reader.signed()) >= 0:
            return bytes([opcode]) + signed(renumbering.types[block_type])
    elif opcode in (_GLOBAL_GET, _GLOBAL_SET):
        return _global_access(opcode, reader.unsigned(), renumbering)
    elif opcode == _CALL_INDIRECT:
        signature, table = renumbering.types[reader.unsigned()], reader.unsigned()
        return bytes([opcode]) + unsigned(signature) + unsigned(table)
    elif opcode == _BR_TABLE:
        _skip(reader, reader.unsigned() + 1, 0)
    elif opcode in _PREFIXED:
        second = reader.unsigned()
        if second not in _PREFIXED[opcode]:
            raise WasmError(f"unknown opcode {opcode:#04x} {second}")
        _skip(reader, *_PREFIXED[opcode][second])
    else:
        raise WasmError(f"unknown opcode {opcode:#04x}")
    return None


def _skip(reader: Reader, numbers: int, size: int) -> None:
    for _ in range(numbers):
        reader.unsigned()
    if size:
        reader.take(size)


def _global_access(opcode: int, index: int, renumbering: Renumbering) -> bytes:
    if index in renumbering.variables:
        return bytes([opcode]) + unsigned(renumbering.variables[index])
    if opcode == _GLOBAL_SET:
        raise WasmError(f"the code assigns to global {index}, which was made a constant")
    return i32_const(renumbering.constants[index])
