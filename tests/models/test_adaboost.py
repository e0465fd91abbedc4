import numpy as np
import pytest
from scipy import sparse

from scanner_models.cascade.adaboost import boost


def by_the_book(table, classes, rounds):
    """Schapire and Singer's algorithm, one stump at a time, on columns of a few whole numbers."""
    signs = np.where(classes[:, None] == np.unique(classes), 1, -1)
    weights, total = np.full(signs.shape, 1 / signs.size), np.zeros(signs.shape)

    def sums(side):
        return (weights * (signs > 0))[side].sum(axis=0), (weights * (signs < 0))[side].sum(axis=0)

    sides = [column > value for column in table.T for value in np.unique(column)]
    for _ in range(rounds):
        best = min(
            sides, key=lambda side: sum(np.sqrt(np.prod(sums(s), axis=0)).sum() for s in (side, ~side))
        )
        votes = np.zeros(signs.shape)
        for side in (best, ~best):
            positive, negative = sums(side)
            votes[side] = np.log((positive + 1 / signs.size) / (negative + 1 / signs.size)) / 2
        total += votes
        weights = weights * np.exp(-signs * votes)
        weights /= weights.sum()
    return total


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_a_plain_reading_of_the_algorithm(seed):
    rng = np.random.default_rng(seed)
    numbers, present = rng.integers(4, size=(120, 4)).astype(float), rng.random((120, 6)) < 0.3
    classes = (numbers[:, 0] // 2 + present[:, 1] + (rng.random(120) < 0.2)).astype(int) % 3
    words = sparse.csr_array(present)
    stumps = boost(numbers, words, classes, 12)
    assert (stumps.columns < 4).any()
    assert (stumps.columns >= 4).any()
    expected = by_the_book(np.hstack([numbers, present]), classes, 12)
    np.testing.assert_allclose(stumps.scores(numbers, words), expected, atol=1e-6)


def test_cuts_halfway_and_stays_finite_when_nothing_is_left_to_learn():
    numbers, no_words = np.array([[0.0, 7], [1, 7], [9, 7], [10, 7]]), sparse.csr_array((4, 0))
    stumps = boost(numbers, no_words, np.array([0, 0, 1, 1]), 500)
    scores = stumps.scores(np.array([[4.9, 7], [5.1, 7]]), no_words[:2])
    assert np.isfinite(scores).all()
    assert scores.argmax(axis=1).tolist() == [0, 1]
