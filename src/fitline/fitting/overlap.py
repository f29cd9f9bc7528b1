"""Prove that the classes overlap, so that the likelihood has a maximum.

It has none when some direction raises a row's margin, its own class's score less another's, and
lowers none. If Newton's step moves no margin by 1, there is no such direction: the step turns the
residuals into weights, all of the right sign, under which the rows balance exactly.
"""

from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fitline.fitting.pilot import Lead, Rows
from fitline.fitting.solving import first_point
from fitline.functions import class_probabilities
from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, namespace
from fitline.objectives.curvature import DenseCurvature
from fitline.objectives.rows import Model, RowObjective, linear
from fitline.passes.moments import gram_cells
from fitline.solvers.driver import Solution, Steps, StopRules, minimize
from fitline.solvers.line_search import backtrack
from fitline.solvers.newton import FLAT, newton
from fitline.solvers.quasi_newton import Memory, quasi_newton
from fitline.sources.block import Block

# Past this condition number, rounding may hide the curvature of a separated direction.
WORST_PROOF = 1e11
MOST_STEPS = 100
# Under separation Newton's steps stay large for longer than this.
FEW_STEPS = 20


class Runaway(NamedTuple):
    """Directions without a finite estimate, as coefficients of [1, x] against the first class."""

    directions: Array | None  # (count, K - 1, 1 + p); None when separation is complete
    theta: Array  # a direction in which no margin falls


def _margins(model: Model, block: Block) -> Array:
    """Return each row's own score less that of each class, of shape (classes, n)."""
    eta = linear(model.w, *model.view(block))
    xp = namespace(eta)
    if len(eta) == 1:
        eta = xp.concatenate([xp.zeros_like(eta), eta])
    return eta[block.y, xp.arange(block.n_rows)] - eta


def misplaced(model: Model, complete: bool, block: Block) -> Array:
    """Return the mask of the used rows that contradict a direction of separation."""
    margins = _margins(model, block)
    wrong = (margins <= 0).sum(axis=0) > 1 if complete else margins.min(axis=0) < -1e-6
    return wrong & (block.row_weights() > 0)


def _count_misplaced(model: Model, block: Block) -> int:
    return int(misplaced(model, True, block).sum())


def classifies_all(objective: RowObjective, theta: Array) -> bool:
    return objective.source.fold(partial(_count_misplaced, objective.model(theta))) == 0


def _largest_move(model: Model, block: Block) -> float:
    moves = _margins(model, block) * (block.row_weights() > 0)
    return float((moves.max(axis=0) - moves.min(axis=0)).max()) if block.n_rows else 0.0


class Unsettled(NamedTuple):
    """Where Newton's method gained no more, although its steps were still large."""

    theta: Array
    gap: float


def _sees_every_direction(hessian: Array, curvature: DenseCurvature) -> bool:
    """A long step can take separated rows to where their curvature is lost in rounding."""
    return bool(cholesky.condition(curvature.R) * hessian.max() < WORST_PROOF)


def quick_maximum(objective: RowObjective, rules: StopRules) -> Solution | None:
    """Return the end of Newton's method from zeros, if it comes soon. That proves a maximum."""
    last = first_point(objective, np.zeros(objective.shape), hessian=True)

    def steps() -> Steps:
        nonlocal last
        for point, outlook in newton(objective, last):
            last = point
            yield point, outlook

    solution = minimize(steps(), objective, rules)
    if solution.history.stop_reason != "tol" or solution.history.n_iter >= FEW_STEPS:
        return None
    assert last.hessian is not None
    return solution if _sees_every_direction(last.hessian, DenseCurvature(last.hessian)) else None


def chase(objective: RowObjective, theta: Array) -> Lead | Runaway | Unsettled:
    """Take Newton's steps until they prove that there is a maximum, or separate every row."""
    point, previous = objective.evaluate(theta, hessian=True), np.inf
    for _ in range(MOST_STEPS):
        assert point.hessian is not None
        curvature = DenseCurvature(point.hessian)
        step = curvature.solve(-point.gradient)
        gap = -float(np.vdot(point.gradient, step)) / 2
        move = objective.source.fold(partial(_largest_move, objective.model(step)), max)
        if move < 0.5 and _sees_every_direction(point.hessian, curvature):
            return Lead(point.theta + step, Memory(curvature))
        if classifies_all(objective, point.theta):
            return Runaway(None, point.theta)
        if gap < FLAT:
            break
        # When only separated rows are left to gain, each step divides the gap by e. Skip ahead.
        stride = 6 if 0.3 < gap / previous < 0.42 and gap > 1e3 * FLAT else 1
        if (following := backtrack(objective, point, stride * step, hessian=True)) is None:
            break
        point, previous = following, gap
    return Unsettled(point.theta, gap)


def _settled_gram(model: Model, least: float, block: Block) -> Array | float:
    """Return the Gram of the rows that give some wrong class less than the `least` probability."""
    p = class_probabilities(model.scores(block, *model.view(block)))
    xp = namespace(p)
    p[block.y, xp.arange(block.n_rows)] = 1.0
    settled = block.take(p.min(axis=0) * xp.sqrt(block.row_weights()) < least)
    return settled.X.gram(settled.weights, model.center) if settled.n_rows else 0.0


def _size(gradient: Array, R: Array, weight: float) -> float:
    return float(weight * np.vdot(gradient.T, cholesky.solve(R, gradient.T))) ** 0.5


def converge(rows: Rows, objective: RowObjective) -> Lead:
    """Try to prove that there is a maximum without a Hessian, for at most the price of one.

    Take the rows whose residuals are all above some value. Along a separating direction, the
    gradient would be at least that value times the size of their margins. So a smaller gradient,
    measured by their Gram, rules one out. The Lead has a memory only if it does.
    """
    start = first_point(objective, rows.null_theta())
    guess = rows.null_curvature(objective, start)
    if isinstance(guess, DenseCurvature):  # which is a multiple of the Gram
        R = guess.R / rows.null_variance() ** 0.5
    else:
        R = cholesky.damped_cholesky(rows.gram(objective, 1.0))
    worth_trying, cells, memory = 1e-4, gram_cells(len(R)), Memory(guess)
    for point, _ in islice(quasi_newton(objective, start, memory), int(objective.hessian_cost)):
        if (size := _size(point.gradient, R, objective.weight)) < worth_trying:
            least, worth_trying = 10 * size + 1e-12, size / 30
            task = partial(_settled_gram, objective.model(point.theta), least)
            settled: Any = objective.source.fold(task, cells=cells)
            rest: Array | None = R
            if np.any(settled):  # the margin of 1% covers a Gram of single precision
                rest = cholesky.cholesky(
                    rows.gram(objective, 0.99) - objective.scaled_hessian(settled)
                )
            if rest is not None and _size(point.gradient, rest, objective.weight) < least / 2:
                return Lead(point.theta, memory)
        if point.loss * objective.weight < 0.3:
            break
    return Lead(point.theta)
