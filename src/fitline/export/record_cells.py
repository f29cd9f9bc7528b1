"""The cells of plain records, read without the cost of making a table of them.

Only cells that leave nothing to decide are read here. Any other raises `Unusual`, and the reader of
tables then gives the answer or the error.
"""

import math
import re
import sys
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import numpy as np

from fitline.export.inputs import Holds, InputColumn
from fitline.reading.cells.words import tidied
from fitline.reading.columns import Labels
from fitline.reading.names import Names

_FLOATS = frozenset([float, np.float64, np.float32])
_INTEGERS = frozenset([int, np.int64, np.int32, np.int16, np.int8])
_NUMBERS, _BOOLEANS = _FLOATS | _INTEGERS, frozenset([bool, np.bool_])
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?", re.ASCII)
_EPOCH, _DAY = datetime(1970, 1, 1, tzinfo=UTC), timedelta(days=1)
_FIRST_LEVEL = np.zeros(1, np.int32)


class Unusual(Exception):
    """These records need the reader of tables."""


class RecordCells:
    """Reads the cells of some columns. A gap, in text too, is NaN."""

    def __init__(self, columns: Sequence[InputColumn]) -> None:
        self._names = [column.name for column in columns]
        self._readers = [partial(_READERS[column.holds], column) for column in columns]
        self._keys_among = lru_cache(maxsize=64)(self._find_keys)

    def __call__(self, records: Sequence[dict[Any, Any]]) -> list[list[Any]]:
        if len(records) == 1:
            rows = [list(map(records[0].get, self._keys_among(tuple(records[0]))))]
        else:
            keys = self._keys_among(tuple(dict.fromkeys(chain.from_iterable(records))))
            rows = [list(map(record.get, keys)) for record in records]
        readers = self._readers
        found = [[read(cell) for read, cell in zip(readers, row, strict=True)] for row in rows]
        if len(rows) > 1:
            for cells in zip(*rows, strict=True):
                _check_one_type(cells)
        return found

    def _find_keys(self, keys: tuple[Any, ...]) -> list[Any]:
        names = Names(list(map(str, keys)))
        places = [names.candidates(name) for name in self._names]
        if any(len(own) != 1 for own in places) or len(set(chain(*places))) < len(places):
            raise Unusual
        return [keys[own[0]] for own in places]


def _check_one_type(cells: Sequence[Any]) -> None:
    """A table's column is read as a whole, and True among numbers is refused."""
    kinds = {type(cell) for cell in cells if cell is not None and cell == cell}
    if len(kinds) > 1 and not kinds <= _NUMBERS:
        raise Unusual


def _gap(cell: Any) -> float:
    if cell is None or (type(cell) in _FLOATS and cell != cell):
        return math.nan
    raise Unusual


def _number(column: InputColumn, cell: Any) -> float:
    kind = type(cell)
    if kind in _FLOATS:
        largest = sys.float_info.max
    elif kind in _INTEGERS or kind in _BOOLEANS:
        largest = 2**53  # past which a float drops digits
    else:
        return _gap(cell)
    if abs(value := float(cell)) >= largest or (column.is_percentage and abs(value) > 1):
        raise Unusual
    return value


def _text(column: InputColumn, cell: Any) -> Any:
    if type(cell) is str:
        words = tidied(Labels(_FIRST_LEVEL, (cell,)), column.missing.among_labels).levels
        return words[0] if words else math.nan
    if type(cell) is int and not column.missing.numbers:
        return cell
    return _gap(cell)


def _days(column: InputColumn, cell: Any) -> float:
    if type(cell) is str and _ISO_DATE.fullmatch(cell) and cell not in column.missing.among_values:
        cell = datetime.fromisoformat(cell)
    elif type(cell) is date:
        cell = datetime.combine(cell, time())
    if not isinstance(cell, datetime) or cell != cell:
        return _gap(cell)
    return ((cell if cell.tzinfo else cell.replace(tzinfo=UTC)) - _EPOCH) / _DAY


def _number_or_word(column: InputColumn, cell: Any) -> Any:
    """Only plain letters are surely a word: the reader of tables may find a value in other text."""
    if type(cell) is str:
        is_word = cell.isalpha() and cell.lower() not in ("true", "false", "inf", "infinity")
        if is_word and cell not in column.missing.among_values:
            return _text(column, cell)
    return _gap(cell) if column.missing.numbers else _number(column, cell)


_READERS: dict[Holds, Callable[[InputColumn, Any], Any]] = {
    Holds.NUMBERS: _number,
    Holds.TEXT: _text,
    Holds.DATES: _days,
    Holds.TIMES: lambda column, cell: _gap(cell),
    Holds.UNKNOWN: _number_or_word,
}
