"""Values that between them use every type and every field of a message or a journal entry."""

import msgspec
from msgspec import inspect

_SCALARS = {
    inspect.StrType: ["é-text"],
    inspect.IntType: [7],
    inspect.FloatType: [2.5],
    inspect.BoolType: [True, False],
    inspect.NoneType: [None],
}


def examples(kind):
    return [msgspec.convert(value, kind) for value in _examples(inspect.type_info(kind))]


def defaults(*kinds):
    """By `Type.field`, each value that is left out of what is written."""
    found = {}
    for struct in _structs(inspect.multi_type_info(kinds)):
        for field in struct.fields:
            if not field.required:
                made = field.default_factory is not msgspec.NODEFAULT
                default = field.default_factory() if made else field.default
                found[f"{struct.cls.__name__}.{field.encode_name}"] = default
    return msgspec.json.decode(msgspec.json.encode(found, order="deterministic"))


def _examples(kind):
    match kind:
        case inspect.StructType(tag_field=tag_field, tag=tag, fields=fields):
            names = [field.encode_name for field in fields]
            tagged = {tag_field: tag} if tag_field else {}
            rows = _side_by_side(field.type for field in fields)
            return [tagged | dict(zip(names, row, strict=True)) for row in rows]
        case inspect.UnionType(types=types):
            return [value for each in types for value in _examples(each)]
        case inspect.DictType(key_type=keys, value_type=values):
            return [{key: value} for key, value in _side_by_side([keys, values])]
        case inspect.CollectionType(item_type=items):
            return [[item] for item in _examples(items)]
        case inspect.TupleType(item_types=types):
            return _side_by_side(types)
        case inspect.NamedTupleType(fields=fields):
            return _side_by_side(field.type for field in fields)
        case inspect.EnumType(cls=members):
            return [member.value for member in members]
        case inspect.LiteralType(values=values):
            return list(values)
    return _SCALARS[type(kind)]


def _side_by_side(kinds):
    columns = [_examples(kind) for kind in kinds]
    rows = max(map(len, columns), default=1)
    return [[column[row % len(column)] for column in columns] for row in range(rows)]


def _structs(parts):
    for part in parts:
        if isinstance(part, inspect.StructType):
            yield part
        if isinstance(part, inspect.Type | inspect.Field):
            yield from _structs(msgspec.structs.astuple(part))
        elif isinstance(part, tuple):
            yield from _structs(part)
