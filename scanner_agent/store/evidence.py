"""Stored pages as the features and models see them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from scanner_agent.domain.page import Capture, Page
from scanner_agent.domain.reading import Reading
from scanner_agent.domain.records import Setup
from scanner_agent.features.page import EncoderOptions, PageFeatures, version
from scanner_agent.imaging.ocr.engine import OcrOptions
from scanner_agent.imaging.reduced_page import ReducedPage
from scanner_agent.store.extracts import REDUCED_PAGE, TEXT, THUMBNAIL
from scanner_agent.store.store import Store
from scanner_drivers.files import ImageError, PageImage, isolated, read_frame
from scanner_models.judge import Unavailable, Value

ENCODER = "encoder"


def ocr_options(setup: Setup) -> OcrOptions:
    return OcrOptions(setup.ocr_languages, setup.ocr_seconds)


def languages(store: Store, page: Page) -> tuple[str, ...]:
    """The OCR languages of a page: its batch's, or else the station's."""
    return (store.batches.get(page.batch).languages if page.batch else None) or store.setup.ocr_languages


def encoder_options(setup: Setup) -> EncoderOptions:
    return EncoderOptions(setup.encoder, setup.encoder_sha256)


def features_of(read_image: Callable[[], PageImage], setup: Setup, **known: Any) -> PageFeatures:
    """A page's features, read with the station's OCR and encoder."""
    known.setdefault("ocr", ocr_options(setup))
    return PageFeatures(read_image, encoder=encoder_options(setup), **known)


def basis(store: Store, page: Page) -> Capture:
    """The capture that a page's verdicts and features come from. Raises Unavailable if it has none."""
    if page.observed.basis is None:
        raise Unavailable(f"{store.page_name(page)} was taught from a file, which is not kept.")
    return store.captures.get(page.observed.basis)


def master(store: Store, page: Page) -> Capture:
    """The capture that is delivered for a page."""
    assert page.derived.master is not None
    return store.captures.get(page.derived.master)


def other_halves(store: Store, capture: Capture) -> list[Capture]:
    """The records that other pages have of the same picture, if that was parted as an opening."""
    records = store.captures.where(path=capture.path, frame=capture.frame) if capture.half else []
    return [one for one in records if one.half and one.page != capture.page]


def read_capture(store: Store, capture: Capture) -> PageImage:
    """Decode a capture, unturned, with the resolution on record.

    For a camera's file that is the declared one.
    """
    if capture.pruned:
        raise Unavailable(f"The captures of {store.page_name(store.pages.get(capture.page))} were pruned.")
    # Only a scanner's captures were written here. Any other file may be one that crashes its decoder.
    read = read_frame if capture.job else isolated.read_frame
    try:
        image = read(store.folder / capture.path, capture.frame)
    except ImageError as error:
        raise Unavailable(f"{capture.path} cannot be read: {error}") from None
    return replace(image, dpi=capture.dpi)


def capture_features(store: Store, capture: Capture) -> PageFeatures:
    outline = store.pages.get(capture.page).given_outline(capture)
    return PageFeatures(partial(read_capture, store, capture), rotation=capture.rotation, outline=outline)


def reading_of(
    store: Store, capture: Capture, options: OcrOptions, features: PageFeatures | None = None
) -> Reading:
    """A capture's words, read and stored now unless they are current. `features` may hold its pixels."""
    features = features or capture_features(store, capture)
    with store.readings.lock(capture.id):
        reading = store.readings.current(capture.id, features.rotation, options.languages)
        if reading is None:
            reading = features.run_ocr(options)
            with store.transaction():  # it may have been cropped or parted meanwhile
                now = store.captures.one(id=capture.id)
                if now and store.pages.get(now.page).given_outline(now) == features.given_outline:
                    store.readings.keep(capture.id, reading)
    return reading


def stored_text(store: Store, page: Page) -> str | None:
    """The text of a page's master, or of the file that an example was taught from. None if it is unread."""
    if page.derived.master:
        return store.readings.text(master(store, page))
    data = store.extracts.get(page.id, TEXT)
    return None if data is None else data.decode()


def _version(store: Store, group: str) -> str:
    """The version under which a feature group is stored.

    Text has none and is kept whatever changes, since it may outlive the captures that it was read from.
    """
    if group == ENCODER:
        return f"{version(group)} {store.setup.encoder_sha256}"
    return "" if group == TEXT else version(group)


def _stored(store: Store, page: int, group: str) -> Value | None:
    if group == TEXT:
        return stored_text(store, store.pages.get(page))
    data = store.extracts.get(page, group, _version(store, group))
    return None if data is None else np.frombuffer(data, np.float32)


def page_features(store: Store, page: Page) -> PageFeatures:
    """The features of a page's basis, starting from those that are stored."""

    def read_reduced() -> ReducedPage | None:
        data = store.extracts.get(page.id, REDUCED_PAGE)
        return ReducedPage.from_bytes(data) if data else None

    def read_words(features: PageFeatures) -> Reading:
        capture = master(store, page) if page.derived.master else basis(store, page)
        return reading_of(
            store, capture, features.ocr, features if capture.id == page.observed.basis else None
        )

    groups = {TEXT, *store.extracts.names(page.id)} - {REDUCED_PAGE, THUMBNAIL}
    known = {group: value for group in groups if (value := _stored(store, page.id, group)) is not None}
    return features_of(
        lambda: read_capture(store, basis(store, page)),
        store.setup,
        rotation=basis(store, page).rotation if page.observed.basis else 0,
        outline=page.given_outline(basis(store, page)) if page.observed.basis else None,
        known=known,
        read_reduced=read_reduced,
        read_words=read_words,
        ocr=OcrOptions(languages(store, page), store.setup.ocr_seconds),
    )


def keep(store: Store, page: Page, features: PageFeatures, reduced: bytes | None = None) -> None:
    """Store the groups that were computed, and what they cost, unless the page has changed meanwhile."""
    with store.transaction():
        if store.pages.get(page.id).observed.revision != page.observed.revision:
            return
        if reduced:
            store.extracts.keep(page.id, REDUCED_PAGE, reduced)
        for group, seconds in features.seconds.items():
            value = features.values[group]
            data = value.encode() if isinstance(value, str) else value.astype(np.float32).tobytes()
            if not (group == TEXT and page.observed.basis):  # a capture's text is in its reading
                store.extracts.keep(page.id, group, data, _version(store, group))
            store.tallies.add("seconds", group, seconds)
            store.tallies.add("computed", group, 1)
        features.seconds.clear()


def ensure_reduced_page(store: Store, page: Page) -> bytes:
    """A page's reduced picture, which is made and stored if there is none yet. Raises Unavailable."""
    if not (reduced := store.extracts.get(page.id, REDUCED_PAGE)):
        features = page_features(store, page)
        reduced = features.digest.to_bytes()
        keep(store, page, features, reduced)
    return reduced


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
