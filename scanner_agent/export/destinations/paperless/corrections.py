"""Types that people correct in paperless-ngx, which come back as validations in their names."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from scanner_agent.domain import names
from scanner_agent.domain.errors import AgentError
from scanner_agent.editing import classes
from scanner_agent.export.destinations.paperless.api import Api, Document, Rejected
from scanner_agent.export.destinations.paperless.documents import TYPE, is_own, receipt_of
from scanner_agent.export.options import Target
from scanner_agent.learning import validations
from scanner_agent.store import state_keys
from scanner_agent.store.ledger import Delivery, Ledger
from scanner_agent.store.store import Store
from scanner_agent.wire.requests import Label

_OVERLAP = timedelta(minutes=2)
"""How far before the last look the next one starts.

A change may show some time after the moment that it is dated to.
"""
_LONGEST_NAME = 100


def class_name(type_name: str) -> str:
    return names.tidy(type_name[:_LONGEST_NAME])


def fetch(api: Api, store: Store, target: Target, heartbeat: Callable[[], None]) -> None:
    """Learn the types that people corrected since the last call.

    Changes are dated by the server's own clock.
    """
    ledger, marks = Ledger(store), store.get_state(state_keys.ARCHIVE_MARKS) or {}
    newest = next(api.documents(ordering="-modified", page_size=1), None)
    first = ledger.oldest(1, destination=target.id)
    if not (newest and newest.modified and first):
        return
    since = marks.get(target.id) or datetime.fromtimestamp(first[0].time, UTC) - timedelta(days=1)
    for document in api.documents(modified__gt=(since - _OVERLAP).isoformat(), ordering="id"):
        heartbeat()
        delivery = ledger.by_remote_id(target.id, document.id)
        if delivery and document.document_type:
            _fetch_one(api, store, delivery, document)
    if newest.modified != since:
        store.set_state(state_keys.ARCHIVE_MARKS, marks | {target.id: newest.modified})


def _fetch_one(api: Api, store: Store, delivery: Delivery, document: Document) -> None:
    """Learn a document's type if a person gave it.

    The station's own type and the server's guess do not count.
    """
    receipt = receipt_of(delivery)
    is_known = document.document_type == receipt.correction
    if is_known or (not receipt.correction and is_own(receipt, document, TYPE)):
        return
    change = None
    with suppress(Rejected):  # without the history, nobody can be named for it
        change = api.last_type_change(document.id)
    type_name = next((one.name for one in api.types() if one.id == document.document_type), None)
    if not (change and change.actor and type_name):
        return
    with store.transaction():
        try:
            label = _validate(store, delivery, change.actor.username, class_name(type_name))
            if label is None:
                return
        except AgentError as error:
            store.notify(f"The type that {change.actor.username} gave to a document is not learnt. {error}")
            label = delivery.contents.label
        corrected = replace(receipt, correction=document.document_type)
        Ledger(store).update(delivery.id, receipt=corrected, contents=replace(delivery.contents, label=label))


def _validate(store: Store, delivery: Delivery, person: str, name: str) -> int | None:
    """Validate a delivered document as this class, and return the class's id.

    None if it has that class already, or if its first page no longer leads a document.
    """
    page = store.pages.get(delivery.contents.parts[0].page)
    found = classes.lookup(store, "content", name)
    has_it = (
        found
        and page.derived.label
        and (classes.current(store, found.id).id == classes.current(store, page.derived.label).id)
    )
    if has_it or page.derived.lead != page.id:
        return None
    with store.transaction():
        return validations.validate(store, person[:_LONGEST_NAME], [Label(page.id, name)])[0].id
