"""Tables in memory: pandas, Polars and Arrow frames, and mappings of columns."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from fitline.errors import InputError
from fitline.reading import arrow
from fitline.reading.columns import Labels, Numbers, as_label
from fitline.reading.formats.part import TYPED, CellBlock, Selection, counting_from

# Fetches the columns at some positions, and tells the number of rows.
Fetch: TypeAlias = Callable[[Sequence[int]], tuple[list[Any], int]]


class Frame:
    """One block. Columns are fetched by position, so that an unused one is never touched."""

    dialect = TYPED

    def __init__(self, data: Any) -> None:
        names, self._fetch = _columns_of(data)
        self.header: Sequence[str] = [str(name) for name in names]

    def blocks(self, selection: Selection) -> Iterator[CellBlock]:
        positions = range(len(self.header)) if selection.raw else list(selection.kinds)
        fetched, n_rows = self._fetch(positions)
        columns = dict(zip(positions, fetched, strict=True))
        cells = [_as_arrow(column) for column in fetched if selection.raw]
        readable = {k: _readable(columns[k]) for k in selection.kinds}
        yield CellBlock(readable, n_rows, counting_from(0), cells)


def _library(value: Any) -> str:
    return _library_of(type(value))  # type: ignore[arg-type]


@cache
def _library_of(kind: type) -> str:
    """Return the library that a type comes from, without importing any."""
    modules = {base.__module__.partition(".")[0] for base in kind.__mro__}
    return next((name for name in ("pandas", "polars") if name in modules), "")


def _fetching(column: Callable[[int], Any], n_rows: int) -> Fetch:
    return lambda positions: (list(map(column, positions)), n_rows)


def _columns_of(data: Any) -> tuple[Sequence[Any], Fetch]:
    library = _library(data)
    if library and hasattr(type(data), "to_frame") and not hasattr(type(data), "columns"):
        data = data.to_frame()
    if library == "pandas":
        # pandas's own way to a column's array is twenty times as fast as making a Series of it.
        column = getattr(data, "_get_column_array", lambda k: data.iloc[:, k])
        return data.columns.tolist(), _fetching(column, len(data))
    if library == "polars" and hasattr(data, "collect"):
        return data.collect_schema().names(), partial(_collect, data)
    if library == "polars":
        return data.columns, _fetching(data.to_series, data.height)
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if isinstance(data, (list, tuple)) and all(isinstance(record, Mapping) for record in data):
        names = dict.fromkeys(name for record in data for name in record)
        data = {name: [record.get(name) for record in data] for name in names}
    if isinstance(data, Mapping):
        return _columns_of_mapping(data)
    if hasattr(data, "__arrow_c_stream__"):
        data = data if isinstance(data, pa.Table) else pa.table(data)
        return data.column_names, _fetching(data.column, data.num_rows)
    raise InputError(
        "The data must be a path, a glob, a data frame or a dict of columns, not "
        f"{type(data).__name__}. An array without column names goes to an estimator, such as "
        "fitline.LinearRegression."
    )


def _collect(lazy: Any, positions: Sequence[int]) -> tuple[list[Any], int]:
    frame = lazy.select(sys.modules["polars"].nth(list(positions) or [0])).collect()
    return frame.get_columns()[: len(positions)], frame.height


def _columns_of_mapping(data: Mapping[Any, Any]) -> tuple[list[Any], Fetch]:
    names = list(data)
    columns: list[Any] = [
        [value] if value is None or np.isscalar(value) else value for value in data.values()
    ]
    for name, column in zip(names, columns, strict=True):
        if not hasattr(column, "__len__") or getattr(column, "ndim", 1) != 1:
            raise InputError(f"Column {name!r} must be a list or a one-dimensional array.")
        if len(column) != len(columns[0]):
            raise InputError(
                f"Column {name!r} has {len(column):,} rows, "
                f"but column {names[0]!r} has {len(columns[0]):,}."
            )
    series = [
        (n, c.index)
        for n, c in zip(names, columns, strict=True)
        if _library(c) == "pandas" and hasattr(c, "index")
    ]
    for name, index in series[1:]:
        if not index.equals(series[0][1]):
            raise InputError(
                f"The columns {series[0][0]!r} and {name!r} are Series that differ in their index. "
                "Give pandas.DataFrame(data) to pair their rows by index, or each one's .to_numpy() "
                "to pair them by position."
            )
    return names, _fetching(columns.__getitem__, len(columns[0]) if columns else 0)


def _readable(column: Any) -> Any:
    """Return numbers and categoricals as they lie in memory, and all else as Arrow's cells."""
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype):
        if dtype.kind in "iuf" and not isinstance(column, np.ma.MaskedArray):
            values = np.asarray(getattr(column, "values", column))
            return Numbers(values.astype(np.float64, copy=False)) if dtype.kind == "f" else values
    elif getattr(dtype, "name", "") == "category":
        values = getattr(column, "array", column)
        levels = tuple(map(as_label, values.categories.tolist()))
        return Labels(values.codes, levels, declared=True, unranked=not values.ordered)
    elif (
        type(dtype).__name__ == "Enum"
    ):  # some versions of Polars lose its order on the way to Arrow
        codes = arrow.to_numpy(arrow.whole(column.to_physical().to_arrow()), np.int32, -1)
        return Labels(codes, tuple(column.dtype.categories), declared=True)
    return _as_arrow(column)


def _as_arrow(column: Any) -> Any:
    if _library(column) == "polars":
        column = column.to_arrow()
    if isinstance(column, (pa.Array, pa.ChunkedArray)):
        return arrow.whole(column)
    try:
        cells = arrow.whole(pa.array(column, from_pandas=True))
        if not isinstance(cells.type, pa.BaseExtensionType):
            return cells
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        pass
    # Values of mixed types are read as their text, so that a stray word is found and named.
    return arrow.strings(["" if _is_missing(value) else str(value) for value in column])


def _is_missing(value: Any) -> bool:
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT"))
