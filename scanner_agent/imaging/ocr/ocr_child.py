"""The program that runs Tesseract, which can neither be interrupted nor trusted not to crash.

It runs as a script, so that it starts without loading NumPy or OpenCV.
"""

import functools
from typing import Any

from scanner_drivers.supervised import Parent


@functools.lru_cache(2)
def _engine(tessdata: str, languages: str) -> Any:
    import tesserocr

    return tesserocr.PyTessBaseAPI(path=tessdata, lang=languages)


def _load(tessdata: str, languages: str, width: int, dpi: int, data: bytes) -> Any:
    engine = _engine(tessdata, languages)
    engine.SetImageBytes(data, width, len(data) // width, 1, width)
    engine.SetSourceResolution(dpi)
    return engine


class Tesseract:
    """Each method takes a picture as grey pixels in `data`."""

    def hocr(
        self, tessdata: str, languages: str, width: int, dpi: int, layout: str, only: str, data: bytes
    ) -> tuple[str, list[Any]]:
        """The words as hOCR, and the boxes of those that have no space before them, which hOCR does not say.

        tesserocr's own iterator would spell Arabic and Hebrew backwards.
        """
        from tesserocr import PSM, RIL, iterate_level

        engine = _load(tessdata, languages, width, dpi, data)
        engine.SetPageSegMode(getattr(PSM, layout))
        # Trying each doubtful line again as white on black would slow the very pages that are slowest.
        engine.SetVariable("tessedit_do_invert", "0")
        engine.SetVariable("tessedit_char_whitelist", only)
        markup: str = engine.GetHOCRText(0)
        words = iterate_level(found, RIL.WORD) if (found := engine.GetIterator()) else ()
        written = (word for word in words if not word.Empty(RIL.WORD))
        unspaced = [word.BoundingBox(RIL.WORD) for word in written if not word.BlanksBeforeWord()]
        engine.Clear()
        return markup, unspaced

    def script(self, tessdata: str, languages: str, width: int, dpi: int, data: bytes) -> Any:
        """What Tesseract's orientation and script detection finds, or None. `languages` must be `osd`."""
        engine = _load(tessdata, languages, width, dpi, data)
        found = engine.DetectOrientationScript()
        engine.Clear()
        return found


if __name__ == "__main__":
    Parent().serve(Tesseract())
