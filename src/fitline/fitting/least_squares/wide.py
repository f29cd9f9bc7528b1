"""Least squares with more columns than rows."""

import hashlib
from functools import partial

import numpy as np
import scipy.linalg

from fitline.linalg import cholesky
from fitline.linalg.arrays import EPS, Array, to_host
from fitline.linalg.dense import Dense
from fitline.linalg.matrix import row_chunks
from fitline.linalg.spectrum import Spectrum
from fitline.passes.moments import Moments
from fitline.sources.block import Block
from fitline.sources.source import Source
from fitline.sources.threads import row_products

# One refinement with a factor of this condition number gives rounding accuracy.
WORST_KERNEL = 1e8
# A column this many times the usual length takes six digits from the others in X X'.
UNLIKE = 1e3


def _distinct_rows(enough: int, block: Block) -> set[bytes]:
    found: set[bytes] = set()
    for rows in row_chunks(block.n_rows, 8 * block.X.shape[1]):
        part = block.take(rows)
        values = to_host(part.X.dense()[part.row_weights() > 0]) + 0.0  # so that -0 is 0
        for row in values:
            found.add(hashlib.blake2b(row.tobytes(), digest_size=16).digest())
            if len(found) >= enough:
                return found
    return found


def _union(enough: int, left: set[bytes], right: set[bytes]) -> set[bytes]:
    return left if len(left) >= enough else left | right


def columns_outnumber_rows(source: Source) -> bool:
    """Return whether X has more columns than distinct rows of non-zero weight."""
    p = source.n_columns
    if len(_distinct_rows(p, source.glimpse(4 * p))) >= p:
        return False
    return len(source.fold(partial(_distinct_rows, p), partial(_union, p), cells=1 << 22)) < p


def centred_rows(block: Block, moments: Moments) -> tuple[Array, Array]:
    """Return X and y of the used rows, centred and scaled so that X'X is the covariance."""
    if block.weights is not None:
        block = block.take(block.weights > 0)
    p = block.X.shape[1]
    targets = block.targets() - moments.mean[p:, None]
    weights = block.row_weights() / moments.weight
    Z = Dense(block.X.dense()).bordered(weights, moments.mean[:p], targets)
    return Z[:, 1 : 1 + p], Z[:, 1 + p :]


def solve_by_rows(
    source: Source, moments: Moments, ridge: Array | None
) -> tuple[Array, float, Spectrum | None]:
    """Return the ridge fit, or else the exact fit of smallest norm, and half its mean squared error.

    Either is a combination of the rows, w = X'a, where (XX' + ridge) a = y has one unknown a row.
    Without a ridge, the spectrum of X comes with it.
    """
    X, y = centred_rows(source.gather(), moments)
    scale = 1.0 if ridge is None else ridge**-0.5
    X *= scale
    damping = 0.0 if ridge is None else 1.0
    solved = _by_kernel(X, y, damping, source.n_jobs) if len(X) <= X.shape[1] else None
    slopes, spectrum = solved or _by_singular_vectors(X, y, damping)
    loss = float(((X @ slopes - y) ** 2).sum()) / 2
    p, slopes = X.shape[1], slopes.T * scale
    w = np.column_stack([moments.mean[p:] - slopes @ moments.mean[:p], slopes])
    return w, loss, spectrum.times(moments.weight**0.5) if ridge is None else None


def _by_singular_vectors(X: Array, y: Array, damping: float) -> tuple[Array, Spectrum]:
    U, s, V = singular_vectors(X)
    slopes = V @ ((s / (s * s + damping))[:, None] * (U.T @ y))
    return slopes, Spectrum(np.eye(len(s)), s)


def singular_vectors(X: Array) -> tuple[Array, Array, Array]:
    """Return U, s and V, where X = U diag(s) V', without the values that are only rounding.

    They keep their digits however unlike the columns' sizes are, by Jacobi's method with pivoting
    (Drmač and Veselić, 2008). That is slower, so like columns take the usual method.
    """
    lengths = np.linalg.norm(X, axis=0)
    if not lengths.any():
        return np.empty((len(X), 0)), np.empty(0), np.empty((X.shape[1], 0))
    if like := has_like_columns(lengths):
        U, s, Vt = scipy.linalg.svd(X, full_matrices=False, check_finite=False)
        V = Vt.T
    else:
        wide = len(X) < X.shape[1]
        s, left, right, work, _, _ = scipy.linalg.lapack.dgejsv(
            X.T if wide else X, joba=2, jobr=0, jobp=0
        )
        s, (U, V) = s * work[0] / work[1], (right, left) if wide else (left, right)
    # Rounding in X leaves each direction about this long, by the columns that it is made of.
    noise = s[0] if like else np.linalg.norm(V.T * lengths, axis=1) + np.median(lengths)
    real = s > EPS * max(X.shape) * noise
    return U[:, real], s[real], V[:, real]


def has_like_columns(lengths: Array, unlike: float = UNLIKE) -> bool:
    """Whether X X' keeps enough digits of the ordinary columns beside the longest one."""
    return (
        bool(lengths.max() <= unlike * np.median(lengths[lengths > 0])) if lengths.any() else True
    )


def _by_kernel(
    X: Array, y: Array, damping: float, n_jobs: int | None
) -> tuple[Array, Spectrum] | None:
    kernel = row_products(X, n_jobs)
    kernel.flat[:: len(X) + 1] += damping
    scale = np.sqrt(kernel.diagonal())[:, None]
    # Centring makes the last row a combination of the others, and then it is left out.
    R, kept = cholesky.skipping_cholesky(kernel / scale / scale.T, np.full(len(X), 1e-12))
    if cholesky.condition(R) > WORST_KERNEL or not kept[:-1].all() or (damping and not kept[-1]):
        return None
    a = np.zeros_like(y)
    for _ in range(2):
        error = y - X @ (X.T @ a) - damping * a
        a[kept] += cholesky.solve(R, (error / scale)[kept]) / scale[kept]
    slopes = X.T @ a
    solved = np.abs(y - X @ slopes - damping * a).max() <= 1e-10 * np.abs(y).max()
    if not kept[-1]:  # its column of the factor
        last = kernel[:-1, -1:] / scale[:-1] / scale[-1]
        R = np.hstack([R, cholesky.solve_triangle(R, last, transposed=True)])
    return (slopes, Spectrum(R, scale[:, 0])) if solved else None
