"""Spreadsheets. A sheet is held in memory, as the text that its cells stand for."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial
from typing import Any
from xml.parsers.expat import ExpatError

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fitline.errors import InputError
from fitline.reading import arrow, footer, layout
from fitline.reading.footer import FOOT_ROWS
from fitline.reading.layout import HEAD_ROWS
from fitline.reading.numbers import likely_decimal
from fitline.reading.options import ReadOptions
from fitline.reading.parts import Chunk, Dialect, Note, Request, chunk_rows, counting_from
from fitline.reading.workbook_size import check_size
from fitline.text import listing


class Workbook:
    def __init__(self, path: str, options: ReadOptions, note: Note) -> None:
        typed = _read_sheet(path, options.sheet, note)
        # True numbers are written with the mark that the text cells are said to have.
        mark = options.decimal or "."
        has_fractions = any(type(cell) is float and cell % 1 for row in typed for cell in row)
        rows = [[_as_text(cell, mark) for cell in row] for row in typed]
        del typed
        filled = [any(map(str.strip, row)) for row in rows]
        top = filled.index(True) if True in filled else 0
        end = len(rows) - filled[::-1].index(True) if True in filled else 0
        found = layout.find_layout(rows[top : top + HEAD_ROWS], counting_from(top + 1), note)
        start = top + found.start
        self.dialect = Dialect(
            decimal=mark if has_fractions else options.decimal,
            likely_decimal=likely_decimal(rows[start : start + HEAD_ROWS]),
        )
        names = dict(zip(found.kept, found.header, strict=True))
        kept = [k for k in range(found.width) if k in names or any(r[k] for r in rows[start:end])]
        self.header: Sequence[str] = [names.get(k, "") for k in kept]
        foot = max(start, end - FOOT_ROWS)

        def occurs_above(word: str) -> bool:
            return sum(word in row for row in rows[start:end]) > 1

        end -= footer.footer_length(
            rows[foot:end], found, occurs_above, counting_from(foot + 1), note
        )
        self._indices = [index for index in range(start, end) if filled[index]]
        self._columns = [arrow.strings([rows[index][k] for index in self._indices]) for k in kept]
        footer.check_subtotals(self._columns, lambda row: self._place(0, row), note)

    def _place(self, start: int, row: int) -> str:
        return f"row {self._indices[start + row] + 1}"

    def chunks(self, request: Request) -> Iterator[Chunk]:
        n_rows, step = len(self._indices), chunk_rows(len(self.header))
        for start in range(0, n_rows, step):
            cells = [column[start : start + step] for column in self._columns]
            size = len(cells[0])
            place = partial(self._place, start)
            yield Chunk(dict(enumerate(cells)), size, place, cells, (start + size) / n_rows)


def _as_text(cell: Any, mark: str) -> str:
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark)  # repr keeps every digit
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def _read_sheet(path: str, wanted: str | int | None, note: Note) -> list[list[Any]]:
    try:
        check_size(path)
        with open(path, "rb") as file, CalamineWorkbook.from_filelike(file) as book:
            if wanted is None:
                sheet, merged = _first_table(book, note)
            else:
                sheet, merged = _load(book, _named_sheet(book, wanted))
            rows = sheet.to_python(skip_empty_area=False)
    except (CalamineError, ExpatError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"The file is not a workbook that can be read ({error}). If it is a zip archive, "
            "unpack it; if it has a password, remove that."
        ) from None
    _fill_merged(rows, merged, note)
    return rows


def _fill_merged(rows: list[list[Any]], merged: Sequence[Any], note: Note) -> None:
    """Give a cell that is merged across rows to each of them. A row that is blank stays so."""
    covered = [
        (row, top, left)
        for (top, left), (bottom, _) in merged
        for row in range(top + 1, min(bottom + 1, len(rows)))
        if left < len(rows[top]) and rows[top][left] != "" and any(c != "" for c in rows[row])
    ]
    for row, top, left in covered:
        rows[row][left] = rows[top][left]
    if covered:
        note(
            f"Cells that are merged across rows, as from row {covered[0][1] + 1}, "
            "count for each of those rows."
        )


def _load(book: Any, name: str) -> tuple[Any, Sequence[Any]]:
    """Return a sheet, and the corners of its merged cells."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # ods
        return book.get_sheet_by_name(name, load_merged_cells=False), ()
    return sheet, sheet.merged_cell_ranges


def _named_sheet(book: Any, wanted: str | int) -> str:
    names = book.sheet_names
    choices = {str(number): name for number, name in enumerate(names, 1)}
    if isinstance(wanted, str):
        choices |= {name.strip().casefold(): name for name in names}
    if (key := str(wanted).strip().casefold()) not in choices:
        raise InputError(f"There is no sheet {wanted!r}. The sheets are {listing(names, 20)}.")
    return choices[key]


def _first_table(book: Any, note: Note) -> tuple[Any, Sequence[Any]]:
    visible = [
        about.name
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    chosen = None
    for name in visible:
        sheet, merged = _load(book, name)
        # A cover sheet has a few lines of text, where a table has rows and columns.
        is_table = sheet.height > 1 and sheet.width > 1
        if is_table or (sheet.height and chosen is None):
            chosen = sheet, merged
        if is_table:
            break
    if chosen is None:
        raise InputError("The workbook is empty.")
    if len(visible) > 1:
        name = chosen[0].name
        note(f"Of the sheets {listing(visible)}, {name!r} was read. --sheet picks another.")
    return chosen
