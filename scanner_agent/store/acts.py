"""The operators' undoable acts, newest last."""

from scanner_agent.domain.acts import Act
from scanner_agent.store.database import Database
from scanner_agent.store.tables import AMONG, Table, listed


class ActTable(Table[Act]):
    def __init__(self, db: Database) -> None:
        super().__init__(db, "acts", Act)

    def latest_of(self, operator: str, batch: int | None) -> Act | None:
        """The act that an operator would undo next, in one batch or anywhere."""
        where = "operator = ?1 COLLATE NOCASE AND NOT undone AND NOT passed AND (?2 IS NULL OR batch = ?2)"
        return self._first(f"{where} ORDER BY id DESC", operator, batch)

    def shared_with(self, operator: str, batches: list[int]) -> list[Act]:
        """The standing acts in these batches from the first of another operator on, newest first."""
        standing = f"NOT undone AND batch {AMONG}"
        first = f"SELECT min(id) FROM acts WHERE {standing} AND operator != ? COLLATE NOCASE"
        where = f"{standing} AND id >= ({first}) ORDER BY id DESC"
        return self._select(where, listed(batches), listed(batches), operator) if batches else []

    def standing_after(self, act: int) -> list[Act]:
        """The later acts that have not been undone, newest first."""
        return self._select("id > ? AND NOT undone ORDER BY id DESC", act)
