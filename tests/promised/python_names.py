"""Facts about Python's names: signatures, members, and the records that calls return."""

import ast
import enum
import inspect
import re
import types
import typing
from functools import cached_property

import msgspec

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_PROTOCOLS = ("__enter__", "__exit__", "__iter__", "__call__")


def alternatives(annotation):
    """The members of a union, spelt alike on every Python and wherever a class is defined."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if isinstance(annotation, typing.ForwardRef):
        return alternatives(annotation.__forward_arg__)
    if isinstance(annotation, str):
        return _split(ast.parse(annotation, mode="eval").body)
    if isinstance(annotation, list):
        return [f"[{', '.join(map(spelt, annotation))}]"]
    if origin is typing.Annotated:
        return alternatives(arguments[0])
    if origin is typing.Literal:
        return list(map(repr, arguments))
    if origin in (typing.Union, types.UnionType):
        return [each for argument in arguments for each in alternatives(argument)]
    if origin:
        return [f"{origin.__name__}[{', '.join(map(spelt, arguments))}]"]
    plain = {None: "None", type(None): "None", ...: "..."}
    return [plain.get(annotation) or getattr(annotation, "__name__", "Any")]


def _split(node):
    if isinstance(node, ast.BinOp):
        return _split(node.left) + _split(node.right)
    return [ast.unparse(node)]


def spelt(annotation):
    return " | ".join(sorted(alternatives(annotation), key=_none_last))


def _none_last(name):
    return name == "None", name


def given(annotation):
    """What we hand out may gain a code, and no other type."""
    members = alternatives(annotation)
    codes = [each for each in members if each.startswith("'")]
    kinds = sorted({"str" if each in codes else each for each in members}, key=_none_last)
    return [f"gives {' | '.join(kinds)}", *codes]


def default_of(value):
    parts = value if isinstance(value, tuple | list) else [value]
    plain = all(isinstance(part, str | bytes | int | float | None) for part in parts)
    return [f"default {value!r}"] if plain else []


def of_call(name, call, *, needs=True):
    signature = inspect.signature(call)
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    facts = []
    subjects = {f"{name}()": facts}
    if signature.return_annotation is not signature.empty and not inspect.isclass(call):
        facts += given(signature.return_annotation)
    for place, parameter in enumerate(parameters, 1):
        if typing.get_origin(parameter.annotation) is typing.Unpack:
            (options,) = typing.get_args(parameter.annotation)
            for key, kind in options.__annotations__.items():
                subjects[f"{name}({key})"] = ["by name", *alternatives(kind)]
            continue
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        own = subjects[f"{name}({stars}{parameter.name})"] = []
        if parameter.kind in _POSITIONAL:
            own.append(f"at {place}")
        if not stars and parameter.kind is not parameter.POSITIONAL_ONLY:
            own.append("by name")
        if parameter.annotation is not parameter.empty:
            own += alternatives(parameter.annotation)
        if parameter.default is not parameter.empty:
            own += default_of(parameter.default)
        elif needs and not stars:
            facts.append(f"needs {parameter.name}")
    return subjects


def of_class(name, kind):
    if issubclass(kind, enum.Enum):
        return {f"{name}.{member.name}": [repr(member.value)] for member in kind}
    bases = [base for base in kind.__mro__[1:-1] if not base.__name__.startswith("_")]
    ours = [base for base in (kind, *bases) if _is_ours(base)]
    facts = [f"is a {base.__name__}" for base in bases if base in ours or base is Exception]
    facts += [f"needs {method}" for method in sorted(getattr(kind, "__abstractmethods__", ()))]
    subjects = {name: facts}
    if issubclass(kind, msgspec.Struct):
        for field in msgspec.structs.fields(kind):
            subjects[f"{name}.{field.name}"] = given(field.type) + default_of(field.default)
            facts += [f"needs {field.name}"] * field.required
    elif inspect.isfunction(kind.__init__) and _is_ours(kind.__init__):
        subjects |= of_call(name, kind)
    for member in sorted({member for base in ours for member in vars(base)}):
        if member.startswith(("_", "test_")) and member not in _PROTOCOLS:
            continue
        value = getattr(kind, member)
        if isinstance(value, property | cached_property):
            getter = value.fget if isinstance(value, property) else value.func
            subjects[f"{name}.{member}"] = given(inspect.signature(getter).return_annotation)
        elif inspect.isroutine(value):
            subjects |= of_call(f"{name}.{member}", value)
        else:
            subjects.setdefault(f"{name}.{member}", [])
    return subjects


def of_module(module, names):
    subjects = {}
    for name in names:
        value, path = getattr(module, name), f"{module.__name__}.{name}"
        if inspect.isclass(value) and _is_ours(value):
            subjects |= of_class(path, value)
        elif inspect.isfunction(value):
            subjects |= of_call(path, value)
        elif typing.get_origin(value):
            subjects[path] = alternatives(value)
        else:
            subjects[path] = default_of(value)
    return subjects


def returned_records(subjects):
    """The fields of records that public calls return, and that have no public name themselves."""
    named = {name.rpartition(".")[2] for name in subjects}
    results = (fact for facts in subjects.values() for fact in facts if fact.startswith("gives "))
    words = {word for fact in results for word in re.findall(r"\w+", fact)} - named
    records = [kind for kind in msgspec.Struct.__subclasses__() if _is_ours(kind)]
    found = {}
    for kind in sorted(records, key=lambda kind: kind.__name__):
        if kind.__name__ in words:
            members = of_class(kind.__name__, kind)
            found |= {name: facts for name, facts in members.items() if "." in name}
    return found


def _is_ours(thing):
    return thing.__module__.startswith("fm_deliver")
