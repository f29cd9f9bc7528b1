"""Confidence and prediction intervals for new rows."""

import numpy as np

from fitline.errors import InputError
from fitline.fitting.fitted import Fitted
from fitline.functions import sigmoid
from fitline.inference.uncertainty import Uncertainty, check_level, critical_value
from fitline.linalg.arrays import Array
from fitline.linalg.matrix import Matrix, row_chunks


def interval(
    fitted: Fitted, uncertainty: Uncertainty | None, X: Matrix, eta: Array, kind: str, level: float
) -> Array:
    """Return the limits for rows with the scores `eta`: of shape (n, 2), or (n, classes, 2).

    They are NaN for a row of which the training rows say nothing. A prediction interval is for a
    new row of weight 1. Of two classes, the limits are those of the second one's probability.
    """
    check_level(level)
    if kind not in ("confidence", "prediction"):
        raise InputError(f"kind must be 'confidence' or 'prediction', not {kind!r}.")
    if uncertainty is None:
        raise InputError(
            "Intervals need a fit with standard errors. This one is penalised, class-weighted, "
            "completely separated, unconverged or short of rows."
        )
    if kind == "prediction" and uncertainty.sigma is None:
        raise InputError(
            f"A {fitted.family.title} model has no prediction interval. Use kind='confidence'."
        )
    reach = critical_value(level, uncertainty.df) * np.array([-1.0, 1.0])
    if fitted.n_classes > 2:
        limits = _of_probabilities(fitted, uncertainty, X, eta, reach)
    else:
        variance = uncertainty.of_scores(X) + (uncertainty.sigma or 0.0) ** 2 * (
            kind == "prediction"
        )
        ends = eta[0] + reach[:, None] * np.sqrt(variance)
        limits = np.column_stack([fitted.family.expected(end[None])[-1] for end in ends])
    if fitted.dependence is not None:
        limits[~fitted.dependence.determines(X)] = np.nan
    return limits


def _of_probabilities(
    fitted: Fitted, uncertainty: Uncertainty, X: Matrix, eta: Array, reach: Array
) -> Array:
    """The delta method on each class's log odds, so that the limits stay between 0 and 1."""
    family, limits = fitted.family, np.empty((X.shape[0], fitted.n_classes, 2))
    for rows in row_chunks(X.shape[0], fitted.n_classes * uncertainty.root.shape[1]):
        Z = np.column_stack(
            [np.ones(rows.stop - rows.start), X.rows(rows).dense() - uncertainty.shift]
        )
        slopes, p = (
            family.expected_slopes(eta[:, rows]).transpose(2, 0, 1),
            family.expected(eta[:, rows]).T,
        )
        of_scores = (slopes[:, :, : family.n_contrasts, None] * Z[:, None, None]).reshape(
            *p.shape, -1
        )
        gradients = np.concatenate([of_scores, slopes[:, :, family.n_contrasts :]], axis=2)
        errors = uncertainty.of_combinations(gradients.reshape(p.size, -1)).reshape(p.shape)
        with np.errstate(all="ignore"):
            log_odds, spread = np.log(p / (1 - p)), errors / np.maximum(p * (1 - p), 1e-300)
            limits[rows] = sigmoid(log_odds[:, :, None] + spread[:, :, None] * reach)
    return limits
