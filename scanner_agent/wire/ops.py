"""How an op is declared: a subclass of `Request`, marked `@reads()` or `@writes()`.

The class's name gives the op, its fields the arguments, and its docstring the line in the manual. An op with
a field `force` has a guard in `daemon/guards.py`. After a change, run `python -m tools.generate_ops`.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Generic, Literal, TypeVar, get_args

from msgspec import Struct

R_co = TypeVar("R_co", covariant=True)
Kind = TypeVar("Kind", bound=type["Request[Any]"])

Lane = Literal["main", "slow", "models"]
"""Where the daemon answers.

`main` is its main loop, in one transaction. `slow` is a pool of threads, outside any transaction. `models` is
a second pool, for what may wait minutes while the models are rebuilt. A change in a pool must be safe to
start again, since the daemon may be killed in the middle of it.
"""

SLOW_SECONDS = 120

OPS: dict[str, type["Request[Any]"]] = {}


class Request(Struct, Generic[R_co], forbid_unknown_fields=True):
    """The arguments of an op. `R_co` is its result; one of `bytes` comes in a second frame."""

    op: ClassVar[str]
    result: ClassVar[Any]
    changes: ClassVar[bool]
    """Its reply is recorded, so that it has one effect under one id."""
    lane: ClassVar[Lane]
    timeout: ClassVar[int]
    """The seconds that a Client waits at least, whatever its own timeout."""
    in_console: ClassVar[bool]


def _declare(
    changes: bool, lane: Lane = "main", *, timeout: int = 0, console: bool = False
) -> Callable[[Kind], Kind]:
    def register(kind: Kind) -> Kind:
        kind.op = re.sub(r"(?<!^)(?=[A-Z])", "_", kind.__name__).lower()
        kind.result = get_args(vars(kind)["__orig_bases__"][0])[0]
        kind.changes, kind.lane, kind.in_console = changes, lane, console
        kind.timeout = timeout or (0 if lane == "main" else SLOW_SECONDS)
        OPS[kind.op] = kind
        return kind

    return register


reads = partial(_declare, False)
writes = partial(_declare, True)
