"""What an erasure would take with it, and the copies that it cannot reach."""

import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from scanner_agent.domain.errors import AgentError, Objection
from scanner_agent.domain.page import Page
from scanner_agent.domain.types import counted
from scanner_agent.store import state_keys
from scanner_agent.store.ledger import Delivery, Ledger
from scanner_agent.store.store import Store
from scanner_agent.wire import destinations
from scanner_agent.wire.requests import Erase

_PAGES_NAMED = 5


def chosen_pages(store: Store, request: Erase) -> list[Page]:
    """Those of the request's pages that are not erased yet. Refuses a choice that cannot be erased whole."""
    pages = [page for page in map(store.pages.get, dict.fromkeys(request.pages)) if not page.manual.erased]
    if any(page.observed.matching for page in pages):
        raise AgentError("busy", "A page is still being matched with the re-feed list. Try again shortly.")
    for capture in store.captures.where(page=[page.id for page in pages], pruned=False):
        for copy in store.captures.where(path=capture.path, frame=capture.frame, pruned=False):
            if copy.page not in request.pages:
                name = store.page_name(store.pages.get(copy.page))
                message = f"Page {capture.page} shares a scan with page {copy.page} ({name}). Erase both."
                raise AgentError("conflict", message)
    return pages


def objections(store: Store, request: Erase) -> Iterator[Objection]:
    """The objection to an erasure, which always needs `force`. It says all that the erasure would do."""
    pages = chosen_pages(store, request)
    ids, names = [page.id for page in pages], [store.page_name(page) for page in pages[:_PAGES_NAMED]]
    listing = "; ".join(names + ["…"] * (len(pages) > _PAGES_NAMED))
    effects = [f"This would erase {counted(len(pages), 'page')} for good ({listing}). It cannot be undone."]
    paths = [one.path for one in store.captures.where(page=ids, bound=True, pruned=False)]
    if any(one.page not in ids for one in store.captures.where(path=paths, pruned=False)):
        effects.append("The other pages of its file stay, but lose the file's signature or attachments.")
    if files := unaccountable_files(store):
        listing = ", ".join(str(file.relative_to(store.folder)) for file in files[:_PAGES_NAMED])
        effects.append(f"It also deletes {counted(len(files), 'file')} that may show it ({listing}).")
    yield Objection("erases", " ".join([*effects, *out_of_reach(store, pages, {})]))


def unaccountable_files(store: Store) -> list[Path]:
    """The files that may show any page: old database snapshots, quarantine and damaged models.

    None is needed.
    """
    patterns = "station.v*.sqlite*", "quarantine/*", "models/*.damaged"
    return [file for pattern in patterns for file in sorted(store.folder.glob(pattern)) if file.is_file()]


def deliveries_of(store: Store, pages: list[Page]) -> list[Delivery]:
    """Every file that has gone out with one of these pages, even if it has been replaced since."""
    ids = {page.id for page in pages}
    captures = store.captures.where(page=list(ids))
    whole = [one.sha256 for one in captures]
    ledger, batches = Ledger(store), store.pages.batches_of(ids)
    for batch in list(batches):
        batches += ledger.batches_sharing_files(batch)
    return [
        one for one in ledger.where(batch=batches) if ids & set(one.contents.pages) or one.sha256 in whole
    ]


def out_of_reach(store: Store, pages: list[Page], names: Mapping[str, str]) -> list[str]:
    """A sentence for each copy that somebody else must delete. `names` has those of destinations, by id."""
    if not pages:
        return []
    ids, found = [page.id for page in pages], []
    for one in deliveries_of(store, pages):
        place = names.get(one.destination) or destinations.recall(one.destination)
        number = f", as document {one.receipt.document}" if one.receipt and one.receipt.document else ""
        where = f"to {place}" if place else f"by {one.operator}"
        found.append(f"Not reached: {one.file}, delivered {where} on {_day(one.time)}{number}.")
    files = [page.file for page in pages] + [one.file for one in store.captures.where(page=ids)]
    found += [f"Not reached: {file}, which it was taken from." for file in files if file]
    for copy in store.pages.where(twin=ids) + store.pages.where(id=[one.observed.twin or 0 for one in pages]):
        if copy.id not in ids and not copy.manual.erased:
            found.append(f"Not erased: page {copy.id} ({store.page_name(copy)}), which may be a copy.")
    since = min(page.time for page in pages)
    for operator, when in (store.get_state(state_keys.BACKED_UP) or {}).items():
        if when >= since:
            found.append(f"Not reached: any backups that {operator} made from {_day(since)} to {_day(when)}.")
    if store.jobs.one(kind="pack", state="done") and store.log.one(page=ids, kind="validation"):
        found.append("Not reached: any pack that was made while it was an example.")
    return list(dict.fromkeys(found))


def _day(when: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(when))
