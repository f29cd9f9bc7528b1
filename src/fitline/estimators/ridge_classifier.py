"""Classes by ridge regression: a target for each class, which is 1 in its rows and -1 elsewhere."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from fitline.errors import InputError
from fitline.estimators import inputs
from fitline.estimators.applying import Coefficients
from fitline.estimators.classifier import Classifier, labels_of
from fitline.estimators.parameters import (
    Bounded,
    CopyHint,
    Intercept,
    Solver,
    class_weights,
    parameters,
)
from fitline.estimators.ridge import RidgePenalty, RidgeSearch
from fitline.estimators.training import Task, Training, read_training
from fitline.families.family import Family
from fitline.families.gaussian import Gaussian
from fitline.fitting.likelihood.class_weights import checked_multipliers, weigh_classes
from fitline.linalg.arrays import Array, namespace, to_host, where_X_is
from fitline.sources.block import Block


def _decide(classes: Array, multilabel: bool, scores: Array) -> Array:
    """Return the labels for scores of shape (n, K)."""
    if multilabel:
        return (scores > 0).astype(np.intp)
    codes = (scores[:, 0] > 0).astype(np.intp) if len(classes) == 2 else scores.argmax(axis=1)
    return labels_of(classes, codes)


def _labels(classes: Array, multilabel: bool, predictor: Coefficients, eta: Array) -> Array:
    return _decide(classes, multilabel, eta.T)


def _signs_of_codes(n_classes: int, block: Block) -> Block:
    codes = namespace(block.y).arange(n_classes) if n_classes > 2 else 1
    return block._replace(y=2.0 * (block.y[:, None] == codes) - 1)


def _signs_of_indicators(block: Block) -> Block:
    return block._replace(y=2.0 * (block.y > 0) - 1)


def _class_counts(n_classes: int, block: Block) -> Array:
    return np.bincount(to_host(block.y), minlength=n_classes)


def _other_values(block: Block) -> int:
    return int(((abs(block.y) != 1) & (block.y != 0)).sum())


def _is_multilabel(y: Any) -> bool:
    shape = y.shape if hasattr(y, "shape") else np.asarray(y, object).shape
    return len(shape) == 2 and shape[1] > 1


@parameters
class SignClassifier(Classifier, Intercept):
    """What the two ridge classifiers share. A y with several columns of 0 and 1 is multilabel."""

    _task = Task(labels=True, one_class=True)
    _multilabel = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _family(self, n_outputs: int) -> Family:
        return Gaussian(n_outputs)

    def _n_outputs(self, coef: Array) -> int:
        n_classes = super()._n_outputs(coef)
        return 1 if n_classes == 2 and not self._multilabel else n_classes

    def _read(
        self, X: Any, y: Any, weights: Any, offset: Any = None, classes: Array | None = None
    ) -> Training:
        if _is_multilabel(y):
            return self._read_multilabel(X, y, weights, offset)
        training = super()._read(X, y, weights, offset, classes)
        source, count = (
            weigh_classes(training.source, self._multipliers(training)),
            training.n_outputs,
        )
        source = source.select(partial(_signs_of_codes, count))
        return training._replace(source=source, n_outputs=1 if count == 2 else count)

    def _multipliers(self, training: Training) -> Array | None:
        assert training.classes is not None
        if self.class_weight is None:
            return None
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            # As in scikit-learn's, this balances the rows, whatever their own weights.
            counts = training.source.fold(partial(_class_counts, training.n_outputs))
            return counts.mean() / counts
        weights = class_weights(self.class_weight, training.classes.tolist())
        return checked_multipliers(weights, training.n_outputs)

    def _read_multilabel(self, X: Any, y: Any, weights: Any, offset: Any) -> Training:
        y = y.toarray() if hasattr(y, "toarray") else y
        if self.class_weight is not None:
            from sklearn.utils.class_weight import compute_sample_weight

            by_class = compute_sample_weight(self.class_weight, np.asarray(to_host(y)))
            given = inputs.read_weights(to_host(weights), len(by_class))
            weights = by_class if given is None else given * by_class
        task = Task(labels=False, several=True)
        training = read_training(X, y, weights, offset, task, self.n_jobs, self.device)
        if training.source.fold(_other_values):
            raise InputError("A y of several columns is multilabel, and must hold only 0 and 1.")
        source = training.source.select(_signs_of_indicators)
        return training._replace(source=source, classes=np.arange(training.n_outputs))

    def _show(self, coef: Array, intercept: Array, flat: bool) -> None:
        self._multilabel = not flat
        self.coef_, self.intercept_ = coef[0] if len(coef) == 1 else coef, intercept

    @where_X_is
    def decision_function(self, X: Any, offset: Any = None) -> Any:
        """Return the score of the second of two classes, or else each class's score."""
        return self.linear_predictor(X, offset)

    @where_X_is
    def predict(self, X: Any, offset: Any = None) -> Any:
        """Return the class with the highest score; of two, the second where its score is above 0."""
        return self._apply(X, partial(_labels, self._classes(), self._multilabel), offset)

    @where_X_is
    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Return the share of rows that are classified right, in all their labels."""
        if not self._multilabel:
            return super().score(X, y, sample_weight, offset)
        from sklearn.metrics import accuracy_score

        predicted = np.asarray(to_host(self.predict(X, offset)))
        return float(accuracy_score(to_host(y), predicted, sample_weight=to_host(sample_weight)))


@parameters
class RidgeClassifier(SignClassifier, RidgePenalty, Bounded, Solver, CopyHint):
    """Ridge regression of 1 for each row's own class and -1 for the others.

    >>> RidgeClassifier().fit([[0], [1], [4], [5]], ["a", "a", "b", "b"]).predict([[2], [3]])
    array(['a', 'b'], dtype='<U1')
    """


class _ClassEcho(ClassifierMixin, BaseEstimator):
    """A scorer wants a model. This one takes its scores in place of X."""

    def __init__(self, classes: Array, multilabel: bool) -> None:
        self.classes = self.classes_ = classes
        self.multilabel = multilabel

    def decision_function(self, scores: Array) -> Array:
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, scores: Array) -> Array:
        return _decide(self.classes, self.multilabel, scores)


@parameters
class RidgeClassifierCV(RidgeSearch, SignClassifier):
    """RidgeClassifier with the alpha of least leave-one-out error or, given `cv`, of best accuracy.

    >>> RidgeClassifierCV().fit([[0], [1], [4], [5]], ["a", "a", "b", "b"]).alpha_
    1.0
    """

    _usual_scoring = "accuracy"

    def _echo(self, training: Training) -> Any:
        assert training.classes is not None
        return _ClassEcho(training.classes, not training.flat)

    def _truth(self, training: Training, y: Array) -> Array:
        assert training.classes is not None
        return _decide(training.classes, not training.flat, y)
