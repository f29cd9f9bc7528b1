"""Estimators of a number, and ordinary least squares."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if
from wrapt import when_imported

from fitline.estimators.applying import Coefficients
from fitline.estimators.base import Estimator, Outcome, uses_sgd
from fitline.estimators.parameters import (
    Bounded,
    CopyHint,
    Descent,
    Device,
    Intercept,
    Solver,
    Start,
    parameters,
)
from fitline.estimators.training import Task, Training
from fitline.families.family import Family
from fitline.families.gaussian import Gaussian
from fitline.fitting.fit import fit_with_problem
from fitline.linalg.arrays import Array, where_X_is
from fitline.linalg.spectrum import Spectrum
from fitline.metrics import r2_score


def _predictions(flat: bool, predictor: Coefficients, eta: Array) -> Array:
    expected = predictor.family.expected(eta)
    return expected[0] if flat else expected.T


def _padded(spectrum: Spectrum, count: int) -> Array:
    return np.pad(spectrum.values(), (0, count - len(spectrum.root)))


@parameters
class Regressor(RegressorMixin, Estimator, Intercept):
    _task = Task(labels=False, several=True)

    def _family(self, n_outputs: int) -> Family:
        return Gaussian(n_outputs)

    def _show(self, coef: Array, intercept: Array, flat: bool) -> None:
        self.coef_ = coef[0] if len(coef) == 1 else coef
        self.intercept_ = intercept[0] if flat else intercept

    @where_X_is
    def predict(self, X: Any, offset: Any = None) -> Any:
        """Return each row's expected target. For a linear model that is intercept + X @ coef."""
        flat = np.asarray(getattr(self, "coef_", None)).ndim == 1
        return self._apply(X, partial(_predictions, flat), offset)

    @where_X_is
    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Return R², measured from the mean of y."""
        return r2_score(y, self.predict(X, offset), sample_weight=sample_weight)


@parameters
class SmoothRegressor(Regressor, Bounded, Solver, Start, Descent, Device, CopyHint):
    @available_if(uses_sgd)
    @where_X_is
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from one more chunk of rows, by one epoch of solver="sgd"."""
        return self._learn(X, y, sample_weight, None)


@parameters
class LinearRegression(SmoothRegressor):
    """Ordinary least squares: minimise |y - intercept - X coef|².

    >>> model = LinearRegression().fit([[1], [2], [4], [6], [8]], [2, 5, 7, 8, 9])
    >>> model.predict([[7]]).round(2)
    array([8.74])
    """

    def _fit(self, training: Training, family: Family) -> Outcome:
        source, settings = training.source, self._settings(training, family)
        fitted, problem = fit_with_problem(source, family, settings)
        if (spectrum := problem.spectrum) is None:
            return Outcome(fitted)
        singular = partial(_padded, spectrum, min(source.n_rows, source.n_columns))
        return Outcome(fitted, {"rank_": len(spectrum.root), "_singular": singular})

    def _show(self, coef: Array, intercept: Array, flat: bool) -> None:
        # As in scikit-learn, this alone gives a y of one column a two-dimensional coef_.
        self.coef_, self.intercept_ = (coef[0], intercept[0]) if flat else (coef, intercept)

    @property
    def singular_(self) -> Array:
        """The singular values of X, centred and weighted as in the fit. They are found when read."""
        if "_singular" not in vars(self):
            raise AttributeError(
                "singular_ needs a fit that factors X: without positive=True, and not too wide."
            )
        if callable(self._singular):
            self._singular: Any = self._singular()
        return self._singular

    def __getstate__(self) -> dict[str, Any]:
        getattr(self, "singular_", None)  # which takes the place of the far larger factor
        return super().__getstate__()


@when_imported("sklearn.linear_model._base")
def _pass_for_theirs(module: Any) -> None:
    """RANSACRegressor takes its sample size from X only for an instance of scikit-learn's class."""
    if hasattr(module.LinearRegression, "register"):
        module.LinearRegression.register(LinearRegression)
