"""The one record of a fit, which estimators, table models, files and reports all hold."""

from dataclasses import dataclass

import numpy as np

from fitline.families import Family
from fitline.linalg.arrays import Array, namespace
from fitline.linalg.matrix import Matrix
from fitline.passes.factor import Dependence
from fitline.separation.hold import Separation
from fitline.solvers.history import History
from fitline.sources.block import Block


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

    K is the family's number of scores. A softmax has rows that sum to zero where the penalty leaves
    that open.
    """

    family: Family
    coef: Array  # (K, p)
    intercept: Array  # (K,)
    fit_intercept: bool
    history: History
    fingerprint: Fingerprint
    # "plain" is the family's own loss; the others are "firth", "penalised", "bounded"
    # (positive=True), "smallest_norm", and "default_ridge", which stands in for a missing maximum.
    method: str = "plain"
    aliased: tuple[int, ...] | None = ()  # None: too wide to check, as is separation then
    separation: Separation | None = None
    class_weights: Array | None = None
    threshold: float = 0.5
    tuning: Tuning | None = None
    dependence: Dependence | None = None  # what ties the aliased columns to the others
    route: str = ""  # the name of the way in which the fit was computed

    @property
    def w(self) -> Array:
        """The coefficients of [1, x], of shape (K, 1 + p)."""
        return np.concatenate([self.intercept[:, None], self.coef], axis=1)

    @property
    def n_classes(self) -> int:
        return self.family.response.n_classes

    def scores(self, X: Matrix, offset: Array | None = None) -> Array:
        """Return the linear predictor, of shape (K, n)."""
        eta = X.times(self.coef)
        eta += namespace(eta).asarray(self.intercept)[:, None]
        return eta if offset is None else eta + offset

    def block_scores(self, block: Block) -> Array:
        return self.scores(block.X, block.offset)

    def predicted(self, eta: Array, expected: Array | None = None) -> Array:
        """Return each row's mean, or the code of its predicted class."""
        return self.family.predicted(eta, expected, self.threshold)
