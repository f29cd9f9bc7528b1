"""Ordered classes."""

from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.estimators import inputs
from fitline.estimators.applying import Coefficients
from fitline.estimators.classifier import LikelihoodClassifier
from fitline.estimators.parameters import Stopping, parameters
from fitline.estimators.training import Training
from fitline.families.family import Family
from fitline.families.ordinal import Ordinal
from fitline.linalg.arrays import Array


def _thresholds(family: Family, intercept: Array) -> Array:
    return np.array([0.0, *family.own_parameters]) - intercept[0]


@parameters
class OrdinalRegression(LikelihoodClassifier, Stopping):
    """Proportional odds: the log odds of a class or a lower one are its threshold - X coef.

    The classes are in sorted order, unless y is an ordered categorical.

    >>> X, y = [[0], [0], [0], [1], [1], [1]], [1, 2, 3, 1, 2, 3]
    >>> model = OrdinalRegression().fit(X, y, sample_weight=[2, 1, 1, 1, 1, 2])
    >>> np.exp(model.coef_).round(6), np.exp(model.thresholds_).round(6)
    (array([[3.]]), array([1., 3.]))
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on classes that have no order
        return tags

    def _family(self, n_outputs: int) -> Family:
        return Ordinal(n_outputs)

    def _read(
        self, X: Any, y: Any, weights: Any, offset: Any = None, classes: Array | None = None
    ) -> Training:
        if classes is None and getattr(getattr(y, "dtype", None), "ordered", False):
            labels = inputs.used_labels(
                *inputs.find_labels(y, len(y))[1:], inputs.read_weights(weights, len(y))
            )
            inputs.as_classes(labels, None)  # refuses fewer than two
            classes = np.asarray(y.dtype.categories[y.dtype.categories.isin(labels)])
        return super()._read(X, y, weights, offset, classes)

    def _show(self, coef: Array, intercept: Array, flat: bool) -> None:
        super()._show(coef, intercept, flat)
        self.thresholds_ = _thresholds(self.fitted_.family, intercept)

    @property
    def intercept_(self) -> Array:
        """Minus the first threshold. Setting it moves all thresholds alike."""
        return -np.asarray(self.thresholds_, float)[:1]

    @intercept_.setter
    def intercept_(self, value: Any) -> None:
        if hasattr(self, "thresholds_"):
            self.thresholds_ = self.thresholds_ + (self.intercept_ - np.ravel(value))

    def _predictor(self) -> Coefficients:
        n_classes, thresholds = (
            len(self._classes()),
            np.asarray(self._by_hand("thresholds_"), float),
        )
        predictor = super()._predictor()
        if np.array_equal(thresholds, _thresholds(predictor.family, predictor.intercept)):
            return predictor
        if thresholds.shape != (n_classes - 1,) or not (np.diff(thresholds) > 0).all():
            raise InputError(f"thresholds_ must be {n_classes - 1} rising number(s).")
        family = Ordinal(n_classes).with_own_parameters(thresholds[1:] - thresholds[0])
        return predictor._replace(family=family)
