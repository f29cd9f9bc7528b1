"""A block of X is a few products. Its storage (dense, sparse or coded) is settled behind them.

Whatever has one entry per score and row has shape (K, n), and coefficients have shape (K, p):
rows of data run along the last axis, where reductions over the K scores vectorise.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from fitline.linalg.arrays import Array, namespace, to_host

# Eight megabytes: the size of the temporary arrays that a task may make for a run of rows. A fold
# on a GPU raises it, since each call there costs as much as a million values do.
CHUNK_CELLS: ContextVar[int] = ContextVar("CHUNK_CELLS", default=1 << 20)


def row_chunks(n_rows: int, width: int, fewest: int = 1) -> Iterator[slice]:
    """Yield runs of rows, so short that an array with `width` entries for each stays small."""
    step = max(fewest, CHUNK_CELLS.get() // max(1, width))
    return (slice(low, min(low + step, n_rows)) for low in range(0, n_rows, step))


class Matrix(ABC):
    """n rows of p columns. Results are float64, whatever the type of `data`."""

    __slots__ = ("data", "shape")

    def __init__(self, data: Any) -> None:
        self.data = data
        self.shape: tuple[int, int] = data.shape

    def __sizeof__(self) -> int:
        """Dask keeps a task beside its rows only if it knows that they are heavy."""
        return self.cells * self.data.dtype.itemsize

    @property
    @abstractmethod
    def cells(self) -> int:
        """The number of stored values."""

    @abstractmethod
    def times(self, coef: Array) -> Array:
        """Return coef @ X', of shape (K, n)."""

    @abstractmethod
    def sums(self, weights: Array) -> Array:
        """Return weights @ X, of shape (K, p)."""

    @abstractmethod
    def squares(self, weights: Array) -> Array:
        """Return weights @ X², squared entry by entry, of shape (K, p)."""

    @abstractmethod
    def gram(
        self,
        weights: Array | None,
        shift: Array | None = None,
        targets: Array | None = None,
        single_precision: bool = False,
    ) -> Array:
        """Return Z' diag(weights) Z, where Z = [1, X - shift, targets'].

        `single_precision` allows float32, for a matrix that only steers an iteration. A `shift`
        in float32 then allows X to be rounded before it is subtracted.
        """

    @abstractmethod
    def centred(self, shift: Array) -> tuple[Matrix, Array]:
        """Return a matrix M and a rest, with X - shift = M - rest, and a rest that costs no digits."""

    @abstractmethod
    def group_sums(self, weights: Array, groups: Array, n_groups: int) -> Array:
        """Return the weighted sum of each group's rows, of shape (n_groups, p)."""

    @abstractmethod
    def columns(self, index: Array) -> Matrix:
        """Return the chosen columns."""

    @abstractmethod
    def dense(self) -> Array:
        """Return the values as a float64 array, which the caller must not change."""

    @abstractmethod
    def stack(self, others: Sequence[Matrix]) -> Matrix:
        """Return these rows followed by the others, on the host."""

    @abstractmethod
    def distances(self, center: Array, function: Callable[[Array, Any], Array]) -> Matrix:
        """Return function(|X - center|, column), entry by entry. It must map 0 to 0.

        `column` indexes an array with one entry per column, so that it lines up with the values.
        """

    @abstractmethod
    def differing(self, usual: Array) -> tuple[Array, Array]:
        """Return the row and the column of each entry that is not its column's usual value."""

    def first_beyond(self, limit: float) -> tuple[int, int, float] | None:
        """Return the row, column and value of the first entry that is NaN or beyond ±limit."""
        for rows in row_chunks(*self.shape):
            values = to_host(self.rows(rows).dense())
            if len(found := np.argwhere(~(np.abs(values) <= limit))):
                row, column = found[0].tolist()
                return rows.start + row, column, float(values[row, column])
        return None

    def with_data(self, data: Any) -> Matrix:
        """Return a matrix of this kind, with other values in the place of `data`."""
        return type(self)(data)

    def rows(self, index: Array | slice) -> Matrix:
        """Return the chosen rows. A slice of a dense matrix copies nothing."""
        return type(self)(self.data[index])

    def times_sparse(self, coef: Array) -> Array:
        """Return `times`, but maybe without reading the columns whose coefficients are zero."""
        return self.times(coef)

    def column_sums(self, weights: Array, shift: Array) -> tuple[Array, Array]:
        """Return each column's weighted sums of x - shift and of its square."""
        X, rest = self.centred(shift) if shift.any() else (self, shift)
        total = weights.sum()
        sums = X.sums(weights[None])[0] - total * rest
        return sums, X.squares(weights[None])[0] - rest * (2 * sums + total * rest)

    def affine(self, coef: Array, shift: Array) -> Array:
        """Return coef @ [1, X - shift]', of shape (K, n)."""
        X, rest = self.centred(shift)
        result = X.times(coef[:, 1:])
        result += namespace(result).asarray(coef[:, 0] - coef[:, 1:] @ rest)[:, None]
        return result

    def squared_lengths(self, root: Array, shift: Array) -> Array:
        """Return |root @ [1, x - shift]|² for each row x: a leverage, or a prediction's variance."""
        result = namespace(self.data).empty(self.shape[0])
        for rows in row_chunks(self.shape[0], len(root)):
            projected = self.rows(rows).affine(root, shift)
            projected *= projected
            result[rows] = projected.sum(axis=0)
        return result


def bordered_sums(values: Array, X: Matrix, shift: Array) -> Array:
    """Return values @ [1, X - shift], of shape (K, 1 + p). The shift is taken off afterwards."""
    xp = namespace(values)
    # CuPy reduces a few long rows slowly, and multiplies them fast.
    total = (
        values.sum(axis=1, keepdims=True) if xp is np else values @ xp.ones((values.shape[1], 1))
    )
    return xp.concatenate([total, X.sums(values) - total * xp.asarray(shift)], axis=1)


def shift_gram(gram: Array, shift: Array) -> None:
    """Turn the Gram of rows z that start with 1 into that of z - shift, in place."""
    if shift.any():
        # (z - s)(z - s)' = z z' - s h' - h s', where h = z - s / 2.
        half = gram[0] - shift * gram[0, 0] / 2
        gram -= np.column_stack([shift, half]) @ np.array([half, shift])
