"""Test a model against a larger one that contains it."""

import math
from collections.abc import Callable

import numpy as np
import scipy.linalg

from fitline.errors import InputError
from fitline.inference.hypotheses import (
    Test,
    column_names,
    from_chi_squared,
    uncertainty_of,
    wald_statistic,
)
from fitline.inference.summary import Summary
from fitline.linalg.arrays import Array

# Gives A, where the smaller model's [1, X] is the larger one's times A; or None if there is none.
Embedding = Callable[[Summary, Summary], Array | None]


def nested_test(first: Summary, second: Summary, embedding: Embedding | None = None) -> Test:
    """Return the F or likelihood-ratio test, or Wald's where the larger model's errors are robust."""
    for summary in (first, second):
        if summary.method != "plain" or all(term.se is None for term in summary.terms):
            raise InputError("anova needs converged, unpenalised fits that have standard errors.")
    small, large = sorted((first, second), key=lambda summary: -(summary.df_residual or 0))
    _check_same_rows(small, large)
    assert small.df_residual is not None
    assert large.df_residual is not None
    A = _by_columns(small, large)
    A = embedding(small, large) if A is None and embedding else A
    df, family = small.df_residual - large.df_residual, large.family
    if A is None or df == 0:
        raise InputError(
            "The models are not nested: one must have all the other's terms, and more."
        )
    if large.cov not in ("classical", "quasi") or not family.has_likelihood:
        return _wald(large, A, df)
    if small.cov not in ("classical", "quasi"):
        raise InputError(
            f"The smaller model has cov={small.cov!r}, and the test uses the larger one's errors, "
            "which are classical. Fit both with the same cov."
        )
    if large.perfect:
        return Test("F", math.nan, df, large.df_residual, math.nan)
    if family.estimates_dispersion or large.cov == "quasi":
        key = "sse" if "sse" in large.statistics else "deviance"
        dispersion = large.statistics.get("dispersion") or large.sse / large.df_residual
        gain = max(getattr(small, key) - getattr(large, key), 0.0)
        return from_chi_squared(gain / dispersion, df, large.df_residual)
    found = from_chi_squared(max(2 * (large.log_likelihood - small.log_likelihood), 0.0), df, None)
    return Test("likelihood ratio", found.statistic, df, large.df_residual, found.p)


def _check_same_rows(small: Summary, large: Summary) -> None:
    if small.family.title != large.family.title or (small.n_rows, small.classes) != (
        large.n_rows,
        large.classes,
    ):
        raise InputError(
            f"The two models must be of one kind and fitted to the same rows, but they have "
            f"{small.n_rows:,} and {large.n_rows:,}. Drop the rows with missing values first."
        )
    if small.target != large.target:
        raise InputError(
            f"The two models have different targets: {small.target!r} and {large.target!r}."
        )
    if small.data and large.data and (difference := small.data.row_difference(large.data)):
        raise InputError(f"The two models differ in their {difference}, so no test compares them.")


def has_intercept(summary: Summary) -> bool:
    return len(uncertainty_of(summary).first_terms) > 0


def _by_columns(small: Summary, large: Summary) -> Array | None:
    """Return the embedding, if each column of the smaller model is one of the larger's."""
    ours, theirs = column_names(small), column_names(large)
    if small.data and large.data:
        same = small.data.same_columns(large.data)
    else:
        same = np.array(ours, object)[:, None] == np.array(theirs, object)
    same_name = np.array(ours, object)[:, None] == np.array(theirs, object)
    if small.groups is not None and (same_name.any(axis=1) & ~(same & same_name).any(axis=1)).any():
        raise InputError(
            "The two models differ in their rows: a column of one name has other values."
        )
    needed = np.array([name not in small.aliased for name in ours], bool)
    if (needed & ~same.any(axis=1)).any() or has_intercept(small) > has_intercept(large):
        return None
    A = np.zeros((1 + len(theirs), 1 + len(ours)))
    A[0, 0] = has_intercept(small)
    for column in np.flatnonzero(needed):
        A[1 + np.argmax(same[column] * (1 + same_name[column])), 1 + column] = 1.0
    return A


def _wald(large: Summary, A: Array, df: int) -> Test:
    """Test that the larger model's coefficients lie in the span of A."""
    uncertainty, names = uncertainty_of(large), column_names(large)
    n_first, n_contrasts = len(uncertainty.first_terms), large.family.n_contrasts
    has_term = np.array([n_first == 1, *(name not in large.aliased for name in names)])
    unit = np.abs(A).max(axis=1, initial=0.0)
    unit[unit == 0] = 1.0
    inside = (A / unit[:, None])[has_term]
    restrictions = (
        scipy.linalg.null_space(inside.T, 1e-9).T / unit[has_term]
        if inside.any()
        else np.eye(len(inside))
    )
    restrictions[np.abs(restrictions) < 1e-12 * np.abs(restrictions).max(axis=1, keepdims=True)] = (
        0.0
    )
    L = np.zeros((len(restrictions), n_first + len(names)))
    L[:, np.flatnonzero(has_term) + n_first - 1] = restrictions
    for_each_class = np.kron(np.eye(n_contrasts), L)
    statistic = wald_statistic(large, for_each_class) if len(for_each_class) == df else math.nan
    if math.isnan(statistic):
        raise InputError(
            "The larger model's errors cannot test its extra terms: some have no standard error or "
            "are aliased, or there are more of them than clusters."
        )
    return from_chi_squared(statistic, df, uncertainty.df)
