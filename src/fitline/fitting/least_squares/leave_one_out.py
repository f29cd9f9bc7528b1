"""Exact leave-one-out errors of ridge fits, without refitting.

Leaving row i out turns its residual r into r / (1 - h), where h is its leverage.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from fitline.accuracy import WIDEST
from fitline.errors import InputError
from fitline.families.family import Family
from fitline.fitting.fitted import Fitted, Tuning
from fitline.fitting.least_squares.problem import LeastSquaresProblem
from fitline.fitting.least_squares.wide import has_like_columns, singular_vectors
from fitline.fitting.plan import Plan, Route, route_without_gram
from fitline.fitting.posing import working_on
from fitline.fitting.settings import Settings
from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.linalg.matrix import row_chunks
from fitline.sources.block import Block
from fitline.sources.source import LARGEST_COPY, Source
from fitline.sources.threads import row_products

# From left-out residuals of shape (alphas, targets, n) and the weights, to something that adds up.
Measure = Callable[[Array, Array], Any]


class Scoring(NamedTuple):
    name: str
    loss: Callable[[Array], float]  # of the left-out residuals, of shape (targets, n)


def fit_by_leave_one_out(
    source: Source,
    family: Family,
    settings: Settings,
    alphas: Array,
    scoring: Scoring | None = None,
) -> Fitted:
    """Return the ridge fit whose alpha has the least leave-one-out loss: by default, squared error."""
    n, p = source.n_rows, source.n_columns
    if min(n, p) > WIDEST:
        raise InputError(
            f"Leave-one-out needs at most {WIDEST:,} rows or at most {WIDEST:,} columns, and X has "
            f"{n:,} and {p:,}. Give a number of folds, such as cv=5."
        )
    with working_on(source):
        tall = p <= WIDEST and (p < n or n > WIDEST or settings.penalty_factor is not None)
        chosen = Plan(Route.GRAM, gram=True) if tall else Plan(route_without_gram(source, settings))
        problem = LeastSquaresProblem(source, family, settings, chosen)
        if problem.n_rows < 2:
            raise InputError("Leave-one-out needs at least two rows, and there is 1 sample.")
        factors = problem.unit_penalty(None).l2[1:]
        measure = _squares if scoring is None else _kept
        found, path = (_by_columns if tall else _by_rows)(problem, factors, alphas, measure)
        if scoring is None:
            losses, name = found / (n * family.n_scores), "mean squared error"
        else:
            losses, name = np.array([*map(scoring.loss, np.concatenate(found, 2))]), scoring.name
        best = int(np.nanargmin(losses))
        tuning = Tuning("alpha", alphas, losses[:, None], name, best, path)
        return replace(problem.solve(problem.penalty(float(alphas[best])), None), tuning=tuning)


def _squares(residuals: Array, weights: Array) -> Array:
    return to_host((residuals**2).sum(axis=1) @ weights)


def _kept(residuals: Array, weights: Array) -> list[Array]:
    return [to_host(residuals)]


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
        sums += measure(residuals / (1 - leverage)[:, None], weights)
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
    if has_like_columns(lengths) or X.shape[0] * p > LARGEST_COPY:
        sparse, n_jobs = problem.source.sparse, problem.source.n_jobs
        kernel = (scaled @ scaled.T).toarray() if sparse else row_products(scaled, n_jobs)
        values, vectors = _spectrum(kernel * root * root[:, None], root, intercept)
    else:
        values, vectors = _spectrum_of_rows(
            X.dense() * factors**-0.5 * root[:, None], root, intercept
        )
    inverse = 1 / (values.clip(0) + alphas[:, None])
    dual = (inverse[:, None, :] * (targets @ vectors)) @ vectors.T
    residuals = np.zeros((*dual.shape[:2], len(weights)))
    residuals[:, :, weights > 0] = dual / (inverse @ (vectors**2).T * root)[:, None, :]
    path = X.sums(dual.reshape(-1, len(root)) * root) / factors
    return measure(residuals, weights), path.reshape(len(alphas), -1, p)


def _spectrum_of_rows(X: Array, root: Array, intercept: bool) -> tuple[Array, Array]:
    """Return what `_spectrum` does without making X X', which loses small columns beside large."""
    basis = scipy.linalg.null_space(root[None]) if intercept else np.eye(len(X))
    U, s, _ = singular_vectors(basis.T @ X)
    U = np.column_stack([U, scipy.linalg.null_space(U.T)])
    return np.pad(s * s, (0, len(U) - len(s))), basis @ U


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
