"""Robust covariances, H⁻¹ meat H⁻¹, where the meat is the variance of the gradient (White, 1980).

Everything here is in coordinates where H is the identity, so the meat is the covariance.
"""

from __future__ import annotations

from functools import partial
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from fitline.errors import InputError
from fitline.fitting.fitted import Fitted
from fitline.inference.information import (
    Basis,
    InverseInformation,
    estimated,
    leverage,
    row_derivatives,
)
from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, namespace
from fitline.linalg.matrix import bordered_sums
from fitline.passes.moments import gram_cells, typical_row
from fitline.sources.block import Block, stack
from fitline.sources.source import Source

# Nearer to 1 than this, 1 - leverage has too few digits to divide by.
FULL_LEVERAGE = 1 - 1e-7
# An eigenvalue of the meat below the first share of the largest is measured again on the rows.
# It is zero if it is then below the second.
SUSPECT, ZERO = 1e-6, 1e-13


class Meat(NamedTuple):
    matrix: Array
    # Orthonormal rows: directions along which the residuals are zero by construction, and so say
    # nothing of the variance.
    blind: Array
    n_clusters: int | None = None  # of the grouping that has the fewest
    # Further rows of the covariance's root, for x - shift: they are too large to share the matrix.
    outliers: Array | None = None


def whitened(inverse: InverseInformation, summed: Array) -> Array:
    return inverse.root @ summed @ inverse.root.T


def model_based(fitted: Fitted, source: Source, inverse: InverseInformation) -> Meat | None:
    """Return the meat that the model itself implies, where that is not the information."""
    if fitted.family.model_meat(source.glimpse(1), inverse.basis.shift) is None:
        return None
    summed = source.fold(
        partial(_model_meat, fitted, inverse.basis), cells=gram_cells(source.n_columns)
    )
    return Meat(whitened(inverse, summed), inverse.root[:0, : len(inverse.root)])


def _model_meat(fitted: Fitted, basis: Basis, block: Block) -> Any:
    return fitted.family.model_meat(*basis.of(block))


def _meat_sums(
    fitted: Fitted, inverse: InverseInformation, power: int, block: Block
) -> tuple[Array, list[Block]]:
    """Return the sum of the rows' squared gradients over (1 - h)^power, and the rows where h is 1."""
    xp, (rows, shift), eta = namespace(block.y), inverse.basis.of(block), fitted.block_scores(block)
    by_score, own = (part * block.copy_weights() for part in row_derivatives(fitted, eta, block))
    times, full = block.row_counts(), []
    if power:
        h = leverage(fitted, inverse, eta, block)
        times = xp.where(h < FULL_LEVERAGE, times / (1 - h) ** power, 0.0)
        if bool((h >= FULL_LEVERAGE).any()):
            full = [stack([block.take(h >= FULL_LEVERAGE)])]
    side = 1 + len(shift)
    at = [slice(k * side, (k + 1) * side) for k in range(len(by_score))]
    meat, rest = xp.empty((at[-1].stop + len(own),) * 2), slice(at[-1].stop, None)
    for k, m in combinations_with_replacement(range(len(by_score)), 2):
        products = by_score[k] * by_score[m] * times
        gram = rows.X.gram(xp.maximum(products, 0), shift)
        if k != m:  # a Gram takes no negative weights
            gram -= rows.X.gram(xp.maximum(-products, 0), shift)
        meat[at[k], at[m]] = meat[at[m], at[k]] = gram
    if len(own):
        meat[rest, at[0]] = cross = bordered_sums(own * by_score * times, rows.X, shift)
        meat[at[0], rest], meat[rest, rest] = cross.T, own * times @ own.T
    return meat, full


def heteroskedastic(
    fitted: Fitted, source: Source, inverse: InverseInformation, cov: str, n: int
) -> Meat:
    """Return White's meat, with the corrections HC0 to HC3 of MacKinnon and White (1985)."""
    power, family = {"HC2": 1, "HC3": 2}.get(cov, 0), fitted.family
    if power and inverse.absorbed:
        raise InputError(f"cov={cov!r} needs leverages, which absorbed effects lack. Use 'HC1'.")
    if power and not family.has_leverage:
        raise InputError(
            f"cov={cov!r} is not defined for a {family.title} fit. Use 'HC0' or 'HC1'."
        )
    task = partial(_meat_sums, fitted, inverse, power)
    summed, full = source.fold(task, cells=gram_cells(source.n_columns))
    matrix = whitened(inverse, summed)
    if cov == "HC1":
        matrix *= np.divide(n, inverse.df_residual(n))
    if full:
        changes, blind = _leaving_out(fitted, source, inverse, stack(full), power)
        return Meat(matrix, blind, outliers=changes)
    return Meat(matrix, without_residuals(fitted, source, inverse, matrix))


def _projected_meat(fitted: Fitted, vectors: Array, shift: Array, block: Block) -> Array:
    """Return the meat along a few directions, which keeps the digits of a tiny one."""
    eta, side = fitted.block_scores(block), 1 + len(shift)
    by_score, own = row_derivatives(fitted, eta, block)
    along = namespace(eta).asarray(vectors[:, len(by_score) * side :]) @ own
    for k, derivative in enumerate(by_score):
        along += block.X.affine(vectors[:, k * side : (k + 1) * side], shift) * derivative
    along *= block.copy_weights() * block.row_counts() ** 0.5
    return along @ along.T


def without_residuals(
    fitted: Fitted, source: Source, inverse: InverseInformation, meat: Array
) -> Array:
    """Return the directions that move only rows whose residuals are zero, as a level of one row."""
    if not np.isfinite(meat).all():
        return meat[:0]
    values, vectors = np.linalg.eigh(meat)
    suspects = vectors[:, values <= SUSPECT * values[-1:]].T
    if not len(suspects):
        return suspects
    raw = inverse.basis.to_shifted(suspects @ inverse.root, fitted.family.n_contrasts)
    cells = max(1 << 12, (1 << 20) * source.n_columns // len(raw))
    small, rotation = np.linalg.eigh(
        source.fold(partial(_projected_meat, fitted, raw, inverse.basis.shift), cells=cells)
    )
    return rotation[:, small <= ZERO * values[-1]].T @ suspects


def _sums_of_others(
    fitted: Fitted, inverse: InverseInformation, shift: Array, block: Block
) -> tuple[Array, Array]:
    """Return the information and the gradient of the rows whose leverage is below 1."""
    eta = fitted.block_scores(block)
    others = block._replace(
        weights=block.row_weights() * (leverage(fitted, inverse, eta, block) < FULL_LEVERAGE)
    )
    derivative = others.weighted(row_derivatives(fitted, eta, block)[0])
    return fitted.family.information(others, eta, shift), bordered_sums(
        derivative, *block.X.centred(shift)
    )[0]


def _leaving_out(
    fitted: Fitted, source: Source, inverse: InverseInformation, rows: Block, power: int
) -> tuple[Array, Array]:
    """Return the parts of the rows whose leverage is about 1, and the directions that rest on them.

    A row's part in HC3 is the change of the coefficients when it is left out. That is computed here
    from the other rows, for a far outlier. Where they cannot determine it, the row is blind.
    """
    shift = typical_row(source, False) if fitted.fit_intercept else inverse.basis.shift
    H, gradient = source.fold(partial(_sums_of_others, fitted, inverse, shift))
    eta, free = fitted.block_scores(rows), np.flatnonzero(estimated(fitted))
    weights = rows.weighted(fitted.family.information_weights(eta, rows.y))
    derivative = rows.weighted(row_derivatives(fitted, eta, rows)[0][0])
    Z = np.column_stack([np.ones(rows.n_rows), rows.X.dense() - shift])[:, free]
    H, gradient = H[np.ix_(free, free)], gradient[free]
    root = inverse.basis.to_shifted(inverse.root, 1)
    directions = rows.X.affine(root, inverse.basis.shift).T
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    changes, is_blind = np.zeros((rows.n_rows, 1 + len(shift))), np.ones(rows.n_rows, bool)
    if _factor(H)[1].sum() > len(free) - rows.n_rows:  # so not every row has a term of its own
        for row, others in enumerate(~np.eye(rows.n_rows, dtype=bool)):
            R, kept = _factor(H + Z[others].T * weights[others] @ Z[others])
            if kept.all():
                is_blind[row] = False
                step = cholesky.solve(R, gradient + derivative[others] @ Z[others])
                odds = weights[row] * Z[row] @ cholesky.solve(R, Z[row])  # which is h / (1 - h)
                changes[row, free] = step * (1 + odds) ** (power / 2 - 1)
    changes[:, 0] += changes[:, 1:] @ (inverse.basis.shift - shift)
    return changes[~is_blind], directions[is_blind]


def _factor(H: Array) -> tuple[Array, Array]:
    return cholesky.skipping_cholesky(H, 1e-11 * H.diagonal())
