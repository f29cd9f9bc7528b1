"""Dense rows behind the products of a Matrix, on the host or on a GPU."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fitline.linalg import kernels
from fitline.linalg.arrays import Array, namespace, on_gpu, scratch, to_host
from fitline.linalg.compiling import compiled
from fitline.linalg.matrix import Matrix

# These change only the speed.
# Past this width BLAS catches up with the compiled Gram.
WIDEST_NARROW = 89
# Below this many values, starting Numba costs more than a plain least-squares routine would take.
# A row counts as at least ten values.
FEWEST_NARROW_CELLS = 20_000_000
# From rows this long, picking out fewer than one column in this many is faster than reading all.
LONG_ROW, FEW_COLUMNS = 1000, 20


class Dense(Matrix):
    """A NumPy or CuPy array of any real type and layout, converted only when it is used."""

    __slots__ = ()

    @property
    def cells(self) -> int:
        return self.data.size

    def dense(self) -> Array:
        self.data = self.data.astype(float, copy=False)
        return self.data

    def times(self, coef: Array) -> Array:
        return namespace(self.data).asarray(coef) @ self.dense().T

    def times_sparse(self, coef: Array) -> Array:
        if self.shape[1] < LONG_ROW or np.count_nonzero(coef) * FEW_COLUMNS > self.shape[1]:
            return self.times(coef)
        used = np.flatnonzero(coef.any(axis=0))
        return self.columns(used).times(coef[:, used])

    def sums(self, weights: Array) -> Array:
        return weights @ self.dense()

    def column_sums(self, weights: Array, shift: Array) -> tuple[Array, Array]:
        xp, X = namespace(self.data), self.data
        order = "F" if abs(X.strides[0]) < abs(X.strides[1]) else "C"
        Z = (xp.empty if on_gpu(X) else scratch)(self.shape, float, order=order)
        sums = weights @ xp.subtract(X, xp.asarray(shift), out=Z)
        return sums, weights @ xp.square(Z, out=Z)

    def squares(self, weights: Array) -> Array:
        return weights @ self.dense() ** 2

    def gram(
        self,
        weights: Array | None,
        shift: Array | None = None,
        targets: Array | None = None,
        single_precision: bool = False,
    ) -> Array:
        empty = None if on_gpu(self.data) else scratch
        Z = self.bordered(
            weights, shift, targets, np.float32 if single_precision else np.float64, empty
        )
        return (Z.T @ Z).astype(float, copy=False)

    def bordered(
        self,
        weights: Array | None,
        shift: Array | None,
        targets: Array | None,
        dtype: Any = float,
        empty: Any = None,
    ) -> Array:
        """Return sqrt(weights) [1, X - shift, targets'], in the layout of X."""
        xp, X, (n, p) = namespace(self.data), self.data, self.shape
        width = 1 + p + (0 if targets is None else len(targets))
        # Short rows make NumPy's inner loops short, so narrow blocks are laid out by column.
        by_column = p < 16 or abs(X.strides[0]) < abs(X.strides[1])
        Z = (empty or xp.empty)((n, width), dtype, order="F" if by_column else "C")
        Z[:, 0] = 1.0
        shift = xp.zeros(p) if shift is None else xp.asarray(shift)
        if shift.dtype == np.float32:  # rounding and then subtracting beats doing both at once
            Z[:, 1 : p + 1], Z[:, p + 1 :] = X, 0.0
            whole = xp.zeros(width, dtype)
            whole[1 : p + 1] = shift
            Z -= whole
        elif by_column:
            xp.subtract(X.T, shift[:, None], out=Z.T[1 : p + 1])
        else:
            xp.subtract(X, shift, out=Z[:, 1 : p + 1])
        if targets is not None:
            Z.T[p + 1 :] = targets
        if weights is not None:
            Z *= xp.sqrt(weights).astype(dtype, copy=False)[:, None]
        return Z

    def centred(self, shift: Array) -> tuple[Matrix, Array]:
        return Dense(self.data - namespace(self.data).asarray(shift)), np.zeros_like(shift)

    def group_sums(self, weights: Array, groups: Array, n_groups: int) -> Array:
        xp = namespace(self.data)
        sums = xp.empty((self.shape[1], n_groups))
        for j, column in enumerate(
            xp.multiply(self.data.T, weights, out=xp.empty(self.shape[::-1]))
        ):
            sums[j] = xp.bincount(groups, column, n_groups)
        return sums.T

    def distances(self, center: Array, function: Callable[[Array, Any], Array]) -> Dense:
        return Dense(function(abs(self.centred(center)[0].data), slice(None)))

    def differing(self, usual: Array) -> tuple[Array, Array]:
        xp = namespace(self.data)
        entries = xp.flatnonzero(self.data.T != xp.asarray(usual)[:, None])
        columns, rows = xp.divmod(entries, self.shape[0])
        return rows, columns

    def rows(self, index: Array | slice) -> Matrix:
        if isinstance(index, slice) or index.dtype == bool or not self.data.flags.c_contiguous:
            return super().rows(index)
        return Dense(self.data.take(index, axis=0))  # twice as fast as indexing

    def columns(self, index: Array) -> Dense:
        # `take` is the faster for short rows, and indexing for long ones.
        if self.data.flags.c_contiguous and self.data.size and self.shape[1] < LONG_ROW:
            return Dense(self.data.take(namespace(self.data).asarray(index), axis=1))
        return Dense(self.data[:, namespace(self.data).asarray(index)])

    def stack(self, others: Sequence[Matrix]) -> Dense:
        parts = [to_host(p.data if isinstance(p, Dense) else p.dense()) for p in (self, *others)]
        return Dense(np.concatenate(parts) if others else parts[0])


class Narrow(Dense):
    """Very many rows of few columns, whose Gram a compiled loop makes faster than BLAS does."""

    __slots__ = ()

    def gram(
        self,
        weights: Array | None,
        shift: Array | None = None,
        targets: Array | None = None,
        single_precision: bool = False,
    ) -> Array:
        n, p = self.shape
        return compiled(kernels.narrow_gram, reorder=True)(
            self.dense(),
            np.zeros(p) if shift is None else np.array(shift, float),
            np.empty((0, n)) if targets is None else np.ascontiguousarray(targets),
            np.empty(0) if weights is None else np.array(weights),
        )


class Single(Dense):
    """Float32 values whose products stay in float32, at twice the speed and with seven digits."""

    __slots__ = ()

    def dense(self) -> Array:
        return self.data.astype(float)

    def times(self, coef: Array) -> Array:
        return coef.astype(np.float32) @ self.data.T

    def sums(self, weights: Array) -> Array:
        return (weights.astype(np.float32, copy=False) @ self.data).astype(float)


def dense_matrix(X: Array, all_rows: int = 0) -> Dense:
    """Wrap a two-dimensional array, which may be a part of `all_rows`."""
    many = max(len(X), all_rows) * max(X.shape[1], 10) >= FEWEST_NARROW_CELLS
    return Narrow(X) if many and X.shape[1] <= WIDEST_NARROW and not on_gpu(X) else Dense(X)
