"""Logistic and softmax regression. docs/estimators.md describes every parameter."""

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
from fitline.families.family import Family
from fitline.fitting.fitted import Fitted
from fitline.fitting.settings import Settings, check_values
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.metrics import accuracy_score
from fitline.text import listing


def _probabilities(family: Family, eta: Array) -> Array:
    return family.expected(eta).T


def _log_probabilities(family: Family, eta: Array) -> Array:
    """A class's log probability is minus the loss of a row that has it."""
    xp, classes = namespace(eta), range(family.response.n_classes)
    if family.shift_invariant:  # one pass serves all classes
        eta = eta - eta.max(axis=0)
        return (eta - xp.log(xp.exp(eta).sum(axis=0))).T
    return -xp.stack([family.losses(eta, xp.full(eta.shape[1], k))[0] for k in classes], axis=1)


def _labels(fitted: Fitted, classes: Array, eta: Array) -> Array:
    codes = fitted.predicted(eta)
    numeric = classes.dtype.kind in "fiub"  # a GPU holds no text
    return namespace(codes).asarray(classes)[codes] if numeric else classes[to_host(codes)]


class Classifier(ClassifierMixin, Estimator):
    _kind = "logistic"
    _has_classes = True
    threshold = 0.5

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
        check_values({"threshold": self.threshold})
        return replace(fitted, threshold=float(self.threshold))

    def predict_proba(self, X: Any, offset: Any = None) -> Any:
        """Return each class's probability, in the order of `classes_`."""
        fitted = self._current()
        return self._apply(X, fitted, partial(_probabilities, fitted.family), offset)

    def predict_log_proba(self, X: Any, offset: Any = None) -> Any:
        """Return the logarithms of `predict_proba`, without its underflow."""
        fitted = self._current()
        return self._apply(X, fitted, partial(_log_probabilities, fitted.family), offset)

    def predict(self, X: Any, offset: Any = None) -> Any:
        """Return the likeliest class; of two, the second where its probability passes `threshold`."""
        fitted = self._current()
        return self._apply(X, fitted, partial(_labels, fitted, self.classes_), offset)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows that are classified right."""
        return accuracy_score(y, self.predict(X), sample_weight=sample_weight)


class ScoringClassifier(Classifier):
    def decision_function(self, X: Any, offset: Any = None) -> Any:
        """Return the log odds of the second of two classes, or else each class's score."""
        return self.linear_predictor(X, offset)


class LogisticRegression(ScoringClassifier):
    """Maximum likelihood for two classes (the sigmoid) or more (the softmax).

    A finite C minimises C sum(loss) + l1_ratio |coef|₁ + (1 - l1_ratio) |coef|² / 2 instead. Without
    `C`, a fit that has no maximum, or is too wide to check, warns and takes a ridge penalty.

    >>> model = LogisticRegression().fit([[0], [0], [1], [1]], [0, 1, 0, 1], [3, 1, 1, 3])
    >>> model.predict_proba([[1]]).round(6)
    array([[0.25, 0.75]])
    """

    def __init__(
        self,
        *,
        C: float | None = None,
        l1_ratio: float | None = None,
        link: str = "logit",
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


class OrdinalRegression(Classifier):
    """Proportional odds: the log odds of a class or a lower one are its threshold - X coef.

    The classes are in sorted order, unless y is an ordered categorical.

    >>> X, y = [[0], [0], [0], [1], [1], [1]], [1, 2, 3, 1, 2, 3]
    >>> model = OrdinalRegression().fit(X, y, sample_weight=[2, 1, 1, 1, 1, 2])
    >>> np.exp(model.coef_).round(6), np.exp(model.thresholds_).round(6)
    (array([[3.]]), array([1., 3.]))
    """

    _kind = "ordinal"

    def __init__(
        self,
        *,
        class_weight: Any = None,
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        device: str | None = None,
    ) -> None:
        self._keep(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on classes that have no order
        return tags

    def _read(
        self, X: Any, y: Any, weights: Any, classes: Array | None = None, offset: Any = None
    ) -> Training:
        if classes is None and getattr(getattr(y, "dtype", None), "ordered", False):
            labels = inputs.used_labels(
                *inputs.find_labels(y, len(y))[1:], inputs.read_weights(weights, len(y))
            )
            inputs.as_classes(labels, None)  # refuses fewer than two
            classes = np.asarray(y.dtype.categories[y.dtype.categories.isin(labels)])
        return super()._read(X, y, weights, classes, offset)

    def _adopt(
        self, fitted: Fitted, names: Sequence[str] | None, classes: Array | None, flat: bool
    ) -> None:
        super()._adopt(fitted, names, classes, flat)
        self.thresholds_ = np.array([0.0, *fitted.family.own_parameters]) - self.intercept_[0]
