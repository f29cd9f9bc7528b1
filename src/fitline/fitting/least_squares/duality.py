"""The duality gap of an elastic net: a proven bound on how far its objective is from the minimum.

With residuals r, v = X'r / n, and each coefficient's penalty h(w) = l1 |w| + l2 w² / 2, the gap to
the dual point s r is (1 - s)² mean(r²) / 2 + sum(h(w) + h*(s v) - s v w), where h* is the convex
conjugate. The share s is the largest, up to 1, that keeps h* finite.
"""

from functools import partial

import numpy as np

from fitline.fitting.least_squares.problem import LeastSquaresProblem
from fitline.linalg.arrays import Array, namespace
from fitline.objectives.objective import Objective
from fitline.penalties import Penalty
from fitline.sources.block import Block


def duality_gaps(problem: LeastSquaresProblem, penalty: Penalty | None, w: Array) -> Array:
    """Return each target's gap, in the units of the mean loss, for the coefficients of [1, x]."""
    if penalty is None:
        return np.zeros(len(w))
    objective = problem.iterated or problem.objective(None)
    loss, gradient = _mean_loss(objective, objective.scaling.from_raw(w))
    losses = np.array([loss])
    if len(w) > 1:
        losses = problem.source.fold(partial(_squared_errors, w)) / problem.weight / 2
    unit, (l1, l2, positive) = objective.scaling.unit, penalty
    v = -gradient / np.where(unit > 0, unit, np.inf)
    pull = v if positive else abs(v)
    # A column without a penalty, like the intercept, has no pull but for rounding.
    beyond = (pull / np.where((l1 > 0) & (l2 == 0), l1, np.inf)).max(axis=1, keepdims=True)
    share = 1 / np.maximum(beyond, 1.0)
    conjugate = np.maximum(share * pull - l1, 0.0) ** 2 / np.where(l2 > 0, 2 * l2, np.inf)
    terms = l1 * abs(w) + l2 * w * w / 2 + conjugate - share * v * w
    return np.maximum((1 - share[:, 0]) ** 2 * losses + terms[:, 1:].sum(axis=1), 0.0)


def _mean_loss(objective: Objective, theta: Array) -> tuple[float, Array]:
    """Return the loss and its gradient. After a solver, a Gram spares the pass over the rows."""
    gram, near = objective.cheaper, objective.latest
    if gram is None or near is None:
        return objective.mean_loss(theta, False)[:2]
    loss, gradient, _ = gram.mean_loss(theta, False)
    # The Gram's error is the same at both points, and the solver has measured it at one.
    exact = near.gradient - objective.penalty.l2 * near.theta
    return loss, gradient + exact - gram.mean_loss(near.theta, False)[1]


def _squared_errors(w: Array, block: Block) -> Array:
    errors = block.X.times(w[:, 1:]) + namespace(block.y).asarray(w[:, :1]) - block.targets()
    return block.weighted(errors * errors).sum(axis=1)
