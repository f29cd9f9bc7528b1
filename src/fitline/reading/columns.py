"""What a reader hands on: batches of rows whose columns are numbers or labels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from fitline.linalg.arrays import Array

Label: TypeAlias = str | bool | int | float


@dataclass(frozen=True)
class Numbers:
    """A column of float64 values. NaN is a missing value."""

    values: Array
    dates: bool = False  # whether they were given as dates, and count days since 1970-01-01
    unit: str = ""  # what was written with them, such as "kg", "$" or "%"


@dataclass(frozen=True)
class Labels:
    """A column of text, booleans or categories, as integer codes into `levels`; -1 is missing.

    The levels are this batch's own and in no particular order, unless `declared`: then they are
    those of a categorical, in its order, and some may be unused.
    """

    codes: Array
    levels: tuple[Label, ...]
    declared: bool = False


Column: TypeAlias = Numbers | Labels


def cut(column: Column, rows: Array | slice) -> Column:
    if isinstance(column, Numbers):
        return replace(column, values=column.values[rows])
    return replace(column, codes=column.codes[rows])


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a table. `place(i)` names row i as its user knows it."""

    columns: Mapping[str, Column]
    n_rows: int
    place: Callable[[int], str]
