"""Finding pages by their words."""

from msgspec.structs import asdict

from scanner_agent.domain import search_text
from scanner_agent.domain.types import counted
from scanner_agent.imaging.ocr import engine
from scanner_agent.reports.serializers import Presenter
from scanner_agent.station import Station
from scanner_agent.store import evidence
from scanner_agent.store.store import Store
from scanner_agent.wire.search import FoundPage, FoundPages, Search


def search(station: Station, request: Search) -> FoundPages:
    station.reader.note_search()
    station.store.search.catch_up()
    return find(station.store, request)


def find(store: Store, request: Search) -> FoundPages:
    """Answer a query from the index as it stands."""
    terms = search_text.terms(request.query)
    with store.transaction():
        ids = store.search.find(terms, request.limit + 1, request.after)
        presenter, found = Presenter(store), FoundPages([], unread=store.search.unread())
        for page in sorted(store.pages.where(id=ids[: request.limit]), key=lambda page: -page.id):
            snippet = search_text.snippet(store.search.texts(page.id), terms)
            found.pages.append(FoundPage(**asdict(presenter.page(page)), snippet=snippet))
    if len(ids) > request.limit:
        found.next = ids[request.limit - 1]
    if found.unread:
        is_off = store.setup.ocr_background is False
        problem = "To have them read, set `ocr.background = true`." if is_off else None
        problem = problem or engine.problem(evidence.ocr_options(store.setup))
        found.warnings = [
            f"The text of {counted(found.unread, 'page')} has not been read yet, and was not searched. "
            + (problem or "The daemon reads it when it has time.")
        ]
    return found
