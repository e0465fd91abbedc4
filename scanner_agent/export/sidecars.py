"""The files that describe a batch's delivered masters: provenance, METS, IIIF, checksums and a bag."""

import datetime
import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

import msgspec
from msgspec.structs import replace
from PIL.JpegImagePlugin import JpegImageFile

from scanner_agent.export import iiif, mets, provenance
from scanner_agent.export.destinations.base import ExportOrder
from scanner_agent.export.folder import FileError, Folder, foreign
from scanner_agent.export.formats import format_of
from scanner_agent.export.options import Target
from scanner_agent.export.report import Item
from scanner_agent.export.volume import Volume, what_lacks
from scanner_agent.wire import requests, views
from scanner_agent.wire.client import Client
from scanner_agent.wire.exports import Contents, Delivery, Plan

MANIFEST = "manifest-sha256.txt"
_DECLARATION, _INFO, _TAG_MANIFEST = "bagit.txt", "bag-info.txt", "tagmanifest-sha256.txt"
_PAYLOAD = "data/"


class Layout(NamedTuple):
    """Where a batch's files lie in a destination."""

    prefix: str
    """The start of its manifest's name."""
    bag: bool
    mets: bool
    iiif: bool
    base_url: str | None

    @classmethod
    def of(cls, prefix: str, deliveries: Sequence[Delivery], target: Target) -> "Layout":
        """A batch's layout. One that has had a bag, METS or IIIF keeps it, or those files would go stale."""
        names = {one.file for one in deliveries}

        def has(name: str) -> bool:
            return bool(names & {prefix + name, prefix + _PAYLOAD + name})

        bag = target.bag or any(name.startswith(prefix + _PAYLOAD) for name in names)
        base_url = target.base_url or next(filter(None, (one.contents.base_url for one in deliveries)), None)
        return cls(prefix, bag, target.mets or has(mets.NAME), target.iiif or has(iiif.NAME), base_url)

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
        """Prepare to write a batch's sidecars.

        `sent` is what the folder has had of it, if the caller knows that.
        """
        self._client, self._folder, self._batch, self._layout = client, folder, batch, layout
        self._sent = self._standing() if sent is None else {one.file: one for one in sent}

    def _standing(self) -> dict[str, Delivery]:
        deliveries = self._client.deliveries(self._batch.name, self._folder.id)
        return {one.file: one for one in deliveries if not format_of(one.contents.kind).by_document}

    def deliver(self, plan: Plan, order: ExportOrder, *, is_book: bool) -> Iterator[Item]:
        """Write the sidecars that are missing, or whose batch or files have changed.

        The manifest lists them and goes after them, so its line in the ledger keeps their revision.
        What makes a repository take a book is withheld while that is incomplete, unless the order includes
        what waits. Whatever is there says so.
        """
        if not self._sent:
            return
        layout, prefix, afresh = self._layout, self._layout.prefix, order.afresh
        lacks = what_lacks(plan, self._sent.values()) if is_book else None
        wanted = {
            layout.place(prefix + mets.NAME): layout.mets,
            layout.place(prefix + iiif.NAME): layout.iiif,
            prefix + _DECLARATION: layout.bag,
        }
        due = [name for name in wanted if wanted[name]]
        if lacks and not order.include_waiting:
            for name in (name for name in due if name not in self._sent):
                why = f"METS, IIIF and a valid bag wait for the whole book, but {lacks}"
                yield Item("waiting", "sidecar", self._batch.name, name, [], why)
            due = [name for name in due if name in self._sent]
        about = msgspec.json.encode([plan.revision, self._batch.book, lacks, layout, due])
        manifest, revision, items = prefix + MANIFEST, _sha256(about)[:32], list[Item]()
        is_current = self._is_current(manifest, self._manifest())
        if afresh or not is_current or self._sent[manifest].contents.revision != revision:
            try:
                items += self._put(self._descriptions(due, lacks), afresh)
            except FileError as error:
                items.append(Item("failed", "sidecar", self._batch.name, None, [], str(error)))
            items += self._put({manifest: self._manifest()}, afresh)
            failed = any(item.state == "failed" for item in items)
            if manifest in self._sent:
                self._client.confirm_delivery(self._sent[manifest].id, None if failed else revision)
        yield from items
        if prefix + _DECLARATION in due:
            yield from self._put(self._bag_tags(lacks), afresh)

    def _descriptions(self, due: Sequence[str], lacks: str | None) -> dict[str, bytes]:
        start, base = self._layout.place(self._layout.prefix), self._layout.base_url
        files = [replace(one, file=seen_from(start, one.file)) for one in self._sent.values()]
        pages = list(self._client.all_pages(requests.Pages(self._batch.name)))
        delivered = provenance.delivered_pages(files, pages)
        rows = provenance.rows(self._client, self._batch.name, delivered, pages)
        found = {
            f"{start}provenance.json": provenance.as_json(rows),
            f"{start}provenance.csv": provenance.as_spreadsheet(rows),
        }
        # The pages of an imported file may have been put in another order than the file has.
        delivered.sort(key=lambda one: (one.master.contents.number, one.page.position))
        url = base and f"{base.rstrip('/')}/{quote(start[: start.rfind('/') + 1])}"
        volume = Volume(self._batch, [one.page for one in delivered], files, lacks, url)
        if (name := start + mets.NAME) in due:
            found[name] = mets.write(volume)
        if (name := start + iiif.NAME) in due:
            sizes = {one.id: self._size(one) for one in self._sent.values() if one.contents.kind == "access"}
            found[name] = iiif.write(volume, seen_from(start, name), sizes)
        return found

    def _size(self, copy: Delivery) -> tuple[int, int]:
        """An access copy's width and height. Only its header is read."""
        try:
            with self._folder.read(copy.file) as file:
                return JpegImageFile(file).size
        except (OSError, SyntaxError):
            raise FileError(f"{copy.file} is gone or damaged; --afresh sends it again") from None

    def _payload(self) -> list[Delivery]:
        return [one for name, one in sorted(self._sent.items()) if not self._layout.is_tag(name)]

    def _manifest(self) -> bytes:
        """The list of checksums, in the form that both `sha256sum --check` and BagIt read."""
        prefix = self._layout.prefix
        return "".join(f"{one.sha256}  {seen_from(prefix, one.file)}\n" for one in self._payload()).encode()

    def _bag_tags(self, lacks: str | None) -> dict[str, bytes]:
        """A bag's tag files. They hold no time of their own, so they change only with the book."""
        payload, book = self._payload(), self._batch.book
        info = {
            "Bag-Software-Agent": "scanner-agent",
            "Bagging-Date": datetime.date.fromtimestamp(max((one.time for one in payload), default=0)),
            "External-Identifier": book.identifier or " ".join(self._batch.name.split()),
            "External-Description": lacks and f"This book is incomplete: {lacks}.",
            "DC-Title": book.title,
            "DC-Creator": book.author,
            "DC-Date": book.year,
            "DC-Language": book.language,
            "DC-Rights": book.rights,
            "Payload-Oxum": f"{sum(one.size for one in payload)}.{len(payload)}",
        }
        tags = {
            _DECLARATION: b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
            _INFO: "".join(f"{key}: {value}\n" for key, value in info.items() if value).encode(),
        }
        listed = (tags | {MANIFEST: self._manifest()}).items()
        tags[_TAG_MANIFEST] = "".join(f"{_sha256(data)}  {name}\n" for name, data in listed).encode()
        return {self._layout.prefix + name: data for name, data in tags.items()}

    def _is_current(self, name: str, data: bytes) -> bool:
        return name in self._sent and self._sent[name].sha256 == _sha256(data)

    def _put(self, files: dict[str, bytes], afresh: bool) -> Iterator[Item]:
        due = {name: data for name, data in files.items() if afresh or not self._is_current(name, data)}
        contents = Contents("sidecar", base_url=self._layout.base_url)
        for name, data in due.items():
            try:
                staged = self._folder.stage(iter([data]))
                if old := self._sent.get(name):
                    if self._folder.exists(name) and not self._folder.is_spare(old):
                        raise FileError(foreign(name))
                    self._folder.take_back(old)
                self._folder.publish(staged, self._batch.name, name, contents)
            except FileError as error:
                yield Item("failed", "sidecar", self._batch.name, None, [], str(error))
            else:
                yield Item("delivered", "sidecar", self._batch.name, name, [], sha256=staged.sha256)
        if due:
            self._sent = self._standing()


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
