"""The counts behind a shift report. SQLite makes them, since a report may cover every page."""

from typing import Any, NamedTuple

from scanner_agent.store.database import Database
from scanner_agent.store.tables import ONE_OR_ANY

_IN_SCOPE = f"{{0}}.batch {ONE_OR_ANY} AND {{1}}.time >= ?2"
_PAGES = "FROM pages WHERE NOT matching AND " + _IN_SCOPE.format("pages", "pages")
_CAPTURES = "FROM captures JOIN pages ON pages.id = page WHERE " + _IN_SCOPE.format("pages", "captures")
_LOG = "FROM log JOIN pages ON pages.id = page WHERE " + _IN_SCOPE.format("pages", "log")
_STANDS = "NOT retired AND staged IS NULL"
_DELIVERIES = f"FROM deliveries WHERE {_STANDS} AND " + _IN_SCOPE.format("deliveries", "deliveries")

_JUDGED = "learnable AND observed ->> 'content' IS NOT NULL"


class ReviewCounts(NamedTuple):
    """How the station's verdicts of one kind went: on classes, or on where documents start."""

    judged: int
    accepted: int
    mistaken: int
    audits: list[tuple[float, int, int]]
    """Each audit rate, with the audits drawn at it that were answered, and the wrong ones among them."""


class ScannedPage(NamedTuple):
    time: float
    starts_document: bool
    judged: bool
    alone: bool


class Shift:
    """What happened to one batch, or with None to all, since a time."""

    def __init__(self, db: Database, batch: int | None, since: float) -> None:
        self._db, self._scope = db, (batch, since)

    def _rows(self, sql: str) -> list[Any]:
        return list(map(tuple, self._db.execute(sql, *self._scope)))

    def _count(self, sql: str) -> int:
        return int(self._db.value(sql, *self._scope))

    def pages(self) -> list[ScannedPage]:
        """The pages in scope, in the order in which they were scanned."""
        sql = f"SELECT time, document IS id, {_JUDGED}, derived ->> 'alone' {_PAGES} ORDER BY time"
        return [ScannedPage(*row) for row in self._rows(sql)]

    def sheets(self) -> int:
        return self._count(f"SELECT count(DISTINCT batch || ' ' || sheet) {_PAGES}")

    def discarded(self) -> int:
        return self._count(f"SELECT count(*) {_PAGES} AND discarded")

    def moments(self) -> list[float]:
        """When something was scanned, answered or edited, in order."""
        sql = f"SELECT captures.time {_CAPTURES} UNION SELECT log.time {_LOG} ORDER BY 1"
        return self._db.column(sql, *self._scope)

    def classes(self) -> ReviewCounts:
        return self._review(
            judged=_JUDGED,
            accepted="derived ->> 'alone'",
            mistaken="derived ->> 'mistaken'",
            rate="observed ->> 'audit'",
            answer="manual ->> '$.labels.content'",
        )

    def boundaries(self) -> ReviewCounts:
        rate, miscut = "observed ->> '$.boundary.audit'", "derived ->> 'miscut'"
        return self._review(
            judged="guess IS NOT NULL",
            accepted=f"guess = 'sure' AND NOT {rate} AND NOT {miscut}",
            mistaken=miscut,
            rate=rate,
            answer="answer",
        )

    def _review(self, *, judged: str, accepted: str, mistaken: str, rate: str, answer: str) -> ReviewCounts:
        """The counts that `pages.py` keeps for the whole station. Each argument is SQL about a page."""
        wrong, pages = f"count(*) FILTER (WHERE {mistaken})", f"{_PAGES} AND {judged}"
        [(total, alone, errors)] = self._rows(
            f"SELECT count(*), count(*) FILTER (WHERE {accepted}), {wrong} {pages}"
        )
        audits = (
            f"SELECT {rate}, count(*), {wrong} {pages} AND {rate} > 0 AND {answer} IS NOT NULL GROUP BY 1"
        )
        return ReviewCounts(total, alone, errors, self._rows(audits))

    def rescans(self) -> int:
        earlier = (
            "SELECT 1 FROM captures AS other WHERE other.page = captures.page AND other.id < captures.id"
        )
        return self._count(f"SELECT count(*) {_CAPTURES} AND EXISTS ({earlier})")

    def flags(self) -> dict[str, int]:
        """The pages with content that have each flag, or had it until a rescan cured it."""
        sql = f"""WITH scanned AS (SELECT id AS page, derived {_PAGES} AND NOT blank)
                  SELECT flag, count(*) FROM (
                      SELECT page, value AS flag FROM scanned, json_each(derived, '$.flags') UNION
                      SELECT page, key FROM scanned JOIN captures USING (page), json_each(findings, '$.flags')
                  ) GROUP BY flag ORDER BY 2 DESC"""
        return dict(self._rows(sql))

    def blurred(self) -> int:
        """The pages that the operator called blurred, or the station did and was not contradicted."""
        said, blurred = "manual ->> '$.labels.quality'", "IN (SELECT id FROM classes WHERE blurred)"
        at_first = (
            f"observed ->> '$.first.quality.best' {blurred} AND ({said} IS NULL OR observed ->> 'retried')"
        )
        was_blurred = f"{said} {blurred} OR {at_first}"
        return self._count(f"SELECT count(*) {_PAGES} AND ({was_blurred})")

    def faults(self) -> dict[str, int]:
        scope = _IN_SCOPE.format("faults", "faults")
        return dict(self._rows(f"SELECT kind, count(*) FROM faults WHERE {scope} GROUP BY kind"))

    def work(self) -> dict[str, dict[str, int]]:
        """For each kind of work, how much of it each operator did."""
        first_captures = f"(SELECT job, min(captures.id) {_CAPTURES} AND pages.time >= ?2 GROUP BY page)"
        # Sorting the examples of a split class is part of that class change, and so is undoing it.
        sorting = "SELECT value FROM acts, json_each(validations) WHERE of_classes"
        answers = f"{_LOG} AND kind = 'validation' AND log.id NOT IN ({sorting})"
        questions = {
            "scanned": f"count(*) FROM {first_captures} JOIN jobs ON jobs.id = job",
            "validated": f"count(DISTINCT page) {answers} AND NOT withdrawn",
            "withdrawn": f"count(*) {answers} AND withdrawn",
            "edits": f"count(*) {_LOG} AND kind NOT IN ('validation', 'withdrawal', 'reinstated', 'undo')",
            "class_changes": "count(*) FROM acts WHERE of_classes AND ?1 IS NULL AND time >= ?2",
            "delivered": f"count(*) {_DELIVERIES}",
        }
        return {
            kind: dict(self._rows(f"SELECT operator, {sql} GROUP BY 1")) for kind, sql in questions.items()
        }

    def delivered(self) -> list[tuple[int, str, int, int, int]]:
        """For each batch and destination: the files, the pages in them, and their bytes."""
        sql = f"""WITH sent AS (SELECT batch, destination, size, contents {_DELIVERIES})
                  SELECT batch, destination, count(*), (
                      SELECT count(DISTINCT value ->> 0) FROM sent AS one, json_each(one.contents, '$.parts')
                      WHERE (one.batch, one.destination) = (sent.batch, sent.destination)
                  ), sum(size) FROM sent GROUP BY batch, destination"""
        return self._rows(sql)

    def undelivered(self) -> dict[int, int]:
        """For each batch, its pages with content that no delivery holds, however old they are."""
        sent = f"SELECT value ->> 0 FROM deliveries, json_each(contents, '$.parts') WHERE {_STANDS}"
        sql = f"""SELECT batch, count(*) FROM pages WHERE batch {ONE_OR_ANY}
                  AND document IS NOT NULL AND NOT blank AND id NOT IN ({sent}) GROUP BY batch"""
        return dict(map(tuple, self._db.execute(sql, self._scope[0])))
