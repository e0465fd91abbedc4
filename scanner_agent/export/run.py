"""An export: a batch's files, each delivered once. The command line and the daemon both run this."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from scanner_agent.export import folder as folders
from scanner_agent.export import sidecars
from scanner_agent.export.folder import FileError, Folder, NameTaken, Staged
from scanner_agent.export.options import Target
from scanner_agent.export.report import Item, State
from scanner_agent.export.sources import Sources
from scanner_agent.wire import views
from scanner_agent.wire.client import Client
from scanner_agent.wire.errors import AgentError
from scanner_agent.wire.exports import Contents, Delivery, Parcel, Plan

_LOCK_SECONDS = 600.0
_NAME_TRIES = 1000


@dataclass(frozen=True)
class Order:
    again: bool = False
    """Also send what has changed since its delivery."""
    afresh: bool = False
    """Send everything, as if the destination had had nothing."""
    include_waiting: bool = False
    automatic: bool = False
    """Nobody asked, so only what is finished goes, and another export is not waited for."""
    beat: Callable[[], None] = field(default=lambda: None)
    """Called often. It may raise, to stop the export."""


class _Ready(NamedTuple):
    parcel: Parcel
    name: str
    staged: Staged
    remarks: list[str]


@contextmanager
def exporting(client: Client, target: Target, order: Order) -> Iterator["Export"]:
    """The folder must exist: one that is missing may be a share that is not mounted."""
    patience = 0 if order.automatic else _LOCK_SECONDS
    try:
        with (
            folders.opened(client, Path(target.path), patience, order.beat) as folder,
            tempfile.TemporaryDirectory(prefix="scanner-agent-") as scratch,
        ):
            yield Export(client, folder, Sources(client, Path(scratch), order.beat), target, order)
    except BrokenPipeError:
        raise
    except OSError as error:
        where = target.path.encode(errors="replace").decode()
        raise AgentError("storage", f"Cannot deliver to {where}: {error.strerror or error}.") from None


class Export:
    def __init__(
        self, client: Client, folder: Folder, sources: Sources, target: Target, order: Order
    ) -> None:
        self._client, self._folder, self._sources = client, folder, sources
        self._target, self._order = target, order
        self._format = target.format_for(client.status().preset)
        try:
            self._names = target.names(self._format)
        except ValueError as error:
            raise AgentError("invalid", f"Cannot export: {error}.") from None

    def run(self, name: str | None) -> Iterator[Item]:
        """A batch, or all from the oldest on."""
        batches = self._client.batches(name).batches if name else list(self._client.all_batches())
        for batch in reversed(batches):
            yield from self.deliver(batch, self.plan(batch))

    def plan(self, batch: views.Batch) -> Plan:
        self._order.beat()
        ask = partial(self._client.parcels, batch.name, self._folder.id, self._format, self._order.automatic)
        plan = ask()
        # Access copies that are there already must go on following their masters.
        access = self._target.access or any(one.contents.kind == "access" for one in plan.deliveries)
        if self._order.afresh:
            self._write_off_the_lost(plan.deliveries)
            plan = ask()
        plan.parcels = [one for one in plan.parcels if access or one.contents.kind != "access"]
        self._hold_a_renumbering_that_waits(plan.parcels)
        return plan

    def _write_off_the_lost(self, deliveries: Sequence[Delivery]) -> None:
        """Before anything can fail, so that `prune` trusts none of them and any later export sends them."""
        for delivery in deliveries:
            self._order.beat()
            if not (delivery.only_copy or self._folder.holds(delivery.file, delivery.sha256)):
                self._client.retire_deliveries([delivery.id])

    def _hold_a_renumbering_that_waits(self, parcels: Sequence[Parcel]) -> None:
        """No master takes the name of one that cannot move yet."""
        changed = [one for one in parcels if one.state == "changed" and one.contents.kind != "pdf"]
        claims = Counter(delivery for one in changed for delivery in one.replaces)
        for parcel in changed:
            if self._waits(parcel) and any(claims[delivery] > 1 for delivery in parcel.replaces):
                for other in changed:
                    other.waits, other.unsettled = other.waits or parcel.waits, True
                return

    def _waits(self, parcel: Parcel) -> bool:
        forced = (parcel.overdue or self._order.include_waiting) and parcel.contents.parts
        return bool(parcel.waits and (parcel.unsettled or not forced))

    def deliver(self, batch: views.Batch, plan: Plan, *, thorough: bool = True) -> Iterator[Item]:
        """Unless `thorough`, provenance is made again only if the manifest is out of date."""
        earlier = {one.id: one for one in plan.deliveries}
        again, together = self._order.again or self._order.afresh, []
        for parcel in plan.parcels:
            if item := self._held(batch, parcel, earlier):
                yield item
            elif parcel.contents.kind == "master" and parcel.replaces:
                together.append(parcel)
            else:
                yield from self._send(batch, [parcel], earlier)
        # Renumbered masters take one another's names, so none is removed until all are staged.
        yield from self._send(batch, together, earlier)

        claimed = {delivery for parcel in plan.parcels for delivery in parcel.replaces}
        for delivery in plan.deliveries:
            if delivery.changed and delivery.id not in claimed:
                if not again:
                    yield _item("changed", batch, delivery.contents, delivery.file, delivery.changed)
                elif self._folder.take_back(delivery):
                    yield _item("removed", batch, delivery.contents, delivery.file, delivery.changed)
        if self._format == "tiff" and (plan.parcels or plan.deliveries):
            prefix = self._names.sidecar_prefix(batch)
            yield from sidecars.deliver(
                self._client, self._folder, batch, prefix, thorough, self._order.afresh
            )

    def _held(self, batch: views.Batch, parcel: Parcel, earlier: dict[int, Delivery]) -> Item | None:
        """Why a parcel does not go now, if it does not."""
        order, contents = self._order, parcel.contents
        old = next((earlier[one] for one in parcel.replaces if one in earlier), None)
        if old and parcel.state == "delivered" and not order.afresh:
            return Item("earlier", contents.kind, batch.name, old.file, _pages(contents), sha256=old.sha256)
        if old and not (order.again or order.afresh):
            own = set(_pages(old.contents)) & set(_pages(contents))
            why = old.changed if own else f"page {contents.parts[0].page} now has its number"
            return _item("changed", batch, contents, old.file, why)
        if self._waits(parcel):
            return _item("waiting", batch, contents, None, parcel.waits)
        if parcel.pruned and parcel.state != "changed":
            return _item("pruned", batch, contents, None, "the captures were pruned")
        return None

    def _send(
        self, batch: views.Batch, parcels: Sequence[Parcel], earlier: dict[int, Delivery]
    ) -> Iterator[Item]:
        """Stage all, take back what they replace, and publish. If one cannot be staged, none goes."""
        old = {one: earlier[one] for parcel in parcels for one in parcel.replaces if one in earlier}
        ready: list[_Ready] = []
        try:
            for parcel in parcels:
                ready.append(self._stage(batch, parcel))
                self._require_free(ready[-1], old)
            for delivery in old.values():
                self._folder.take_back(earlier.pop(delivery.id))
        except FileError as error:
            for one in ready:
                self._folder.drop(one.staged)
            for parcel in parcels:
                yield _item("failed", batch, parcel.contents, None, str(error))
            return
        for one in ready:
            yield self._publish(batch, one)

    def _stage(self, batch: views.Batch, parcel: Parcel) -> _Ready:
        name, (first, *_) = self._names.name(batch, parcel), parcel.contents.parts
        remarks = [f"sent though {parcel.waits}"] if parcel.waits else []
        capture, target = self._sources.capture(first), self._target
        if parcel.contents.kind == "master":
            name, chunks = name + Path(capture.path).suffix, self._sources.chunks(first)
            if parcel.shared:
                remarks.append("it is a file of several pages, and is delivered whole")
        elif parcel.contents.kind == "access":
            from scanner_agent.export import pictures

            name += f"-{capture.frame + 1:04}.jpg" if parcel.shared else ".jpg"
            chunks = iter(
                [pictures.access_copy(pictures.load(self._sources, first), target.quality, target.max_dpi)]
            )
        else:
            from scanner_agent.export import documents

            name += ".pdf"
            chunks = documents.render(self._sources, parcel.contents.parts, target, remarks.append)
        return _Ready(parcel, name, self._folder.stage(chunks), remarks)

    def _require_free(self, ready: _Ready, old: dict[int, Delivery]) -> None:
        """A number is a master's only name, so nothing is taken back unless that will be free."""
        folder, name = self._folder, ready.name
        if ready.parcel.contents.kind == "pdf" or not folder.exists(name):
            return
        ours = next((one for one in old.values() if one.file == name), None)
        if (ours and folder.is_spare(ours)) or folder.holds(name, ready.staged.sha256):
            return
        if ours and ours.only_copy:
            raise NameTaken(f"{name} is the only copy of a pruned capture; move it away, and export again")
        raise NameTaken(folders.foreign(name))

    def _publish(self, batch: views.Batch, ready: _Ready) -> Item:
        """Mail must go out, so a PDF whose name is taken gets another."""
        contents, name = ready.parcel.contents, ready.name
        for attempt in range(2, _NAME_TRIES):
            try:
                self._folder.publish(ready.staged, batch.name, name, contents)
            except FileError as error:
                why = str(error)
                if contents.kind != "pdf" or not isinstance(error, NameTaken):
                    break
                name = f"{ready.name.removesuffix('.pdf')}-{attempt}.pdf"
            else:
                remarks = "; ".join(dict.fromkeys(ready.remarks)) or None
                pages = _pages(contents)
                return Item("delivered", contents.kind, batch.name, name, pages, remarks, ready.staged.sha256)
        self._folder.drop(ready.staged)
        return _item("failed", batch, contents, None, why)


def _pages(contents: Contents) -> list[int]:
    return [part.page for part in contents.parts]


def _item(state: State, batch: views.Batch, contents: Contents, file: str | None, why: str | None) -> Item:
    return Item(state, contents.kind, batch.name, file, _pages(contents), why)
