"""Give an array or a sparse matrix the Matrix that suits it."""

from typing import Any

from fitline.linalg.dense import dense_matrix
from fitline.linalg.matrix import Matrix


def as_matrix(X: Any, all_rows: int = 0) -> Matrix:
    """Wrap a two-dimensional array or a SciPy sparse matrix, which may be a part of `all_rows`."""
    if hasattr(X, "tocsr"):
        from fitline.linalg.sparse import Sparse  # scipy.sparse takes 0.1 s to import

        return Sparse.of(X)
    return dense_matrix(X, all_rows)
