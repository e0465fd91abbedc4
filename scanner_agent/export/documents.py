"""A document's pages as a PDF."""

from collections.abc import Callable, Iterator

import numpy as np

from scanner_agent.export import pdf, pictures
from scanner_agent.export.options import Target
from scanner_agent.export.sources import Sources
from scanner_agent.features import text
from scanner_agent.features.page import OcrOptions
from scanner_agent.wire.exports import Part
from scanner_drivers.images import PageImage, page_count
from scanner_models.judge import Unavailable

_ASSUMED_DPI = 300

Remark = Callable[[str], None]


def render(sources: Sources, parts: tuple[Part, ...], target: Target, remark: Remark) -> Iterator[bytes]:
    if not target.text and _is_whole_pdf(sources, parts):
        return sources.chunks(parts[0])
    return pdf.write(_sheet(sources, part, target, remark) for part in parts)


def _is_whole_pdf(sources: Sources, parts: tuple[Part, ...]) -> bool:
    """An imported PDF that nobody altered goes on as it came, with its own text, fonts and signatures."""
    first = sources.capture(parts[0])
    if not first.path.endswith(".pdf") or any(part.rotation for part in parts):
        return False
    frames = [(one.path, one.frame) for one in map(sources.capture, parts)]
    return frames == [(first.path, frame) for frame in range(page_count(sources.file(parts[0])))]


def _sheet(sources: Sources, part: Part, target: Target, remark: Remark) -> pdf.Sheet:
    image, profile = pictures.load(sources, part)
    if image.dpi is None:
        remark(f"it has pages with no known resolution, which are sized as if at {_ASSUMED_DPI} dpi")
    height, width = (72 * side / (image.dpi or _ASSUMED_DPI) for side in image.pixels.shape[:2])
    words = _text(sources, part, image, remark) if target.text else None
    if image.mode == "lineart" and image.pixels.ndim == 2:
        bits = np.packbits(image.pixels > 127, axis=1).tobytes()
        return pdf.Sheet(width, height, image.pixels.shape, bits, bilevel=True, text=words)
    image = pictures.reduced(image, target.max_dpi)
    data = pictures.jpeg(image, target.quality)
    return pdf.Sheet(width, height, image.pixels.shape, data, profile=profile, text=words)


def _text(sources: Sources, part: Part, image: PageImage, remark: Remark) -> str | None:
    """The station reads only the pages that it must, and half a text layer would mislead a search."""
    if (stored := sources.client.text(part.page)) is not None:
        return stored
    try:
        return text.read(image, OcrOptions(sources.client.ocr_languages()))[0]
    except Unavailable as error:
        remark(f"it has pages without a text layer ({error})")
        return None
