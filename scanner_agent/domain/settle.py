"""What follows from all that was seen and said of a page. Nothing here reads or writes the store."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from scanner_agent.domain import protocols
from scanner_agent.domain.documents import Place
from scanner_agent.domain.findings import Answer, Findings
from scanner_agent.domain.flaws import FLAWS, is_like
from scanner_agent.domain.page import Capture, Follows, Page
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
"""These lapse while the twin is discarded, so that they never lead to both pages being discarded."""
OF_ANOTHER_PAGE = "it does not show the same page, whole"
"""In the notes of a capture that is kept with a page, though it may show another sheet."""


class Facts(NamedTuple):
    """What bears on a page from outside it."""

    setup: Setup
    classes: Classes
    captures: Mapping[int, Capture]
    place: Place
    lead_label: int | None = None
    twin_is_discarded: bool = False
    kept: Sequence[tuple[Findings, list[str]]] = ()
    """The flawed pages of its batch that the operator has kept, each with the flags that were dismissed."""


def settle(page: Page, facts: Facts) -> Follows:
    seen, said = page.seen, page.said
    if seen.basis is None:
        return Follows(state=State.EXAMPLE, label=said.labels.get("content"), teaches=dict(said.labels))
    basis, master = facts.captures[seen.basis], facts.captures[_master(page)]
    found = _codes(basis, master, facts.captures)
    unreadable = [Flag.UNREADABLE] if seen.trouble else []
    placed = [flag for flag in seen.flags if not (flag in ABOUT_A_TWIN and facts.twin_is_discarded)]
    answer = None if said.cut is False and facts.place.join_lapsed else said.cut
    now = Follows(
        answer=answer,
        master=master.id,
        rotation=master.rotation,
        blank=basis.findings.blank == Answer.YES if said.blank is None else said.blank,
        separator=found.separator == Answer.YES if said.separator is None else said.separator,
        cut=(page.starts or None) if answer is None else answer,
        flags=[*master.findings.flags, *placed, *unreadable],
        sharpness=basis.findings.sharpness,
        **facts.place._asdict(),
        mistaken=is_mistaken(page, facts.classes),
    )
    _settle_start(page, basis, found, now)
    left_out = said.discarded or seen.matching or now.document is None
    follows = now.lead not in (None, page.id)
    now.learnable = not (left_out or follows or now.blank or said.pinned_class)
    now.label = None if left_out else facts.lead_label if follows else _own_label(page, now, facts.classes)
    now.blurred = _is_blurred(page, basis, master, facts.classes)
    now.flawed = any(flag in FLAWS for flag in now.flags)
    now.flaws = _flaws(page, master.findings, now, facts)
    now.state, now.reasons = _state(page, basis, found, now, facts)
    now.to_analyse = not said.discarded and (
        now.state in (State.CAPTURED, State.MATCHING)
        or ((seen.outdated or now.begins_batch) and not unreadable)
    )
    if not left_out:
        now.teaches = _teaches(page, now, facts.classes, is_cured=_is_cured(basis, master, facts.classes))
        now.refeed, now.refeed_reason = _refeed(page, master, now, facts)
    was_spoilt = now.blurred or now.flawed
    was_asked = seen.audit or seen.reopened or now.reasons or said.checked or (said.waived and was_spoilt)
    now.alone = bool(
        now.learnable and seen.content and seen.content.accepted and not (was_asked or now.mistaken)
    )
    return now


def _codes(basis: Capture, master: Capture, captures: Mapping[int, Capture]) -> Findings:
    """The findings that a page's codes are taken from. Any capture that shows the page may have read them."""
    others = [one for one in captures.values() if not any(OF_ANOTHER_PAGE in note for note in one.notes)]
    findings = [one.findings for one in (master, basis, *others)]
    return next((one for one in findings if one.starts), basis.findings)


def _settle_start(page: Page, basis: Capture, found: Findings, now: Follows) -> None:
    """What the page's own codes, and the station's guess, say about a document starting here."""
    seen, said, guess = page.seen, page.said, page.seen.boundary
    is_empty = now.blank or (found.separator_behind and said.separator is None)
    now.printed = (basis.inspected or Flag.UNREADABLE in now.flags) and not is_empty
    now.coded, now.divides = found.starts is not None, found.starts == "document"
    now.begins_batch = found.starts == "batch" and not (seen.began_batch or seen.unpaired or seen.matching)
    if now.gap == "open" and not (page.starts or seen.unpaired):
        now.to_guess = now.previous
    if guess:
        now.guess = "doubtful" if guess.doubt else "sure"
        now.guessed_start = guess.starts or guess.new_neighbour
        now.miscut = not guess.doubt and now.answer not in (None, guess.starts)


def _master(page: Page) -> int:
    """The operator's choice stands until a capture that came after it proves better."""
    assert page.seen.master is not None
    chosen, newest_then = page.said.master or (0, 0)
    return chosen if page.seen.master <= newest_then else page.seen.master


def _own_label(page: Page, now: Follows, classes: Classes) -> int | None:
    verdict = page.seen.content
    stands = (
        verdict
        and verdict.accepted
        and not (page.seen.reopened or now.blank or _is_retired(verdict, classes))
    )
    return (
        page.said.labels.get("content")
        or page.said.pinned_class
        or (verdict.best if verdict and stands else None)
    )


def _is_retired(verdict: Verdict, classes: Classes) -> bool:
    return verdict.best is not None and classes[verdict.best].state != "active"


def agrees(best: int, label: int, classes: Classes) -> bool:
    """Whether a verdict was right. A class that has been split since was right for each of its parts."""
    seen, waiting = set(), [best]
    while waiting:
        if (one := classes[waiting.pop()]).id not in seen:
            seen.add(one.id)
            waiting += one.parts
    return classes[label].id in seen


def is_mistaken(page: Page, classes: Classes) -> bool:
    """Whether the operator gave another class to a page that was accepted."""
    verdict, label = page.seen.content, page.said.labels.get("content")
    return bool(
        verdict and verdict.accepted and verdict.best and label and not agrees(verdict.best, label, classes)
    )


def _sharpness_class(findings: Findings) -> int | None:
    return findings.sharpness.best if findings.sharpness else None


def _is_cured(basis: Capture, master: Capture, classes: Classes) -> bool:
    """Whether a later capture is the master, and was itself judged sharp."""
    sharpness = _sharpness_class(master.findings)
    return master.id != basis.id and sharpness is not None and not classes[sharpness].blurred


def _is_blurred(page: Page, basis: Capture, master: Capture, classes: Classes) -> bool:
    sharpness = page.said.labels.get("quality") or _sharpness_class(basis.findings)
    return sharpness is not None and classes[sharpness].blurred and not _is_cured(basis, master, classes)


def _flaws(page: Page, found: Findings, now: Follows, facts: Facts) -> list[Flag]:
    """A flaw stops asking when the operator dismisses it, on this page or on a like one of its batch."""
    if now.blank or page.said.waived:
        return []
    return [
        flag
        for flag in FLAWS
        if flag in found.flags
        and flag not in page.said.checked
        and not any(flag in checked and is_like(flag, found, other) for other, checked in facts.kept)
    ]


def _teaches(page: Page, now: Follows, classes: Classes, *, is_cured: bool) -> dict[Task, int]:
    labels = dict(page.said.labels)
    if not now.learnable:
        labels.pop("content", None)
    # Examples come from the basis. Where that looked blurred, "sharp" was said of the rescan that cured it.
    judged, label = now.sharpness and now.sharpness.best, labels.get("quality")
    of_the_rescan = is_cured and judged and label and classes[judged].blurred and not classes[label].blurred
    if now.sharpness is None or now.blank or of_the_rescan:
        labels.pop("quality", None)
    return labels


def _state(
    page: Page, basis: Capture, codes: Findings, now: Follows, facts: Facts
) -> tuple[State, list[str]]:
    if page.said.discarded:
        return State.DISCARDED, []
    if page.seen.matching:
        return State.MATCHING, []
    if not (basis.inspected or Flag.UNREADABLE in now.flags):
        return State.CAPTURED, []
    if page.seen.unpaired:
        return State.UNPAIRED, []
    if now.document is None:
        return State.SEPARATOR, []

    guess = page.seen.boundary
    if (guess and guess.previous) != now.to_guess and Flag.UNREADABLE not in now.flags:
        return State.CAPTURED, []

    state, reasons = _content_state(page, now, facts.classes)
    if now.blurred and "quality" not in page.said.labels and not page.said.waived:
        reasons.append(Reason.BLURRED)
    reasons += [
        one for one in _dismissible(page, basis.findings, codes, now, facts) if one not in page.said.checked
    ]
    if reasons and state != State.CAPTURED:
        state = State.REVIEW
    if guess and (guess.doubt or guess.audit) and now.answer is None:
        reasons.append(Reason.BOUNDARY)
        if state not in (State.CAPTURED, State.REVIEW):
            state = State.REVIEW if guess.doubt else State.AUDIT
    return state, reasons


def _content_state(page: Page, now: Follows, classes: Classes) -> tuple[State, list[str]]:
    follows, verdict = now.lead not in (None, page.id), page.seen.content
    if "content" in page.said.labels and not follows:
        return State.VALIDATED, []
    if now.blank:
        return State.BLANK, []
    if follows:
        return State.FOLLOWS, []
    if page.said.pinned_class:
        return State.PINNED, []
    if Flag.UNREADABLE in now.flags:
        return State.REVIEW, []
    if verdict is None:
        return State.CAPTURED, []
    if page.seen.reopened:
        return State.REVIEW, [Reason.REOPENED]
    if not verdict.accepted:
        return State.REVIEW, [verdict.doubt or Reason.UNSURE]
    if _is_retired(verdict, classes):
        return State.REVIEW, [Reason.RETIRED]
    return State.AUDIT if page.seen.audit else State.ACCEPTED, []


DISMISSIBLE = (Reason.MAYBE_BLANK, Reason.MAYBE_SEPARATOR, Reason.BLANK_DOCUMENT, Reason.OVERRULED, *Flag)
"""The reasons that `page keep` answers."""


def _dismissible(page: Page, found: Findings, codes: Findings, now: Follows, facts: Facts) -> list[str]:
    said, label = page.said, page.said.labels.get("content")
    # To give a page its class is to say that it has content. To join it by hand is to overrule its class.
    overruled = label and now.label and facts.classes[label].id != facts.classes[now.label].id
    may_separate = codes.separator == Answer.ASK or now.gap == "separator-back"
    holds = {
        Reason.MAYBE_BLANK: found.blank == Answer.ASK and said.blank is None and not label,
        Reason.MAYBE_SEPARATOR: may_separate and said.separator is None and not label,
        Reason.BLANK_DOCUMENT: now.blank and now.lead == page.id and not label,
        Reason.OVERRULED: overruled and now.answer is not False,
    }
    harmless = (_HARMLESS_ON_BLANKS if now.blank else _HARMLESS) | (set(FLAWS) - set(now.flaws))
    return [*(one for one in holds if holds[one]), *(flag for flag in now.flags if flag not in harmless)]


def protocol_due(page: Page, label: int | None, classes: Classes) -> str | None:
    return page.said.pinned_protocol or (classes[label].protocol if label else None)


def _refeed(page: Page, master: Capture, now: Follows, facts: Facts) -> tuple[str | None, str | None]:
    """The protocol to scan a page again with, and why."""
    if Flag.UNREADABLE in now.flags:
        return None, None
    setup, waived, due = facts.setup, page.said.waived, protocol_due(page, now.label, facts.classes)
    if now.flaws:
        return due or setup.default_protocol, ", ".join(now.flaws)
    if due and due != waived and protocols.falls_short(master, setup.protocols[due]):
        return due, f"{protocols.describe(master)} falls short of {protocols.describe(setup.protocols[due])}"
    if now.blurred and not waived and ("quality" in page.said.labels or not page.seen.retried):
        return due or setup.default_protocol, Reason.BLURRED
    return None, None
