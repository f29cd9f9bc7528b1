"""Numbers beside factors, which stay as codes: products gather and add by code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fitline.linalg import kernels
from fitline.linalg.arrays import Array, scratch
from fitline.linalg.compiling import compiled
from fitline.linalg.dense import Dense
from fitline.linalg.matrix import Matrix, shift_gram


class Coded(Matrix):
    """`data` holds the columns listed in `numeric`. Every other column is an indicator.

    `codes` is unsigned, of shape (factors, n). For each factor it gives the column in which a row
    has its 1, or the number of columns if the row has the reference level.
    """

    __slots__ = ("codes", "numeric")

    def __init__(self, data: Array, numeric: Array, codes: Array, n_columns: int) -> None:
        self.data, self.numeric, self.codes = data, numeric, codes
        self.shape = len(data), n_columns

    def _with(self, data: Array, codes: Array) -> Coded:
        return Coded(data, self.numeric, codes, self.shape[1])

    def with_data(self, data: Array) -> Coded:
        return self._with(data, self.codes)

    @property
    def cells(self) -> int:
        return self.data.size + self.codes.size

    def times(self, coef: Array) -> Array:
        result = coef[:, self.numeric] @ self.data.T
        for own, scores in zip(coef, result, strict=True):
            compiled(kernels.add_by_code)(self.codes, np.append(own, 0.0), scores)
        return result

    def _sums(self, weights: Array, numbers: Array) -> Array:
        sums = np.zeros((len(weights), self.shape[1] + 1))
        for own, total in zip(weights, sums, strict=True):
            compiled(kernels.sum_by_code)(self.codes, np.ascontiguousarray(own, float), total)
        sums[:, self.numeric] = weights @ numbers
        return sums[:, :-1]

    def sums(self, weights: Array) -> Array:
        return self._sums(weights, self.data)

    def squares(self, weights: Array) -> Array:
        return self._sums(weights, self.data**2)

    def gram(
        self,
        weights: Array | None,
        shift: Array | None = None,
        targets: Array | None = None,
        single_precision: bool = False,
    ) -> Array:
        p = self.shape[1]
        shift = np.zeros(p) if shift is None else shift
        Z = Dense(self.data).bordered(weights, shift[self.numeric], targets, empty=scratch)
        by_level, by_pair = np.zeros((p + 1, Z.shape[1])), np.zeros((p + 1, p + 1))
        compiled(kernels.gram_by_code)(self.codes, Z, by_level, by_pair)
        n_targets = Z.shape[1] - 1 - len(self.numeric)
        in_Z, in_X = np.r_[0, 1 + self.numeric, 1 + p + np.arange(n_targets)], slice(1, 1 + p)
        gram = np.zeros((1 + p + n_targets,) * 2)
        gram[in_X, in_X] = by_pair[:p, :p] + by_pair[:p, :p].T + np.diag(by_level[:p, 0])
        gram[in_X, in_Z], gram[in_Z, in_X] = by_level[:p], by_level[:p].T
        gram[np.ix_(in_Z, in_Z)] = Z.T @ Z
        shift_gram(gram, np.r_[0.0, self._of_indicators(shift), np.zeros(n_targets)])
        return gram

    def _of_indicators(self, values: Array) -> Array:
        """Return a copy of one value per column, with zeros for the numeric columns."""
        values = values.astype(float)
        values[self.numeric] = 0.0
        return values

    def centred(self, shift: Array) -> tuple[Matrix, Array]:
        return self.with_data(self.data - shift[self.numeric]), self._of_indicators(shift)

    def group_sums(self, weights: Array, groups: Array, n_groups: int) -> Array:
        side = self.shape[1] + 1
        cells = (groups.astype(np.intp) * side + self.codes).ravel()
        sums = np.bincount(cells, np.tile(weights, len(self.codes)), n_groups * side)
        sums = sums.astype(float, copy=False).reshape(n_groups, side)
        sums[:, self.numeric] = Dense(self.data).group_sums(weights, groups, n_groups)
        return sums[:, :-1]

    def distances(self, center: Array, function: Callable[[Array, Any], Array]) -> Matrix:
        return Dense(self.dense()).distances(center, function)

    def differing(self, usual: Array) -> tuple[Array, Array]:
        by_value = np.union1d(self.numeric, np.flatnonzero(usual))
        by_code = np.append(usual == 0, False)
        factors, rows = by_code.take(self.codes).nonzero()
        more_rows, more = Dense(self.columns(by_value).dense()).differing(usual[by_value])
        return np.r_[rows, more_rows], np.r_[self.codes[factors, rows], by_value[more]]

    def first_beyond(self, limit: float) -> tuple[int, int, float] | None:
        found = Dense(self.data).first_beyond(limit)
        return found and (found[0], int(self.numeric[found[1]]), found[2])

    def rows(self, index: Array | slice) -> Coded:
        return self._with(self.data[index], self.codes[:, index])

    def columns(self, index: Array) -> Matrix:
        position = np.full(self.shape[1] + 1, len(index), self.codes.dtype)
        position[index] = np.arange(len(index))
        kept = np.flatnonzero(position[self.numeric] < len(index))
        numeric = position[self.numeric[kept]].astype(np.intp)
        if len(kept) == len(index):
            return Dense(self.data[:, kept[np.argsort(numeric)]])
        return Coded(self.data[:, kept], numeric, position.take(self.codes), len(index))

    def dense(self) -> Array:
        n, p = self.shape
        values = np.zeros((n, p + 1), order="F")
        values[np.arange(n), self.codes] = 1.0
        values[:, self.numeric] = self.data
        return values[:, :p]

    def stack(self, others: Sequence[Any]) -> Coded:
        parts = (self, *others)
        codes = np.concatenate([part.codes for part in parts], axis=1)
        return self._with(np.concatenate([part.data for part in parts]), codes)
