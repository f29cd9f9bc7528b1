"""Compiled sweeps of coordinate descent (Friedman, Hastie and Tibshirani, 2010).

Each sweep visits the coordinates in another shuffled order. On correlated columns a fixed order
can be slower by a factor of their number squared (Sun and Ye, 2021).
"""

from functools import lru_cache

import numpy as np

from fitline.linalg.arrays import Array


@lru_cache(maxsize=8)
def sweep_orders(size: int) -> Array:
    """Return some fixed permutations, one in each row, for sweeps to take in turn."""
    return np.random.default_rng(0).permuted(np.tile(np.arange(size), (15, 1)), axis=1)


def gram_sweeps(
    H: Array,
    gradient: Array,
    theta: Array,
    l1: Array,
    lowest: Array,
    orders: Array,
    sweeps: int,
    enough: float,
) -> float:
    """Coordinate descent on a quadratic with Hessian H, plus sum(l1 |theta|), for theta >= lowest.

    Update `theta` and the quadratic's `gradient` in place. Return the last sweep's largest move.
    """
    largest = 0.0
    for count in range(sweeps):
        largest = 0.0
        for j in orders[count % len(orders)]:
            row = H[j]
            if row[j] <= 0:
                continue
            pull = row[j] * theta[j] - gradient[j]
            new = max((pull - min(max(pull, -l1[j]), l1[j])) / row[j], lowest[j])
            move = new - theta[j]
            if move != 0:
                theta[j] = new
                largest = max(largest, abs(move))
                if len(theta) <= 64:  # small problems run interpreted, where arrays beat a loop
                    gradient += move * row
                    continue
                for i in range(len(theta)):
                    gradient[i] += move * row[i]
        if largest <= enough:
            break
    return largest


def root_sweeps(
    Z: Array,
    ridge: Array,
    gradient: Array,
    theta: Array,
    l1: Array,
    lowest: Array,
    orders: Array,
    sweeps: int,
    share: float,
    stretch: float,
) -> None:
    """Like `gram_sweeps` for H = Z Z' + diag(ridge), which is never made.

    Update `theta`, until a sweep's largest move is this `share` of the first sweep's. Moves go
    `stretch` times as far as the minimum along their coordinate, which is safe below 2.
    """
    start, change, diagonal, first = theta.copy(), np.zeros(Z.shape[1]), ridge.copy(), 0.0
    for j in range(len(theta)):
        z, squares = Z[j], 0.0
        for i in range(len(z)):
            squares += z[i] * z[i]
        diagonal[j] = (diagonal[j] + squares) / stretch
    for count in range(sweeps):
        largest = 0.0
        for j in orders[count % len(orders)]:
            if theta[j] == 0 and count % 4:  # zeros seldom move
                continue
            z, slope = Z[j], gradient[j] + ridge[j] * (theta[j] - start[j])
            for i in range(len(z)):
                slope += z[i] * change[i]
            pull = diagonal[j] * theta[j] - slope
            move = max((pull - min(max(pull, -l1[j]), l1[j])) / diagonal[j], lowest[j]) - theta[j]
            if move != 0:
                theta[j] += move
                largest = max(largest, abs(move))
                for i in range(len(z)):
                    change[i] += move * z[i]
        first = first or largest
        if count % 4 == 0 and largest <= share * first:
            break


def column_sweep(
    columns: tuple[Array, Array, Array],
    curvature: tuple[Array, Array, Array, Array, Array],
    penalty: tuple[Array, Array, Array],
    state: tuple[Array, Array, Array, Array, Array],
    column: Array,
    score: Array,
    order: Array,
) -> float:
    """One sweep like those of `gram_sweeps`, on CSC columns whose Gram would be too large.

    Coordinate j is the coefficient `w[j]` of `column[j]` in `score[j]`. Row i has the curvature
    diag(a[:, i]) - b[:, i] b[:, i]', where `b` is empty unless scores are coupled. `change` holds
    how far the columns have moved the scores, and `mixed` its products with b. The intercepts
    follow each move by `-follow[j]`, which centres the column without filling it, and `cross[j]`
    is their curvature with it. Return the sum of the squared moves times their curvatures.
    """
    indptr, rows, values = columns
    a, b, diagonal, cross, follow = curvature
    l1, l2, lowest = penalty
    w, gradient, intercepts, change, mixed = state
    total, coupled = 0.0, len(b) > 0
    for j in order:
        k, stored = score[j], slice(indptr[column[j]], indptr[column[j] + 1])
        at, x, own, moved = rows[stored], values[stored], a[k], change[k]
        slope = gradient[j]
        for m in range(len(intercepts)):
            slope += cross[j, m] * intercepts[m]
        for i in range(len(at)):
            slope += x[i] * own[at[i]] * moved[at[i]]
        if coupled:
            for i in range(len(at)):
                slope -= x[i] * b[k, at[i]] * mixed[at[i]]
        pull = diagonal[j] * w[j] - slope
        new = max((pull - min(max(pull, -l1[j]), l1[j])) / diagonal[j], lowest[j])
        move = new - w[j]
        if move != 0:
            w[j] = new
            gradient[j] += l2[j] * move
            total += move * move * diagonal[j]
            for m in range(len(intercepts)):
                intercepts[m] -= move * follow[j, m]
            for i in range(len(at)):
                moved[at[i]] += move * x[i]
            if coupled:
                for i in range(len(at)):
                    mixed[at[i]] += move * x[i] * b[k, at[i]]
    return total
