"""Classes that even the last stage takes for each other."""

from collections import Counter
from itertools import combinations

import numpy as np

from scanner_models.cascade.classifier import Ints
from scanner_models.judge import Suggestion

LEAST_EXAMPLES = 6
CONFUSED = 0.25
"""Of each class's pages, on average. Two names for one thing give a half."""


def merges(ids: Ints, labels: Ints, guesses: Ints) -> list[Suggestion]:
    """`guesses` were made without the labels."""
    sizes = Counter(labels.tolist())
    taken = Counter(zip(labels.tolist(), guesses.tolist(), strict=True))
    found = []
    for one, other in combinations(sorted(label for label in sizes if sizes[label] >= LEAST_EXAMPLES), 2):
        if (taken[one, other] / sizes[one] + taken[other, one] / sizes[other]) / 2 >= CONFUSED:
            mistaken = ((labels == one) & (guesses == other)) | ((labels == other) & (guesses == one))
            found.append(Suggestion("merge", (one, other), (tuple(np.sort(ids[mistaken]).tolist()),)))
    return found
