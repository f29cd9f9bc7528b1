"""Metrics of predicted amounts. The truth and the prediction are (n,), or (n, targets)."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from fitline.errors import FitlineWarning, InputError
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.metrics.rows import Piece, Rows, check_choice
from fitline.metrics.tallies import Spread, Total, absolute_errors, explained_share, squared_errors
from fitline.sources.checks import LARGEST, SMALLEST

T = TypeVar("T")
Tally: TypeAlias = Callable[[Array, Array, Array | None], T]


def mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """Return the mean of (y - ŷ)².

    With several targets, `multioutput` is "uniform_average", "raw_values" or their weights.

    >>> mean_squared_error([1, 2, 3], [1, 2, 6])
    3.0
    """
    errors = _fold(Rows(y_true, y_pred, sample_weight), squared_errors)
    return _over_targets(errors.mean, multioutput)


def root_mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """Return the square root of the mean of (y - ŷ)², which is in the target's units.

    >>> root_mean_squared_error([0, 0], [1, 7])
    5.0
    """
    rows = Rows(y_true, y_pred, sample_weight)
    errors, unit = _fold_in_range(rows, squared_errors, lambda errors: errors.sum)
    return _over_targets(unit * np.sqrt(errors.mean), multioutput)


def mean_absolute_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """Return the mean of |y - ŷ|.

    >>> mean_absolute_error([1, 2, 3], [1, 2, 6])
    1.0
    """
    errors = _fold(Rows(y_true, y_pred, sample_weight), absolute_errors)
    return _over_targets(errors.mean, multioutput)


def r2_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """Return 1 - SSE / SST: 1 for a perfect prediction, and 0 for one as good as the mean.

    A constant target scores 1 if it is predicted exactly and 0 otherwise, or without
    `force_finite` NaN and -inf. `multioutput` may also be "variance_weighted".

    >>> r2_score([1, 2, 3], [1, 2, 4])
    0.5
    """
    rows = Rows(y_true, y_pred, sample_weight)
    (errors, spread), unit = _fold_in_range(rows, _errors_and_spread, lambda both: both[1].squares)
    if rows.n_rows < 2:
        warnings.warn("R² does not exist for a single row.", FitlineWarning, stacklevel=2)
        return math.nan
    exact, missed = (1.0, 0.0) if force_finite else (math.nan, -math.inf)
    sse, sst = errors.sum, spread.squares
    scores = np.where(sst > 0, explained_share(sse, sst), np.where(sse == 0, exact, missed))
    if isinstance(multioutput, str) and multioutput == "variance_weighted":
        multioutput = sst * (unit / np.max(unit)) ** 2 if np.any(sst) else "uniform_average"
    return _over_targets(scores, multioutput)


def sums_of_squares(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> tuple[Any, Any, Any]:
    """Return SST = Σ(y - ȳ)², SSR = Σ(ŷ - ȳ)² and SSE = Σ(y - ŷ)²; arrays for several targets.

    SST = SSR + SSE on the training rows of a least-squares fit with an intercept.

    >>> sums_of_squares([1, 3, 5, 7], [2, 2, 6, 6])
    (20.0, 16.0, 4.0)
    """
    errors, truth, predicted = _fold(Rows(y_true, y_pred, sample_weight), _errors_and_both_spreads)
    sums = truth.squares, predicted.squares_about(truth.mean), errors.sum
    sst, ssr, sse = (value if np.ndim(value) else float(value) for value in sums)
    return sst, ssr, sse


def _errors_and_spread(y: Array, predicted: Array, weights: Array | None) -> tuple[Total, Spread]:
    return squared_errors(y, predicted, weights), Spread.of(y, weights)


def _errors_and_both_spreads(
    y: Array, predicted: Array, weights: Array | None
) -> tuple[Total, Spread, Spread]:
    return *_errors_and_spread(y, predicted, weights), Spread.of(predicted, weights)


def _fold_in_range(rows: Rows, tally: Tally[T], squares: Callable[[T], Any]) -> tuple[T, Any]:
    """Return a tally and its unit: 1, or the values' size if `squares` overflow or vanish."""
    result = _fold(rows, tally)
    if np.all((squares(result) > SMALLEST**2) & (squares(result) < LARGEST**2)):
        return result, 1.0
    limits = np.finfo(float)
    unit = np.clip(_fold(rows, _sizes).mean, limits.tiny, limits.max)
    unit = np.ldexp(0.5, np.frexp(unit)[1])  # a power of two, which divides without rounding
    return _fold(rows, partial(_in_unit, unit, tally)), unit


def _sizes(y: Array, predicted: Array, weights: Array | None) -> Total:
    return Total.of(abs(y) + abs(predicted), weights)


def _in_unit(unit: Any, tally: Tally[T], y: Array, predicted: Array, weights: Array | None) -> T:
    by_target = namespace(y).asarray(unit)[..., None]
    return tally(y / by_target, predicted / by_target, weights)


def _fold(rows: Rows, tally: Tally[T]) -> T:
    if rows.truth.shape != rows.predicted.shape:
        raise InputError(
            f"y_true has shape {rows.truth.shape}, but y_pred has shape {rows.predicted.shape}. "
            "They must have the same targets."
        )
    with np.errstate(over="ignore", invalid="ignore"):
        return rows.fold(partial(_on_numbers, tally))


def _on_numbers(tally: Tally[T], truth: Piece, predicted: Piece, weights: Array | None) -> T:
    by_target = namespace(truth.values).ascontiguousarray
    return tally(by_target(truth.numbers().T), by_target(predicted.numbers().T), weights)


def _over_targets(values: Any, multioutput: Any) -> Any:
    values = np.atleast_1d(values)
    if multioutput is None or isinstance(multioutput, str):
        check_choice("multioutput", multioutput, ("uniform_average", "raw_values", None))
        return values if multioutput == "raw_values" else float(values.sum() / len(values))
    weights = Piece("multioutput", np.atleast_1d(to_host(multioutput))).numbers()
    if weights.shape != values.shape or weights.sum() <= 0:
        raise InputError(
            f"multioutput must give a weight to each of the {len(values)} targets, not all zero."
        )
    return float(np.average(values, weights=weights))
