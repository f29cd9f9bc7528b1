"""What a user may say about a table, and the limits on what is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, TypeAlias, TypedDict

from fitline.errors import InputError

MAX_COLUMNS = 50_000
MAX_LEVELS = 100_000  # in one column
MAX_ROW_BYTES = 4 * 2**20
MAX_WORKBOOK_BYTES = 2**30  # unpacked; a sheet is held in memory
MAX_SHEET_CELLS = 20_000_000

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_CHOICES = {
    "quotes": (True, False),
    "totals": ("skip", "keep"),
    "decimal": (".", ","),
    "dayfirst": (True, False),
    "clock": ("h:mm", "m:ss"),
    "similar_labels": ("merge", "keep"),
}

# Pairs of a column and the text of a cell. The column "" stands for every column.
Spellings: TypeAlias = tuple[tuple[str, str], ...]
_NO_CELLS: Spellings = ()


class Spelling(NamedTuple):
    column: str
    text: str


class Reading(TypedDict, total=False):
    """How to read a table. Whatever is left out is found from it; docs/files.md has the rules."""

    encoding: str | None
    delimiter: str | None
    quotes: bool | None
    sheet: str | int | None
    header: int | None
    footer: int | None
    totals: str | None
    decimal: str | None
    dayfirst: bool | None
    earliest_year: int | None
    clock: str | None
    na: Any
    not_na: Any
    similar_labels: str | None


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. None leaves the choice to the reader. Making one checks it."""

    encoding: str | None = None
    delimiter: str | None = None
    quotes: bool | None = None  # whether a quotation mark may enclose a cell
    sheet: str | int | None = None  # a name, or a number that counts from 1
    header: int | None = None  # its line, counted from 1, or False
    footer: int | None = None  # the number of last lines to skip
    totals: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    earliest_year: int | None = None  # that two digits may stand for
    clock: str | None = None
    na: Any = _NO_CELLS  # a spelling, a list, or a dict of those by column; kept as `Spellings`
    not_na: Any = _NO_CELLS
    similar_labels: str | None = None

    def __post_init__(self) -> None:
        try:
            "a".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"The encoding {self.encoding!r} is unknown. "
                "Give --encoding a name such as utf-8, cp1252, gbk or utf-16."
            ) from None
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(str(self.delimiter), str(self.delimiter))
            if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
                raise InputError(
                    f"--delimiter must be one character, such as ';', or 'tab', not {delimiter!r}."
                )
            object.__setattr__(self, "delimiter", delimiter)
        for name, (first, second) in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, first, second):
                raise InputError(f"{option(name)} must be {first!r} or {second!r}, not {value!r}.")
        if self.header is not False:
            self._check_count("header", 1, "the number of a line, counted from 1, or False")
        self._check_count("footer", 0, "a number of lines")
        self._check_count("earliest_year", 100, "a year such as 1930")
        for name in ("na", "not_na"):
            if (given := getattr(self, name)) is not _NO_CELLS:
                object.__setattr__(self, name, _spellings(name, given))
        if both := set(self.na) & set(self.not_na):
            raise InputError(f"{min(both)[1]!r} is in both na and not_na. Take it out of one.")

    def _check_count(self, name: str, least: int, meaning: str) -> None:
        value = getattr(self, name)
        if value is not None and not (isinstance(value, int) and value >= least):
            raise InputError(f"{option(name)} must be {meaning}, not {value!r}.")


def _spellings(name: str, given: Any, column: str = "") -> Spellings:
    if isinstance(given, (str, Real)):
        return (Spelling(column, str(given).strip()),)
    if isinstance(given, Spelling):
        return (given,)
    if isinstance(given, Mapping):
        return tuple(pair for key, v in given.items() for pair in _spellings(name, v, str(key)))
    if isinstance(given, Iterable):
        return tuple(pair for item in given for pair in _spellings(name, item, column))
    raise InputError(f"{option(name)} must list cells, as in ['-999', '***'], not {given!r}.")


def option(name: str, value: Any = None) -> str:
    """Name an option as both the library and the command take it: "decimal=',' (--decimal ,)"."""
    flag = name.replace("_", "-")
    if value is None:
        return f"{name}= (--{flag})"
    if isinstance(value, bool):
        return f"{name}={value} (--{'' if value else 'no-'}{flag})"
    return f"{name}={value!r} (--{flag}{'' if isinstance(value, list) else f' {value}'})"
