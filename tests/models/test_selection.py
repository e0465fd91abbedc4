import pytest

from scanner_models.selection import rank_features
from tests.models.clouds import clouds


def test_the_telling_features_come_first_whatever_their_units():
    vectors, labels = clouds(90, [3, 17, 40], width=50, apart=3)
    vectors[:, 17] *= 1e-3
    vectors[:, 0] = 5
    ranking = rank_features(vectors, labels)
    assert set(ranking[:3]) == {3, 17, 40}
    assert sorted(ranking) == list(range(50))
    assert 0 in ranking[-5:]


def test_one_class_is_refused():
    with pytest.raises(ValueError, match="two classes"):
        rank_features(*clouds(5, [0]))
