"""Turns type annotations into shapes. A type that is not understood allows any value."""

import dataclasses
import enum
import inspect
import sys
import types
import typing
from collections import abc
from typing import Any

from ._scalar_shapes import scalar_shape
from ._shape import ANY, NO_DEFAULT, Members, Schema, Shape, choice, expect, union

_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable)
_SETS = (set, frozenset, abc.Set, abc.MutableSet)
_DICTS = (dict, abc.Mapping, abc.MutableMapping)
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
# Other factories, such as a clock, give a new value each time.
_CONSTANT_FACTORIES = (list, dict, set, frozenset, tuple, str)

Parents = tuple[object, ...]


@dataclasses.dataclass
class _Reference:
    kind: Any


def with_definitions(schema: Schema) -> Schema:
    """Completes a whole schema: the gate must see a recursive type's defaults at every level."""
    kinds: list[Any] = []

    def name_of(kind: Any) -> str:
        if kind not in kinds:
            kinds.append(kind)
        earlier = sum(other.__name__ == kind.__name__ for other in kinds[: kinds.index(kind)])
        return f"{kind.__name__}{earlier or ''}"

    def spell(part: Any) -> Any:
        if isinstance(part, _Reference):
            return f"#/$defs/{name_of(part.kind)}"
        if isinstance(part, dict):
            return {key: spell(item) for key, item in part.items()}
        return [spell(item) for item in part] if isinstance(part, list) else part

    whole: Schema = spell(schema)
    for kind in kinds:  # It grows meanwhile.
        whole.setdefault("$defs", {})[name_of(kind)] = spell(shape_of(kind).schema)
    return whole


def resolve(annotation: object, names: dict[str, Any]) -> Any:
    """Evaluates the strings in one annotation. If a name is unknown, it means Any."""
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    try:
        # Distinct locals keep `typing` from reusing what a string meant in another module.
        return typing.get_type_hints(holder, names, {}, include_extras=True)["it"]
    except Exception:
        return Any


def shape_of(annotation: Any, parents: Parents = ()) -> Shape:
    """`parents` are the classes being described. Where one recurs, see `with_definitions`."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    kind = origin or annotation
    if annotation is None:
        return shape_of(type(None))
    if isinstance(annotation, str):
        module = sys.modules.get(getattr(parents[-1], "__module__", "")) if parents else None
        resolved = resolve(annotation, getattr(module, "__dict__", {}))
        return shape_of(resolved, parents)
    if origin is typing.Annotated:
        return annotate(shape_of(arguments[0], parents), arguments[1:])
    if origin in (typing.Union, types.UnionType):
        return union([shape_of(argument, parents) for argument in arguments])
    if origin is typing.Literal:
        return choice(arguments)
    if _qualifier(annotation) is not None:
        return shape_of(arguments[0], parents)
    if hasattr(annotation, "__supertype__"):
        return shape_of(annotation.__supertype__, parents)
    if any(kind is parent for parent in parents):
        return _recurring(kind)
    if type(annotation).__name__ == "TypeAliasType":
        return shape_of(annotation.__value__, (*parents, annotation))
    if not isinstance(kind, type):
        return ANY
    if kind is tuple or kind in _LISTS or kind in _SETS or kind in _DICTS:
        return _container(kind, arguments, parents)
    return scalar_shape(kind) or _class(kind, (*parents, kind))


def annotate(shape: Shape, notes: abc.Iterable[object]) -> Shape:
    """Takes descriptions and bounds from the metadata of Annotated or of a Pydantic field."""
    for note in notes:
        description = note if isinstance(note, str) else getattr(note, "description", None)
        if isinstance(description, str):
            shape = shape.stating(description=description)
        if is_pydantic_field(note):
            shape = annotate(shape, getattr(note, "metadata", ()))
        for attribute, keyword in _BOUNDS.items():
            bound = getattr(note, attribute, None)
            if isinstance(bound, int | float) and abs(bound) < 2**63:
                shape = shape.stating(**{keyword: bound})
    return shape


def is_pydantic_field(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("pydantic.fields"), "FieldInfo", ()))


def is_pydantic_model(kind: object) -> bool:
    base = getattr(sys.modules.get("pydantic.main"), "BaseModel", ())
    return isinstance(kind, type) and issubclass(kind, base)


def default_of(field: Any) -> Any:
    """The default of a dataclass's or a Pydantic model's field, if it is always the same."""
    if field.default_factory in _CONSTANT_FACTORIES:
        return field.default_factory()
    missing = field.default is dataclasses.MISSING or repr(field.default) == "PydanticUndefined"
    return NO_DEFAULT if missing else field.default


def _qualifier(annotation: object) -> str | None:
    name = getattr(typing.get_origin(annotation), "_name", None)
    return name if name in ("Required", "NotRequired", "ReadOnly", "Final") else None


def _recurring(kind: object) -> Shape:
    found: list[Shape] = []

    def convert(value: object) -> Any:
        if not found:
            found.append(shape_of(kind))
        return found[0].convert(value)

    return Shape({"$ref": _Reference(kind)}, convert)


def _container(kind: type, arguments: tuple[Any, ...], parents: Parents) -> Shape:
    parts = [shape_of(argument, parents) for argument in arguments if argument is not ...]
    if kind in _DICTS:
        return _mapping(*(parts if len(parts) == 2 else (ANY, ANY)))
    if kind is tuple and arguments and ... not in arguments:
        return _fixed_tuple(parts, tuple)
    item = parts[0] if parts else ANY
    items = {"items": item.schema} if item.schema else {}
    schema: Schema = {"x-type": "set", **items} if kind in _SETS else {"type": "array", **items}
    build: type = list if kind in _LISTS else kind if kind in (tuple, frozenset) else set

    def convert(value: Any) -> Any:
        return build(map(item.convert, expect(value, list, tuple, set, frozenset)))

    return Shape(schema, convert)


def _fixed_tuple(parts: list[Shape], build: abc.Callable[[list[Any]], object]) -> Shape:
    def convert(value: Any) -> object:
        if len(expect(value, list, tuple)) != len(parts):
            raise ValueError(f"expected {len(parts)} items, not {len(value)}")
        return build([part.convert(item) for part, item in zip(parts, value, strict=True)])

    schemas = [part.schema for part in parts]
    sizes = {"minItems": len(parts), "maxItems": len(parts)}
    return Shape({"type": "array", "prefixItems": schemas, **sizes}, convert)


def _mapping(key: Shape, item: Shape) -> Shape:
    def convert(value: Any) -> dict[Any, Any]:
        return {key.convert(name): item.convert(it) for name, it in expect(value, dict).items()}

    has_text_keys = key.schema.get("type") == "string" or not key.schema
    schema: Schema = {"type": "object"} if has_text_keys else {"x-type": "dict"}
    if item.schema:
        schema["additionalProperties"] = item.schema
    return Shape(schema, convert, key.is_plain and item.is_plain)


def _class(kind: Any, parents: Parents) -> Shape:
    if issubclass(kind, enum.Flag):
        return Shape({"type": "integer", "minimum": 0}, lambda value: kind(expect(value, int)))
    if issubclass(kind, enum.Enum):
        return choice(list(kind))
    if is_pydantic_model(kind):
        return _model(kind, parents).stating(title=kind.__name__)
    if issubclass(kind, dict) and hasattr(kind, "__required_keys__"):
        return _typed_dict(kind, parents).stating(title=kind.__name__)
    if hasattr(kind, "__dataclass_fields__"):
        return _dataclass(kind, parents).stating(title=kind.__name__)
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        hints = _hints(kind)
        parts = [shape_of(hints.get(name, Any), parents) for name in kind._fields]
        return _fixed_tuple(parts, kind._make)
    return ANY


def _hints(kind: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(kind, localns={kind.__name__: kind}, include_extras=True)
    except Exception:
        # One unknown name must not cost the other fields their types.
        hints = {}
        for base in reversed(kind.__mro__):
            names = {
                **getattr(sys.modules.get(base.__module__), "__dict__", {}),
                base.__name__: base,
            }
            for name, annotation in inspect.get_annotations(base).items():
                hints[name] = resolve(annotation, names)
        return hints


def _dataclass(kind: Any, parents: Parents) -> Shape:
    members, hints = Members(), _hints(kind)
    for field in dataclasses.fields(kind):
        if field.init:
            required = field.default is field.default_factory is dataclasses.MISSING
            shape = shape_of(hints.get(field.name, Any), parents)
            members.add(field.name, shape, required=required, default=default_of(field))
    return Shape(members.schema(), lambda value: kind(**members.convert(value)))


def _typed_dict(kind: Any, parents: Parents) -> Shape:
    members = Members()
    for name, hint in _hints(kind).items():
        # `__required_keys__` does not see qualifiers within string annotations.
        stated = {"Required": True, "NotRequired": False}.get(_qualifier(hint) or "")
        required = name in kind.__required_keys__ if stated is None else stated
        members.add(name, shape_of(hint, parents), required=required)
    return Shape(members.schema(), members.convert, members.is_plain)


def model_members(model: Any, parents: Parents = ()) -> Members:
    """Each field has one name, its alias if it has one, so that no rule can be sidestepped."""
    members = Members()
    for name, field in model.model_fields.items():
        shape = annotate(shape_of(field.annotation, parents), [field])
        members.add(
            _key(name, field), shape, required=field.is_required(), default=default_of(field)
        )
    if model.model_config.get("extra") == "allow":
        members.others = ANY
    return members


def build_model(model: Any, values: dict[str, Any]) -> Any:
    """Refuses a model whose validators alter a value, since the gate has not seen the new one."""
    instance = model.model_validate(values)
    for name, field in model.model_fields.items():
        key = _key(name, field)
        if key in values and _was_altered(values[key], getattr(instance, name)):
            raise ValueError(f"{key}: write it as {getattr(instance, name)!r}")
    return instance


def _key(name: str, field: Any) -> str:
    return field.validation_alias if isinstance(field.validation_alias, str) else name


def _was_altered(before: Any, after: Any) -> bool:
    if type(before) is type(after) is list and len(before) == len(after):
        return any(map(_was_altered, before, after))
    if type(before) is type(after) is dict and before.keys() <= after.keys():
        return any(_was_altered(item, after[key]) for key, item in before.items())
    # A URL or a secret that wraps the text is a change of type only. NaN differs from itself.
    is_comparable = type(after).__module__ in ("builtins", "decimal")
    return is_comparable and after != before and before == before


def _model(model: Any, parents: Parents) -> Shape:
    if getattr(model, "__pydantic_root_model__", False):
        root = shape_of(model.model_fields["root"].annotation, parents)
        return Shape(root.schema, lambda value: model.model_validate(root.convert(value)))
    members = model_members(model, parents)
    return Shape(members.schema(), lambda value: build_model(model, members.convert(value)))
