"""What a type annotation means to the gate and to the tool."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ._native_values import encode_native
from ._values import parse

Schema = dict[str, Any]


class Shape(NamedTuple):
    """`convert` turns a checked value into the declared type, or raises TypeError or ValueError.

    It changes a value's type and never its meaning, since the gate has already judged it. For a
    plain shape the value comes back equal, so `convert` only serves to choose within a union.
    """

    schema: Schema
    convert: Callable[[Any], Any]
    is_plain: bool = False

    def stating(self, **keywords: object) -> "Shape":
        return self._replace(schema={**self.schema, **keywords})


ANY = Shape({}, lambda value: value, is_plain=True)


def as_json(value: object) -> Any:
    """The form in which a value stands in a schema. Raises TypeError or ValueError."""
    return parse(encode_native(value))


def expect(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise TypeError(f"expected {kinds[0].__name__}, not {type(value).__name__}")
    return value


def exactly(schema: Schema, *kinds: type) -> Shape:
    return Shape(schema, lambda value: expect(value, *kinds), is_plain=True)


NULL = exactly({"type": "null"}, type(None))


def any_of(*schemas: Schema) -> Schema:
    choices: list[Schema] = []
    for schema in schemas:
        for choice in schema["anyOf"] if set(schema) == {"anyOf"} else [schema]:
            if choice not in choices:
                choices.append(choice)
    if {} in choices:
        return {}
    return choices[0] if len(choices) == 1 else {"anyOf": choices}


def union(shapes: Sequence[Shape]) -> Shape:
    in_order = sorted(shapes, key=lambda shape: (shape is ANY, not shape.is_plain))

    def convert(value: Any) -> Any:
        fits, reasons = [], []
        for shape in in_order:
            try:
                fits.append(shape.convert(value))
            except (TypeError, ValueError) as error:
                reasons.append(str(error))
                continue
            # The first choice wins, unless a later one takes a scalar just as it is.
            if type(value) in (list, dict) or (fits[-1] is value and shape is not ANY):
                return fits[-1]
        if not fits:
            raise ValueError("; or ".join(reasons))
        return fits[0]

    schema = any_of(*(shape.schema for shape in shapes))
    return Shape(schema, convert, all(shape.is_plain for shape in shapes))


def choice(options: Sequence[object]) -> Shape:
    """For a Literal or an Enum."""
    try:
        by_text = {encode_native(option): option for option in options}
    except (TypeError, ValueError):
        return ANY
    values = [parse(text) for text in by_text]

    def convert(value: Any) -> Any:
        text = encode_native(value)
        if text in by_text:
            return by_text[text]
        # JavaScript cannot tell 1.0 from 1.
        for number, option in zip(values, by_text.values(), strict=True):
            if {type(number), type(value)} == {int, float} and number == value:
                return option
        raise ValueError(f"expected one of {', '.join(by_text)}")

    schema: Schema = {"enum": values}
    for kind, name in ((str, "string"), (int, "integer")):
        if all(type(value) is kind for value in values):
            schema = {"type": name, **schema}
    return Shape(schema, convert, all(type(option) in (str, int, bool) for option in options))


NO_DEFAULT: Any = object()


class Members:
    """The named members of an object: a tool's parameters, or a class's fields."""

    def __init__(self) -> None:
        self.shapes: dict[str, Shape] = {}
        self.required: list[str] = []
        self.others: Shape | None = None

    def add(self, name: str, shape: Shape, *, required: bool, default: object = NO_DEFAULT) -> None:
        # As in `limit: int = None`. The gate checks defaults too.
        if type(default) in (type(None), bool, int, float, str) and not _allows(shape, default):
            notes = {key: text for key, text in shape.schema.items() if key == "description"}
            rest = {key: value for key, value in shape.schema.items() if key not in notes}
            extra = NULL if default is None else choice([default])
            shape = union([shape._replace(schema=rest), extra]).stating(**notes)
        self.shapes[name] = shape if default is NO_DEFAULT else _with_default(shape, default)
        if required:
            self.required.append(name)

    @property
    def is_plain(self) -> bool:
        return all(shape.is_plain for shape in [*self.shapes.values(), self.others or ANY])

    def schema(self) -> Schema:
        return {
            "type": "object",
            "properties": {name: shape.schema for name, shape in self.shapes.items()},
            "required": self.required,
            "additionalProperties": self.others is not None and (self.others.schema or True),
        }

    def convert(self, value: Any) -> dict[str, Any]:
        """Checks every member, so that a union can tell one kind of object from another."""
        converted = {}
        for name, item in expect(value, dict).items():
            shape = self.shapes.get(name, self.others)
            if shape is None:
                raise TypeError(f"there is no member {name!r}")
            converted[name] = _convert_member(name, shape, item)
        for name in self.required:
            if name not in converted:
                raise TypeError(f"{name} is missing")
        return converted

    def convert_arguments(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Leaves the checking to the gate, and plain values alone."""
        for name, item in arguments.items():
            shape = self.shapes.get(name, self.others)
            if shape is not None and not shape.is_plain:
                arguments[name] = _convert_member(name, shape, item)
        return arguments


def _convert_member(name: str, shape: Shape, value: object) -> Any:
    try:
        return shape.convert(value)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name}: {error}") from error


def _allows(shape: Shape, value: object) -> bool:
    try:
        shape.convert(value)
    except (TypeError, ValueError):
        return False
    return True


def _with_default(shape: Shape, default: object) -> Shape:
    try:
        return shape.stating(default=as_json(default))
    except (TypeError, ValueError):
        return shape  # A sentinel, perhaps. The gate sees an argument that is missing.
