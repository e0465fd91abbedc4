"""The learners that are compared. Each takes examples in stream order, and gives something that predicts."""

import math
from collections.abc import Callable

import numpy as np
from river.neighbors import KNNClassifier, LazySearch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from scanner_models import MOCISVM
from scanner_models.mocisvm.base import Learner
from scanner_models.paper import SEARCH_UNTIL, PaperMOCISVM


def teach(learner: Learner, vectors: np.ndarray, labels: np.ndarray, step: int = 1) -> Learner:
    for start in range(0, len(labels), step):
        learner.partial_fit(vectors[start : start + step], labels[start : start + step])
    return learner


def default(vectors: np.ndarray, labels: np.ndarray) -> Learner:
    return teach(MOCISVM(), vectors, labels)


def literal(vectors: np.ndarray, labels: np.ndarray) -> Learner:
    """The paper's online mode: a grid search on the first examples together, then one at a time."""
    learner = PaperMOCISVM().partial_fit(vectors[:SEARCH_UNTIL], labels[:SEARCH_UNTIL])
    return teach(learner, vectors[SEARCH_UNTIL:], labels[SEARCH_UNTIL:])


class RiverNeighbours:
    """River's k-NN with room for every example. Vectors go in as one tuple: a key a feature is too slow."""

    def __init__(self, vectors: np.ndarray, labels: np.ndarray) -> None:
        self._scaler = MinMaxScaler().fit(vectors)
        engine = LazySearch(len(labels), dist_func=lambda a, b: math.dist(a["vector"], b["vector"]))
        self._model = KNNClassifier(engine=engine)
        for example, label in zip(self._examples(vectors), labels, strict=True):
            self._model.learn_one(example, label)

    def predict(self, vectors: np.ndarray) -> np.ndarray:
        return np.array([self._model.predict_one(example) for example in self._examples(vectors)])

    def _examples(self, vectors: np.ndarray) -> list[dict]:
        return [{"vector": tuple(row)} for row in self._scaler.transform(vectors).tolist()]


def static_svm(vectors: np.ndarray, labels: np.ndarray) -> object:
    scale = 1 / MinMaxScaler().fit_transform(vectors).var(axis=0).sum()
    grid = {"C": [1, 10], "gamma": [scale / 4, scale, 2 * scale]}
    return make_pipeline(
        MinMaxScaler(), GridSearchCV(SVC(), grid, cv=KFold(3, shuffle=True, random_state=0))
    ).fit(vectors, labels)


def logistic(vectors: np.ndarray, labels: np.ndarray) -> object:
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(vectors, labels)


CONTENDERS: dict[str, Callable] = {
    "Default, online": default,
    "Literal, online": literal,
    "River k-NN": RiverNeighbours,
    "Static SVM, cross-validated": static_svm,
    "Logistic regression": logistic,
}
