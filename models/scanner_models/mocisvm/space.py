"""The space that all classes share, learnt from their examples.

It joins two views. The plain one is each feature divided by its range, and tells how usual a vector is. The
discriminant one has the few directions that part the classes best. Alone, the first is swayed by whatever
differs from book to book, and the second is blind to all that it was not taught.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scanner_models.mocisvm.solver import Floats

_PLAIN_VARIANCE = 3.0
_DISCRIMINANT_VARIANCE = 2.0
"""The examples' total variance in each view. These set the kernel's width and each view's say."""
USUAL_GAP = 2 * _PLAIN_VARIANCE
"""The mean squared distance between two examples in the plain view."""
_SHRINKAGE = 0.5
"""The pooled covariance within classes is trusted for this much less than all: examples are few."""
_FURTHEST = 3.0
"""The limit on a feature, in ranges from the mean.

One that has hardly varied so far must not outvote the others.
"""


@dataclass(frozen=True)
class Space:
    """Places vectors so that the kernel between two is exp(-squared distance)."""

    origin: Floats
    span: Floats
    stretch: Floats
    directions: Floats

    def plain(self, vectors: Floats) -> Floats:
        return np.clip((vectors - self.origin) / self.span, -_FURTHEST, _FURTHEST) * self.stretch

    def holds(self, vectors: Floats) -> bool:
        """Whether no feature is so far out of its range that it is clipped."""
        return bool((np.abs(vectors - self.origin) <= _FURTHEST * self.span).all())

    def place(self, vectors: Floats) -> Floats:
        """The plain view, followed by the discriminant one."""
        plain = self.plain(vectors)
        return np.hstack([plain, plain @ self.directions])


def learn_space(classes: Sequence[Floats]) -> Space:
    """Fit the shared space to each class's vectors."""
    vectors = np.vstack(classes)
    origin, span = vectors.mean(axis=0), np.ptp(vectors, axis=0)
    # A feature that is constant, but for rounding, still counts if it ever changes.
    constant = span <= 1e-7 * np.abs(origin) + 1e-100
    span[constant] = 1.0 if constant.all() else np.median(span[~constant])
    stretch = np.array(_stretch((vectors - origin) / span, _PLAIN_VARIANCE))
    plain = [(members - origin) / span * stretch for members in classes]
    directions = _discriminants(plain)
    directions *= _stretch(np.vstack(plain) @ directions, _DISCRIMINANT_VARIANCE)
    return Space(origin, span, stretch, directions)


def _stretch(points: Floats, variance: float) -> float:
    present = points.var(axis=0).sum()
    return float(np.sqrt(variance / present)) if present > 1e-12 else 1.0


def _discriminants(classes: list[Floats]) -> Floats:
    """The span of the class means, once the scatter within classes is whitened."""
    means = np.array([members.mean(axis=0) for members in classes])
    residuals = np.vstack([members - mean for members, mean in zip(classes, means, strict=True)])
    means -= means.mean(axis=0)
    count, width = residuals.shape
    ridge = _SHRINKAGE / (1 - _SHRINKAGE) * max(float(np.sum(residuals**2)) / width, 1e-9)
    if count < width:  # The same solution through the smaller matrix.
        inner = np.linalg.solve(residuals @ residuals.T + ridge * np.eye(count), residuals @ means.T)
        solved = (means.T - residuals.T @ inner) / ridge
    else:
        solved = np.linalg.solve(residuals.T @ residuals + ridge * np.eye(width), means.T)
    strengths, axes = np.linalg.eigh(means @ solved)
    real = strengths > max(1e-9 * strengths[-1], 1e-12)
    directions: Floats = solved @ axes[:, real] / np.sqrt(strengths[real])
    return directions
