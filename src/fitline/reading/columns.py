"""What a reader hands on: batches of rows whose columns are numbers or labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from fitline.language import Message
from fitline.linalg.arrays import Array

Label: TypeAlias = str | bool | int | float
Note: TypeAlias = Callable[[Message], None]
Place: TypeAlias = Callable[[int], str]  # names a row as its user knows it


class Extent(NamedTuple):
    """The ends of some values, which are infinite if there are none, and how many there are."""

    low: float
    high: float
    present: int


@dataclass(frozen=True)
class Numbers:
    """A column of float64 values. NaN is a missing value."""

    values: Array
    dates: bool = False  # whether they were given as dates, and count days since 1970-01-01
    unit: str = ""  # what was written with them, such as "kg", "$" or "%"

    @cached_property
    def extent(self) -> Extent:
        values = self.values
        low = np.minimum.reduce(values, initial=np.inf)
        if low == low:
            return Extent(
                float(low), float(np.maximum.reduce(values, initial=-np.inf)), len(values)
            )
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        return Extent(float(low), float(high), int(np.count_nonzero(values == values)))


def numbers_by_row(values: Array) -> list[Numbers]:
    """Make a column of each row of an array. Their extents are found together, which is quicker."""
    ends = np.fmin.reduce(values, 1, initial=np.inf), np.fmax.reduce(values, 1, initial=-np.inf)
    counts = np.count_nonzero(values == values, axis=1)
    columns = list(map(Numbers, values))
    for column, *extent in zip(
        columns, *(array.tolist() for array in (*ends, counts)), strict=True
    ):
        column.__dict__["extent"] = Extent(*extent)
    return columns


@dataclass(frozen=True)
class Labels:
    """A column of text, booleans or categories, as integer codes into `levels`; -1 is missing.

    The levels are this batch's own and in no particular order, unless `declared`: then they are
    those of a categorical, in its order, and some may be unused.
    """

    codes: Array
    levels: tuple[Label, ...]
    declared: bool = False
    unranked: bool = False  # of a categorical: whether it says that its order is no ranking

    def renamed(self, names: Sequence[Label | None]) -> "Labels":
        """Give each level its new name. Levels of one name merge, and None is missing."""
        if tuple(names) == self.levels:
            return self
        codes = {name: k for k, name in enumerate(dict.fromkeys(n for n in names if n is not None))}
        recode = np.array([*(-1 if name is None else codes[name] for name in names), -1], np.int32)
        return replace(self, codes=recode[self.codes], levels=tuple(codes))


Column: TypeAlias = Numbers | Labels


def cut(column: Column, rows: Array | slice) -> Column:
    if isinstance(column, Numbers):
        return replace(column, values=column.values[rows])
    return replace(column, codes=column.codes[rows])


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a table."""

    columns: Mapping[str, Column]
    n_rows: int
    place: Place


def among(place: Place, rows: Array | range) -> Place:
    """Return the place of each of some chosen rows."""
    return partial(_place_among, place, rows)


def _place_among(place: Place, rows: Array | range, row: int) -> str:
    return place(int(rows[row]))


def quoted(text: str, most: int = 60) -> str:
    return repr(text if len(text) <= most else text[:most] + "...")


def as_label(value: object) -> Label:
    return value if isinstance(value, (str, bool, int, float)) else str(value)
