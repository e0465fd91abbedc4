"""What each kind of station starts with."""

from dataclasses import dataclass
from typing import Literal

from scanner_agent.domain.types import PresetName, Protocol, Split

QUALITY_CLASSES = {"distinct": 1, "blurred": 2, "very-blurred": 3}
"""Every station makes these classes first, so that the starter examples can name them by these ids."""


@dataclass(frozen=True, kw_only=True)
class Preset:
    protocols: dict[str, Protocol]
    default_protocol: str
    classes: dict[str, str]
    """The content classes, each with its protocol."""
    by_document: bool
    """Whether a document is classified once, by its first page that is not blank."""
    split: Split
    stages: tuple[str, ...]
    classifier: str
    uses_encoder: bool
    """Whether the pretrained encoder is a further stage, at a station that has one."""
    export_format: Literal["tiff", "pdf"]


PRESETS: dict[PresetName, Preset] = {
    "library": Preset(
        protocols={
            "default-300": Protocol(300),
            "handwriting-400": Protocol(400),
            "map-400": Protocol(400),
            "music-600": Protocol(600),
        },
        default_protocol="default-300",
        classes={
            "print": "default-300",
            "handwriting": "handwriting-400",
            "map": "map-400",
            "music": "music-600",
        },
        by_document=False,
        split="manual",
        stages=("content",),
        classifier="moc-isvm",
        uses_encoder=False,
        export_format="tiff",
    ),
    "mailroom": Preset(
        protocols={"mail-300": Protocol(300, format="tiff-compressed")},
        default_protocol="mail-300",
        classes={},
        by_document=True,
        split="stacks",
        stages=("content", "layout", "text"),
        classifier="ridge",
        uses_encoder=True,
        export_format="pdf",
    ),
}
