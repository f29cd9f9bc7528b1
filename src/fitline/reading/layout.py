"""Where the table starts on a page that also has titles, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pyarrow.compute as pc

from fitline.errors import InputError
from fitline.reading import arrow
from fitline.reading.arrow import Cells
from fitline.reading.dates import parse_date
from fitline.reading.names import check_width, numbered
from fitline.reading.numbers import is_number
from fitline.reading.parts import Note, Place, quoted
from fitline.reading.words import DASHES, MISSING

Row: TypeAlias = Sequence[str]

HEAD_ROWS = 200  # rows that are looked at to find the header
_TITLE_ROWS = 30  # the most that may lie between a line of details and the header


@dataclass(frozen=True)
class Layout:
    """A table's header, and where its data starts among the rows it was found in."""

    header: tuple[str, ...]
    start: int
    width: int  # cells in each row
    kept: tuple[int, ...]  # the header's columns: all but those with neither name nor content


def filled_cells(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def is_value(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and (is_number(cell.strip()) or bool(parse_date(cell)))


def _is_wordy(row: Row) -> bool:
    return not any(map(is_value, row))


def find_layout(rows: Sequence[Row], place: Place, note: Note) -> Layout:
    occupied = [index for index, row in enumerate(rows) if filled_cells(row)]
    if not occupied:
        raise InputError("The file is empty.")
    check_width(max(map(len, rows)))
    at = _header_index(rows, occupied)
    has_two_rows = _has_subheadings(rows[at : at + 3])
    at += has_two_rows
    if at > occupied[0]:
        title = quoted(" ".join(filled_cells(rows[occupied[0]])))
        note(f"The table starts at {place(at)}. What is above it was skipped: {title}.")
    header, body = list(rows[at]), [rows[index] for index in occupied if index > at]
    start = at + 1
    if _is_data(header, body):
        note(
            f"The file has no header, as {place(at)} holds values. Its columns are called "
            f"{numbered(0)}, {numbered(1)} and so on."
        )
        body.insert(0, header)
        start = at
        header = [
            numbered(k) if any(filled_cells(row[k : k + 1]) for row in body) else ""
            for k in range(len(header))
        ]
    elif has_two_rows or (at and len(filled_cells(rows[at - 1])) > 2 and _is_wordy(rows[at - 1])):
        # A name that is merged over both rows of a header stands in the upper one.
        upper = [*rows[at - 1], *[""] * len(header)]
        header = [name if name.strip() else upper[k] for k, name in enumerate(header)]
    # A separator may end the header and not the rows, or the rows and not the header.
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(header)
    if filled_cells(header[width:]) or any(filled_cells(row[len(header) :]) for row in body):
        width = len(header)
    header = [*header, *[""] * width][:width]
    kept = tuple(
        k
        for k, name in enumerate(header)
        if name.strip() or any(filled_cells(row[k : k + 1]) for row in body)
    )
    return Layout(tuple(header[k] for k in kept), start, width, kept)


def _header_index(rows: Sequence[Row], occupied: list[int]) -> int:
    """Return the first row that is not a title, a line of details or a row of group names."""
    counts = {index: len(filled_cells(rows[index])) for index in occupied}
    lower_half = Counter(counts[index] for index in occupied[len(occupied) // 2 :])
    usual = max(lower_half, key=lambda count: (lower_half[count], count))
    for rank, index in enumerate(occupied[:-1]):
        row, later = rows[index], occupied[rank + 1 :]
        unnamed_index = not row[0].strip() and bool(rows[later[0]][0].strip())
        count = counts[index] + unnamed_index
        if count >= usual:
            # As wide as the table, but set apart from what looks like the true header.
            if not _opens_a_table(rows, counts, later, counts[index]):
                return index
        elif count > 1 or len(rows[later[0]]) > len(row) > 1:
            if not any(counts[k] > count and _is_wordy(rows[k]) for k in later[:_TITLE_ROWS]):
                return index
        elif usual == 2 and not _is_wordy(rows[later[0]]) and _is_data(rows[later[0]], rows):
            return index  # two columns, of which one has no name
    return occupied[-1]


def _has_subheadings(rows: Sequence[Row]) -> bool:
    """Whether a name in the first row spans columns of values that the second row names."""
    if len(rows) < 3 or not _is_wordy(rows[1]):
        return False
    return any(
        not upper.strip() and lower.strip() not in (*MISSING, *DASHES) and is_value(cell)
        for upper, lower, cell in list(zip(*rows, strict=False))[1:]
    )


def _opens_a_table(
    rows: Sequence[Row], counts: Mapping[int, int], later: list[int], count: int
) -> bool:
    """Whether one of the next few rows follows a blank row, names columns, and has values below."""
    for index, following in pairwise(later[:6]):
        if index - 1 not in counts and counts[index] >= count and _is_wordy(rows[index]):
            above = [rows[k] for k in counts if k < index][1:]
            return not _is_wordy(rows[following]) and not any(is_number(r[-1]) for r in above)
    return False


def _is_data(first: Row, body: Sequence[Row]) -> bool:
    """Whether a first row has a value in each column of values, so that it cannot be a header."""
    values = []
    for k, cell in enumerate(first):
        below = [text for row in body[:10] for text in filled_cells(row[k : k + 1])]
        if cell.strip() and 2 * sum(map(is_value, below)) > len(below):
            # A month over amounts is a name too.
            if not is_value(cell) or (all(map(is_number, below)) and not is_number(cell.strip())):
                return False
            values.append(cell.strip())
    # Columns are often named for years, and pandas numbers them from 0.
    years = all(re.fullmatch(r"(19|20)\d\d", value) for value in values)
    counted = len(values) > 1 and values == [str(k) for k in range(len(values))]
    return bool(values) and not (years or counted)


def filled_rows(columns: Sequence[Cells]) -> np.ndarray:
    """Return which rows have anything in them."""
    filled = np.zeros(len(columns[0]), bool)
    for text in columns:
        filled |= arrow.to_numpy(pc.binary_length(pc.utf8_trim_whitespace(text)), np.int32) > 0
        if filled.all():
            break
    return filled
