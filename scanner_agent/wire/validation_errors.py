"""Checks plain data against a type, and words a mistake as a sentence with its key and the valid choices."""

import dataclasses
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import msgspec


def find_mistake(given: Any, kind: Any, path: tuple[str, ...] = ()) -> str | None:
    """The innermost mistake, if there is any. An unknown key is one, which msgspec allows in a dataclass."""
    choices: list[str] = []
    for option in _options(kind):
        fields = _fields(option)
        choices += map(str, get_args(option)) if get_origin(option) is Literal else fields
        if fields and isinstance(given, dict) and (unknown := [key for key in given if key not in fields]):
            return _sentence((*path, unknown[0]), "There is no such key", list(fields))
        for key, value, inner in _parts(given, option):
            if mistake := find_mistake(value, inner, (*path, str(key))):
                return mistake
    try:
        msgspec.convert(given, kind)
    except msgspec.ValidationError as error:
        return _sentence(path, str(error), choices)
    return None


def _options(kind: Any) -> list[Any]:
    """The members of a union, without their constraints."""
    if get_origin(kind) is Annotated:
        return _options(get_args(kind)[0])
    if get_origin(kind) in (Union, UnionType):
        return [option for member in get_args(kind) for option in _options(member)]
    return [kind]


def _fields(kind: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(kind):
        return get_type_hints(kind, include_extras=True)
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
    return {}


def _parts(given: Any, kind: Any) -> list[tuple[Any, Any, Any]]:
    """The key, value and type of each thing that a table or a list holds."""
    origin, inner = get_origin(kind), get_args(kind)
    if isinstance(given, dict) and (fields := _fields(kind)):
        return [(key, value, fields[key]) for key, value in given.items()]
    if isinstance(given, dict) and origin is dict:
        return [(key, value, inner[1]) for key, value in given.items()]
    if isinstance(given, list) and (origin is list or ... in inner):
        return [(index, value, inner[0]) for index, value in enumerate(given)]
    return []


def _sentence(path: tuple[str, ...], problem: str, choices: list[str]) -> str:
    where = f"{'.'.join(path)}: " if path else ""
    return f"{where}{problem}. Valid: {', '.join(choices)}." if choices else f"{where}{problem}."
