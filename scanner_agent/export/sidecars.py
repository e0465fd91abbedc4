"""The files that describe a batch's delivered masters: provenance, METS, the manifest, and a bag's tags."""

import datetime
import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from scanner_agent.export import mets, provenance
from scanner_agent.export.folder import FileError, Folder, foreign
from scanner_agent.export.formats import format_of
from scanner_agent.export.report import Item
from scanner_agent.wire import requests, views
from scanner_agent.wire.client import Client
from scanner_agent.wire.exports import Contents, Delivery

MANIFEST, METS = "manifest-sha256.txt", "mets.xml"
_DECLARATION, _INFO, _TAG_MANIFEST = "bagit.txt", "bag-info.txt", "tagmanifest-sha256.txt"
_PAYLOAD = "data/"


class Layout(NamedTuple):
    """Where a batch's files lie in a destination."""

    prefix: str
    """The start of its manifest's name."""
    bag: bool
    mets: bool

    @classmethod
    def of(cls, prefix: str, deliveries: Sequence[Delivery], *, bag: bool, mets: bool) -> "Layout":
        """A batch's layout. Once it is a bag or has a METS file it stays so, or those would go stale."""
        names = {one.file for one in deliveries}
        bag = bag or any(name.startswith(prefix + _PAYLOAD) for name in names)
        return cls(prefix, bag, mets or bool(names & {prefix + METS, prefix + _PAYLOAD + METS}))

    def place(self, name: str) -> str:
        """Where a file belongs: in a bag under `data/`, and otherwise as it is named."""
        return self.prefix + _PAYLOAD + name.removeprefix(self.prefix) if self.bag else name

    def is_tag(self, name: str) -> bool:
        return name.removeprefix(self.prefix) in (MANIFEST, _DECLARATION, _INFO, _TAG_MANIFEST)

    def strays(self, deliveries: Sequence[Delivery]) -> list[Delivery]:
        """The files that were delivered before the batch became a bag."""
        outside = [one for one in deliveries if not one.file.startswith(self.prefix + _PAYLOAD)]
        return [one for one in outside if self.bag and not self.is_tag(one.file)]


def seen_from(sidecar: str, file: str) -> str:
    """A file's path from a sidecar's folder. It lies outside only if the template was changed."""
    folder = sidecar[: sidecar.rfind("/") + 1]
    return file.removeprefix(folder) if file.startswith(folder) else "../" * folder.count("/") + file


class Sidecars:
    def __init__(
        self, client: Client, folder: Folder, batch: views.Batch, layout: Layout, sent: list[Delivery] | None
    ) -> None:
        """`sent` is what the folder has had of the batch, if the caller knows that."""
        self._client, self._folder, self._batch, self._layout = client, folder, batch, layout
        self._sent = self._standing() if sent is None else {one.file: one for one in sent}

    def _standing(self) -> dict[str, Delivery]:
        deliveries = self._client.deliveries(self._batch.name, self._folder.id)
        return {one.file: one for one in deliveries if not format_of(one.contents.kind).by_document}

    def deliver(self, revision: str, *, afresh: bool) -> Iterator[Item]:
        """Write the sidecars that are missing, or whose batch or files have changed.

        The manifest lists them and goes after them, so its line in the ledger keeps their `revision`.
        """
        if not self._sent:
            return
        layout, prefix = self._layout, self._layout.prefix
        manifest, items = prefix + MANIFEST, list[Item]()
        lacks_mets = layout.mets and layout.place(prefix + METS) not in self._sent
        is_current = self._is_current(manifest, self._manifest())
        if afresh or lacks_mets or not is_current or self._sent[manifest].contents.revision != revision:
            items += self._put(self._descriptions(), afresh)
            items += self._put({manifest: self._manifest()}, afresh)
            failed = any(item.state == "failed" for item in items)
            if manifest in self._sent:
                self._client.confirm_delivery(self._sent[manifest].id, None if failed else revision)
        yield from items
        if layout.bag:
            yield from self._put(self._bag_tags(), afresh)

    def _descriptions(self) -> dict[str, bytes]:
        start = self._layout.place(self._layout.prefix)
        files = [replace(one, file=seen_from(start, one.file)) for one in self._sent.values()]
        pages = list(self._client.all_pages(requests.Pages(self._batch.name)))
        leaves = provenance.leaves(files, pages)
        rows = provenance.rows(self._client, self._batch.name, leaves, pages)
        return {
            f"{start}provenance.json": provenance.as_json(rows),
            f"{start}provenance.csv": provenance.as_spreadsheet(rows),
        } | ({start + METS: mets.write(self._batch, leaves, files)} if self._layout.mets else {})

    def _payload(self) -> list[Delivery]:
        return [one for name, one in sorted(self._sent.items()) if not self._layout.is_tag(name)]

    def _manifest(self) -> bytes:
        """The list of checksums, in the form that both `sha256sum --check` and BagIt read."""
        prefix = self._layout.prefix
        return "".join(f"{one.sha256}  {seen_from(prefix, one.file)}\n" for one in self._payload()).encode()

    def _bag_tags(self) -> dict[str, bytes]:
        """A bag's tag files. They come from the ledger alone, so they change only with the payload."""
        payload = self._payload()
        info = {
            "Bag-Software-Agent": "scanner-agent",
            "Bagging-Date": datetime.date.fromtimestamp(max((one.time for one in payload), default=0)),
            "External-Identifier": " ".join(self._batch.name.split()),
            "Payload-Oxum": f"{sum(one.size for one in payload)}.{len(payload)}",
        }
        tags = {
            _DECLARATION: b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
            _INFO: "".join(f"{key}: {value}\n" for key, value in info.items()).encode(),
        }
        listed = (tags | {MANIFEST: self._manifest()}).items()
        tags[_TAG_MANIFEST] = "".join(f"{_sha256(data)}  {name}\n" for name, data in listed).encode()
        return {self._layout.prefix + name: data for name, data in tags.items()}

    def _is_current(self, name: str, data: bytes) -> bool:
        return name in self._sent and self._sent[name].sha256 == _sha256(data)

    def _put(self, files: dict[str, bytes], afresh: bool) -> Iterator[Item]:
        due = {name: data for name, data in files.items() if afresh or not self._is_current(name, data)}
        for name, data in due.items():
            try:
                staged = self._folder.stage(iter([data]))
                if old := self._sent.get(name):
                    if self._folder.exists(name) and not self._folder.is_spare(old):
                        raise FileError(foreign(name))
                    self._folder.take_back(old)
                self._folder.publish(staged, self._batch.name, name, Contents("sidecar"))
            except FileError as error:
                yield Item("failed", "sidecar", self._batch.name, None, [], str(error))
            else:
                yield Item("delivered", "sidecar", self._batch.name, name, [], sha256=staged.sha256)
        if due:
            self._sent = self._standing()


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
