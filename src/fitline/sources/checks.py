"""Find the value that spoilt a total. Healthy data never pays for this search."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.linalg.arrays import Array, namespace
from fitline.linalg.dense import Dense
from fitline.sources.block import Block
from fitline.sources.source import Source

# Sums of squares of values in this range neither overflow nor underflow.
LARGEST = 1e140
SMALLEST = 1e-140


def column_name(column: int, names: Sequence[str] | None) -> str:
    return f"Column {column}" if names is None else f"Column {str(names[column])!r}"


def refuse_value(place: str, row: int, value: float) -> InputError:
    if np.isnan(value):
        cause = (
            "the value is NaN (missing). Fill it in or drop the row; fitline.fit drops such rows."
        )
    elif np.isinf(value):
        cause = "the value is infinity. Replace it or drop the row."
    else:
        cause = f"{value:g} is larger than the limit of {LARGEST:g}. Use a larger unit."
    return InputError(f"{place}, row {row}: {cause}")


def _block_fault(names: Sequence[str] | None, block: Block) -> InputError | None:
    if fault := block.X.first_beyond(LARGEST):
        return refuse_value(column_name(fault[1], names), block.start + fault[0], fault[2])
    for place, values in (("The target", block.y), ("The weights", block.weights)):
        if values is not None and (
            fault := Dense(values.reshape(len(values), -1)).first_beyond(LARGEST)
        ):
            return refuse_value(place, block.start + fault[0], fault[2])
    return None


def _earlier(left: Any, right: Any) -> Any:
    return right if left is None else left


def _fault_of_rows(names: Sequence[str] | None, block: Block) -> InputError | None:
    return _block_fault(names, block) if block.n_rows else None


def explain_overflow(source: Source) -> InputError:
    """Return the error for a source whose totals are not finite."""
    fault = source.fold(partial(_fault_of_rows, source.names), _earlier)
    return fault or InputError(
        "The sums over the rows overflow. Use smaller weights, offsets or starting values."
    )


@contextmanager
def rows_named_as_in(source: Source) -> Iterator[None]:
    """Within this, a bad value that turns up in a sample or a fold is named by its row in the source."""
    try:
        yield
    except InputError as error:
        raise (source.fold(partial(_fault_of_rows, source.names), _earlier) or error) from None


def _unchanged(distances: Array, column: Any) -> Array:
    return distances


def _total_size(columns: Array, block: Block) -> Array:
    """Return the weighted sum of the sizes in some columns of [X, y]."""
    xp, weights, p = namespace(block.y), block.row_weights(), block.X.shape[1]
    X = block.X.columns(columns[columns < p])
    sizes = X.distances(np.zeros(X.shape[1]), _unchanged).sums(weights[None])[0]
    if columns[-1] < p:
        return sizes
    return xp.concatenate(
        [sizes, (abs(block.targets()) @ weights)[xp.asarray(columns[columns >= p] - p)]]
    )


def check_underflow(source: Source, mean: Array, variance: Array, weight: float) -> None:
    """Refuse a column so small that its squares vanish, which would pass for a constant."""
    suspects = np.flatnonzero(mean * mean + variance < SMALLEST**2)
    if suspects.size:
        sizes = source.fold(partial(_total_size, suspects)) / weight
        if (sizes > 0).any():
            column = suspects[sizes > 0][0]
            place = column_name(column, source.names) if column < source.n_columns else "The target"
            raise InputError(
                f"{place}: its values are smaller than the limit of "
                f"{SMALLEST:g}. Use a smaller unit."
            )
