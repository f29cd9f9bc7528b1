"""A metric's arguments: checked, cut into blocks of rows, and folded where they live."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from fitline.errors import InputError
from fitline.linalg.arrays import Array, device_of, namespace, on_gpu, to_host
from fitline.sources.source import add
from fitline.sources.threads import one_blas_thread, ordered_map, thread_count
from fitline.text import listing

T = TypeVar("T")

# Half a megabyte of float64: a tally reads a block several times, and finds it in cache.
BLOCK_CELLS = 1 << 16


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if not any(
        value is choice or (isinstance(value, str) and value == choice) for choice in choices
    ):
        raise InputError(f"{name} must be one of {listing(choices)}, not {value!r}.")


def check_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, (int, np.integer)) or value < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")


class Piece(NamedTuple):
    """Consecutive rows of one argument."""

    name: str
    values: Array
    start: int = 0

    def refuse(self, bad: Array, cause: str) -> NoReturn:
        """Raise an error that names the first value that `bad` marks."""
        place = tuple(np.argwhere(to_host(bad))[0])
        value = to_host(self.values)[place]
        value = value.item() if isinstance(value, np.generic) else value
        shown = "NaN" if isinstance(value, float) and value != value else repr(value)
        raise InputError(f"{self.name}, row {self.start + place[0]}: {shown} {cause}")

    def numbers(self) -> Array:
        """Return the values as finite float64, in which small integers cannot wrap around."""
        if self.values.dtype.kind in "cmM":
            raise InputError(f"{self.name} must hold real numbers, not {self.values.dtype}.")
        try:
            numbers = self.values.astype(float, copy=False)
        except (TypeError, ValueError):
            self.refuse(~np.vectorize(_is_number)(self.values), "is not a number.")
        finite = namespace(numbers).isfinite(numbers)
        if not finite.all():
            self.refuse(~finite, "is missing or infinite. Leave such rows out first.")
        return numbers


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


class Rows:
    """The truth, a prediction and optional weights, with one entry each per row.

    A table with a single column counts as that column.
    """

    def __init__(self, y_true: Any, predicted: Any, weights: Any, name: str = "y_pred") -> None:
        given = {"y_true": y_true, name: predicted}
        if weights is not None:
            given["sample_weight"] = weights
        self.name = name
        self.arrays = {key: _as_array(key, values) for key, values in given.items()}
        self.truth, self.predicted = self.arrays["y_true"], self.arrays[name]
        self.n_rows = len(self.truth)
        for key, array in self.arrays.items():
            if len(array) != self.n_rows:
                raise InputError(
                    f"y_true has {self.n_rows:,} rows, but {key} has {len(array):,}. "
                    "They must have one entry each per row."
                )
        if self.truth.size == 0:
            raise InputError("y_true has no rows, so there is nothing to measure.")
        if weights is not None:
            self.require_flat("sample_weight")

    def require_flat(self, *names: str) -> None:
        for name in names:
            if self.arrays[name].ndim != 1:
                raise InputError(
                    f"{name} must have one value per row, but has shape {self.arrays[name].shape}."
                )

    def fold(self, task: Callable[[Piece, Piece, Array | None], T]) -> T:
        """Return the sum of task(truth, prediction, weights) over blocks of rows, in row order."""
        run = partial(_run, task, tuple(self.arrays))
        arrays = list(self.arrays.values())
        if any(hasattr(array, "dask") for array in arrays):
            result, any_weight = _fold_dask(run, arrays)
        else:
            result, any_weight = _fold_memory(run, arrays)
        if not any_weight:
            raise InputError("Every sample_weight is zero, so there is nothing to measure.")
        return result


def _as_array(name: str, values: Any) -> Any:
    if hasattr(values, "to_dask_array"):
        array = values.to_dask_array(lengths=True)
    elif hasattr(values, "dask"):
        array = values.copy().compute_chunk_sizes() if np.isnan(values.size) else values
    elif on_gpu(values):
        array = values
    elif isinstance(values, np.ma.MaskedArray) and values.mask.any():
        array = np.where(values.mask, np.nan, values.data.astype(object))  # masked is missing
    else:
        try:
            array = np.asarray(values)
        except ValueError:
            raise InputError(f"The rows of {name} differ in length.") from None
        if array.dtype.kind == "U" and isinstance(values, (list, tuple)):
            array = np.asarray(values, dtype=object)  # or a NaN among words would become a word
    if array.ndim not in (1, 2):
        raise InputError(f"{name} must be a list or a table of rows, but has shape {array.shape}.")
    return array[:, 0] if array.shape[1:] == (1,) else array


def _run(task: Callable[..., T], names: Sequence[str], start: int, *blocks: Array) -> tuple[T, int]:
    """Return the task's result on one block, and whether any of its rows has weight."""
    if any(map(on_gpu, blocks)):
        xp = namespace(next(filter(on_gpu, blocks)))
        numeric = all(block.dtype.kind in "biuf" for block in blocks)
        blocks = tuple(map(xp.asarray if numeric else to_host, blocks))
    truth, predicted, *rest = (Piece(*pair, start) for pair in zip(names, blocks, strict=True))
    if not rest:
        return task(truth, predicted, None), 1
    weights = rest[0].numbers()
    if weights.min() < 0:
        rest[0].refuse(weights < 0, "is negative. Give a row the weight 0 to leave it out.")
    return task(truth, predicted, weights), int(weights.max() > 0)


def _fold_memory(run: Callable[..., T], arrays: Sequence[Array]) -> T:
    n_rows = len(arrays[0])
    step = max(1, BLOCK_CELLS * n_rows // max(array.size for array in arrays))
    if n_rows <= step or any(map(on_gpu, arrays)):
        with device_of(next(filter(on_gpu, arrays), None)):
            return run(0, *arrays)

    def run_from(start: int) -> T:
        return run(start, *(array[start : start + step] for array in arrays))

    with one_blas_thread():
        return reduce(add, ordered_map(run_from, range(0, n_rows, step), thread_count()))


def _fold_dask(run: Callable[..., T], arrays: Sequence[Any]) -> T:
    import dask
    import dask.array as da

    from fitline.sources.cluster import tree_merge

    lazy: Any = dask
    lengths = next(array.chunks[0] for array in arrays if hasattr(array, "dask"))
    wrap: Any = da.asarray
    columns = [
        wrap(array, chunks=-1).rechunk((lengths, -1)[: array.ndim]).to_delayed().ravel()
        for array in arrays
    ]
    starts = np.cumsum([0, *lengths[:-1]]).tolist()
    parts = [
        lazy.delayed(run)(start, *blocks)
        for start, length, *blocks in zip(starts, lengths, *columns, strict=True)
        if length
    ]
    (result,) = lazy.compute(tree_merge(parts, add))
    return result
