"""What repeats down the page: lines of writing, ruling and staves."""

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.features.content.ink import Ink, Named, grades, strips

_SPACINGS = np.geomspace(3, 24, 96)
"""The distances between a stave's lines that are tried, in pixels."""


def lines(ink: Ink) -> Named:
    """How clear and how regular the lines of writing are. Type keeps its pitch and its baseline."""
    profile = strips(ink.levels[1], 32)
    profile = profile - cv2.blur(profile, (1, 51))
    echo = _autocorrelation(profile)
    trough = max(1, int(np.argmax(echo[:100] < 0)))
    pitch = trough + int(np.argmax(echo[trough:100]))
    slope = np.diff(profile, axis=0)
    return {
        "echo": [echo[times * pitch - 1 : times * pitch + 2].max() for times in (1, 2, 4)],
        "gap": echo[: pitch + 1].min(),
        "level": [np.sum(part[:, 1:] * part[:, :-1]) / (np.sum(part**2) + 1) for part in (profile, slope)],
    }


def staves(ink: Ink) -> Named:
    """Thin level lines at even distances. A stave ends after four or five, and ruled paper goes on."""
    level = cv2.erode(ink.levels[0], np.ones((1, 19), np.uint8))
    thin = cv2.morphologyEx(level, cv2.MORPH_TOPHAT, np.ones((6, 1), np.uint8))
    # Clipped, so that a faint stave counts as much as a black one.
    profile = strips(cv2.threshold(thin, 40, 0, cv2.THRESH_TRUNC)[1], 32)
    echo = _autocorrelation(profile - cv2.blur(profile, (1, 9)))

    def at(*multiples: float) -> NDArray[np.float64]:
        return np.asarray(np.interp(np.outer(multiples, _SPACINGS), np.arange(len(echo)), echo))

    # Of five lines, four have a next one, three a second next and two a third.
    group = (at(1, 2, 3) * [[1], [4 / 3], [2]]).min(axis=0)
    # The echo of the next line must also beat those between lines, and those of lines further off.
    rivals = at(1 / 2, 2 / 3, 3 / 2, 3, 4, *np.arange(4.7, 6.3, 0.05)).max(axis=0, initial=0)
    stave = np.minimum(group, at(1)[0] - rivals).max()
    ruling = at(*range(1, 9)).min(axis=0).max(initial=0)
    return {"found": grades(stave - max(0.0, ruling - 0.15), 0.06, 0.18, 24), "ruling": ruling}


def _autocorrelation(profiles: NDArray[np.floating]) -> NDArray[np.float64]:
    """The autocorrelation down the page, pooled over the columns and damped where they hold only noise."""
    spectrum = np.fft.rfft(profiles, 1280, axis=0)
    echo: NDArray[np.float64] = np.fft.irfft((spectrum.real**2 + spectrum.imag**2).sum(axis=1, dtype=float))
    return echo / float(echo[0] + 0.3 * profiles.size)
