"""x' A x for every row: the one product behind HC2, HC3, Firth's fit, intervals and diagnostics."""

from collections.abc import Iterator

from fitline.linalg.arrays import Array, namespace
from fitline.linalg.matrix import Matrix

CHUNK_CELLS = 1 << 20


def row_chunks(n_rows: int, width: int, fewest: int = 1) -> Iterator[slice]:
    """Yield runs of rows, so short that an array with `width` entries for each stays small."""
    step = max(fewest, CHUNK_CELLS // max(1, width))
    return (slice(low, min(low + step, n_rows)) for low in range(0, n_rows, step))


def quadratic_form(X: Matrix, shift: Array, root: Array) -> Array:
    """Return |root @ [1, x - shift]|² for each row x, of shape (n,)."""
    result = namespace(X.data).empty(X.shape[0])
    for rows in row_chunks(X.shape[0], len(root)):
        projected = X.rows(rows).affine(root, shift)
        projected *= projected
        result[rows] = projected.sum(axis=0)
    return result
