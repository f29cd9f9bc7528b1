"""Sparse rows behind the products of a Matrix. Only columns that are mostly filled go dense."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from fitline.linalg.arrays import Array
from fitline.linalg.dense import Dense
from fitline.linalg.matrix import Matrix, shift_gram

# A column that is emptier than this has a mean below its deviation, so it can be centred after
# a product without losing digits. A fuller one is no larger when dense, and faster.
FILLED = 0.4


@lru_cache(maxsize=16)
def _empty(kind: Any, shape: tuple[int, int]) -> Any:
    return kind(shape)


def _view(kind: Any, shape: tuple[int, int], data: Array, indices: Array, indptr: Array) -> Any:
    """Return a compressed matrix on these arrays. SciPy's constructor would copy slices."""
    matrix = copy(_empty(kind, shape))
    matrix.data, matrix.indices, matrix.indptr = data, indices, indptr
    return matrix


class Sparse(Matrix):
    """A SciPy CSR array."""

    __slots__ = ()

    @classmethod
    def of(cls, X: Any) -> Sparse:
        return cls(sparse.csr_array(X))

    @property
    def cells(self) -> int:
        return self.data.nnz

    def _transposed(self, values: Array) -> Any:
        X = self.data
        return _view(sparse.csc_array, self.shape[::-1], values, X.indices, X.indptr)

    def times(self, coef: Array) -> Array:
        return np.ascontiguousarray((self.data @ coef.T).T)

    def sums(self, weights: Array) -> Array:
        return (self._transposed(self.data.data) @ weights.T).T

    def squares(self, weights: Array) -> Array:
        return (self._transposed(np.square(self.data.data, dtype=float)) @ weights.T).T

    def _filled(self) -> Array:
        return np.bincount(self.data.indices, minlength=self.shape[1]) > FILLED * self.shape[0]

    def gram(
        self,
        weights: Array | None,
        shift: Array | None = None,
        targets: Array | None = None,
        single_precision: bool = False,
    ) -> Array:
        p, filled = self.shape[1], self._filled()
        shift = np.zeros(p) if shift is None else shift
        Z = Dense(self.data[:, filled].toarray()).bordered(weights, shift[filled], targets)
        S = self.data[:, ~filled].astype(float)
        S.data *= np.repeat(Z[:, 0], np.diff(S.indptr))
        thin = 1 + np.flatnonzero(~filled)
        full = np.r_[
            0, 1 + np.flatnonzero(filled), np.arange(Z.shape[1] - 1 - filled.sum()) + 1 + p
        ]
        side, products, cross = len(thin) + len(full), (S.T @ S).tocoo(), S.T @ Z
        gram = np.zeros((side, side))
        gram[np.ix_(full, full)] = Z.T @ Z
        gram[np.ix_(thin, full)], gram[np.ix_(full, thin)] = cross, cross.T
        gram[thin[products.row], thin[products.col]] = products.data
        rest = np.zeros(side)
        rest[thin] = shift[~filled]
        shift_gram(gram, rest)
        return gram

    def centred(self, shift: Array) -> tuple[Matrix, Array]:
        explicit = np.where(self._filled(), shift, 0.0)
        return self._less(explicit), shift - explicit

    def _less(self, shift: Array) -> Sparse:
        """Return X - shift, which fills each column whose shift is not zero."""
        if not shift.any():
            return self
        ones = sparse.csr_array(np.ones((self.shape[0], 1)))
        return Sparse(self.data - ones @ sparse.csr_array(shift[None]))

    def distances(self, center: Array, function: Callable[[Array, Any], Array]) -> Sparse:
        X = self._less(center).data
        values = function(np.abs(X.data.astype(float)), X.indices)
        return Sparse(_view(sparse.csr_array, self.shape, values, X.indices, X.indptr))

    def differing(self, usual: Array) -> tuple[Array, Array]:
        return self._less(usual).data.nonzero()

    def first_beyond(self, limit: float) -> tuple[int, int, float] | None:
        X = self.data
        if not len(found := np.flatnonzero(~(np.abs(X.data.astype(float)) <= limit))):
            return None
        row = np.searchsorted(X.indptr, found[0], side="right") - 1
        return int(row), int(X.indices[found[0]]), float(X.data[found[0]])

    def group_sums(self, weights: Array, groups: Array, n_groups: int) -> Array:
        n = self.shape[0]
        members = sparse.csr_array((weights, (groups, np.arange(n))), shape=(n_groups, n))
        return (members @ self.data).toarray()

    def rows(self, index: Array | slice) -> Matrix:
        if not isinstance(index, slice) or index.step is not None:
            return Sparse(self.data[index])
        X, (low, high, _) = self.data, index.indices(self.shape[0])
        stored = slice(X.indptr[low], X.indptr[high])
        indptr = X.indptr[low : high + 1] - X.indptr[low]
        shape = (high - low, self.shape[1])
        return Sparse(_view(sparse.csr_array, shape, X.data[stored], X.indices[stored], indptr))

    def columns(self, index: Array) -> Sparse:
        return Sparse(self.data[:, index])

    def dense(self) -> Array:
        return self.data.astype(float).toarray()

    def stack(self, others: Sequence[Matrix]) -> Sparse:
        return Sparse(sparse.vstack([part.data for part in (self, *others)], format="csr"))
