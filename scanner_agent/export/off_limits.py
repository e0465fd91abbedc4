"""The folders that nothing may be delivered to.

A copy in the state folder is lost with the capture that it stands for. One in the watched folder comes back
as a new page.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from scanner_agent.domain.errors import AgentError
from scanner_agent.export.options import ExportOptions
from scanner_agent.store import state_keys
from scanner_agent.store.captures import FOLDER
from scanner_agent.store.store import Store
from scanner_agent.wire.destinations import forbidden, identity


def note_watched(store: Store, folder: str | None) -> None:
    """Record which folder is watched.

    It is stored, since a command that finds no daemon cannot know how the last one was started.
    """
    watched = os.fsencode(Path(folder).expanduser().absolute()) if folder else None
    if watched != store.get_state(state_keys.WATCHED_FOLDER):
        store.set_state(state_keys.WATCHED_FOLDER, watched)


def off_limits(store: Store) -> dict[str, str]:
    """The ids of the state folder, the watched folder and the folders that they link to, each with words."""
    own = [store.folder, *store.folder.iterdir(), *(store.folder / FOLDER).glob("*")]
    found = {identity(one): "the state folder" for one in own if one.is_dir()}
    if watched := store.get_state(state_keys.WATCHED_FOLDER):
        found |= dict.fromkeys(map(identity, _reached(os.fsdecode(watched))), "the watched folder")
    return found


def _reached(folder: str) -> Iterator[str]:
    """A folder, and where the links below it lead."""
    visited = set()
    yield folder
    for place, folders, _ in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(place)) in visited:
            folders.clear()
        visited.add(real)
        if Path(place).is_symlink():
            yield place


def check(store: Store, options: ExportOptions) -> None:
    """Refuse a configured destination that is off limits. Each export checks again, for every file."""
    limits = off_limits(store) if options.destinations else {}
    for name, target in options.destinations.items():
        if target.path and (place := forbidden(target.path, limits)):
            raise AgentError(
                "invalid", f"export.destinations.{name}.path: It lies in {place}. Choose another."
            )
