"""Counts, costs and quantiles."""

from numbers import Real
from typing import Any

from fitline.estimators.base import without_rows
from fitline.estimators.linear import Regressor
from fitline.estimators.parameters import (
    Bounded,
    Descent,
    Device,
    HighsHint,
    PenaltyFactor,
    Solver,
    Start,
    VerboseHint,
    parameters,
)
from fitline.estimators.training import Task
from fitline.families import Family, family_of
from fitline.families.negative_binomial import NegativeBinomial
from fitline.fitting.fitted import Fitted
from fitline.inference.evaluate import explained_deviance
from fitline.linalg.arrays import Array, where_X_is


@parameters
class GeneralizedRegressor(
    Regressor, Bounded, PenaltyFactor, Solver, Start, Descent, Device, VerboseHint
):
    """Minimise mean(deviance) / 2 + alpha (l1_ratio |coef|₁ + (1 - l1_ratio) |coef|² / 2)."""

    alpha: float = 0.0
    l1_ratio: float | None = None

    _task = Task(labels=False)
    _kind: str

    def _family(self, n_outputs: int) -> Family:
        return family_of(self._kind)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = getattr(self, "power", 1) > 0
        return tags

    @where_X_is
    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Return D², the share of the deviance about the mean of y that the model explains."""
        fitted, training = self._as_fitted(), self._read(X, y, sample_weight, offset)
        self._check_training(training)
        return explained_deviance(fitted, training.source)


class PoissonRegressor(GeneralizedRegressor):
    """Counts or rates, whose mean is exp(intercept + X coef + offset).

    >>> PoissonRegressor().fit([[0], [0], [1], [1]], [1, 3, 5, 7]).predict([[0], [1]]).round(6)
    array([2., 6.])
    """

    _kind = "poisson"


class NegativeBinomialRegressor(GeneralizedRegressor):
    """Counts whose variance is mean + mean² / `theta_`, with the log link.

    >>> model = NegativeBinomialRegressor().fit([[0], [0], [1], [1]], [0, 8, 1, 23])
    >>> model.predict([[0], [1]]).round(6)
    array([ 4., 12.])
    """

    _kind = "negative_binomial"

    def _show(self, coef: Array, intercept: Array, flat: bool) -> None:
        super()._show(coef, intercept, flat)
        self.theta_ = vars(self.fitted_.family)["theta"]

    def _as_fitted(self) -> Fitted:
        """No prediction needs theta, but a score and a file do."""
        fitted, family = super()._as_fitted(), NegativeBinomial(theta=self._by_hand("theta_"))
        if family == fitted.family:
            return fitted
        return without_rows(family, fitted.coef, fitted.intercept, fitted.fit_intercept)


class GammaRegressor(GeneralizedRegressor):
    """Positive amounts whose deviation is in proportion to their mean, with the log link.

    >>> GammaRegressor().fit([[0], [0], [1], [1]], [1, 3, 5, 7]).predict([[0], [1]]).round(6)
    array([2., 6.])
    """

    _kind = "gamma"


@parameters
class TweedieRegressor(GeneralizedRegressor):
    """Amounts whose variance is mean ** power. Between 1 and 2, they may be zero.

    As in scikit-learn, the default power is 0, and `link="auto"` is the log for a power above 0.

    >>> model = TweedieRegressor(power=1.5).fit([[0], [0], [1], [1]], [0, 4, 5, 7])
    >>> model.predict([[0], [1]]).round(6)
    array([2., 6.])
    """

    power: float = 0.0
    link: str = "auto"

    _kind = "tweedie"

    def _family(self, n_outputs: int) -> Family:
        link = self.link
        if link == "auto":
            link = "identity" if isinstance(self.power, Real) and self.power <= 0 else "log"
        return family_of(self._kind, power=self.power, link=link)


@parameters
class QuantileRegressor(Regressor, PenaltyFactor, HighsHint):
    """Minimise mean(pinball loss) + alpha |coef|₁, exactly.

    >>> QuantileRegressor().fit([[0], [1], [2], [3], [4]], [0, 1, 2, 3, 40]).coef_.round(6)
    array([1.])
    """

    quantile: float = 0.5
    alpha: float = 0.0
    solver: str = "auto"

    _task = Task(labels=False)

    def _family(self, n_outputs: int) -> Family:
        return family_of("quantile", quantile=self.quantile)
