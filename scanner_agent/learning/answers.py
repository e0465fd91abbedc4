"""Carries out an operator's answer about one page or many."""

from collections.abc import Callable
from typing import Any

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Page
from scanner_agent.domain.states import Flag, State
from scanner_agent.domain.types import TASKS, AnswerKind, Task, counted
from scanner_agent.editing import classes, edits
from scanner_agent.editing.changes import changing
from scanner_agent.editing.questions import Questions, flags_to_check
from scanner_agent.features.page import add_turns
from scanner_agent.learning import validations
from scanner_agent.store.store import Store
from scanner_agent.wire.requests import Answer, EditPages, Label, MovePage

SWITCHES: dict[AnswerKind, dict[str, Any]] = {
    "discard": {"discarded": True},
    "restore": {"discarded": False},
    "blank": {"blank": True},
    "not-blank": {"blank": False},
    "separator": {"separator": True},
    "not-separator": {"separator": False},
    "waive": {"waived": True},
}


def labels_of(store: Store, request: Answer) -> list[Label]:
    """The classes that an answer of `class` or `sharpness` gives.

    Among many pages it passes over those that are blank or in no document, which a selection takes along.
    """
    if request.answer not in ("class", "sharpness"):
        return []
    if not request.label:
        raise AgentError("invalid", f"The answer {request.answer} needs a `label`.")
    pages = _pages(store, request)
    if pages[1:]:
        pages = [
            page for page in pages if not (page.batch and (page.derived.blank or not page.derived.document))
        ]
    task: Task = "content" if request.answer == "class" else "quality"
    return validations.labels_for(task, request.label, [page.id for page in pages])


def _pages(store: Store, request: Answer) -> list[Page]:
    return list(map(store.pages.get, dict.fromkeys(request.pages)))


class Answering:
    """One answer. `give` carries it out, and leaves its warnings and the labels that it gave here."""

    def __init__(self, store: Store, operator: str, request: Answer) -> None:
        self._store, self._operator, self._request = store, operator, request
        self._pages, self._questions = _pages(store, request), Questions(store)
        self._chosen = set(request.pages)
        self.warnings: list[str] = []
        self.labels: list[Label] = []

    def give(self) -> None:
        answer = self._request.answer
        steps: dict[AnswerKind, Callable[[], None]] = {
            "accept": self._accept,
            "class": self._give_class,
            "sharpness": self._give_class,
            "withdraw": self._withdraw,
            "start": self._start,
            "join": lambda: self._cut_or_join("join"),
            "confirm-start": self._confirm_starts,
            "as-printed": self._accept_breaks,
            "skip-blanks": self._skip_blanks,
            "rotate": self._rotate,
            "master": self._choose_master,
            "move": self._move,
        }
        if answer in ("discard", "restore") and self._store.setup.by_document:
            self._pages = self._with_blank_sides()  # which a mailroom's screens do not show
        if answer in SWITCHES:
            self._edit(self._pages_taking(answer), **SWITCHES[answer])
        elif answer in steps:
            steps[answer]()
        else:
            raise AgentError("invalid", f"The answer {answer} has an op of its own: `same_page`.")

    def _pages_taking(self, answer: AnswerKind) -> list[Page]:
        """The pages that take this answer. The others are as it would make them, or cannot be made so."""
        for page in self._pages:
            edits.batch_of(page)
        return [page for page in self._pages if answer in self._questions.answers(page)]

    def _with_blank_sides(self) -> list[Page]:
        """The chosen pages, and the other sides of their sheets that are blank, in the batch's order."""
        sheets = {(page.batch, page.sheet) for page in self._pages if page.sheet}
        sides = [one for batch, sheet in sheets for one in self._store.pages.where(batch=batch, sheet=sheet)]
        return self._store.pages.where(id=[*self._chosen, *(one.id for one in sides if one.derived.blank)])

    def _edit(self, pages: list[Page], **fields: Any) -> None:
        edits.edit(self._store, self._operator, EditPages([page.id for page in pages], **fields))

    def _validate(self, labels: list[Label]) -> None:
        store, request = self._store, self._request
        if request.protocol and request.label and not classes.lookup(store, "content", request.label):
            classes.add(store, self._operator, "content", request.label, request.protocol)
        self.warnings += validations.surprises(store, labels)
        self.warnings += classes.protocol_warnings(store, validations.validate(store, self._operator, labels))
        self.labels = labels

    def _doubt_in_the_way(self, page: Page) -> Page | None:
        """The doubtful start between a page and its lead, if any.

        A class goes to the lead, which may be another document's.
        """
        return None if page.derived.lead in self._chosen else self._questions.doubt_before(page)

    def _refuse_across_doubts(self) -> None:
        if doubt := next(filter(None, map(self._doubt_in_the_way, self._pages)), None):
            name = self._store.name_in_batch(doubt)
            raise AgentError("conflict", f"Say first whether {name} starts a document.")

    def _is_not_about_its_class(self, page: Page) -> bool:
        """Whether accepting a page must leave its document's class alone.

        To keep a flagged page says nothing of that class, which its lead would then teach unseen.
        """
        is_follower = self._questions.subject(page).id not in self._chosen
        return is_follower and bool(self._questions.of(page) or self._doubt_in_the_way(page))

    def _accept(self) -> None:
        """Accept the proposed classes.

        A page named alone also has its flags dismissed; among many they would go unseen. So would a jump in
        the page numbers, which no single page shows.
        """
        ready, current = self._pages_taking("accept"), self._store.current_classes()
        tasks = [self._request.task] if self._request.task else TASKS
        labels = [
            Label(page.id, **{task: current[proposed].name})
            for page in ready
            for task in tasks
            if (proposed := self._questions.proposal(page, task))
            and not (task == "content" and self._is_not_about_its_class(page))
        ]
        self._validate(labels)
        if len(self._pages) == 1 and Flag.OUT_OF_SEQUENCE in self._pages[0].derived.reasons:
            self.warnings.append(f"{self._pages[0].sequence_break} That waits for an answer of its own.")
        elif len(self._pages) == 1:
            self._edit([page for page in ready if flags_to_check(page)], checked=True)
        elif left := self._store.pages.ids(id=list(self._chosen), state=[State.REVIEW, State.AUDIT]):
            self.warnings.append(
                f"Still to be given a class, or answered alone: {counted(len(left), 'page')}."
            )

    def _give_class(self) -> None:
        labels, (first, *others) = labels_of(self._store, self._request), self._pages
        if self._request.answer == "class":
            self._refuse_across_doubts()
            if not others and first.derived.blank and self._questions.subject(first) is first:
                self._edit([first], blank=False)  # to give it a class is to say that it has content
        self._validate(labels)
        validations.leave_out(self._store, self._operator, self._request.left_out)

    def _withdraw(self) -> None:
        tasks = [self._request.task] if self._request.task else TASKS
        if "content" in tasks:
            self._refuse_across_doubts()
        validations.withdraw_pages(self._store, self._operator, self._request.pages, tasks, last=False)

    def _start(self) -> None:
        """Start a document at each page.

        With a label, give it that class too, as in "a new invoice starts here".
        """
        self._cut_or_join("start")
        if label := self._request.label:
            self._validate(validations.labels_for("content", label, self._request.pages))

    def _cut_or_join(self, answer: AnswerKind) -> None:
        """Cut or join at each page.

        One that the station has already guessed so is answered too, since a guess may change.
        """
        guessed = [page for page in self._pages if page.observed.boundary and page.derived.answer is None]
        self._cut({page.id: answer == "start" for page in self._pages_taking(answer) + guessed})

    def _confirm_starts(self) -> None:
        self._cut(
            {page.id: self._questions.starts_document(page) for page in self._pages_taking("confirm-start")}
        )

    def _cut(self, starts: dict[int, bool]) -> None:
        with changing(self._store, self._operator) as change:
            for page, is_start in starts.items():
                edits.cut(change, change.page(page), is_start)

    def _accept_breaks(self) -> None:
        with changing(self._store, self._operator) as change:
            for page in self._pages_taking("as-printed"):
                edits.accept_break(change.page(page.id))

    def _skip_blanks(self) -> None:
        with changing(self._store, self._operator) as change:
            for page in self._pages_taking("skip-blanks"):
                change.page(page.id).manual.skips_blanks = True

    def _rotate(self) -> None:
        with changing(self._store, self._operator) as change:
            for page in self._pages_taking("rotate"):
                edits.turn(
                    change, change.page(page.id), add_turns(page.derived.rotation, self._request.degrees)
                )

    def _choose_master(self) -> None:
        if not self._request.capture:
            raise AgentError("invalid", "The answer master needs a `capture`.")
        self._edit(self._pages, master=self._request.capture)

    def _move(self) -> None:
        """Move the pages, each with its sheet's blank side.

        Whole documents that go before the start of another stay apart.
        """
        store, request = self._store, self._request
        anchors = {request.before, request.after} - self._chosen
        pages = [page for page in self._with_blank_sides() if page.id not in anchors]
        moving, before, after, apart = [page.id for page in pages], request.before, request.after, False
        if (
            before
            and before not in moving
            and self._questions.starts_document(anchor := store.pages.get(before))
        ):
            documents = [page.derived.document for page in pages if page.derived.document]
            apart = set(store.pages.ids(batch=anchor.batch, document=documents)) <= set(moving)
            before = anchor.derived.document
        if after and (back := store.pages.following(anchor := store.pages.get(after))):
            is_its_blank_back = back.sheet == anchor.sheet and back.derived.blank and back.id not in moving
            after = back.id if is_its_blank_back else after
        edits.move(store, self._operator, MovePage(moving[0], before, after, others=moving[1:], apart=apart))
