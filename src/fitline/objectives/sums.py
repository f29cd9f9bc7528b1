"""What a block of rows adds to the loss and its derivatives, by the coefficients of [1, x - center]."""

from typing import Any

import numpy as np

from fitline.linalg.arrays import Array, namespace
from fitline.linalg.matrix import bordered_sums
from fitline.objectives.predictor import LinearPredictor, bordered_times
from fitline.sources.block import Block


def loss_sums(
    predictor: LinearPredictor, hessian: bool, block: Block
) -> tuple[Any, Array, Array | None]:
    """Return the loss, the gradient and, if it is asked for, the Hessian."""
    family, view = predictor.family, predictor.view(block)
    eta = predictor.scores(block, view)
    total, derivatives = family.total(eta, block.y, block.weights)
    return (
        total,
        bordered_sums(block.weighted(derivatives), *view),
        family.hessian(block, eta, predictor.center) if hessian else None,
    )


def hessian_sums(
    predictor: LinearPredictor, columns: Array | None, single_precision: bool, block: Block
) -> Array:
    center, eta = predictor.center, predictor.scores_for_curvature(block)
    if columns is not None and len(columns) < len(center):
        block, center = block.only(columns), center[columns]
    return predictor.family.hessian(block, eta, center, single_precision)


def product_sums(predictor: LinearPredictor, direction: Array, block: Block) -> Array:
    """Return the Hessian times a direction."""
    view = predictor.view(block)
    eta, change = predictor.scores_for_curvature(block, view), bordered_times(direction, *view)
    moved = predictor.family.curvature_times(eta, block.y, change)
    return bordered_sums(block.weighted(moved), *view)


def diagonal_sums(predictor: LinearPredictor, block: Block) -> Array:
    """Return the Hessian's diagonal."""
    X, rest = view = predictor.view(block)
    eta = predictor.scores_for_curvature(block, view)
    curvature = block.weighted(predictor.family.curvature(eta, block.y))
    sums, rest = bordered_sums(curvature, X, rest), namespace(curvature).asarray(rest)
    sums[:, 1:] = X.squares(curvature) - rest * (2 * sums[:, 1:] + rest * sums[:, :1])
    return sums


def kronecker_sums(predictor: LinearPredictor, block: Block) -> tuple[Array, Array]:
    """Return the summed curvature between the scores, and the Gram weighted by each row's trace."""
    a, b = predictor.family.curvature_factors(predictor.scores(block), block.y)
    assert b is not None
    between = namespace(a).diag(block.weighted(a).sum(axis=1)) - block.weighted(b) @ b.T
    return between, block.X.gram(block.weighted(abs(a - b * b).sum(axis=0)), predictor.center)


def block_diagonal_sums(predictor: LinearPredictor, block: Block) -> Array:
    """Return each score's own block of the Hessian, of shape (K, 1 + p, 1 + p)."""
    xp, side = namespace(block.y), 1 + len(predictor.center)
    curvature = block.weighted(predictor.family.curvature(predictor.scores(block), block.y))
    Z = block.X.affine(np.eye(side), predictor.center)
    return xp.stack([curvature @ (Z * z).T for z in Z], axis=1)


def largest_relative_move(predictor: LinearPredictor, step: Array, block: Block) -> float:
    """Return the largest change that a step makes to a score, against 1 plus that score's size."""
    if not block.n_rows:
        return 0.0
    family, view = predictor.family, predictor.view(block)
    eta, change = (
        family.contrasts(v) for v in (predictor.scores(block), bordered_times(step, *view))
    )
    return float((abs(change) / (1 + abs(eta)) * (block.row_weights() > 0)).max())
