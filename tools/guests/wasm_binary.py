"""Reads and writes the pieces of WebAssembly's binary format: numbers, vectors and sections."""

import enum
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

MAGIC = b"\0asm\1\0\0\0"
PAGE_SIZE = 65536

_T = TypeVar("_T")


class WasmError(Exception):
    """A module is malformed, or does not have the shape that the build relies on."""


class SectionId(enum.IntEnum):
    CUSTOM = 0
    TYPE = 1
    IMPORT = 2
    FUNCTION = 3
    TABLE = 4
    MEMORY = 5
    GLOBAL = 6
    EXPORT = 7
    START = 8
    ELEMENT = 9
    CODE = 10
    DATA = 11
    DATA_COUNT = 12


class Section(NamedTuple):
    id: int
    payload: bytes


class Reader:
    """A cursor over bytes that raises `WasmError` instead of reading past their end."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = 0

    def at_end(self) -> bool:
        return self.position >= len(self.data)

    def byte(self) -> int:
        return self.take(1)[0]

    def take(self, size: int) -> bytes:
        start, self.position = self.position, self.position + size
        if self.position > len(self.data):
            raise WasmError("the module ends too early")
        return self.data[start : self.position]

    def unsigned(self) -> int:
        value = shift = 0
        while True:
            byte = self.byte()
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    def signed(self) -> int:
        start = self.position
        value = self.unsigned()
        bits = 7 * (self.position - start)
        return value - (1 << bits) if value >> (bits - 1) else value

    def sized(self) -> bytes:
        """Reads bytes that follow their own length."""
        return self.take(self.unsigned())

    def name(self) -> str:
        return self.sized().decode()

    def vector(self, read_item: Callable[["Reader"], _T]) -> list[_T]:
        return [read_item(self) for _ in range(self.unsigned())]


def unsigned(value: int) -> bytes:
    """Encodes unsigned LEB128."""
    if value < 0:
        raise WasmError(f"{value} is not unsigned")
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def signed(value: int) -> bytes:
    """Encodes signed LEB128."""
    encoded = bytearray()
    while not -0x40 <= value < 0x40:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value & 0x7F)
    return bytes(encoded)


def sized(data: bytes) -> bytes:
    return unsigned(len(data)) + data


def name(text: str) -> bytes:
    return sized(text.encode())


def vector(items: Iterable[bytes]) -> bytes:
    encoded = list(items)
    return unsigned(len(encoded)) + b"".join(encoded)


def i32_const(value: int) -> bytes:
    """Encodes the instruction. A constant expression needs an `end` (0x0B) after it."""
    return b"\x41" + signed(value)


def read_sections(module: bytes) -> list[Section]:
    reader = Reader(module)
    if reader.take(len(MAGIC)) != MAGIC:
        raise WasmError("not a core WebAssembly module")
    sections = []
    while not reader.at_end():
        sections.append(Section(reader.byte(), reader.sized()))
    return sections


def write_sections(sections: Iterable[Section]) -> bytes:
    return MAGIC + b"".join(bytes([section.id]) + sized(section.payload) for section in sections)
