"""Logistic and softmax regression. docs/estimators.md describes every parameter."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from fitline.errors import InputError
from fitline.estimators import inputs
from fitline.estimators.base import Estimator, uses_sgd
from fitline.estimators.training import Training
from fitline.fitting.fitted import Fitted
from fitline.fitting.settings import Settings
from fitline.functions import class_probabilities
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.metrics import accuracy_score
from fitline.text import listing


def _decision_function(eta: Array) -> Array:
    return eta[0] if len(eta) == 1 else eta.T


def _probabilities(eta: Array) -> Array:
    return class_probabilities(eta).T


def _log_probabilities(eta: Array) -> Array:
    xp = namespace(eta)
    if len(eta) == 1:
        return -xp.logaddexp(0.0, xp.concatenate([eta, -eta])).T
    eta = eta - eta.max(axis=0)
    return (eta - xp.log(xp.exp(eta).sum(axis=0))).T


def _labels(fitted: Fitted, classes: Array, eta: Array) -> Array:
    codes = fitted.decisions(eta)
    numeric = classes.dtype.kind in "fiub"  # a GPU holds no text
    return namespace(codes).asarray(classes)[codes] if numeric else classes[to_host(codes)]


class Classifier(ClassifierMixin, Estimator):
    _kind = "logistic"

    def _settings(self, training: Training, **changes: Any) -> Settings:
        assert training.classes is not None
        weights, classes = self.class_weight, training.classes.tolist()
        if isinstance(weights, Mapping):
            unknown = [label for label in weights if label not in classes]
            if unknown and not all(label in weights for label in classes):
                raise InputError(
                    f"class_weight names {listing(unknown)}, but the classes are {listing(classes)}."
                )
            weights = [weights.get(label, 1.0) for label in classes]
        return super()._settings(training, class_weight=weights, **changes)

    def _adopt(
        self, fitted: Fitted, names: Sequence[str] | None, classes: Array | None, flat: bool
    ) -> None:
        super()._adopt(fitted, names, classes, flat)
        assert classes is not None
        self.classes_ = classes
        self.n_iter_: Any = np.array([fitted.history.n_iter])
        separated = np.empty(0, np.intp) if fitted.separation is None else fitted.separation.columns
        self.separated_ = None if fitted.aliased is None else separated

    def _current(self) -> Fitted:
        """The threshold takes no part in a fit, so a new one applies at once."""
        fitted = super()._current()
        if self.threshold == fitted.threshold:
            return fitted
        return replace(
            fitted, threshold=float(Settings("logistic", threshold=self.threshold).threshold)
        )

    def decision_function(self, X: Any) -> Any:
        """Return the log odds of the second of two classes, or else each class's score."""
        return self._apply(X, self._current(), _decision_function)

    def predict_proba(self, X: Any) -> Any:
        """Return each class's probability, in the order of `classes_`."""
        return self._apply(X, self._current(), _probabilities)

    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithms of `predict_proba`, without its underflow."""
        return self._apply(X, self._current(), _log_probabilities)

    def predict(self, X: Any) -> Any:
        """Return the likeliest class; of two, the second where its probability passes `threshold`."""
        fitted = self._current()
        return self._apply(X, fitted, partial(_labels, fitted, self.classes_))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows that are classified right."""
        return accuracy_score(y, self.predict(X), sample_weight=sample_weight)


class LogisticRegression(Classifier):
    """Maximum likelihood for two classes (the sigmoid) or more (the softmax).

    A finite C minimises C sum(loss) + l1_ratio |coef|₁ + (1 - l1_ratio) |coef|² / 2 instead.

    >>> model = LogisticRegression().fit([[0], [0], [1], [1]], [0, 1, 0, 1], [3, 1, 1, 3])
    >>> model.predict_proba([[1]]).round(6)
    array([[0.25, 0.75]])
    """

    def __init__(
        self,
        *,
        C: float = math.inf,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        class_weight: Any = None,
        threshold: float = 0.5,
        firth: bool = False,
        positive: bool = False,
        penalty_factor: Any = None,
        solver: str = "auto",
        tol: float | None = None,
        max_iter: int | None = None,
        loss_threshold: float | None = None,
        coef_init: Any = None,
        intercept_init: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        device: str | None = None,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep(locals())

    @available_if(uses_sgd)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one more chunk of rows. The first call needs the list of all `classes`."""
        known = getattr(self, "classes_", None)
        if classes is not None:
            given = inputs.as_classes(np.ravel(classes).tolist(), np.asarray(classes).dtype)
            if known is not None and not np.array_equal(given, known):
                raise InputError(f"classes must stay {listing(known.tolist())} from call to call.")
            known = given
        if known is None:
            raise InputError("classes must be passed on the first call to partial_fit.")
        if isinstance(self.class_weight, str):
            raise InputError("class_weight='balanced' needs all rows. Give partial_fit a dict.")
        return self._learn(X, y, sample_weight, known)
