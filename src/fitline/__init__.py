"""Regression: build a model, learn its weights, measure it, and hand it over.

Names load on first use, so that the command starts without scikit-learn or matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fitline.errors import (
    CollinearityWarning,
    ConvergenceWarning,
    DivergenceError,
    FitlineWarning,
    InputError,
    SeparationWarning,
)

if TYPE_CHECKING:
    from fitline import metrics, plot
    from fitline.estimators.amounts import (
        GammaRegressor,
        NegativeBinomialRegressor,
        PoissonRegressor,
        QuantileRegressor,
        TweedieRegressor,
    )
    from fitline.estimators.lasso import ElasticNet, ElasticNetCV, Lasso, LassoCV
    from fitline.estimators.linear import LinearRegression
    from fitline.estimators.logistic import LogisticRegression
    from fitline.estimators.logistic_cv import LogisticRegressionCV
    from fitline.estimators.ordinal import OrdinalRegression
    from fitline.estimators.ridge import Ridge, RidgeCV
    from fitline.estimators.ridge_classifier import RidgeClassifier, RidgeClassifierCV
    from fitline.estimators.simple import SimpleLinearRegression
    from fitline.functions import one_hot, relu, sigmoid, softmax
    from fitline.inference.summary import Summary
    from fitline.loading import load
    from fitline.model import Model, fit
    from fitline.model.anova import anova
    from fitline.model.groups.models import Models
    from fitline.model.side_by_side import table

__version__ = "0.2.0"

__all__ = [
    "CollinearityWarning",
    "ConvergenceWarning",
    "DivergenceError",
    "ElasticNet",
    "ElasticNetCV",
    "FitlineWarning",
    "GammaRegressor",
    "InputError",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Model",
    "Models",
    "NegativeBinomialRegressor",
    "OrdinalRegression",
    "PoissonRegressor",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "SeparationWarning",
    "SimpleLinearRegression",
    "Summary",
    "TweedieRegressor",
    "anova",
    "fit",
    "load",
    "metrics",
    "one_hot",
    "plot",
    "relu",
    "sigmoid",
    "softmax",
    "table",
]

_HOMES = {
    "estimators.amounts": (
        "GammaRegressor",
        "NegativeBinomialRegressor",
        "PoissonRegressor",
        "QuantileRegressor",
        "TweedieRegressor",
    ),
    "estimators.lasso": ("ElasticNet", "ElasticNetCV", "Lasso", "LassoCV"),
    "estimators.linear": ("LinearRegression",),
    "estimators.logistic": ("LogisticRegression",),
    "estimators.logistic_cv": ("LogisticRegressionCV",),
    "estimators.ordinal": ("OrdinalRegression",),
    "estimators.ridge": ("Ridge", "RidgeCV"),
    "estimators.ridge_classifier": ("RidgeClassifier", "RidgeClassifierCV"),
    "estimators.simple": ("SimpleLinearRegression",),
    "functions": ("one_hot", "relu", "sigmoid", "softmax"),
    "model.groups.models": ("Models",),
    "model.anova": ("anova",),
    "model.side_by_side": ("table",),
    "inference.summary": ("Summary",),
    "loading": ("load",),
    "model": ("Model", "fit"),
}


def __getattr__(name: str) -> Any:
    if name in ("metrics", "plot"):
        return import_module(f"fitline.{name}")
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"fitline.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'fitline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
