import numpy as np

from scanner_models.mocisvm.default import MOCISVM
from scanner_models.suggest import new_classes
from tests.models.clouds import clouds


def test_pages_between_two_new_kinds_do_not_join_them():
    learner = MOCISVM().partial_fit(*clouds(60))
    vectors, kinds = clouds(24, [5, 6], seed=1, apart=12)
    between = np.linspace(vectors[0], vectors[1], 5)[1:-1]
    found = new_classes(np.arange(27), np.vstack([vectors, between]), learner)
    assert sorted(sorted({kinds[page] for page in one.groups[0] if page < 24}) for one in found) == [[5], [6]]
