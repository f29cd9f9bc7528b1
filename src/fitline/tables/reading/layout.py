"""Where the table lies on a page that also has titles, totals and footnotes."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pyarrow.compute as pc

from fitline.errors import InputError
from fitline.tables.columns import Column, Numbers
from fitline.tables.reading import arrow
from fitline.tables.reading.arrow import Cells
from fitline.tables.reading.dates import parse_date
from fitline.tables.reading.names import check_width, numbered
from fitline.tables.reading.numbers import is_number
from fitline.tables.reading.parts import Note, Place, quoted

Row: TypeAlias = Sequence[str]

HEAD_ROWS = 200  # rows that are looked at to find the header
FOOT_ROWS = 30  # and to find the end of the data

# "Total sales" is a total, and "Total Recall" is a film.
_TOTAL = (
    r"(?i:(?:grand |sub-? ?)?totals?|sum|summe|gesamt|totaal|totale|итого|合计|总计|小计)"
    r"(?: ?[:：(].*| [a-zé]+)?"
)
_SUMMARY = re.compile(rf"{_TOTAL}|(?i:average|mean|median|平均值?):?")
_REMARK = re.compile(r"[*#`(†]|.*[:：]|(\S+ ){4}")  # a marker, a colon, or a sentence


@dataclass(frozen=True)
class Layout:
    """A table's header, and where its data starts among the rows it was found in."""

    header: tuple[str, ...]
    start: int
    width: int  # cells in each row
    kept: tuple[int, ...]  # the header's columns: all but those with neither name nor content


def _filled(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def _is_value(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and (is_number(cell.strip()) or bool(parse_date(cell)))


def _is_wordy(row: Row) -> bool:
    return not any(map(_is_value, row))


def find_layout(rows: Sequence[Row], place: Place, note: Note) -> Layout:
    occupied = [index for index, row in enumerate(rows) if _filled(row)]
    if not occupied:
        raise InputError("The file is empty.")
    check_width(max(map(len, rows)))
    at = _header_index(rows, occupied)
    if at > occupied[0]:
        title = quoted(" ".join(_filled(rows[occupied[0]])))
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
            numbered(k) if any(_filled(row[k : k + 1]) for row in body) else ""
            for k in range(len(header))
        ]
    # A separator may end the header and not the rows, or the rows and not the header.
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(header)
    if _filled(header[width:]) or any(_filled(row[len(header) :]) for row in body):
        width = len(header)
    header = [*header, *[""] * width][:width]
    kept = tuple(
        k
        for k, name in enumerate(header)
        if name.strip() or any(_filled(row[k : k + 1]) for row in body)
    )
    return Layout(tuple(header[k] for k in kept), start, width, kept)


def _header_index(rows: Sequence[Row], occupied: list[int]) -> int:
    """Return the first row that is not a title, a line of details or a row of group names."""
    counts = {index: len(_filled(rows[index])) for index in occupied}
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
            if not any(counts[k] > count and _is_wordy(rows[k]) for k in later[:FOOT_ROWS]):
                return index
        elif usual == 2 and not _is_wordy(rows[later[0]]) and _is_data(rows[later[0]], rows):
            return index  # two columns, of which one has no name
    return occupied[-1]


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
        below = [text for row in body[:10] for text in _filled(row[k : k + 1])]
        if cell.strip() and 2 * sum(map(_is_value, below)) > len(below):
            if not _is_value(cell):
                return False
            values.append(cell.strip())
    # Columns are often named for years, and pandas numbers them from 0.
    years = all(re.fullmatch(r"(19|20)\d\d", value) for value in values)
    counted = len(values) > 1 and values == [str(k) for k in range(len(values))]
    return bool(values) and not (years or counted)


def footer_length(
    rows: Sequence[Row],
    layout: Layout,
    occurs_above: Callable[[str], bool],
    place: Place,
    note: Note,
) -> int:
    """Return how many of these last rows are blank, totals or footnotes.

    A word such as "Total" or "average" that also `occurs_above` in its column is an ordinary level.
    """
    length = 0
    for index in reversed(range(len(rows))):
        row, cells = rows[index], _filled(rows[index])
        if row and len(layout.header) == 1 and (cells or layout.width == 1):
            break  # a lone column's footnote looks like its data, and "" is a missing value
        if cells:
            if _is_summary(cells) and not occurs_above(cells[0]):
                what = "a summary of the rows above"
            elif len(cells) == 1 and _is_footnote(row, layout):
                what = "a footnote"
            else:
                break
            note(f"{place(index).capitalize()} was skipped as {what}: {quoted(cells[0])}.")
        length += 1
    return length


def _is_summary(cells: list[str]) -> bool:
    words = [cell for cell in cells[1:] if any(map(str.isalpha, cell)) and not is_number(cell)]
    return bool(_SUMMARY.fullmatch(cells[0])) and not words


def _is_footnote(row: Row, layout: Layout) -> bool:
    first = row[0 if len(row) < layout.width else layout.kept[0]].strip()
    if not first or _is_value(first):
        return False
    return len(row) < layout.width or bool(_REMARK.match(first))


def filled_rows(columns: Sequence[Cells]) -> np.ndarray:
    """Return which rows have anything in them."""
    filled = np.zeros(len(columns[0]), bool)
    for text in columns:
        filled |= arrow.to_numpy(pc.binary_length(pc.utf8_trim_whitespace(text)), np.int32) > 0
        if filled.all():
            break
    return filled


def note_subtotals(first_column: Cells, place: Place, note: Note) -> None:
    found = arrow.matches(first_column, rf"{_TOTAL}|.* [Tt]otal")
    if found.any():
        row = int(found.argmax())
        note(
            f"{place(row).capitalize()} starts with {quoted(first_column[row].as_py())}, and was "
            "read as data. If it is a row of totals, delete it and any others."
        )


def note_bare_totals(columns: Mapping[str, Column], place: Place, note: Note) -> None:
    """Point out a last row that has no label, but holds the sums of the rows above."""
    sums = [
        bool(np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-6, atol=0))
        for column in columns.values()
        if isinstance(column, Numbers) and abs((values := column.values)[-1]) > 0
        if np.count_nonzero(values[:-1] > 0) > 3
    ]
    if any(sums) and 2 * sum(sums) >= len(sums):
        note(
            f"{place(len(values) - 1).capitalize()} holds the sums of the rows above it, and was "
            "read as data. If it is a row of totals, delete it."
        )
