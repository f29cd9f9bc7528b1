"""The solutions of least squares with an L1 penalty, for a falling series of strengths.

Each solution starts the next, as in glmnet (Friedman, Hastie and Tibshirani, 2010).
"""

from collections.abc import Sequence

import numpy as np

from fitline.linalg.arrays import Array
from fitline.objectives.objective import Objective
from fitline.penalties import Penalty
from fitline.solvers.l1.on_gram import descend_on_gram

# Sweeps that move by less than this share of the target's deviation are done.
ENOUGH = 1e-8
# Strengths that are solved on one pool of columns, and then checked in one pass over the rows.
BATCH = 8
FEWEST_CANDIDATES, LARGEST_POOL = 60, 2000


def lasso_path(objective: Objective, penalty: Penalty, strengths: Sequence[float]) -> Array:
    """Return the coefficients of [1, x] for each multiple of a penalty, of shape (values, K, 1 + p).

    The objective is a Quadratic.
    """
    penalty, origin = penalty.rescaled(objective.scaling.unit), np.zeros(objective.shape)
    _, gradient, gram = objective.mean_loss(origin, hessian=True)
    assert gram is not None
    path = _on_gram(gram, gradient, penalty, strengths, origin, ENOUGH * objective.size)
    return objective.scaling.to_raw(path.reshape(-1, path.shape[2])).reshape(path.shape)


def screened_path(
    objective: Objective, penalty: Penalty, strengths: Sequence[float], theta: Array
) -> list[Array]:
    """Do the same for one target and too many columns for a Gram, as far as few of them are used.

    A batch is solved on a pool of likely columns. It holds up to the first strength at which a
    column outside the pool wants to move, and that column then joins. `theta` is the start.
    """
    penalty = penalty.rescaled(objective.scaling.unit)
    gradient, free = objective.mean_loss(theta, False)[1], objective.scaling.unit > 0
    always = (penalty.l1 == 0) & free
    always[0] = True
    path: list[Array] = []
    pool = always
    while batch := strengths[len(path) : len(path) + BATCH]:
        pool = pool | (theta[0] != 0)
        need = np.where(pool | ~free, -np.inf, penalty.pull(gradient[0]) / penalty.l1)
        count = min(max(FEWEST_CANDIDATES, int(pool.sum()) // 2), len(need) - 1)
        pool[np.argpartition(-need, count)[:count]] = True
        if len(at := np.flatnonzero(pool := pool & (free | always))) > LARGEST_POOL:
            break
        H, thetas = objective.loss_hessian(theta, at), np.zeros((len(batch), len(pool)))
        on_pool = Penalty(penalty.l1[at], penalty.l2[at], penalty.positive)
        at_zero, enough = gradient[:, at] - theta[:, at] @ H, ENOUGH * objective.size
        thetas[:, at] = _on_gram(H, at_zero, on_pool, batch, theta[:, at], enough)[:, 0]
        gradients = objective.mean_loss(thetas, False)[1]
        wanting = (penalty.pull(gradients) > np.outer(batch, penalty.l1)) & ~pool
        held = int(np.append(wanting.any(axis=1), True).argmax())
        path.extend(objective.scaling.to_raw(thetas[:held])[:, None])
        last = min(held, len(batch) - 1)
        theta, gradient, pool = thetas[[last]], gradients[[last]], always if held else pool
    return path


def _on_gram(
    gram: Array,
    at_zero: Array,
    penalty: Penalty,
    strengths: Sequence[float],
    start: Array,
    enough: float,
) -> Array:
    """Return theta for each strength, given the loss's Hessian and its gradient at zero.

    Each descent starts on the line through the last two solutions, which is where the lasso's
    path runs until a coefficient joins or leaves.
    """
    lowest, H = penalty.lowest(), gram.copy()
    path = np.empty((len(strengths), *start.shape))
    for at, strength in enumerate(strengths):
        np.fill_diagonal(H, gram.diagonal() + strength * penalty.l2)
        path[at] = last = path[at - 1] if at else start
        if at > 1 and strengths[at - 1] != strengths[at - 2]:
            share = (strength - strengths[at - 1]) / (strengths[at - 1] - strengths[at - 2])
            ahead = last + share * (last - path[at - 2])
            path[at] = np.where(ahead * last > 0, ahead, 0.0)
        for theta, own in zip(path[at], at_zero, strict=True):
            descend_on_gram(H, H @ theta + own, theta, strength * penalty.l1, lowest, True, enough)
    return path
