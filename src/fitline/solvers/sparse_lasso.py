"""Minimise a quadratic plus an L1 penalty on sparse columns, whose Gram would be too large."""

from typing import Any

import numpy as np

from fitline.functions import softmax
from fitline.linalg import kernels
from fitline.linalg.arrays import Array
from fitline.losses import Loss
from fitline.objectives.objective import Point
from fitline.objectives.rows import RowObjective

MOST_SWEEPS = 500


def descend_on_columns(
    objective: RowObjective, point: Point, chosen: Array, accuracy: float
) -> tuple[Array, bool]:
    """Return the minimum of the model over the chosen coefficients, and whether it was reached.

    Sweeps end once they move by less than `accuracy` times the first one. They run on uncentred
    columns, in the data's units.
    """
    from scipy import sparse

    scaling, penalty = objective.scaling, objective.penalty
    chosen = chosen[:, 1:] & (scaling.unit[1:] > 0)
    used = np.flatnonzero(chosen.any(axis=0))
    X, eta, weights = objective.columns_and_scores(point.theta, used)
    shift = np.where(scaling.far(), scaling.center, 0.0)
    if shift[used].any():  # such a column is full already
        X = X - sparse.csr_array(np.ones((len(weights), 1))) @ sparse.csr_array(shift[None, used])
    X = sparse.csc_array(X, dtype=float)
    X.sum_duplicates()
    scaling = scaling._replace(center=scaling.center - shift)

    score, column = chosen[:, used].nonzero()
    entry = 1 + used[column]
    unit = scaling.unit[entry]
    l1, l2 = penalty.l1[entry] / unit, penalty.l2[entry] / unit**2
    eta = np.broadcast_to(eta, (len(chosen), len(weights)))
    a, b, squares, cross, inverse = _curvature(objective.loss, X, eta, weights, score, column)
    follow = cross @ inverse * scaling.unit[0]
    diagonal = squares * (1 + 1e-9) - (cross * follow).sum(axis=1) + l2 + 1e-12 / unit**2

    raw, gradient = scaling.to_raw(point.theta), scaling.raw_gradient(point.gradient)
    w, intercepts = raw[score, entry], -inverse @ gradient[:, 0]
    arguments = (
        (
            X.indptr,
            X.indices.view(f"u{X.indices.itemsize}"),
            X.data,
        ),  # unsigned: no wrap-around test
        (a, b, diagonal, cross, follow),
        (l1, l2, penalty.lowest()[entry]),
        (w, gradient[score, entry], intercepts, np.zeros(a.shape), np.zeros(len(weights))),
        column,
        score,
    )
    sweep = kernels.compiled(kernels.column_sweep, reorder=True)
    shuffle = np.random.default_rng(0).permutation
    enough = max(
        accuracy**2 * (last := sweep(*arguments, shuffle(len(w)))), 1e-28 * objective.size**2
    )
    for count in range(MOST_SWEEPS):
        if last <= enough:
            break
        # Zeros seldom move, so most sweeps leave them out.
        moving = np.arange(len(w)) if count % 4 == 3 else np.flatnonzero(w)
        last = sweep(*arguments, shuffle(moving))
    raw[score, entry] = w
    raw[:, 0] += intercepts
    return scaling.from_raw(raw), bool(last <= enough)


def _curvature(
    loss: Loss, X: Any, eta: Array, weights: Array, score: Array, column: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """Return the kernel's a and b, each coordinate's own curvature and that with the intercepts,
    and the inverse of the intercepts' curvature."""
    own = np.broadcast_to(loss.curvature(eta) * weights, eta.shape)
    squares = (X.power(2).T @ own.T)[column, score]
    if loss.coupled:
        p = softmax(eta, axis=0)
        a, b = p * weights, p * np.sqrt(weights)
    else:
        a, b = own.copy(), np.empty((0, 0))
    cross, between = np.zeros((len(score), len(a))), np.diag(a.sum(axis=1))
    cross[np.arange(len(score)), score] = (X.T @ a.T)[column, score]
    for k in range(len(b)):
        products = b[k] * b
        cross[score == k] -= X[:, column[score == k]].T @ products.T
        between[k] -= products.sum(axis=1)
    return a, b, squares, cross, np.linalg.pinv(between, 1e-12, hermitian=True)
