"""A block of rows, with everything that a task may need to know about them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitline.linalg.arrays import Array, namespace, to_host
from fitline.linalg.matrix import Matrix


class Block(NamedTuple):
    """n rows. Every array has one entry per row, along its first axis.

    `X` has no column of ones. The family's response says what `y` holds: amounts are float64, of
    shape (n, targets), and classes are integer codes from 0, of shape (n,).
    """

    X: Matrix
    y: Array
    weights: Array | None = None  # what the loss is multiplied by: weights times counts
    counts: Array | None = None  # how many rows each row stands for; only inference needs it
    offset: Array | None = None  # added to the linear predictor
    groups: Array | None = None  # (n, groupings): codes of clusters or times, alike in all blocks
    start: int = 0  # the number of the first row within its source

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    def take(self, index: Array | slice) -> Block:
        """Return the rows that a slice, a mask or an array of positions chooses."""
        if isinstance(index, slice):
            start = self.start + (index.start or 0)
        else:
            start, index = self.start, namespace(self.y).asarray(index)
        y, weights, counts, offset, groups = [a if a is None else a[index] for a in self[1:6]]
        assert y is not None
        return Block(self.X.rows(index), y, weights, counts, offset, groups, start)

    def only(self, columns: Array) -> Block:
        """Return these rows with the chosen columns of X."""
        return self._replace(X=self.X.columns(columns))

    def row_weights(self) -> Array:
        """Return the weights, or ones where there are none."""
        return namespace(self.y).ones(self.n_rows) if self.weights is None else self.weights

    def copy_weights(self) -> Array:
        """Return the weight of one copy of each row, where a count stands for several."""
        weights = self.row_weights()
        if self.counts is None:
            return weights
        return weights / namespace(weights).maximum(self.counts, 1)

    def repeated(self, times: Array) -> Block:
        """Return the rows as if each occurred so many times as often."""
        counts = times if self.counts is None else self.counts * times
        return self._replace(weights=self.weighted(times), counts=counts)

    def weighted(self, values: Array) -> Array:
        """Return the values, whose last axis runs over the rows, times the weights."""
        return values if self.weights is None else values * self.weights

    def row_counts(self) -> Array:
        """Return how many observations each row is. A row of weight zero is none."""
        return (self.row_weights() > 0) * (1.0 if self.counts is None else self.counts)

    def targets(self) -> Array:
        """Return what a linear predictor has to explain: y less the offset, of shape (K, n)."""
        return self.y.T if self.offset is None else self.y.T - self.offset


def stack(blocks: Sequence[Block]) -> Block:
    """Join blocks into one on the host."""
    X, *arrays, _ = zip(*blocks, strict=True)
    y, weights, counts, offset, groups = [
        None if parts[0] is None else np.concatenate(to_host(parts)) for parts in arrays
    ]
    assert y is not None
    return Block(X[0].stack(X[1:]), y, weights, counts, offset, groups)
