"""A preconditioner for effects that mix poorly, as when few workers change firms.

Few pairs of levels then share a row, so the Schur complement is sparse. It is factored if that is
cheap, which it is just where the graph has bottlenecks. Otherwise conjugate gradients solve it.
"""

from collections.abc import Callable
from functools import partial
from itertools import combinations, islice
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from fitline.fitting.absorbed.conjugate_gradients import conjugate_gradients
from fitline.fitting.absorbed.levels import Levels
from fitline.linalg.arrays import Array
from fitline.passes.by_level import ALL_CELLS
from fitline.sources.block import Block
from fitline.sources.source import Source

# These change only the speed.
# An effect of few levels, such as the year, meets all others and would fill the matrix. It is left
# to the outer iteration, unless all levels together are so few that the matrix may be dense.
FEW_LEVELS, MOST_DENSE = 100, 1500
# The most entries of the sparse matrices: this many for each level, and the second number more.
ENTRIES_PER_LEVEL, FREE_ENTRIES = 30, 5_000_000
MOST_FACTORING = 3e10  # multiplications
MOST_INNER_STEPS, INNER_ACCURACY = 3000, 1e-6
# Each connected set of levels leaves the matrix a zero eigenvalue. This share of the weights lifts it.
RIDGE = 1e-9


def schur_preconditioner(
    levels: Levels, rows: Source, inverse_weights: Array
) -> Callable[[Array], Array]:
    """Return the function that solves for the levels of all effects but the first."""
    first, sizes = levels.span(0).stop, np.diff(levels.starts)
    by_weight = partial(np.multiply, inverse_weights[first:, None])
    smallest = 0 if levels.total - first <= MOST_DENSE else FEW_LEVELS
    count, most = int((sizes > smallest).sum()), ENTRIES_PER_LEVEL * levels.total + FREE_ENTRIES
    if count < 2:
        return by_weight
    task = partial(_shared_weights, levels, count)
    if (pairs := rows.fold(task, partial(_add_within, most), ALL_CELLS)) is None:
        return by_weight
    C, B = pairs[:first, first:], pairs[first:, first:]
    if min((np.diff(C.indptr) ** 2.0).sum(), C.shape[1] ** 2.0) > 4 * most:
        return by_weight
    inverse = inverse_weights[first : levels.starts[count]]
    weights = np.divide(1, inverse, out=np.ones_like(inverse), where=inverse > 0)
    removed = C.T @ (sparse.diags_array(inverse_weights[:first]) @ C)
    S = sparse.csr_array(B + B.T + sparse.diags_array(weights * (1 + RIDGE)) - removed)
    solve = _factored(S) or partial(_by_iteration, S)

    def precondition(residual: Array) -> Array:
        result = by_weight(residual)
        result[: len(weights)] = solve(residual[: len(weights)])
        return result

    return precondition


def _shared_weights(levels: Levels, count: int, block: Block) -> Any:
    """Return the weight of the rows that each pair of levels shares, above the diagonal."""
    side, weights = int(levels.starts[count]), block.row_weights()
    pairs = combinations(levels.codes(block)[:count], 2)
    first, *others = (sparse.csr_array((weights, pair), shape=(side, side)) for pair in pairs)
    return sum(others, first)


def _add_within(most: int, left: Any, right: Any) -> Any:
    return None if left is None or right is None or left.nnz > most else left + right


def _factored(S: Any) -> Callable[[Array], Array] | None:
    """The envelope in Cuthill and McKee's order bounds the cost of a factor before it is made."""
    order = csgraph.reverse_cuthill_mckee(S, symmetric_mode=True)
    position = np.argsort(order)
    reach = position - np.minimum.reduceat(position[S.indices], S.indptr[:-1])
    if (reach**2.0).sum() > MOST_FACTORING:
        return None
    options = {"SymmetricMode": True}
    return linalg.splu(S.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options=options).solve


def _by_iteration(S: Any, right: Array) -> Array:
    solution, last = np.zeros_like(right), [right]
    by_diagonal = partial(np.multiply, 1 / S.diagonal()[:, None])

    def times(direction: Array) -> Array:
        last[0] = direction
        return S @ direction

    enough = INNER_ACCURACY * (right * by_diagonal(right)).sum(axis=0)
    steps = conjugate_gradients(times, by_diagonal, right.copy(), enough)
    for step in islice(steps, MOST_INNER_STEPS):
        solution += last[0] * step.lengths
    return solution
