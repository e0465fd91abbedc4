"""What a new state folder starts with."""

from scanner_agent.station import classes
from scanner_agent.store.records import Setup
from scanner_agent.store.store import Store
from scanner_agent.wire.errors import AgentError
from scanner_agent.wire.words import PresetName, Protocol

QUALITY_CLASSES = {"distinct": 1, "blurred": 2, "very-blurred": 3}
"""They are made first, so that the starter examples can name them by these ids."""

SETUPS = {
    "library": Setup(
        preset="library",
        default_protocol="default-300",
        protocols={
            "default-300": Protocol(300),
            "handwriting-400": Protocol(400),
            "map-400": Protocol(400),
            "music-600": Protocol(600),
        },
    ),
    "mailroom": Setup(
        preset="mailroom",
        by_document=True,
        default_protocol="mail-300",
        protocols={"mail-300": Protocol(300, format="tiff-compressed")},
    ),
}
_LIBRARY_CLASSES = {
    "print": "default-300",
    "handwriting": "handwriting-400",
    "map": "map-400",
    "music": "music-600",
}


def set_up(store: Store, preset: PresetName | None) -> None:
    """Apply a preset to a new state folder. An old one keeps its own."""
    if found := store.recall("setup", Setup):
        if preset not in (None, found.preset):
            message = f"{store.folder} has the {found.preset} preset. Use a new state folder for {preset}."
            raise AgentError("conflict", message)
        return
    with store.transaction():
        store.setup = SETUPS[preset or "library"]
        for name in QUALITY_CLASSES:
            store.classes.update(classes.add(store, "preset", "quality", name).id, blurred=name != "distinct")
        if preset != "mailroom":
            for name, protocol in _LIBRARY_CLASSES.items():
                classes.add(store, "preset", "content", name, protocol)
