"""Destination folders, as seen by the side that can reach them.

No client's path crosses the wire. The daemon knows a folder by an id, and each user keeps the paths of
their own exports, so that a prune can look at the files again.
"""

import hashlib
import os
import socket
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from scanner_agent.wire.exports import Delivery, Kind, Proof

MARK = ".scanner-agent-mark-"
"""The start of the name of an empty marker folder, which tells a consumer's folder from a bare
mount point.
"""


@cache
def _host() -> bytes:
    """This machine's id, which outlasts a change of its name. The host name serves if it has none."""
    machine = Path("/etc/machine-id")
    return (machine.read_bytes().strip() if machine.exists() else b"") or socket.gethostname().encode()


def identity(path: str | Path) -> str:
    """The id by which the ledger knows a folder: a hash of this machine and the real path."""
    return hashlib.sha256(_host() + b"\0" + os.fsencode(os.path.realpath(path))).hexdigest()[:32]


def forbidden(path: str | Path, off_limits: dict[str, str]) -> str | None:
    """The words for the folder of `off_limits` that a path lies in, once its links are followed."""
    real = Path(os.path.realpath(path))
    return next(filter(None, (off_limits.get(identity(one)) for one in (real, *real.parents))), None)


def _note(destination: str) -> Path:
    return platformdirs.user_state_path("scanner-agent") / "destinations" / destination


def remember(path: str | Path) -> None:
    """Note a destination's path in the user's state folder.

    If that fails, a prune asks where the folder is.
    """
    with suppress(OSError):
        note = _note(identity(path))
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_bytes(os.fsencode(os.path.realpath(path)))


def recall(destination: str) -> Path | None:
    try:
        return Path(os.fsdecode(_note(destination).read_bytes()))
    except OSError:
        return None


def holds(path: Path, sha256: str) -> bool:
    """Whether these bytes lie at this very path. A link is no copy."""
    try:
        if not path.is_file() or path.is_symlink():
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == sha256
    except (FileNotFoundError, PermissionError):  # a consumer took it, or it is someone else's
        return False


def marks(root: Path) -> list[str]:
    return sorted(one.name for one in root.glob(f"{MARK}*"))


def prove(
    batch: str,
    deliveries: Sequence[Delivery],
    locate: Callable[[str], Path | None],
    elsewhere: Sequence[Path],
    off_limits: dict[str, str],
    heartbeat: Callable[[], None] = lambda: None,
    consumers: Collection[str] = (),
) -> Iterator[Proof]:
    """Check a batch's masters and PDFs in each destination that can be found.

    A file must be there, whole. Absence proves nothing, except of a PDF in one of `consumers`, and only while
    that folder bears the mark that it had at the delivery. If it had none then, any mark will do.
    """

    def was_taken(root: Path, delivery: Delivery) -> bool:
        if delivery.contents.kind != "pdf" or delivery.destination not in consumers:
            return False
        mark = delivery.contents.mark
        if not (mark in marks(root) if mark else marks(root)):
            return False
        try:
            (root / delivery.file).lstat()
        except FileNotFoundError:
            return True
        return False

    def is_sound(root: Path, delivery: Delivery) -> bool:
        heartbeat()
        path = root / delivery.file
        try:
            return not forbidden(path, off_limits) and (
                holds(path, delivery.sha256) or was_taken(root, delivery)
            )
        except OSError:
            return False

    groups: dict[tuple[str, Kind], list[Delivery]] = {}
    for delivery in deliveries:
        if delivery.contents.kind in ("master", "pdf"):
            groups.setdefault((delivery.destination, delivery.contents.kind), []).append(delivery)
    for (destination, kind), files in groups.items():
        faults = []
        for root in filter(None, (locate(destination), *elsewhere)):
            faults.append(next((one.file for one in files if not is_sound(root, one)), None))
        if faults:
            yield Proof(
                batch, destination, kind, max(one.id for one in files), faults[0] if all(faults) else None
            )
