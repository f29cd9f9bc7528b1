"""Follow Newton's method until it proves a maximum, or shows the directions that have none.

Under separation it drives the separated rows' residuals to zero. What the overlapping rows then
leave undetermined, the null space of their Gram, has no finite estimate.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.families.family import Family
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.objectives.by_rows import RowObjective
from fitline.objectives.curvature import DenseCurvature
from fitline.objectives.predictor import LinearPredictor
from fitline.objectives.scaling import Scaling
from fitline.passes.moments import Moments, moments, used_rows
from fitline.passes.spread import without_far_rows
from fitline.separation.proof import newton_step_proves_overlap
from fitline.solvers.line_search import backtrack
from fitline.solvers.newton import FLAT
from fitline.solvers.quasi_newton import CurvatureMemory, WarmStart
from fitline.sources.block import Block, stack
from fitline.sources.source import Source

MOST_STEPS = 100
# Speed only: the passes that could end the search wait for an excess, or a mean loss, below these.
WORTH_A_PROOF, WORTH_A_COUNT = 1e-3, 0.1
# An eigenvalue this far below the largest is a zero of the standardised Gram.
NULL = 1e-11
# A margin above this is not negative but for rounding.
LEAST_MARGIN = -1e-6


class Separated(NamedTuple):
    """The finding that a likelihood has no maximum."""

    # The directions without a finite estimate, as contrasts of the coefficients of [1, x], of shape
    # (count, contrasts, 1 + p). None where separation is complete, and so all are.
    free: Array | None
    theta: Array  # a direction in which no row's margin falls


class _Flat(NamedTuple):
    """Where Newton's method gained no more, although its steps were still large."""

    theta: Array
    excess: float


def _contradicts(predictor: LinearPredictor, complete: bool, block: Block) -> Array:
    margins = predictor.family.worst_margin(predictor.change(block), block.y)
    return (margins <= 0 if complete else margins < LEAST_MARGIN) & (block.row_weights() > 0)


def _count_contradicting(predictor: LinearPredictor, block: Block) -> int:
    return int(_contradicts(predictor, True, block).sum())


def separates_every_row(objective: RowObjective, theta: Array) -> bool:
    return objective.source.fold(partial(_count_contradicting, objective.predictor(theta))) == 0


def _some_contradicting(
    predictor: LinearPredictor, complete: bool, most: int, block: Block
) -> list[Block]:
    rows = np.flatnonzero(to_host(_contradicts(predictor, complete, block)))
    return [stack([block.take(rows[:: 1 + len(rows) // most])])]


def contradicting_rows(objective: RowObjective, found: Separated, most: int) -> Block:
    """Return up to `most` rows of each block that speak against what a sample of them showed."""
    predictor = objective.predictor(found.theta)
    task = partial(_some_contradicting, predictor, found.free is None, most)
    return stack(objective.source.fold(task))


def _follow_newton(objective: RowObjective, theta: Array) -> WarmStart | Separated | _Flat:
    point, previous = objective.evaluate(theta, hessian=True), np.inf
    flat = FLAT * objective.loss_scale
    for _ in range(MOST_STEPS):
        assert point.hessian is not None
        curvature = DenseCurvature(point.hessian)
        step = curvature.solve(-point.gradient)
        excess = -float(np.vdot(point.gradient, step)) / 2
        near = excess < WORTH_A_PROOF * objective.loss_scale
        if near and newton_step_proves_overlap(objective, point, curvature, step):
            return WarmStart(point.theta + step, CurvatureMemory(curvature))
        if point.loss < WORTH_A_COUNT and separates_every_row(objective, point.theta):
            return Separated(None, point.theta)
        if excess < flat:
            break
        # When only separated rows are left to gain, each step divides the excess by e. Skip ahead.
        stride = 6 if 0.3 < excess / previous < 0.42 and excess > 1e3 * flat else 1
        if (following := backtrack(objective, point, stride * step, hessian=True)) is None:
            break
        point, previous = following, excess
    return _Flat(point.theta, excess)


def _evenly_weighted(block: Block) -> Block:
    return block._replace(weights=1.0 * (block.row_weights() > 0))


def _only_overlapping(predictor: LinearPredictor, vanished: float, block: Block) -> Block:
    overlapping = predictor.family.overlapping(predictor.scores(block), block.y, vanished)
    return block._replace(weights=block.row_weights() * overlapping)


def search(objective: RowObjective, theta: Array) -> WarmStart | Separated:
    """Return a point near the maximum of an unpenalised likelihood, or what shows it has none."""
    found, source = _follow_newton(objective, theta), objective.source
    if not isinstance(found, _Flat):
        return found
    reached = WarmStart(found.theta, held_back=True)
    if source.glimpse(1).weights is not None:  # light rows separate as truly as heavy ones do
        objective = objective.on(source.map(_evenly_weighted), source.fold(used_rows))
        found = _follow_newton(objective, found.theta)
        if not isinstance(found, _Flat):
            return reached if isinstance(found, WarmStart) else found
    # The separated rows' losses add up to about the excess, so each residual lies well below this.
    excess = max(found.excess / objective.loss_scale, 1e-15)
    vanished = min(1e3 * excess * objective.weight, 1e-3) * objective.curvature_scale
    predictor = objective.predictor(found.theta)
    overlapping = objective.source.map(partial(_only_overlapping, predictor, vanished))
    if not overlapping.fold(used_rows):
        return Separated(None, found.theta)
    of_overlap = moments(overlapping, False, full=False)
    if objective.has_far_rows:
        of_overlap = without_far_rows(overlapping, of_overlap) or of_overlap
    return _undetermined(objective, found.theta, vanished, of_overlap) or reached


def _scaling_for(whole: Scaling, part: Moments) -> Scaling:
    """Return the scaling that suits some of the rows. A column constant in them keeps its unit."""
    intercept, p = bool(whole.unit[0]), len(whole.center)
    own = Scaling.of(part.about(intercept), p, intercept, np.zeros(p))
    return own._replace(unit=np.where((own.unit > 0) & (whole.unit > 0), own.unit, whole.unit))


def _overlap_gram(
    predictor: LinearPredictor, vanished: float, center: Array, block: Block
) -> Array:
    return predictor.family.overlap_gram(block, predictor.scores(block), vanished, center)


def _undetermined(
    objective: RowObjective, theta: Array, vanished: float, of_overlap: Moments
) -> Separated | None:
    """Return the null space of the overlapping rows, if they have one."""
    scaling, side = _scaling_for(objective.scaling, of_overlap), objective.shape[1]
    task = partial(_overlap_gram, objective.predictor(theta), vanished, scaling.center)
    gram = objective.source.fold(task, cells=objective.hessian_cells(side))
    unit = np.tile(scaling.unit, len(gram) // side)
    # A far row would otherwise make every direction but its own look null.
    unit /= np.sqrt(np.maximum(gram.diagonal() * unit**2 / of_overlap.weight, 1.0))
    free = np.flatnonzero(unit)
    values, vectors = np.linalg.eigh((gram * unit * unit[:, None])[free][:, free])
    null = np.zeros((int((values <= NULL * values[-1]).sum()), len(unit)))
    if not len(null):
        return None
    null[:, free] = vectors[:, : len(null)].T
    null[np.abs(null) < 1e-7] = 0.0

    def raw(values: Array) -> Array:
        """Turn vectors in the Gram's coordinates into contrasts of the coefficients of [1, x]."""
        w = (values * unit).reshape(-1, side)
        w[:, 0] -= w[:, 1:] @ scaling.center
        return w

    # The part of the point reached that lies in the null space is a direction of separation.
    reached = objective.family.contrasts(objective.scaling.to_raw(theta))
    reached[:, 0] += reached[:, 1:] @ scaling.center
    coordinates = np.divide(reached.ravel(), unit, out=np.zeros(len(unit)), where=unit > 0)
    direction = np.zeros(objective.shape)
    direction[-len(reached) :] = raw(null.T @ (null @ coordinates))
    return Separated(raw(null).reshape(len(null), -1, side), objective.scaling.from_raw(direction))


def _one_sided_sums(family: Family, block: Block) -> Array:
    xp = namespace(block.y)
    up = xp.ones((1, block.n_rows))
    against = xp.stack([family.worst_margin(change, block.y) < 0 for change in (up, -up)])
    return block.X.squares(against * block.row_weights())


def separating_levels(source: Source, family: Family, indicators: Array) -> Array:
    """Return the indicator columns that separate by themselves. One pass finds them, at any width."""
    if family.n_scores > 1 or not indicators.any():
        return np.empty(0, np.intp)
    return np.flatnonzero(
        indicators & (source.fold(partial(_one_sided_sums, family)) == 0).any(axis=0)
    )
