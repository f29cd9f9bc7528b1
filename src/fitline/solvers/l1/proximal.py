"""Coordinate descent, the method for an L1 penalty or bounds.

Each iteration takes the quadratic model of the loss on a working set of coefficients that may
move, and minimises it, with the penalty, one coefficient at a time: a proximal Newton step (Lee,
Sun and Saunders, 2014).
"""

import numpy as np

from fitline.accuracy import WIDEST
from fitline.linalg.arrays import Array, largest, submatrix
from fitline.objectives.objective import Objective, Point
from fitline.solvers.driver import NO_ESTIMATE, ErrorEstimate, Steps, descent, share_left
from fitline.solvers.l1.hessian_cache import HessianCache, HessianRenewal
from fitline.solvers.l1.on_dense_columns import descend_on_root
from fitline.solvers.l1.on_gram import WIDEST_GUESS, descend_on_gram
from fitline.solvers.l1.on_sparse_columns import descend_on_columns
from fitline.solvers.line_search import backtrack
from fitline.solvers.newton import is_flat

# These change only the speed.
# Each step admits this many candidates at least, and to a wide problem at first this many at most.
SMALLEST_WORKING_SET, LARGEST_FIRST_SET = 100, 600
# A zero whose gradient is within this share of its penalty may soon want to move.
NEAR_MISS = 0.05
# Sparse columns are cheaper to sweep than their Gram is to make, past about this many.
WIDEST_SPARSE_GRAM = 300
# Dense ones are too, past this many, while this share of them is about to leave zero.
WIDEST_PASSING_GRAM, UNSETTLED = 250, 0.03

# These decide when to stop.
# The optimality conditions hold to rounding when they are off by less than this.
SETTLED = 1e-14
# The most that a step of least squares leaves of its error, on a Gram of double precision.
LEFT_BY_GRAM = 1e-6
# The error under a single-precision Gram counts this many times, so that the default gives 11 digits.
SINGLE_MARGIN = 1e4
# Steps that shrink less than this are rounding, which another pass would not mend.
ROUNDING_RATE = 0.1


def _pull_beyond_penalty(objective: Objective, point: Point) -> Array:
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
    excess = np.where(chosen, -np.inf, _pull_beyond_penalty(objective, point)).ravel()
    best = np.argpartition(-excess, room)  # near misses join too, if there is room
    near = excess[best[:room]] > -NEAR_MISS * penalty.l1[best[:room] % len(penalty.l1)]
    chosen.flat[best[:room][near]] = True
    return chosen, bool(excess[best[room]] <= 0)


def proximal_step(
    objective: Objective, cache: HessianCache, point: Point, exact: bool
) -> ErrorEstimate:
    """Return the step to the minimum of the penalised quadratic model."""
    violation = objective.penalty.violation(point.theta, point.gradient)
    if largest(abs(violation)) < SETTLED * objective.size * objective.curvature_scale:
        return ErrorEstimate(0.0, 0.0, np.zeros_like(point.theta))
    curved = cache.objective
    chosen, complete = working_set(objective, point)
    columns = np.nonzero(chosen.any(axis=0))[0]
    side = len(columns) * (len(chosen) if objective.family.coupled else 1)
    found = None
    if side > (WIDEST_SPARSE_GRAM if curved.is_sparse else WIDEST):
        found = descend_on_columns(curved, point, chosen, 0.03 if complete else 0.3)
    elif (
        side > WIDEST_PASSING_GRAM
        and np.count_nonzero(violation[point.theta == 0]) > UNSETTLED * side
    ):
        loose = descend_on_root(curved, point, chosen, 0.01 if complete else 0.03)
        found = None if loose is None else (loose, False)
    if found is None:
        H, exact = cache.on(point.theta, columns), exact and (complete or side <= WIDEST_GUESS)
        found = _descend_on_hessian(objective, H, point, chosen, columns, exact)
    target, solved = found
    step = objective.balanced(target) - point.theta
    if not (complete and solved):
        return ErrorEstimate(np.inf, np.inf, step)
    return ErrorEstimate(step, -descent(objective, point, step) / 2, step)


def _descend_on_hessian(
    objective: Objective, H: Array, point: Point, chosen: Array, columns: Array, exact: bool
) -> tuple[Array, bool]:
    target, solved = point.theta.copy(), True
    K = len(chosen)
    for scores in (
        [slice(None)] if objective.family.coupled else [slice(k, k + 1) for k in range(K)]
    ):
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
        yield point, NO_ESTIMATE
        step = proximal_step(objective, HessianCache(objective), point, exact=False).step
        following = None if step is None else backtrack(objective, point, step)
        if following is None:
            return
        point = following


def proximal_newton(
    objective: Objective,
    point: Point,
    reuse_hessian: bool = False,
    first_hessian: Array | None = None,
) -> Steps:
    """Yield iterates whose quadratic models are solved exactly, once their zeros are known.

    With `reuse_hessian`, a Hessian is kept while the steps gain enough, and the last step is taken
    without a pass to check it.
    """
    renewal, previous = HessianRenewal(objective, reuse_hessian, first_hessian), np.inf
    while True:
        estimate = proximal_step(objective, renewal.cache, point, exact=True)
        assert estimate.step is not None
        # Only an objective that reads the rows has a pass to spare.
        if reuse_hessian and objective.hessian_cost > 1 and renewal.cache.kept is not None:
            yield point, _after_its_step(objective, point, estimate, previous)
        else:
            yield point, estimate
        if renewal.exact and is_flat(objective, estimate.excess, previous):
            return
        renewal.review(estimate.excess, previous)
        following = backtrack(objective, point, estimate.step)
        if following is None:
            return
        renewal.cache.learn(point, following)
        point, previous = following, estimate.excess


def _after_its_step(
    objective: Objective, point: Point, estimate: ErrorEstimate, previous_excess: float
) -> ErrorEstimate:
    """Return the error that the step will leave. That spares the pass which would only confirm it."""
    if not 0 < estimate.excess < np.inf or objective.is_sparse:
        return estimate
    # On columns of unit size, a step moves no entry of the gradient by more than sqrt(2 excess).
    outside = ~working_set(objective, point)[0]
    if _pull_beyond_penalty(objective, point)[outside].max(initial=-np.inf) > -(
        (2 * estimate.excess * objective.curvature_scale) ** 0.5
    ):
        return estimate
    if not objective.family.constant_curvature:
        return estimate.times(share_left(estimate.excess, previous_excess))
    if objective.cheaper is None:
        return estimate.times(LEFT_BY_GRAM)
    # Under an inexact Gram every step is the same share of the one before. The starting point came
    # from that Gram too, so the first step is that share of the slopes.
    if previous_excess < np.inf:
        rate = np.sqrt(np.divide(estimate.excess, previous_excess))
    else:
        rate = np.abs(estimate.error).max() / np.abs(point.theta[:, 1:]).max()
    return estimate.times(rate * SINGLE_MARGIN) if 0 <= rate < ROUNDING_RATE else estimate
