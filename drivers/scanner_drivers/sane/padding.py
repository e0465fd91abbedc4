"""Finding where a fed sheet ends, in a frame that is as large as the feeder's window.

Beyond the sheet lies *padding*: one colour with which the back end fills up, or the scanner's own backing.
The frame's last rows show what it looks like. Whatever differs from it is a *mark*, and is never removed.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_drivers.sane.window import LEGAL_LENGTH, LETTER_WIDTH, MM_PER_INCH, TOLERANCE
from scanner_drivers.scanner import Frame

# All lengths are in millimetres.
USUAL_LENGTHS = (297.0, LEGAL_LENGTH, 420.0, 431.8)
"""The lengths of A4, Legal, A3 and Ledger. Letter is left out: on white paper nothing tells it from A4."""
SMALLEST_SHEET = 40.0
"""No feeder takes a narrower or shorter sheet, so a smaller mark is print or a streak."""
MARGIN = 25.0
"""The blank paper that is taken to follow the last mark."""
TINTED_SHARE = 0.8
"""How much of a sheet differs from the padding if the paper itself shows. Print covers far less."""

_SAMPLE = 10.0
"""The length at the end of a frame that shows its padding."""
_CELL = 0.5
"""A backing is compared in squares of this size, which evens out its noise."""
_FAINTEST = 4.0
"""The grey levels, of 255, by which a mark differs from a backing that has little noise."""
_UNEVEN = 40.0
"""The grey levels by which a backing may vary across the window, streaks apart."""


class _Marks(NamedTuple):
    end: int
    """The row after the last mark."""
    right: int
    """The column after the last mark, or the frame's width on a backing."""
    are_a_sheet: bool
    """The paper itself differs from the padding, so they end where the sheet does."""


def without_padding(frame: Frame, guess_length: bool) -> Frame:
    """Crop a frame to its sheet, with a note or a warning if that may have been longer than the window.

    Where the paper looks like the padding, its end cannot be seen. With `guess_length`, the frame then ends
    at the first usual length that holds all its marks.
    """
    window, pixels, scale = frame.settings.area, frame.pixels, frame.settings.dpi / MM_PER_INCH
    if window is None or len(pixels) < (window.height - TOLERANCE) * scale:
        return frame  # the scanner has found the end
    sample = pixels[-max(1, round(_SAMPLE * scale)) :]
    is_filled = (sample == sample[0, 0]).all()
    marks = _marks_on_fill(pixels, scale) if is_filled else _marks_on_backing(pixels, scale)
    if marks.are_a_sheet:
        return replace(frame, pixels=np.ascontiguousarray(pixels[: marks.end, : marks.right]))
    end = marks.end / scale
    # In a window that a usual sheet can fill, last rows that are not pure white may be its paper.
    if guess_length and ((sample == _white(pixels)).all() or window.height > LEGAL_LENGTH + TOLERANCE):
        length = next((usual for usual in USUAL_LENGTHS if end <= usual + TOLERANCE), end + MARGIN)
        if window.height > length + TOLERANCE:
            frame = replace(frame, pixels=pixels[: max(marks.end, round(length * scale))].copy())
    return _with_doubt(frame, window.height, end)


def _with_doubt(frame: Frame, window: float, last_mark: float) -> Frame:
    """Add a warning or a note to a frame in which the sheet's end was not seen, if it may be cut."""
    fits = [usual for usual in USUAL_LENGTHS if usual <= window + TOLERANCE]
    if fits and last_mark > max(fits[-1] + TOLERANCE, window - MARGIN):
        warning = f"The sheet runs to the end of the scan at {window:.0f} mm, and may be longer."
        return replace(frame, too_long=True, warnings=(*frame.warnings, warning))
    if window < LEGAL_LENGTH - TOLERANCE or last_mark > window - 2 * MARGIN:
        note = f"The scan ends at {window:.0f} mm. If the sheet is longer, the rest is missing."
        return replace(frame, notes=(*frame.notes, note))
    return frame


def without_sides(frame: Frame) -> Frame:
    """Crop a wide feeder's frame to the central width of Letter, if no mark lies outside that."""
    pixels, scale = frame.pixels, frame.settings.dpi / MM_PER_INCH
    side = round((pixels.shape[1] - LETTER_WIDTH * scale) / 2)
    if side < TOLERANCE * scale:
        return frame
    for strip in (pixels[:, :side], pixels[:, -side:]):
        cells = _cells(strip, scale)
        if _differing(cells, cells).any():
            return frame
    return replace(frame, pixels=np.ascontiguousarray(pixels[:, side:-side]))


def _marks_on_fill(pixels: NDArray[Any], scale: float) -> _Marks:
    lines = pixels.reshape(len(pixels), -1)
    channels = lines.shape[1] // pixels.shape[1]
    marked = lines != lines[-1]
    rows, columns = np.flatnonzero(marked.any(axis=1)), np.flatnonzero(marked.any(axis=0))
    if not rows.size:
        return _Marks(0, 0, False)
    box = marked[: rows[-1] + 1, columns[0] : columns[-1] + 1]
    size = min(len(box), box.shape[1] / channels) / scale
    return _Marks(len(box), int(columns[-1]) // channels + 1, _is_sheet(box[::16], rows[0] / scale, size))


def _marks_on_backing(pixels: NDArray[Any], scale: float) -> _Marks:
    cells = _cells(pixels, scale)
    marked = _differing(cells, cells[-round(_SAMPLE / _CELL) :])
    rows, columns = np.flatnonzero(marked.any(axis=1)), np.flatnonzero(marked.any(axis=0))
    if not rows.size:
        return _Marks(0, 0, False)
    box = marked[: rows[-1] + 1, columns[0] : columns[-1] + 1]
    cell = len(pixels) / len(cells) / scale
    end = round((len(box) * cell + TOLERANCE) * scale)
    is_sheet = end < len(pixels) and _is_sheet(box, rows[0] * cell, min(box.shape) * cell)
    return _Marks(min(end, len(pixels)), pixels.shape[1], is_sheet)


def _is_sheet(box: NDArray[np.bool_], top: float, size: float) -> bool:
    return bool(top <= TOLERANCE and size >= SMALLEST_SHEET and box.mean() >= TINTED_SHARE)


def _cells(pixels: NDArray[Any], scale: float) -> NDArray[Any]:
    """The mean of each small square, by row, column and channel, from 0 to 255."""
    step = max(1.0, _CELL * scale)
    size = max(1, round(pixels.shape[1] / step)), max(1, round(len(pixels) / step))
    levels = pixels.astype(np.uint8) * 255 if pixels.dtype == np.bool_ else pixels
    cells = cv2.resize(levels, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.atleast_3d(cells * (255 / _white(levels)))


def _differing(cells: NDArray[Any], sample: NDArray[Any]) -> NDArray[Any]:
    """The cells that stand out from their column of the sample. All do, if the sample is no backing."""
    backing = np.median(sample, axis=0)
    dark, light = np.quantile(backing, (0.02, 0.98), axis=0)
    noise = float(np.median(np.abs(sample - backing)))
    if (light - dark).max() > _UNEVEN or noise > _FAINTEST:
        return np.ones(cells.shape[:2], np.bool_)
    # Ten median deviations are nearly seven standard ones, which noise does not reach.
    return np.asarray((np.abs(cells - backing) > max(_FAINTEST, 10 * (noise + 0.25))).any(axis=2))


def _white(pixels: NDArray[Any]) -> int:
    return 1 if pixels.dtype == np.bool_ else int(np.iinfo(pixels.dtype).max)
