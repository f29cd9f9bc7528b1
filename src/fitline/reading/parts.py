"""What every format offers: a header, and chunks of cells that are not yet interpreted."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

Note: TypeAlias = Callable[[str], None]
Place: TypeAlias = Callable[[int], str]

# Large enough that the work on a chunk outweighs its handling; small enough to hold several.
CHUNK_CELLS = 1_000_000


@dataclass(frozen=True)
class Dialect:
    """What a file as a whole says about its cells."""

    typed: bool = False  # it has true numbers and nulls, so its text was meant as text
    decimal: str | None = None  # the decimal mark, if it is certain
    likely_decimal: str | None = None  # the mark in the columns that leave no doubt
    points_may_group: bool = False  # it has signs of a country that writes a thousand as 1.000


@dataclass(frozen=True)
class Request:
    """The columns to read, by position in the part's header."""

    positions: Sequence[int]
    raw: bool = False  # also hand on every cell as it was typed
    # The columns that have held only bare numbers, with their decimal mark (None if all were
    # whole). The caller keeps this up to date, and a parser may convert those columns itself.
    plain: Mapping[int, str | None] | None = None


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows. A column is an Arrow array, or already `Numbers` or `Labels`."""

    columns: Mapping[int, Any]
    n_rows: int
    place: Place
    cells: Sequence[Any] = ()  # one Arrow array for each column of the header, if asked for
    share: float = 1.0  # how much of the part has been read


class Part(Protocol):
    """One file or frame. It holds nothing open, and can be read any number of times."""

    header: Sequence[str]
    dialect: Dialect

    def chunks(self, request: Request) -> Iterator[Chunk]: ...


def chunk_rows(n_columns: int) -> int:
    return max(256, CHUNK_CELLS // max(4, n_columns))


def counting_from(first: int, noun: str = "row") -> Place:
    return lambda row: f"{noun} {first + row}"


class BadCellError(Exception):
    """A cell's text cannot be read. Whoever catches this knows the column and the row."""

    def __init__(self, text: str, reason: str) -> None:
        self.text, self.reason = text, reason


def quoted(text: str, most: int = 60) -> str:
    return repr(text if len(text) <= most else text[:most] + "...")
