"""Minimise a quadratic plus an L1 penalty on sparse columns, whose Gram would be too large."""

from typing import Any

import numpy as np

from fitline.linalg.arrays import Array
from fitline.linalg.compiling import compiled
from fitline.objectives.objective import Objective, Point
from fitline.solvers.l1.sweeps import column_sweep

MOST_SWEEPS = 500


def descend_on_columns(
    objective: Objective, point: Point, chosen: Array, accuracy: float
) -> tuple[Array, bool] | None:
    """Return the minimum of the model over the chosen coefficients, and whether it was reached.

    Sweeps end once they move by less than `accuracy` times the first one. They run on uncentred
    columns, in the data's units. Return None if the objective has no columns to hand over.
    """
    from scipy import sparse

    scaling, penalty = objective.scaling, objective.penalty
    chosen = chosen[:, 1:] & (scaling.unit[1:] > 0)
    used = np.flatnonzero(chosen.any(axis=0))
    if (model := objective.column_model(point.theta, used)) is None:
        return None
    X, a, b = model.X, model.a, np.empty((0, 0)) if model.b is None else model.b
    shift = np.where(scaling.large_offsets(), scaling.center, 0.0)
    if shift[used].any():  # such a column is full already
        X = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(shift[None, used])
    X = sparse.csc_array(X, dtype=float)
    X.sum_duplicates()
    scaling = scaling._replace(center=scaling.center - shift)

    score, column = chosen[:, used].nonzero()
    entry = 1 + used[column]
    unit = scaling.unit[entry]
    l1, l2 = penalty.l1[entry] / unit, penalty.l2[entry] / unit**2
    squares, cross, inverse = _curvature(X, a, b, score, column)
    follow = cross @ inverse * scaling.unit[0]
    diagonal = squares * (1 + 1e-9) - (cross * follow).sum(axis=1) + l2 + 1e-12 / unit**2

    raw, gradient = scaling.to_raw(point.theta), scaling.raw_gradient(point.gradient)
    w, intercepts = raw[score, entry], -inverse @ gradient[:, 0]
    rows = X.indices.view(
        f"u{X.indices.itemsize}"
    )  # unsigned, so Numba need not test for negatives
    arguments = (
        (X.indptr, rows, X.data),
        (a, b, diagonal, cross, follow),
        (l1, l2, penalty.lowest()[entry]),
        (w, gradient[score, entry], intercepts, np.zeros(a.shape), np.zeros(X.shape[0])),
        column,
        score,
    )
    sweep = compiled(column_sweep, reorder=True)
    shuffle = np.random.default_rng(0).permutation
    enough = max(
        accuracy**2 * (last := sweep(*arguments, shuffle(len(w)))), 1e-28 * objective.loss_scale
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
    X: Any, a: Array, b: Array, score: Array, column: Array
) -> tuple[Array, Array, Array]:
    """Return each coordinate's own curvature and that with the intercepts, and the inverse of the
    intercepts' curvature."""
    squares = (X.power(2).T @ (a - b * b if len(b) else a).T)[column, score]
    cross, between = np.zeros((len(score), len(a))), np.diag(a.sum(axis=1))
    cross[np.arange(len(score)), score] = (X.T @ a.T)[column, score]
    for k in range(len(b)):
        products = b[k] * b
        cross[score == k] -= X[:, column[score == k]].T @ products.T
        between[k] -= products.sum(axis=1)
    return squares, cross, np.linalg.pinv(between, 1e-12, hermitian=True)
