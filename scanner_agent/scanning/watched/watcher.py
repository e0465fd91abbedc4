"""Takes the files of a watched folder in as pages."""

from pathlib import Path

from msgspec.structs import replace

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Capture
from scanner_agent.domain.records import Batch
from scanner_agent.domain.states import Flag
from scanner_agent.editing import batches
from scanner_agent.editing.changes import changing
from scanner_agent.scanning import intake
from scanner_agent.scanning.scanner_session import ScanOptions
from scanner_agent.scanning.watched import growth, order, two_passes
from scanner_agent.store import events, watched
from scanner_agent.store.captures import CaptureTarget
from scanner_agent.store.disk_space import require_room
from scanner_agent.store.store import Store
from scanner_agent.workers import STOPPED, Worker
from scanner_drivers.files import ImageError, suffix_of
from scanner_drivers.paths import path_text, printable
from scanner_drivers.scanner import Fault
from scanner_drivers.watched import WatchedFile, WatchedFolder

_MOST_PROBLEMS = 5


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
        self._folder = WatchedFolder(
            path, store.captures.has_whole, watched.StampTable(store.db), settle_seconds
        )

    def warnings(self) -> list[str]:
        """What stands in the status until it is put right."""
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
            for arrival in self._folder.poll(self._carry_on):
                require_room(self.store, self._options.min_free_mb, 0)
                try:
                    self._take(arrival)
                except (Fault, AgentError, OSError, ImageError) as error:
                    self._folder.put_off(arrival.path, path_text(str(error)))
            problems = self._folder.problems[:_MOST_PROBLEMS]
        except (Fault, AgentError, OSError) as error:
            problems = [f"The watched folder waits: {path_text(str(error))}"]
        if problems != self.problems and not self.stopping.is_set():
            self.problems = problems
            self.store.db.changed(events.StatusChanged())

    def _carry_on(self) -> None:
        self.heartbeat()
        if self.stopping.is_set():
            raise AgentError("failed", STOPPED)

    def _take(self, arrival: WatchedFile) -> None:
        store = self.store
        require_room(store, self._options.min_free_mb, arrival.stamp[0])
        with store.transaction():
            batch = batches.for_new_pages(store)
        earlier = store.captures.of_latest_file(arrival.name_in_origin)
        if place := growth.continuation(store, batch, earlier, arrival, self._carry_on):
            captures = self._store_file(arrival, place)
            growth.release(store, earlier, captures)
        else:
            captures = self._take_whole(arrival, batch, earlier)
        first = store.pages.get(captures[0].page)
        # A name that has been used before says nothing of which stack a file is from.
        name_is_new = watched.first_page_named(store.db, arrival.name_in_origin) == first.id
        if first.observed.unpaired and not first.manual.discarded and name_is_new:
            two_passes.pair_by_name(store, first.id)

    def _take_whole(self, arrival: WatchedFile, batch: Batch, earlier: list[Capture]) -> list[Capture]:
        store, name = self.store, path_text(arrival.path)
        place, flags = CaptureTarget(page=batches.new_page(store, batch, first=True)), []
        if Path(name).is_relative_to(self._root / two_passes.SUBFOLDER):
            if not arrival.error:
                place.page.side, place.page.observed.unpaired = two_passes.side_of(name) or "front", True
        elif later := order.next_by_name(store, batch.id, self._root, Path(name)):
            if order.may_precede(store, later):
                place.ahead_of = later.id
            elif (
                not place.page.starts or batch.split == "auto"
            ):  # the order of whole documents matters little
                flags.append(Flag.OUT_OF_ORDER)
        if repeats := growth.may_repeat(store, batch, earlier, arrival):
            flags.append(Flag.CHANGED_FILE)
        captures = self._store_file(arrival, place)
        if flags:
            with changing(store) as change:
                change.page(captures[0].page).observed.flags += flags
        if repeats:
            taken = store.page_name(store.pages.get(earlier[0].page))
            store.notify(
                f"{printable(name)} has changed since it was taken as {taken}, and is taken again whole."
            )
        return captures

    def _store_file(self, arrival: WatchedFile, place: CaptureTarget) -> list[Capture]:
        store, name = self.store, path_text(arrival.path)
        unread = Capture(
            device=f"folder:{path_text(self.path)}", source="folder", file=name, origin=arrival.origin
        )
        if arrival.error:
            # It is a page all the same, so that its place in the order is not lost.
            place.page.observed.flags = [Flag.UNREADABLE]
            stored = intake.receive(
                store, arrival.copy_to, ".bin", [replace(unread, notes=[arrival.error])], place
            )
            store.notify(printable(f"{name} cannot be read: {arrival.error}"))
            return stored
        if declared := store.setup.folder_dpi:
            unread.dpi, unread.notes = declared, ["The resolution is the one that the operator declared."]
        captures = intake.captures_of(arrival.pages, unread)
        return intake.receive(store, arrival.copy_to, suffix_of(arrival.path), captures, place)
