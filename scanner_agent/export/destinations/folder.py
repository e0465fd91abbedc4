"""A folder as a destination: an archive's, or one that a consumer such as paperless-ngx empties."""

import os
import posixpath
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from scanner_agent.export import folder as folders
from scanner_agent.export.destinations.base import Destination, ExportOrder, ReadyFile
from scanner_agent.export.folder import FileError, Folder, NameTaken, Staged
from scanner_agent.export.formats import FORMATS
from scanner_agent.export.naming import Template
from scanner_agent.export.options import Target
from scanner_agent.export.report import Item
from scanner_agent.export.sidecars import MANIFEST, Layout, Sidecars
from scanner_agent.store.ledger import Ledger
from scanner_agent.store.store import Store
from scanner_agent.wire import destinations
from scanner_agent.wire.backups import Finding
from scanner_agent.wire.client import Client
from scanner_agent.wire.exports import Delivery, Plan
from scanner_agent.wire.views import Batch

_LOCK_SECONDS = 600.0
_NAME_TRIES = 1000
_UNTAKEN_SECONDS = 600.0
"""How long a consumer may leave a file lying before the operator is told."""


class FolderDestination(Destination):
    def __init__(self, client: Client, folder: Folder, target: Target, order: ExportOrder) -> None:
        self._client, self._folder, self._target, self._order = client, folder, target, order
        preset = client.status().preset
        self._format, self._is_library = target.format_for(preset), preset == "library"
        self._by_document = FORMATS[self._format].by_document

    @classmethod
    @contextmanager
    def opened(cls, client: Client, target: Target, order: ExportOrder, scratch: Path) -> Iterator[Self]:
        """Open and lock the folder. It must exist: one that is missing may be a share that is not mounted."""
        lock_timeout = 0 if order.automatic else _LOCK_SECONDS
        with folders.opened(client, Path(target.path), lock_timeout, order.heartbeat) as folder:
            if order.store is None:
                destinations.remember(target.path)
            yield cls(client, folder, target, order)

    def stage(self, chunks: Iterator[bytes]) -> Staged:
        return self._folder.stage(chunks)

    def drop(self, staged: Staged) -> None:
        self._folder.drop(staged)

    def holds(self, delivery: Delivery) -> bool:
        return self._folder.holds(delivery.file, delivery.sha256)

    def begin(self, batch: Batch, plan: Plan) -> None:
        """Lay the batch out. If it is to become a bag, its earlier files move into that."""
        names = self._target.names(self._format)
        prefix = names.sidecar_prefix(batch)
        self._follow_renaming(names, prefix, plan.deliveries)
        self._layout = Layout.of(prefix, plan.deliveries, self._target)
        try:
            for delivery in self._layout.strays(plan.deliveries):
                self._folder.move(delivery, self._layout.place(delivery.file))
                delivery.file = self._layout.place(delivery.file)
        except FileError as error:
            raise FileError(f"it cannot become a bag, as {error}") from None

    def _follow_renaming(self, names: Template, prefix: str, deliveries: Sequence[Delivery]) -> None:
        """Move a batch's masters and sidecars, if its name or its catalogue data now give them another place.

        The manifest shows where they were, so it goes last, and the next export finishes an interrupted move.
        """
        places = [one.file.removesuffix(MANIFEST) for one in deliveries if one.file.endswith(MANIFEST)]
        if prefix in places or not (old := next(filter(names.could_give_prefix, places), None)):
            return
        moving = [one for one in deliveries if one.file.startswith(old)]
        for one in sorted(moving, key=lambda one: (-one.file.count("/"), one.file == old + MANIFEST)):
            if not (one.file.startswith(prefix) and prefix.startswith(old)):
                self._folder.move(one, name := prefix + one.file.removeprefix(old))
                one.file = name

    def finish(self, batch: Batch, plan: Plan) -> Iterator[Item]:
        """Bring the manifest and the provenance of masters up to date."""
        order = self._order
        if not self._by_document and (plan.parcels or plan.deliveries):
            is_as_planned = all(one.state == "delivered" for one in plan.parcels)
            sent = plan.deliveries if is_as_planned and not (order.again or order.afresh) else None
            sidecars = Sidecars(self._client, self._folder, batch, self._layout, sent)
            yield from sidecars.deliver(plan, order, is_book=self._is_library)

    def send(self, batch: Batch, files: Sequence[ReadyFile], old: Sequence[Delivery]) -> Iterator[Item]:
        files = [ready._replace(name=self._layout.place(ready.name)) for ready in files]
        for ready in files:
            self._require_free(ready, old)
        for delivery in old:
            self._remove(delivery)
        for ready in files:
            yield self._publish(batch, ready)

    def withdraw(self, delivery: Delivery) -> bool:
        if self._folder.exists(delivery.file) and not self._folder.is_spare(delivery):
            why = "is the only copy of a pruned capture" if delivery.only_copy else "was altered there"
            advice = "so it is left alone; move it away, and export again"
            raise FileError(f"{delivery.file} is out of date, but {why}, {advice}")
        return self._remove(delivery)

    def _remove(self, delivery: Delivery) -> bool:
        """Remove a file. An outdated PDF that was taken away lives on, so it stays in the outbox."""
        was_taken = self._by_document and delivery.changed and not self._folder.exists(delivery.file)
        return False if was_taken and not self._order.afresh else self._folder.take_back(delivery)

    def _require_free(self, ready: ReadyFile, old: Sequence[Delivery]) -> None:
        """Refuse a master whose name is taken, before any old file is removed.

        Its number is its only name.
        """
        folder, name = self._folder, ready.name
        if self._by_document or not folder.exists(name):
            return
        ours = next((one for one in old if one.file == name), None)
        if (ours and folder.is_spare(ours)) or folder.holds(name, ready.staged.sha256):
            return
        if ours and ours.only_copy:
            raise NameTaken(f"{name} is the only copy of a pruned capture; move it away, and export again")
        raise NameTaken(folders.foreign(name))

    def _publish(self, batch: Batch, ready: ReadyFile) -> Item:
        """Rename a file into place. Mail must go out, so a PDF whose name is taken gets another."""
        name = ready.name
        for attempt in range(2, _NAME_TRIES):
            try:
                mark = self._folder.mark() if self._target.consumer else None
                self._folder.publish(ready.staged, batch.name, name, replace(ready.contents, mark=mark))
            except FileError as error:
                why = str(error)
                if not self._by_document or not isinstance(error, NameTaken):
                    break
                name = f"-{attempt}".join(posixpath.splitext(ready.name))
            else:
                renamed = [f"another file has the name {ready.name}"] if name != ready.name else []
                remarks = "; ".join(ready.remarks + renamed) or None
                return Item.of("delivered", batch, ready.contents, name, remarks, ready.staged.sha256)
        self._folder.drop(ready.staged)
        return Item.of("failed", batch, ready.contents, None, why)

    @classmethod
    def follow_up(cls, store: Store, target: Target, heartbeat: Callable[[], None]) -> bool:
        """Record which files a consumer has not taken from the folder."""
        ledger, root = Ledger(store), Path(target.path)
        if target.consumer and not destinations.marks(root):
            return False  # it may be a share that is not mounted, whose files cannot be seen
        names = [str(path.relative_to(root)) for path in root.rglob("*.pdf")] if target.consumer else []
        lying = ledger.where(destination=target.id, retired=False, staged=None, file=names)
        untaken = {one.id for one in lying if one.time < time.time() - _UNTAKEN_SECONDS}
        for delivery in untaken ^ set(ledger.untaken(target.id)):
            ledger.update(delivery, untaken=delivery in untaken)
        return False

    @classmethod
    def diagnose(cls, name: str, target: Target) -> Finding:
        root = Path(target.path)
        if not os.access(root, os.R_OK | os.W_OK | os.X_OK):
            fix = "Make or mount the folder, and let the daemon's user write in it."
            return Finding(
                False, f"The destination {name} is missing, or may not be written to: {root}.", fix
            )
        found = root.stat()
        has_other_users = found.st_uid != os.geteuid() or found.st_mode & stat.S_IWOTH
        if (
            target.consumer
            and has_other_users
            and not (folders.is_shared(root) and found.st_mode & stat.S_ISGID)
        ):
            fix = "Give it a group that the daemon and the consumer are both in, and the mode 2770."
            return Finding(False, f"The consumer of {name} may be unable to take the files in {root}.", fix)
        return Finding(True, f"The destination {name} can be written to.")
