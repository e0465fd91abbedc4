"""AdaBoost.MH as a stage's classifier."""

from scanner_models.cascade.adaboost import Stumps, boost
from scanner_models.cascade.classifier import Inputs, Ints, cross_validate
from scanner_models.cascade.vocabulary import Vocabulary, words
from scanner_models.judge import Arrays
from scanner_models.mocisvm.base import nest, unnest
from scanner_models.mocisvm.solver import Floats

ROUNDS = 400
FOLDS = 3


class Boosted:
    """AdaBoost.MH on a page's numbers and words."""

    def fit(self, inputs: Inputs, classes: Ints) -> None:
        bags = [words(text) for text in inputs.texts]
        self._vocabulary = Vocabulary.learn(bags)
        # A few examples are told apart in a few rounds, and further ones only repeat those.
        rounds = min(ROUNDS, len(classes))
        self._stumps = boost(inputs.numbers, self._vocabulary.weigh(bags), classes, rounds)

    def fit_held_out(self, inputs: Inputs, classes: Ints) -> Floats:
        self.fit(inputs, classes)
        return cross_validate(Boosted, inputs, classes, FOLDS)

    def scores(self, inputs: Inputs) -> Floats:
        """The stumps' mean vote for each class.

        A sum would outgrow the held-out scores, which come from fewer rounds.
        """
        present = self._vocabulary.weigh([words(text) for text in inputs.texts])
        return self._stumps.scores(inputs.numbers, present) / len(self._stumps.columns)

    def to_arrays(self) -> Arrays:
        return nest("stumps", vars(self._stumps)) | nest("words", vars(self._vocabulary))

    def load(self, arrays: Arrays) -> None:
        self._stumps = Stumps(**unnest("stumps", arrays))
        self._vocabulary = Vocabulary(**unnest("words", arrays))
