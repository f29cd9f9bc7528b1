"""Means, variances and covariances, in one pass.

Sums are taken about a shift near the mean, the same in every block. They then merge by addition
and lose no digits to an offset, however large.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitline.errors import InputError
from fitline.linalg.arrays import EPS, Array, namespace
from fitline.sources.block import Block
from fitline.sources.checks import SMALLEST, check_underflow, explain_overflow
from fitline.sources.memory import MemorySource
from fitline.sources.source import CACHE_CELLS, LARGE_CELLS, Source

# A shift this many variances from the mean has cost three digits, so the pass is made again.
POOR_SHIFT = 1e3
FEW_ROWS = 15
# Values that differ by less than this, relative to their size, differ only by rounding.
ROUNDING = 4 * EPS


def used_rows(block: Block) -> int:
    return block.n_rows if block.weights is None else int((block.weights > 0).sum())


class Moments(NamedTuple):
    """Weighted moments of the columns of X followed by the targets, if they were asked for.

    `spread` is the covariance matrix, or only its diagonal; both divide by the total weight.
    """

    n_rows: int
    weight: float
    mean: Array
    spread: Array

    @property
    def variance(self) -> Array:
        return self.spread if self.spread.ndim == 1 else self.spread.diagonal()

    def about(self, centred: bool) -> Moments:
        """Return these moments, or those about zero, for a fit without an intercept."""
        if centred:
            return self
        mean = self.mean
        square = mean * mean if self.spread.ndim == 1 else mean[:, None] * mean
        return self._replace(mean=np.zeros_like(mean), spread=self.spread + square)

    def indicators(self) -> Array:
        """Return the mask of the columns that hold only 0 and 1, for which E x² = E x."""
        mean = self.mean
        return (self.variance > 0) & (
            abs(self.variance - mean * (1 - mean)) <= 1e-9 * self.variance
        )

    def varying(self) -> Array:
        """Return the mask of the columns that are not constant."""
        return self.variance > (ROUNDING * self.mean) ** 2


def gram_cells(n_columns: int) -> int:
    """Return a block size at which adding up Grams costs little beside making them."""
    return max(CACHE_CELLS, min(40 * n_columns**2, max(2 * CACHE_CELLS, 6 * n_columns**2), 1 << 22))


def few_rows(source: Source, targets: bool) -> Array:
    block = source.glimpse(FEW_ROWS)
    rows = block.X.dense()
    return np.concatenate([rows, block.targets().T], axis=1) if targets else rows


def typical_row(source: Source, targets: bool) -> Array:
    """Return the median of a few rows, which is exact for constants and most indicators."""
    if not source.sparse:
        rows = np.sort(few_rows(source, targets), axis=0)
        return rows[len(rows) // 2]
    block = source.glimpse(FEW_ROWS)
    middle = block.n_rows // 2
    # Shifting fills a sparse column, so it is kept for those that are full.
    row, columns = np.zeros(source.n_columns), block.X.data[[0]].indices
    values = np.sort(block.X.columns(columns).dense(), axis=0)
    full = values.all(axis=0)
    row[columns[full]] = values[middle, full]
    return np.concatenate([row, np.sort(block.targets())[:, middle]]) if targets else row


def _shifted_targets(shift: Array, block: Block) -> Array | None:
    rest = shift[block.X.shape[1] :]
    return block.targets() - namespace(block.y).asarray(rest)[:, None] if rest.size else None


def _gram_sums(shift: Array, float32: bool, block: Block) -> tuple[int, Array]:
    """Return the rows used, and the weighted Gram of [1, X, y] less the shift."""
    targets = _shifted_targets(shift, block)
    return used_rows(block), block.X.gram(
        block.weights, shift[: block.X.shape[1]], targets, float32
    )


def _from_gram(n_rows: int, gram: Array, shift: Array) -> Moments:
    weight = float(gram[0, 0])
    drift, spread = gram[0, 1:] / weight, gram[1:, 1:] / weight
    spread -= drift[:, None] * drift
    return Moments(n_rows, weight, shift + drift, spread)


def _column_sums(shift: Array, block: Block) -> tuple[int, Array]:
    """Return the rows used, and the weighted sums of 1, z and z², for z = [X, y] - shift."""
    weights, p = block.row_weights(), block.X.shape[1]
    sums = namespace(block.y).empty((3, len(shift)))
    sums[0] = weights.sum()
    sums[1, :p], sums[2, :p] = block.X.column_sums(weights, shift[:p])
    if (targets := _shifted_targets(shift, block)) is not None:
        sums[1, p:], sums[2, p:] = targets @ weights, targets**2 @ weights
    return used_rows(block), sums


def moments_about(source: Source, shift: Array, full: bool, float32: bool = False) -> Moments:
    """Return the moments from one pass about this shift, unchecked."""
    if full:
        n_rows, gram = source.fold(
            partial(_gram_sums, shift, float32), cells=gram_cells(len(shift))
        )
        return _from_gram(n_rows, gram, shift)
    n_rows, (weight, first, second) = source.fold(partial(_column_sums, shift))
    drift = first / weight
    return Moments(
        n_rows, float(weight[0]), shift + drift, np.maximum(second / weight - drift**2, 0)
    )


def about_a_good_shift(
    source: Source, shift: Array, full: bool, poor: float = POOR_SHIFT, float32: bool = False
) -> Moments:
    """Return the moments, unchecked. The pass is repeated if the shift was this many variances off."""
    found = moments_about(source, shift, full, float32)
    if np.count_nonzero((found.mean - shift) ** 2 > poor * found.variance):
        return moments_about(source, found.mean, full, float32)
    return found


def _unchecked(source: Source, targets: bool, full: bool) -> Moments:
    return about_a_good_shift(source, typical_row(source, targets), full)


def _part_moments(targets: bool, full: bool, part: Block) -> list[Moments]:
    return [_unchecked(MemorySource(part, 1), targets, full)] if used_rows(part) else []


def _pool(left: list[Moments], right: list[Moments]) -> list[Moments]:
    with np.errstate(all="ignore"):
        return [pooled(left + right)] if left and right else left or right


def all_above(found: Moments, deviation: float) -> bool:
    """Whether every column has a finite deviation that is larger than this one."""
    return bool(found.variance.sum() < np.inf and (found.variance > deviation**2).all())


def moments(source: Source, targets: bool, full: bool = True) -> Moments:
    """Return the moments of a source, or raise the error that names its first bad value.

    `full` asks for covariances.
    """
    if source.remote:  # each part finds its own shift, which saves a journey
        parts = source.fold(partial(_part_moments, targets, full), _pool, LARGE_CELLS)
    else:
        parts = [_unchecked(source, targets, full)]
    if not parts or parts[0].weight == 0:
        raise InputError("Every weight is zero, so there is nothing to fit.")
    if all_above(found := parts[0], SMALLEST):
        return found
    if not found.variance.sum() < np.inf:
        raise explain_overflow(source)
    check_underflow(source, found.mean, found.variance, found.weight)
    return found


def pooled(parts: Sequence[Moments]) -> Moments:
    """Return the moments of several sets of rows together: within-set plus between-set spread."""
    weights = np.array([part.weight for part in parts])
    shares, first = weights / weights.sum(), parts[0].mean
    mean = first + shares @ np.array([part.mean - first for part in parts])
    spread: Any = sum(
        share * part._replace(mean=part.mean - mean).about(False).spread
        for share, part in zip(shares, parts, strict=True)
    )
    return Moments(sum(part.n_rows for part in parts), float(weights.sum()), mean, spread)
