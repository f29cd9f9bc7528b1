"""Cholesky factors, straight from LAPACK: SciPy's wrappers cost more than a small factor does."""

import numpy as np
from scipy.linalg import blas, eigh, lapack

from fitline.linalg.arrays import Array


def cholesky(A: Array) -> Array | None:
    """Return the upper triangle R with R'R = A, or None if A is not positive definite."""
    R, info = lapack.dpotrf(A.T)
    return R if info == 0 else None


def damped_cholesky(A: Array) -> Array:
    """Factor A after raising its diagonal by the least that makes it positive definite."""
    damping = 1e-15
    while (R := cholesky(A)) is None:
        if damping > 1:  # only NaN gets here, and it is left to show in what is solved
            return np.full_like(A, np.nan)
        diagonal = np.abs(A.diagonal())
        A = A + np.diag(damping * (diagonal + 1e-8 * (diagonal.max() or 1.0)))
        damping *= 100
    return R


def skipping_cholesky(A: Array, smallest: Array) -> tuple[Array, Array]:
    """Factor the columns of A in order, skipping each whose squared pivot is at most `smallest`.

    Return the factor of the kept columns, and the mask of those columns.
    """
    n = len(A)
    R = cholesky(A) if n else A
    if R is not None and (R.diagonal() ** 2 > smallest).all():
        return R, np.ones(n, bool)
    if n == 1 or (A.diagonal() <= smallest).all():
        return np.empty((0, 0)), np.zeros(n, bool)
    half = n // 2
    top, first = skipping_cholesky(A[:half, :half], smallest[:half])
    cross = solve_triangle(top, A[:half, half:][first], transposed=True)
    bottom, second = skipping_cholesky(A[half:, half:] - cross.T @ cross, smallest[half:])
    R = np.block([[top, cross[:, second]], [np.zeros((len(bottom), len(top))), bottom]])
    return np.asfortranarray(R), np.concatenate([first, second])


def solve(R: Array, B: Array) -> Array:
    """Solve R'R x = B."""
    if B.size == len(R) > 200:  # for one long column, this is three times as fast
        return blas.dtrsv(R, blas.dtrsv(R, B.ravel(), trans=1)).reshape(B.shape)
    return lapack.dpotrs(R, B)[0] if B.size else B


def solve_triangle(R: Array, B: Array, transposed: bool = False) -> Array:
    """Solve R x = B, or R'x = B."""
    return blas.dtrsm(1.0, R, B, trans_a=int(transposed)).reshape(B.shape) if B.size else B


def invert_triangle(R: Array) -> Array:
    return lapack.dtrtri(R)[0] if R.size else R


def condition(R: Array) -> float:
    """Estimate the condition number of R'R, given that its diagonal is 1.

    This is the 1-norm of its inverse: the factor by which rounding in its entries grows.
    """
    if not R.size:
        return 1.0
    if len(R) <= 32:  # the inverse itself costs less than an estimate
        root, singular = lapack.dtrtri(R)
        norm = float(lapack.dlange("1", root.dot(root.T)))
        return norm if norm > 0 and not singular else np.inf
    reciprocal = lapack.dpocon(R, 1.0)[0]
    if not reciprocal > 0:
        return np.inf
    # LAPACK starts from a vector of ones, to which the difference of two like columns is
    # orthogonal, and may then fall short by any factor. The smallest pivot's column shows it.
    probe = np.zeros(len(R))
    probe[abs(R.diagonal()).argmin()] = 1.0
    return float(max(1 / reciprocal, blas.dasum(solve(R, probe))))


def joint_axes(A: Array, diagonal: Array, dtype: type = float) -> tuple[Array, Array]:
    """Return V and s with V'AV = I and V' diag(diagonal) V = diag(s), for a positive definite A."""
    axes: Array = invert_triangle(damped_cholesky(A)).astype(dtype, copy=False)
    if not np.count_nonzero(A[diagonal != 0]) > np.count_nonzero(diagonal):  # already diagonal
        return axes, diagonal / np.where(diagonal, A.diagonal(), 1.0)
    weighted = axes * np.sqrt(diagonal)[:, None].astype(dtype)
    shares, rotation = eigh(weighted.T @ weighted, check_finite=False, driver="evd")
    return axes @ rotation, shares
