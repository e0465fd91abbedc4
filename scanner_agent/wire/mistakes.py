"""A validation error as a sentence that names the key and the valid choices."""

import re
from typing import Any

import msgspec
from msgspec import inspect


def explain(error: msgspec.ValidationError, model: Any, given: Any) -> str:
    problem, _, path = str(error).partition(" - at `")
    steps = re.findall(r"\w+|\[[^]]*\]", path.rpartition("$")[2])
    expected, keys = inspect.type_info(model), []
    for step in steps:
        key, expected = _descend(expected, step, given)
        keys.append(key)
        given = given.get(key) if isinstance(given, dict) else None
    sentence = f"{'.'.join(keys)}: {problem}" if keys else problem
    choices = _choices(expected)
    return f"{sentence}. Valid: {', '.join(choices)}." if choices else f"{sentence}."


def _descend(outer: inspect.Type, step: str, given: Any) -> tuple[str, inspect.Type]:
    for kind in _alternatives(outer):
        if isinstance(kind, inspect.StructType | inspect.DataclassType):
            for field in kind.fields:
                if field.encode_name == step:
                    return step, field.type
        elif isinstance(kind, inspect.DictType):
            return _culprit(kind.value_type, given), kind.value_type
        elif isinstance(kind, inspect.CollectionType):
            return step.strip("[]"), kind.item_type
    return step.strip("[]"), inspect.AnyType()


def _culprit(kind: inspect.Type, table: Any) -> str:
    """msgspec does not say which entry of a table is wrong, so try each."""
    if isinstance(kind, inspect.StructType | inspect.DataclassType) and isinstance(table, dict):
        for key, value in table.items():
            try:
                msgspec.convert(value, kind.cls)
            except msgspec.ValidationError:
                return str(key)
    return "*"


def _alternatives(kind: inspect.Type) -> tuple[inspect.Type, ...]:
    return kind.types if isinstance(kind, inspect.UnionType) else (kind,)


def _choices(expected: inspect.Type) -> list[str]:
    choices: list[str] = []
    for kind in _alternatives(expected):
        if isinstance(kind, inspect.LiteralType):
            choices += map(str, kind.values)
        elif isinstance(kind, inspect.StructType | inspect.DataclassType):
            choices += (field.encode_name for field in kind.fields)
    return choices
