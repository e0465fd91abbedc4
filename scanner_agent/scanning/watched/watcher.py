"""Takes the files of a watched folder in as pages: a library's as its books, and a mailroom's as mail."""

import shlex
import time
from pathlib import Path

from msgspec.structs import replace

from scanner_agent.domain import protocols
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Capture, Page
from scanner_agent.domain.records import Batch
from scanner_agent.domain.states import Flag
from scanner_agent.editing import batches
from scanner_agent.editing.books import DECLARED_DPI
from scanner_agent.scanning import intake
from scanner_agent.scanning.scanner_session import ScanOptions
from scanner_agent.scanning.watched import growth, order, retakes, two_passes
from scanner_agent.scanning.watched.book_folders import BookFolders
from scanner_agent.store import events, watched
from scanner_agent.store.captures import CaptureTarget
from scanner_agent.store.disk_space import require_room
from scanner_agent.store.ledger import Ledger
from scanner_agent.store.store import Store
from scanner_agent.workers import STOPPED, Worker
from scanner_drivers.files import ImageError, suffix_of
from scanner_drivers.paths import path_text, printable, text_path
from scanner_drivers.scanner import Fault
from scanner_drivers.watched import Origin, WatchedFile, WatchedFolder

_MOST_PROBLEMS = 5
_MANY_FILES = 3
_FORGET_SECONDS = 3600
"""How often the stamps of files that have left the folder are deleted."""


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
        self._folder = WatchedFolder(path, self._is_taken, self._stamps, settle_seconds)
        self._books = BookFolders(store, self._folder)
        self._to_pair: list[int] = []
        """The first pages of the new files of fronts or backs that have not been tried for a partner."""

    def warnings(self) -> list[str]:
        """The problems that `status` shows until they are put right."""
        batch = batches.in_hand(self.store)
        advice = [_on_missing_dpi(self.store, batch), _on_shortfall(self.store, batch)] if batch else []
        return [*self.problems, *filter(None, advice)]

    def still_to_take(self, batch: Batch) -> str | None:
        """A file in a book's subfolder that is not a page of it yet, such as one that is being written."""
        files = self._folder.waiting_in(text_path(batch.folder)) if batch.folder else []
        return printable(path_text(min(files))) if files else None

    def work(self) -> None:
        try:
            growth.delete_released(self.store)
            for arrival in self._folder.poll(self._check_for_stop):
                require_room(self.store, self._options.min_free_mb, 0)
                try:
                    self._take(arrival)
                except (Fault, AgentError, OSError, ImageError) as error:
                    self._folder.put_off(arrival.path, path_text(str(error)))
            order.sort_marked(self.store, self._folder.files)
            # A file that is still to be taken may show that a pair's names are out of step.
            while self._to_pair and not self._folder.waiting_in(two_passes.SUBFOLDER):
                two_passes.pair_by_name(self.store, self._to_pair.pop())
            # A file that is still to be taken may be one of those that have left, under a new name.
            if time.monotonic() >= self._forget_at and not self._folder.waiting_in(""):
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

    def _is_taken(self, origin: str) -> bool:
        if self._is_of_a_book(self._folder.path / Origin.parse(origin).path):
            return watched.is_current(self.store.db, origin) or self.store.captures.was_erased(origin)
        return self.store.captures.has_whole(origin)

    def _is_of_a_book(self, file: Path) -> bool:
        return not (
            self.store.setup.by_document or file.is_relative_to(self._folder.path / two_passes.SUBFOLDER)
        )

    def _take(self, arrival: WatchedFile) -> None:
        require_room(self.store, self._options.min_free_mb, arrival.stamp[0])
        if self._is_of_a_book(arrival.path):
            self._take_into_book(arrival)
        else:
            self._take_as_mail(arrival)

    def _take_into_book(self, arrival: WatchedFile) -> None:
        """Take a library's file: as a page that was renamed, has grown or was shot again, or else as new."""
        store, books = self.store, self._books
        moved = books.before_renaming(arrival)
        if moved and books.follow_rename(moved, arrival):
            return
        batch = books.batch_for(arrival)
        earlier = books.overwritten(arrival, batch)
        if len(arrival.pages) > len({one.frame for one in earlier}):  # it may have grown
            books.reopen(batch, arrival)
        if self._take_as_grown(arrival, batch, earlier):
            return
        page = batches.new_page(store, batch, first=True)
        place = CaptureTarget(page=page, retakes=retakes.of(store, earlier, arrival, self._check_for_stop))
        if not place.retakes:
            books.reopen(batch, arrival)
        later = order.next_by_name(store, batch.id, self._root, Path(path_text(arrival.path)))
        place.ahead_of = later.id if later else None
        if len(earlier) == len(arrival.pages) == 1:
            page.observed.twin = earlier[0].page
            page.observed.flag(Flag.MAYBE_SAME)
        elif (earlier and not arrival.error) or (moved and not books.ask_about_move(moved)):
            page.observed.flag(Flag.CHANGED_FILE)
        self._store_file(arrival, place)

    def _take_as_grown(self, arrival: WatchedFile, batch: Batch, earlier: list[Capture]) -> list[Capture]:
        """Store a file that goes on from its `earlier` state, and return its captures. Any other has none."""
        if not (place := growth.continuation(self.store, batch, earlier, arrival, self._check_for_stop)):
            return []
        captures = self._store_file(arrival, place)
        growth.release(self.store, earlier, captures)
        return captures

    def _take_as_mail(self, arrival: WatchedFile) -> None:
        """Take a mailroom's file, or one pass of a two-sided stack."""
        store = self.store
        with store.transaction():
            batch = batches.for_new_pages(store)
        earlier = store.captures.of_latest_file(arrival.name_in_origin)
        captures = self._take_as_grown(arrival, batch, earlier) or self._take_whole(arrival, batch, earlier)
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
        elif later := order.next_by_name(store, batch.id, self._root, Path(name)):
            if _may_precede(store, later):
                place.ahead_of = later.id
            elif not page.starts or batch.split == "auto":  # the order of whole documents matters little
                page.observed.flag(Flag.OUT_OF_ORDER)
        repeated: int | None
        if growth.may_repeat(store, earlier, arrival):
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
        if declared := store.batches.get(place.page.batch or 0).dpi or store.setup.folder_dpi:
            unread.dpi, unread.notes = declared, [DECLARED_DPI]
        captures = intake.captures_of(arrival.pages, unread)
        return intake.receive(store, arrival.copy_to, suffix_of(arrival.path), captures, place)


def _on_missing_dpi(store: Store, batch: Batch) -> str | None:
    if batch.dpi or store.setup.folder_dpi or not (file := watched.last_file_without_dpi(store.db, batch.id)):
        return None
    advice = "Declare it with `batches edit NAME --dpi`, or for all with `settings --folder-dpi`."
    return f"{file} gives no resolution, so it gets no advice to scan it finer. {advice}"


def _on_shortfall(store: Store, batch: Batch) -> str | None:
    """The remedy for a batch whose files mostly fall short of a protocol, as from a scanner set to grey."""
    name, count, master = watched.commonest_shortfall(store.db, batch.id) or ("", 0, 0)
    if count < max(_MANY_FILES, batch.sheets / 2):
        return None
    got, wanted = store.captures.get(master), store.setup.protocols[name]
    options = f"--mode {got.mode}" + (f" --dpi {got.dpi}" if got.dpi and got.dpi < wanted.dpi else "")
    options += f" --depth {got.depth}" if 1 < got.depth < wanted.depth else ""
    return (
        f"{count} files of batch {batch.name} are held back, since protocol {name} asks for more than "
        f"{protocols.describe(got)}. If that is what you want, run "
        f"`protocols set {shlex.quote(name)} {options} --force`, or `refeed waive` for this batch alone. "
        "Otherwise set the scanner, and save over the files."
    )


def _before_renaming(store: Store, arrival: WatchedFile) -> int | None:
    """The first page that came from the same bytes, under a name that has left the folder since."""
    taken = watched.taken_with_checksum(store.db, arrival.sha256)
    return next((page for name, page in taken.items() if not Path(text_path(name)).exists()), None)


def _may_precede(store: Store, later: Page) -> bool:
    """Whether mail may be put ahead of this page: not once its batch is delivered in part, or arranged."""
    assert later.batch is not None
    arranged = store.log.ids(batch=later.batch, kind="moved") or later.manual.cut is False
    return not (arranged or Ledger(store).standing(later.batch, None))
