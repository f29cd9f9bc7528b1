"""Where a table lies on a page that also has titles and footnotes. Only the rows' shapes count."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import TypeAlias

from fitline.errors import InputError
from fitline.language import Message, remark
from fitline.reading.cells.amounts import parse_amount
from fitline.reading.cells.dates import parse_date
from fitline.reading.cells.words import missing_values
from fitline.reading.columns import Note, Place, quoted
from fitline.reading.formats.part import Selection
from fitline.reading.names import check_width, numbered
from fitline.reading.options import ReadOptions, option

Row: TypeAlias = Sequence[str]

HEAD_ROWS = 200  # rows that are looked at to find the header
FOOT_ROWS = 30  # and to find the end of the data
_TITLE_ROWS = 30  # the most that may lie between a line of details and the header
_SAMPLE, _COLUMNS = 30, 100  # rows and columns that are looked at for values
_SHAPE = str.maketrans("23456789", "11111111")
_YEAR = re.compile(r"(1[6-9]|20)\d\d")


@dataclass(frozen=True)
class PageLayout:
    """A table's header, and where its data starts among the rows it was found in."""

    header: tuple[str, ...]
    start: int
    width: int  # cells in each row
    kept: tuple[int, ...]  # the header's columns: all but those with neither name nor content
    of_values: tuple[int, ...]  # the columns that mostly hold numbers or dates


def filled_cells(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def is_value(cell: str) -> bool:
    return _is_value(cell.strip().translate(_SHAPE))


@lru_cache(maxsize=4096)
def _is_value(shape: str) -> bool:
    return any(map(str.isdigit, shape)) and bool(
        # "1. Estimated" is no amount in that unit.
        (parse_amount(shape) and ". " not in shape) or parse_date(shape)
    )


def _is_bare(cell: str) -> bool:
    amount = parse_amount(cell.strip().translate(_SHAPE))
    return amount is not None and not amount.unit


def decimal_marks(rows: Sequence[Row]) -> frozenset[str]:
    """Return the decimal marks of those cells that can be read with only one."""
    shapes = {cell.strip().translate(_SHAPE) for row in rows[:50] for cell in row[:_COLUMNS]}
    amounts = (parse_amount(shape) for shape in shapes if "." in shape or "," in shape)
    return frozenset(amount.marks[0] for amount in amounts if amount and len(amount.marks) == 1)


class _Head:
    """The first rows of a page. The last of them show what a row of data looks like."""

    def __init__(self, rows: Sequence[Row], options: ReadOptions) -> None:
        self.rows = rows
        self.counts = {k: count for k, row in enumerate(rows) if (count := len(filled_cells(row)))}
        if not self.counts:
            raise InputError("The file is empty.")
        self.gaps = missing_values(
            frozenset(text for _, text in options.na), frozenset()
        ).among_values
        below = list(self.counts)[1:] or list(self.counts)
        lower = [index for index in below[-_SAMPLE:] if any(map(is_value, rows[index][:_COLUMNS]))]
        has_values = 3 * len(lower) >= len(below[-_SAMPLE:])
        lower = lower if has_values else below
        counts = Counter(self.counts[index] for index in lower[len(lower) // 3 :])
        self.usual = max(counts, key=lambda count: (counts[count], count))
        self.width = Counter(len(rows[index]) for index in lower[::-1]).most_common(1)[0][0]
        self.values: dict[int, list[str]] = {}  # some cells of each column of values
        for k in range(min(self.width, _COLUMNS) * has_values):
            cells = [cell for index in lower for cell in self._present(rows[index][k : k + 1])]
            if 2 * len(values := list(filter(is_value, cells))) > len(cells):
                self.values[k] = values

    def _present(self, row: Row) -> list[str]:
        return [text for cell in row if (text := cell.strip()) not in self.gaps]

    def names_in(self, row: Row) -> list[bool]:
        """Tell, for each cell over a column of values, whether it is unlike them, and so a name."""
        cells = {k: cell for k in self.values for cell in self._present(row[k : k + 1])}
        if len(cells) > 1 and list(cells.values()) == [str(k) for k in range(len(cells))]:
            return [True]  # as pandas numbers its columns
        years = all(map(_YEAR.fullmatch, cells.values()))
        return [
            not is_value(cell)
            or (_is_bare(self.values[k][-1]) and not _is_bare(cell))  # a month over amounts
            or (years and not all(map(_YEAR.fullmatch, self.values[k])))
            for k, cell in cells.items()
        ]

    def could_be_a_header(self, row: Row) -> bool:
        names = self.names_in(row)
        return all(names) and (
            bool(names) if self.values else not any(map(is_value, row[:_COLUMNS]))
        )

    def is_title(self, index: int) -> bool:
        """Whether a row is a title, a line of details or a row of group names."""
        row, later = self.rows[index], [k for k in self.counts if k > index][:_TITLE_ROWS]
        if not later:
            return False
        count = self.counts[index] + (not row[0].strip() and bool(self.rows[later[0]][0].strip()))
        headers = (k for k in later if self.could_be_a_header(self.rows[k]))
        if row[0].startswith("# ") or (row[0] == "#" and len(row) != self.width):  # a comment
            return any(self.counts[k] >= self.usual for k in headers)
        if count >= self.usual:  # as wide as the table, but the true header may be set apart below
            k = next((k for k, _ in pairwise(later[:6]) if k - 1 not in self.counts), None)
            if k is None or self.counts[k] < self.counts[index]:
                return False
            is_data_above = any(_is_bare(self.rows[j][-1]) for j in later if j < k)
            is_plain_text = not self.values and self.could_be_a_header(row)
            return self.could_be_a_header(self.rows[k]) and not (is_data_above or is_plain_text)
        if any(self.counts[k] > count for k in headers):
            return True
        is_short = len(row) == 1 < self.width
        return count == 1 and (is_short or (self.usual > 2 and any(self.names_in(row))))

    def has_subheadings(self, index: int) -> bool:
        """Whether a name in this row spans columns of values that the next row names."""
        upper, lower = [*self.rows[index : index + 2], ()][:2]
        spanned = [k for k in self.values if k and not filled_cells(upper[k : k + 1])]
        is_named = any(self._present(lower[k : k + 1]) for k in spanned)
        return is_named and self.could_be_a_header(lower)


def find_layout(rows: Sequence[Row], options: ReadOptions, place: Place, note: Note) -> PageLayout:
    """Find the header among the first rows. If its line was given, they start with that line."""
    if options.header and not (rows and filled_cells(rows[0])):
        raise InputError(f"{place(0).capitalize()} is empty, so {option('header')} cannot name it.")
    head = _Head(rows, options)
    check_width(max(map(len, rows)))
    if options.header is None:
        at = next(index for index in head.counts if not head.is_title(index))
        at += (has_two_rows := head.has_subheadings(at))
        is_alone = len(head.counts) == 1 and not all(map(is_value, filled_cells(rows[at])))
        has_header = is_alone or not head.values or any(head.names_in(rows[at]))
    else:
        at = next(
            index for index in head.counts if options.header or len(rows[index]) == head.width
        )
        has_two_rows, has_header = False, bool(options.header)
    if at > (first := min(head.counts)):
        title = quoted(" ".join(filled_cells(rows[first])))
        fact = Message(
            "The table starts at {place}. What is above it was skipped: {title}.",
            place=place(at),
            title=title,
        )
        note(remark(fact, Message("{option} names another line.", option=option("header"))))
    header, start = list(rows[at]), at + has_header
    body = [rows[index] for index in head.counts if index >= start]
    if has_header and options.header is None:  # numpy.savetxt writes the header as a comment
        header = header[1:] if header[0] == "#" and len(header) > head.width else header
    if not has_header:
        header = [numbered(k) for k in range(len(header))]
        header[-1] *= _has_content(body, len(header) - 1)  # a separator may end each row
        if options.header is None:
            fact = Message(
                "The file has no header, as {place} holds values. Its columns are called {first}, "
                "{second} and so on.",
                place=place(at),
                first=numbered(0),
                second=numbered(1),
            )
            advice = Message(
                "If that line is one, give its number as {option}.", option=option("header")
            )
            note(remark(fact, advice))
    elif has_two_rows or (head.counts.get(at - 1, 0) > 2 and head.could_be_a_header(rows[at - 1])):
        # A name that is merged over both rows of a header stands in the upper one.
        upper = [*rows[at - 1], *[""] * len(header)]
        header = [name if name.strip() else upper[k] for k, name in enumerate(header)]
    # A separator may end the header and not the rows, or the rows and not the header.
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(header)
    if filled_cells(header[width:]) or any(filled_cells(row[len(header) :]) for row in body):
        width = len(header)
    header = [*header, *[""] * width][:width]
    kept = tuple(k for k, name in enumerate(header) if name.strip() or _has_content(body, k))
    return PageLayout(tuple(header[k] for k in kept), start, width, kept, tuple(head.values))


def _has_content(rows: Sequence[Row], column: int) -> bool:
    return any(filled_cells(row[column : column + 1]) for row in rows)


def footer_length(
    rows: Sequence[Row],
    layout: PageLayout,
    options: ReadOptions,
    selection: Selection,
    place: Place,
    note: Note,
) -> int:
    """Return how many of these last rows are footnotes, or blank among them."""
    if options.footer is not None:
        return min(options.footer, len(rows))
    if len(layout.header) == 1:
        return 0  # a lone column's footnote looks like its data
    start = len(rows)
    while start and _is_footnote(rows, start - 1, layout, selection):
        start -= 1
    for index in range(start, len(rows)):
        if cells := filled_cells(rows[index]):
            fact = Message(
                "{place!c} was skipped as a footnote: {text}.",
                place=place(index),
                text=quoted(cells[0]),
            )
            note(remark(fact, Message("{option} skips none.", option=option("footer", 0))))
            break
    return len(rows) - start


def _is_footnote(rows: Sequence[Row], index: int, layout: PageLayout, selection: Selection) -> bool:
    """Whether a row has a lone word, or cannot be data and is unlike the data in other ways too."""
    row, cells = rows[index], filled_cells(rows[index])
    if not cells or is_value(cells[0]):
        return not cells
    below_the_data = takewhile(
        lambda above: (
            len(above) != layout.width or _is_prose(above) or not any(map(is_value, above))
        ),
        rows[:index][::-1],
    )
    # Where the rows of data are spaced out too, a blank one sets nothing apart.
    is_spaced = sum(not filled_cells(above) for above in rows[:index]) > max(1, 0.4 * index)
    is_apart = not is_spaced and not all(map(filled_cells, below_the_data))
    is_whole, has_values = len(row) == layout.width, any(map(is_value, cells))
    is_prose = _is_prose(row) and not _is_prose(rows[0])
    if is_whole and not _has_stray_word(row, layout, selection):
        is_remark = len(cells) == 1 or (is_prose and 2 * sum(map(is_value, cells)) < len(cells))
        is_remark &= bool(layout.of_values and row[layout.kept[0]].strip())
        return is_remark and is_apart and not selection.every_row
    if len(cells) == 1 or is_prose:
        return True
    if is_whole and has_values and selection.every_row:
        return False
    is_sparse = not is_whole or len(cells) < len(layout.kept)
    return is_apart + is_sparse + (bool(layout.of_values) and not has_values) > 1


def _has_stray_word(row: Row, layout: PageLayout, selection: Selection) -> bool:
    cells = (row[k].strip() for k in layout.of_values)
    return any(cell and cell not in selection.gaps and not is_value(cell) for cell in cells)


def _is_prose(row: Row) -> bool:
    """Whether a space follows each separator, as one follows each comma of a sentence."""
    later = [cell for cell in row[1:] if cell]
    return bool(later) and all(cell.startswith(" ") for cell in later)
