"""A station's settings, each with its limits, its default and its key in the configuration file.

The stored setup, the file's tables, the settings in `status` and those in a pack follow from these classes.
"""

from typing import Annotated, Any, Literal, NamedTuple, get_type_hints

from msgspec import Meta, Struct

from scanner_agent.domain.types import AuditRate, Count, Dpi, MaxError, MaxLoss, Name, Split

Languages = Annotated[tuple[Name, ...], Meta(min_length=1, max_length=200)]
Stages = Annotated[tuple[Name, ...], Meta(max_length=20)]
Pattern = Annotated[str, Meta(min_length=1, max_length=200)]


class Key(NamedTuple):
    """Where a setting stands in the configuration file, and whether a pack carries it to another station."""

    table: str
    name: str
    packed: bool = False


class LiveSettings(Struct, kw_only=True):
    """The settings that an operator may change.

    Each is an argument of the op `configure`, and of `settings`.
    """

    learn_every: Annotated[Count, Key("learning", "every", packed=True)] = 1
    """Validations to a learning step: 1 is online, and 0 only when told."""
    max_error: Annotated[MaxError, Key("learning", "max_error", packed=True)] = 0.02
    audit_rate: Annotated[AuditRate | None, Key("learning", "audit_rate", packed=True)] = None
    """The share of accepted pages to audit. None adapts it to how the audits go."""
    max_loss: Annotated[MaxLoss, Key("learning", "max_loss", packed=True)] = 0.01
    folder_dpi: Annotated[Dpi | None, Key("folder", "dpi")] = None
    default_protocol: Annotated[Name, Key("", "default_protocol", packed=True)]


class Settings(LiveSettings, kw_only=True):
    """All settings: the live ones, and those that only the configuration file changes."""

    stages: Annotated[Stages | None, Key("learning", "stages", packed=True)] = None
    """None, here and for `classifier`, leaves it to the preset."""
    classifier: Annotated[Name | None, Key("learning", "classifier", packed=True)] = None
    learner: Annotated[Literal["default", "paper"], Key("learning", "learner", packed=True)] = "default"
    ocr_languages: Annotated[Languages, Key("ocr", "languages", packed=True)] = ("eng",)
    ocr_seconds: Annotated[float, Meta(gt=0, le=300), Key("ocr", "seconds", packed=True)] = 30.0
    ocr_background: Annotated[bool | None, Key("ocr", "background")] = None
    """Whether idle time reads every page. None is yes in a mailroom, or where a destination wants text."""
    page_numbers: Annotated[bool, Key("ocr", "page_numbers")] = True
    """Whether a library reads them, to label its pages and to find missing leaves."""
    split: Annotated[Split, Key("documents", "split")] = "manual"
    """How new batches are divided into documents."""
    separators: Annotated[tuple[Name, ...], Key("documents", "separators")] = ("PATCHT",)
    label_pattern: Annotated[Pattern | None, Key("documents", "label_pattern")] = None


TYPES: dict[str, Any] = get_type_hints(Settings, include_extras=True)
KEYS: dict[str, Key] = {name: kind.__metadata__[-1] for name, kind in TYPES.items()}
