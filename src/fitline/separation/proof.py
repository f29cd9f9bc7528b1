"""Two proofs that the rows overlap, so that the likelihood has a maximum."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, namespace
from fitline.objectives.by_rows import RowObjective
from fitline.objectives.curvature import DenseCurvature
from fitline.objectives.objective import Point
from fitline.objectives.predictor import LinearPredictor
from fitline.passes.moments import gram_cells
from fitline.sources.block import Block

# Past this condition number, rounding may hide the curvature along a direction of separation.
WORST_CONDITION = 1e11
# In exact arithmetic a residual may shrink by any share below 1. The rest is room for rounding.
MOST_SHRINKAGE = 0.5


def _shrinkage(predictor: LinearPredictor, step: LinearPredictor, block: Block) -> float:
    """Return the largest share of a bounded row's residual that a step removes, to first order."""
    if not block.n_rows:
        return 0.0
    xp, family, eta = namespace(block.y), predictor.family, predictor.scores(block)
    residuals = family.losses(eta, block.y)[1]
    change = family.curvature_times(eta, block.y, step.change(block))
    # A residual that has underflowed takes no part in the Hessian, and so none in the proof.
    counted = (abs(residuals) > 1e-200) & family.on_bound(block.y) & (block.row_weights() > 0)
    return float(xp.where(counted, -change / residuals, 0.0).max())


def newton_step_proves_overlap(
    objective: RowObjective, point: Point, curvature: DenseCurvature, step: Array
) -> bool:
    """Newton's step makes the linearised residuals balance exactly: X'r = 0.

    If each keeps its sign, no direction can take all rows towards certainty (Stiemke's lemma).
    """
    assert point.hessian is not None
    task = partial(_shrinkage, objective.predictor(point.theta), objective.predictor(step))
    if not objective.source.fold(task, max) < MOST_SHRINKAGE:
        return False
    # A long step can take separated rows to where their curvature is lost in rounding.
    diagonal = point.hessian.diagonal()
    typical = min(diagonal.max(), objective.curvature_scale)
    if (
        diagonal.max() > typical
        and cholesky.condition(curvature.R / diagonal**0.5) > WORST_CONDITION
    ):
        return False
    return bool(cholesky.condition(curvature.R) * typical < WORST_CONDITION)


def _nearly_certain_gram(predictor: LinearPredictor, least: float, block: Block) -> Array | float:
    """Return the Gram of the bounded rows that have a residual below `least`."""
    family = predictor.family
    smallest = abs(family.losses(predictor.scores(block), block.y)[1]).min(axis=0)
    rows = block.take((smallest * block.row_weights() ** 0.5 < least) & family.on_bound(block.y))
    return rows.X.gram(rows.weights, predictor.center) if rows.n_rows else 0.0


def gradient_size(objective: RowObjective, point: Point, R: Array) -> float:
    """Return the length of the summed gradient, on columns whose Gram R'R is made the identity."""
    gradient = point.gradient.T
    return float(objective.weight * np.vdot(gradient, cholesky.solve(R, gradient))) ** 0.5


def gradient_proves_overlap(
    objective: RowObjective, point: Point, R: Array, gram: Callable[[float], Array]
) -> bool:
    """A proof that needs no Hessian. `gram(c)` is c times the standardised Gram, which is R'R.

    Take the rows whose residuals are all above some least value. Along a direction of separation,
    the gradient would be at least that value times the length of their margins. So a smaller
    gradient, measured by the Gram of those rows, rules such a direction out.
    """
    least = 10 * gradient_size(objective, point, R) + 1e-12 * objective.curvature_scale
    task = partial(_nearly_certain_gram, objective.predictor(point.theta), least)
    left_out: Any = objective.source.fold(task, cells=gram_cells(len(R)))
    of_others: Array | None = R
    if np.any(left_out):  # the margin of 1% covers a Gram of single precision
        of_others = cholesky.cholesky(gram(0.99) - objective.scaled_hessian(left_out))
    return of_others is not None and gradient_size(objective, point, of_others) < least / 2
