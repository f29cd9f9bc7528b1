"""The triangular factor of the centred columns, and which columns depend on earlier ones.

Cholesky's factor of the Gram costs one pass but squares the condition number. Where that loses
too much, Householder's QR of the rows takes over: each block's R stacks on the last and is
factored again.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.accuracy import DEPENDENT, NEARLY_DEPENDENT, WORST_GRAM
from fitline.linalg import cholesky
from fitline.linalg.arrays import EPS, Array, namespace
from fitline.linalg.dense import Dense
from fitline.linalg.matrix import Matrix, bordered_sums, row_chunks
from fitline.linalg.spectrum import Spectrum
from fitline.passes.moments import Moments, gram_cells
from fitline.passes.rounding import rounding_of
from fitline.sources.block import Block
from fitline.sources.source import Source

# A Gram cannot tell a squared pivot below this from zero.
SUSPECT_PIVOT = 1e-10
# What rounding explains of a column may exceed its estimate by this factor, in a sample of rows.
ROUNDING_MARGIN = 1.6
ROWS_FOR_ROUNDING = 200


class ColumnFactor(NamedTuple):
    """R'R is the covariance (plus a ridge) of the kept columns, each divided by its `scale`."""

    kept: Array  # indices
    scale: Array
    R: Array
    condition: float

    def solve(self, gradient: Array) -> Array:
        """Return gradient @ inverse(covariance), of shape (K, p), with 0 for dropped columns."""
        if len(self.kept) == gradient.shape[1]:
            return cholesky.solve(self.R, (gradient / self.scale).T).T / self.scale
        result = np.zeros_like(gradient)
        result[:, self.kept] = self.solve(gradient[:, self.kept])
        return result

    def dropped(self, n_columns: int) -> tuple[int, ...]:
        if len(self.kept) == n_columns:
            return ()
        return tuple(np.setdiff1d(np.arange(n_columns), self.kept).tolist())

    def spectrum(self, ties: Dependence | None, weight: float) -> Spectrum:
        """Return the spectrum of all columns, the dropped ones too, of rows of this total weight."""
        scale = self.scale * weight**0.5
        if ties is None:
            return Spectrum(self.R, scale)
        dropped = (self.R * scale) @ ties.relations[:, 1 + self.kept].T
        return Spectrum(np.hstack([self.R, dropped]), np.r_[scale, np.ones(len(dropped.T))])

    def whitener(self, n_columns: int) -> Array:
        """Return T, of shape (rank, p), for which T (x - mean) has the identity as covariance."""
        of_kept = cholesky.invert_triangle(self.R).T / self.scale
        if len(self.kept) == n_columns:
            return of_kept
        T = np.zeros((len(self.kept), n_columns))
        T[:, self.kept] = of_kept
        return T


class Columns(NamedTuple):
    """What is known of X. The classical covariance of least squares needs no more."""

    moments: Moments
    factor: ColumnFactor


@dataclass(frozen=True)
class Dependence:
    """In every training row, each entry of relations @ [1, x] is within its `slack` of zero.

    The data says nothing of a row where it is not.
    """

    relations: Array  # (dropped columns, 1 + p)
    slack: Array

    def determines(self, X: Matrix) -> Array:
        """Return the mask of the rows whose prediction is the same whichever columns are dropped."""
        breach = X.times(self.relations[:, 1:]) + self.relations[:, :1]
        return (np.abs(breach) <= self.slack[:, None]).all(axis=0)

    def smallest(self, w: Array) -> Array:
        """Return the coefficients of [1, x] that fit as w does, with the slopes of smallest norm."""
        shares = np.linalg.lstsq(self.relations[:, 1:].T, w[:, 1:].T)[0]
        return w - shares.T @ self.relations


def whiten(T: Array, mean: Array, X: Matrix) -> Matrix:
    return Dense(X.affine(np.column_stack([np.zeros(len(T)), T]), mean).T)


def gram_factor(moments: Moments, p: int, ridge: Array | None = None) -> ColumnFactor:
    """Return Cholesky's factor of the first p columns, without those that look dependent."""
    gram = moments.spread[:p, :p] if ridge is None else moments.spread[:p, :p] + np.diag(ridge)
    variance, mean = gram.diagonal(), moments.mean[:p]
    # Rounding of a column with a large offset can pass for a part of its own.
    noise = SUSPECT_PIVOT * variance + (1e3 * EPS * mean) ** 2
    R = cholesky.cholesky(gram) if p else None
    if R is not None and (R.diagonal() ** 2 > noise).all():
        scale = np.sqrt(variance)
        R /= scale
        return ColumnFactor(np.arange(p), scale, R, cholesky.condition(R))
    usable = moments.varying()[:p] if ridge is None else moments.varying()[:p] | (ridge > 0)
    scale = np.sqrt(np.where(usable, variance, np.inf))
    R, kept = cholesky.skipping_cholesky(gram / scale / scale[:, None], abs(noise) / scale**2)
    return ColumnFactor(kept.nonzero()[0], scale[kept], R, cholesky.condition(R))


def factorize(
    source: Source, moments: Moments, intercept: bool, ridge: Array | None = None
) -> ColumnFactor:
    """Return the factor of a source's columns, by QR if the condition number passes WORST_GRAM.

    `moments` are about the mean if there is an intercept, and otherwise about zero.
    """
    p = source.n_columns
    factor = gram_factor(moments, p, ridge)
    if factor.condition > WORST_GRAM or not (
        len(factor.kept) == p or _truly_dependent(source, moments, factor, ridge)
    ):
        factor = _qr_factor(source, moments, intercept, ridge)
    return factor if ridge is not None else without_rounded_copies(source, factor, moments.n_rows)


def without_rounded_copies(source: Source, factor: ColumnFactor, n_rows: int) -> ColumnFactor:
    """Also drop each column that earlier ones explain but for the rounding of the values."""
    if np.abs(factor.R.diagonal()).min(initial=1.0) > NEARLY_DEPENDENT:
        return factor
    rounding = rounding_of(source.glimpse(ROWS_FOR_ROUNDING).X.dense())
    if not np.any(rounding):
        return factor

    def is_rounding(relation: Array, column: int, unexplained: float) -> bool:
        shrinkage = max(1 - np.count_nonzero(relation) / n_rows, 0.0) ** 0.5
        return unexplained < ROUNDING_MARGIN * shrinkage * rounding.of_combination(relation, column)

    R, limits = factor.R * factor.scale, np.zeros(source.n_columns)
    limits[factor.kept] = NEARLY_DEPENDENT * factor.scale
    reduced = _without_dependent(R, factor.kept, limits, is_rounding)
    return reduced if len(reduced.kept) < len(factor.kept) else factor


def _without_dependent(
    R: Array, kept: Array, limits: Array, is_dependent: Callable[[Array, int, float], bool]
) -> ColumnFactor:
    """Delete columns from a triangle, in order. Only those with a pivot within `limits` are tried.

    `is_dependent` is given the combination of columns that is nearly zero, the last column in it,
    and the combination's standard deviation.
    """
    j = 0
    while j < len(kept):
        relation, unexplained = np.zeros(len(limits)), abs(R[j, j])
        if suspect := unexplained <= limits[kept[j]]:
            relation[kept[:j]] = -cholesky.solve_triangle(R[:j, :j], R[:j, j])
            relation[kept[j]] = 1.0
        if not (suspect and is_dependent(relation, kept[j], unexplained)):
            j += 1
            continue
        R, kept = np.delete(R, j, axis=1), np.delete(kept, j)
        R[j:-1, j:] = _triangle(R[j:, j:]) if j < len(kept) else 0.0
        R = R[:-1]
    scale = np.linalg.norm(R, axis=0)
    R = np.asfortranarray(R / scale)
    return ColumnFactor(kept, scale, R, cholesky.condition(R))


def _relations(moments: Moments, factor: ColumnFactor, dropped: Array, p: int) -> Array:
    """Return each dropped column less its regression on the kept ones, as a row of multipliers."""
    relations = -factor.solve(moments.spread[dropped, :p])
    relations[np.arange(len(dropped)), dropped] = 1.0
    return relations


def _covariances_with(relations: Array, mean: Array, block: Block) -> Array:
    values = block.X.affine(np.column_stack([np.zeros(len(relations)), relations]), mean)
    return bordered_sums(block.weighted(values), *block.X.centred(mean))[:, 1:]


def dependence(source: Source, moments: Moments, factor: ColumnFactor) -> Dependence | None:
    """Return what ties the dropped columns to the others, if there are any."""
    p = source.n_columns
    if not len(dropped := np.array(factor.dropped(p), np.intp)):
        return None
    slopes, mean = _relations(moments, factor, dropped, p), moments.mean[:p]
    for _ in range(2 * (factor.condition > WORST_GRAM)):  # the rows mend the digits that it lost
        left = source.fold(partial(_covariances_with, slopes, mean))
        slopes -= factor.solve(left / moments.weight)
    deviation = np.sqrt(np.abs(moments.variance[:p]))
    # In a column of tiny units, the rounding of a zero could otherwise pass for a large multiplier.
    slopes[np.abs(slopes) * deviation < DEPENDENT * deviation[dropped, None]] = 0.0
    unexplained = np.abs(((slopes @ moments.spread[:p, :p]) * slopes).sum(axis=1)) ** 0.5
    slack = 20 * unexplained + np.abs(slopes) @ (1e-6 * deviation + 1e-12 * np.abs(mean))
    return Dependence(np.column_stack([-slopes @ mean, slopes]), slack)


def _negligible(relations: Array, moments: Moments, own_variance: Array) -> Array:
    """Return the size below which each combination of columns is zero but for rounding."""
    p = relations.shape[1]
    rounding = 1e-13 * np.sqrt(moments.variance[:p]) + 2 * EPS * np.abs(moments.mean[:p])
    return DEPENDENT * np.sqrt(own_variance) + np.abs(relations) @ rounding


def _combination_squares(relations: Array, mean: Array, block: Block) -> Array:
    coef = np.column_stack([np.zeros(len(relations)), relations])
    sums = namespace(block.y).zeros(len(relations))
    for rows in row_chunks(block.n_rows, len(relations)):
        sums += block.X.rows(rows).affine(coef, mean) ** 2 @ block.row_weights()[rows]
    return sums


def _truly_dependent(
    source: Source, moments: Moments, factor: ColumnFactor, ridge: Array | None
) -> bool:
    """Check on the rows, in one light pass, that the kept columns explain the dropped ones."""
    p = source.n_columns
    dropped = np.array(factor.dropped(p))
    if ridge is not None and ridge[dropped].any():
        return False
    dropped = dropped[moments.varying()[dropped]]
    if not dropped.size:
        return True
    relations = _relations(moments, factor, dropped, p)
    squares = source.fold(partial(_combination_squares, relations, moments.mean[:p]))
    limits = _negligible(relations, moments, moments.variance[dropped])
    return bool((np.sqrt(squares / moments.weight) <= limits).all())


def _triangle(A: Array) -> Array:
    return namespace(A).linalg.qr(A, mode="r") if len(A) else A


def _merge_triangles(top: Array, bottom: Array) -> Array:
    return _triangle(namespace(top).concatenate([top, bottom]))


def _block_triangle(mean: Array, block: Block) -> Array:
    R = namespace(block.y).zeros((0, 1 + len(mean)))
    for rows in row_chunks(block.n_rows, len(mean), 4 * len(mean)):
        part = block.take(rows)
        R = _merge_triangles(R, Dense(part.X.dense()).bordered(part.weights, mean, None))
    return R


def _qr_factor(
    source: Source, moments: Moments, intercept: bool, ridge: Array | None
) -> ColumnFactor:
    p = source.n_columns
    task = partial(_block_triangle, moments.mean[:p])
    R = source.fold(task, _merge_triangles, gram_cells(p)) / np.sqrt(moments.weight)
    # Below the row of the column of ones, R is that of the exactly centred columns.
    R = R[1:, 1:] if intercept else R[:, 1:]
    R = _merge_triangles(R, np.zeros((p, p)) if ridge is None else np.diag(np.sqrt(ridge)))

    def is_negligible(relation: Array, column: int, unexplained: float) -> bool:
        return bool(
            unexplained <= _negligible(relation[None], moments, moments.variance[column])[0]
        )

    return _without_dependent(R, np.arange(p), np.full(p, np.inf), is_negligible)
