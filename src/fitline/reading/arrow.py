"""Moving between Arrow and NumPy through their buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas, which takes longer than a small fit.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.linalg.arrays import Array

Cells: TypeAlias = Any  # a pyarrow Array


def strings(texts: Sequence[str]) -> Cells:
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def from_numpy(values: Array, missing: Array | None = None) -> Cells:
    """Return numbers or booleans as an Arrow array, with nulls where `missing`."""
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    validity = None if missing is None else _bits(~missing)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def to_numpy(cells: Cells, dtype: Any = np.float64, missing: float = np.nan) -> Array:
    """Return the values, with `missing` for nulls: a view, if the type agrees and none is null."""
    if not len(cells):
        return np.empty(0, dtype)
    if cells.type != (wanted := pa.from_numpy_dtype(dtype)):
        cells = cells.cast(wanted, safe=False)
    values = np.frombuffer(cells.buffers()[1], dtype, cells.offset + len(cells))[cells.offset :]
    return np.where(to_mask(cells.is_null()), missing, values) if cells.null_count else values


def to_mask(flags: Cells) -> Array:
    """Return Arrow booleans as NumPy's, with False for nulls."""
    return to_numpy(flags, np.uint8, 0).view(bool)


def matches(text: Cells, pattern: str) -> Array:
    """Return which cells match the whole of an RE2 pattern."""
    return to_mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def whole(cells: Any) -> Cells:
    """Return a chunked array as one array, without a copy if it has one chunk."""
    if not isinstance(cells, pa.ChunkedArray):
        return cells
    if cells.num_chunks == 1:
        return cells.chunk(0)
    is_large = cells.type == pa.string() and cells.nbytes >= 2**31
    return (cells.cast(pa.large_string()) if is_large else cells).combine_chunks()


def is_text(cells: Any) -> bool:
    return isinstance(cells, pa.Array) and cells.type in (pa.string(), pa.large_string())


def with_nulls(cells: Cells, missing: Array) -> Cells:
    return (
        pc.if_else(from_numpy(missing), pa.nulls(1, cells.type)[0], cells)
        if missing.any()
        else cells
    )


def _bits(mask: Array) -> Any:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))
