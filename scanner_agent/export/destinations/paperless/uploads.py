"""Following each upload to its end, so that a document arrives once through time-outs and restarts.

An upload is staged in the ledger before it starts, under a file name that no other has. The server answers
with a task, and the delivery is confirmed when that has succeeded. If the answer is lost, the task is found
by the file's name. Only an upload of which the server shows no trace for a while is made again. A proxy
may still pass the first one on, so that is looked for all the next day, and removed if it turns up.
"""

import time
from contextlib import suppress

from msgspec.structs import replace

from scanner_agent.export.destinations.paperless.api import Api, Document, Rejected, Task, TaskResult
from scanner_agent.export.destinations.paperless.documents import TITLE, Documents, checksum_there, receipt_of
from scanner_agent.export.folder import FileError
from scanner_agent.export.options import Target
from scanner_agent.store.ledger import Delivery, Ledger
from scanner_agent.store.store import Store

_LATE_SECONDS = 24 * 3600.0


class Uploads:
    def __init__(self, api: Api, store: Store, target: Target) -> None:
        self._api, self._store, self._target, self._ledger = api, store, target, Ledger(store)
        self._documents = Documents(api, self._ledger)

    def unsettled(self) -> list[Delivery]:
        return [one for one in self._ledger.staged(self._target.id) if not one.refusal]

    def settle(self, delivery: Delivery) -> None:
        """Ask once how an upload stands, and confirm it, note its refusal or give it up."""
        task = self.task_of(delivery)
        if task is None:
            self._settle_without_task(delivery)
            return
        result = task.result_data or TaskResult()
        if task.status == "success" and result.document_id:
            # The task of a new version names that version, and not the document.
            number = receipt_of(delivery).document or result.document_id
            document = self._api.document(number)
            kept = document.checksum_of(result.document_id) if document else None
            # An upload that was never answered may have broken off, and the server takes half a PDF too.
            if kept not in (None, delivery.sha256) and not receipt_of(delivery).task:
                self._ledger.retire(delivery.id)
            else:
                delivery.receipt = replace(receipt_of(delivery), checksum=kept)
                self._confirm(delivery, number, document, task.owner)
        elif task.status in ("success", "failure", "revoked"):
            duplicate = result.duplicate_of and f"it is a duplicate of document {result.duplicate_of} there"
            words = result.error_message or result.reason or duplicate or f"its task ended as {task.status}"
            self._ledger.update(
                delivery.id, refusal=self._api.plain(words.removeprefix(f"{delivery.file}: "))
            )

    def task_of(self, delivery: Delivery) -> Task | None:
        if known := receipt_of(delivery).task:
            return next((one for one in self._api.tasks(task_id=known) if one.task_id == known), None)
        named = self._api.tasks(name=delivery.file)
        return next((one for one in named if one.input_data.get("filename") == delivery.file), None)

    def _settle_without_task(self, delivery: Delivery) -> None:
        """Settle an upload of which the server shows no task.

        The task may have been deleted, the upload may have broken off, or the server may still be receiving
        it.
        """
        receipt = receipt_of(delivery)
        if receipt.document:
            document = self._api.document(receipt.document)
            found = document if document and document.checksum == delivery.sha256 else None
        else:
            found = self.earlier_copy(delivery.file, delivery.sha256)
        if found:
            self._confirm(delivery, found.id, found, None if receipt.document else found.owner)
        elif receipt.missing_since is None:
            self._ledger.update(delivery.id, receipt=replace(receipt, missing_since=time.time()))
        elif time.time() > receipt.missing_since + self._target.timeout_seconds:
            self._ledger.retire(delivery.id)

    def remove_if_late(self, delivery: Delivery) -> None:
        """Undo an upload that was given up and has arrived, late or in part. Another goes in its place."""
        task, receipt = self.task_of(delivery), receipt_of(delivery)
        if made := task and task.result_data and task.result_data.document_id:
            try:
                self._remove(delivery, made)
            except (FileError, Rejected) as error:
                number = receipt.document or made
                self._store.notify(f"An upload came late, so look at document {number} there: {error}")
        if made or time.time() > (receipt.missing_since or delivery.time) + _LATE_SECONDS:
            self._ledger.delete(delivery.id)

    def _remove(self, late: Delivery, made: int) -> None:
        number = receipt_of(late).document or made
        document, standing = self._api.document(number), self._ledger.by_remote_id(self._target.id, number)
        kept = document and document.checksum_of(made)
        if not kept or (standing and (number == made or kept == checksum_there(standing))):
            return  # it is gone, or it is the very file that counts as delivered
        if number != made:
            self._api.delete_version(number, made)
            return
        late.receipt = replace(receipt_of(late), document=number, checksum=kept)
        self._documents.trash(late)
        for other in self._ledger.uploads(late.batch, late.destination):
            if other.refusal and set(other.contents.pages) & set(late.contents.pages):
                self._ledger.retire(other.id)  # the late one may have had its serial number

    def earlier_copy(self, name: str, sha256: str) -> Document | None:
        """The document that was made from these bytes, under a name that starts with `name`."""
        for document in self._api.documents(checksum__iexact=sha256):
            is_same = any(one.checksum == sha256 for one in document.versions)
            if is_same and (document.original_file_name or "").startswith(name):
                return document
        return None

    def _confirm(
        self, delivery: Delivery, number: int, document: Document | None, account: int | None
    ) -> None:
        """Finish an upload that arrived: set its owner and title, trash what it replaces, and confirm it in
        the ledger.

        `document` is None if a workflow there has hidden it from `account`, which uploaded it.
        """
        receipt = receipt_of(delivery)
        if document and not receipt.document:
            try:
                if account and document.owner == account:
                    self._api.change(number, owner=None)  # or colleagues could not see it
                if title := delivery.contents.title:
                    self._documents.amend(delivery, document, {TITLE: title})
            except Rejected as error:
                if error.status != 400:
                    raise
                self._store.notify(f"Document {number} there may lack its title, or be hidden. {error}")
        for other in self._ledger.where(id=receipt.replaces[1:], retired=False):
            with suppress(FileError, Rejected):  # it stays in the outbox, as outdated
                self._documents.trash(other)
        with self._store.transaction():
            for earlier in receipt.replaces[:1]:
                self._ledger.retire(earlier)
            done = replace(receipt_of(delivery), document=number)
            self._ledger.update(delivery.id, staged=None, receipt=done)
