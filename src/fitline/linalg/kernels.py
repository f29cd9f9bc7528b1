"""Loops that arrays express badly, and the means to compile them.

Kernels release the GIL and run on our own threads: Numba's own parallel loops do not survive a
fork or two calling threads. They all live in this file, whose change is what renews their cache.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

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
                for i in range(len(theta)):
                    gradient[i] += move * row[i]
        if largest <= enough:
            break
    return largest


def column_sweep(
    indptr: Array,
    rows: Array,
    values: Array,
    column: Array,
    score: Array,
    a: Array,
    b: Array,
    change: Array,
    mixed: Array,
    gradient: Array,
    diagonal: Array,
    l2: Array,
    l1: Array,
    lowest: Array,
    theta: Array,
    order: Array,
) -> float:
    """One sweep like those of `gram_sweeps`, on CSC columns whose Gram would be too large.

    Coordinate j is the coefficient of `column[j]` in `score[j]`. Row i has the curvature
    diag(a[:, i]) - b[:, i] b[:, i]', where `b` is empty unless scores are coupled. `change` holds
    how far the scores have moved, and `mixed` its products with b. `gradient` is that of all but
    this change. Return the largest move, weighted by the root of its curvature.
    """
    largest, coupled = 0.0, len(b) > 0
    for j in order:
        k, stored = score[j], slice(indptr[column[j]], indptr[column[j] + 1])
        at, x, own, moved = rows[stored], values[stored], a[k], change[k]
        slope = gradient[j]
        for i in range(len(at)):
            slope += x[i] * own[at[i]] * moved[at[i]]
        if coupled:
            for i in range(len(at)):
                slope -= x[i] * b[k, at[i]] * mixed[at[i]]
        pull = diagonal[j] * theta[j] - slope
        new = max((pull - min(max(pull, -l1[j]), l1[j])) / diagonal[j], lowest[j])
        move = new - theta[j]
        if move != 0:
            theta[j] = new
            gradient[j] += l2[j] * move
            largest = max(largest, abs(move) * diagonal[j] ** 0.5)
            for i in range(len(at)):
                moved[at[i]] += move * x[i]
            if coupled:
                for i in range(len(at)):
                    mixed[at[i]] += move * x[i] * b[k, at[i]]
    return largest
