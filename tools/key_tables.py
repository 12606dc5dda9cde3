"""The keys of a TOML format, from the msgspec types that check it."""

import json
from collections import Counter
from collections.abc import Iterator

import msgspec
from msgspec import inspect as types

from tools.markdown import attribute_docs, summary, table

Struct = type[msgspec.Struct]


def sections(root: Struct) -> list[str]:
    """A section for each table. One that stands in several places is described once, by name."""
    found = list(_tables(root, ""))
    uses = Counter(cls for cls, _ in found)
    titles = {cls: f"`[{path}]`" for cls, path in found if uses[cls] == 1}
    titles |= {cls: cls.__name__ for cls in uses if uses[cls] > 1}
    titles[root] = "Top level"
    return [_section(cls, titles, summary(cls) if cls is not root else "") for cls in titles]


def _fields(cls: Struct) -> tuple[types.Field, ...]:
    info = types.type_info(cls)
    assert isinstance(info, types.StructType)
    return info.fields


def _tables(cls: Struct, path: str) -> Iterator[tuple[Struct, str]]:
    yield cls, path
    for field in _fields(cls):
        kind, inner = _required(field.type), f"{path}.{field.encode_name}".lstrip(".")
        if isinstance(kind, types.DictType):
            kind, inner = kind.value_type, f"{inner}.NAME"
        if isinstance(kind, types.StructType):
            yield from _tables(kind.cls, inner)


def _required(kind: types.Type) -> types.Type:
    """TOML has no null: an optional key is one that may be left out."""
    if isinstance(kind, types.UnionType):
        (kind,) = (each for each in kind.types if not isinstance(each, types.NoneType))
    return kind


def _section(cls: Struct, titles: dict[Struct, str], about: str) -> str:
    docs = attribute_docs(cls)
    rows = [
        (f"`{f.encode_name}`", _describe(f.type, titles), _default(f), docs.get(f.name, ""))
        for f in _fields(cls)
    ]
    parts = (f"## {titles[cls]}", about, table(("Key", "Type", "Default", "Means"), rows))
    return "\n\n".join(filter(None, parts))


def _describe(kind: types.Type, titles: dict[Struct, str]) -> str:
    match kind := _required(kind):
        case types.StructType():
            anchor = "".join(c for c in titles[kind.cls].lower() if c.isalnum() or c == "_")
            return f"[table](#{anchor})"
        case types.DictType():
            return f"{_describe(kind.value_type, titles)} for each name"
        case types.VarTupleType():
            return f"list of {_describe(kind.item_type, titles)}"
        case types.LiteralType():
            return " or ".join(f"`{json.dumps(value)}`" for value in kind.values)
        case types.IntType() | types.FloatType():
            bounds = ((">", kind.gt), ("≥", kind.ge), ("≤", kind.le))
            limits = ", ".join(f"{sign} {at:,.0f}" for sign, at in bounds if at is not None)
            noun = "integer" if isinstance(kind, types.IntType) else "number"
            return f"{noun} {limits}"
        case types.BoolType():
            return "boolean"
        case types.StrType():
            return "string"
        case types.CustomType():
            return kind.cls.__name__.lower()
    raise TypeError(f"Say how to describe {kind}.")


def _default(field: types.Field) -> str:
    value = getattr(field.default, "source", field.default)
    if field.required:
        # A harness's name is filled in from its file's before the table is checked.
        return "" if field.name == "name" else "required"
    if value in (msgspec.NODEFAULT, None, (), "") or isinstance(value, msgspec.Struct):
        return ""
    if value is not field.default:
        return f"`'{value}'`"
    return f"`{json.dumps(value, ensure_ascii=False)}`"
