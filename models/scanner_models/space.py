"""The metric that all classes share, learnt from their examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scanner_models.solver import Floats, squared_distances

SHRINKAGE = 0.3


@dataclass(frozen=True)
class Space:
    """Two views of a vector: one to tell the classes apart, and one to tell how usual it is."""

    origin: Floats
    to_scoring: Floats
    """Projects so that the kernel is exp(-squared distance)."""
    to_novelty: Floats
    """Projects so that an example's nearest neighbour in its class is typically at 1."""

    def scoring(self, vectors: Floats) -> Floats:
        return (vectors - self.origin) @ self.to_scoring

    def novelty(self, vectors: Floats) -> Floats:
        return (vectors - self.origin) @ self.to_novelty


def learn_space(classes: Sequence[Floats]) -> Space:
    everything = np.vstack(classes)
    origin, span = everything.mean(axis=0), np.ptp(everything, axis=0)
    span[span < 1e-9] = 1
    scaled = [(vectors - origin) / span for vectors in classes]
    means = np.array([vectors.mean(axis=0) for vectors in scaled])
    residuals = np.vstack([vectors - mean for vectors, mean in zip(scaled, means, strict=True)])
    values, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    whiten = axes / np.sqrt((1 - SHRINKAGE) * values + SHRINKAGE * max(values.mean(), 1e-6))
    between = np.linalg.svd((means - means.mean(axis=0)) @ whiten, full_matrices=False)[2]
    project = whiten @ between[: max(1, len(classes) - 1)].T
    project /= max(np.sqrt((np.vstack(scaled) @ project).var(axis=0).sum()), 1e-6)
    gaps = [np.sort(squared_distances(v, v), axis=1)[:, 1] for v in scaled if len(v) > 1]
    usual = max(np.sqrt(np.median(np.concatenate(gaps))), 1e-3) if gaps else 1e-3
    return Space(origin, 2 * project / span[:, None], np.diag(1 / span / usual))
