"""The covariance of a fit's parameters, in the form that tests, intervals and effects all use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.linalg.arrays import Array
from fitline.linalg.matrix import Matrix

# A combination has no standard error if a blind direction moves it by this share of one.
BLIND_SHARE = 1e-5


@dataclass(frozen=True)
class Uncertainty:
    """A combination c of the parameters has the variance |root c|² - |less c|².

    The parameters are the coefficients of [1, x - shift] for each contrast, and then the family's
    own. Measuring from `shift` keeps the digits that a covariance in raw units would cancel.
    """

    shift: Array  # (p,)
    root: Array  # (rank, parameters)
    sigma: float | None  # the deviation of a new row about a linear fit
    df: int | None  # of Student's t; None for the normal distribution
    # The summary's first terms, one in each row, as combinations of the intercept and own parameters.
    first_terms: Array
    less: Array | None = None  # only two-way clusters, which subtract a meat, need it
    blind: Array | None = None  # directions along which the data says nothing of the variance

    def variances(self, squared_length: Callable[[Array], Array]) -> Array:
        """Return the variances of some combinations, given a function for their |M c|².

        They are NaN where there is no estimate.
        """
        variance = total = squared_length(self.root)
        if self.less is not None:
            variance = total - squared_length(self.less)
            variance[variance <= 0] = np.nan
        if self.blind is not None:
            variance = np.where(
                squared_length(self.blind) > BLIND_SHARE**2 * total, np.nan, variance
            )
        return variance

    def of_combinations(self, combinations: Array) -> Array:
        """Return the standard error of each row's combination of the parameters."""
        return self.variances(lambda M: ((M @ combinations.T) ** 2).sum(axis=0)) ** 0.5

    def of_scores(self, X: Matrix) -> Array:
        """Return the variance of each row's linear predictor, for a single score."""
        return self.variances(lambda M: X.squared_lengths(M, self.shift))

    def by_term(self, vectors: Array) -> Array:
        """Turn rows of parameters into rows of the summary's terms."""
        side, n_own = 1 + len(self.shift), self.first_terms.shape[1] - 1
        n_contrasts = (vectors.shape[1] - n_own) // side
        w = vectors[:, : n_contrasts * side].reshape(len(vectors), n_contrasts, side)
        intercepts = w[:, :, :1] - w[:, :, 1:] @ self.shift[:, None]
        if n_own:
            intercepts = np.concatenate([intercepts, vectors[:, None, -n_own:]], axis=2)
        terms = np.concatenate([intercepts @ self.first_terms.T, w[:, :, 1:]], axis=2)
        return terms.reshape(len(vectors), n_contrasts * terms.shape[2])

    def of_terms(self) -> Array:
        """Return the standard errors of the summary's terms."""
        return self.variances(lambda M: (self.by_term(M) ** 2).sum(axis=0)) ** 0.5

    def covariance(self, combinations: Array | None = None) -> Array:
        """Return the covariance of some combinations of the summary's terms, or of the terms."""

        def projected(M: Array) -> Array:
            return self.by_term(M) if combinations is None else self.by_term(M) @ combinations.T

        root = projected(self.root)
        covariance = root.T @ root
        if self.less is not None:
            covariance -= (less := projected(self.less)).T @ less
        unknown = np.isnan(self.variances(lambda M: (projected(M) ** 2).sum(axis=0)))
        covariance[unknown] = covariance[:, unknown] = np.nan
        return covariance


def check_level(level: float) -> None:
    if not (isinstance(level, float) and 0 < level < 1):
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")


def critical_value(level: float, df: int | None) -> float:
    """Return the half-width of a two-sided interval, in standard errors."""
    from scipy import special

    tail = (1 - level) / 2
    return -float(special.ndtri(tail) if df is None else special.stdtrit(df, tail))


def two_sided_p(statistic: Any, df: int | None) -> Any:
    from scipy import special

    return 2 * (special.ndtr(-abs(statistic)) if df is None else special.stdtr(df, -abs(statistic)))
