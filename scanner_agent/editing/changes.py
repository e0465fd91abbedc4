"""Changes pages in a transaction. All code that changes a page does it through `changing`.

When a change ends, its pages are settled and saved, the documents that it touches are divided again, and
whatever the operator said is logged. The store sends the events once all that is committed.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy

from msgspec.structs import asdict

from scanner_agent.domain import documents
from scanner_agent.domain.documents import DocumentPosition, PageRow
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.findings import Findings
from scanner_agent.domain.flaws import FLAWS
from scanner_agent.domain.page import Capture, Derived, OperatorInput, Page
from scanner_agent.domain.settle import Facts, settle
from scanner_agent.domain.states import Flag, Reason
from scanner_agent.editing import numbering
from scanner_agent.store import evidence
from scanner_agent.store.log import Entry
from scanner_agent.store.store import Store

_KEPT = 30
"""How many of a batch's latest pages that were kept with a flaw can excuse a like flaw on another page."""


class Change:
    """The pages and captures that one transaction edits. They are settled and saved when it ends."""

    def __init__(self, store: Store, operator: str | None) -> None:
        self.store, self.operator = store, operator
        self._pages: dict[int, Page] = {}
        self._captures: dict[int, Capture] = {}
        self._manual_before: dict[int, OperatorInput] = {}
        self._regroup_from: dict[int, int] = {}
        """For each batch, the first position at which its documents may have changed."""

    def page(self, page_id: int) -> Page:
        """Load a page, to be edited in place."""
        if page_id not in self._pages:
            self._pages[page_id] = page = self.store.pages.get(page_id)
            self._manual_before[page_id] = deepcopy(page.manual)
        return self._pages[page_id]

    def capture(self, capture_id: int) -> Capture:
        if capture_id not in self._captures:
            self._captures[capture_id] = self.store.captures.get(capture_id)
        return self._captures[capture_id]

    def add(self, page: Page, position: int | None = None) -> Page:
        if page.batch:
            self.put(page, position)
        return self.page(self.store.pages.insert(page).id)

    def put(self, page: Page, position: int | None) -> None:
        """Give a page a position in its batch, ahead of the page that has it. None is the end."""
        assert page.batch is not None
        if position is None:
            position = self.store.pages.next_position(page.batch)
        else:
            self.store.pages.free_position(page.batch, position)
            for other in self._pages.values():
                other.position += other.batch == page.batch and other.position >= position
        self.regroup(page.batch, min(page.position, position) if page.id else position)
        page.position = position

    def side_of(self, page: Page) -> list[Page]:
        """The pages on one side of a sheet, in their order: this one, and the other half of its opening."""
        others = self.store.pages.halves_beside(page)
        return sorted(map(self.page, [page.id, *others]), key=lambda one: one.position)

    def position_behind(self, front: Page) -> int:
        """Where the back of this page's sheet goes."""
        return self.side_of(front)[-1].position + 1

    def regroup(self, batch: int, position: int = 0) -> None:
        """Have a batch divided into documents again, from this position on."""
        self._regroup_from[batch] = min(position, self._regroup_from.get(batch, position))

    def regroup_run(self, batch: int, position: int) -> None:
        """Like `regroup`, but from the stack's start if a code here could change how all of it is split."""
        start = None
        if self.store.batches.get(batch).split == "stacks":
            start = self.store.pages.run_without_codes(batch, position - 1)
        self.regroup(batch, position if start is None else start)

    def log(self, page: Page, kind: str, detail: str | None = None) -> None:
        assert self.operator is not None, "only the operator says things"
        entry = Entry(operator=self.operator, kind=kind, page=page.id, batch=page.batch, detail=detail)
        self.store.log.insert(entry)

    def finish(self) -> None:
        """Save and settle what was loaded, and then the pages and documents that depend on it."""
        store = self.store
        self._setup, self._classes = store.setup, store.current_classes()
        for capture in list(self._captures.values()):
            self._save_capture(capture)
        excusing = set()
        for page in list(self._pages.values()):
            self._log_edits(page)
            old = store.pages.get(page.id)
            if old.manual.erased:
                self._keep_erased(page, old)
            if old.observed.basis not in (None, page.observed.basis):
                self.outdate(page)
            if (old.manual.crop, old.observed.half) != (page.manual.crop, page.observed.half):
                self.outdate(page)
                store.readings.forget(page.id)
            self._settle(page, _place(page.derived))
            if page.manual.discarded != old.manual.discarded:
                for copy in map(self.page, store.pages.ids(twin=page.id)):
                    self._settle(copy, _place(copy.derived))
            if page.batch and _kept_flaws(page) != _kept_flaws(old):
                excusing.add(page.batch)
            if page.batch and (page.starts, page.derived.divides) != (old.starts, old.derived.divides):
                self.regroup_run(page.batch, page.position)
            if page.batch and self._grouping(page) != self._grouping(old):
                self.regroup(page.batch, page.position)
            if page.batch and page.manual.skips_blanks != old.manual.skips_blanks:
                self.regroup(page.batch)
        for batch in excusing:
            for page in map(self.page, store.pages.flawed(batch)):
                self._settle(page, _place(page.derived))
        for batch, position in self._regroup_from.items():
            self._divide(batch, position)
            if not self._setup.by_document:
                self._renumber(batch, position)
        for page in list(self._pages.values()):
            if Flag.STACK_BREAK in page.observed.flags and (page.manual.discarded or page.manual.separator):
                self._move_stack_break_flag(page)
        for page in map(self.page, _parted_flags_to_toggle(store, list(self._pages))):
            others: list[Flag] = [flag for flag in page.observed.flags if flag != Flag.PARTED]
            page.observed.flags = others if Flag.PARTED in page.observed.flags else [*others, Flag.PARTED]
            self._settle(page, _place(page.derived))

    def _move_stack_break_flag(self, page: Page) -> None:
        """Move the flag `stack-break` from a page that is left out to a neighbour, preferably one of the same
        run.
        """
        store = self.store
        beside = [one for one in (store.pages.kept_after(page), store.pages.kept_before(page)) if one]
        if Flag.STACK_BREAK in page.manual.checked or not beside:
            return
        run = evidence.basis(store, page).job
        heir = self.page(next((one for one in beside if evidence.basis(store, one).job == run), beside[0]).id)
        page.observed.flags.remove(Flag.STACK_BREAK)
        heir.observed.flag(Flag.STACK_BREAK)
        for one in page, heir:
            self._settle(one, _place(one.derived))

    def _save_capture(self, capture: Capture) -> None:
        old, page = self.store.captures.get(capture.id), self.page(capture.page)
        if page.manual.erased:
            return
        if capture.id == page.observed.basis and capture.rotation != old.rotation:
            self.outdate(page)
        self.store.captures.save(capture)

    def outdate(self, page: Page) -> None:
        """Drop a page's features and text so that they are computed again, unless its capture was pruned."""
        if page.observed.basis and not self.store.captures.get(page.observed.basis).pruned:
            self.store.extracts.drop_all_but_thumbnail(page.id)
            page.observed.revision += 1
            page.observed.outdated = page.observed.outdated or self.operator is not None

    def _keep_erased(self, page: Page, old: Page) -> None:
        """Refuse to edit an erased page, and drop what a worker found out about it before it was erased."""
        if page.manual != old.manual or self.store.captures.one(page=page.id, pruned=False):
            raise AgentError("conflict", f"Page {page.id} was erased.")
        page.observed = old.observed

    def _log_edits(self, page: Page) -> None:
        before, now = asdict(self._manual_before[page.id]), asdict(page.manual)
        changed = dict.fromkeys(
            "cut" if field == "joined" else field for field in now if now[field] != before[field]
        )
        for field in changed:
            if field != "labels":  # a validation writes a fuller entry itself
                self.log(page, field, _in_words(now[field]))

    def _grouping(self, page: Page) -> tuple[object, ...]:
        """What a batch's documents and page labels depend on, besides the order of its pages."""
        now, observed, manual = page.derived, page.observed, page.manual
        codes = now.separator, manual.separator, now.coded, now.printed
        starts = page.starts, observed.adrift, manual.cut, manual.joined, page.guessed_start
        numbers = now.printed_number, manual.page_label
        return page.sheet, now.blank, manual.discarded, observed.matching, codes, starts, numbers

    def _settle(self, page: Page, place: DocumentPosition) -> None:
        store, label, lead = self.store, page.derived.label, place.lead
        captures = {one.id: one for one in store.captures.where(page=page.id)}
        lead_label = self.page(lead).derived.label if lead else None
        twin_is_discarded = bool(page.observed.twin and self.page(page.observed.twin).manual.discarded)
        facts = Facts(self._setup, self._classes, captures, place, lead_label, twin_is_discarded)
        if page.batch and any(flag in FLAWS for one in captures.values() for flag in one.findings.flags):
            facts = facts._replace(kept=kept_with_flaws(store, page.batch, but=page.id))
        if page.batch and self._setup.by_document and self._looks_blurred(captures.values()):
            facts = facts._replace(kept_blur=store.pages.kept_blur(page.batch))
        page.derived = settle(page, facts)
        store.pages.save(page)
        if lead == page.id and page.derived.label != label:
            for follower in map(self.page, set(store.pages.ids(lead=page.id)) - {page.id}):
                self._settle(follower, _place(follower.derived)._replace(lead=lead))

    def _looks_blurred(self, captures: Iterable[Capture]) -> bool:
        verdicts = (one.findings.sharpness for one in captures)
        return any(one and one.best and self._classes[one.best].blurred for one in verdicts)

    def _divide(self, batch: int, position: int) -> None:
        """Divide a batch into documents from this position on, and settle the pages whose place changed."""
        options, pages = self.store.batches.get(batch), self.store.pages
        rows, anchor = pages.rows_from(batch, position)
        code_before = options.split == "stacks" and pages.run_without_codes(batch, anchor) is None
        places = dict.fromkeys((row.id for row in rows), DocumentPosition()) | documents.places(
            rows,
            options.document_sheets,
            options.split,
            with_leads=self._setup.by_document,
            anchor=anchor,
            code_before=code_before,
        )
        leads, old_leads = {place.lead for place in places.values()}, {row.lead for row in rows}
        moved = [row for row in rows if places[row.id] != _place(row)]
        for row in moved:
            lead = places[row.id].lead
            # If a new page takes over the lead from a validated one, the operator must confirm its class.
            deposed = row.lead and row.lead not in leads and "content" in self.page(row.lead).manual.labels
            if deposed and lead and lead not in old_leads:
                self.page(lead).observed.reopened = "edit"
        for row in moved:
            self._settle(self.page(row.id), places[row.id])

    def _renumber(self, batch: int, position: int) -> None:
        for page_id, pagination in numbering.changes(self.store, batch, position):
            page = self.page(page_id)
            page.observed.pagination = pagination
            self._settle(page, _place(page.derived))


def _kept_flaws(page: Page) -> set[str]:
    """The flaws, and the blur, that the operator has kept this page in spite of."""
    blur = {Reason.BLURRED} if page.derived.blurred and page.manual.waived else set()
    return set() if page.manual.discarded else set(page.manual.checked) & set(FLAWS) | blur


def kept_with_flaws(store: Store, batch: int, but: int = 0) -> list[tuple[Findings, list[str]]]:
    kept = [page for page in store.pages.kept_with_flaws(batch, _KEPT) if page.id != but]
    return [(evidence.master(store, page).findings, page.manual.checked) for page in kept]


def _place(page: Derived | PageRow) -> DocumentPosition:
    return DocumentPosition(
        page.document, page.lead, page.previous, page.gap, bool(page.join_lapsed), page.counted
    )


def _in_words(value: object) -> str:
    """The new value of an edited field, as the log shows it."""
    match value:
        case bool():
            return "yes" if value else "no"
        case None | []:
            return "withdrawn"
        case tuple((str(before), after)):
            return f"page {before}, then page {after}"
        case tuple((capture, _)):
            return f"capture {capture}"
        case list():
            return ", ".join(value)
    return str(value)


@contextmanager
def changing(store: Store, operator: str | None = None) -> Iterator[Change]:
    """A transaction in which to change pages. Only with an operator may `page.manual` change."""
    with store.transaction():
        change = Change(store, operator)
        yield change
        change.finish()


def _parted_flags_to_toggle(store: Store, pages: list[int]) -> list[int]:
    """The pages that should gain or lose the flag `parted`, in the bound files of these pages.

    A file is flagged if it is being split, and has a signature or the like that no page carries.
    The first page of each part has the flag, so that every part waits.
    To keep one of them answers for the file.
    """
    flagged, asking = set(), set()
    for path in store.captures.bound_files(pages):
        rows = store.captures.pages_of_bound_file(path)
        drops_blanks = store.setup.by_document
        sent = [
            row for row in rows if row.is_master and row.document and not (drops_blanks and row.called_blank)
        ]
        firsts = {row.document: row for row in reversed(sent)}
        is_answered = any(row.kept for row in rows)
        flagged |= {row.page for row in rows if row.flagged and (row.is_master or row.page in pages)}
        if len(firsts) > 1 or len(sent) < len(rows):
            asking |= {row.page for row in firsts.values() if row.kept or not is_answered}
    return sorted(flagged ^ asking)
