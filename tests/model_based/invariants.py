"""What must hold after every step."""

from collections import Counter
from itertools import groupby
from pathlib import Path

from tests.paper import master

SAYS_IT_CAME_BEFORE = {"duplicate", "maybe-same", "repeated", "unmatched"}
DOUBTS_ABOUT_THE_OWNER = {"boundary", "maybe-separator", "maybe-same", "unmatched"}


def _is_stray(capture):
    """A rescan takes whatever lies on the glass. If that is another sheet, it is kept and marked."""
    return not capture.master and any("does not show the same page" in note for note in capture.notes)


def _has_content(shift, page):
    return shift.side_of(page).is_printed and page.document and (not page.blank or page.state == "validated")


def every_side_is_held_once(shift):
    """A side has more pages than it had passes only if the station says that it may have come before."""
    held = {shift.station.shown_by(capture)[0] for page in shift.pages for capture in page.captures}
    assert held >= shift.passes.keys(), f"{shift.passes.keys() - held} are lost"
    unmarked = Counter(
        shift.side_of(page)
        for page in shift.pages
        if page.state != "discarded" and not SAYS_IT_CAME_BEFORE.intersection(page.flags)
    )
    doubled = [side for side in unmarked - shift.passes if side.is_printed]
    assert not doubled, f"{doubled} are doubled"


def a_page_shows_one_side_upright(shift):
    for page in shift.pages:
        side, name = shift.side_of(page), shift.label(page)
        shown = {shift.station.shown_by(capture)[0] for capture in page.captures if not _is_stray(capture)}
        assert shown == {side} or not any(one.is_printed for one in shown), f"{name} has captures of {shown}"
        if side.is_printed:
            assert page.state != "separator", f"{name} is taken for a separator"
            assert not page.blank or shift.said.get(page.id, {}).get("blank"), f"{name} is taken for blank"
        if side.is_printed and side in shift.upright and shift.is_first_of_its_side(page):
            turn = shift.station.shown_by(master(page))[1]
            assert (page.rotation + turn) % 360 == 0, f"{name} is not upright"


def stacks_and_files_keep_their_order(shift):
    places = {}
    for place, page in sorted(enumerate(shift.pages), key=lambda pair: pair[1].id):
        places.setdefault(shift.side_of(page), place)
    for sequence in shift.sequences:
        found = [places[side] for side in sequence if side in places]
        assert found == sorted(found), f"{sequence} are listed at {found}"


def what_the_operator_said_stands(shift):
    for page in shift.pages:
        said = shift.said.get(page.id, {})
        shown = {"discarded": page.state == "discarded", "blank": page.blank}
        if page.state in ("unpaired", "discarded"):
            del shown["blank"]  # it shows only once the page has its place
        message = f"{shift.label(page)} was told {said}, and is {page}"
        assert all(shown[matter] == said[matter] for matter in said.keys() & shown.keys()), message
        assert page.cut or not said.get("cut"), message
        assert page.validated.content == shift.class_names.get(said.get("class")), message


def no_sure_document_has_two_owners(shift):
    """In a mailroom, this sees a mistake before an export does."""
    for _, group in groupby(
        shift.in_documents() if shift.station.is_mailroom else [], lambda page: page.document
    ):
        pages = list(group)
        if not any(page.state == "unpaired" or DOUBTS_ABOUT_THE_OWNER & {*page.reasons} for page in pages):
            sides = [shift.side_of(page) for page in pages if _has_content(shift, page)]
            assert _belong_together(shift, sides), f"{sides} are one document"


def _belong_together(shift, sides):
    return all(side.owner in shift.group_of(sides[0].owner) for side in sides)


def no_file_holds_two_owners(shift):
    for path, contents in shift.station.delivered().items():
        sides = [shift.sides[number] for number in sorted(contents.anywhere)]
        shown = [shift.sides[number] for number in contents.shown]
        assert _belong_together(shift, sides), f"{path.name} shows {shown} and holds {sides}"


def _is_outgrown(shift, page, capture):
    """A watched file that has grown takes the place of its earlier state."""
    later = [one for one in page.captures if one.id > capture.id and one.file == capture.file]
    shown = [shift.station.shown_by(one) for one in later if one.file]
    return shift.station.shown_by(capture) in shown


def every_file_exists_or_was_delivered(shift):
    """A file may go only while its side is in the destination or with the consumer, or was left out."""
    for page in shift.pages:
        for capture in page.captures:
            if capture.id in shift.gone or Path(capture.path).exists() or _is_outgrown(shift, page, capture):
                continue
            shift.gone.add(capture.id)
            side, name = shift.station.shown_by(capture)[0], shift.label(page)
            files = [*shift.station.delivered().values(), *shift.station.consumed]
            is_delivered = any(side.number in contents.shown for contents in files)
            is_spare = not side.is_printed or (shift.may_prune_left_out and not _has_content(shift, page))
            assert is_delivered or is_spare, f"the file of {name} is gone, and was not delivered"
            assert capture.pruned, f"the file of {name} is gone, and the station does not know"


def status_counts_what_waits(shift):
    status = shift.status
    assert +Counter(status.states) == Counter(page.state for page in shift.pages)
    assert status.refeed == sum(bool(page.refeed) for page in shift.pages)
    assert not shift.jam or status.batch.state == "paused"
    shown = {page for file in status.unpaired for page in file.pages}
    assert shown >= {page.id for page in shift.pages if page.state == "unpaired"}
    assert bool(shown) == _warns(status, "Unpaired files")
    assert bool(status.outstanding.overdue) == _warns(status, "Overdue and held back")
    assert bool(status.outstanding.outdated) == _warns(status, "Changed since delivery")


def _warns(status, subject):
    return any(subject in warning for warning in status.warnings)


def nothing_else_is_wrong(shift):
    expected = ["Unpaired files", "Overdue and held back", "Changed since delivery", "has no protocol"]
    expected += ["are held back, since protocol"]  # the played files are grey
    expected += ["It is tried again, and nothing is lost."] * shift.was_unmounted
    failures = [line for line in shift.status.warnings if not any(subject in line for subject in expected)]
    assert not failures, failures


def _outstanding(status, batch, *kinds):
    return [one for one in status.outstanding.files if one.batch == batch and one.kind in kinds]


def status_shows_what_is_outdated(shift):
    """An automatic export may end between two requests, so a file that seems missing is asked for again."""
    for batch in shift.batches if shift.station.automatic else shift.exported:
        outdated = {one.file for one in shift.client.deliveries(batch) if one.changed}
        if hidden := outdated - {one.file for one in _outstanding(shift.status, batch, "outdated")}:
            hidden -= {one.file for one in _outstanding(shift.client.wait_idle(), batch, "outdated")}
        assert not hidden, f"status does not show that {hidden} changed"


AFTER_EVERY_STEP = [
    every_side_is_held_once,
    a_page_shows_one_side_upright,
    stacks_and_files_keep_their_order,
    what_the_operator_said_stands,
    no_sure_document_has_two_owners,
    no_file_holds_two_owners,
    every_file_exists_or_was_delivered,
    status_counts_what_waits,
    nothing_else_is_wrong,
    status_shows_what_is_outdated,
]


def an_export_is_whole_or_shows_in_status(shift, batch, counts):
    """The current files show the batch's pages once and in order, and hold nothing of any other page."""
    deliveries = [one for one in shift.client.deliveries(batch) if one.contents.kind in ("master", "pdf")]
    shift.station.delivered()
    files = [shift.station.contents[one.sha256] for one in deliveries if not one.changed]
    pages = shift.in_documents(batch)
    kept = Counter(shift.side_of(page).number for page in pages)
    shown = Counter(number for contents in files for number in contents.shown)
    extra = [shift.sides[number] for contents in files for number in contents.anywhere - kept.keys()]
    assert not extra, f"{extra} were delivered, though they are left out"
    assert not shown - kept, f"{[shift.sides[number] for number in shown - kept]} were delivered twice"
    for contents in files if shift.station.is_mailroom else []:  # a master keeps the order that it came in
        rest = iter(shift.side_of(page).number for page in pages)
        assert all(number in rest for number in contents.shown), f"{contents} is out of order"

    wanted = Counter(shift.side_of(page).number for page in pages if _has_content(shift, page))
    missing = [shift.sides[number] for number in wanted - shown]
    assert not missing or counts["waiting"] or counts["changed"] or counts["pruned"], (
        f"{missing} were not sent"
    )
    if counts["waiting"]:
        unpaired = any(page.state == "unpaired" for page in shift.pages if page.batch_name == batch)
        held = _outstanding(shift.status, batch, "held", "overdue")
        is_paused = shift.jam and batch == shift.batches[-1]
        assert shift.waiting(batch) or unpaired or is_paused or held, f"status hides that {batch} is held"
    if counts["changed"]:
        assert _outstanding(shift.status, batch, "outdated"), f"status hides that {batch} is outdated"
