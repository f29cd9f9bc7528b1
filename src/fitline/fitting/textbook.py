"""Small, healthy data with default settings, in as few calls of NumPy as the formulas need.

At this size the calls are the cost, and this takes half the time of the general method. Whatever
is not plainly healthy gives None, and the general method then finds and names it.
"""

import math

import numpy as np

from fitline.fitting.fitted import Fitted
from fitline.fitting.least_squares import WORTH_REFINING_SMALL
from fitline.fitting.problem import record
from fitline.fitting.settings import Settings
from fitline.linalg import cholesky
from fitline.linalg.arrays import Array, largest
from fitline.linalg.matrix import Dense
from fitline.losses import wrong_side
from fitline.solvers.history import History
from fitline.sources.block import Block
from fitline.sources.checks import LARGEST, SMALLEST

# Past this many columns, or values, a fit is bound by arithmetic, of which the general method does less.
WIDEST_TEXTBOOK, LARGEST_TEXTBOOK = 48, 100_000
# A column whose mean is this many deviations from zero may be a constant, but for rounding.
FARTHEST = 1e6
# From larger log odds, a separated row would have no curvature left by which to show itself.
SUREST_START = 12.0
MOST_STEPS = 12
# Newton's step squares the error, so one that moves no log odds by more than this is the last.
LAST_MOVE = 1e-6
# Past this condition number of the last Hessian, a short step does not rule out separation.
WORST_CURVATURE = 1e8


def textbook_fit(block: Block, settings: Settings) -> Fitted | None:
    """Return the fit of one target, or of two classes, to dense rows without weights."""
    X, y, n = block.X.dense(), block.y.ravel(), block.n_rows
    shares = np.full(n, 1 / n)
    mean, mean_y = shares.dot(X), float(shares.dot(y))
    Z = Dense(X).bordered(None, mean, (y - mean_y)[None]).T
    gram = Z.dot(Z.T)
    length = np.sqrt(gram.diagonal())
    nearest_constant = (abs(np.concatenate([[0.0], mean, [mean_y]])) + SMALLEST * FARTHEST) / length
    if not (largest(nearest_constant) * n**0.5 < FARTHEST and largest(length) < LARGEST):
        return None
    # With y as the last column, the factor also holds R w = Q'y, and the residual's length.
    R = cholesky.cholesky(gram / length / length[:, None])
    if R is None or not cholesky.condition(R) <= WORTH_REFINING_SMALL:
        return None
    w = cholesky.solve_triangle(R[:-1, :-1], R[:-1, -1]) * length[-1] / length[:-1]
    variance, unexplained = length.item(-1) ** 2 / n, R.item(-1) ** 2
    if settings.kind == "linear":
        w[0] += mean_y
        history = History(((variance + mean_y**2) / 2, variance * unexplained / 2), "exact")
    elif found := _newton(
        Z[:-1] * (1.0 - 2.0 * y), length[:-1], _discriminant(w, mean_y, unexplained)
    ):
        (w, history), variance = found, 1.0
    else:
        return None
    w[0] -= w[1:].dot(mean)
    return record(settings, n, float(n), w[None], history, history.loss[-1], variance**0.5)


def _discriminant(w: Array, share: float, unexplained: float) -> Array:
    """Return Fisher's linear discriminant from the least-squares fit of a 0/1 target with this mean.

    It is the optimum for normal columns, and otherwise about two of Newton's steps nearer than 0.
    """
    stretch = 1 / (share * (1 - share) * unexplained)
    w = w * stretch
    w[0] = math.log(share / (1 - share)) - stretch * (1 - unexplained) * (0.5 - share)
    return w


def _newton(Z: Array, length: Array, w: Array) -> tuple[Array, History] | None:
    """Return the optimum if full steps soon reach it. Under separation they would stay large.

    Z has a row of this `length` for each coefficient, and w @ Z is each observation's log odds of
    being wrong.
    """
    z, n, losses = w.dot(Z), Z.shape[1], [math.log(2)]
    if not largest(abs(z)) < SUREST_START:
        w, z, losses = 0 * w, 0 * z, []
    for _ in range(MOST_STEPS):
        total, wrong, over_right = wrong_side(z, None)
        losses.append(float(total) / n)
        R = cholesky.cholesky((Z * (wrong / over_right)).dot(Z.T))
        if R is None or (len(losses) > 1 and not losses[-1] <= losses[-2] + 1e-14):
            return None
        step = cholesky.solve(R, Z.dot(wrong))
        w, move = w - step, step.dot(Z)
        if largest(abs(move)) < LAST_MOVE:
            # A long step can take separated rows to where their curvature is lost in rounding.
            curved = cholesky.condition(R / length) < WORST_CURVATURE
            return (w, History(tuple(losses), "tol")) if curved else None
        z -= move
    return None
