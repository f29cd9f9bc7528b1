"""The triangular factor of the centred columns, and which columns depend on earlier ones.

Cholesky's factor of the Gram costs one pass but squares the condition number. Where that loses
too much, Householder's QR of the rows takes over: each block's R stacks on the last and is
factored again.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.linalg import cholesky
from fitline.linalg.arrays import EPS, Array, namespace
from fitline.linalg.matrix import Dense, Matrix
from fitline.passes.leverage import row_chunks
from fitline.passes.moments import Moments, gram_cells
from fitline.sources.block import Block
from fitline.sources.source import Source

# A Gram cannot tell a squared pivot below this from zero.
SUSPECT_PIVOT = 1e-10
# A column depends on others if all but this share of it is explained. R's rule is 1e-7, which
# drops a column of NIST's Filip (5e-8); values rounded to 15 digits stay far below it.
DEPENDENT = 1e-10
# Above this condition number, the Gram's factor is too poor to refine with, and QR takes over.
WORST_GRAM = 1e10
# The widest problem for which a dense Gram or Hessian is made: 135 MB, factored in a second.
WIDEST = 4100


class Factor(NamedTuple):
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

    def whitener(self, n_columns: int) -> Array:
        """Return T, of shape (rank, p), for which T (x - mean) has the identity as covariance."""
        of_kept = cholesky.invert_triangle(self.R).T / self.scale
        if len(self.kept) == n_columns:
            return of_kept
        T = np.zeros((len(self.kept), n_columns))
        T[:, self.kept] = of_kept
        return T


class Columns(NamedTuple):
    """What least squares learnt of X, which is all that its classical covariance needs."""

    moments: Moments
    factor: Factor


def whiten(T: Array, mean: Array, X: Matrix) -> Matrix:
    return Dense(X.affine(np.column_stack([np.zeros(len(T)), T]), mean).T)


def gram_factor(moments: Moments, p: int, ridge: Array | None = None) -> Factor:
    """Return Cholesky's factor of the first p columns, without those that look dependent."""
    gram = moments.spread[:p, :p] if ridge is None else moments.spread[:p, :p] + np.diag(ridge)
    variance, mean = gram.diagonal(), moments.mean[:p]
    # Rounding of a column with a large offset can pass for a part of its own.
    noise = SUSPECT_PIVOT * variance + (1e3 * EPS * mean) ** 2
    R = cholesky.cholesky(gram) if p else None
    if R is not None and (R.diagonal() ** 2 > noise).all():
        scale = np.sqrt(variance)
        R /= scale
        return Factor(np.arange(p), scale, R, cholesky.condition(R))
    usable = moments.varying()[:p] if ridge is None else moments.varying()[:p] | (ridge > 0)
    scale = np.sqrt(np.where(usable, variance, np.inf))
    R, kept = cholesky.skipping_cholesky(gram / scale / scale[:, None], abs(noise) / scale**2)
    return Factor(kept.nonzero()[0], scale[kept], R, cholesky.condition(R))


def factorize(
    source: Source, moments: Moments, intercept: bool, ridge: Array | None = None
) -> Factor:
    """Return the factor of a source's columns, by QR if the condition number passes WORST_GRAM.

    `moments` are about the mean if there is an intercept, and otherwise about zero.
    """
    p = source.n_columns
    factor = gram_factor(moments, p, ridge)
    if factor.condition <= WORST_GRAM and (
        len(factor.kept) == p or _truly_dependent(source, moments, factor, ridge)
    ):
        return factor
    return _qr_factor(source, moments, intercept, ridge)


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


def _truly_dependent(source: Source, moments: Moments, factor: Factor, ridge: Array | None) -> bool:
    """Check on the rows, in one light pass, that the kept columns explain the dropped ones."""
    p = source.n_columns
    dropped = np.array(factor.dropped(p))
    if ridge is not None and ridge[dropped].any():
        return False
    dropped = dropped[moments.varying()[dropped]]
    if not dropped.size:
        return True
    relations = -factor.solve(moments.spread[dropped, :p])
    relations[np.arange(len(dropped)), dropped] = 1.0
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


def _qr_factor(source: Source, moments: Moments, intercept: bool, ridge: Array | None) -> Factor:
    p = source.n_columns
    task = partial(_block_triangle, moments.mean[:p])
    R = source.fold(task, _merge_triangles, gram_cells(p)) / np.sqrt(moments.weight)
    # Below the row of the column of ones, R is that of the exactly centred columns.
    R = R[1:, 1:] if intercept else R[:, 1:]
    R = _merge_triangles(R, np.zeros((p, p)) if ridge is None else np.diag(np.sqrt(ridge)))
    kept = np.arange(p)
    j = 0
    while j < len(kept):
        relation = np.zeros((1, p))
        relation[0, kept[:j]] = cholesky.solve_triangle(R[:j, :j], R[:j, j])
        relation[0, kept[j]] = 1.0
        if abs(R[j, j]) > _negligible(relation, moments, moments.variance[kept[j]])[0]:
            j += 1
            continue
        R, kept = np.delete(R, j, axis=1), np.delete(kept, j)
        R[j:-1, j:] = _triangle(R[j:, j:]) if j < len(kept) else 0.0
        R = R[:-1]
    scale = np.linalg.norm(R, axis=0)
    R = np.asfortranarray(R / scale)
    return Factor(kept, scale, R, cholesky.condition(R))
