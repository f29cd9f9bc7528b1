"""The straight line through points, y = a x + b."""

from typing import Any

import numpy as np

from fitline import metrics
from fitline.errors import InputError
from fitline.estimators import inputs
from fitline.estimators.applying import Finish
from fitline.estimators.linear import Regressor
from fitline.estimators.training import Task, Training
from fitline.linalg.arrays import Array, on_gpu


def _as_column(x: Any) -> Any:
    if not (on_gpu(x) or inputs.is_dask(x)):
        x = x if np.ma.is_masked(x) else np.asarray(x)
    if x.ndim != 1:
        raise InputError(
            f"SimpleLinearRegression takes a one-dimensional x, not one of shape {x.shape}. "
            "Use LinearRegression for a table of features."
        )
    return x.to_frame() if hasattr(x, "to_frame") else x[:, None]


class SimpleLinearRegression(Regressor):
    """Least squares with one feature: the slope `a_` is cov(x, y) / var(x), and `b_` the intercept.

    >>> line = SimpleLinearRegression().fit([1, 2, 4, 6, 8], [2, 5, 7, 8, 9])
    >>> line.predict([7]).round(2)
    array([8.74])
    """

    _task = Task(labels=False)

    def __init__(self) -> None:
        """It has no parameters."""

    def _read(
        self, X: Any, y: Any, weights: Any, offset: Any = None, classes: Array | None = None
    ) -> Training:
        return super()._read(_as_column(X), y, weights, offset)

    def _apply(self, X: Any, finish: Finish, offset: Any) -> Any:
        return super()._apply(_as_column(X), finish, offset)

    @property
    def a_(self) -> float:
        return float(self.coef_[0])

    @property
    def b_(self) -> float:
        return float(self.intercept_)

    @staticmethod
    def mean_squared_error(y_true: Any, y_predicted: Any) -> float:
        """Return mean((y_true - y_predicted)²)."""
        return metrics.mean_squared_error(y_true, y_predicted)

    @staticmethod
    def r_square(y_true: Any, y_predicted: Any) -> float:
        """Return 1 - SSE / SST."""
        return metrics.r2_score(y_true, y_predicted)
