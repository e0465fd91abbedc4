"""Pages as small pictures for people."""

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Page
from scanner_agent.imaging.geometry import Pyramid, Rectangle
from scanner_agent.store.evidence import basis, read_capture
from scanner_agent.store.extracts import THUMBNAIL
from scanner_agent.store.store import Store
from scanner_agent.wire import requests
from scanner_models.judge import Unavailable

Pixels = NDArray[np.uint8]

THUMBNAIL_SIDE = 320


def _fitted(pixels: Pixels, side: int) -> Pixels:
    height, width = pixels.shape[:2]
    scale = min(1.0, side / max(height, width))
    size = np.maximum(1, np.rint([width * scale, height * scale])).astype(int)
    if scale < 0.25:  # averaging every pixel of a large page is slow, and three samples a side look the same
        pixels = np.asarray(cv2.resize(pixels, (size * 3).tolist(), interpolation=cv2.INTER_LINEAR), np.uint8)
    return np.asarray(cv2.resize(pixels, size.tolist(), interpolation=cv2.INTER_AREA), np.uint8)


def _encoded(pixels: Pixels, suffix: str = ".jpg") -> bytes:
    quality = [cv2.IMWRITE_JPEG_QUALITY, 85] if suffix == ".jpg" else []
    return cv2.imencode(suffix, pixels[..., ::-1] if pixels.ndim == 3 else pixels, quality)[1].tobytes()


def make_thumbnail(upright: Pyramid, rotation: int = 0, half: Rectangle | None = None) -> bytes:
    """A JPEG thumbnail of a capture, or of its `half`.

    It is unturned, so that it outlasts any later rotation.
    """
    if half:
        return _encoded(np.rot90(upright.cut(half, THUMBNAIL_SIDE, color=True), rotation // 90))
    large = [level for level in upright.levels if max(level.shape[:2]) >= THUMBNAIL_SIDE] or upright.levels
    return _encoded(np.rot90(_fitted(large[-1], THUMBNAIL_SIDE), rotation // 90))


def thumbnail(store: Store, page: Page) -> bytes:
    """A page's upright thumbnail. The stored one is of the first scan, so a rescanned page is drawn anew."""
    data = store.extracts.get(page.id, THUMBNAIL)
    is_outdated = (page.observed.retried or page.manual.master) and not page.observed.half
    if data is None or (is_outdated and store.captures.one(id=page.derived.master, pruned=False)):
        return picture(store, requests.Picture(page.id, size=THUMBNAIL_SIDE))
    rotation = basis(store, page).rotation if page.observed.basis else 0
    if not rotation:
        return data
    pixels = np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB), np.uint8)
    return _encoded(np.rot90(pixels, -rotation // 90))


def picture(store: Store, request: requests.Picture) -> bytes:
    page = store.pages.get(request.page)
    capture = store.captures.one(id=request.capture or page.derived.master, page=page.id)
    if capture is None or capture.pruned:
        if request.capture is None and store.extracts.get(page.id, THUMBNAIL):
            return thumbnail(store, page)
        raise AgentError("not-found", f"{store.page_name(page)} has no such capture, or it was pruned.")
    try:
        pixels = np.rot90(read_capture(store, capture).pixels, -capture.rotation // 90)
    except Unavailable as error:
        raise AgentError("failed", str(error)) from None
    if request.centre is None:
        return _encoded(_fitted(pixels, request.size))
    top, left = (
        max(0, min(round(share * extent - request.size / 2), extent - request.size))
        for share, extent in zip(reversed(request.centre), pixels.shape, strict=False)
    )
    return _encoded(pixels[top : top + request.size, left : left + request.size], ".png")
