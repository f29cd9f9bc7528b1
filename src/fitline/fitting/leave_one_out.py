"""Exact leave-one-out errors of ridge fits, without refitting.

Leaving row i out turns its residual r into r / (1 - h), where h is its leverage.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import scipy.linalg

from fitline.errors import InputError
from fitline.fitting.fit import working_on
from fitline.fitting.fitted import Fitted, Tuning
from fitline.fitting.linear import LinearProblem
from fitline.fitting.settings import Settings
from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.sources.block import Block
from fitline.sources.source import Source
from fitline.sources.threads import row_products
from fitline.statistics.factor import WIDEST
from fitline.statistics.leverage import row_chunks
from fitline.statistics.moments import moments


def fit_by_leave_one_out(source: Source, settings: Settings, alphas: Array) -> Fitted:
    """Return the ridge fit whose alpha has the least leave-one-out mean squared error."""
    n, p = source.n_rows, source.n_columns
    if min(n, p) > WIDEST:
        raise InputError(
            f"Leave-one-out needs at most {WIDEST:,} rows or at most {WIDEST:,} columns, and X has "
            f"{n:,} and {p:,}. Give a number of folds, such as cv=5."
        )
    with working_on(source):
        tall = p <= WIDEST and (p < n or n > WIDEST or settings.penalty_factor is not None)
        problem = LinearProblem(source, settings, moments(source, True) if tall else None)
        if problem.n_rows < 2:
            raise InputError("Leave-one-out needs at least two rows, and there is 1 sample.")
        factors = problem.unit_penalty(None).l2[1:]
        errors, path = (_by_columns if tall else _by_rows)(problem, factors, alphas)
        losses = errors[:, None] / (n * problem.n_scores)
        best = int(np.nanargmin(losses))
        tuning = Tuning("alpha", alphas, losses, "mean squared error", best, path)
        return replace(problem.solve(problem.penalty(float(alphas[best])), None), tuning=tuning)


def _by_columns(problem: LinearProblem, factors: Array, alphas: Array) -> tuple[Array, Array]:
    """Find axes on which the Gram and the penalty are both diagonal: one pass serves every alpha."""
    found, p = problem.moments, problem.source.n_columns
    least = alphas.min()
    gram = found.spread[:p, :p] * found.weight + np.diag(least * factors)
    columns, shares = cholesky.joint_axes(gram, factors)
    axes = columns.T
    inverse = 1 / (1 + (alphas - least)[:, None] * shares)
    along_axes = inverse[:, None, :] * (found.spread[p:, :p] * found.weight @ axes.T)
    own = problem.settings.fit_intercept / found.weight
    task = partial(_error_sums, axes, found.mean, inverse, along_axes, own)
    return problem.source.fold(task), along_axes @ axes


def _error_sums(
    axes: Array, mean: Array, inverse: Array, along_axes: Array, own: float, block: Block
) -> Array:
    xp, p = namespace(block.y), len(axes)
    sums, bordered = np.zeros(len(inverse)), np.column_stack([np.zeros(p), axes])
    for rows in row_chunks(block.n_rows, max(p, along_axes.size // max(p, 1))):
        part = block.take(rows)
        z, weights = part.X.affine(bordered, mean[:p]), part.row_weights()
        residuals = part.targets() - xp.asarray(mean[p:, None]) - xp.asarray(along_axes) @ z
        leverage = weights * (own + xp.asarray(inverse) @ (z * z))
        sums += to_host(((residuals**2).sum(axis=1) / (1 - leverage) ** 2) @ weights)
    return sums


def _by_rows(problem: LinearProblem, factors: Array, alphas: Array) -> tuple[Array, Array]:
    """With more columns than rows, 1 - h is tiny, so work with (XX' + alpha)⁻¹, which gives it whole."""
    if not factors.all():
        raise InputError(f"Past {WIDEST:,} columns, a penalty_factor of 0 needs folds. Give cv=5.")
    block, found, p = problem.source.gather(), problem.moments, problem.source.n_columns
    if block.weights is not None:
        block = block.take(block.weights > 0)
    root = np.sqrt(block.row_weights())
    X = block.X.centred(found.mean[:p])[0]
    scaled = X.data if (factors == 1).all() else X.data * factors**-0.5
    if problem.source.sparse:
        kernel = (scaled @ scaled.T).toarray()
    else:
        kernel = row_products(scaled, problem.source.n_jobs)
    values, vectors = _spectrum(kernel * root * root[:, None], root, problem.settings.fit_intercept)
    inverse = 1 / (values.clip(0) + alphas[:, None])
    dual = (inverse[:, None, :] * (block.targets() * root @ vectors)) @ vectors.T
    errors = ((dual / (inverse @ (vectors**2).T)[:, None, :]) ** 2).sum(axis=(1, 2))
    path = X.sums(dual.reshape(-1, len(root)) * root) / factors
    return errors, path.reshape(len(alphas), -1, p)


def _spectrum(kernel: Array, root: Array, intercept: bool) -> tuple[Array, Array]:
    """Return the kernel's eigenvalues and vectors. An intercept takes away the direction `root`."""
    if intercept:
        # Project that direction out, and give it a negative eigenvalue by which to find it.
        u = root / np.linalg.norm(root)
        along = kernel @ u
        along -= u * (u @ along - (kernel.diagonal().max() or 1.0)) / 2
        kernel -= np.column_stack([u, along]) @ np.array([along, u])
    values, vectors = scipy.linalg.eigh(kernel, driver="evd", check_finite=False)
    return values[int(intercept) :], vectors[:, int(intercept) :]
