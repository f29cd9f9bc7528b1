"""The plain fits of very many groups at once.

A pass adds each row to its group's sums, and the groups' small systems are solved together. A group
that is not plainly healthy is only marked: a general route then finds the cause, and names it.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.families import Family
from fitline.linalg import level_kernels, stacks
from fitline.linalg.arrays import Array
from fitline.linalg.compiling import compiled, or_empty
from fitline.passes.by_level import ALL_CELLS, LevelSums, sorted_by
from fitline.passes.moments import typical_row
from fitline.sources.block import Block
from fitline.sources.memory import block_count, cut
from fitline.sources.source import CACHE_CELLS, Source

# A healthy group's Gram is at least this well conditioned, which leaves eleven digits, and rules out
# a column that only its rounding tells from others. With the target as a column, the second number
# holds, which rules out a perfect fit.
WORST_CONDITION, WORST_WITH_TARGET = 5e3, 1e6
# A column whose mean is this many deviations from zero may be a constant, but for rounding.
FARTHEST = 1e6
MOST_STEPS = 14
# Newton's step squares the error, so one that moves the scores by less than this is the last.
LAST_MOVE = 2e-5

# Given a piece of a block and its rows' groups, these return what to sum for each group.
Products = Callable[[Block, Array], tuple[Array, Array | None]]
Values = Callable[[Block, Array], list[Array]]


class GroupFits(NamedTuple):
    """The last axis of each array runs over the groups."""

    rows: Source
    w: Array  # (1 + p, groups): the coefficients of [1, x]
    null: Array  # (1, groups): the intercept of the model that has no other term
    shift: Array  # (1 + p, groups or 1): what the Gram measures x and y from
    gram: Array  # of [1, x, y]
    healthy: Array
    steps: Array


def group_codes(block: Block) -> Array:
    assert block.groups is not None
    return np.ascontiguousarray(block.groups[:, 0])


def _in_pieces(
    add: Callable[[Block, Array, Array, Array], None], n_groups: int, width: int, block: Block
) -> LevelSums:
    codes = group_codes(block)

    def summing(own: Array, count: int) -> Array:
        sums = np.zeros((count, width))
        for piece in cut(block._replace(start=0), block_count(block, CACHE_CELLS // 2)):
            rows = slice(piece.start, piece.start + piece.n_rows)
            add(piece, codes[rows], own[rows], sums)
        return sums

    return LevelSums.of(codes, n_groups, summing)


def _add_products(products: Products, piece: Block, codes: Array, own: Array, sums: Array) -> None:
    Z, weights = products(piece, codes)
    compiled(level_kernels.sum_products)(own, Z, or_empty(weights), sums, (0,) * (1 + len(Z)))


def grams(rows: Source, n_groups: int, side: int, products: Products) -> Array:
    """Return each group's weighted Gram of [1, Z], of shape (side, side, groups)."""
    task = partial(_in_pieces, partial(_add_products, products), n_groups, side * (side + 1) // 2)
    return stacks.symmetric(rows.fold(task, cells=ALL_CELLS).whole(), side)


def _add_values(values: Values, piece: Block, codes: Array, own: Array, sums: Array) -> None:
    compiled(level_kernels.sum_rows)(own, np.array(values(piece, codes), float), sums)


def sums(rows: Source, n_groups: int, values: Values) -> Array:
    """Return each group's sums, of shape (values, groups)."""
    row = rows.glimpse(1)
    width = len(values(row, group_codes(row)))
    task = partial(_in_pieces, partial(_add_values, values), n_groups, width)
    return rows.fold(task, cells=ALL_CELLS).whole().T


def scores(table: Array, block: Block, codes: Array) -> Array:
    """Return eta, for a table that has a row of coefficients for each group."""
    X = block.X.dense()[:, : table.shape[1] - 1]
    eta = compiled(level_kernels.own_products)(codes, X, table)[None]
    return eta if block.offset is None else eta + block.offset


def shifted(shift: Array, block: Block, codes: Array, last: Array | None = None) -> Array:
    """Return the first columns of X, one in each row, less their shifts; and then `last`."""
    Z = np.empty((len(shift) + (last is not None), block.n_rows))
    own = shift if shift.shape[1] == 1 else shift.take(codes, axis=1)
    np.subtract(block.X.dense().T[: len(shift)], own, out=Z[: len(shift)])
    if last is not None:
        Z[-1] = last
    return Z


def _of_data(shift: Array, block: Block, codes: Array) -> tuple[Array, Array | None]:
    y = block.y.ravel() - (shift[-1] if shift.shape[1] == 1 else shift[-1, codes])
    return shifted(shift[:-1], block, codes, y), block.weights


def _of_step(
    family: Family, table: Array, shift: Array, block: Block, codes: Array
) -> tuple[Array, Array]:
    """Newton's step is the least-squares fit of the working residuals."""
    _, first, second = family.newton_terms(scores(table, block, codes), block.y, block.weights)
    second = np.maximum(second, 1e-200)
    return shifted(shift, block, codes, -first / second), second


def fit_groups(rows: Source, family: Family, n_groups: int) -> GroupFits:
    """The first column of the rows' `groups` says which each belongs to. All have an intercept."""
    p = rows.n_columns
    if rows.cheap_passes and not family.constant_curvature:
        rows = sorted_by(rows, 0)
    shift = np.r_[typical_row(rows, False), np.median(rows.glimpse(15).y)][:, None]
    gram = grams(rows, n_groups, p + 2, partial(_of_data, shift))
    drift, squares = gram[0, 1:] / gram[0, 0], gram.diagonal().T[1:] / gram[0, 0]
    variance = squares - drift**2
    # Groups far from the others lose digits to a common shift. A constant column has none to lose.
    if np.mean(((squares > 100 * variance) & (variance != 0)).any(axis=0)) > 0.002:
        shift = shift + np.nan_to_num(drift)
        gram = grams(rows, n_groups, p + 2, partial(_of_data, shift))
        drift = gram[0, 1:] / gram[0, 0]
        variance = gram.diagonal().T[1:] / gram[0, 0] - drift**2
    mean, root = shift + drift, stacks.inverse_root(stacks.cholesky(gram))
    of_columns = gram[:-1, :-1], root[:-1, :-1]
    healthy = (stacks.inflation(*of_columns) < WORST_CONDITION * p) & (
        stacks.inflation(gram, root) < WORST_WITH_TARGET
    )
    healthy &= (mean**2 < FARTHEST**2 * variance).all(axis=0)
    line = _unshifted(stacks.solve(of_columns[1], gram[:-1, -1]), shift[:-1])
    line[0] += shift[-1]
    if family.constant_curvature:
        return GroupFits(rows, line, mean[-1:], shift, gram, healthy, np.ones(n_groups, int))
    null = family.scores_of_means(mean[-1:])
    if rows.glimpse(1).offset is None:
        # At the null model a group's rows weigh alike, so its first step is the least-squares line.
        line[0] -= mean[-1]
        start = line / family.reported(null)[1][0, 0]
        start[0] += null[0]
    else:
        offsets = sums(rows, n_groups, _offsets)[0] / gram[0, 0]
        null, healthy, _ = _newton(rows, family, null - offsets, shift[:0], gram[:1, :1], healthy)
        start = np.pad(null, ((0, p), (0, 0)))
    w, healthy, steps = _newton(rows, family, start, shift[:-1], of_columns[0], healthy)
    return GroupFits(rows, w, null, shift, gram, healthy, steps)


def _offsets(block: Block, codes: Array) -> list[Array]:
    assert block.offset is not None
    return [block.weighted(block.offset)]


def _unshifted(w: Array, shift: Array) -> Array:
    w[0] -= (w[1:] * shift).sum(axis=0)
    return w


def _newton(
    rows: Source, family: Family, w: Array, shift: Array, gram: Array, healthy: Array
) -> tuple[Array, Array, Array]:
    """Take full steps. Under separation they stay large, and the group is then not healthy."""
    active, healthy = healthy & np.isfinite(w).all(axis=0), np.zeros_like(healthy)
    steps, in_rows = np.zeros(len(active), int), np.ones_like(active)
    for _ in range(MOST_STEPS):
        if not active.any():
            break
        if 2 * active.sum() < in_rows.sum():
            rows, in_rows = rows.select(partial(_rows_of, active.copy())), active.copy()
        table = np.ascontiguousarray(np.where(active, w, 0.0).T)
        both = grams(rows, len(active), len(w) + 1, partial(_of_step, family, table, shift))
        H, root = both[:-1, :-1], stacks.inverse_root(stacks.cholesky(both[:-1, :-1]))
        step = stacks.solve(root, both[:-1, -1])
        move = np.sqrt((step * stacks.times(gram, step)).sum(axis=0) / gram[0, 0])
        active &= stacks.inflation(H, root) < 100 * WORST_CONDITION * len(w)
        w, steps = np.where(active, w + _unshifted(step, shift), w), steps + active
        healthy |= active & (move < LAST_MOVE)
        active &= move >= LAST_MOVE
    return w, healthy, steps


def _rows_of(chosen: Array, block: Block) -> Block:
    return block.take(np.flatnonzero(chosen[group_codes(block)]))
