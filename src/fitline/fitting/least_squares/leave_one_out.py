"""Exact leave-one-out errors of ridge fits, without refitting.

Leaving row i out turns its residual r into r / (1 - h), where h is its leverage.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from fitline.accuracy import WIDEST
from fitline.errors import InputError
from fitline.families.family import Family
from fitline.fitting.fitted import Fitted
from fitline.fitting.least_squares.problem import LeastSquaresProblem
from fitline.fitting.least_squares.wide import UNLIKE, has_like_columns, singular_vectors
from fitline.fitting.plan import Plan, Route, route_without_gram
from fitline.fitting.posing import working_on
from fitline.fitting.settings import Settings
from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.linalg.matrix import row_chunks
from fitline.sources.block import Block
from fitline.sources.source import LARGEST_COPY, Source, add
from fitline.sources.threads import ordered_map, row_products, thread_count

# The rows or the columns, whichever are fewer, make a square matrix. At this side it takes 3.2 GB.
LONGEST_SIDE = 20_000
# Speed only: the eigenvectors of X X' cost about as much as this many of its inverses.
INVERSES_PER_SPECTRUM = 6
# Sparse rows stay sparse unless a column is this many times the usual length. Word counts pass
# the limit for dense rows, and X X' still keeps six digits of their rarest word.
UNLIKE_SPARSE = 1e5

# From left-out residuals of shape (alphas, targets, n) and the weights, to something that adds up.
Measure = Callable[[Array, Array], Any]


class LeftOut(NamedTuple):
    errors: Array  # (alphas, targets): the mean of weight × residual²
    residuals: Array | None  # (alphas, targets, n), if they were asked for
    path: Array  # (alphas, targets, p): the coefficients on all rows
    problem: LeastSquaresProblem

    def refit(self, alphas: Array, chosen: int) -> Fitted:
        """Return the fit on all rows. Of wide rows, the path has it, unless it lacks digits."""
        problem = self.problem
        with working_on(problem.source):
            penalty, known = problem.penalty(float(alphas[chosen])), None
            if penalty is not None and problem.route is not Route.GRAM:
                known = problem.confirmed_ridge(self.path[chosen], penalty)
            return known or problem.solve(penalty, None)


def leave_one_out(
    source: Source, family: Family, settings: Settings, alphas: Array, keep_residuals: bool
) -> LeftOut:
    """Return how well a ridge of each alpha predicts each row from all the others."""
    n, p = source.n_rows, source.n_columns
    if min(n, p) > LONGEST_SIDE:
        raise InputError(
            f"Leave-one-out needs at most {LONGEST_SIDE:,} rows or at most {LONGEST_SIDE:,} columns, "
            f"and X has {n:,} and {p:,}. Give a number of folds, such as cv=5."
        )
    with working_on(source):
        tall = p < n or (p <= WIDEST and settings.penalty_factor is not None)
        chosen = Plan(Route.GRAM, gram=True) if tall else Plan(route_without_gram(source, settings))
        problem = LeastSquaresProblem(source, family, settings, chosen)
        if problem.n_rows < 2:
            raise InputError("Leave-one-out needs at least two rows, and there is 1 sample.")
        factors = problem.unit_penalty(None).l2[1:]
        measure = partial(_squares, keep_residuals)
        by_side = _by_columns if tall else _by_rows
        (squares, parts), path = by_side(problem, factors, alphas, measure)
    return LeftOut(squares / n, np.concatenate(parts, 2) if keep_residuals else None, path, problem)


def _squares(keep: bool, residuals: Array, weights: Array) -> tuple[Array, list[Array]]:
    return to_host(residuals**2 @ weights), [to_host(residuals)] if keep else []


def _by_columns(
    problem: LeastSquaresProblem, factors: Array, alphas: Array, measure: Measure
) -> tuple[Any, Array]:
    """Find axes on which the Gram and the penalty are both diagonal: one pass serves every alpha."""
    found, p = problem.moments, problem.source.n_columns
    least = alphas.min()
    gram = found.spread[:p, :p] * found.weight + np.diag(least * factors)
    columns, shares = cholesky.joint_axes(gram, factors)
    axes = columns.T
    inverse = 1 / (1 + (alphas - least)[:, None] * shares)
    along_axes = inverse[:, None, :] * (found.spread[p:, :p] * found.weight @ axes.T)
    own = problem.settings.fit_intercept / found.weight
    task = partial(_measured, axes, found.mean, inverse, along_axes, own, measure)
    return problem.source.fold(task), along_axes @ axes


def _measured(
    axes: Array,
    mean: Array,
    inverse: Array,
    along_axes: Array,
    own: float,
    measure: Measure,
    block: Block,
) -> Any:
    xp, p = namespace(block.y), len(axes)
    bordered = np.column_stack([np.zeros(p), axes])
    sums = measure(np.zeros((*along_axes.shape[:2], 0)), np.zeros(0))
    for rows in row_chunks(block.n_rows, max(p, along_axes.size // max(p, 1))):
        part = block.take(rows)
        z, weights = part.X.affine(bordered, mean[:p]), part.row_weights()
        residuals = part.targets() - xp.asarray(mean[p:, None]) - xp.asarray(along_axes) @ z
        leverage = weights * (own + xp.asarray(inverse) @ (z * z))
        sums = add(sums, measure(residuals / (1 - leverage)[:, None], weights))
    return sums


def _by_rows(
    problem: LeastSquaresProblem, factors: Array, alphas: Array, measure: Measure
) -> tuple[Any, Array]:
    """With more columns than rows, 1 - h is tiny, so work with (XX' + alpha)⁻¹, which gives it whole."""
    if not factors.all():
        raise InputError(f"Past {WIDEST:,} columns, a penalty_factor of 0 needs folds. Give cv=5.")
    block, found, p = problem.source.gather(), problem.moments, problem.source.n_columns
    weights = block.row_weights()
    block = block if weights.all() else block.take(weights > 0)
    root = np.sqrt(block.row_weights())
    X = block.X.centred(found.mean[:p])[0]
    scaled = X.data if (factors == 1).all() else X.data * factors**-0.5
    intercept, targets = problem.settings.fit_intercept, block.targets() * root
    lengths = np.sqrt(np.maximum(found.variance[:p], 0) / factors)
    source = problem.source
    alike = has_like_columns(lengths, UNLIKE_SPARSE if source.sparse else UNLIKE)
    if alike or X.shape[0] * p > LARGEST_COPY:
        kernel = _sparse_products(scaled) if source.sparse else row_products(scaled, source.n_jobs)
        kernel *= root
        kernel *= root[:, None]
        dual, diagonal = _by_kernel(kernel, root if intercept else None, targets, alphas, source)
    else:
        rows = X.dense() * factors**-0.5 * root[:, None]
        dual, diagonal = _by_spectrum(*_spectrum_of_rows(rows, root, intercept), targets, alphas)
    residuals = np.zeros((*dual.shape[:2], len(weights)))
    residuals[:, :, weights > 0] = dual / (diagonal * root)[:, None, :]
    path = X.sums(dual.reshape(-1, len(root)) * root) / factors
    return measure(residuals, weights), path.reshape(len(alphas), -1, p)


def _sparse_products(X: Any) -> Array:
    """Return X X', a few rows at a time: it is nearly full, and larger as a sparse matrix."""
    transposed, products = X.T.tocsr().astype(float), np.empty((X.shape[0], X.shape[0]))
    for rows in row_chunks(len(products), len(products), 256):
        (X[rows] @ transposed).toarray(out=products[rows])
    return products


def _by_kernel(
    kernel: Array, root: Array | None, targets: Array, alphas: Array, source: Source
) -> tuple[Array, Array]:
    """Return G y and the diagonal of G for each alpha, where G = (kernel + alpha)⁻¹.

    An intercept takes the direction `root` away from G.
    """
    typical = kernel.diagonal().max() or 1.0
    u = None if root is None else root / np.linalg.norm(root)
    # Beside a smaller alpha, rounding could leave the kernel without Cholesky's factor.
    if len(alphas) <= INVERSES_PER_SPECTRUM and alphas.min() > 1e-8 * typical:
        if u is not None:
            _make_eigenvector(kernel, u, typical)
        threads = max(1, min(thread_count(source.n_jobs), LARGEST_COPY // kernel.size))
        found = ordered_map(partial(_by_inverse, kernel, u, targets), alphas.tolist(), threads)
        duals, diagonals = zip(*found, strict=True)
        return np.array(duals), np.array(diagonals)
    if u is not None:
        _make_eigenvector(kernel, u, -typical)  # the only negative one, and so the first
    values, vectors = scipy.linalg.eigh(kernel, driver="evd", check_finite=False)
    first = int(u is not None)
    return _by_spectrum(values[first:], vectors[:, first:], targets, alphas)


def _make_eigenvector(kernel: Array, u: Array, value: float) -> None:
    """Project the unit vector u out of the kernel, in place, and give it this eigenvalue."""
    along = kernel @ u
    along -= u * (u @ along + value) / 2
    kernel -= np.column_stack([u, along]) @ np.array([along, u])


def _by_inverse(
    kernel: Array, u: Array | None, targets: Array, alpha: float
) -> tuple[Array, Array]:
    shifted = kernel.copy()
    shifted.flat[:: len(kernel) + 1] += alpha
    R = cholesky.damped_cholesky(shifted)
    del shifted
    root = cholesky.invert_triangle(R)  # G = root root'
    if u is not None:
        root -= np.outer(u, u @ root)
    return targets @ root @ root.T, np.einsum("ij,ij->i", root, root)


def _by_spectrum(
    values: Array, vectors: Array, targets: Array, alphas: Array
) -> tuple[Array, Array]:
    inverse = 1 / (values.clip(0) + alphas[:, None])
    return (inverse[:, None, :] * (targets @ vectors)) @ vectors.T, inverse @ (vectors**2).T


def _spectrum_of_rows(X: Array, root: Array, intercept: bool) -> tuple[Array, Array]:
    """Return the spectrum of X X' without making that, which loses small columns beside large."""
    basis = scipy.linalg.null_space(root[None]) if intercept else np.eye(len(X))
    U, s, _ = singular_vectors(basis.T @ X)
    U = np.column_stack([U, scipy.linalg.null_space(U.T)])
    return np.pad(s * s, (0, len(U) - len(s))), basis @ U
