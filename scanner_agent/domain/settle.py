"""Derives a page's state from what the station observed and the operator said.

Nothing here uses the store.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from scanner_agent.domain import protocols
from scanner_agent.domain.documents import DocumentPosition
from scanner_agent.domain.findings import Answer, Findings
from scanner_agent.domain.flaws import FLAWS, is_like
from scanner_agent.domain.page import Capture, Derived, Page
from scanner_agent.domain.page_labels import Printed
from scanner_agent.domain.records import Class, Setup
from scanner_agent.domain.states import Flag, Reason, State
from scanner_agent.domain.types import Task
from scanner_models.judge import Verdict

Classes = Mapping[int, Class]
"""For each class id, the class that it stands for today."""

_HARMLESS = {Flag.TOUCHES_EDGE}
"""Flags that are shown but ask for no review: most operators lay every sheet in the corner of the glass."""
_HARMLESS_ON_BLANKS = _HARMLESS | {Flag.REPEATED, Flag.UNMATCHED}
ABOUT_A_TWIN = Flag.DUPLICATE, Flag.MAYBE_SAME
"""The flags that compare a page with its twin.

They lapse while the twin is discarded, so that they never lead to both pages being discarded.
"""


class Facts(NamedTuple):
    """What bears on a page from outside it."""

    setup: Setup
    classes: Classes
    captures: Mapping[int, Capture]
    place: DocumentPosition
    lead_label: int | None = None
    twin_is_discarded: bool = False
    kept: Sequence[tuple[Findings, list[str]]] = ()
    """The flawed pages of its batch that the operator has kept, each with the flags that were dismissed."""
    kept_blur: Sequence[int] = ()
    """In a mailroom, the quality classes of the blurred pages of its batch that the operator has kept."""


def settle(page: Page, facts: Facts) -> Derived:
    """Derive a page's state, class, flags and re-feed from what was observed and said of it."""
    observed, manual = page.observed, page.manual
    if observed.basis is None:
        state = State.ERASED if manual.erased else State.EXAMPLE
        return Derived(state=state, label=manual.labels.get("content"), teaches=dict(manual.labels))
    basis, master = facts.captures[observed.basis], facts.captures[_master(page)]
    found = _codes(basis, master, facts.captures)
    unreadable = [Flag.UNREADABLE] if observed.trouble else []
    placed = [flag for flag in observed.flags if not (flag in ABOUT_A_TWIN and facts.twin_is_discarded)]
    placed += [Flag.OUT_OF_SEQUENCE] if page.sequence_break else []
    if observed.half and master.inspected and not page.given_outline(master):
        placed.append(Flag.NO_GUTTER)
    judged = _judged_for_sharpness(page, basis, master, facts.classes)
    blank = basis.findings.blank == Answer.YES if manual.blank is None else manual.blank
    # Bare paper looks pale, soft and streaked, so a page has flaws only once it is known to have content.
    is_bare = blank or _may_be_blank(page, basis.findings)
    answer = None if manual.cut is False and facts.place.join_lapsed else manual.cut
    now = Derived(
        answer=answer,
        master=master.id,
        rotation=master.rotation,
        outline=page.outline(master),
        blank=blank,
        separator=_is_separator(page, found),
        cut=(page.starts or None) if answer is None else answer,
        flags=[
            *(flag for flag in master.findings.flags if not (is_bare and flag in FLAWS)),
            *placed,
            *unreadable,
        ],
        sharpness=None if is_bare else judged.findings.sharpness,
        **facts.place._asdict(),
        mistaken=is_mistaken(page, facts.classes),
        printed_number=_printed_number(basis, master),
    )
    _settle_start(page, basis, found, now)
    left_out = manual.discarded or observed.matching or now.document is None
    follows_lead = now.lead not in (None, page.id)
    now.learnable = not (left_out or follows_lead or now.blank or manual.pinned_class)
    now.label = (
        None if left_out else facts.lead_label if follows_lead else _own_label(page, now, facts.classes)
    )
    now.blurred = (
        not is_bare
        and _is_blurred(page, judged, master, facts.classes)
        and not _is_like_kept_blur(page, now, facts)
    )
    now.flawed = any(flag in FLAWS for flag in now.flags)
    now.flaws = _flaws(page, master.findings, now, facts)
    now.state, now.reasons = _state(page, basis, found, now, facts)
    now.to_analyse = not manual.discarded and (
        now.state in (State.CAPTURED, State.MATCHING)
        or ((observed.outdated or now.begins_batch) and not unreadable)
    )
    if not left_out:
        now.teaches = _teaches(page, now, facts.classes, is_cured=_is_cured(basis, master, facts.classes))
        if judged is not basis:  # an example is learnt from its basis, which the operator is not shown
            now.teaches.pop("quality", None)
        now.refeed, now.refeed_reason = _refeed(page, master, now, facts)
        now.rescan_refused = now.state not in (State.REVIEW, State.AUDIT) and _was_refused(page, now, facts)
    was_spoilt = now.blurred or now.flawed
    was_asked = (
        observed.audit
        or observed.reopened
        or now.reasons
        or manual.checked
        or page.break_is_accepted
        or (manual.waived and was_spoilt)
    )
    now.alone = bool(
        now.learnable and observed.content and observed.content.accepted and not (was_asked or now.mistaken)
    )
    return now


def _is_separator(page: Page, found: Findings) -> bool:
    """Whether a page parts two documents. A doubtful separator does once the operator has discarded it."""
    if page.manual.separator is not None:
        return page.manual.separator
    return found.separator == Answer.YES or (found.separator == Answer.ASK and page.manual.discarded)


def _may_be_blank(page: Page, found: Findings) -> bool:
    """Whether the check was in doubt, and the operator has not said that the page is blank or has content."""
    manual = page.manual
    is_answered = (
        manual.blank is not None or manual.labels.get("content") or Reason.MAYBE_BLANK in manual.checked
    )
    return found.blank == Answer.ASK and not is_answered


def _codes(basis: Capture, master: Capture, captures: Mapping[int, Capture]) -> Findings:
    """The findings that a page's codes are taken from. Any capture that shows the page may have read them."""
    others = [one for one in captures.values() if not one.doubtful]
    findings = [one.findings for one in (master, basis, *others)]
    return next((one for one in findings if one.starts), basis.findings)


def _printed_number(basis: Capture, master: Capture) -> Printed | None:
    """What was read of a page's number, on either capture."""
    first, best = basis.findings.printed, master.findings.printed
    if first and best:
        return Printed(first.numbers | best.numbers, best.is_text, first.rows | best.rows)
    return best or first


def _settle_start(page: Page, basis: Capture, found: Findings, now: Derived) -> None:
    """What the page's own codes, and the station's guess, say about a document starting here."""
    observed, manual, guess = page.observed, page.manual, page.observed.boundary
    is_empty = now.blank or (found.separator_behind and manual.separator is None)
    now.printed = (basis.inspected or Flag.UNREADABLE in now.flags) and not is_empty
    now.coded, now.divides = found.starts is not None, found.starts == "document"
    now.begins_batch = found.starts == "batch" and not (
        observed.began_batch or observed.unpaired or observed.matching
    )
    if now.gap == "open" and not (page.starts or observed.unpaired):
        now.to_guess = now.previous
    if guess:
        now.miscut = not guess.doubt and now.answer not in (None, guess.starts)


def _master(page: Page) -> int:
    """The id of a page's master: the operator's choice, until a capture that came after it proves better."""
    assert page.observed.master is not None
    chosen, newest_then = page.manual.master or (0, 0)
    return chosen if page.observed.master <= newest_then else page.observed.master


def _own_label(page: Page, now: Derived, classes: Classes) -> int | None:
    """A page's own content class: the operator's, the pinned one, or an accepted verdict that
    still stands.
    """
    verdict = page.observed.content
    stands = (
        verdict
        and verdict.accepted
        and not (page.observed.reopened or now.blank or _is_retired(verdict, classes))
    )
    return (
        page.manual.labels.get("content")
        or page.manual.pinned_class
        or (verdict.best if verdict and stands else None)
    )


def _is_retired(verdict: Verdict, classes: Classes) -> bool:
    return verdict.best is not None and classes[verdict.best].state != "active"


def agrees(best: int, label: int, classes: Classes) -> bool:
    """Whether a verdict was right. A class that has been split since was right for each of its parts."""
    visited, waiting = set(), [best]
    while waiting:
        if (one := classes[waiting.pop()]).id not in visited:
            visited.add(one.id)
            waiting += one.parts
    return classes[label].id in visited


def is_mistaken(page: Page, classes: Classes) -> bool:
    """Whether the operator gave another class to a page that was accepted."""
    verdict, label = page.observed.content, page.manual.labels.get("content")
    return bool(
        verdict and verdict.accepted and verdict.best and label and not agrees(verdict.best, label, classes)
    )


def _sharpness_class(findings: Findings) -> int | None:
    return findings.sharpness.best if findings.sharpness else None


def _judged_for_sharpness(page: Page, basis: Capture, master: Capture, classes: Classes) -> Capture:
    """The capture whose sharpness is the page's: the basis, unless the operator chose a blurred master."""
    sharpness = _sharpness_class(master.findings)
    is_chosen = master.id != page.observed.master
    return master if is_chosen and sharpness and classes[sharpness].blurred else basis


def _is_cured(basis: Capture, master: Capture, classes: Classes) -> bool:
    """Whether a later capture is the master, and was itself judged sharp."""
    sharpness = _sharpness_class(master.findings)
    return master.id != basis.id and sharpness is not None and not classes[sharpness].blurred


def _is_blurred(page: Page, basis: Capture, master: Capture, classes: Classes) -> bool:
    sharpness = page.manual.labels.get("quality") or _sharpness_class(basis.findings)
    return sharpness is not None and classes[sharpness].blurred and not _is_cured(basis, master, classes)


def _is_like_kept_blur(page: Page, now: Derived, facts: Facts) -> bool:
    """Whether the operator has kept a page of this batch that is blurred in the same degree.

    Mail has poor originals, such as faxes, that no rescan helps.
    """
    is_answered = page.manual.waived or "quality" in page.manual.labels
    return not is_answered and now.sharpness is not None and now.sharpness.best in facts.kept_blur


def _flaws(page: Page, found: Findings, now: Derived, facts: Facts) -> list[Flag]:
    """The flaws that call for a rescan: those not dismissed on this page, or on a like one of its batch."""
    if page.manual.waived:
        return []
    return [
        flag
        for flag in FLAWS
        if flag in now.flags
        and flag not in page.manual.checked
        and not any(flag in checked and is_like(flag, found, other) for other, checked in facts.kept)
    ]


def _teaches(page: Page, now: Derived, classes: Classes, *, is_cured: bool) -> dict[Task, int]:
    """The classes that a page is an example of, by task."""
    labels = dict(page.manual.labels)
    if not now.learnable:
        labels.pop("content", None)
    # Examples come from the basis. Where that looked blurred, "sharp" was said of the rescan that cured it.
    judged, label = now.sharpness and now.sharpness.best, labels.get("quality")
    of_the_rescan = is_cured and judged and label and classes[judged].blurred and not classes[label].blurred
    if now.sharpness is None or now.blank or of_the_rescan:
        labels.pop("quality", None)
    return labels


def _state(
    page: Page, basis: Capture, codes: Findings, now: Derived, facts: Facts
) -> tuple[State, list[str]]:
    """A page's state, and the reasons why it waits for the operator."""
    if page.manual.discarded:
        return State.ERASED if page.manual.erased else State.DISCARDED, []
    if page.observed.matching:
        return State.MATCHING, []
    if not (basis.inspected or Flag.UNREADABLE in now.flags):
        return State.CAPTURED, []
    if page.observed.unpaired:
        return State.UNPAIRED, []
    if now.document is None:
        return State.SEPARATOR, []

    guess = page.observed.boundary
    if (guess and guess.previous) != now.to_guess and Flag.UNREADABLE not in now.flags:
        return State.CAPTURED, []

    state, reasons = _content_state(page, now, facts.classes)
    if now.blurred and "quality" not in page.manual.labels and not page.manual.waived:
        reasons.append(Reason.BLURRED)
    dismissed = [*page.manual.checked, *([Flag.OUT_OF_SEQUENCE] if page.break_is_accepted else [])]
    reasons += [one for one in _dismissible(page, basis.findings, codes, now, facts) if one not in dismissed]
    if reasons and state != State.CAPTURED:
        state = State.REVIEW
    if guess and (guess.doubt or guess.audit) and now.answer is None:
        reasons.append(Reason.BOUNDARY)
        if state not in (State.CAPTURED, State.REVIEW):
            state = State.REVIEW if guess.doubt else State.AUDIT
    return state, reasons


def _content_state(page: Page, now: Derived, classes: Classes) -> tuple[State, list[str]]:
    """The state and reasons that a page has by its content class alone."""
    follows_lead, verdict = now.lead not in (None, page.id), page.observed.content
    if "content" in page.manual.labels and not follows_lead:
        return State.VALIDATED, []
    if now.blank:
        return State.BLANK, []
    if follows_lead:
        return State.FOLLOWS, []
    if page.manual.pinned_class:
        return State.PINNED, []
    if Flag.UNREADABLE in now.flags:
        return State.REVIEW, []
    if verdict is None:
        return State.CAPTURED, []
    if page.observed.reopened:
        return State.REVIEW, [Reason.REOPENED]
    if not verdict.accepted:
        return State.REVIEW, [verdict.doubt or Reason.UNSURE]
    if _is_retired(verdict, classes):
        return State.REVIEW, [Reason.RETIRED]
    return State.AUDIT if page.observed.audit else State.ACCEPTED, []


DISMISSIBLE = (Reason.MAYBE_BLANK, Reason.MAYBE_SEPARATOR, Reason.BLANK_DOCUMENT, Reason.OVERRULED, *Flag)
"""The reasons that `page keep` answers."""


def _dismissible(page: Page, found: Findings, codes: Findings, now: Derived, facts: Facts) -> list[str]:
    """The reasons and flags that a page waits for, which the operator may dismiss."""
    manual, label = page.manual, page.manual.labels.get("content")
    # To give a page its class is to say that it has content. To join it by hand is to overrule its class.
    overruled = label and now.label and facts.classes[label].id != facts.classes[now.label].id
    may_separate = codes.separator == Answer.ASK or now.gap == "separator-back"
    holds = {
        Reason.MAYBE_BLANK: _may_be_blank(page, found),
        Reason.MAYBE_SEPARATOR: may_separate and manual.separator is None and not label,
        Reason.BLANK_DOCUMENT: now.blank and now.lead == page.id and not label,
        Reason.OVERRULED: overruled and now.answer is not False,
    }
    harmless = (_HARMLESS_ON_BLANKS if now.blank else _HARMLESS) | (set(FLAWS) - set(now.flaws))
    return [*(one for one in holds if holds[one]), *(flag for flag in now.flags if flag not in harmless)]


def _was_refused(page: Page, now: Derived, facts: Facts) -> bool:
    """Whether the scan that a page is on the re-feed list for has come, and was not made its master."""
    newest = facts.captures[max(facts.captures)]
    is_chosen_over = page.manual.master and page.manual.master[1] >= newest.id
    is_refused = newest.inspected and newest.id != now.master and not is_chosen_over
    return bool(now.refeed and is_refused and newest.protocol == now.refeed)


def protocol_due(page: Page, label: int | None, classes: Classes) -> str | None:
    return page.manual.pinned_protocol or (classes[label].protocol if label else None)


def _refeed(page: Page, master: Capture, now: Derived, facts: Facts) -> tuple[str | None, str | None]:
    """The protocol to scan a page again with, and why."""
    if Flag.UNREADABLE in now.flags:
        return None, None
    setup, waived, due = facts.setup, page.manual.waived, protocol_due(page, now.label, facts.classes)
    if now.flaws:
        return due or setup.default_protocol, ", ".join(now.flaws)
    if due and due != waived and protocols.falls_short(master, setup.protocols[due]):
        return due, f"{protocols.describe(master)} falls short of {protocols.describe(setup.protocols[due])}"
    if now.blurred and not waived and ("quality" in page.manual.labels or not page.observed.retried):
        return due or setup.default_protocol, Reason.BLURRED
    return None, None
