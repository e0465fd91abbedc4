"""Takes the files of a watched folder in as pages, and keeps each batch's files in name order."""

import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Capture, Page
from scanner_agent.domain.records import Batch
from scanner_agent.domain.states import Flag
from scanner_agent.editing import batches
from scanner_agent.scanning import intake
from scanner_agent.scanning.scanner_session import ScanOptions
from scanner_agent.scanning.watched import growth, two_passes
from scanner_agent.store import events, watched
from scanner_agent.store.captures import CaptureTarget
from scanner_agent.store.disk_space import require_room
from scanner_agent.store.ledger import Ledger
from scanner_agent.store.store import Store
from scanner_agent.workers import STOPPED, Worker
from scanner_drivers.files import ImageError, suffix_of
from scanner_drivers.files.detection import natural_key
from scanner_drivers.paths import path_text, printable, text_path
from scanner_drivers.scanner import Fault
from scanner_drivers.watched import WatchedFile, WatchedFolder

_MOST_PROBLEMS = 5
_FORGET_SECONDS = 3600
"""How often the stamps of files that have left the folder are deleted."""
_PAGES_AT_A_TIME = 16
"""A batch is searched from its end in such steps. Nearly every file belongs at the end, or just before it."""


class Watcher(Worker):
    name = "watching"
    interval = 0.5

    def __init__(self, store: Store, path: Path, settle_seconds: float, options: ScanOptions) -> None:
        super().__init__(store)
        self.path, self._options = path, options
        self.problems: list[str] = []
        """Why the folder, or something in it, is not being taken in."""
        self._root = Path(path_text(path.absolute()))
        """The folder as the pages' `file` names it."""
        self._stamps, self._forget_at = watched.StampTable(store.db), 0.0
        self._folder = WatchedFolder(path, store.captures.has_whole, self._stamps, settle_seconds)
        self._to_pair: list[int] = []
        """The first pages of the new files of fronts or backs that have not been tried for a partner."""

    def warnings(self) -> list[str]:
        """The problems that `status` shows until they are put right."""
        store, batch = self.store, batches.current(self.store)
        if (
            batch
            and not store.setup.folder_dpi
            and (file := watched.last_file_without_dpi(store.db, batch.id))
        ):
            advice = "Declare that of the files to come with `scanner-agent settings --folder-dpi`."
            return [
                *self.problems,
                f"{file} gives no resolution, so it gets no advice to scan it finer. {advice}",
            ]
        return self.problems

    def work(self) -> None:
        try:
            growth.delete_released(self.store)
            for arrival in self._folder.poll(self._check_for_stop):
                require_room(self.store, self._options.min_free_mb, 0)
                try:
                    self._take(arrival)
                except (Fault, AgentError, OSError, ImageError) as error:
                    self._folder.put_off(arrival.path, path_text(str(error)))
            # A file that is still to be taken may show that a pair's names are out of step.
            while self._to_pair and not self._folder.is_waiting_in(two_passes.SUBFOLDER):
                two_passes.pair_by_name(self.store, self._to_pair.pop())
            if time.monotonic() >= self._forget_at:
                self._stamps.keep_only(self._folder.files)
                self._forget_at = time.monotonic() + _FORGET_SECONDS
            problems = self._folder.problems[:_MOST_PROBLEMS]
        except (Fault, AgentError, OSError) as error:
            problems = [f"The watched folder waits: {path_text(str(error))}"]
        if problems != self.problems and not self.stopping.is_set():
            self.problems = problems
            self.store.db.changed(events.StatusChanged())

    def _check_for_stop(self) -> None:
        self.heartbeat()
        if self.stopping.is_set():
            raise AgentError("failed", STOPPED)

    def _take(self, arrival: WatchedFile) -> None:
        store = self.store
        require_room(store, self._options.min_free_mb, arrival.stamp[0])
        with store.transaction():
            batch = batches.for_new_pages(store)
        earlier = store.captures.of_latest_file(arrival.name_in_origin)
        if place := growth.continuation(store, batch, earlier, arrival, self._check_for_stop):
            captures = self._store_file(arrival, place)
            growth.release(store, earlier, captures)
        else:
            captures = self._take_whole(arrival, batch, earlier)
        first = store.pages.get(captures[0].page)
        # A name that has been used before says nothing of which stack a file is from.
        name_is_new = watched.first_page_named(store.db, arrival.name_in_origin) == first.id
        if first.observed.unpaired and name_is_new:
            self._to_pair.append(first.id)

    def _take_whole(self, arrival: WatchedFile, batch: Batch, earlier: list[Capture]) -> list[Capture]:
        """Store a file as new pages, in its place by name. `earlier` is what last came under that name."""
        store, name = self.store, path_text(arrival.path)
        page = batches.new_page(store, batch, first=True)
        place = CaptureTarget(page=page)
        if Path(name).is_relative_to(self._root / two_passes.SUBFOLDER):
            if not arrival.error:
                page.side, page.observed.unpaired = two_passes.side_of(name) or "front", True
        elif later := _next_by_name(store, batch.id, self._root, Path(name)):
            if _may_precede(store, later):
                place.ahead_of = later.id
            elif not page.starts or batch.split == "auto":  # the order of whole documents matters little
                page.observed.flag(Flag.OUT_OF_ORDER)
        repeated: int | None
        if growth.may_repeat(store, batch, earlier, arrival):
            repeated, how = earlier[0].page, "has changed"
        else:
            repeated, how = _before_renaming(store, arrival), "was moved or renamed"
        if repeated and not arrival.error:
            page.observed.flag(Flag.CHANGED_FILE)
        captures = self._store_file(arrival, place)
        if repeated:
            taken = store.page_name(store.pages.get(repeated))
            store.notify(f"{printable(name)} {how} since it was taken as {taken}, and is taken again whole.")
        return captures

    def _store_file(self, arrival: WatchedFile, place: CaptureTarget) -> list[Capture]:
        store, name = self.store, path_text(arrival.path)
        unread = Capture(
            device=f"folder:{path_text(self.path)}", source="folder", file=name, origin=arrival.origin
        )
        if arrival.error:
            # It is a page all the same, so that its place in the order is not lost.
            place.page.observed.flag(Flag.UNREADABLE)
            stored = intake.receive(
                store, arrival.copy_to, ".bin", [replace(unread, notes=[arrival.error])], place
            )
            store.notify(printable(f"{name} cannot be read: {arrival.error}"))
            return stored
        if declared := store.setup.folder_dpi:
            unread.dpi, unread.notes = declared, ["The resolution is the one that the operator declared."]
        captures = intake.captures_of(arrival.pages, unread)
        return intake.receive(store, arrival.copy_to, suffix_of(arrival.path), captures, place)


def _before_renaming(store: Store, arrival: WatchedFile) -> int | None:
    """The first page that came from the same bytes, under a name that has left the folder since."""
    taken = watched.taken_with_checksum(store.db, arrival.sha256)
    return next((page for name, page in taken.items() if not Path(text_path(name)).exists()), None)


def _next_by_name(store: Store, batch: int, root: Path, name: Path) -> Page | None:
    """The first page of the file that this one should come before. None if it belongs at the end."""
    key, later = natural_key(name), None
    for page in _from_the_end(store, batch):
        file = Path(page.file or "")
        if file.is_relative_to(root) and not file.is_relative_to(root / two_passes.SUBFOLDER):
            if natural_key(file) <= key:
                break
            later = page
    return later


def _may_precede(store: Store, later: Page) -> bool:
    """Whether a file may be put ahead of this page: not once its batch is delivered in part, or arranged."""
    assert later.batch is not None
    arranged = store.log.ids(batch=later.batch, kind="moved") or later.manual.cut is False
    return not (arranged or Ledger(store).standing(later.batch, None))


def _from_the_end(store: Store, batch: int) -> Iterator[Page]:
    after = None
    while pages := store.pages.listing(
        {"batch": batch}, job=None, refeed=False, after=after, reverse=True, limit=_PAGES_AT_A_TIME
    ):
        yield from pages
        after = pages[-1].id
