"""Delivering documents to paperless-ngx, and correcting them there."""

import os
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from scanner_agent.domain.errors import AgentError
from scanner_agent.export.destinations.base import Destination, ExportOrder, ReadyFile
from scanner_agent.export.destinations.paperless import corrections
from scanner_agent.export.destinations.paperless.api import Api, Rejected, Unreachable, connect
from scanner_agent.export.destinations.paperless.documents import (
    SERIAL,
    TITLE,
    TYPE,
    Documents,
    checksum_there,
    receipt_of,
)
from scanner_agent.export.destinations.paperless.uploads import Uploads
from scanner_agent.export.folder import FileError, Staged
from scanner_agent.export.naming import scan_time
from scanner_agent.export.options import Target
from scanner_agent.export.report import Item, State
from scanner_agent.store import ledger
from scanner_agent.store.files import checksum
from scanner_agent.store.ledger import Ledger, Receipt
from scanner_agent.store.store import Store
from scanner_agent.wire.backups import Finding
from scanner_agent.wire.client import Client
from scanner_agent.wire.exports import Delivery, Plan, PlannedFile
from scanner_agent.wire.views import Batch

_ABOUT_THE_FILE = (400, 413, 415)
"""The statuses that refuse one document. Any other would refuse them all."""
_POLL_SECONDS = 0.25
_WAIT_SECONDS = 120.0
"""How long an export that somebody asked for waits for the server to finish one more document."""


class PaperlessDestination(Destination):
    """Delivers to a paperless-ngx server. Only the daemon has the token, so only the daemon opens this."""

    takes_corrections = True

    def __init__(self, api: Api, client: Client, target: Target, order: ExportOrder, scratch: Path) -> None:
        assert order.store is not None
        self._api, self._target, self._order, self._scratch = api, target, order, scratch
        self._operator, self._store, self._ledger = client.operator, order.store, Ledger(order.store)
        self._documents, self._uploads = Documents(api, self._ledger), Uploads(api, order.store, target)
        self._configured = {one.id for one in client.destinations()}
        self._sent: dict[int, ReadyFile] = {}

    @classmethod
    @contextmanager
    def opened(cls, client: Client, target: Target, order: ExportOrder, scratch: Path) -> Iterator[Self]:
        with connect(target) as api:
            destination = cls(api, client, target, order, scratch)
            destination._await([one.id for one in destination._uploads.unsettled()])
            yield destination

    def adopt(self, batch: Batch, plan: Plan) -> bool:
        """Take over the documents that came here under another `url`, or through the consume folder."""
        here, has_adopted = self._target.id, False
        unsent = (one for one in plan.parcels if one.state == "new" and not (one.pruned or one.upload))
        pages = {page for one in unsent for page in one.contents.pages}
        for record in self._ledger.where(batch=batch.id, retired=False)[::-1] if pages else ():
            is_rival = record.contents.kind == "pdf" and not pages.isdisjoint(record.contents.pages)
            if not is_rival or self._ledger.one(destination=here, file=record.file, retired=False):
                continue
            self._order.heartbeat()
            if receipt := self._receipt_here(record):
                adopted = replace(record, destination=here, receipt=receipt, untaken=False)
                if record.destination in self._configured:
                    self._ledger.insert(replace(adopted, id=0))
                else:
                    self._ledger.save(adopted)
                has_adopted = True
        return has_adopted

    def _receipt_here(self, record: ledger.Delivery) -> Receipt | None:
        """How another destination's delivery stands on this server. None if it never came here."""
        receipt, file = record.receipt, Path(record.file)
        if record.staged:  # an upload that nobody else follows up any more
            return None if record.destination in self._configured else receipt
        if receipt is None:
            copy = self._uploads.earlier_copy(file.name, record.sha256)
            receipt = Receipt(document=copy.id, details={TITLE: file.stem}) if copy else None
        elif not self._uploads.task_of(record):
            document = self._api.document(receipt.document or 0)
            if not (document and any(one.checksum == checksum_there(record) for one in document.versions)):
                return None
        is_claimed = receipt and self._ledger.by_remote_id(self._target.id, receipt.document or 0)
        return None if is_claimed else receipt

    def begin(self, batch: Batch, plan: Plan) -> None:
        """See that the server answers, before any time is spent on making files for it."""
        if any(one.state != "delivered" and not (one.waits or one.upload) for one in plan.parcels):
            next(self._api.documents(page_size=1), None)

    def stage(self, chunks: Iterator[bytes]) -> Staged:
        path = self._scratch / os.urandom(16).hex()
        with path.open("wb") as file:
            file.writelines(chunks)
        return Staged(path.name, checksum(path), path.stat().st_size)

    def drop(self, staged: Staged) -> None:
        (self._scratch / staged.token).unlink(missing_ok=True)

    def holds(self, delivery: Delivery) -> bool:
        return self._api.document(delivery.remote_id or 0) is not None

    @contextmanager
    def _noting_refusal(self, delivery: Delivery) -> Iterator[ledger.Delivery]:
        """Gives the ledger's record of a delivery, and keeps there why it cannot be corrected."""
        try:
            yield self._ledger.get(delivery.id)
        except (FileError, Rejected) as error:
            if isinstance(error, Rejected) and error.status not in (*_ABOUT_THE_FILE, 403):
                raise
            why = error.words if isinstance(error, Rejected) else str(error)
            self._ledger.update(delivery.id, refusal=why)
            raise FileError(why) from None
        self._ledger.update(delivery.id, refusal=None)

    def withdraw(self, delivery: Delivery) -> bool:
        with self._noting_refusal(delivery) as record:
            if delivery.only_copy:
                raise FileError("it is the only copy of a pruned capture, so it is left alone")
            self._documents.trash(record)
        return True

    def correct(
        self, batch: Batch, planned: PlannedFile, old: Sequence[Delivery], needs_file: bool
    ) -> Item | None:
        """Correct a document's details on the server.

        The first of `old` lives on as it; the others were joined to it.
        """
        documents, contents = self._documents, planned.contents
        with self._noting_refusal(old[0]) as record:
            document, wanted = documents.find(record), documents.details(planned)
            if needs_file:
                documents.require_own_file(record, document)
            for joined in self._ledger.where(id=[one.id for one in old[1:]]):
                if wanted[SERIAL] and receipt_of(joined).details.get(SERIAL) == wanted[SERIAL]:
                    documents.amend(joined, documents.find(joined), {SERIAL: None})
            if not planned.label or contents.label == record.contents.label:
                del wanted[TYPE]  # a class that was only renamed changes nothing
            remarks = "; ".join(documents.amend(record, document, wanted)) or None
        label = contents.label or record.contents.label
        self._ledger.update(record.id, contents=replace(record.contents, label=label, title=contents.title))
        if not needs_file:
            state: State = "delivered" if planned.state == "changed" else "earlier"
            return Item.of(state, batch, contents, record.file, remarks, record.sha256)
        if remarks:
            self._store.notify(f"Document {planned.document}: {remarks}.")
        return None

    def send(self, batch: Batch, files: Sequence[ReadyFile], old: Sequence[Delivery]) -> Iterator[Item]:
        """Start the uploads. `finish` tells how they went."""
        for ready in files:
            try:
                self._sent[self._upload(batch, ready, old)] = ready
            finally:
                self.drop(ready.staged)
        yield from ()

    def _upload(self, batch: Batch, ready: ReadyFile, old: Sequence[Delivery]) -> int:
        planned, staged = ready.planned, ready.staged
        stem = f"{scan_time(planned):%Y-%m-%d}_{planned.document:08}"
        record = ledger.Delivery(
            operator=self._operator,
            batch=batch.id,
            destination=self._target.id,
            file=f"{stem}_{staged.token[:8]}.pdf",
            sha256=staged.sha256,
            size=staged.size,
            contents=ready.contents,
            staged=staged.token,
        )
        fields = {}
        if old:
            earlier = receipt_of(self._ledger.get(old[0].id))
            receipt = replace(
                earlier, task=None, missing_since=None, checksum=None, replaces=[one.id for one in old]
            )
        elif copy := self._uploads.earlier_copy(stem, staged.sha256):
            # It went since the backup that the ledger was restored from, or came late.
            record.staged, record.receipt = None, Receipt(document=copy.id)
            self._ledger.stage(record)
            self._documents.amend(record, copy, self._documents.details(planned))
            return record.id
        else:
            details = self._documents.details(planned)
            if "{" in str(details[TITLE]):  # an upload's title is a template, so this one is set afterwards
                details[TITLE] = f"Document {planned.document}"
            receipt = Receipt(details=details)
            fields = {field: value for field, value in details.items() if value is not None}
        record.receipt = receipt
        self._ledger.stage(record)
        try:
            task = self._api.upload(self._scratch / staged.token, record.file, fields, receipt.document)
        except (Rejected, Unreachable) as error:
            if not (isinstance(error, Rejected) and error.status in _ABOUT_THE_FILE):
                self._ledger.delete(record.id)
                raise
            self._ledger.update(record.id, refusal=error.words)
        else:
            self._ledger.update(record.id, receipt=replace(receipt, task=task))
        return record.id

    def _await(self, deliveries: list[int]) -> None:
        """Wait while the server gets on with these uploads. An automatic export leaves it to `follow_up`."""
        deadline, before = 0.0, None
        while not self._order.automatic:
            waiting = [one for one in self._uploads.unsettled() if one.id in deliveries]
            if len(waiting) != before:
                deadline, before = time.monotonic() + _WAIT_SECONDS, len(waiting)
            elif waiting:
                time.sleep(_POLL_SECONDS)
            if not waiting or time.monotonic() > deadline:
                return
            self._order.heartbeat()
            self._uploads.settle(waiting[0])

    def finish(self, batch: Batch, plan: Plan) -> Iterator[Item]:
        sent, self._sent = self._sent, {}
        self._await(list(sent))
        for delivery, ready in sent.items():
            record, remarks = self._ledger.one(id=delivery), "; ".join(ready.remarks) or None
            if record and record.refusal:
                yield Item.of("failed", batch, ready.contents, None, f"it was refused: {record.refusal}")
            elif record and not record.staged:
                yield Item.of("delivered", batch, ready.contents, record.file, remarks, record.sha256)
            else:
                yield Item.of("waiting", batch, ready.contents, None, "the server has not confirmed it yet")
                if remarks:
                    self._store.notify(f"Document {ready.planned.document}: {remarks}.")

    @classmethod
    def follow_up(cls, store: Store, target: Target, heartbeat: Callable[[], None]) -> bool:
        with connect(target) as api:
            uploads = Uploads(api, store, target)
            # In any order, so that one on which the server fails does not hold up all that follow it.
            for delivery in random.sample(unsettled := uploads.unsettled(), len(unsettled)):
                heartbeat()
                uploads.settle(delivery)
            for delivery in Ledger(store).given_up(target.id):
                heartbeat()
                uploads.remove_if_late(delivery)
            corrections.fetch(api, store, target, heartbeat)
            return any(one.time > time.time() - _WAIT_SECONDS for one in uploads.unsettled())

    @classmethod
    def diagnose(cls, name: str, target: Target) -> Finding:
        try:
            with connect(target) as api:
                next(api.tasks(page_size=1), None)
                api.types()
                if shared := next(api.documents(page_size=1, owner__isnull=True), None):
                    api.last_type_change(shared.id)
        except AgentError as error:
            return Finding(
                False, f"The destination {name} fails. {error}", "Mail waits until that is mended."
            )
        return Finding(True, f"The destination {name} answers, and takes the token.")
