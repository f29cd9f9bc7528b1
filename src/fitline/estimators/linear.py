"""Least squares, plain and penalised. docs/estimators.md describes every parameter."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from fitline.errors import InputError
from fitline.estimators.base import Estimator, uses_sgd
from fitline.estimators.training import Training
from fitline.families.family import Family
from fitline.families.gaussian import Gaussian
from fitline.fitting.fit import fit_source
from fitline.fitting.fitted import Fitted
from fitline.fitting.settings import Settings
from fitline.fitting.targets import only_target, side_by_side
from fitline.linalg.arrays import Array
from fitline.metrics import r2_score


def _predictions(family: Family, flat: bool, eta: Array) -> Array:
    expected = family.expected(eta)
    return expected[0] if flat else expected.T


class Regressor(RegressorMixin, Estimator):
    _kind = "linear"
    _several_targets = True
    # As in scikit-learn, only LinearRegression gives a y of one column a two-dimensional coef_.
    _keeps_one_column = False

    def _adopt(
        self, fitted: Fitted, names: Sequence[str] | None, classes: Array | None, flat: bool
    ) -> None:
        super()._adopt(fitted, names, classes, flat)
        if flat:
            self.intercept_ = self.intercept_[0]
        if len(fitted.coef) == 1 and (flat or not self._keeps_one_column):
            self.coef_ = self.coef_[0]

    def _family(self, training: Training) -> Family:
        return Gaussian(training.n_targets) if training.n_targets > 1 else super()._family(training)

    def predict(self, X: Any, offset: Any = None) -> Any:
        """Return each row's expected target. For a linear model that is intercept + X @ coef."""
        fitted = self._current()
        return self._apply(
            X, fitted, partial(_predictions, fitted.family, np.ndim(self.coef_) == 1), offset
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², measured from the mean of y."""
        return r2_score(y, self.predict(X), sample_weight=sample_weight)


class SmoothRegressor(Regressor):
    @available_if(uses_sgd)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from one more chunk of rows, by one epoch of solver="sgd"."""
        return self._learn(X, y, sample_weight, None)


class LinearRegression(SmoothRegressor):
    """Ordinary least squares: minimise |y - intercept - X coef|².

    >>> model = LinearRegression().fit([[1], [2], [4], [6], [8]], [2, 5, 7, 8, 9])
    >>> model.predict([[7]]).round(2)
    array([8.74])
    """

    _keeps_one_column = True

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        positive: bool = False,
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


class Ridge(SmoothRegressor):
    """Minimise |y - intercept - X coef|² + alpha |coef|². Each target may have its own alpha.

    >>> Ridge(alpha=2).fit([[-1], [1]], [-1, 1]).coef_.round(6)
    array([0.5])
    """

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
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

    def _fit(self, training: Training, X: Any, y: Any) -> Fitted:
        if np.ndim(self.alpha) == 0:
            return super()._fit(training, X, y)
        source, alphas = training.source, np.ravel(self.alpha).tolist()
        count = training.n_targets
        if len(alphas) not in (1, count):
            raise InputError(f"alpha has {len(alphas)} values, and y has {count} target(s).")
        fits = [
            fit_source(
                only_target(source, target), Gaussian(), self._settings(training, alpha=alpha)
            )
            for target, alpha in enumerate(alphas * (count // len(alphas)))
        ]
        return side_by_side(fits)


class ElasticNet(Regressor):
    """Minimise mean(error²) / 2 + alpha (l1_ratio |coef|₁ + (1 - l1_ratio) |coef|² / 2).

    >>> ElasticNet(alpha=0.5).fit([[-1], [1]], [-1, 1]).coef_.round(6)
    array([0.6])
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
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
        random_state: Any = None,
    ) -> None:
        self._keep(locals())

    def _settings(self, training: Training, **changes: Any) -> Settings:
        if self.l1_ratio is None:
            raise InputError("l1_ratio must be a number from 0 to 1, not None.")
        return super()._settings(training, l1_ratio=self.l1_ratio, **changes)


class Lasso(ElasticNet):
    """Minimise mean(error²) / 2 + alpha |coef|₁, which sets some coefficients to exactly zero.

    >>> Lasso(alpha=0.25).fit([[-1, 0.1], [1, -0.1]], [-1, 1]).coef_.round(6)
    array([0.75, 0.  ])
    """

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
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
        random_state: Any = None,
    ) -> None:
        self._keep(locals())
