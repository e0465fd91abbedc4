"""Room on the state folder's disk."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from scanner_agent.domain.errors import AgentError
from scanner_agent.store.store import Store


def spare_bytes(store: Store, reserve_mb: int) -> int:
    """Free space beyond the reserve, which keeps the database writable."""
    return shutil.disk_usage(store.folder).free - reserve_mb * 10**6


def require_room(store: Store, reserve_mb: int, size: int) -> None:
    if spare_bytes(store, reserve_mb) < size:
        reserve = f"{reserve_mb} MB are kept in reserve"
        raise AgentError("storage", f"The disk is too full to take a page ({reserve}). Free some space.")


RESERVE_FILE = "reserve"
_BYTES = 4_000_000
"""The size of the reserve file: enough for a prune's job, its marks, and one example's reduced page.

After that, the prune makes its own room.
"""


def keep_reserve(state: Path) -> None:
    """Hold a little of the disk in a file, for a prune to use when another program has taken the rest.

    It is made only while there is plenty, so that it never takes back what a prune is about to use.
    """
    with suppress(OSError):
        if not (state / RESERVE_FILE).exists() and shutil.disk_usage(state).free > 3 * _BYTES:
            with (state / RESERVE_FILE).open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, _BYTES)


def release_reserve(state: Path) -> None:
    """Delete the reserve file if the disk is full, and this user may."""
    with suppress(OSError):
        if shutil.disk_usage(state).free < _BYTES:
            (state / RESERVE_FILE).unlink()
