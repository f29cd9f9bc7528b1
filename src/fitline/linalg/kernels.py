"""Loops that arrays express badly, and the means to compile them.

Kernels release the GIL and run on our own threads: Numba's own parallel loops do not survive a
fork or two calling threads. They all live in this file, whose change is what renews their cache.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from fitline.linalg.arrays import Array

# Starting Numba costs about as much as this many interpreted steps of an inner loop.
_interpreted_budget = 1_000_000


@cache
def compiled(kernel: Callable[..., Any], reorder: bool = False) -> Callable[..., Any]:
    """Return the kernel as machine code. `reorder` lets it add in any order, and so vectorise."""
    import numba

    options: Any = {"nogil": True, "error_model": "numpy"} | (
        {"fastmath": {"reassoc", "contract"}} if reorder else {}
    )
    try:
        return numba.njit(cache=True, **options)(kernel)
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return numba.njit(**options)(kernel)


def when_it_pays(kernel: Callable[..., Any], steps: int) -> Callable[..., Any]:
    """Return the kernel itself until interpreting it has cost as much as starting Numba would.

    Both forms do the same operations in the same order, so they give the same bits.
    """
    global _interpreted_budget
    _interpreted_budget -= steps
    return kernel if _interpreted_budget > 0 else compiled(kernel)


def gram_sweeps(
    H: Array, gradient: Array, theta: Array, l1: Array, lowest: Array, sweeps: int, enough: float
) -> float:
    """Coordinate descent on a quadratic with Hessian H, plus sum(l1 |theta|), for theta >= lowest.

    Update `theta` and the quadratic's `gradient` in place. Return the last sweep's largest move.
    """
    largest = 0.0
    for _ in range(sweeps):
        largest = 0.0
        for j in range(len(theta)):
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
        for j in range(len(theta)):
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


def narrow_gram(X: Array, shift: Array, targets: Array, weights: Array) -> Array:
    """Return the Gram of `Matrix.gram` for few columns, where BLAS spends its time on packing.

    `weights` may be empty. Rows are turned into columns a few at a time, in the fastest cache.
    """
    (n, p), length = X.shape, 256
    width = 1 + p + len(targets)
    # Products are taken three rows by four of Z at a time, so spare rows of zeros fill it up.
    # Its rows are padded, or they would compete for the same few lines of the cache.
    Z = np.zeros((width + 3, length + 8))
    gram = np.zeros((width + 3, width + 3))
    for low in range(0, n, length):
        count = min(length, n - low)
        tile = X[low : low + count]
        Z[0] = 1.0
        if X.strides[0] < X.strides[1]:  # read X in the order in which it is stored
            for j in range(p):
                for i in range(count):
                    Z[1 + j, i] = tile[i, j] - shift[j]
        else:
            for i in range(count):
                for j in range(p):
                    Z[1 + j, i] = tile[i, j] - shift[j]
        for k in range(len(targets)):
            row, values = Z[1 + p + k], targets[k, low : low + count]
            for i in range(count):
                row[i] = values[i]
        if len(weights):
            root = np.sqrt(weights[low : low + count])
            for j in range(width):
                for i in range(count):
                    Z[j, i] *= root[i]
        for j in range(0, width, 3):
            for m in range(j, width, 4):
                u, v, w = Z[j], Z[j + 1], Z[j + 2]
                z0, z1, z2, z3 = Z[m], Z[m + 1], Z[m + 2], Z[m + 3]
                u0 = u1 = u2 = u3 = v0 = v1 = v2 = v3 = w0 = w1 = w2 = w3 = 0.0
                for i in range(count):
                    u0, v0, w0 = u0 + u[i] * z0[i], v0 + v[i] * z0[i], w0 + w[i] * z0[i]
                    u1, v1, w1 = u1 + u[i] * z1[i], v1 + v[i] * z1[i], w1 + w[i] * z1[i]
                    u2, v2, w2 = u2 + u[i] * z2[i], v2 + v[i] * z2[i], w2 + w[i] * z2[i]
                    u3, v3, w3 = u3 + u[i] * z3[i], v3 + v[i] * z3[i], w3 + w[i] * z3[i]
                sums = (u0, v0, w0), (u1, v1, w1), (u2, v2, w2), (u3, v3, w3)
                for at, (first, second, third) in enumerate(sums):
                    gram[j, m + at] += first
                    gram[j + 1, m + at] += second
                    gram[j + 2, m + at] += third
    for j in range(width):
        for m in range(j):
            gram[j, m] = gram[m, j]
    return gram[:width, :width].copy()
