"""Estimators of a class."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from fitline.errors import InputError
from fitline.estimators.applying import Coefficients
from fitline.estimators.base import Estimator
from fitline.estimators.parameters import Device, class_weights, parameters
from fitline.estimators.training import Task, Training
from fitline.families.family import Family
from fitline.fitting.settings import Settings
from fitline.linalg.arrays import Array, namespace, to_host, where_X_is
from fitline.metrics import accuracy_score


def labels_of(classes: Array, codes: Array) -> Array:
    numeric = classes.dtype.kind in "fiub"  # a GPU holds no text
    return namespace(codes).asarray(classes)[codes] if numeric else classes[to_host(codes)]


def _labels(classes: Array, predictor: Coefficients, eta: Array) -> Array:
    return labels_of(classes, predictor.family.predicted(eta, None, predictor.threshold))


def _probabilities(predictor: Coefficients, eta: Array) -> Array:
    return predictor.family.expected(eta).T


def _log_probabilities(predictor: Coefficients, eta: Array) -> Array:
    """A class's log probability is minus the loss of a row that has it."""
    family = predictor.family
    xp, classes = namespace(eta), range(family.response.n_classes)
    if family.shift_invariant:  # one pass serves all classes
        eta = eta - eta.max(axis=0)
        return (eta - xp.log(xp.exp(eta).sum(axis=0))).T
    return -xp.stack([family.losses(eta, xp.full(eta.shape[1], k))[0] for k in classes], axis=1)


@parameters
class Classifier(ClassifierMixin, Estimator, Device):
    class_weight: Any = None

    _task = Task(labels=True)

    def _classes(self) -> Array:
        return np.asarray(self._by_hand("classes_"))

    def _n_outputs(self, coef: Array) -> int:
        if (n_classes := len(self._classes())) < 2 and not self._task.one_class:
            raise InputError(f"classes_ must hold two labels or more, not {n_classes}.")
        return n_classes

    @where_X_is
    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Return the share of rows that are classified right."""
        return accuracy_score(y, self.predict(X, offset), sample_weight=sample_weight)


class LikelihoodClassifier(Classifier):
    """A classifier whose family gives each class a probability."""

    def _settings(self, training: Training, family: Family, **changes: Any) -> Settings:
        if self.class_weight is not None:
            assert training.classes is not None
            changes["class_weight"] = class_weights(self.class_weight, training.classes.tolist())
        return super()._settings(training, family, **changes)

    def _show(self, coef: Array, intercept: Array, flat: bool) -> None:
        super()._show(coef, intercept, flat)
        fitted = self.fitted_
        self.n_iter_ = np.array([fitted.history.n_iter])
        separated = np.empty(0, np.intp) if fitted.separation is None else fitted.separation.columns
        self.separated_ = None if fitted.aliased is None else separated

    @where_X_is
    def predict(self, X: Any, offset: Any = None) -> Any:
        """Return the likeliest class; of two, the second where its probability passes `threshold`."""
        return self._apply(X, partial(_labels, self._classes()), offset)

    @where_X_is
    def predict_proba(self, X: Any, offset: Any = None) -> Any:
        """Return each class's probability, in the order of `classes_`."""
        return self._apply(X, _probabilities, offset)

    @where_X_is
    def predict_log_proba(self, X: Any, offset: Any = None) -> Any:
        """Return the logarithms of `predict_proba`, without its underflow."""
        return self._apply(X, _log_probabilities, offset)
