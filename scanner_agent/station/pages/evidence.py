"""Stored pages as the features and models see them."""

from dataclasses import replace
from functools import partial

import numpy as np

from scanner_agent.features.digest import Digest
from scanner_agent.features.page import OcrOptions, PageFeatures, version
from scanner_agent.store.records import Capture, Page, Setup
from scanner_agent.store.store import Store
from scanner_drivers.images import ImageError, PageImage, read_page
from scanner_models.judge import Unavailable, Value

TEXT = "text"
DIGEST = "digest"
THUMBNAIL = "thumbnail.jpg"


def ocr_options(setup: Setup) -> OcrOptions:
    return OcrOptions(setup.ocr_languages, setup.ocr_seconds)


def read_capture(store: Store, capture: Capture, rotation: int = 0) -> PageImage:
    """Upright, and with the resolution on record, which for a camera's file is the declared one."""
    if capture.pruned:
        raise Unavailable(f"The captures of page {capture.page} were pruned.")
    try:
        image = read_page(store.folder / capture.path, capture.frame)
    except ImageError as error:
        raise Unavailable(f"{capture.path} cannot be read: {error}") from None
    return replace(
        image, pixels=np.ascontiguousarray(np.rot90(image.pixels, -rotation // 90)), dpi=capture.dpi
    )


def capture_features(store: Store, capture: Capture, rotation: int = 0) -> PageFeatures:
    return PageFeatures(partial(read_capture, store, capture, rotation))


def _version(group: str) -> str:
    """Text is kept whatever changes: it may outlive the captures that it was read from."""
    return "" if group == TEXT else version(group)


def _stored(store: Store, page: int, group: str) -> Value | None:
    data = store.extract(page, group, _version(group))
    if data is None:
        return None
    return data.decode() if group == TEXT else np.frombuffer(data, np.float32)


def page_features(store: Store, page: Page) -> PageFeatures:
    """The features of a page's basis, starting from those that are stored."""

    def read_image() -> PageImage:
        if page.basis is None:
            raise Unavailable(f"Page {page.id} was taught from a file that the station does not keep.")
        return read_capture(store, store.captures.get(page.basis), page.rotation)

    def read_digest() -> Digest | None:
        data = store.extract(page.id, DIGEST)
        return Digest.from_bytes(data) if data else None

    sql = "SELECT name FROM extracts WHERE page = ? AND name NOT IN (?, ?)"
    groups = store.db.column(sql, page.id, DIGEST, THUMBNAIL)
    known = {group: value for group in groups if (value := _stored(store, page.id, group)) is not None}
    return PageFeatures(read_image, known=known, read_digest=read_digest, ocr=ocr_options(store.setup))


def keep(store: Store, page: Page, features: PageFeatures, digest: bytes | None = None) -> None:
    """Store the groups that were computed, and what they cost, unless the page has changed meanwhile."""
    with store.transaction():
        if store.pages.get(page.id).revision != page.revision:
            return
        if digest:
            store.keep_extract(page.id, DIGEST, digest)
        for group, seconds in features.seconds.items():
            value = features.values[group]
            data = value.encode() if isinstance(value, str) else value.astype(np.float32).tobytes()
            store.keep_extract(page.id, group, data, _version(group))
            store.tallies.add("seconds", group, seconds)
            store.tallies.add("computed", group, 1)
        features.seconds.clear()


def outdate(store: Store, page: Page) -> None:
    """Drop what was taken from a page's basis, because that has changed or turned."""
    if page.basis and not store.captures.get(page.basis).pruned:
        store.db.execute("DELETE FROM extracts WHERE page = ? AND name != ?", page.id, THUMBNAIL)
        page.revision += 1


class Stored:
    """The Evidence of a stored page. It holds no pixels, so there can be thousands."""

    def __init__(self, store: Store, page: int) -> None:
        self._store, self.id = store, page

    def __getitem__(self, group: str) -> Value:
        value = _stored(self._store, self.id, group)
        if value is None:
            page = self._store.pages.get(self.id)
            features = page_features(self._store, page)
            value = features[group]
            keep(self._store, page, features)
        return value

    def has(self, group: str) -> bool:
        try:
            self[group]
        except Unavailable:
            return False
        return True
