"""Tables in memory: pandas, Polars and Arrow frames, and mappings of columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from fitline.errors import InputError
from fitline.reading import arrow
from fitline.reading.columns import Labels, Numbers, cut
from fitline.reading.meaning import as_label
from fitline.reading.parts import Chunk, Dialect, Request, chunk_rows, counting_from


class Frame:
    """Columns are fetched one by one, so that an unused one is never touched."""

    def __init__(self, data: Any, decimal: str | None) -> None:
        names, self._n_rows, self._fetch = _columns_of(data)
        self.header: Sequence[str] = [str(name) for name in names]
        self.dialect = Dialect(typed=True, decimal=decimal)

    def chunks(self, request: Request) -> Iterator[Chunk]:
        columns = {k: _readable(self._fetch(k)) for k in request.positions}
        typed = [_as_arrow(self._fetch(k)) for k in range(len(self.header)) if request.raw]
        step = chunk_rows(len(typed) or len(columns))
        for start in range(0, self._n_rows, step):
            rows = slice(start, min(start + step, self._n_rows))
            yield Chunk(
                {k: _sliced(column, rows) for k, column in columns.items()},
                rows.stop - start,
                counting_from(start),
                [_sliced(cells, rows) for cells in typed],
                rows.stop / self._n_rows,
            )


def _library(value: Any) -> str:
    """Return the library that a value comes from, without importing any."""
    modules = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    return next((name for name in ("pandas", "polars") if name in modules), "")


def _columns_of(data: Any) -> tuple[Sequence[Any], int, Callable[[int], Any]]:
    """Return the names, the number of rows, and a function that fetches a column by position."""
    library = _library(data)
    if library and hasattr(data, "to_frame") and not hasattr(type(data), "columns"):
        data = data.to_frame()
    if library == "pandas":
        names = list(data.columns)
        if data.columns.is_unique:
            return names, len(data), lambda k: data[names[k]]
        return names, len(data), lambda k: data.iloc[:, k]
    if library == "polars":
        data = data.collect() if hasattr(data, "collect") else data
        return data.columns, data.height, lambda k: data.to_series(k).to_arrow()
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if isinstance(data, Mapping):
        return _columns_of_mapping(data)
    if hasattr(data, "__arrow_c_stream__"):
        data = data if isinstance(data, pa.Table) else pa.table(data)
        return data.column_names, data.num_rows, data.column
    raise InputError(
        "The data must be a path, a glob, a data frame or a dict of columns, not "
        f"{type(data).__name__}. An array without column names goes to an estimator, such as "
        "fitline.LinearRegression."
    )


def _columns_of_mapping(data: Mapping[Any, Any]) -> tuple[list[Any], int, Callable[[int], Any]]:
    names = list(data)
    columns = [[value] if value is None or np.isscalar(value) else value for value in data.values()]
    for name, column in zip(names, columns, strict=True):
        if not hasattr(column, "__len__") or getattr(column, "ndim", 1) != 1:
            raise InputError(f"Column {name!r} must be a list or a one-dimensional array.")
        if len(column) != len(columns[0]):
            raise InputError(
                f"Column {name!r} has {len(column):,} rows, "
                f"but column {names[0]!r} has {len(columns[0]):,}."
            )
    return names, len(columns[0]) if columns else 0, columns.__getitem__


def _readable(column: Any) -> Any:
    """Return `Numbers` or `Labels` where that is quick and loses nothing, else Arrow's cells."""
    dtype = getattr(column, "dtype", None)
    if getattr(dtype, "name", "") == "category":
        values = getattr(column, "array", column)
        levels = tuple(map(as_label, values.categories.tolist()))
        return Labels(values.codes.astype(np.int32), levels, declared=True)
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf" and not np.ma.isMaskedArray(column):
        values = getattr(column, "values", column)
        if dtype.kind == "f":
            return Numbers(np.asarray(values, np.float64))
        return arrow.from_numpy(values.astype(dtype.newbyteorder("="), copy=False))
    return _as_arrow(column)


def _as_arrow(column: Any) -> Any:
    if isinstance(column, (pa.Array, pa.ChunkedArray)):
        return column
    if _library(column) == "polars":
        return column.to_arrow()
    try:
        cells = pa.array(column, from_pandas=True)
        if not isinstance(cells.type, pa.BaseExtensionType):
            return cells
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        pass
    # Values of mixed types are read as their text, so that a stray word is found and named.
    return arrow.strings(["" if _is_missing(value) else str(value) for value in column])


def _is_missing(value: Any) -> bool:
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT"))


def _sliced(column: Any, rows: slice) -> Any:
    return cut(column, rows) if isinstance(column, (Numbers, Labels)) else arrow.whole(column[rows])
