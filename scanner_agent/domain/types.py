"""The small types that requests, replies and the configuration share."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

Task = Literal["content", "quality"]
Mode = Literal["lineart", "gray", "color"]
Side = Literal["front", "back"]
Half = Literal["left", "right"]
"""The left or right page of a book's opening."""
Source = Literal["flatbed", "feeder", "duplex", "fronts", "backs"]
"""`fronts` and `backs` are the two passes of manual duplex."""
Rotation = Literal[0, 90, 180, 270]
Split = Literal["manual", "stacks", "auto"]
"""Where the station itself looks for the starts of documents: nowhere, in each stack or file that has no
separators or labels, or at every sheet. Codes and cuts divide a batch with any."""
PresetName = Literal["library", "mailroom"]
Unit = Literal["page", "document"]
"""What a station gives a class to, and counts."""
AnswerKind = Literal[
    "accept",
    "class",
    "sharpness",
    "withdraw",
    "start",
    "join",
    "confirm-start",
    "discard",
    "restore",
    "blank",
    "not-blank",
    "separator",
    "not-separator",
    "waive",
    "same",
    "as-printed",
    "skip-blanks",
    "rotate",
    "master",
    "move",
]
"""What the operator can say of a page."""

TASKS: tuple[Task, ...] = ("content", "quality")

Id = Annotated[int, Meta(ge=0, le=2**53)]
Ids = Annotated[list[Id], Meta(max_length=1000)]
Name = Annotated[str, Meta(min_length=1, max_length=100)]
Dpi = Annotated[int, Meta(ge=50, le=9600)]
Count = Annotated[int, Meta(ge=0, le=1_000_000)]
MaxError = Annotated[float, Meta(ge=0, le=0.5)]
AuditRate = Annotated[float, Meta(ge=0.01, le=1)]
MaxLoss = Annotated[float, Meta(ge=0, le=0.5)]
Millimetres = Annotated[float, Meta(ge=0, le=5000)]


class Barcode(Struct, frozen=True):
    format: str
    """Such as `Code39`, `Code128`, `EAN13`, `QRCode` or `DataMatrix`, or `patch` for a Kodak patch code."""
    text: str


class Protocol(Struct, frozen=True, forbid_unknown_fields=True):
    """Scan settings."""

    dpi: Dpi
    mode: Mode = "color"
    depth: Literal[1, 8, 16] = 8
    area: Literal["all", "sheet"] | tuple[Millimetres, Millimetres, Millimetres, Millimetres] = "all"
    """The whole glass, the sheet with a margin (on a rescan), or left, top, width and height."""
    format: Literal["tiff", "tiff-compressed"] = "tiff"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


class Record(msgspec.Struct, kw_only=True):
    id: int = 0
