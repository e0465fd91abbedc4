"""The TOML configuration, and how it changes a station's setup."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from scanner_agent.domain import protocols
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.records import Setup
from scanner_agent.domain.settings import KEYS, TYPES
from scanner_agent.domain.types import Name, PresetName, Protocol
from scanner_agent.editing import classes, protocol_edits
from scanner_agent.export.options import ExportOptions
from scanner_agent.learning import encoder_config, models
from scanner_agent.scanning.scanner_session import ScanOptions
from scanner_agent.store import events, state_keys
from scanner_agent.store.store import Store
from scanner_agent.wire.validation_errors import find_mistake
from scanner_drivers.sane import SaneOptions
from scanner_drivers.simulator import SimulatorOptions

OPERATOR = "configuration"


class ConfigTable(Struct, forbid_unknown_fields=True):
    pass


def _settings_in(table: str) -> Any:
    """A base class with the keys that the settings have in this table of the file. Each may be left out."""
    keys = [(key.name, TYPES[name] | None, None) for name, key in KEYS.items() if key.table == table]
    return msgspec.defstruct("Settings", keys, bases=(ConfigTable,))


class LearningTable(_settings_in("learning")):  # type: ignore[misc]
    encoder: str | None = None


class OcrTable(_settings_in("ocr")):  # type: ignore[misc]
    pass


class FolderTable(_settings_in("folder")):  # type: ignore[misc]
    settle_seconds: Annotated[float, Meta(ge=0, le=3600)] = 2.0


class DocumentsTable(_settings_in("documents")):  # type: ignore[misc]
    def __post_init__(self) -> None:
        try:
            re.compile(self.label_pattern or "")
        except re.error as error:
            raise ValueError(f"label_pattern is not a regular expression: {error}") from None


class WireTable(ConfigTable):
    tcp: Annotated[str, Meta(pattern=r"^[\w.*-]+:\d{1,5}$")] | None = None
    """HOST:PORT. Events are on the next port."""


class Config(ConfigTable):
    device: str | list[str] = []
    preset: PresetName | None = None
    default_protocol: Name | None = None
    protocols: dict[Name, Protocol] = {}
    classes: dict[Name, Name] = {}
    scan: ScanOptions = ScanOptions()
    learning: LearningTable = field(default_factory=LearningTable)
    ocr: OcrTable = field(default_factory=OcrTable)
    folder: FolderTable = field(default_factory=FolderTable)
    documents: DocumentsTable = field(default_factory=DocumentsTable)
    wire: WireTable = field(default_factory=WireTable)
    export: ExportOptions = field(default_factory=ExportOptions)
    sane: SaneOptions = field(default_factory=SaneOptions)
    simulator: SimulatorOptions = field(default_factory=SimulatorOptions)


def locate(state: Path, given: Path | None) -> Path | None:
    if named := given or os.environ.get("SCANNER_AGENT_CONFIG"):
        return Path(named)
    return state / "config.toml" if os.path.isfile(state / "config.toml") else None  # noqa: PTH113 - never raises


def load(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if mistake := find_mistake(table, Config):
            raise AgentError("invalid", f"{path}: {mistake}")
        config = msgspec.convert(table, Config)
        models.make_judge(config.learning.stages or ("content",), config.learning.classifier or "moc-isvm")
    except OSError as error:
        raise AgentError("invalid", f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise AgentError("invalid", f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise AgentError("invalid", f"{path}: {error}") from None
    if folder := config.learning.encoder:
        config.learning.encoder = str(path.absolute().parent / os.path.expanduser(folder))  # noqa: PTH111 - never raises
    return config


def _setup_values(config: Config) -> dict[str, Any]:
    values = {
        name: getattr(getattr(config, key.table) if key.table else config, key.name)
        for name, key in KEYS.items()
    }
    return {name: value for name, value in values.items() if value is not None}


def apply(store: Store, config: Config) -> None:
    """Bring a station's stored settings, and its encoder, in line with the file."""
    _apply_changes(store, config)
    encoder_config.adopt(store, config.learning.encoder)


def _apply_changes(store: Store, config: Config) -> None:
    """Apply only what changed in the file, so that the operator's own changes survive a restart.

    A key that was taken out goes back to the preset's value.
    """
    old = store.get_state(state_keys.APPLIED_CONFIG) or state_keys.AppliedConfig()
    new = state_keys.AppliedConfig(_setup_values(config), config.protocols, config.classes)
    new = msgspec.json.decode(msgspec.json.encode(new), type=state_keys.AppliedConfig)
    if new == old:
        return
    with store.transaction():
        for name, protocol in new.protocols.items():
            if old.protocols.get(name) != protocol:
                with _blaming(f"protocols.{name}"):
                    protocol_edits.put(store, name, protocol)
        for name, wanted in new.classes.items():
            if old.classes.get(name) != wanted:
                with _blaming(f"classes.{name}"):
                    found = classes.lookup(store, "content", name) or classes.add(
                        store, OPERATOR, "content", name
                    )
                    classes.assign_protocol(store, OPERATOR, found, wanted)
        setup = store.setup
        for name in old.setup.keys() | new.setup.keys():
            if old.setup.get(name) != new.setup.get(name):
                setattr(setup, name, new.setup.get(name, getattr(Setup.of(setup.preset), name)))
        with _blaming("default_protocol"):
            setup.default_protocol = protocols.find(setup, setup.default_protocol)
        store.setup = setup
        store.set_state(state_keys.APPLIED_CONFIG, new)
        store.db.changed(events.ExamplesChanged())
        store.stale.note_class_change()


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except AgentError as error:
        raise AgentError("invalid", f"In the configuration, {key}: {error}") from None
