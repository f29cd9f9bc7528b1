"""The covariance of the coefficients: the inverse information, or a sandwich around it.

It is kept as a root, V = root' root, for the coefficients of [1, x - shift]. A softmax has such a
block of coefficients for each class after the first.
"""

from __future__ import annotations

from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from fitline.errors import InputError
from fitline.fitting.fitted import Fitted
from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, namespace, submatrix
from fitline.linalg.matrix import Matrix
from fitline.objectives.rows import pull_back
from fitline.passes.factor import Columns, factorize, whiten
from fitline.passes.information import information
from fitline.passes.leverage import quadratic_form
from fitline.passes.moments import gram_cells, moments, typical_row
from fitline.sources.block import Block
from fitline.sources.source import Source

# Above these condition numbers the information is computed again, on uncorrelated columns: for
# small data that keeps 12 digits of a standard error, and for large data 8.
WORST_SMALL = 1e4
WORST_LARGE = 1e8
# A leverage this near 1 is 1: the row is fitted by a coefficient of its own.
FULL_LEVERAGE = 1 - 1e-10


class Basis(NamedTuple):
    """The columns in which sums are taken: x - shift, or T (x - shift) if that is ill-conditioned."""

    shift: Array
    T: Array | None = None

    def of(self, X: Matrix) -> tuple[Matrix, Array]:
        """Return a matrix and the shift that it still needs."""
        if self.T is None:
            return X, self.shift
        return whiten(self.T, self.shift, X), np.zeros(len(self.T))


class Covariance(NamedTuple):
    basis: Basis
    root: Array  # (rank, contrasts × (1 + columns of the basis))
    newton_step: float = 0.0  # the distance to the optimum, in standard errors at sigma = 1
    undefined: Array | None = None  # the mask of the coefficients with no robust standard error

    def shifted_root(self) -> Array:
        """Return the root for [1, x - shift], of shape (rank, contrasts, 1 + p)."""
        T, root = self.basis.T, self.root
        side = 1 + len(self.basis.shift if T is None else T)
        root = root.reshape(len(root), root.shape[1] // side, side)
        return root if T is None else np.concatenate([root[:, :, :1], root[:, :, 1:] @ T], axis=2)

    def standard_errors(self) -> Array:
        """Return those of the coefficients of [1, x], of shape (contrasts, 1 + p)."""
        root = self.shifted_root().copy()
        root[:, :, 0] -= root[:, :, 1:] @ self.basis.shift
        errors = np.linalg.norm(root, axis=0)
        return errors if self.undefined is None else np.where(self.undefined, np.nan, errors)


def estimated(fitted: Fitted) -> Array:
    """Return the mask of the entries of [1, x] that have a coefficient of their own."""
    mask = np.ones(1 + fitted.coef.shape[1], bool)
    mask[0] = fitted.fit_intercept
    mask[[1 + column for column in fitted.aliased or ()]] = False
    return mask


def residuals(fitted: Fitted, eta: Array, block: Block) -> Array:
    """Return the loss's derivative by each contrast's score: fitted less observed."""
    loss = fitted.loss
    derivative = loss.evaluate(eta, block.y)[1]
    return derivative[1:] if loss.coupled else derivative


def _information_sums(fitted: Fitted, basis: Basis, block: Block) -> tuple[Array, Array | None]:
    X, shift = basis.of(block.X)
    if fitted.history.stop_reason == "exact":
        return X.gram(block.weights, shift), None
    eta = fitted.scores(block.X, block.offset)
    gradient = pull_back(residuals(fitted, eta, block) * block.row_weights(), X, shift)
    return information(fitted.loss, X, eta, block.weights, shift), gradient


def _invert(fitted: Fitted, source: Source, basis: Basis, free: Array) -> tuple[Covariance, float]:
    task = partial(_information_sums, fitted, basis)
    H, gradient = source.fold(task, cells=gram_cells(len(free)))
    if fitted.loss.coupled:
        H = H[len(free) :, len(free) :]
    chosen = np.flatnonzero(np.tile(free, len(H) // len(free)))
    scale = np.sqrt(H.diagonal()[chosen])
    R = cholesky.damped_cholesky(submatrix(H, chosen) / scale / scale[:, None])
    root = np.zeros((len(chosen), len(H)))
    root[:, chosen] = cholesky.invert_triangle(R).T / scale
    step = 0.0 if gradient is None else float(np.linalg.norm(root @ gradient.ravel()))
    return Covariance(basis, root, step), cholesky.condition(R)


def _of_least_squares(known: Columns, p: int) -> Covariance:
    """About the mean, the intercept is uncorrelated with the slopes."""
    root = np.zeros((1 + len(known.factor.kept), 1 + p))
    root[0, 0], root[1:, 1:] = 1.0, known.factor.whitener(p)
    root /= known.moments.weight**0.5
    return Covariance(Basis(known.moments.mean[:p]), root)


def inverse_information(fitted: Fitted, source: Source, known: Columns | None = None) -> Covariance:
    """Return the classical covariance; that of a linear fit is still to be scaled by sigma².

    `known` comes from a least-squares fit with an intercept.
    """
    p, free, intercept = source.n_columns, estimated(fitted), fitted.fit_intercept
    worst = WORST_SMALL if source.small else WORST_LARGE
    if known is not None and known.factor.condition <= worst:
        return _of_least_squares(known, p)
    shift = typical_row(source, False) if intercept else np.zeros(p)
    covariance, condition = _invert(fitted, source, Basis(shift), free)
    if condition <= worst:
        return covariance
    columns = np.flatnonzero(free[1:])
    kept = source.only(columns)
    found = moments(kept, False).about(intercept)
    whitener = factorize(kept, found, intercept).whitener(len(columns))
    T, shift = np.zeros((len(whitener), p)), np.zeros(p)
    T[:, columns], shift[columns] = whitener, found.mean
    return _invert(fitted, source, Basis(shift, T), np.r_[intercept, np.ones(len(T), bool)])[0]


def leverage(fitted: Fitted, classical: Covariance, eta: Array, block: Block) -> Array:
    """Return each row's leverage, w v x' H⁻¹ x. A counted row has that of one of its copies."""
    root = classical.shifted_root()[:, 0]
    curvature = fitted.loss.curvature(eta)[0] * own_weights(block)
    return curvature * quadratic_form(block.X, classical.basis.shift, root)


def own_weights(block: Block) -> Array:
    """Return the weight of one copy of each row."""
    weights = block.row_weights()
    return (
        weights if block.counts is None else weights / namespace(weights).maximum(block.counts, 1)
    )


def _meat_sums(
    fitted: Fitted, classical: Covariance, power: int, block: Block
) -> tuple[Array, Array]:
    """Return the sum of the rows' squared scores over (1 - h)^power, and the Gram where h is 1."""
    xp, (X, shift) = namespace(block.y), classical.basis.of(block.X)
    eta = fitted.scores(block.X, block.offset)
    scores, times = residuals(fitted, eta, block) * own_weights(block), block.row_counts()
    K, side = len(scores), 1 + len(shift)
    alone = xp.zeros((1, 1))
    if power:
        h = leverage(fitted, classical, eta, block)
        times = xp.where(h < FULL_LEVERAGE, times / (1 - h) ** power, 0.0)
        if bool((h >= FULL_LEVERAGE).any()):
            alone = X.gram(block.row_weights() * (h >= FULL_LEVERAGE), shift)
    meat = xp.empty((K, side, K, side))
    for k, m in combinations_with_replacement(range(K), 2):
        products = scores[k] * scores[m] * times
        gram = X.gram(xp.maximum(products, 0), shift)
        if k != m:
            gram -= X.gram(xp.maximum(-products, 0), shift)
        meat[k, :, m] = meat[m, :, k] = gram
    return meat.reshape(K * side, K * side), alone


def _root_of(classical: Covariance, meat: Array) -> Array:
    """Return a root of H⁻¹ meat H⁻¹."""
    if not np.isfinite(meat).all():  # no degrees of freedom are left
        return classical.root * np.nan
    values, vectors = np.linalg.eigh(classical.root @ meat @ classical.root.T)
    return (vectors * np.sqrt(values.clip(0))).T @ classical.root


def heteroskedastic(
    fitted: Fitted, source: Source, classical: Covariance, cov: str, n: int
) -> Covariance:
    """Return White's covariance, with the corrections HC0 to HC3 of R's `vcovHC`."""
    power = {"HC2": 1, "HC3": 2}.get(cov, 0)
    if power and fitted.loss.coupled:
        raise InputError(
            f"cov={cov!r} is not defined for three or more classes. Use 'HC0' or 'HC1'."
        )
    task = partial(_meat_sums, fitted, classical, power)
    meat, alone = source.fold(task, cells=gram_cells(source.n_columns))
    if cov == "HC1":
        meat *= np.divide(n, n - len(classical.root))
    covariance = classical._replace(root=_root_of(classical, meat))
    if not alone.any():
        return covariance
    # A row of leverage 1 has the residual 0 whatever its variance, so nothing can be said of the
    # coefficients that it moves. Each is measured against its classical standard error.
    moved = classical._replace(root=_root_of(classical, alone)).standard_errors()
    return covariance._replace(undefined=moved > 1e-5 * classical.standard_errors())


def _cluster_sums(fitted: Fitted, basis: Basis, block: Block) -> Array:
    """Return, for each cluster code, its number of rows followed by its summed score."""
    assert block.groups is not None
    xp, (X, shift) = namespace(block.y), basis.of(block.X)
    if not block.n_rows:
        return xp.zeros((0, 1))
    X, rest = X.centred(shift)
    scores = residuals(fitted, fitted.scores(block.X, block.offset), block) * block.row_weights()
    size = int(block.groups.max()) + 1
    columns = [xp.bincount(block.groups, block.row_counts(), size)[:, None]]
    for score in scores:
        total = xp.bincount(block.groups, score, size)[:, None]
        sums = X.group_sums(score, block.groups, size)
        columns += [total, sums - total * xp.asarray(rest) if rest.any() else sums]
    return xp.concatenate(columns, axis=1)


def _merge_by_cluster(left: Array, right: Array) -> Array:
    longer, shorter = (left, right) if len(left) >= len(right) else (right, left)
    merged = longer.copy()
    merged[: len(shorter)] += shorter
    return merged


def clustered(fitted: Fitted, source: Source, classical: Covariance, n: int) -> Covariance:
    """Return the covariance of R's `vcovCL`: scores add up within a cluster before they are squared."""
    sums = source.fold(partial(_cluster_sums, fitted, classical.basis), _merge_by_cluster, 1 << 21)
    count = int(np.count_nonzero(sums[:, 0]))
    if count < 2:
        raise InputError(
            "Clustered errors need at least two clusters, and the rows are all in one."
        )
    correction = count / (count - 1)
    if fitted.kind == "linear":
        correction *= np.divide(n - 1, n - len(classical.root))
    scores = sums[:, 1:]
    return classical._replace(root=_root_of(classical, correction * (scores.T @ scores)))
