"""A weighted sample of rows whose mean loss and curvature are close to those of all rows.

An even draw misses what is rare: a rare outcome, a level with few rows, a heavy weight. Such rows
are drawn more often, up to always, and weighted down to match. A sample only sets the speed of a
fit, never its optimum.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.families.responses import Response
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.passes.totals import Totals
from fitline.sources.block import Block, stack
from fitline.sources.source import LARGE_CELLS, Source

# These change only the speed.
# Rows of each kind of outcome wanted on a level. Its curvature is then known to about a fifth.
ROWS_PER_LEVEL = 20
# A row that weighs this many times the mean is drawn in proportion to its weight.
HEAVY = 4.0


def uniform(numbers: Array) -> Array:
    """Return a fixed pseudo-random value in [0, 1) for each whole number (SplitMix64's mixer).

    Draws thereby depend on row numbers alone, and not on how rows are cut into blocks.
    """
    bits = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (bits >> np.uint64(11)) * 2.0**-53


def _one_per_stride(stride: int, block: Block) -> list[Block]:
    runs = np.arange(block.start // stride, -(-(block.start + block.n_rows) // stride))
    rows = runs * stride + (uniform(runs) * stride).astype(np.intp) - block.start
    return [block.take(rows[(rows >= 0) & (rows < block.n_rows)])]


def evenly_drawn(source: Source, stride: int) -> Block:
    """Return one row at random from each run of `stride` rows."""
    return stack(source.fold(partial(_one_per_stride, stride), cells=LARGE_CELLS))


def fold_numbers(rows: Array, count: int) -> Array:
    """Deal each run of `count` rows to the folds from a random one, so that sorted rows are safe."""
    return (rows + (uniform(rows // count) * count).astype(np.intp)) % count


class Boosts(NamedTuple):
    """How many times more often than others the rare rows are drawn."""

    response: Response
    by_stratum: Array
    mean_weight: float
    columns: Array  # those in which few rows differ from the usual value
    usual: Array
    by_column: Array

    def of(self, block: Block) -> Array:
        xp = namespace(block.y)
        boost = xp.asarray(self.by_stratum)[self.response.strata(block.y)]
        if self.columns.size:
            rows, columns = block.X.columns(self.columns).differing(self.usual)
            by_level = np.ones(block.n_rows)
            np.maximum.at(by_level, to_host(rows), self.by_column[to_host(columns)])
            boost = xp.maximum(boost, xp.asarray(by_level))
        if block.weights is not None:
            relative = block.weights / self.mean_weight
            boost = xp.where(relative > HEAVY, boost * relative, boost)
        return to_host(boost)


def _boosts(even: Block, stride: int, response: Response, totals: Totals) -> Boosts:
    K, strata = response.n_strata, response.strata(even.y)
    stratum_rows = np.bincount(strata, minlength=K)
    by_stratum = np.clip(even.n_rows / (5 * K) / np.maximum(stratum_rows, 1e-9), 1, stride)
    few = even.X.rows(slice(0, None, max(1, even.n_rows // 63))).dense()
    usual = np.sort(few, axis=0)[len(few) // 2]
    columns = np.flatnonzero((few == usual).mean(axis=0) > 0.5)
    rows, found = even.X.columns(columns).differing(usual[columns])
    counts = np.bincount(
        found.astype(np.intp) * K + strata[rows], minlength=len(columns) * K
    ).reshape(-1, K)
    drawn = (counts * by_stratum)[:, by_stratum < stride]
    scarcest = drawn.min(axis=1, initial=ROWS_PER_LEVEL)
    thin = scarcest < ROWS_PER_LEVEL
    by_column = np.minimum(2 * ROWS_PER_LEVEL / np.maximum(scarcest[thin], 1e-9), stride)
    columns = columns[thin]
    return Boosts(
        response, by_stratum, totals.weight / totals.n_rows, columns, usual[columns], by_column
    )


def _rare_rows(boosts: Boosts, stride: int, block: Block) -> list[Block]:
    boost = boosts.of(block)
    rows = np.flatnonzero(boost > 1)
    chance = np.minimum(boost[rows] / stride, 1.0)
    drawn = uniform(block.start + rows) < chance
    return [reweighted(stack([block.take(rows[drawn])]), 1 / (stride * chance[drawn]))]


def reweighted(block: Block, factor: Array | float) -> Block:
    return Block(block.X, block.y, block.row_weights() * factor, offset=block.offset)


def _heavy_rows(mean_weight: float, block: Block) -> int:
    return int((block.row_weights() > HEAVY * mean_weight).sum())


def sample(source: Source, size: int, response: Response, totals: Totals) -> Block | None:
    """Return about `size` rows, and some more for what is rare.

    Return None if so much is rare that a sample would save nothing.
    """
    stride = source.n_rows // size
    even = evenly_drawn(source, stride)
    used = even if even.weights is None or even.weights.all() else even.take(even.weights > 0)
    if 10 * used.n_rows < even.n_rows:
        return None
    boosts = _boosts(used, stride, response, totals)
    plain = boosts.by_stratum[totals.strata > 0].max() == 1 and not boosts.columns.size
    if plain and (
        even.weights is None
        or not source.fold(partial(_heavy_rows, boosts.mean_weight), cells=LARGE_CELLS)
    ):
        return even
    boost = boosts.of(even)
    if np.minimum(boost, stride).sum() > min(6 * size, source.n_rows / 2):
        return None
    rare = source.fold(partial(_rare_rows, boosts, stride), cells=1 << 20)
    return stack([reweighted(even.take(boost == 1), 1.0), *rare])
