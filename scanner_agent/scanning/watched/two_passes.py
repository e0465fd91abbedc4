"""Pairs a stack's fronts and backs, which a copier with a one-sided feeder sends as two files.

Only their names can show that two files are of one stack. Their times, their order and their counts of pages
agree just as well for two letters, so without such names the files wait for the operator.
"""

import re
import unicodedata
from itertools import count
from pathlib import PurePath
from typing import NamedTuple

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Page
from scanner_agent.domain.states import Flag
from scanner_agent.domain.types import Side, counted
from scanner_agent.editing import batches, edits
from scanner_agent.editing.changes import Change, changing
from scanner_agent.store import watched
from scanner_agent.store.store import Store
from scanner_agent.store.watched import File
from scanner_agent.wire import views

SUBFOLDER = "double-sided"
"""Of the watched folder. paperless-ngx uses this name, so a copier that is set up for it works here."""

_SIDE_WORD = re.compile(r"(?<![^\W\d_])(front|back)(?:s(?![^\W\d_])|(?=[\d _.-]*(?:/|\Z)))")
"""The singular counts only as a name's last word, since "Front Desk" and "Back Office" name no sides."""
_MOST_NAMED = 3


class _Name(NamedTuple):
    side: Side | None
    stack: str
    """The path without the side's word and the extension."""

    @property
    def series(self) -> str:
        """The name without its numbers, which is the same for all the files that a copier counts up."""
        return re.sub(r"\d+", "", self.stack)


def _parse(file: str) -> _Name:
    """Split a path into its side and the rest. Of several words for sides, the last decides."""
    below = str(PurePath(file).with_suffix("")).rpartition(f"/{SUBFOLDER}/")[2]
    text = unicodedata.normalize("NFC", below).casefold()
    words = _SIDE_WORD.findall(text)
    return _Name(words[-1] if words else None, _SIDE_WORD.sub("\0", text))


def side_of(file: str) -> Side | None:
    """The side that a file's name gives it."""
    return _parse(file).side


def pair_by_name(store: Store, page: int) -> None:
    """Pair the file that brought this page, if one other has its name but for the side's word.

    A copier's counters fall out of step when a pass is left out, so a third file of the series stops that.
    """
    with changing(store) as change:
        waiting = [(_parse(one.name), one) for one in watched.unpaired_files(store.db)]
        if not (new := next((one for _, one in waiting if page in one.pages), None)):
            return  # it was paired, kept apart or discarded meanwhile
        name = _parse(new.name)
        series = [(its, one) for its, one in waiting if its.series == name.series and one.batch == new.batch]
        sides = {its.side: one for its, one in series if its.stack == name.stack}
        if len(series) == 2 and sides.keys() == {"front", "back"}:
            fronts, backs = sides["front"], sides["back"]
            if len(fronts.sides) == len(backs.sides):
                _pair(change, fronts, backs)


def pair(store: Store, operator: str, front: int, back: int) -> list[int]:
    """On the operator's word, pair the files that these two pages came from. Returns their pages."""
    with changing(store, operator) as change:
        fronts, backs = _file_of(store, front), _file_of(store, back)
        if fronts == backs or fronts.batch != backs.batch:
            raise AgentError("invalid", "The fronts and the backs must be two files of one batch.")
        for file in (fronts, backs):
            _require_single(store, file)
        if len(fronts.sides) != len(backs.sides):
            counts = f"{counted(len(fronts.sides), 'front')} and {counted(len(backs.sides), 'back')}"
            raise AgentError("conflict", f"There are {counts}. Discard the extra pages, and pair them again.")
        _pair(change, fronts, backs)
        change.log(change.page(fronts.pages[0]), "paired", f"with {backs.name}")
    return store.pages.ids(id=fronts.pages + backs.pages)


def keep_apart(store: Store, operator: str, page: int) -> list[int]:
    """Let the waiting file that this page came from go on without other sides. Returns its pages."""
    with changing(store, operator) as change:
        file = _file_of(store, page)
        _require_single(store, file)
        _as_fronts(change, file)
        change.log(change.page(file.pages[0]), "kept apart", file.name)
    return file.pages


def unpair(store: Store, operator: str, page: int) -> list[int]:
    """Have this page's file wait again, and the one that it is paired with. Returns their pages."""
    with changing(store, operator) as change:
        file = _file_of(store, page)
        pages = list(map(change.page, sorted(file.pages + _other_sides(store, file))))
        backs = [one for one in pages if one.side == "back" and one.sheet]
        for back in backs:
            back.sheet = None
            change.put(back, max(one.position for one in pages) + 1)
        if backs:
            backs[0].starts = batches.new_page(store, store.batches.get(file.batch), first=True).starts
        for one in pages:
            one.observed.unpaired = True
        change.log(change.page(file.pages[0]), "unpaired", file.name)
    return store.pages.ids(id=[one.id for one in pages])


def waiting(store: Store) -> list[views.UnpairedFile]:
    """The files that wait for their other sides, oldest first."""
    return [
        views.UnpairedFile(one.name, one.batch, side_of(one.name), [side[0] for side in one.sides])
        for one in watched.unpaired_files(store.db)
    ]


def warning(store: Store) -> str | None:
    if not (files := waiting(store)):
        return None
    named = [f"{one.file} (page {one.pages[0]})" for one in files[:_MOST_NAMED]]
    more = f" and {len(files) - _MOST_NAMED} more" if files[_MOST_NAMED:] else ""
    advice = "Pair them or keep them apart in the console, or with `page pair` and `page apart`."
    return f"Unpaired files wait for their other sides: {', '.join(named)}{more}. {advice}"


def _file_of(store: Store, page_id: int) -> File:
    page = store.pages.get(page_id)
    for file in watched.files_named(store.db, edits.batch_of(page), page.file or ""):
        if page.id in file.pages:
            return file
    raise AgentError("invalid", f"{store.page_name(page)} is discarded, or came from no watched file.")


def _other_sides(store: Store, file: File) -> list[int]:
    on_sheets = [page.id for page in store.pages.where(id=file.pages) if page.sheet]
    return sorted(set(store.pages.with_other_sides(on_sheets)) - set(file.pages))


def _require_single(store: Store, file: File) -> None:
    if _other_sides(store, file):
        raise AgentError("conflict", f"{file.name} is paired already. `page unpair` takes that back.")


def _pair(change: Change, fronts: File, backs: File) -> None:
    _as_fronts(change, fronts)
    for back in map(change.page, backs.pages):
        _stop_waiting(back)
        back.side, back.starts = "back", False
    edits.pair(change, *([change.page(side[0]) for side in file.sides] for file in (fronts, backs)))


def _as_fronts(change: Change, file: File) -> None:
    """Make each of a file's sides the front of a sheet."""
    new_sheets = count(change.store.pages.next_sheet(file.batch))
    for side in file.sides:
        sheet = change.page(side[0]).sheet or next(new_sheets)
        for page in map(change.page, side):
            _stop_waiting(page)
            page.side, page.sheet = "front", sheet


def _stop_waiting(page: Page) -> None:
    page.observed.unpaired = False
    page.observed.flags = [flag for flag in page.observed.flags if flag != Flag.UNPAIRED]
