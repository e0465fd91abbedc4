"""Requests and replies as bytes, and the limits on them."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from scanner_agent.domain.errors import AgentError, Objection
from scanner_agent.domain.types import Name
from scanner_agent.wire.ops import OPS, Request
from scanner_agent.wire.validation_errors import find_mistake

WIRE = 1
MAX_JSON = 256 * 1024
MAX_FRAME = 8 * 1024 * 1024
CHUNK = 4 * 1024 * 1024
MAX_UPLOAD = 2 * 1024**3


class Header(Struct):
    """A request's id alone. It is decoded first, so that a refusal can carry it."""

    id: Name


class Envelope(Header):
    wire: int
    op: Name
    expires: float
    """Seconds since 1970. After that the daemon refuses it."""
    args: dict[str, Any] = {}
    operator: Annotated[str, Meta(max_length=100)] = ""


class Failure(Struct, omit_defaults=True):
    code: Any
    message: str
    objections: list[Objection] = []


class Reply(Struct, omit_defaults=True):
    wire: int
    id: str | None
    result: Raw = Raw(b"null")
    error: Failure | None = None


def request_id(message: bytes) -> str | None:
    try:
        return msgspec.json.decode(message, type=Header).id
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


def decode_request(frames: list[bytes]) -> tuple[Envelope, Request[Any]]:
    """Decode a request's frames. Whatever is not a request raises AgentError, and nothing else."""
    if not 1 <= len(frames) <= 2:
        raise AgentError("limit", "A request is one frame of JSON and at most one of data.")
    if len(frames[0]) > MAX_JSON:
        raise AgentError("limit", f"A request's JSON may be {MAX_JSON} bytes at most.")
    try:
        envelope = msgspec.json.decode(frames[0], type=Envelope)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise AgentError("malformed", f"This is not a request: {error}.") from None
    if envelope.wire != WIRE:
        raise AgentError("malformed", f"This daemon speaks wire version {WIRE} only.")
    return envelope, make_request(envelope.op, envelope.args)


def make_request(op: str, args: Any) -> Request[Any]:
    if op not in OPS:
        raise AgentError("malformed", f"There is no op {op!r}. Valid: {', '.join(sorted(OPS))}.")
    try:
        request: Request[Any] = msgspec.convert(args, OPS[op], str_keys=True)
    except msgspec.ValidationError as error:
        raise AgentError("invalid", find_mistake(args, OPS[op]) or str(error)) from None
    return request


def encode_result(request: str, result: Any) -> list[bytes]:
    if isinstance(result, bytes):
        return [*encode_result(request, {"size": len(result)}), result]
    return [msgspec.json.encode({"wire": WIRE, "id": request, "result": result})]


def encode_error(request: str | None, error: AgentError) -> list[bytes]:
    return [
        msgspec.json.encode(Reply(WIRE, request, error=Failure(error.code, str(error), error.objections)))
    ]
