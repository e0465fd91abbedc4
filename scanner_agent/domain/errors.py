"""The one exception that reaches users."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

Code = Literal[
    "malformed",  # not a request of this wire version
    "expired",
    "invalid",  # a request with a wrong argument
    "not-found",
    "conflict",  # not possible as things stand
    "unconfirmed",  # it would overrule or overwrite something, and needs `force`
    "stale",  # a page has changed since the revision that the request names
    "limit",
    "busy",  # try again shortly
    "denied",
    "scanner",
    "storage",
    "failed",
    "internal",
    "no-daemon",  # these two come from the Client, not over the wire
    "timeout",
]


class Objection(Struct, frozen=True):
    """One reason why a request is refused without `force`."""

    kind: str
    """merges, overrules, overwrites, spoils-quality, incomplete or erases."""
    message: str


class AgentError(Exception):
    """A code for programs and a sentence for people. `unconfirmed` comes with all the objections."""

    def __init__(self, code: Code, message: str, objections: Sequence[Objection] = ()) -> None:
        super().__init__(message)
        self.code = code
        self.objections = list(objections)
