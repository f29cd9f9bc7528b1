"""Confidence and prediction intervals for new rows."""

from dataclasses import dataclass

import numpy as np

from fitline.errors import InputError
from fitline.functions import sigmoid
from fitline.linalg.arrays import Array
from fitline.linalg.matrix import Matrix
from fitline.passes.leverage import quadratic_form


@dataclass(frozen=True)
class Uncertainty:
    """The variance of the linear predictor at x is |root @ [1, x - shift]|².

    Measuring from `shift` keeps the digits that a covariance in raw units would cancel.
    """

    shift: Array  # (p,)
    root: Array  # (rank, 1 + p)
    sigma: float | None  # of a linear fit; None for a binary one
    df: int | None  # of Student's t; None for the normal distribution


def check_level(level: float) -> None:
    if not (isinstance(level, float) and 0 < level < 1):
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")


def critical_value(level: float, df: int | None) -> float:
    """Return the half-width of a two-sided interval, in standard errors."""
    from scipy import special

    tail = (1 - level) / 2
    return -float(special.ndtri(tail) if df is None else special.stdtrit(df, tail))


def interval(
    uncertainty: Uncertainty | None, X: Matrix, eta: Array, kind: str, level: float
) -> Array:
    """Return the (n, 2) limits around the linear predictor `eta`, of shape (n,).

    A prediction interval is for a new row of weight 1. A binary fit has only confidence
    intervals, which are for the probability of the second class.
    """
    check_level(level)
    if kind not in ("confidence", "prediction"):
        raise InputError(f"kind must be 'confidence' or 'prediction', not {kind!r}.")
    if uncertainty is None:
        raise InputError(
            "Intervals need a linear or binary fit with a standard error for every term. This one "
            "is penalised, class-weighted, separated, unconverged, a softmax or short of rows."
        )
    variance = quadratic_form(X, uncertainty.shift, uncertainty.root)
    if kind == "prediction":
        if uncertainty.sigma is None:
            raise InputError("A class has no prediction interval. Use kind='confidence'.")
        variance = variance + uncertainty.sigma**2
    margin = critical_value(level, uncertainty.df) * np.sqrt(variance)
    limits = np.column_stack([eta - margin, eta + margin])
    return sigmoid(limits) if uncertainty.sigma is None else limits
