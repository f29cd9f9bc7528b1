"""The levels of several effects, numbered as one list."""

from __future__ import annotations

from functools import partial, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitline.linalg import level_kernels
from fitline.linalg.arrays import Array
from fitline.linalg.compiling import compiled, or_empty
from fitline.linalg.dense import WIDEST_NARROW, Dense, Narrow
from fitline.passes.by_level import ALL_CELLS, LevelSums, sorted_by
from fitline.sources.block import Block
from fitline.sources.source import Source, add
from fitline.sources.threads import ordered_map, thread_count

# Speed only. Below this many rows in all, starting Numba would cost more than it saves.
FEWEST_COMPILED_ROWS = 100_000
# Speed only: kernels take this many columns at a time, which also bounds the memory for the levels.
WIDEST_UNROLLED = 8
FIRST, REST, ALL = slice(0, 1), slice(1, None), slice(None)


class Levels(NamedTuple):
    """The first columns of a block's `groups` are its levels, one for each effect."""

    starts: Array  # where each effect's levels begin, and then their total
    compiled: bool
    is_sorted: bool  # whether the rows are in memory, in the order of the first effect

    @classmethod
    def of(cls, sizes: list[int], source: Source) -> Levels:
        many = source.n_rows >= FEWEST_COMPILED_ROWS
        return cls(np.cumsum([0, *sizes]), many, many and source.cheap_passes)

    @property
    def n_effects(self) -> int:
        return len(self.starts) - 1

    @property
    def total(self) -> int:
        return int(self.starts[-1])

    def span(self, effect: int) -> slice:
        return slice(int(self.starts[effect]), int(self.starts[effect + 1]))

    def arranged(self, source: Source, order: Array) -> Source:
        """Put the effects in this order, number their levels as one list, and maybe sort the rows."""
        if self.is_sorted:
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

    def matrix(self, X: Array) -> Dense:
        """Wrap some of the rows. Where Numba runs anyway, its Gram is the faster."""
        return Narrow(X) if self.compiled and X.shape[1] <= WIDEST_NARROW else Dense(X)

    def gathered(self, table: Array, block: Block) -> Array:
        """Return the sum, for each row, of the table's rows for its levels."""
        if self.compiled and (width := table.size // len(table)) <= WIDEST_UNROLLED:
            rows, kernel = table.reshape(len(table), width), compiled(level_kernels.gather_by_level)
            total = kernel(rows, self.codes(block), (0,) * width, (0,) * self.n_effects)
            return total.T.reshape(block.n_rows, *table.shape[1:])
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

    def within_sums(
        self, rows: Source, table: Array, inverse_weights: Array, with_data: bool
    ) -> tuple[Array, Array]:
        """Remove the first effect exactly, and return `residual_sums` for the levels of the others.

        With data, the first effect's part of the table is set to what was removed.
        """
        first = self.span(0)
        if self.is_sorted:
            block, threads = rows.gather(), thread_count(rows.n_jobs)
            codes = self.codes(block)[0]
            cuts = codes.searchsorted(codes[np.arange(threads) * len(codes) // threads]).tolist()
            parts = (block.take(slice(*ends)) for ends in pairwise([*cuts, len(codes)]))
            task = partial(self._within_runs, table, with_data)
            return reduce(add, ordered_map(task, parts, threads))
        sums = self.residual_sums(rows, table, REST, FIRST, with_data)[0]
        np.multiply(sums[first], inverse_weights[first], out=table[first])
        if self.n_effects == 1:
            return sums[:0], np.zeros(table.shape[1])
        sums, squares = self.residual_sums(rows, table, ALL, REST, with_data)
        return sums[first.stop :], squares

    def _within_runs(self, table: Array, with_data: bool, block: Block) -> tuple[Array, Array]:
        sums, kernel = np.zeros(table.shape), compiled(level_kernels.sum_within_runs)
        shape = (0,) * table.shape[1], (0,) * self.n_effects
        codes, weights = self.codes(block), or_empty(block.weights)
        squares = kernel(block.X.dense(), with_data, weights, table, codes, sums, *shape)
        return sums[self.span(0).stop :], squares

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
        Z, weights = block.X.dense(), or_empty(block.weights)
        subtracted, squares = np.ascontiguousarray(codes[sources]), np.zeros(k)

        def summing(own: Array, count: int) -> Array:
            sums, kernel = np.zeros((count, k)), compiled(level_kernels.sum_residuals)
            own = np.ascontiguousarray(own)
            squares[:] = kernel(Z, with_data, weights, table, subtracted, own, sums, (0,) * k)
            return sums

        return LevelSums.of(codes[targets], self.total, summing), squares
