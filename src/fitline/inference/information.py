"""The inverse of the information, which is the classical covariance and the bread of a sandwich.

It is kept as a root, V = root' root. The parameters are the coefficients of [1, x - shift] for each
contrast, followed by the family's own.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.accuracy import WORST_INFORMATION_LARGE, WORST_INFORMATION_SMALL, is_small
from fitline.fitting.fitted import Fitted
from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, namespace, submatrix
from fitline.linalg.matrix import bordered_sums
from fitline.passes.factor import Columns, factorize, whiten
from fitline.passes.moments import gram_cells, moments, typical_row
from fitline.sources.block import Block
from fitline.sources.source import Source


class Basis(NamedTuple):
    """The columns in which sums are taken: x - shift, or T (x - shift) if that is ill-conditioned."""

    shift: Array
    T: Array | None = None

    def of(self, block: Block) -> tuple[Block, Array]:
        """Return the rows in these columns, and the shift that they still need."""
        if self.T is None:
            return block, self.shift
        return block._replace(X=whiten(self.T, self.shift, block.X)), np.zeros(len(self.T))

    def to_shifted(self, vectors: Array, n_contrasts: int) -> Array:
        """Turn rows of parameters in this basis into those for the columns x - shift."""
        if self.T is None:
            return vectors
        *by_contrast, own = np.split(
            vectors, (1 + len(self.T)) * np.arange(1, n_contrasts + 1), axis=1
        )
        return np.hstack([*(np.hstack([v[:, :1], v[:, 1:] @ self.T]) for v in by_contrast), own])


class InverseInformation(NamedTuple):
    basis: Basis
    root: Array  # (rank, parameters in the basis)
    newton_step: float = 0.0  # the distance to the optimum, in standard errors at a dispersion of 1
    absorbed: int = 0  # further parameters that cost degrees of freedom

    def df_residual(self, n: int) -> int:
        return n - len(self.root) - self.absorbed


def estimated(fitted: Fitted) -> Array:
    """Return the mask of the entries of [1, x] that have a coefficient of their own."""
    mask = np.empty(1 + fitted.coef.shape[1], bool)
    mask[0], mask[1:] = fitted.fit_intercept, True
    if fitted.aliased:
        mask[1:][list(fitted.aliased)] = False
    return mask


def row_derivatives(fitted: Fitted, eta: Array, block: Block) -> tuple[Array, Array]:
    """Return the loss's derivatives by each contrast's score, and by each own parameter."""
    family = fitted.family
    by_score = family.total(eta, block.y, None)[1]
    return by_score[-family.n_contrasts :], family.own_derivatives(eta, block.y)


def _information_sums(fitted: Fitted, basis: Basis, block: Block) -> tuple[Array, Array | None]:
    family, (rows, shift) = fitted.family, basis.of(block)
    exact = fitted.history.stop_reason == "exact"
    eta = block.y.T if exact and family.constant_curvature else fitted.block_scores(block)
    if exact:
        return family.information(rows, eta, shift), None
    by_score, own = map(block.weighted, row_derivatives(fitted, eta, block))
    gradient = [bordered_sums(by_score, rows.X, shift).ravel(), own.sum(axis=1)]
    return family.information(rows, eta, shift), namespace(eta).concatenate(gradient)


def _invert(
    fitted: Fitted, source: Source, basis: Basis, free: Array
) -> tuple[InverseInformation, float]:
    family = fitted.family
    H, gradient = source.fold(
        partial(_information_sums, fitted, basis), cells=gram_cells(len(free))
    )
    mask = np.ones(len(H), bool)
    mask[: family.n_contrasts * len(free)].reshape(-1, len(free))[:] = free
    chosen = mask.nonzero()[0]
    # A level whose rows are all predicted with certainty may have no curvature left at all.
    diagonal = H.diagonal()[chosen] + 1e-300
    scale = np.sqrt(diagonal)
    R = cholesky.damped_cholesky(submatrix(H, chosen) / scale / scale[:, None])
    root = np.zeros((len(chosen), len(H)))
    root[:, chosen] = cholesky.invert_triangle(R).T / scale
    step = 0.0 if gradient is None else float(np.linalg.norm(root @ gradient))
    return InverseInformation(basis, root, step), cholesky.condition(R)


def _of_least_squares(known: Columns, p: int) -> InverseInformation:
    """About the mean, the intercept is uncorrelated with the slopes."""
    root = np.zeros((1 + len(known.factor.kept), 1 + p))
    root[0, 0], root[1:, 1:] = 1.0, known.factor.whitener(p)
    root /= known.moments.weight**0.5
    return InverseInformation(Basis(known.moments.mean[:p]), root)


def inverse_information(
    fitted: Fitted, source: Source, known: Columns | None = None
) -> InverseInformation:
    """Return it at a dispersion of 1. `known` comes from a least-squares fit with an intercept."""
    p, free, intercept = source.n_columns, estimated(fitted), fitted.fit_intercept
    worst = WORST_INFORMATION_SMALL if is_small(source.n_rows, p) else WORST_INFORMATION_LARGE
    if known is not None and known.factor.condition <= worst:
        return _of_least_squares(known, p)
    shift = typical_row(source, False) if intercept else np.zeros(p)
    inverse, condition = _invert(fitted, source, Basis(shift), free)
    if condition <= worst:
        return inverse
    columns = np.flatnonzero(free[1:])
    kept = source.only(columns)
    # Each row counts as it does in the information, so that a far row of no weight spoils nothing.
    if not fitted.family.coupled and fitted.separation is None:
        kept = source.map(partial(_by_information, fitted)).only(columns)
    found = moments(kept, False).about(intercept)
    whitener = factorize(kept, found, intercept, np.zeros(len(columns))).whitener(len(columns))
    if len(whitener) < len(columns):
        return inverse
    T, shift = np.zeros((len(whitener), p)), np.zeros(p)
    T[:, columns], shift[columns] = whitener, found.mean
    whitened, better = _invert(
        fitted, source, Basis(shift, T), np.r_[intercept, np.ones(len(T), bool)]
    )
    return whitened if better < condition else inverse


def _by_information(fitted: Fitted, block: Block) -> Block:
    weights = fitted.family.information_weights(fitted.block_scores(block), block.y)
    return block._replace(weights=block.weighted(weights))


def leverage(fitted: Fitted, inverse: InverseInformation, eta: Array, block: Block) -> Array:
    """Return each row's leverage, w v x' H⁻¹ x. A counted row has that of one of its copies."""
    root = inverse.basis.to_shifted(inverse.root, 1)[:, : 1 + block.X.shape[1]]
    weights = fitted.family.information_weights(eta, block.y) * block.copy_weights()
    return weights * block.X.squared_lengths(root, inverse.basis.shift)
