"""The record of which files went where, and what a batch holds to send."""

import hashlib
import time as clock
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.types import Record, Rotation
from scanner_agent.store import events
from scanner_agent.store.captures import CALLED_BLANK
from scanner_agent.store.extracts import REDUCED_PAGE, THUMBNAIL
from scanner_agent.store.store import Store
from scanner_agent.store.tables import Table
from scanner_agent.wire.exports import Contents, Kind


class Receipt(Struct):
    """How a delivery stands on a server."""

    task: str | None = None
    """The server's job for the upload."""
    missing_since: float | None = None
    """When the server first showed no trace of the upload."""
    document: int | None = None
    """Its number there. A new version knows that from the start."""
    replaces: list[int] = []
    """The delivery that it is a new version of, and then those that were joined to that."""
    details: dict[str, int | str | None] = {}
    """The fields that the station last wrote, by which it tells what a person has changed."""
    writing: dict[str, int | str | None] = {}
    """Those that it set out to write, with no answer from the server."""
    checksum: str | None = None
    """Of the file as the server keeps it. A script there may have altered it on arrival."""
    correction: int | None = None
    """The type that a person gave it there."""


class Delivery(Record, kw_only=True):
    time: float = field(default_factory=clock.time)
    operator: str
    batch: int
    destination: str
    file: str
    sha256: str
    size: int
    contents: Contents
    staged: str | None
    retired: bool = False
    receipt: Receipt | None = None
    refusal: str | None = None
    untaken: bool = False


class CaptureRow(NamedTuple):
    """A capture, with as much of its page as an export or a prune asks about."""

    page: int
    time: float
    sheet: int | None
    side: str
    document: int | None
    label: int | None
    state: str
    reasons: str
    """Why it waits for review, with commas between."""
    refeed_reason: str | None
    blank: bool
    inspected: bool
    rotation: Rotation
    master: int
    capture: int
    path: str
    frame: int
    sha256: str
    size: int
    pruned: bool
    frames: int
    """How many pages its file has, in any batch."""
    previous: int | None
    """The page before it, if the operator is asked about the place between the two."""
    doubtful: bool
    """The station is unsure of that place. If not, the question is a spot check."""
    provisional: int | None
    """The page before it, if the guess at the place between the two is provisional."""
    findings: str | None
    """In JSON, if the capture has barcodes."""
    title: str | None
    half: str | None
    outline: str | None
    """In JSON, that of its master."""
    dpi: int | None
    called_blank: bool
    """The operator marked it as blank, though it plainly shows something."""


class Ledger(Table[Delivery]):
    """The table of deliveries.

    Each is staged before its file is renamed into place or uploaded, and confirmed after.
    """

    def __init__(self, store: Store) -> None:
        super().__init__(store.db, "deliveries", Delivery)

    def _changed(self, record_id: int, old: Delivery | None, new: Delivery | None) -> None:
        """Tell the outbox of each file that is delivered, and of how each upload stands."""
        record = new or old
        if record and (record.receipt or not record.staged) and record.contents.kind != "sidecar":
            self._db.changed(events.FileDelivered(record.batch))

    def answers(self, batch: int) -> list[tuple[int, bool, float]]:
        """When an operator last changed each page: with True the place before it, and with False all else."""
        sql = """SELECT page, +kind = 'cut', max(log.time) FROM pages CROSS JOIN log ON page = pages.id
                 WHERE pages.batch = ? GROUP BY 1, 2"""
        return [(page, bool(is_cut), time) for page, is_cut, time in self._db.execute(sql, batch)]

    def held(self, batch: int) -> list[CaptureRow]:
        """All captures of a batch, in the order of its pages."""
        sql = f"""SELECT page, pages.time, sheet, side, document, label, state,
                        (SELECT coalesce(group_concat(value), '') FROM json_each(derived, '$.reasons')),
                        derived ->> 'refeed_reason', blank, inspected OR state = 'review', rotation, master,
                        captures.id, path, frame, sha256, size, pruned,
                        (SELECT max(frame) + 1 FROM captures AS other WHERE other.path = captures.path),
                        iif('boundary' IN (SELECT value FROM json_each(derived, '$.reasons')),
                            previous, NULL),
                        guess IS 'doubtful', iif(observed ->> '$.boundary.provisional', previous, NULL),
                        iif(findings -> 'barcodes' IS NULL, NULL, findings), manual ->> 'title',
                        observed ->> 'half', derived ->> 'outline', captures.dpi, {CALLED_BLANK}
                 FROM pages JOIN captures ON page = pages.id WHERE batch = ? AND state != 'erased'
                 ORDER BY position"""
        return [CaptureRow(*row) for row in self._db.execute(sql, batch)]

    def batches_with_captures(self, *, left_out: bool) -> list[int]:
        """The batches with something left to prune. Unless `left_out`, only masters with content count."""
        sql = """SELECT id FROM batches WHERE EXISTS
                 (SELECT 1 FROM pages JOIN captures ON page = pages.id WHERE batch = batches.id AND NOT pruned
                  AND (? OR document IS NOT NULL AND NOT blank AND captures.id = master))"""
        return self._db.column(sql, left_out)

    def batches_sharing_files(self, batch: int) -> list[int]:
        """The other batches with a page in one of this batch's files."""
        sql = """SELECT DISTINCT theirs.batch FROM pages AS ours
                 JOIN captures AS own ON own.page = ours.id
                 JOIN captures AS other ON other.path = own.path AND other.id != own.id
                 JOIN pages AS theirs ON theirs.id = other.page
                 WHERE ours.batch = ?1 AND NOT own.pruned AND theirs.batch != ?1"""
        return self._db.column(sql, batch)

    def revision(self, batch: int) -> str:
        """A checksum of all the records that a batch's provenance is made from."""
        sql = """SELECT json_array(pages.id, position, sheet, side, captures.id, captures.dpi,
                                   manual_rotation) || observed || manual || derived || notes || findings
                 FROM pages JOIN captures ON page = pages.id WHERE batch = ?1
                 UNION ALL SELECT json_array(max(id), total(withdrawn)) FROM log
                 WHERE batch = ?1 OR page IN (SELECT id FROM pages WHERE batch = ?1)
                 UNION ALL SELECT json_array(id, name, merged_into) FROM classes
                 UNION ALL SELECT name FROM batches WHERE id = ?1"""
        return hashlib.sha256("\n".join(self._db.column(sql, batch)).encode()).hexdigest()[:32]

    def drop_pruned_letters(self) -> None:
        """Delete what shows the words of pruned pages, except those that are, were or may become examples."""
        pages = """SELECT pages.id FROM pages JOIN captures ON captures.id = master
                   WHERE pruned AND state != 'audit'
                   AND NOT EXISTS (SELECT 1 FROM log WHERE log.page = pages.id AND kind = 'validation')"""
        captures = f"SELECT id FROM captures WHERE page IN ({pages})"
        for table in ("readings", "pdf_texts"):
            self._db.execute(f"DELETE FROM {table} WHERE capture IN ({captures})")
        self._db.execute(
            f"DELETE FROM extracts WHERE name IN (?, ?) AND page IN ({pages})", THUMBNAIL, REDUCED_PAGE
        )

    def kinds_sent(self, batch: int) -> list[tuple[str, Kind]]:
        """Each destination that has had a file of the batch, with each kind of file that it has had."""
        sql = (
            "SELECT DISTINCT destination, contents ->> 'kind' FROM deliveries WHERE batch = ? AND NOT retired"
        )
        return [(row[0], row[1]) for row in self._db.execute(sql, batch)]

    def standing(self, batch: int, destination: str | None) -> list[Delivery]:
        only = {"destination": destination} if destination else {}
        return self.where(batch=batch, retired=False, staged=None, **only)

    def staged(self, destination: str) -> list[Delivery]:
        return self._select("destination = ? AND staged IS NOT NULL AND NOT retired", destination)

    def given_up(self, destination: str) -> list[Delivery]:
        """The uploads that left no trace on their server, and may yet turn up there."""
        return self._select("destination = ? AND staged IS NOT NULL AND retired", destination)

    def uploads(self, batch: int, destination: str) -> list[Delivery]:
        """A batch's uploads that the server has not confirmed yet, or has refused."""
        return [one for one in self.staged(destination) if one.batch == batch and one.receipt]

    def by_remote_id(self, destination: str, document: int) -> Delivery | None:
        where = "destination = ? AND receipt ->> 'document' = ? AND NOT retired AND staged IS NULL"
        return self._first(where, destination, document)

    def untaken(self, destination: str) -> list[int]:
        return [one.id for one in self._select("destination = ? AND untaken", destination)]

    def came_from_here(self, sha256: list[str]) -> bool:
        """Whether the station has ever delivered a file with one of these checksums."""
        return self.one(sha256=sha256) is not None

    def _require_free(self, destination: str, file: str) -> None:
        if self._first("destination = ? AND file = ? AND NOT retired", destination, file):
            raise AgentError("conflict", f"An earlier delivery has the name {file}.")

    def stage(self, delivery: Delivery) -> int:
        self._require_free(delivery.destination, delivery.file)
        return self.insert(delivery).id

    def move(self, delivery: int, file: str) -> None:
        self._require_free(self.get(delivery).destination, file)
        self.update(delivery, file=file)

    def confirm(self, delivery: int, revision: str | None = None) -> None:
        self.update(delivery, staged=None, contents=replace(self.get(delivery).contents, revision=revision))

    def retire(self, delivery: int) -> None:
        """Mark a delivery as retired.

        One that was only staged is deleted, unless it is an upload that may still arrive.
        """
        record = self.get(delivery)
        if record.staged and (record.refusal or not record.receipt):
            self.delete(delivery)
        else:
            self.update(delivery, retired=True)
