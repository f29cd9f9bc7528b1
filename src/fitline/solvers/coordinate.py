"""Coordinate descent, the method for an L1 penalty or bounds.

Each iteration takes the quadratic model of the loss on a working set of coefficients that may
move, and minimises it, with the penalty, one coefficient at a time: a proximal Newton step.
"""

import numpy as np

from fitline.linalg.arrays import Array, largest, submatrix
from fitline.losses import SquaredLoss
from fitline.objectives.objective import Objective, Point
from fitline.objectives.rows import RowObjective
from fitline.passes.factor import WIDEST
from fitline.solvers.driver import UNKNOWN, Outlook, Steps, descent, share_left
from fitline.solvers.hessians import Hessians, Upkeep
from fitline.solvers.lasso import WIDEST_GUESS, descend_on_gram
from fitline.solvers.line_search import backtrack
from fitline.solvers.newton import is_flat
from fitline.solvers.sparse_lasso import descend_on_columns
from fitline.solvers.wide_lasso import descend_on_root

# Each step admits this many candidates at least, and to a wide problem at first this many at most.
SMALLEST_WORKING_SET, LARGEST_FIRST_SET = 100, 600
# A zero whose gradient is within this share of its penalty may soon want to move.
NEAR_MISS = 0.05
# The optimality conditions hold to rounding when they are off by less than this.
SETTLED = 1e-14
# Sparse columns are cheaper to sweep than their Gram is to make, past about this many.
WIDEST_SPARSE_GRAM = 300
# Dense ones are too, past this many, while this share of them is about to leave zero.
WIDEST_PASSING_GRAM, UNSETTLED = 250, 0.03
# The most that a step of least squares leaves of its error, on a Gram of double precision.
LEFT_BY_GRAM = 1e-6
# What a rough Gram leaves counts this many times, so that the default tolerance gives 11 digits.
ROUGH_MARGIN = 1e4
# Steps that shrink less than this are rounding, which another pass would not mend.
ROUNDING_RATE = 0.1


def _excess(objective: Objective, point: Point) -> Array:
    """Return by how much each gradient outweighs its penalty, so that a zero would want to move."""
    penalty = objective.penalty
    return np.where(objective.scaling.unit == 0, -np.inf, penalty.pull(point.gradient) - penalty.l1)


def working_set(objective: Objective, point: Point) -> tuple[Array, bool]:
    """Return the mask of the coefficients that may move, and whether it has all that want to."""
    penalty = objective.penalty
    if point.theta.size <= SMALLEST_WORKING_SET:
        return np.ones(point.theta.shape, bool), True
    chosen = (point.theta != 0) | penalty.unkinked()
    room = max(
        SMALLEST_WORKING_SET, min(chosen.size // 25, LARGEST_FIRST_SET), int(1.5 * chosen.sum())
    )
    if chosen.size <= room:
        return chosen | (objective.scaling.unit > 0), True
    excess = np.where(chosen, -np.inf, _excess(objective, point)).ravel()
    best = np.argpartition(-excess, room)  # near misses join too, if there is room
    near = excess[best[:room]] > -NEAR_MISS * penalty.l1[best[:room] % len(penalty.l1)]
    chosen.flat[best[:room][near]] = True
    return chosen, bool(excess[best[room]] <= 0)


def proximal_step(objective: Objective, hessians: Hessians, point: Point, exact: bool) -> Outlook:
    """Return the step to the minimum of the penalised quadratic model."""
    violation = objective.penalty.violation(point.theta, point.gradient)
    if largest(abs(violation)) < SETTLED * objective.size:
        return Outlook(0.0, 0.0, np.zeros_like(point.theta))
    curved = hessians.objective
    chosen, complete = working_set(objective, point)
    columns = np.nonzero(chosen.any(axis=0))[0]
    side = len(columns) * (len(chosen) if objective.loss.coupled else 1)
    sparse = isinstance(curved, RowObjective) and curved.source.sparse
    if isinstance(curved, RowObjective) and side > (WIDEST_SPARSE_GRAM if sparse else WIDEST):
        target, solved = descend_on_columns(curved, point, chosen, 0.03 if complete else 0.3)
    elif isinstance(curved, RowObjective) and _gram_would_not_last(
        curved, point.theta, violation, side
    ):
        target, solved = descend_on_root(curved, point, chosen, 0.01 if complete else 0.03), False
    else:
        H, exact = hessians.on(point.theta, columns), exact and (complete or side <= WIDEST_GUESS)
        target, solved = _descend_on_hessian(objective, H, point, chosen, columns, exact)
    step = objective.balanced(target) - point.theta
    if not (complete and solved):
        return Outlook(np.inf, np.inf, step)
    return Outlook(step, -descent(objective, point, step) / 2, step)


def _gram_would_not_last(
    objective: RowObjective, theta: Array, violation: Array, side: int
) -> bool:
    """Whether a wide problem's working set is large, and many of its zeros still want to move."""
    if objective.loss.coupled or side <= WIDEST_PASSING_GRAM or not objective.has_root(side):
        return False
    return bool(np.count_nonzero(violation[theta == 0]) > UNSETTLED * side)


def _descend_on_hessian(
    objective: Objective, H: Array, point: Point, chosen: Array, columns: Array, exact: bool
) -> tuple[Array, bool]:
    target, solved = point.theta.copy(), True
    K = len(chosen)
    for scores in [slice(None)] if objective.loss.coupled else [slice(k, k + 1) for k in range(K)]:
        mask = chosen[scores]
        inside = mask[:, columns].ravel().nonzero()[0]
        column = mask.nonzero()[1]
        theta = point.theta[scores][mask]
        solved &= descend_on_gram(
            submatrix(H, inside),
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


def proximal_newton(
    objective: Objective, point: Point, frugal: bool = False, first_hessian: Array | None = None
) -> Steps:
    """Yield iterates whose quadratic models are solved exactly, once their zeros are known.

    A `frugal` run keeps a Hessian for as long as it serves, and takes its last step unseen.
    """
    upkeep, previous = Upkeep(objective, frugal, first_hessian), np.inf
    while True:
        outlook = proximal_step(objective, upkeep.hessians, point, exact=True)
        assert outlook.step is not None
        if frugal and isinstance(objective, RowObjective) and upkeep.hessians.kept is not None:
            yield point, _after_its_step(objective, point, outlook, previous)
        else:
            yield point, outlook
        if upkeep.exact and is_flat(objective, outlook.gap, previous):
            return
        upkeep.review(outlook.gap, previous)
        following = backtrack(objective, point, outlook.step)
        if following is None:
            return
        upkeep.hessians.learn(point, following)
        point, previous = following, outlook.gap


def _after_its_step(
    objective: RowObjective, point: Point, outlook: Outlook, previous_gap: float
) -> Outlook:
    """Return the error that the step will leave. That spares the pass which would only confirm it."""
    if not 0 < outlook.gap < np.inf or objective.source.sparse:
        return outlook
    # On columns of unit size, a step moves no entry of the gradient by more than sqrt(2 gap).
    outside = ~working_set(objective, point)[0]
    if _excess(objective, point)[outside].max(initial=-np.inf) > -((2 * outlook.gap) ** 0.5):
        return outlook
    if not isinstance(objective.loss, SquaredLoss):
        return outlook.times(share_left(outlook.gap, previous_gap))
    if objective.stand_in is None:
        return outlook.times(LEFT_BY_GRAM)
    # A rough Gram shrinks each step by the same factor. The first is measured against the slopes.
    if previous_gap < np.inf:
        rate = np.sqrt(np.divide(outlook.gap, previous_gap))
    else:
        rate = np.abs(outlook.error).max() / np.abs(point.theta[:, 1:]).max()
    return outlook.times(rate * ROUGH_MARGIN) if 0 <= rate < ROUNDING_RATE else outlook
