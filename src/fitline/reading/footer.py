"""Where the data ends on a page that also has totals and footnotes."""

import re
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median

import numpy as np

from fitline.errors import InputError
from fitline.linalg.arrays import Array
from fitline.reading import arrow
from fitline.reading.arrow import Cells
from fitline.reading.columns import Column, Numbers
from fitline.reading.layout import Layout, Row, filled_cells, is_value
from fitline.reading.numbers import is_number, parse_amount
from fitline.reading.parts import Note, Place, quoted

FOOT_ROWS = 30  # rows that are looked at to find the end of the data

_TOTAL = r"(?i:(?:grand |sub-? ?)?totals?|sum|summe|gesamt|totaal|totale|итого|合计|总计|小计)"
_AVERAGE = r"(?i:average|avg|mean|median|平均值?)"
_SPREAD = r"(?i:count|min(?:imum)?|max(?:imum)?|sd|std?\.? ?dev\.?|standard deviation|variance)"
_SUMMARY = re.compile(rf"{_TOTAL}(?: ?[:：(].*)?|(?:{_AVERAGE}|{_SPREAD}):")
# These may as well be levels: "Total sales" is a total, and "Total loss" is a kind of claim.
_SUMMARY_OR_LEVEL = re.compile(rf"{_TOTAL} [a-zé]+|{_AVERAGE}")
_ANY_STATISTIC = re.compile(f"{_SUMMARY.pattern}|{_SUMMARY_OR_LEVEL.pattern}|{_SPREAD}")
_REMARK = re.compile(r"[*#`(†]|.*[:：]|(\S+ ){4}")  # a marker, a colon, or a sentence
_CAPTION = re.compile(r"[*†]|# |[^\W\d][\w ]*(:( |$)|：)")  # "Source: the census, 2020"
# A total of rounded cells, or one that is rounded itself, is off by up to about this share.
_ROUNDING = 1e-4
_LONGEST_GROUP = 5_000  # rows above a first subtotal that are added up to check it


def footer_length(
    rows: Sequence[Row],
    layout: Layout,
    occurs_above: Callable[[str], bool],
    place: Place,
    note: Note,
) -> int:
    """Return how many of these last rows are totals and footnotes, or blank among them.

    A word such as "Total" or "average" that also `occurs_above` in its column is an ordinary level.
    """
    if len(layout.header) == 1:
        return 0  # a lone column's footnote looks like its data
    start = len(rows)
    while start and _may_be_in_a_footer(rows[start - 1], layout, occurs_above):
        start -= 1
    # Where the rows of data are spaced out too, a blank one sets nothing apart.
    around = [bool(filled_cells(row)) for row in rows[max(0, start - 2) : start + 1]]
    set_apart = around == [True, True, False]
    while not set_apart and start < len(rows) and not _opens_a_footer(rows, start, layout):
        cells = filled_cells(rows[start])
        if cells and re.fullmatch(_AVERAGE, cells[0]):
            note(
                f"{place(start).capitalize()} starts with {quoted(cells[0])}, but does not hold "
                "that of the rows above, so it was read as data. If it is a summary, delete it."
            )
        start += 1
    for index in range(start, len(rows)):
        if cells := filled_cells(rows[index]):
            what = "a summary of the rows above" if _is_statistic(cells) else "a footnote"
            note(f"{place(index).capitalize()} was skipped as {what}: {quoted(cells[0])}.")
    return len(rows) - start


def _is_statistic(cells: list[str]) -> bool:
    words = [cell for cell in cells[1:] if any(map(str.isalpha, cell)) and not is_number(cell)]
    return bool(_ANY_STATISTIC.fullmatch(cells[0])) and not words


def _may_be_in_a_footer(row: Row, layout: Layout, occurs_above: Callable[[str], bool]) -> bool:
    if not (cells := filled_cells(row)):
        return True
    is_caption = bool(_CAPTION.match(cells[0]))
    if _is_statistic(cells) or (is_caption and len(cells) > 1):
        return not occurs_above(cells[0])
    is_first = bool(filled_cells(row[: layout.kept[0] + 1]))
    return len(cells) == 1 and (is_first or is_caption) and not is_value(cells[0])


def _opens_a_footer(rows: Sequence[Row], index: int, layout: Layout) -> bool:
    """Whether a row that may be in a footer is surely no data, and so neither are those below."""
    row, above = rows[index], rows[:index]
    if not (cells := filled_cells(row)):
        return False
    if _is_statistic(cells):
        if _SUMMARY_OR_LEVEL.fullmatch(cells[0]):
            # In a long table a level would have come up before. A short one is all in view.
            return len(rows) == FOOT_ROWS or _summarises(row, above)
        return bool(_SUMMARY.fullmatch(cells[0]))
    below = [filled_cells(later) for later in rows[index + 1 :] if len(later) == layout.width]
    if any(any(map(is_value, later)) and not _is_statistic(later) for later in below):
        return False  # a name without values, among others like "Q1: age"
    if len(row) < layout.width:
        return bool(row[0].strip())
    return len(cells) == 1 and bool(_REMARK.match(row[layout.kept[0]].strip()))


def _summarises(
    row: Row,
    above: Sequence[Row],
    statistics: Sequence[Callable[..., float]] = (sum, fmean, median),
) -> bool:
    """Whether half of a row's numbers are one of these statistics of their column, as rounded."""

    def agrees(column: int, mark: str) -> bool:
        shown = _numbers([row], column, mark)
        if not (shown and (values := _numbers(above, column, mark))):
            return False
        decimals = len(re.sub(r"\D", "", row[column].partition(mark)[2]))
        leeway = max(0.5 / 10**decimals, _ROUNDING * abs(shown[0]))
        return any(abs(f(values) - shown[0]) <= leeway for f in statistics)

    columns = [k for k, cell in enumerate(row) if parse_amount(cell.strip())]
    return 2 * sum(agrees(k, ".") or agrees(k, ",") for k in columns) >= len(columns)


def _numbers(rows: Sequence[Row], column: int, mark: str) -> list[float]:
    amounts = (parse_amount(row[column].strip()) for row in rows if column < len(row))
    values = (amount.values[mark] for amount in amounts if amount and mark in amount.values)
    return [value for value in values if abs(value) < 1e300]  # fmean refuses to overflow


def check_subtotals(columns: Sequence[Cells], place: Place, note: Note) -> None:
    """Refuse a total among the data. One that has only the name of a total gets a note."""
    first_column = columns[0]
    found = arrow.matches(first_column, rf"{_TOTAL}(?: ?[:：(].*| [a-zé]+)?|.* [Tt]otal")
    if found.any():
        row = int(found.argmax())
        if 1 < row < _LONGEST_GROUP:
            texts = [[cell or "" for cell in column[: row + 1].to_pylist()] for column in columns]
            *above, last = zip(*texts, strict=True)
            # Zeros and ones add up to themselves by chance.
            telling = any(
                is_number(cell.strip()) and re.search(r"[2-9]|1\d", cell) for cell in last
            )
            if telling and _summarises(last, above, [sum]):
                raise InputError(
                    f"{place(row).capitalize()} starts with {quoted(last[0])} and holds the sums "
                    "of the rows above it, so the table has totals among its data. Delete them."
                )
        note(
            f"{place(row).capitalize()} starts with {quoted(first_column[row].as_py())}, and was "
            "read as data. If it is a row of totals, delete it and any others."
        )


def ends_in_totals(columns: Iterable[Column], n_rows: int, place: Place, note: Note) -> bool:
    """Whether the last row, whatever its label, holds the sums of the rows above.

    One column may do so by chance, which only gets a note.
    """
    sums = [
        _ends_in_its_sum(column.values)
        for column in columns
        if isinstance(column, Numbers) and abs(column.values[-1]) > 0
        if np.count_nonzero(column.values[:-1] > 0) > 3
    ]
    if not any(sums) or 2 * sum(sums) < len(sums):
        return False
    is_sure = sum(sums) > 1
    fate = "skipped" if is_sure else "read as data. If it is a row of totals, delete it"
    note(f"{place(n_rows - 1).capitalize()} holds the sums of the rows above it, and was {fate}.")
    return is_sure


def _ends_in_its_sum(values: Array) -> bool:
    # A series that doubles ends near its own sum too.
    with np.errstate(all="ignore"):
        is_sum, doubles = np.isclose(
            [np.nansum(values[:-1]), 2 * values[-2]], values[-1], rtol=_ROUNDING, atol=0
        )
    return bool(is_sum and not doubles)
