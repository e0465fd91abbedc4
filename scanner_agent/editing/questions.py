"""What a page asks the operator, which answers it takes, and the revision that an answer names."""

import hashlib
from typing import NamedTuple

import msgspec

from scanner_agent.domain.page import Page
from scanner_agent.domain.settle import DISMISSIBLE
from scanner_agent.domain.states import Flag, Reason, State
from scanner_agent.domain.types import AnswerKind, Task
from scanner_agent.store.store import Store
from scanner_agent.wire.views import Question

_OTHER_ANSWERS: dict[str, list[AnswerKind]] = {
    Reason.MAYBE_BLANK: ["blank"],
    Reason.MAYBE_SEPARATOR: ["separator"],
    Reason.OVERRULED: ["start"],
    Flag.MAYBE_SAME: ["same"],
    Flag.DUPLICATE: ["same"],
}
"""What answers a reason, besides keeping or discarding the page."""
_LEFT_OUT = State.SEPARATOR, State.DISCARDED


class Revision(NamedTuple):
    """Short checksums of what the operator sees of a page, in parts, so that a refusal can say what changed.

    They hold outcomes only. A page that is judged again to the same effect keeps its revision.
    """

    picture: str
    edits: str
    neighbour: str
    classes: str
    document: str
    proposal: str

    def __str__(self) -> str:
        return ".".join(self)


def _checksum(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values)).hexdigest()[:4]


class Questions:
    """Works out the questions of pages as they are now. Make a new one after a change, since it caches."""

    def __init__(self, store: Store) -> None:
        self._store, self._classes = store, store.current_classes()
        self._pages: dict[int, Page] = {}
        self._doubts: dict[int, Page | None] = {}

    def _page(self, page_id: int) -> Page:
        if page_id not in self._pages:
            self._pages[page_id] = self._store.pages.get(page_id)
        return self._pages[page_id]

    def subject(self, page: Page, task: Task = "content") -> Page:
        """The page that a class for this one is given to. In a mailroom, content goes to the lead."""
        lead = page.derived.lead
        return self._page(lead) if task == "content" and lead and lead != page.id else page

    def starts_document(self, page: Page) -> bool:
        """Whether it is the first page of its document, or the first that is not blank."""
        now = page.derived
        if page.id in (now.document, now.lead):
            return True
        return bool(now.previous and self._page(now.previous).derived.document != now.document)

    def doubt_before(self, page: Page) -> Page | None:
        """The first page after this one's lead, up to itself, that may start another document."""
        lead = page.derived.lead
        if not lead or lead == page.id:
            return None
        if lead not in self._doubts:
            self._doubts[lead] = self._store.pages.first_doubtful_follower(lead)
        doubt = self._doubts[lead]
        return doubt if doubt and doubt.position <= page.position else None

    def proposal(self, page: Page, task: Task) -> int | None:
        """The class that accepting a page gives it, if any."""
        subject = self.subject(page, task)
        now, verdict = subject.derived, subject.verdict(task)
        if given := subject.manual.labels.get(task):
            best = given
        elif now.blank or now.state in _LEFT_OUT or not (verdict and verdict.best):
            return None
        elif task == "content" and (subject.manual.pinned_class or verdict.novel):
            return None  # the nearest class is no answer to a page that is like none of them
        else:
            best = verdict.best
        return self._classes[best].id if self._classes[best].state == "active" else None

    def needs_class(self, page: Page) -> bool:
        """Whether it waits for a class and has none to propose. Nothing else of it is accepted then."""
        now = page.derived
        return now.state == State.REVIEW and not (now.label or now.blank or self.proposal(page, "content"))

    def of(self, page: Page) -> list[Question]:
        """What a page asks, in the order in which to answer it."""
        now, found = page.derived, []
        if now.state not in (State.REVIEW, State.AUDIT):
            text = "Its new scan was not taken. Scan it again, keep the old one, or make the new one master."
            return [Question("rescan", text, ["waive", "master", "discard"])] if now.rescan_refused else []
        if Reason.BOUNDARY in now.reasons:
            found.append(_start_question(page, self._store.name_in_batch(page)))
        if Flag.OUT_OF_SEQUENCE in now.reasons:
            found.append(Question("sequence", str(page.sequence_break), _answers_to_break(page)))
        is_checked = now.state == State.AUDIT and page.observed.audit and "content" not in page.manual.labels
        lacks_class = now.state == State.REVIEW and not now.label and self.subject(page) is page
        if is_checked or (lacks_class and not now.blank):
            text = "Is this its class?" if is_checked else "Which class is this?"
            found.append(self._question(page, "class", text, ["class"]))
        if Reason.BLURRED in now.reasons:
            found.append(self._question(page, "sharpness", "Is it sharp enough?", ["sharpness", "waive"]))
        if flags := [flag for flag in flags_to_check(page) if flag != Flag.OUT_OF_SEQUENCE]:
            others = [answer for flag in flags for answer in _OTHER_ANSWERS.get(flag, [])]
            found.append(self._question(page, "flag", "Keep it as it is?", list(dict.fromkeys(others))))
        return found

    def _question(self, page: Page, kind: str, text: str, answers: list[AnswerKind]) -> Question:
        accept: list[AnswerKind] = [] if self.needs_class(page) else ["accept"]
        return Question(kind, text, [*accept, *answers, "discard"], next(iter(accept), None))

    def answers(self, page: Page) -> list[AnswerKind]:
        """Every answer that a page takes now."""
        now, manual = page.derived, page.manual
        if page.observed.matching:
            return []
        is_sure, is_placed = not self.doubt_before(page), now.document is not None
        has_answer = "quality" in manual.labels or "content" in self.subject(page).manual.labels
        takes: dict[AnswerKind, object] = {
            "class": is_sure,
            "sharpness": True,
            "withdraw": is_sure and has_answer,
        }
        if page.batch:
            is_open, starts = Reason.BOUNDARY in now.reasons, self.starts_document(page)
            takes |= {
                "accept": now.state != State.CAPTURED and not self.needs_class(page),
                "start": is_placed and (is_open or not starts),
                "join": is_placed and (is_open or (starts and self._follows_a_document(page))),
                "confirm-start": is_open,
                "restore" if manual.discarded else "discard": True,
                "not-blank" if now.blank else "blank": True,
                "not-separator" if now.state == State.SEPARATOR else "separator": True,
                "waive": now.refeed or (now.blurred and is_placed and not manual.waived),
                "same": page.observed.twin and not manual.discarded,
                "rotate": True,
                "master": True,
                "move": True,
            }
            takes |= dict.fromkeys(_answers_to_break(page), True)
        return [answer for answer, is_taken in takes.items() if is_taken]

    def _follows_a_document(self, page: Page) -> bool:
        now = page.derived
        return bool(now.previous or self._store.pages.kept_before(self._page(now.document or page.id)))

    def revision(self, page: Page) -> Revision:
        now, manual, guess = page.derived, page.manual, page.observed.boundary
        jump = page.sequence_break
        given = self.subject(page).manual.labels.get("content"), manual.labels.get("quality")
        proposed = self.proposal(page, "content"), self.proposal(page, "quality")
        return Revision(
            picture=_checksum(now.master, now.rotation),
            edits=_checksum(manual.cut, manual.discarded, manual.blank, manual.separator),
            neighbour=_checksum(now.previous, jump and (jump.before, jump.after)),
            classes=_checksum([one and self._classes[one].id for one in given]),
            document=_checksum(now.lead, self.starts_document(page)),
            proposal=_checksum(proposed, sorted(flags_to_check(page)), guess and guess.starts),
        )


def flags_to_check(page: Page) -> list[str]:
    """The reasons that a page waits for which the operator need only dismiss, and that no class answers."""
    return [reason for reason in page.derived.reasons if reason in DISMISSIBLE]


def _answers_to_break(page: Page) -> list[AnswerKind]:
    if not page.sequence_break or page.break_is_accepted:
        return []
    return ["as-printed", "skip-blanks"] if page.sequence_break.missing == 1 else ["as-printed"]


def _start_question(page: Page, name: str) -> Question:
    guess = page.observed.boundary
    text = f"Does {name} start a new document?"
    question = Question("start", text, ["start", "join", "confirm-start", "discard"])
    if guess and guess.doubt != Reason.UNTRAINED:
        question.suggested = "start" if guess.starts else "join"
    return question
