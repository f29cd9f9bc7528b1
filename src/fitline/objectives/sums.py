"""What a block of rows adds to the loss and its derivatives, by the coefficients of [1, x - center]."""

from typing import Any

import numpy as np

from fitline.linalg.arrays import Array, namespace, to_host
from fitline.linalg.matrix import bordered_sums
from fitline.objectives.predictor import LinearPredictor, bordered_times
from fitline.passes.sample import uniform
from fitline.sources.block import Block, stack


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


def _drawn_by(weights: Array, share: float, salt: int, block: Block) -> Block:
    """Return about this share of the rows, drawn in proportion to the weights and weighted to match."""
    wanted, chances = share * block.n_rows, np.ones(block.n_rows)
    if share < 1:
        chances = weights + 1e-300
        for _ in range(3):  # what the certain rows cannot use goes to the others
            chances = np.minimum(1.0, chances * (wanted / (chances.sum() or 1)))
    rows = np.flatnonzero(uniform(block.start + (salt << 40) + np.arange(block.n_rows)) < chances)
    drawn = Block(block.X, block.y).take(rows)
    return drawn._replace(weights=namespace(block.y).asarray(weights[rows] / chances[rows]))


def kronecker_sums(predictor: LinearPredictor, share: float, block: Block) -> tuple[Array, Array]:
    """Return the summed curvature between the scores, and the Gram weighted by each row's trace."""
    a, b = predictor.family.curvature_factors(predictor.scores(block), block.y)
    assert b is not None
    between = namespace(a).diag(block.weighted(a).sum(axis=1)) - block.weighted(b) @ b.T
    rows = _drawn_by(to_host(block.weighted(abs(a - b * b).sum(axis=0))), share, 0, block)
    return between.astype(float), rows.X.gram(rows.weights, predictor.center, single_precision=True)


def class_samples(
    predictor: LinearPredictor, share: float, block: Block
) -> tuple[list[Block], ...]:
    """Return, for each score, some rows whose weighted Gram is about its block of the Hessian."""
    curvature = to_host(
        block.weighted(predictor.family.curvature(predictor.scores(block), block.y))
    )
    return tuple(
        [stack([_drawn_by(own.astype(float), share, k, block)])] for k, own in enumerate(curvature)
    )


def largest_relative_move(predictor: LinearPredictor, step: Array, block: Block) -> float:
    """Return the largest change that a step makes to a score, against 1 plus that score's size."""
    if not block.n_rows:
        return 0.0
    family, view = predictor.family, predictor.view(block)
    eta, change = (
        family.contrasts(v) for v in (predictor.scores(block), bordered_times(step, *view))
    )
    return float((abs(change) / (1 + abs(eta)) * (block.row_weights() > 0)).max())
