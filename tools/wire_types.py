"""Write the wire's types as TypeScript declarations, against which the console's scripts are checked.

tools/check-console runs this first, so the declarations are never out of date, and are not kept in git.
"""

import json
from pathlib import Path
from types import NoneType
from typing import Any

from msgspec import inspect

import scanner_agent.wire.methods  # noqa: F401  (which declares every op)
from scanner_agent.wire import views
from scanner_agent.wire.ops import OPS

DECLARATIONS = Path(__file__).parents[1] / "scanner_agent/console/wire.d.ts"


class Declarations:
    """Translates Python types, and collects an interface for each struct that it meets."""

    def __init__(self) -> None:
        self.interfaces: dict[str, str] = {}
        self._names: dict[type, str] = {}

    def of(self, annotation: Any) -> str:
        return self._type(inspect.type_info(NoneType if annotation is None else annotation))

    def _type(self, kind: inspect.Type) -> str:
        match kind:
            case inspect.Metadata():
                return self._type(kind.type)
            case inspect.NoneType():
                return "null"
            case inspect.BoolType():
                return "boolean"
            case inspect.IntType() | inspect.FloatType():
                return "number"
            case inspect.StrType() | inspect.BytesType():
                return "string"
            case inspect.LiteralType():
                return " | ".join(map(json.dumps, kind.values))
            case inspect.EnumType():
                return " | ".join(json.dumps(member.value) for member in kind.cls)
            case inspect.UnionType():
                return " | ".join(map(self._type, kind.types))
            case inspect.CollectionType():
                return f"Array<{self._type(kind.item_type)}>"
            case inspect.TupleType():
                return f"[{', '.join(map(self._type, kind.item_types))}]"
            case inspect.DictType():
                return f"Record<string, {self._type(kind.value_type)}>"
            case inspect.StructType() | inspect.DataclassType():
                return self._interface(kind)
        return "unknown"

    def _interface(self, kind: inspect.StructType | inspect.DataclassType) -> str:
        if kind.cls not in self._names:
            name = kind.cls.__name__
            if name in self._names.values():
                name = kind.cls.__module__.rpartition(".")[2].title() + name
            self._names[kind.cls] = name
            self.interfaces[name] = self.fields(kind, is_request=False)
        return self._names[kind.cls]

    def fields(self, kind: Any, *, is_request: bool) -> str:
        """A reply holds every field, while a request may leave out those that have a default."""
        fields = (
            f"{one.encode_name}{'?' * (is_request and not one.required)}: {self._type(one.type)};"
            for one in kind.fields
        )
        return f"{{ {' '.join(fields)} }}"


def declarations() -> str:
    """The namespace `Wire`: an interface for each struct, and `Ops` with each op's arguments and result."""
    types = Declarations()
    types.of(views.Event)
    ops = []
    for op, kind in OPS.items():
        if kind.in_console:
            args = types.fields(inspect.type_info(kind), is_request=True)
            ops.append(f"    {op}: {{ args: {args}; result: {types.of(kind.result)} }};")
    interfaces = [f"  interface {name} {body}" for name, body in types.interfaces.items()]
    return "\n".join(["declare namespace Wire {", *interfaces, "  interface Ops {", *ops, "  }", "}", ""])


if __name__ == "__main__":
    DECLARATIONS.write_text(declarations())
