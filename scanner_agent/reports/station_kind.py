"""What kind of station this is, and the words that suit it."""

from scanner_agent.domain.settle import DISMISSIBLE
from scanner_agent.domain.states import Flag, Reason, State, Term
from scanner_agent.editing import classes
from scanner_agent.station import Station
from scanner_agent.wire import views

_FOLDER_MEANINGS: dict[Term, str] = {
    Flag.MAYBE_SAME: "It may be the retake of an earlier page, its twin.",
    Flag.REPEATED: "The very same image came twice.",
    State.MATCHING: "It is stored, and is being compared with the pages that need a retake.",
}
_FOLDER_REMEDIES: dict[Term, str] = {
    Reason.BLURRED: "Save a retake in the folder, say how sharp it is, or keep it.",
    Flag.TOO_DARK: "Save a retake with more light. If the paper is that dark, keep it.",
    Flag.WASHED_OUT: "Save a retake with less light. If the original is that pale, keep it.",
    Flag.STREAK: "Save a retake in the folder. If the line is on the paper, keep it.",
    Flag.CUT_OFF: "Save a retake that shows the whole page. If the original ends there, keep it.",
}


def station_kind(station: Station) -> views.StationKind:
    store = station.store
    return views.StationKind(
        unit="document" if store.setup.by_document else "page",
        folder_only=store.folder_only,
        uses_protocols=not store.setup.by_document or classes.protocols_differ(store),
    )


def terms(station: Station) -> list[views.Term]:
    """Every state, reason and flag. A station with only a watched folder speaks of files and retakes."""
    meanings, remedies = (
        (_FOLDER_MEANINGS, _FOLDER_REMEDIES) if station_kind(station).folder_only else ({}, {})
    )
    return [
        views.Term(
            kind=kind.__name__.lower(),
            word=one,
            meaning=meanings.get(one, one.meaning),
            remedy=remedies.get(one, one.remedy),
            dismissible=one in DISMISSIBLE and kind is not State,
        )
        for kind in (State, Reason, Flag)
        for one in kind
    ]
