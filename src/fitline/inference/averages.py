"""Averages of predictions over rows, with their errors by the delta method.

Each estimate is an array of shape (outcomes, 1 + parameters): its value, and then its gradient by
the coefficients of [1, x] for each contrast and by the family's own parameters.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from fitline.fitting.fitted import Fitted
from fitline.inference.uncertainty import Uncertainty, critical_value, two_sided_p
from fitline.linalg.arrays import Array
from fitline.linalg.matrix import Matrix


class SomeColumns(Protocol):
    """Other values for some columns of X, and for a part of the offset."""

    def scores(self, coef: Array) -> Any: ...
    def sums(self, weights: Array, n_columns: int) -> Array: ...


@dataclass(frozen=True)
class ScoredRows:
    fitted: Fitted
    X: Matrix
    eta: Array
    weights: Array | None

    def _weighted(self, values: Array) -> Array:
        return values if self.weights is None else values * self.weights

    @cached_property
    def _column_sums(self) -> Array:
        return self.X.sums(self._weighted(np.ones((1, self.X.shape[0]))))

    def _by_score(self, slopes: Array) -> Array:
        return slopes[:, : self.fitted.family.n_contrasts].reshape(-1, slopes.shape[-1])

    def _estimate(self, values: Array, slopes: Array, of_columns: Array) -> Array:
        totals, n_contrasts = slopes.sum(axis=2), self.fitted.family.n_contrasts
        by_score = np.column_stack([totals[:, :n_contrasts].ravel(), of_columns])
        own = totals[:, n_contrasts:]
        return np.column_stack([values.sum(axis=1), by_score.reshape(len(values), -1), own])

    def summed_mean(self, others: Array, columns: Array, part: SomeColumns) -> Array:
        """Sum the prediction, with `part` in the place of some columns. `others` is eta less those."""
        eta = others + part.scores(self.fitted.coef)
        values, slopes = map(self._weighted, self.fitted.family.reported(eta))
        of_columns = part.sums(self._by_score(slopes), len(columns))
        if not columns.all():
            same = self._column_sums if self.fitted.family.identity_link else None
            of_columns += (self.X.sums(self._by_score(slopes)) if same is None else same) * ~columns
        return self._estimate(values, slopes, of_columns)

    def summed_slope(self, derivative: SomeColumns) -> Array:
        """Sum the derivative of the prediction, given that of X and the offset."""
        family, X = self.fitted.family, self.X
        change = np.broadcast_to(derivative.scores(self.fitted.coef), self.eta.shape)
        slopes = self._weighted(family.reported(self.eta)[1])
        bends = self._weighted(family.expected_bends(self.eta, change)[-len(slopes) :])
        values = (slopes[:, : family.n_contrasts] * family.contrasts(change)).sum(axis=1)
        of_columns = X.sums(self._by_score(bends))
        of_columns += derivative.sums(self._by_score(slopes), X.shape[1])
        return self._estimate(values, bends, of_columns)


def by_contrast(fitted: Fitted, estimates: Array) -> Array:
    """Return a view of the gradients by the coefficients, of shape (..., contrasts, 1 + p)."""
    shape = fitted.family.n_contrasts, 1 + fitted.coef.shape[1]
    return estimates[..., 1 : 1 + shape[0] * shape[1]].reshape(*estimates.shape[:-1], *shape)


def is_determined(fitted: Fitted, estimates: Array) -> Array:
    """Return the mask of the estimates that are the same whichever aliased columns are dropped."""
    if (ties := fitted.dependence) is None:
        return np.ones(len(estimates), bool)
    gradients = by_contrast(fitted, estimates)
    # An average of training rows has the slack that each of them has; a difference has far less.
    allowed = ties.slack * (np.abs(gradients[..., :1]) + 1e-6 * np.abs(gradients[..., :1]).max())
    allowed += 1e-6 * np.abs(gradients) @ np.abs(ties.relations).T + 1e-9 * ties.slack
    return (np.abs(gradients @ ties.relations.T) <= allowed).all(axis=(1, 2))


def standard_errors(fitted: Fitted, uncertainty: Uncertainty | None, estimates: Array) -> Array:
    """Return one for each row of `estimates`, or NaN where the fit gives none."""
    if uncertainty is None:
        return np.full(len(estimates), np.nan)
    shifted = estimates.copy()
    gradients = by_contrast(fitted, shifted)
    gradients[..., 1:] -= gradients[..., :1] * uncertainty.shift
    return uncertainty.of_combinations(shifted[:, 1:])


def wald_columns(
    values: Array, errors: Array, uncertainty: Uncertainty | None, level: float
) -> dict[str, Array]:
    df = None if uncertainty is None else uncertainty.df
    margin = critical_value(level, df) * errors
    with np.errstate(all="ignore"):
        p = two_sided_p(values / errors, df)
    limits = {"ci_low": values - margin, "ci_high": values + margin}
    return {"estimate": values, "se": errors, "p": p, **limits}
