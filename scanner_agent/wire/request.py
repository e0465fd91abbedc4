"""What every request has in common."""

import re
from typing import Any, ClassVar, Generic, TypeVar, get_args

from msgspec import Struct

R_co = TypeVar("R_co", covariant=True)

OPS: dict[str, type["Request[Any]"]] = {}


class Request(Struct, Generic[R_co], forbid_unknown_fields=True):
    """The arguments of an op, which is the class's name in snake case. `R_co` is its result."""

    op: ClassVar[str]
    result: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        cls.op = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()
        cls.result = get_args(vars(cls)["__orig_bases__"][0])[0]
        OPS[cls.op] = cls
