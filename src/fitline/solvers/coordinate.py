"""Coordinate descent, the method for an L1 penalty or bounds.

Each iteration takes the quadratic model of the loss on a working set of coefficients that may
move, and minimises it, with the penalty, one coefficient at a time: a proximal Newton step.
"""

import itertools

import numpy as np

from fitline.linalg.arrays import Array
from fitline.objectives.objective import Objective, Point
from fitline.objectives.rows import RowObjective
from fitline.solvers.driver import UNKNOWN, Outlook, Steps, descent
from fitline.solvers.lasso import descend_on_gram
from fitline.solvers.line_search import backtrack
from fitline.solvers.newton import is_flat
from fitline.solvers.sparse_lasso import descend_on_columns
from fitline.statistics.factor import WIDEST

SMALLEST_WORKING_SET = 100
# A zero whose gradient is within this share of its penalty may soon want to move.
NEAR_MISS = 0.05
# The optimality conditions hold to rounding when they are off by less than this.
SETTLED = 1e-14
# Sparse columns are cheaper to sweep than their Gram is to make, past about this many.
WIDEST_SPARSE_GRAM = 300


def working_set(objective: Objective, point: Point) -> tuple[Array, bool]:
    """Return the mask of the coefficients that may move, and whether it has all that want to."""
    penalty = objective.penalty
    chosen = (point.theta != 0) | penalty.unkinked()
    room = max(
        SMALLEST_WORKING_SET, min(chosen.size // 50, 3 * SMALLEST_WORKING_SET), int(chosen.sum())
    )
    # Positive where the gradient outweighs the penalty. Near misses join too, if there is room.
    pull = -point.gradient if penalty.positive else np.abs(point.gradient)
    excess = np.where(chosen | (objective.scaling.unit == 0), -np.inf, pull - penalty.l1).ravel()
    if excess.size <= room:
        return chosen | (objective.scaling.unit > 0), True
    best = np.argpartition(-excess, room)
    near = excess[best[:room]] > -NEAR_MISS * penalty.l1[best[:room] % len(penalty.l1)]
    chosen.flat[best[:room][near]] = True
    return chosen, bool(excess[best[room]] <= 0)


class Hessians:
    """An objective's Hessian on chosen columns, kept for as long as it covers those asked for."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.kept: tuple[Array, Array] | None = None

    def on(self, theta: Array, columns: Array) -> Array:
        K, side = self.objective.shape
        if self.kept is None or not np.isin(columns, self.kept[0]).all():
            # If most of a modest Hessian is wanted, the rest may be soon.
            wider = np.arange(side) if K * side <= min(3 * K * len(columns), 1000) else columns
            self.kept = wider, self.objective.hessian(theta, wider)
        known, H = self.kept
        if len(known) == len(columns):
            return H
        at = np.searchsorted(known, columns)
        if self.objective.loss.coupled:
            at = (np.arange(K)[:, None] * len(known) + at).ravel()
        return H[at][:, at]


def proximal_step(objective: Objective, hessians: Hessians, point: Point, exact: bool) -> Outlook:
    """Return the step to the minimum of the penalised quadratic model."""
    if (
        np.abs(objective.penalty.violation(point.theta, point.gradient)).max()
        < SETTLED * objective.size
    ):
        return Outlook(0.0, 0.0, np.zeros_like(point.theta))
    curved = hessians.objective
    chosen, complete = working_set(objective, point)
    columns = np.flatnonzero(chosen.any(axis=0))
    side = len(columns) * (len(chosen) if objective.loss.coupled else 1)
    sparse = isinstance(curved, RowObjective) and curved.source.sparse
    if isinstance(curved, RowObjective) and side > (WIDEST_SPARSE_GRAM if sparse else WIDEST):
        target, solved = descend_on_columns(curved, point, chosen, 0.03 if complete else 0.3)
    else:
        target, solved = _descend_on_hessian(
            objective, hessians.on(point.theta, columns), point, chosen, columns, exact and complete
        )
    step = objective.balanced(target) - point.theta
    if not (complete and solved):
        return Outlook(np.inf, np.inf, step)
    return Outlook(step, -descent(objective, point, step) / 2, step)


def _descend_on_hessian(
    objective: Objective, H: Array, point: Point, chosen: Array, columns: Array, exact: bool
) -> tuple[Array, bool]:
    target, solved = point.theta.copy(), True
    K = len(chosen)
    for scores in [slice(None)] if objective.loss.coupled else [slice(k, k + 1) for k in range(K)]:
        mask = chosen[scores]
        inside = np.flatnonzero(mask[:, columns])
        column = mask.nonzero()[1]
        theta = point.theta[scores][mask]
        solved &= descend_on_gram(
            H if len(inside) == len(H) else H[inside][:, inside],
            point.gradient[scores][mask],
            theta,
            objective.penalty.l1[column],
            objective.penalty.lowest()[column],
            exact,
        )
        target[scores][mask] = theta
    return target, solved


def coordinate_descent(objective: Objective, point: Point) -> Steps:
    """Yield iterates that only ever move one coefficient at a time."""
    while True:
        yield point, UNKNOWN
        step = proximal_step(objective, Hessians(objective), point, exact=False).step
        following = None if step is None else backtrack(objective, point, step)
        if following is None:
            return
        point = following


def proximal_newton(objective: Objective, point: Point, frugal: bool = False) -> Steps:
    """Yield iterates whose quadratic models are solved exactly, once their zeros are known.

    The guide's curvature serves for as long as it gains about a digit every two steps. So does
    an old Hessian, in a `frugal` run; if that fails, a new one of the guide is tried first.
    """
    hessians, previous, fresh = Hessians(objective.guide), np.inf, True
    for count in itertools.count(1):
        outlook = proximal_step(objective, hessians, point, exact=True)
        yield point, outlook
        assert outlook.step is not None
        if fresh and hessians.objective is objective and is_flat(objective, outlook.gap, previous):
            return
        slow = previous / 8 < outlook.gap < np.inf
        unsettled = outlook.gap == np.inf and count % 4 == 0  # no gap tells how old the Hessian is
        if slow or unsettled or not frugal:
            hessians = Hessians(objective if slow and fresh else hessians.objective)
        fresh = slow or not frugal
        following = backtrack(objective, point, outlook.step)
        if following is None:
            return
        point, previous = following, outlook.gap
