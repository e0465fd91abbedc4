import numpy as np
import pytest

from scanner_models.cascade import vocabulary as module
from scanner_models.cascade.vocabulary import Vocabulary, class_divergence, fragments, line_starts, words


@pytest.mark.parametrize("read", [words, line_starts, fragments])
def test_case_ligatures_and_digits_make_no_difference(read):
    assert sorted(read("OFFICE 1987\nCafé")) == sorted(read("oﬃce 2024\ncafe\u0301"))
    assert len(read("")) == 0


def test_a_heading_is_not_its_plain_word():
    assert words("to:") != words("to")


def test_fragments_stay_inside_words_and_outlive_a_misread_letter():
    assert len(fragments("ab cd")) == len([" ab", "ab ", " ab ", " cd", "cd ", " cd "])
    assert np.isin(fragments("memorandum"), fragments("memoranclum")).mean() > 0.5


def test_keeps_the_terms_that_are_on_most_pages(monkeypatch):
    monkeypatch.setattr(module, "MOST_TERMS", 2)
    vocabulary = Vocabulary.learn([words(text) for text in ["a b c d d d d d", "a b c", "a b", "a"]])
    assert set(vocabulary.terms) == set(words("a b"))
    rows = vocabulary.weigh([words("a b b"), words("unknown"), words("")]).toarray()
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), [1, 0, 0])


def test_a_word_of_one_class_tells_more_than_a_common_or_a_rare_one():
    bags = [words(text) for text in ["dear the"] * 20 + ["the"] * 18 + ["the zebra"] * 2]
    vocabulary = Vocabulary.learn(bags)
    found = class_divergence(vocabulary.weigh(bags), np.repeat([0, 1], 20))
    dear, zebra, the = found[np.searchsorted(vocabulary.terms, words("dear zebra the"))]
    assert dear > 5 * zebra > 25 * the
