"""Sparse rows of which some have a factor's average level.

Written out, such a row fills every column of the factor, and there may be many thousands.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from fitline.design.layout import Coding, Span
from fitline.linalg.arrays import Array
from fitline.linalg.matrix import Matrix
from fitline.linalg.sparse import Sparse


class Averaged(Sparse):
    """X = known + unknown @ shares, where `unknown` has a column for each average level.

    What a prediction needs works on the three parts. Anything else writes X out, as `data`.
    """

    __slots__ = ("known", "shares", "unknown")

    def __init__(self, known: Any, unknown: Any, shares: Any) -> None:
        self.known, self.unknown, self.shares, self.shape = known, unknown, shares, known.shape

    @classmethod
    def from_widened(cls, X: Any, spans: Sequence[Span]) -> Averaged:
        """Take rows in which every categorical factor has one more column, for its average."""
        blocks, masks = [], []
        for span in spans:
            matrices, own = zip(*map(_narrowing, reversed(span.codings)), strict=True)
            blocks.append(reduce(lambda slow, fast: sparse.kron(slow, fast, "csr"), matrices))
            masks.append(reduce(np.kron, own))
        narrowing, is_known = sparse.block_diag(blocks, "csr"), np.concatenate(masks)
        return cls(X[:, is_known], X[:, ~is_known], narrowing[~is_known])

    @classmethod
    def stacked(cls, matrices: Sequence[Matrix]) -> Averaged:
        """Join the rows of one encoding, of which at least one part is `Averaged`."""
        shares = next(X.shares for X in matrices if isinstance(X, cls))
        known = [X.known if isinstance(X, cls) else X.data for X in matrices]
        unknown = [
            X.unknown if isinstance(X, cls) else sparse.csr_array((X.shape[0], shares.shape[0]))
            for X in matrices
        ]
        return cls(sparse.vstack(known, "csr"), sparse.vstack(unknown, "csr"), shares)

    @property
    def data(self) -> Any:
        return self.known + self.unknown @ self.shares

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.known, self.unknown, self.shares)

    def __sizeof__(self) -> int:
        return 8 * self.cells

    @property
    def cells(self) -> int:
        return self.known.nnz + self.unknown.nnz

    def times(self, coef: Array) -> Array:
        return np.ascontiguousarray((self.known @ coef.T + self.unknown @ (self.shares @ coef.T)).T)

    def sums(self, weights: Array) -> Array:
        return weights @ self.known + (weights @ self.unknown) @ self.shares

    def rows(self, index: Array | slice) -> Matrix:
        return Averaged(self.known[index], self.unknown[index], self.shares)


def _narrowing(coding: Coding) -> tuple[Any, Array]:
    """Return the matrix from a factor's widened columns to its own, and which of them are its own."""
    identity = sparse.eye_array(coding.width, format="csr")
    if not coding.factor.categorical:
        return identity, np.ones(coding.width, dtype=bool)
    shares = np.delete(coding.factor.shares, [] if coding.omitted is None else coding.omitted)
    matrix = sparse.vstack([identity, sparse.csr_array(shares[None])], "csr")
    return matrix, np.arange(coding.width + 1) < coding.width
