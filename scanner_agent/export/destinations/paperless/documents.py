"""Changes to the documents that the station has delivered. None overwrites what a person changed there."""

from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from scanner_agent.domain import names
from scanner_agent.export.destinations.paperless.api import Api, Document, Rejected
from scanner_agent.export.folder import FileError
from scanner_agent.store.ledger import Delivery, Ledger, Receipt
from scanner_agent.wire.exports import PlannedFile

Details = dict[str, int | str | None]
"""Fields of a document, by their names in the API."""

TITLE, TYPE, SERIAL = "title", "document_type", "archive_serial_number"
_WORDS = {TITLE: "title", TYPE: "type", SERIAL: "archive serial number"}


def receipt_of(delivery: Delivery) -> Receipt:
    assert delivery.receipt, "every delivery to a server has one"
    return delivery.receipt


def checksum_there(delivery: Delivery) -> str:
    return receipt_of(delivery).checksum or delivery.sha256


def is_own(receipt: Receipt, document: Document, field: str) -> bool:
    """Whether a detail has the value that the station gave it."""
    written = receipt.details.get(field)
    return getattr(document, field) in (written, receipt.writing.get(field, written))


class Documents:
    def __init__(self, api: Api, ledger: Ledger) -> None:
        self._api, self._ledger = api, ledger

    @cached_property
    def _types(self) -> dict[str, int]:
        """The server's document types, as ids by name.

        Of names that differ only in case, the oldest counts.
        """
        return {names.key(one.name): one.id for one in reversed(self._api.types())}

    def details(self, planned: PlannedFile) -> Details:
        """The details that a document is to have.

        Its class becomes a type, which is made if there is none.
        """
        if planned.label and names.key(planned.label) not in self._types:
            self._types[names.key(planned.label)] = self._api.add_type(planned.label).id
        return {
            TITLE: planned.contents.title or f"Document {planned.document}",
            TYPE: self._types[names.key(planned.label)] if planned.label else None,
            SERIAL: planned.serial,
        }

    def find(self, delivery: Delivery) -> Document:
        if document := self._api.document(receipt_of(delivery).document or 0):
            return document
        raise FileError("it was deleted there, or is hidden from the station")

    def amend(self, delivery: Delivery, document: Document, wanted: Details) -> list[str]:
        """Write each detail that is still as the station left it. Returns a remark for each other one."""
        receipt = receipt_of(delivery)
        new = {
            field: value
            for field, value in wanted.items()
            if value != receipt.details.get(field) or field in receipt.writing
        }
        differing = [field for field in new if getattr(document, field) != new[field]]
        theirs = [field for field in differing if self._was_changed(receipt, document, field)]
        if writable := {field: new[field] for field in differing if field not in theirs}:
            # Noted first, or after a lost answer the station would take its own change for a person's.
            own = {field: getattr(document, field) for field in writable}
            receipt = replace(receipt, details=receipt.details | own, writing=receipt.writing | writable)
            self._ledger.update(delivery.id, receipt=receipt)
            self._api.change(document.id, **writable)
        written = {field: value for field, value in new.items() if field not in theirs}
        unanswered = {field: value for field, value in receipt.writing.items() if field not in new}
        delivery.receipt = replace(receipt, details=receipt.details | written, writing=unanswered)
        self._ledger.update(delivery.id, receipt=delivery.receipt)
        return [f"its {_WORDS[field]} was changed there, and is left alone" for field in theirs]

    def _was_changed(self, receipt: Receipt, document: Document, field: str) -> bool:
        """Whether a person changed a detail. A type may also be the server's own guess."""
        if field == TYPE and receipt.correction:
            return True
        if is_own(receipt, document, field):
            return False
        if field == TYPE:
            with suppress(Rejected):
                change = self._api.last_type_change(document.id)
                return change is None or change.actor is not None
        return True

    def require_own_file(self, delivery: Delivery, document: Document) -> None:
        if document.checksum != checksum_there(delivery):
            raise FileError("its file was changed there, so it is left alone")

    def trash(self, delivery: Delivery) -> None:
        """Move a document to the trash, and out of the ledger. Raises FileError if it must stay."""
        receipt = receipt_of(delivery)
        if self._api.document(receipt.document or 0) or not self._api.is_in_trash(receipt.document or 0):
            document = self.find(delivery)
            self.require_own_file(delivery, document)
            for field in (TITLE, TYPE):
                if self._was_changed(receipt, document, field):
                    raise FileError(f"its {_WORDS[field]} was changed there, so it is left alone")
            self.amend(delivery, document, {SERIAL: None})  # a number in the trash is still in use
            self._api.trash(document.id)
        self._ledger.retire(delivery.id)
