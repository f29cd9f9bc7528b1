"""The one record of a fit, which estimators, table models, files and reports all hold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.functions import class_probabilities
from fitline.linalg.arrays import Array, namespace
from fitline.linalg.matrix import Matrix
from fitline.losses import Loss, SquaredLoss, cross_entropy
from fitline.solvers.history import History


@dataclass(frozen=True)
class Separation:
    """Where the likelihood has no maximum.

    `infinite` marks the coefficients without a finite estimate. It has a row for each class
    after the first, and a column for the intercept followed by one for each column of X.
    """

    complete: bool
    infinite: Array

    @property
    def columns(self) -> Array:
        return np.flatnonzero(self.infinite[:, 1:].any(axis=0))


@dataclass(frozen=True)
class Fingerprint:
    """Enough to recognise the training rows in any order: a change in any of them moves the loss."""

    n_rows: int  # of non-zero weight
    weight: float
    loss: float  # per row, without the penalty
    slack: float  # what rounding may move that loss by


@dataclass(frozen=True)
class Tuning:
    """What cross-validation tried, from the strongest penalty to the weakest."""

    parameter: str  # "alpha" or "C"
    grid: Array  # (values,)
    losses: Array  # (values, folds), held out; lower is better
    measure: str  # what `losses` holds, such as "mean squared error" or "log loss"
    best: int  # the index into `grid` of the chosen value
    path: Array  # (values, K, p): the coefficients, averaged over the folds


@dataclass(frozen=True)
class Fitted:
    """Coefficients in the data's own units, and what was found on the way to them.

    K is the number of targets of a linear fit, 1 for two classes, and otherwise the number of
    classes; a softmax has rows that sum to zero where the penalty leaves that open.
    """

    kind: str  # "linear" or "logistic"
    coef: Array  # (K, p)
    intercept: Array  # (K,)
    fit_intercept: bool
    history: History
    fingerprint: Fingerprint
    # "plain" is least squares or maximum likelihood; the others are "firth", "penalised",
    # "bounded" (positive=True) and "smallest_norm".
    method: str = "plain"
    aliased: tuple[int, ...] | None = ()  # None: too wide to check, as is separation then
    separation: Separation | None = None
    class_weights: Array | None = None
    threshold: float = 0.5
    tuning: Tuning | None = None

    @property
    def w(self) -> Array:
        """The coefficients of [1, x], of shape (K, 1 + p)."""
        return np.column_stack([self.intercept, self.coef])

    @property
    def loss(self) -> Loss:
        return (
            SquaredLoss(len(self.coef)) if self.kind == "linear" else cross_entropy(self.n_classes)
        )

    @property
    def n_classes(self) -> int:
        return 0 if self.kind == "linear" else max(2, len(self.coef))

    def scores(self, X: Matrix, offset: Array | None = None) -> Array:
        """Return the linear predictor, of shape (K, n). It is a linear fit's prediction."""
        eta = X.times(self.coef)
        eta += namespace(eta).asarray(self.intercept)[:, None]
        return eta if offset is None else eta + offset

    def probabilities(self, eta: Array) -> Array:
        """Return each class's probability from the scores, of shape (classes, n)."""
        return class_probabilities(eta)

    def decisions(self, eta: Array) -> Array:
        """Return the code of each row's predicted class from the scores."""
        if len(eta) > 1:
            return eta.argmax(axis=0)
        second: Any = (
            eta[0] > 0 if self.threshold == 0.5 else (class_probabilities(eta)[1] > self.threshold)
        )
        return second.astype(np.intp)
