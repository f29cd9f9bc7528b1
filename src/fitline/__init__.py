"""Linear, logistic and softmax regression: build a model, learn its weights, measure it.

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
    from fitline.estimators.linear import ElasticNet, Lasso, LinearRegression, Ridge
    from fitline.estimators.logistic import LogisticRegression
    from fitline.estimators.simple import SimpleLinearRegression
    from fitline.estimators.tuned import ElasticNetCV, LassoCV, LogisticRegressionCV, RidgeCV
    from fitline.functions import one_hot, relu, sigmoid, softmax
    from fitline.inference.nested import anova
    from fitline.inference.summary import Summary
    from fitline.loading import load
    from fitline.model import Model, fit

__version__ = "0.1.0"

__all__ = [
    "CollinearityWarning",
    "ConvergenceWarning",
    "DivergenceError",
    "ElasticNet",
    "ElasticNetCV",
    "FitlineWarning",
    "InputError",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Model",
    "Ridge",
    "RidgeCV",
    "SeparationWarning",
    "SimpleLinearRegression",
    "Summary",
    "anova",
    "fit",
    "load",
    "metrics",
    "one_hot",
    "plot",
    "relu",
    "sigmoid",
    "softmax",
]

_HOMES = {
    "estimators.linear": ("ElasticNet", "Lasso", "LinearRegression", "Ridge"),
    "estimators.logistic": ("LogisticRegression",),
    "estimators.simple": ("SimpleLinearRegression",),
    "estimators.tuned": ("ElasticNetCV", "LassoCV", "LogisticRegressionCV", "RidgeCV"),
    "functions": ("one_hot", "relu", "sigmoid", "softmax"),
    "inference.nested": ("anova",),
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
