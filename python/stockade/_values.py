"""The codec of docs/values.md.

The Python guest embeds this file, so it imports nothing from the package. `decimal`, `datetime`
and `zoneinfo` are imported only when a value needs them.
"""

from __future__ import annotations

import binascii
import json
import sys
from collections import Counter
from itertools import chain
from json.encoder import encode_basestring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    Hook = Callable[[Any], Any]

MAX_DEPTH = 128
_MAX_PLAIN_INT = 2**53 - 1
_MAX_DIGITS = 4000
_FIRST_HEX_INT = 10**_MAX_DIGITS
_BULK_LENGTH = 256
_MAX_REPR = 1 << 20
_MAX_COMPARISONS_PER_KEY = 256


class Opaque:
    """Stands for a value that could not cross the wall. Only its `repr` came."""

    __slots__ = ("repr",)

    def __init__(self, repr: str) -> None:
        self.repr = repr

    def __repr__(self) -> str:
        return self.repr

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Opaque) and other.repr == self.repr

    def __hash__(self) -> int:
        return hash(self.repr)


def encode(value: object, *, lenient: bool = False, hook: Hook | None = None) -> str:
    """Returns JSON text, which can always be encoded as UTF-8.

    Raises TypeError for a type that cannot cross, and ValueError for a value that is cyclic or too
    deep. With `lenient`, such a part, or in the second case the whole value, becomes opaque.

    `hook` sees each value that is not exactly of a built-in type. It returns a replacement, or
    NotImplemented.
    """
    try:
        return _Encoder(lenient, hook).text(value)
    except (_ShapeError, RecursionError) as error:
        if lenient:
            return _opaque(value)
        raise ValueError(str(error)) from None


def decode(text: str | bytes, *, strict: bool = False) -> Any:
    """Returns the value in JSON text, which may be hostile.

    A malformed tag becomes an Opaque, or with `strict` raises ValueError. Text that is not JSON
    always raises ValueError.
    """
    if not isinstance(text, str):
        text = str(text, "utf-8", "replace")
    if "$type" not in text and "\\u00" not in text:
        return parse(text)
    return _parse(text, _STRICT if strict else _LENIENT)


def parse(text: str) -> Any:
    """Returns the JSON in `text` with its tags left as they are."""
    return _parse(text, _PLAIN)


class _ShapeError(Exception):
    """The value is cyclic or too deep."""


class _Encoder:
    __slots__ = ("_hook", "_lenient", "_parents", "_tries_bulk")

    def __init__(self, lenient: bool, hook: Hook | None) -> None:
        self._lenient = lenient
        self._hook = hook
        self._parents: set[int] = set()
        self._tries_bulk = True

    def text(self, value: Any) -> str:
        kind = type(value)
        scalar = _SCALARS.get(kind)
        if scalar is not None:
            return scalar(value)
        parents = self._parents
        identity = id(value)
        if identity in parents:
            raise _ShapeError(f"a cyclic {kind.__name__} cannot cross the sandbox's wall")
        if kind not in _CONTAINERS:
            return self._other(value)
        if len(parents) >= MAX_DEPTH:
            raise _ShapeError(f"the value is nested more than {MAX_DEPTH} levels deep")
        if len(value) >= _BULK_LENGTH and self._tries_bulk and kind in (list, dict):
            if (bulk := _encode_if_plain(value, MAX_DEPTH - len(parents))) is not None:
                return bulk
            self._tries_bulk = False  # Or each level within would repeat the attempt.
        parents.add(identity)
        text = self._dict(value) if kind is dict else self._sequence(value)
        parents.remove(identity)
        return text

    def _items(self, items: Iterable[Any]) -> list[str]:
        scalar, other = _SCALARS.get, self.text
        return [scalar(type(item), other)(item) for item in items]

    def _sequence(self, value: Iterable[Any]) -> str:
        text = f"[{','.join(self._items(value))}]"
        return text if type(value) is list else _tagged(type(value).__name__, text)

    def _dict(self, value: dict[Any, Any]) -> str:
        scalar, other = _SCALARS.get, self.text
        members = []
        for key in value:
            if type(key) is not str or key == "$type" or not (key.isascii() or _is_utf8(key)):
                return self._pairs(value)
        for key, item in value.items():
            members.append(f"{encode_basestring(key)}:{scalar(type(item), other)(item)}")
        return f"{{{','.join(members)}}}"

    def _pairs(self, value: dict[Any, Any]) -> str:
        keys = self._items(value)
        pairs = zip(keys, self._items(value.values()))  # noqa: B905 (guests run this on Python 3.9 too)
        # Keys such as the members of a string enum turn out to be plain strings after all.
        if all(key[0] == '"' and key != '"$type"' for key in keys) and len(set(keys)) == len(keys):
            return f"{{{','.join([f'{key}:{item}' for key, item in pairs])}}}"
        return _tagged("dict", f"[{','.join([f'[{key},{item}]' for key, item in pairs])}]")

    def _other(self, value: Any) -> str:
        replacement = NotImplemented if self._hook is None else self._hook(value)
        if replacement is NotImplemented:
            replacement = _as_builtin(value)
        if replacement is not NotImplemented:
            if type(replacement) not in _CONTAINERS:
                return self.text(replacement)
            return self._in_place_of(value, replacement)
        text = _encode_library_type(value)
        if text is not None:
            return text
        if self._lenient:
            return _opaque(value)
        raise TypeError(
            f"a value of type {type(value).__name__} cannot cross the sandbox's wall; use None, "
            "numbers, text, bytes, lists, tuples, sets, dicts, decimals, dates or times"
        )

    def _in_place_of(self, original: object, container: Any) -> str:
        # The container is new each time, so only the original can reveal a cycle.
        if len(self._parents) >= MAX_DEPTH:
            raise _ShapeError(f"the value is nested more than {MAX_DEPTH} levels deep")
        self._parents.add(id(original))
        text = self._dict(container) if type(container) is dict else self._sequence(container)
        self._parents.remove(id(original))
        return text


_BULK_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
_PLAIN_TYPES = frozenset((str, int, float, bool, type(None), list, dict))


def _encode_if_plain(value: object, depth: int) -> str | None:
    """Lets the C encoder do a large value, and then checks that nothing in it needed a tag."""
    try:
        text = _BULK_ENCODER.encode(value)
    except (TypeError, ValueError, RecursionError):
        return None
    # It has no cycle, so this walk, a whole level at a time, is in proportion to the text.
    level: list[Any] = [value]
    for depth_left in range(depth, -1, -1):
        kinds = set(map(type, level))
        ints = [item for item in level if type(item) is int] if int in kinds else []
        lists = [item for item in level if type(item) is list] if list in kinds else []
        dicts = [item for item in level if type(item) is dict] if dict in kinds else []
        keys = set(chain.from_iterable(dicts))
        if (
            not kinds <= _PLAIN_TYPES
            or max(map(abs, ints), default=0) > _MAX_PLAIN_INT
            or "$type" in keys
            or not set(map(type, keys)) <= {str}
            or (depth_left == 0 and (lists or dicts))
        ):
            return None
        level = [*chain.from_iterable(lists), *chain.from_iterable(map(dict.values, dicts))]
        if not level:
            break
    return text if text.isascii() or _is_utf8(text) else None


def _tagged(tag: str, text: str) -> str:
    return f'{{"$type":"{tag}","value":{text}}}'


def _is_utf8(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _base64(data: bytes | bytearray) -> str:
    return f'"{binascii.b2a_base64(data, newline=False).decode()}"'


def _encode_str(value: str) -> str:
    if value.isascii() or _is_utf8(value):
        return encode_basestring(value)
    return _tagged("str", _base64(value.encode("utf-8", "surrogatepass")))


def _encode_int(value: int) -> str:
    if -_MAX_PLAIN_INT <= value <= _MAX_PLAIN_INT:
        return repr(value)
    return _tagged("int", f'"{value}"' if abs(value) < _FIRST_HEX_INT else f'"{value:#x}"')


def _encode_float(value: float) -> str:
    # The difference is NaN for the infinities and for NaN.
    return repr(value) if value - value == 0 else _tagged("float", f'"{value!r}"')


def _encode_bytes(value: bytes | bytearray) -> str:
    return _tagged("bytes", _base64(value))


_SCALARS: dict[type, Callable[[Any], str]] = {
    str: _encode_str,
    int: _encode_int,
    float: _encode_float,
    bool: {True: "true", False: "false"}.__getitem__,
    type(None): {None: "null"}.__getitem__,
    bytes: _encode_bytes,
    bytearray: _encode_bytes,
}
_CONTAINERS = frozenset((list, dict, tuple, set, frozenset))
_BASES: tuple[tuple[type, Callable[[Any], object]], ...] = (
    (str, str.__str__),
    (int, int.__int__),
    (float, float.__float__),
    (dict, lambda value: dict(value.items())),
    (list, list),
    (tuple, tuple),
    (set, set),
    (frozenset, frozenset),
    (bytes, bytes),
    (bytearray, bytes),
    (memoryview, bytes),
)


def _as_builtin(value: object) -> Any:
    """Lets a Counter cross as a dict, a named tuple as a tuple, and so on."""
    for base, convert in _BASES:
        if issubclass(type(value), base):
            return convert(value)
    return NotImplemented


def _encode_library_type(value: Any) -> str | None:
    if "decimal" in sys.modules:
        from decimal import Decimal

        if isinstance(value, Decimal):
            return _tagged("decimal", f'"{Decimal.__str__(value)}"')
    if "datetime" not in sys.modules:
        return None
    from datetime import date, datetime, time, timedelta

    if isinstance(value, datetime):
        text = f'"{datetime.isoformat(value)}"'
        zone = getattr(value.tzinfo, "key", None)
        if isinstance(zone, str) and _is_zone_name(zone):
            text += f',"zone":"{zone}"'
        return _tagged("datetime", text + ',"fold":1' if value.fold else text)
    if isinstance(value, date):
        return _tagged("date", f'"{date.isoformat(value)}"')
    # Without a date, a named zone has no offset to write down.
    if isinstance(value, time) and (value.tzinfo is None or value.utcoffset() is not None):
        return _tagged("time", f'"{time.isoformat(value)}"')
    if isinstance(value, timedelta):
        return _tagged("timedelta", f"[{value.days},{value.seconds},{value.microseconds}]")
    return None


def safe_repr(value: object) -> str:
    try:
        text = repr(value)
    except Exception:
        text = hex(value) if type(value) is int else f"<{type(value).__name__}>"
    if len(text) > _MAX_REPR:
        text = text[:_MAX_REPR] + "..."
    return text.encode("utf-8", "backslashreplace").decode()


def _opaque(value: object) -> str:
    return _tagged("opaque", encode_basestring(safe_repr(value)))


def _is_zone_name(name: str) -> bool:
    parts = name.replace("_", "").replace("-", "").replace("+", "").split("/")
    return len(name) <= 64 and name.isascii() and all(part.isalnum() for part in parts)


def _decode_int(text: str) -> int:
    digits = text.removeprefix("-")
    if digits.isascii() and digits.isalnum():
        if digits.startswith("0x"):
            return int(text, 16)
        # Converting decimal digits takes quadratic time.
        if len(digits) <= _MAX_DIGITS:
            return int(text)
    raise ValueError("it is not an integer")


def _decode_float(text: str) -> float:
    if text not in ("nan", "inf", "-inf"):
        raise ValueError("it is not nan, inf or -inf")
    return float(text)


def _decode_bytes(text: str) -> bytes:
    data = binascii.a2b_base64(text)
    # The decoder skips characters that it does not know.
    if (len(data) + 2) // 3 * 4 != len(text):
        raise ValueError("it is not Base64")
    return data


def _holds_huge_int(key: object) -> bool:
    if isinstance(key, (tuple, frozenset)):
        return any(map(_holds_huge_int, key))
    return isinstance(key, int) and abs(key) >= _FIRST_HEX_INT


def _check_keys(keys: list[Any]) -> None:
    """Refuses keys whose hashes were chosen to make building a table slow."""
    hashes = list(map(hash, keys))
    if len(set(hashes)) == len(keys):
        return
    counts = Counter(hashes)
    comparisons = sum(count * count for count in counts.values())
    # Comparing a huge integer with a decimal takes quadratic time as well.
    if comparisons > _MAX_COMPARISONS_PER_KEY * len(keys) or any(
        counts[code] > 1 and _holds_huge_int(key)
        for code, key in zip(hashes, keys)  # noqa: B905
    ):
        raise ValueError("too many of its keys have the same hash")


def _decode_set(items: list[Any]) -> set[Any]:
    _check_keys(items)
    result = set(items)
    if len(result) != len(items):
        raise ValueError("some of its members are equal in Python")
    return result


def _decode_dict(pairs: list[Any]) -> dict[Any, Any]:
    if not all(type(pair) is list and len(pair) == 2 for pair in pairs):
        raise ValueError("it is not a list of pairs")
    _check_keys([pair[0] for pair in pairs])
    result = dict(pairs)
    if len(result) != len(pairs):
        raise ValueError("some of its keys are equal in Python")
    return result


def _decode_decimal(text: str) -> object:
    from decimal import Context, Decimal, InvalidOperation

    if not text.isascii() or "_" in text or text != text.strip():
        raise ValueError("it is not a decimal")
    return Decimal(text, Context(traps=[InvalidOperation]))


def _decode_date(text: str) -> object:
    from datetime import date

    return date.fromisoformat(text)


def _decode_time(text: str) -> object:
    from datetime import time

    return time.fromisoformat(text.replace("Z", "+00:00"))


def _decode_datetime(text: str) -> object:
    from datetime import datetime

    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def _decode_timedelta(parts: list[Any]) -> object:
    from datetime import timedelta

    if len(parts) != 3 or any(type(part) is not int for part in parts):
        raise ValueError("it is not three integers")
    return timedelta(*parts)


def _with_zone(moment: Any, zone: object) -> Any:
    """Where the zone is unknown here, or disagrees with the offset, the offset alone stays."""
    if not isinstance(zone, str) or not _is_zone_name(zone):
        return moment
    from zoneinfo import ZoneInfo

    try:
        zoned = moment.replace(tzinfo=ZoneInfo(zone))
        return zoned if zoned.utcoffset() == moment.utcoffset() else moment
    except Exception:
        return moment


_TAGS: dict[str, tuple[type, Callable[[Any], Any]]] = {
    "int": (str, _decode_int),
    "float": (str, _decode_float),
    "bytes": (str, _decode_bytes),
    "str": (str, lambda text: _decode_bytes(text).decode("utf-8", "surrogatepass")),
    "tuple": (list, tuple),
    "set": (list, _decode_set),
    "frozenset": (list, lambda items: frozenset(_decode_set(items))),
    "dict": (list, _decode_dict),
    "decimal": (str, _decode_decimal),
    "date": (str, _decode_date),
    "time": (str, _decode_time),
    "datetime": (str, _decode_datetime),
    "timedelta": (list, _decode_timedelta),
    "opaque": (str, Opaque),
}


def _untag(members: dict[str, Any]) -> Any:
    if "$type" not in members:
        return members
    tag, value = members["$type"], members.get("value")
    if type(tag) is not str or tag not in _TAGS:
        raise ValueError("a value has an unknown $type")
    expected, convert = _TAGS[tag]
    try:
        if type(value) is not expected:
            raise ValueError(f"it is not a {expected.__name__}")
        result = convert(value)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise ValueError(f"a {tag} cannot be decoded: {str(error)[:200]}") from None
    if tag == "datetime":
        return _with_zone(result.replace(fold=int(members.get("fold") == 1)), members.get("zone"))
    return result


def _untag_leniently(members: dict[str, Any]) -> Any:
    if "$type" not in members:
        return members
    try:
        return _untag(members)
    except ValueError as error:
        # Only a short excerpt: nested failures would otherwise copy the same text again and again.
        import reprlib

        try:
            return Opaque(f"<{error}: {reprlib.repr(members.get('value'))[:1000]}>")
        except ValueError:
            return Opaque(f"<{error}>")


def _bounded_int(digits: str) -> object:
    if len(digits) > _MAX_DIGITS + 1:
        return Opaque(f"<an integer of {len(digits)} digits>")
    return int(digits)


def _decoders(hook: Hook | None) -> tuple[json.JSONDecoder, json.JSONDecoder]:
    """A fast decoder, and one that looks at the length of each integer."""
    return (
        json.JSONDecoder(object_hook=hook),
        json.JSONDecoder(object_hook=hook, parse_int=_bounded_int),
    )


_PLAIN = _decoders(None)
_STRICT = _decoders(_untag)
_LENIENT = _decoders(_untag_leniently)


def _python_refuses_long_integers() -> bool:
    return hasattr(sys, "get_int_max_str_digits") and 0 < sys.get_int_max_str_digits() <= 10_000


def _parse(text: str, decoders: tuple[json.JSONDecoder, json.JSONDecoder]) -> Any:
    fast, careful = decoders
    try:
        if len(text) <= _MAX_DIGITS or _python_refuses_long_integers():
            try:
                value, end = fast.raw_decode(text)
                if end == len(text):
                    return value
            except ValueError:
                pass
        return careful.decode(text)
    except RecursionError:
        raise ValueError("the value is nested too deeply") from None
