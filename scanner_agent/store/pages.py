"""Queries on pages, and the counts that are kept as pages change."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from scanner_agent.domain.documents import PageRow
from scanner_agent.domain.page import Page
from scanner_agent.domain.types import Task
from scanner_agent.store import events
from scanner_agent.store.database import Database
from scanner_agent.store.questions import WAITING
from scanner_agent.store.stale import Cause, StalePages
from scanner_agent.store.tables import AMONG, ONE_OR_ANY, Table, Tallies, conditions, listed


class Member(NamedTuple):
    """A page of a document."""

    id: int
    document: int
    lead: int | None
    label: int | None
    settled: bool
    doubtful: bool
    """The station is unsure whether it starts a document."""
    previous: int | None


class Judged(NamedTuple):
    """A page's verdict in one task, and the operator's answer."""

    time: float
    alone: bool
    given: int | None
    best: int | None
    novel: bool
    doubt: str | None


class PageTable(Table[Page]):
    """The table of pages. Only `editing/changes.py` writes to it."""

    order = "batch, position"

    def __init__(self, db: Database, tallies: Tallies, stale: StalePages) -> None:
        super().__init__(db, "pages", Page, events.PageChanged)
        self._tallies, self._stale = tallies, stale

    def next_to_analyse(self) -> Page | None:
        return self._first("to_analyse ORDER BY id")

    def next_to_inspect(self, after: int) -> Page | None:
        new = "EXISTS (SELECT 1 FROM captures WHERE captures.id = basis AND NOT inspected)"
        return self._first(f"to_analyse AND id > ? AND {new} ORDER BY id", after)

    def in_trouble(self) -> list[Page]:
        """The pages whose analysis failed, and is to be tried again."""
        return self._select("trouble IS NOT NULL AND NOT discarded ORDER BY id")

    def job_is_judged(self, job: int) -> bool:
        sql = """SELECT 1 FROM pages CROSS JOIN captures ON page = pages.id WHERE to_analyse AND job = ?1
                 UNION ALL SELECT 1 FROM stale_pages CROSS JOIN captures USING (page)
                 WHERE cause = ?2 AND job = ?1"""
        return not self._db.value(f"{sql} LIMIT 1", job, int(Cause.PROVISIONAL_BOUNDARY))

    def reopened_by(self, page: int) -> list[int]:
        return self._db.column("SELECT id FROM pages WHERE observed ->> 'reopened' = ?", page)

    def batches_of(self, pages: Iterable[int]) -> list[int]:
        return self._db.column(f"SELECT DISTINCT batch FROM pages WHERE id {AMONG} AND batch", listed(pages))

    def count_waiting(self, batch: int | None = None) -> int:
        """How many pages ask the operator something."""
        states = self._tallies.counts(f"states {batch}" if batch else "states")
        return (
            states["review"] + states["audit"] + self._tallies.counts("refused rescans")[str(batch or "all")]
        )

    def to_refeed(self, batch: int | None) -> dict[str, list[int]]:
        """The re-feed list by protocol, in the order of the batches."""
        sql = f"""SELECT refeed, id FROM pages WHERE refeed IS NOT NULL AND batch {ONE_OR_ANY}
                 ORDER BY batch, position"""
        found: dict[str, list[int]] = {}
        for protocol, page in self._db.execute(sql, batch):
            found.setdefault(protocol, []).append(page)
        return found

    def before(self, page: Page, count: int) -> list[Page]:
        """The pages just before it in its batch, the nearest first."""
        where = "batch = ? AND position < ? AND NOT matching ORDER BY position DESC LIMIT ?"
        return self._select(where, page.batch, page.position, count)

    def flawed(self, batch: int) -> list[int]:
        """The pages that have a flaw or were judged blurred, whether or not that is excused."""
        blurred = "derived ->> '$.sharpness.best' IN (SELECT id FROM classes WHERE blurred)"
        return self._db.column(f"SELECT id FROM pages WHERE batch = ? AND (flawed OR {blurred})", batch)

    def with_breaks(self, batch: int) -> list[Page]:
        """The pages before which the page numbers jump, whether or not the operator has accepted that."""
        return self._select("batch = ? AND has_break ORDER BY position", batch)

    def kept_blur(self, batch: int) -> list[int]:
        """The quality classes of the blurred pages that the operator has kept as they are."""
        sql = """SELECT DISTINCT derived ->> '$.sharpness.best' FROM pages
                 WHERE batch = ? AND NOT discarded
                 AND manual ->> 'waived' IS NOT NULL AND derived ->> 'blurred'"""
        return self._db.column(sql, batch)

    def kept_with_flaws(self, batch: int, count: int) -> list[Page]:
        where = "batch = ? AND flawed AND has_checked AND NOT discarded ORDER BY id DESC LIMIT ?"
        return self._select(where, batch, count)

    def latest_examples(self, label: int, count: int) -> list[tuple[int, int]]:
        """The id and revision of the latest examples of a content class."""
        sql = "SELECT id, revision FROM pages WHERE teaches_content = ? ORDER BY id DESC LIMIT ?"
        return list(map(tuple, self._db.execute(sql, label, count)))

    def latest_judged(self, task: Task, count: int) -> list[Judged]:
        """The latest scanned pages that have a verdict in this task, oldest first."""
        part, verdict = ("observed", "$.content") if task == "content" else ("derived", "$.sharpness")
        best, novel, doubt = (f"{part} ->> '{verdict}.{field}'" for field in ("best", "novel", "doubt"))
        alone = "$.alone" if task == "content" else f"{verdict}.accepted"
        sql = f"""SELECT time, derived ->> '{alone}' IS TRUE, teaches_{task}, {best}, {novel}, {doubt}
                  FROM pages WHERE learnable AND +taught IS NULL AND {novel} IS NOT NULL
                  ORDER BY id DESC LIMIT ?"""
        return [Judged(*row) for row in reversed(self._db.execute(sql, count))]

    def latest_turned(self, count: int) -> list[tuple[int, int]]:
        """The id and revision of the latest pages with content that the operator has turned."""
        sql = """SELECT id, revision FROM pages WHERE NOT blank AND NOT discarded AND id IN
                 (SELECT page FROM log WHERE kind = 'rotation' ORDER BY id DESC LIMIT ?) ORDER BY id"""
        return list(map(tuple, self._db.execute(sql, count)))

    def copy_was_kept(self, page: int) -> bool:
        """Whether the operator has kept a duplicate of this page."""
        sql = """SELECT 1 FROM pages WHERE twin = ? AND manual -> 'checked' LIKE '%"duplicate"%' LIMIT 1"""
        return bool(self._db.value(sql, page))

    def with_other_sides(self, pages: Iterable[int]) -> list[int]:
        sql = """SELECT DISTINCT side.id FROM json_each(?) JOIN pages ON pages.id = value
                 JOIN pages AS side ON side.batch = pages.batch AND side.sheet IS pages.sheet
                 WHERE NOT side.discarded AND NOT side.matching ORDER BY side.batch, side.position"""
        return self._db.column(sql, listed(pages))

    def halves_beside(self, page: Page) -> list[int]:
        """The other half of a page's opening, if it has one that was not discarded."""
        if not page.observed.half:
            return []
        sql = """SELECT DISTINCT pages.id FROM captures AS own JOIN captures AS other USING (path, frame)
                 JOIN pages ON pages.id = other.page WHERE own.id = ? AND NOT discarded AND batch = ?
                 AND observed ->> 'half' != ?"""
        return self._db.column(sql, page.observed.basis, page.batch, page.observed.half)

    def openings(self, batch: int) -> list[int]:
        """The pages that show a whole opening, and whose pixels are still here."""
        sql = """SELECT pages.id FROM pages JOIN captures ON captures.id = basis
                 WHERE batch = ? AND NOT pruned AND findings ->> 'is_opening'"""
        return self._db.column(sql, batch)

    def taught_from(self, sha256: str) -> list[Page]:
        # A semicolon is the character after the colon, so this range uses the index.
        return self._select("taught > ? AND taught < ?", f"{sha256}:", f"{sha256};")

    def sources(self) -> list[tuple[int, str]]:
        """The checksum and page of the file of each example: those taught from files, then those scanned."""
        taught = "SELECT id, taught FROM pages WHERE batch IS NULL AND taught IS NOT NULL"
        scanned = """SELECT pages.id, sha256 || ':' || frame FROM pages JOIN captures ON captures.id = basis
                     WHERE pages.id IN (SELECT page FROM log WHERE kind = 'validation') ORDER BY pages.id"""
        return [(page, source) for sql in (taught, scanned) for page, source in self._db.execute(sql)]

    def listing(
        self,
        columns: dict[str, Any],
        *,
        job: int | None,
        refeed: bool,
        after: int | None,
        reverse: bool,
        limit: int,
        waiting: bool = False,
    ) -> list[Page]:
        """A filtered list of pages.

        Examples and pages named by id are ordered by id, all others as in their batches.
        """
        where, params = conditions(columns)
        where += " AND state != 'erased'"
        order = "id" if columns.keys() - {"batch", "state"} else self.order
        if job is not None:
            where, params = f"{where} AND id IN (SELECT page FROM captures WHERE job = ?)", [*params, job]
        elif order != "id":
            where += " AND batch IS NOT NULL"
        if refeed:
            where += " AND refeed IS NOT NULL"
        if waiting:
            where += f" AND id IN ({WAITING})"
        if after:
            where += f" AND ({order}) {'<' if reverse else '>'} (SELECT {order} FROM pages WHERE id = ?)"
            params.append(self.get(after).id)
        sorting = ", ".join(f"{column} DESC" for column in order.split(", ")) if reverse else order
        return self._select(f"{where} ORDER BY {sorting} LIMIT ?", *params, limit)

    def documents(self, batch: int) -> list[Member]:
        sql = """SELECT id, document, lead, label, state NOT IN ('captured', 'unpaired'),
                     guess IS 'doubtful' AND answer IS NULL, previous
                 FROM pages WHERE batch = ? AND document IS NOT NULL ORDER BY position"""
        return [Member(*row) for row in self._db.execute(sql, batch)]

    def first_doubtful_follower(self, lead: int) -> Page | None:
        """The first page after a document's lead that may start another document."""
        asks = """derived -> 'reasons' LIKE '%"boundary"%'"""
        return self._first(f"lead = ?1 AND id != ?1 AND guess IS NOT NULL AND {asks} ORDER BY position", lead)

    def following(self, page: Page) -> Page | None:
        where = "batch = ? AND position > ? AND NOT matching ORDER BY position"
        return self._first(where, page.batch, page.position)

    def kept_before(self, page: Page) -> Page | None:
        """The nearest earlier page that is in a document."""
        where = "batch = ? AND position < ? AND id != ? AND document IS NOT NULL ORDER BY position DESC"
        return self._first(where, page.batch, page.position, page.id)

    def kept_after(self, page: Page) -> Page | None:
        where = "batch = ? AND position > ? AND document IS NOT NULL ORDER BY position"
        return self._first(where, page.batch, page.position)

    def end_before(self, page: Page) -> int | None:
        """The page that this one would be joined to: the last with content in the document just before it.

        Of a document that is all blank so far, it is the first page.
        """
        if not (last := self.kept_before(page)):
            return None
        sql = """SELECT id FROM pages WHERE batch = ?1 AND position < ?2 AND id != ?4
                 AND (id = ?3 OR +document = ?3 AND NOT blank) ORDER BY position DESC LIMIT 1"""
        return int(self._db.value(sql, page.batch, page.position, last.derived.document, page.id) or last.id)

    def last_in(self, batch: int) -> Page | None:
        return self._first("batch = ? AND NOT matching ORDER BY position DESC", batch)

    def run_without_codes(self, batch: int, position: int) -> int | None:
        """Where the run that reaches this position starts, unless it has had a separator or label so far."""
        last = "SELECT max(position) FROM pages WHERE batch = ? AND position <= ? AND NOT matching AND "
        start, code = (self._db.value(last + which, batch, position) or 0 for which in ("starts", "divides"))
        return None if code and code >= start else start

    def fed_between(self, batch: int, first: int, sheet: int) -> int:
        """How many of the sheets from `first` to just before `sheet` were scanned in turn."""
        sql = """SELECT count(DISTINCT sheet) FROM pages JOIN captures ON captures.id = basis
                 JOIN jobs ON jobs.id = job WHERE batch = ? AND sheet >= ? AND sheet < ? AND kind = 'scan'
                 AND NOT EXISTS (SELECT 1 FROM log WHERE log.page = pages.id AND +log.kind = 'inserted')"""
        return int(self._db.value(sql, batch, first, sheet))

    def watched_sheets(self, batch: int) -> set[int]:
        """The numbers of a batch's sheets that came as watched files."""
        sql = """SELECT sheet FROM pages JOIN captures ON captures.id = basis
                 WHERE batch = ? AND sheet AND source = 'folder' AND NOT discarded"""
        return set(self._db.column(sql, batch))

    def from_position(self, batch: int, position: int) -> list[int]:
        return self._db.column("SELECT id FROM pages WHERE batch = ? AND position >= ?", batch, position)

    def next_sheet(self, batch: int) -> int:
        return int(self._db.value("SELECT max(sheet) FROM pages WHERE batch = ?", batch) or 0) + 1

    def next_position(self, batch: int) -> int:
        return int(self._db.value("SELECT max(position) FROM pages WHERE batch = ?", batch) or 0) + 1

    def free_position(self, batch: int, position: int) -> None:
        sql = "UPDATE pages SET position = position + 1 WHERE batch = ? AND position >= ?"
        self._db.execute(sql, batch, position)
        self._db.changed(events.BatchChanged(batch))

    def rows_from(self, batch: int, position: int) -> tuple[list[PageRow], int]:
        """The pages that a change at this position can regroup, after enough of the earlier ones.

        They start at an anchor, which is a page that the change cannot touch: one with content, on an
        earlier sheet than the page before. Of the document's pages before it, the first and the lead do.
        The anchor's position is returned with them, or 0 if they start with the batch.
        """
        before = "FROM pages WHERE batch = ?1 AND position < ?2 AND NOT matching"
        anchor = f"""SELECT position, document, lead {before} AND document IS NOT NULL AND NOT blank
                     AND sheet IS NOT (SELECT sheet {before} ORDER BY position DESC LIMIT 1)
                     ORDER BY position DESC LIMIT 1"""
        start, document, lead = next(iter(self._db.execute(anchor, batch, position)), (0, None, None))
        rows = f"SELECT {', '.join(PageRow._fields)} FROM pages"
        sql = f"""{rows} WHERE id IN (?3, ?4)
                  UNION {rows} WHERE batch = ?1 AND position >= ?2 AND NOT matching ORDER BY position"""
        return [PageRow(*row) for row in self._db.execute(sql, batch, start, document, lead)], start

    def _changed(self, record_id: int, old: Page | None, new: Page | None) -> None:
        super()._changed(record_id, old, new)
        before, after = _counted_in(old), _counted_in(new)
        for scope, key in before ^ after:
            self._tallies.add(scope, key, 1 if (scope, key) in after else -1)
        if _sheet(old) != _sheet(new):
            self._count_sheet(_sheet(old), -1, if_sides=0)
            self._count_sheet(_sheet(new), 1, if_sides=1)
        if old and new:
            self._stale.note_change(old, new)
        if _teaches(old) != _teaches(new):
            first = "SELECT min(id) FROM log WHERE page = ? AND +kind = 'validation'"
            if entry := self._db.value(first, record_id):
                self._db.changed(events.ExamplesChanged(entry))

    def _count_sheet(self, sheet: tuple[int, int] | None, step: int, if_sides: int) -> None:
        """Update a batch's count of sheets.

        It gains a sheet with its first side, and loses it with its last.
        """
        sides = "SELECT count(*) FROM pages WHERE batch = ? AND sheet = ? AND NOT discarded"
        if sheet and self._db.value(sides, *sheet) == if_sides:
            self._db.execute("UPDATE batches SET sheets = sheets + ? WHERE id = ?", step, sheet[0])
            self._db.changed(events.BatchChanged(sheet[0]))


def _sheet(page: Page | None) -> tuple[int, int] | None:
    return (
        (page.batch, page.sheet) if page and page.batch and page.sheet and not page.manual.discarded else None
    )


def _teaches(page: Page | None) -> object:
    return (page.derived.teaches, page.observed.revision) if page and page.derived.teaches else None


def _audit(scope: str, rate: float, failed: bool) -> set[tuple[str, str]]:
    """The tallies that an audit counts in.

    They are keyed by the rate at which it was drawn, to six decimals.
    """
    return {(f"{scope} {kind}", f"{rate:f}") for kind in ("audits", "failed audits")[: 1 + failed]}


def _counted_in(page: Page | None) -> set[tuple[str, str]]:
    """The tallies that a page counts in, each as its scope and key."""
    if page is None or page.manual.erased:
        return set()
    observed, derived = page.observed, page.derived
    counts = {("examples", str(label)) for label in derived.teaches.values()}
    if page.batch is None:
        return counts
    counts |= {("states", derived.state), (f"states {page.batch}", derived.state)}
    if derived.document == page.id:
        counts.add(("documents", str(page.batch)))
    if derived.refeed:
        counts |= {("refeed", "all"), ("refeed", str(page.batch))}
    if derived.rescan_refused:
        counts |= {("refused rescans", "all"), ("refused rescans", str(page.batch))}
    if observed.boundary:
        counts.add(("boundaries", "judged"))
        if derived.miscut:
            counts.add(("boundaries", "mistaken"))
        elif not (observed.boundary.doubt or observed.boundary.audit):
            counts.add(("boundaries", "accepted"))
        if observed.boundary.audit and derived.answer is not None:
            counts |= _audit("boundaries", observed.boundary.audit, derived.miscut)
    if observed.content and derived.learnable:
        counts |= {("stages", observed.content.stage), ("review", "judged")}
        if derived.alone:
            counts.add(("review", "accepted"))
        if derived.mistaken:
            counts.add(("review", "mistaken"))
        if observed.audit and "content" in page.manual.labels:
            counts |= _audit("review", observed.audit, derived.mistaken)
    return counts
