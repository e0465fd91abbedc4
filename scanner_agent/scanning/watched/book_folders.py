"""Follows a book scanner in a library: each subfolder is a batch, and a renamed file is the same page.

A file is known by its bytes. Nothing here deletes or discards a page: where the folder leaves a doubt, the
operator is asked.
"""

from pathlib import PurePath

from scanner_agent.domain import names
from scanner_agent.domain.page import Capture
from scanner_agent.domain.records import Batch
from scanner_agent.domain.states import Flag
from scanner_agent.editing import batches
from scanner_agent.editing.changes import Change, changing
from scanner_agent.scanning.watched import order
from scanner_agent.store import state_keys, watched
from scanner_agent.store.store import Store
from scanner_drivers.paths import path_text, printable
from scanner_drivers.watched import Origin, WatchedFile, WatchedFolder

_NAME_LETTERS = 90
"""Of a subfolder's path, in the name of its batch. That leaves room for a number."""


class BookFolders:
    def __init__(self, store: Store, folder: WatchedFolder) -> None:
        self._store, self._folder = store, folder

    def before_renaming(self, arrival: WatchedFile) -> list[Capture]:
        """The captures of a file with these bytes that is no longer under its name. A copy has none."""
        found = watched.current_captures(self._store, sha256=arrival.sha256)
        # Of equal files, such as a target that every book begins with, it is the one from its own folder.
        found.sort(key=lambda one: (_origin(one).subfolder != _subfolder(arrival), -one.id))
        gone = next((one for one in found if not self._folder.holds(_origin(one))), None)
        return [one for one in reversed(found) if gone and one.origin == gone.origin]

    def follow_rename(self, old: list[Capture], arrival: WatchedFile) -> bool:
        """Give a file's pages its new name. Returns False if it has left their batch's folder instead."""
        store, source, target = self._store, _origin(old[0]).subfolder, _subfolder(arrival)
        batch = self._batch_of(old[0])
        has_moved = target != source and not (target and target == batch.folder)
        if has_moved and not self._has_moved_whole(batch, source, target):
            return False
        displaced = {one.page for one in self.overwritten(arrival, batch)} - {one.page for one in old}
        with changing(store) as change:
            if has_moved and (batch.folder or not batch.is_over):
                store.batches.update(batch.id, folder=target or None)
            for capture in old:
                _rename(change, capture, arrival)
            for page in displaced:
                change.page(page).observed.flag(Flag.FILE_GONE)
            order.mark_for_sorting(store, batch.id, path_text(arrival.path.parent))
        return True

    def ask_about_move(self, old: list[Capture]) -> bool:
        """Flag the pages whose file went to another batch's folder. Returns False if their batch is over."""
        if self._batch_of(old[0]).is_over:
            return False
        with changing(self._store) as change:
            for capture in old:
                change.page(capture.page).observed.flag(Flag.FILE_GONE)
        return True

    def overwritten(self, arrival: WatchedFile, batch: Batch) -> list[Capture]:
        """The captures of the batch's file that last had this name, unless that was only renamed."""
        store, name = self._store, Origin.parse(arrival.origin)
        found = [
            one
            for one in watched.current_captures(store, origin_start=arrival.name_in_origin)
            if store.pages.ids(id=one.page, batch=batch.id, discarded=False)
            and not self._folder.has_new_copy(one.sha256, one.size, name.path.parent)
        ]
        # A save that failed half way must not hide the page that it was to replace.
        latest = max(found, key=lambda one: (one.width > 0, one.id), default=None)
        return [one for one in found if latest and one.origin == latest.origin]

    def batch_for(self, arrival: WatchedFile) -> Batch:
        """The batch of a file's subfolder, which is made if need be. Other files go to the open batch."""
        store, subfolder = self._store, _subfolder(arrival)
        batch = store.batches.one(folder=subfolder) if subfolder else None
        is_reused = batch and batch.state == "finished" and not self._has_files(batch)
        with store.transaction():
            if not subfolder:
                return batches.for_new_pages(store)
            if batch and is_reused:
                store.batches.update(batch.id, folder=None)
            if is_reused or not batch:
                batch = store.batches.update(self._unclaimed(arrival).id, folder=subfolder)
            store.set_state(state_keys.FOLDER_BATCH, batch.id)
        return batch

    def reopen(self, batch: Batch, arrival: WatchedFile) -> None:
        """A finished book that gets a further page is finished no longer."""
        if self._store.batches.get(batch.id).state == "finished":
            self._store.batches.update(batch.id, state="open")
            late = printable(path_text(arrival.path))
            self._store.notify(f"Batch {batch.name} is open again, since {late} is a new page of it.")

    def _unclaimed(self, arrival: WatchedFile) -> Batch:
        """The unfinished batch that has the subfolder's files or its name, or else a new one."""
        store, subfolder = self._store, _subfolder(arrival)
        stem = printable(subfolder)[-_NAME_LETTERS:]
        stem = stem if names.key(stem) else f"Folder {stem}"
        begun = watched.last_batch_from(store.db, Origin.parse(arrival.origin).folder_start)
        for batch in (store.batches.one(id=begun), batches.lookup(store, stem)):
            if batch and not (batch.folder or batch.is_over):
                return batch
        return batches.find_or_add(store, batches.free_name(store, stem))

    def _batch_of(self, capture: Capture) -> Batch:
        return self._store.batches.get(self._store.pages.get(capture.page).batch or 0)

    def _has_files(self, batch: Batch) -> bool:
        """Whether a batch's folder still holds one of its files. If not, it is used for another book."""
        return any(
            self._folder.holds(_origin(one))
            or self._folder.has_new_copy(one.sha256, one.size, _origin(one).path.parent)
            for one in watched.current_captures(self._store, batch=batch.id)
        )

    def _has_moved_whole(self, batch: Batch, source: str, target: str) -> bool:
        """Whether most of a batch's files went from one folder to another that has no batch."""
        if target and self._store.batches.one(folder=target):
            return False
        origins = set(map(_origin, watched.current_captures(self._store, batch=batch.id)))
        theirs = [one for one in origins if one.subfolder == source]
        moved = [one for one in theirs if self._has_moved(one, target)]
        return 2 * len(moved) > len(theirs)

    def _has_moved(self, origin: Origin, target: str) -> bool:
        there = origin._replace(path=PurePath(target, origin.path.name))
        return self._folder.holds(there) and not self._folder.holds(origin)


def _origin(capture: Capture) -> Origin:
    return Origin.parse(capture.origin or "")


def _subfolder(arrival: WatchedFile) -> str:
    return Origin.parse(arrival.origin).subfolder


def _rename(change: Change, current: Capture, arrival: WatchedFile) -> None:
    """Give a page the new name of its file, with all its captures that came under the old one."""
    page, name = change.page(current.page), path_text(arrival.path)
    for capture in map(change.capture, change.store.captures.ids(page=page.id, file=current.file)):
        capture.file, capture.origin = name, arrival.name_in_origin + capture.sha256
    if page.file == current.file:
        page.file = name
    page.observed.flags = [flag for flag in page.observed.flags if flag != Flag.FILE_GONE]
