"""Adding, changing and removing a station's protocols."""

from collections.abc import Sequence

from msgspec.structs import replace

from scanner_agent.domain import names
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.protocols import describe, find, lookup, richness
from scanner_agent.domain.records import Class
from scanner_agent.domain.types import Protocol
from scanner_agent.store import events
from scanner_agent.store.store import Store
from scanner_drivers.scanner import MODES


def put(store: Store, name: str, protocol: Protocol) -> str:
    if protocol.mode != "lineart" and protocol.depth == 1:
        raise AgentError("invalid", "Only line art has a depth of 1. Valid: 8, 16.")
    if not isinstance(protocol.area, str) and not all(protocol.area[2:]):
        raise AgentError("invalid", "An area needs a width and a height.")
    setup = store.setup
    name = lookup(setup, name) or names.tidy(name)
    store.setup = replace(setup, protocols=setup.protocols | {name: protocol})
    store.db.changed(events.ClassesChanged())
    return name


def users(store: Store, name: str, but: Class | None = None) -> list[str]:
    """What calls for a protocol, in words."""
    found = [f"class {known.name}" for known in store.classes.where(protocol=name) if known != but]
    found += [f"batch {batch.name}" for batch in store.batches.where(pinned_protocol=name)]
    found += ["the first scan"] * (name == store.setup.default_protocol)
    return found


def _pages_need(store: Store, name: str) -> bool:
    return bool(store.pages.one(refeed=name) or store.pages.one(pinned_protocol=name))


def remove(store: Store, name: str) -> None:
    setup = store.setup
    name = find(setup, name)
    if using := users(store, name) + ["pages"] * _pages_need(store, name):
        raise AgentError("conflict", f"Protocol {name} is still used by {', '.join(using)}.")
    del setup.protocols[name]
    store.setup = setup
    store.db.changed(events.ClassesChanged())


def remove_if_unused(store: Store, name: str) -> None:
    if not (users(store, name) or _pages_need(store, name)):
        remove(store, name)


def idle_warnings(store: Store, subjects: Sequence[Class]) -> list[str]:
    """A sentence for each class whose protocol will cause no rescan, since the first scan meets it."""
    setup = store.setup
    first = setup.protocols[setup.default_protocol]
    return [
        f"The first scan, at {describe(first)}, is as rich as {describe(own)} or richer. So pages of class "
        f"{one.name} stay as they are first scanned, unless their batch is opened with that class."
        for one in subjects
        if (own := setup.protocols.get(one.protocol or "")) and own != first
        if richness(first).meets(richness(own))
    ]


def richest(store: Store, candidates: Sequence[str]) -> str | None:
    """The protocol that meets all of these. If none does, one is made."""
    known = store.setup.protocols
    chosen = [known[name] for name in candidates]
    for name in candidates:
        if all(richness(known[name]).meets(richness(other)) for other in chosen):
            return name
    if not chosen:
        return None
    union = replace(
        chosen[0],
        dpi=max(protocol.dpi for protocol in chosen),
        mode=max((protocol.mode for protocol in chosen), key=MODES.index),
        depth=max(protocol.depth for protocol in chosen),
    )
    return put(store, f"{union.mode}-{union.dpi}-{union.depth}bit", union)
