"""Sums over the rows of each level, of which there may be millions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.linalg import level_kernels
from fitline.linalg.arrays import Array
from fitline.linalg.compiling import compiled
from fitline.linalg.dense import Dense
from fitline.sources.block import Block
from fitline.sources.memory import MemorySource
from fitline.sources.source import Source
from fitline.sources.threads import ordered_map, thread_count

# Speed only. A task returns sums for every level, so it takes as many rows as it can.
ALL_CELLS = 1 << 40
# With this many levels for each of a block's rows, it lists those that it has.
LEVELS_PER_ROW = 16


class LevelSums(NamedTuple):
    """One row of sums for each level. They add up at a cost that a short block's rows set."""

    n_levels: int
    sums: Array
    levels: Array | None = None  # those that `sums` is of, if not all

    @classmethod
    def of(cls, codes: Array, n_levels: int, summing: Callable[[Array, int], Array]) -> LevelSums:
        """`summing` takes codes and their count, and returns the sums for each."""
        if LEVELS_PER_ROW * codes.size >= n_levels:
            return cls(n_levels, summing(codes, n_levels))
        levels, own = np.unique(codes, return_inverse=True)
        own = own.reshape(codes.shape).astype(codes.dtype)
        return cls(n_levels, summing(own, len(levels)), levels)

    @classmethod
    def of_rows(cls, codes: Array, n_levels: int, values: Array) -> LevelSums:
        """Sum `values`, of shape (m, n), by one code for each row."""

        def summing(own: Array, count: int) -> Array:
            own = own.astype(np.intp, copy=False)
            return np.array([np.bincount(own, row, count) for row in values], float).T

        return cls.of(codes, n_levels, summing)

    def whole(self) -> Array:
        if self.levels is None:
            return self.sums
        whole = np.zeros((self.n_levels, *self.sums.shape[1:]))
        whole[self.levels] = self.sums
        return whole

    def __add__(self, other: LevelSums) -> LevelSums:  # type: ignore[override]
        if other.levels is None:
            return LevelSums(self.n_levels, self.whole() + other.sums)
        whole = self.whole()  # a partial result is used once, so it may be changed
        whole[other.levels] += other.sums
        return LevelSums(self.n_levels, whole)


def sorted_by(source: Source, column: int) -> Source:
    """Return a copy of rows in memory, in the order of one of their codes."""
    block = source.gather()
    assert block.groups is not None
    codes = np.ascontiguousarray(block.groups[:, column])
    sizes = np.bincount(codes)
    places = compiled(level_kernels.sorted_places)(codes, sizes.cumsum() - sizes)
    # Rows are read in order and written to their places, so each level's next place stays in cache.
    scatter = partial(compiled(level_kernels.scatter), places)
    moves: list[tuple[Array, Array]] = []

    def ordered(values: Array) -> Array:
        """Return the array into which the values will move, a column at a time."""
        result = np.empty_like(values, order="F")
        moves.extend(zip(np.atleast_2d(values.T), np.atleast_2d(result.T), strict=True))
        return result

    is_dense = isinstance(block.X, Dense)
    of_X = ordered(block.X.data if is_dense else np.arange(block.n_rows))
    y, weights, counts, offset, groups = (a if a is None else ordered(a) for a in block[1:6])
    list(ordered_map(lambda move: scatter(*move), moves, thread_count(source.n_jobs)))
    X = Dense(of_X) if is_dense else block.X.rows(of_X)
    assert y is not None
    return MemorySource(Block(X, y, weights, counts, offset, groups), source.n_jobs, source.names)
