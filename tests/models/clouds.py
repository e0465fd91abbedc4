"""Synthetic classes for the learners' tests."""

import numpy as np

from scanner_models.judge import Example


def clouds(count, labels=(0, 1, 2), *, seed=0, width=12, apart=7.0):
    """Unit clouds in turn, each as far as `apart` along the axis of its label."""
    chosen = np.resize(labels, count)
    return np.random.default_rng(seed).normal(size=(count, width)) + apart * np.eye(width)[chosen], chosen


def online(learner, vectors, labels):
    for vector, label in zip(vectors, labels, strict=True):
        learner.partial_fit([vector], [label])
    return learner


def examples(vectors, labels, **more):
    pairs = enumerate(zip(vectors, labels, strict=True))
    return [Example(page, int(label), {"v": vector}, **more) for page, (vector, label) in pairs]


def same_arrays(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)
