"""What every format offers: a header, and blocks of cells that are not yet interpreted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from fitline.language import Message
from fitline.reading.cells.ambiguity import Dialect
from fitline.reading.columns import Place

# Large enough that the work on a block outweighs its handling; small enough to hold several.
BLOCK_CELLS = 1_000_000
TYPED = Dialect(typed=True)


@dataclass(frozen=True)
class Selection:
    """What to read from a part. Columns go by their position in its header."""

    kinds: Mapping[int, str | None]  # the columns, each with what it is expected to hold
    raw: bool = False  # also hand on every cell as it was typed
    every_row: bool = False  # keep whatever has the shape of a row, though it may be a footnote
    # The columns that have held only bare numbers, with their decimal mark (None if all were
    # whole). The caller keeps this up to date, and a parser may convert those columns itself.
    plain: dict[int, str | None] = field(default_factory=dict)
    gaps: Sequence[str] = ()  # the cells that are missing in every such column


@dataclass(frozen=True)
class CellBlock:
    """Consecutive rows. A column is Arrow's, NumPy's integers, or already `Numbers` or `Labels`."""

    columns: Mapping[int, Any]  # those selected, and any others that were at hand
    n_rows: int
    place: Place
    cells: Sequence[Any] = ()  # one Arrow array for each column of the header, if asked for
    share: float = 1.0  # how much of the part has been read
    is_last: bool = True


class Part(Protocol):
    """One file or frame. It holds nothing open, and can be read any number of times."""

    header: Sequence[str]
    dialect: Dialect

    def blocks(self, selection: Selection) -> Iterator[CellBlock]: ...


def block_rows(n_columns: int) -> int:
    return max(2048, BLOCK_CELLS // max(4, n_columns))


def counting_from(first: int, noun: str = "row") -> Place:
    return partial(_counted, first, noun)


def _counted(first: int, noun: str, row: int) -> str:
    number = first + row
    return Message("line {n}", n=number) if noun == "line" else Message("row {n}", n=number)
