"""Write what follows from the declarations of the ops: the Client's methods, and the manual's table.

python -m tools.generate_ops
"""

import inspect
import re
from pathlib import Path
from types import NoneType
from typing import Any, get_args, get_origin

import msgspec

from scanner_agent import Client
from scanner_agent.wire.ops import OPS, Request

ROOT = Path(__file__).parents[1]
METHODS = ROOT / "scanner_agent/wire/methods.py"
MANUAL = ROOT / "docs/wire.md"

_TABLE_HEAD = "| Op | Arguments | Result | Notes | What it does |\n|---|---|---|---|---|\n"
_PLAIN = {None: "null", NoneType: "null", int: "a number", str: "text", bytes: "*bytes*"}


def _module(kind: type) -> str:
    return kind.__module__.rpartition(".")[2]


def _ops() -> list[type[Request[Any]]]:
    """Module by module, the general requests first."""
    return sorted(OPS.values(), key=lambda kind: (_module(kind) != "requests", _module(kind)))


def methods() -> str:
    """The source of a class with a typed method for each op, but those that the Client writes out."""
    kinds = [kind for kind in _ops() if kind.op not in vars(Client)]
    lines = [
        '"""A method for each op. Do not edit: `python -m tools.generate_ops` writes this file."""',
        "",
        f"from scanner_agent.wire import {', '.join(sorted(set(map(_module, kinds))))}",
        "from scanner_agent.wire.connection import Connection, method",
        "",
        "",
        "class Methods(Connection):",
        *(f"    {kind.op} = method({_module(kind)}.{kind.__name__})" for kind in kinds),
    ]
    return "\n".join(lines) + "\n"


def _result(kind: Any) -> str:
    if kind in _PLAIN:
        return _PLAIN[kind]
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (list, tuple):
        return f"list of {_result(parts[0])}"
    if origin is dict:
        return f"{_result(parts[1])} by name"
    return " or ".join(map(_result, parts)) if parts else str(kind.__name__)


def _argument(field: msgspec.structs.FieldInfo) -> str:
    return f"`{field.name}`" if field.required else f"`{field.name}?`"


def _row(kind: type[Request[Any]]) -> str:
    notes = [kind.changes and "changes", kind.in_console and "console", kind.timeout and f"{kind.timeout} s"]
    cells = [
        f"`{kind.op}`",
        ", ".join(map(_argument, msgspec.structs.fields(kind))),
        _result(kind.result),
        ", ".join(note for note in notes if isinstance(note, str)),
        " ".join(inspect.cleandoc(kind.__doc__ or "").split()),
    ]
    return f"| {' | '.join(cells)} |\n"


def manual() -> str:
    """The page on the wire, with its table of ops made anew."""
    before, _, after = MANUAL.read_text().partition(_TABLE_HEAD)
    return before + _TABLE_HEAD + "".join(map(_row, _ops())) + re.sub(r"\A(\|.*\n)*", "", after)


if __name__ == "__main__":
    METHODS.write_text(methods())
    MANUAL.write_text(manual())
