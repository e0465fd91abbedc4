"""Which way is up. A page is turned only on strong evidence, and before anything else is judged of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.findings import Answer, Findings
from scanner_agent.features import orientation
from scanner_agent.features.page import PageFeatures, add_turns
from scanner_agent.imaging.geometry import Points
from scanner_agent.imaging.ocr import engine
from scanner_agent.imaging.ocr.page import USUAL_INCHES
from scanner_models.judge import Evidence, Unavailable

_STRONG, _STRONG_ALONE = 0.15, 0.28
"""The lead that a turn needs over each of the others: more where only the station's own lessons speak for it.
On the upright pages that these were tuned on, no turn led by more than 0.06 and 0.2."""
_OTHER_SCRIPT = 0.6
"""The lead over Latin with which another script forbids a turn. It lies halfway between the most that a
Latin page of the tuning set had, and the least of a typeset letter in another script."""
_MAYBE_OTHER_SCRIPT, _SCRIPT_DPI = 0.5, 200
"""The lead that another turn needs, if the script were not Latin, for Tesseract to be asked. Few Latin pages
have so much, and drawn Hebrew ones had at least 0.75."""
_PLAINLY_UPRIGHT = 0.3, 0.2
"""With this lead in the first or the second glimpse, the rest of the page is not read."""
_SMALLEST = 200
"""In pixels. A smaller image is an icon or a sample, and not a page."""
_LONGEST, _LARGEST_INCHES = 3, 24
"""A digest shows the print of a page that is up to so many times as long as wide, and up to A2."""
_SHARPNESS = 10.0
"""From a lead to log odds, so that a lesson is learnt once its page has a lead of about 0.5."""
_CAUTION = 1.0
"""The penalty on what is learnt, which keeps one book from overturning the drawn pages."""
_SAY_OF_A_TURN = 0.2
"""How much of the drawn pages' lead each turn against it may overcome. One page that the operator turned by
mistake, or laid as it is bound, would otherwise turn many."""


def check(page: PageFeatures, found: Findings, known: InspectionContext) -> None:
    if not (known.may_turn and found.has_content and found.blank == Answer.NO):
        return
    if max(page.image.pixels.shape[:2]) < _SMALLEST:
        return
    part = _legible_part(page)
    for glimpse, plain in zip(orientation.glimpses(part.digest.gray), _PLAINLY_UPRIGHT, strict=True):
        if min(_lead(glimpse[:, 0], 0), _lead(_scores(glimpse, known.upright), 0)) > plain:
            return
    signs = signs_of(part)
    scores = _scores(signs, known.upright)
    best = int(scores.argmax())
    drawn_lead = _lead(signs[:, 0], best)
    if not best or _lead(scores, best) <= (_STRONG if drawn_lead > _STRONG else _STRONG_ALONE):
        return
    # A turn against the drawn pages' clear vote rests on the operator's own, which may be of any script.
    if drawn_lead < -_STRONG or not _other_script_objects(part, best):
        page.turn(add_turns(0, 90 * best))


def _other_script_objects(page: PageFeatures, turns: int) -> bool:
    """Whether the page looks more like another script in another turn than like Latin in this one.

    Bold Hebrew, or Hebrew with many figures, looks much like both. Tesseract settles such pages.
    """
    latin, other = orientation.script_votes(page.digest.gray)
    rival = int(other.argmax())
    if rival != turns and other[rival] > latin[turns] + _OTHER_SCRIPT:
        return True
    if other[rival] < other[turns] + _MAYBE_OTHER_SCRIPT:
        return False
    gray = np.rot90(page.pyramid.cut(page.sheet, _SCRIPT_DPI * USUAL_INCHES), -rival)
    with suppress(Unavailable):
        upright = engine.detect_script(gray, _SCRIPT_DPI, page.ocr)
        return upright is not None and upright[0] != "Japanese"  # which is what it takes handwriting for
    return True  # a page that is left as it lies does less harm than one that is turned wrongly


def _legible_part(page: PageFeatures) -> PageFeatures:
    """The page, or its middle if it is so long or so large that its digest is too small to read."""
    image, size = page.image, np.array(page.image.pixels.shape[:2])
    most = int(min(_LONGEST * size.min(), _LARGEST_INCHES * (page.digest.dpi or np.inf)))
    if size.max() <= most:
        return page
    side = most // 2
    top, left = np.maximum(size - side, 0) // 2
    return PageFeatures(lambda: replace(image, pixels=image.pixels[top : top + side, left : left + side]))


def signs_of(page: Evidence) -> orientation.Signs:
    return np.asarray(page["orientation"], np.float32).reshape(4, -1)


def learn(
    turned: Sequence[orientation.Signs], validated: Sequence[orientation.Signs]
) -> NDArray[np.float64] | None:
    """Weights that correct the drawn pages' vote, by logistic regression on pages that lie upright.

    The operator `turned` some upright, and only `validated` the others. A class can be given to a page that
    lies sideways, so these count only if the vote has nothing strong against them.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    pages = [*turned, *(signs for signs in validated if _lead(signs[:, 0], 0) > -_STRONG)]
    if not pages:
        return None
    stacked = _SHARPNESS * np.array(pages, np.float64)
    say = _SAY_OF_A_TURN * max(sum(_lead(signs[:, 0], 0) < 0 for signs in turned), 1)
    stacked[:, :, 0] = np.minimum(stacked[:, :, 0], stacked[:, :1, 0] + _SHARPNESS * say)
    votes, features = stacked[:, :, 0], stacked[:, :, 1:] - stacked[:, :, 1:].mean(axis=1, keepdims=True)

    def loss(weights: Points) -> tuple[float, Points]:
        odds = log_softmax(votes + features @ weights, axis=1)
        slope = np.tensordot(np.exp(odds) - (1, 0, 0, 0), features, 2)
        return _CAUTION * weights @ weights / 2 - odds[:, 0].sum(), slope + _CAUTION * weights

    return np.asarray(minimize(loss, np.zeros(features.shape[2]), jac=True, method="L-BFGS-B").x)


def _scores(signs: orientation.Signs, weights: Points | None) -> Points:
    votes, features = signs[:, 0].astype(np.float64), signs[:, 1:]
    return votes if weights is None else votes + features @ weights


def _lead(scores: NDArray[np.floating], turns: int) -> float:
    return float(scores[turns] - np.delete(scores, turns).max())
