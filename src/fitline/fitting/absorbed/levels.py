"""The levels of several effects, numbered as one list."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.linalg import level_kernels
from fitline.linalg.arrays import Array
from fitline.linalg.compiling import compiled
from fitline.passes.by_level import ALL_CELLS, LevelSums, sorted_by
from fitline.sources.block import Block
from fitline.sources.source import Source

# Speed only. Below this many rows in all, starting Numba would cost more than it saves.
FEWEST_COMPILED_ROWS = 100_000


class Levels(NamedTuple):
    """The first columns of a block's `groups` are its levels, one for each effect."""

    starts: Array  # where each effect's levels begin, and then their total
    compiled: bool

    @classmethod
    def of(cls, sizes: list[int], n_rows: int) -> Levels:
        return cls(np.cumsum([0, *sizes]), n_rows >= FEWEST_COMPILED_ROWS)

    @property
    def n_effects(self) -> int:
        return len(self.starts) - 1

    @property
    def total(self) -> int:
        return int(self.starts[-1])

    def span(self, effect: int) -> slice:
        return slice(int(self.starts[effect]), int(self.starts[effect + 1]))

    def arranged(self, source: Source, order: Array) -> Source:
        """Put the effects in this order, and number their levels as one list.

        Many rows in memory are also sorted by the first, whose sums then stay in cache.
        """
        if self.compiled and source.cheap_passes:
            source = sorted_by(source, int(order[0]))
        return source.select(partial(self._renumbered, order))

    def _renumbered(self, order: Array, block: Block) -> Block:
        assert block.groups is not None
        groups = block.groups.T[np.r_[order, len(order) : block.groups.shape[1]]]
        groups[: len(order)] += self.starts[:-1, None].astype(groups.dtype)
        return block._replace(groups=groups.T)

    def codes(self, block: Block) -> Array:
        """Return the block's levels, of shape (effects, n)."""
        assert block.groups is not None
        return block.groups.T[: self.n_effects]

    def gathered(self, table: Array, block: Block) -> Array:
        """Return the sum, for each row, of the table's rows for its levels."""
        first, *others = self.codes(block)
        total = table.take(first, axis=0)
        for codes in others:
            total += table.take(codes, axis=0)
        return total

    def sums(self, values: Array, block: Block, effects: slice = slice(None)) -> LevelSums:
        """Return the sums by level of values of shape (m, n)."""
        parts = [
            LevelSums.of_rows(codes, self.total, values) for codes in self.codes(block)[effects]
        ]
        return sum(parts[1:], parts[0])

    def residual_sums(
        self, rows: Source, table: Array, sources: slice, targets: slice, with_data: bool
    ) -> tuple[Array, Array]:
        """Return the weighted sums by level, and the squares, of X less the table's rows for a row.

        `sources` are the effects that are subtracted, and `targets` those that are summed by.
        Without data, X counts as zero.
        """
        task = partial(self._residual_sums, table, sources, targets, with_data)
        sums, squares = rows.fold(task, cells=ALL_CELLS)
        return sums.whole(), squares

    def _residual_sums(
        self, table: Array, sources: slice, targets: slice, with_data: bool, block: Block
    ) -> tuple[LevelSums, Array]:
        codes, k = self.codes(block), table.shape[1]
        if not self.compiled:
            residuals = block.X.dense() * with_data - table[codes[sources]].sum(axis=0)
            weighted = block.weighted(residuals.T)
            return self.sums(weighted, block, targets), (weighted * residuals.T).sum(axis=1)
        Z = np.ascontiguousarray(block.X.dense()) if with_data else np.empty((0, k))
        weights = np.empty(0) if block.weights is None else np.ascontiguousarray(block.weights)
        subtracted, squares = np.ascontiguousarray(codes[sources]), np.zeros(k)

        def summing(own: Array, count: int) -> Array:
            sums, kernel = np.zeros((count, k)), compiled(level_kernels.sum_residuals)
            own = np.ascontiguousarray(own)
            squares[:] = kernel(Z, weights, table, subtracted, own, sums, (0,) * k)
            return sums

        return LevelSums.of(codes[targets], self.total, summing), squares
