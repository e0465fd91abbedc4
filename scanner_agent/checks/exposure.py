"""Whether a capture is too dark or washed out. All levels are out of 255."""

from collections.abc import Sequence

import numpy as np

from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.findings import Findings, Tones
from scanner_agent.domain.states import Flag
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.geometry import quantile, to_rgb

_DIMMEST_HIGHLIGHT = 135
"""Wrapping paper is brighter in its red, as is old paper under a desk lamp, or some part of a photograph."""
_WHITE, _PALEST_INK = 236, 175
"""Ink this pale on paper this white is washed out. Pencil is darker, or lies on paper that has a tone."""
_CLIPPED, _PALEST_CLIPPED_INK = 253, 162
"""Paper that is as white as a scan can be is itself a sign of too much light, so less paleness will do."""
_LEAST_CONTRAST = 0.15
"""As a share of the paper's tone. Less is hard to read on any paper."""
_NO_INK = 0.02
"""With less contrast than this, the crops have missed the ink and tell nothing."""
_LEAST_PAGES, _ALIKE = 3, 0.06
"""So many pages before it set a standard, if their paper's tones differ by no more than this share."""
_DARKER, _PALER, _WHITER = 0.72, 0.6, 12
"""Against that standard: the share of the light or of the contrast that is too little, and the rise in the
paper's tone that tells too much light from a paler ink."""


def check(page: PageFeatures, found: Findings, known: InspectionContext) -> None:
    if not found.has_content:
        return
    found.tones = tones = _measure(page)
    usual = _usual(known.tones_before)
    if tones.highlight < _DIMMEST_HIGHLIGHT or (usual and _is_darker(tones, usual)):
        found.flags[Flag.TOO_DARK] = page.digest.box
    elif tones.contrast > _NO_INK and (_is_washed_out(tones) or (usual and _is_paler(tones, usual))):
        found.flags[Flag.WASHED_OUT] = page.digest.box


def _measure(page: PageFeatures) -> Tones:
    small = page.pyramid.levels[-1]
    left, top, right, bottom = (np.reshape(page.digest.box, (2, 2)) * small.shape[1::-1]).astype(int).flat
    sheet = to_rgb(np.ascontiguousarray(small[top : bottom + 1 : 3, left : right + 1 : 3]))
    red, green, blue = (np.ascontiguousarray(sheet[:, :, channel]) for channel in range(3))
    return Tones(
        paper=(quantile(red, 0.75), quantile(green, 0.75), quantile(blue, 0.75)),
        highlight=quantile(np.maximum(np.maximum(red, green), blue), 0.995),
        # The crops are not reduced, so thin strokes keep their darkness there.
        ink=quantile(page.digest.crops.reshape(-1, page.digest.crops.shape[2])[::2], 0.005),
    )


def _is_washed_out(tones: Tones) -> bool:
    return (
        (tones.gray >= _WHITE and tones.ink >= _PALEST_INK)
        or (tones.gray >= _CLIPPED and tones.ink >= _PALEST_CLIPPED_INK)
        or (tones.ink >= _PALEST_INK and tones.contrast < _LEAST_CONTRAST)
    )


def _usual(before: Sequence[Tones]) -> Tones | None:
    """The tones of a typical one of the pages before, if they are all of one paper."""
    if (
        len(before) < _LEAST_PAGES
        or np.ptp([one.paper for one in before], axis=0).max() > _ALIKE * before[0].gray
    ):
        return None
    return sorted(before, key=lambda one: one.ink)[len(before) // 2]


def _is_darker(tones: Tones, usual: Tones) -> bool:
    """Too little light dims every colour alike. A sheet of another paper has another hue."""
    shares = np.divide(tones.paper, np.maximum(usual.paper, 1))
    return bool(tones.highlight < _DARKER * usual.highlight and np.ptp(shares) < _ALIKE)


def _is_paler(tones: Tones, usual: Tones) -> bool:
    return tones.contrast < _PALER * usual.contrast and tones.gray > usual.gray + _WHITER
