"""Sums over the rows of each level, of which there may be millions."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fitline.linalg.arrays import Array

# Speed only: with this many levels for each of a block's rows, it lists those that it has.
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
