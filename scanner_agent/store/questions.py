"""The pages that wait for the operator."""

from typing import NamedTuple

from scanner_agent.domain.page import Page
from scanner_agent.domain.types import Task
from scanner_agent.store.database import Database
from scanner_agent.store.tables import ONE_OR_ANY

_IN_BATCH = f"batch {ONE_OR_ANY}"
WAITING = """SELECT id FROM pages WHERE state IN ('review', 'audit')
             UNION ALL SELECT id FROM pages WHERE refeed IS NOT NULL AND derived ->> 'rescan_refused'"""
_LACKS_CLASS = "state = 'review' AND label IS NULL AND learnable AND observed ->> 'content' IS NOT NULL"


class Question(NamedTuple):
    page: int
    is_audit: bool
    is_boundary: bool
    is_break: bool
    """The page numbers jump before it."""
    confidence: float | None
    """The confidence of its verdict, if it waits for its class."""


class QuestionQueries:
    def __init__(self, db: Database) -> None:
        self._db = db

    def waiting(self, batch: int | None) -> list[Question]:
        """The pages that wait for the operator, in the order of their batches."""
        sql = f"""SELECT id, state = 'audit', derived -> 'reasons' LIKE '%"boundary"%',
                      derived -> 'reasons' LIKE '%"out-of-sequence"%',
                      iif({_LACKS_CLASS}, observed ->> '$.content.confidence', NULL)
                  FROM pages WHERE id IN ({WAITING}) AND {_IN_BATCH} ORDER BY batch, position"""
        return [Question(*row) for row in self._db.execute(sql, batch)]

    def to_judge_again(self, batch: int | None = None) -> list[int]:
        """The waiting pages that a surer verdict would settle, which excludes those that an edit reopened."""
        sql = f"""SELECT id FROM pages WHERE {_LACKS_CLASS} AND {_IN_BATCH}
                  AND observed ->> 'reopened' IS NOT 'edit' ORDER BY batch, position"""
        return self._db.column(sql, batch)

    def novel(self, task: Task, limit: int) -> list[int]:
        """The newest waiting pages that are like no class of this task, and have no answer for it."""
        verdict = "observed ->> '$.content.novel'" if task == "content" else "derived ->> '$.sharpness.novel'"
        sql = f"""SELECT id FROM pages WHERE state = 'review' AND learnable AND {verdict}
                  AND manual ->> ? IS NULL ORDER BY id DESC LIMIT ?"""
        return self._db.column(sql, f"$.labels.{task}", limit)

    def audits_above(self, rate: float) -> list[int]:
        """The unanswered audits that were drawn at a higher rate than this."""
        sql = """SELECT id FROM pages WHERE state IN ('review', 'audit') AND observed ->> 'audit' > ?
                 AND manual ->> '$.labels.content' IS NULL"""
        return self._db.column(sql, rate)

    def classed_near(self, page: Page, each_way: int) -> list[tuple[int, int]]:
        """The class and the id of the nearest accepted or answered pages on each side of one in its batch."""
        found = []
        for side, order in (("<", "DESC"), (">", "ASC")):
            # A union lets SQLite merge two ranges of the index by state, however many pages wait between.
            both = " UNION ALL ".join(
                f"SELECT label, id, position FROM pages WHERE state = '{state}' "
                f"AND batch = ?1 AND position {side} ?2"
                for state in ("accepted", "validated")
            )
            rows = self._db.execute(
                f"{both} ORDER BY position {order} LIMIT ?3", page.batch, page.position, each_way
            )
            found += [(label, near) for label, near, _ in rows]
        return found
