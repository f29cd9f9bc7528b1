"""Counts, costs and quantiles. docs/estimators.md describes every parameter."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from fitline.estimators.linear import Regressor
from fitline.estimators.training import Training
from fitline.families import Family, family_of
from fitline.fitting.fitted import Fitted
from fitline.inference.evaluate import explained_deviance
from fitline.linalg.arrays import Array


class GeneralizedRegressor(Regressor):
    """Minimise mean(deviance) / 2 + alpha (l1_ratio |coef|₁ + (1 - l1_ratio) |coef|² / 2)."""

    _several_targets = False

    def __init__(
        self,
        *,
        alpha: float = 0.0,
        fit_intercept: bool = True,
        l1_ratio: float | None = None,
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = getattr(self, "power", 1) > 0
        return tags

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Return D², the share of the deviance about the mean of y that the model explains."""
        fitted, training = self._current(), self._read(X, y, sample_weight, offset=offset)
        self._check_columns(training.names, training.source.n_columns)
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

    def _adopt(
        self, fitted: Fitted, names: Sequence[str] | None, classes: Array | None, flat: bool
    ) -> None:
        super()._adopt(fitted, names, classes, flat)
        self.theta_ = vars(fitted.family)["theta"]


class GammaRegressor(GeneralizedRegressor):
    """Positive amounts whose deviation is in proportion to their mean, with the log link.

    >>> GammaRegressor().fit([[0], [0], [1], [1]], [1, 3, 5, 7]).predict([[0], [1]]).round(6)
    array([2., 6.])
    """

    _kind = "gamma"


class TweedieRegressor(GeneralizedRegressor):
    """Amounts whose variance is mean ** power. Between 1 and 2, they may be zero.

    As in scikit-learn, the default power is 0, and `link="auto"` is the log for a power above 0.

    >>> model = TweedieRegressor(power=1.5).fit([[0], [0], [1], [1]], [0, 4, 5, 7])
    >>> model.predict([[0], [1]]).round(6)
    array([2., 6.])
    """

    _kind = "tweedie"

    def __init__(
        self,
        *,
        power: float = 0.0,
        link: str = "auto",
        alpha: float = 0.0,
        fit_intercept: bool = True,
        l1_ratio: float | None = None,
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

    def _family(self, training: Training) -> Family:
        link = self.link
        if link == "auto":
            link = "identity" if isinstance(self.power, Real) and self.power <= 0 else "log"
        return family_of(self._kind, power=self.power, link=link)


class QuantileRegressor(Regressor):
    """Minimise mean(pinball loss) + alpha |coef|₁, exactly.

    >>> QuantileRegressor().fit([[0], [1], [2], [3], [4]], [0, 1, 2, 3, 40]).coef_.round(6)
    array([1.])
    """

    _kind = "quantile"
    _several_targets = False

    def __init__(
        self,
        *,
        quantile: float = 0.5,
        alpha: float = 0.0,
        fit_intercept: bool = True,
        penalty_factor: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())
