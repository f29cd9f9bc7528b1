"""Spreadsheets. A sheet is held in memory, as the text that its cells stand for."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any
from xml.parsers.expat import ExpatError

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fitline.errors import InputError
from fitline.language import Message, remark
from fitline.reading import arrow
from fitline.reading.cells.ambiguity import Dialect
from fitline.reading.columns import Note, among
from fitline.reading.formats import header_footer
from fitline.reading.formats.part import CellBlock, Selection, counting_from
from fitline.reading.formats.workbook_xml import Merged, inspect
from fitline.reading.options import ReadOptions
from fitline.text import listing

_THREE_DECIMALS = re.compile(r"-?\d{1,3}[.,]\d{3}")


class Workbook:
    def __init__(self, path: str, options: ReadOptions, note: Note) -> None:
        self._typed, self._options, self._note = (
            _read_sheet(path, options.sheet, note),
            options,
            note,
        )
        # True numbers are written with the mark that the text cells are said to have.
        self._rows = rows = [
            [_as_text(c, options.decimal or ".") for c in row] for row in self._typed
        ]
        filled = [index for index, row in enumerate(rows) if any(map(str.strip, row))]
        top = options.header - 1 if options.header else min(filled, default=0)
        head = rows[top : top + header_footer.HEAD_ROWS]
        self._layout = header_footer.find_layout(head, options, counting_from(top + 1), note)
        self._filled = [index for index in filled if index >= top + self._layout.start]
        names = dict(zip(self._layout.kept, self._layout.header, strict=True))
        self._kept = [
            k
            for k in range(self._layout.width)
            if k in names or any(rows[i][k] for i in self._filled)
        ]
        self.header: Sequence[str] = [names.get(k, "") for k in self._kept]
        self.dialect = Dialect(marks=header_footer.decimal_marks(head[self._layout.start :]))

    def blocks(self, selection: Selection) -> Iterator[CellBlock]:
        if not self._filled:
            return
        top, end = self._filled[0], self._filled[-1] + 1
        top = max(top, end - max(header_footer.FOOT_ROWS, self._options.footer or 0))
        foot, place = self._rows[top:end], counting_from(top + 1)
        end -= header_footer.footer_length(
            foot, self._layout, self._options, selection, place, self._note
        )
        rows = [index for index in self._filled if index < end]
        cells = [arrow.strings([self._rows[index][k] for index in rows]) for k in self._kept]
        columns = dict(enumerate(cells))
        for position, kind in selection.kinds.items():
            if kind != "labels":
                columns[position] = arrow.strings(
                    [self._clear(i, self._kept[position]) for i in rows]
                )
        yield CellBlock(columns, len(rows), among(counting_from(1), np.array(rows)), cells)

    def _clear(self, row: int, column: int) -> str:
        """Return a cell's text. A true 1.234 becomes 1.2340, so that it cannot be taken for 1234."""
        text = self._rows[row][column]
        is_open = isinstance(self._typed[row][column], float) and _THREE_DECIMALS.fullmatch(text)
        return text + "0" if is_open else text


def _as_text(cell: Any, mark: str) -> str:
    if isinstance(cell, timedelta) and timedelta(0) <= cell < timedelta(hours=1000):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark)  # repr keeps every digit
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def _read_sheet(path: str, wanted: str | int | None, note: Note) -> list[list[Any]]:
    try:
        in_ods = inspect(path)
        with open(path, "rb") as file, CalamineWorkbook.from_filelike(file) as book:
            if wanted is None:
                sheet, merged = _first_table(book, in_ods, note)
            else:
                sheet, merged = _load(book, _named_sheet(book, wanted), in_ods)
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
            Message(
                "Cells that are merged across rows, as from row {n}, count for each of those rows.",
                n=covered[0][1] + 1,
            )
        )


def _load(book: Any, name: str, in_ods: Merged) -> tuple[Any, Sequence[Any]]:
    """Return a sheet, and the corners of its merged cells."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # ods
        return book.get_sheet_by_name(name, load_merged_cells=False), in_ods.get(name, ())
    return sheet, sheet.merged_cell_ranges


def _named_sheet(book: Any, wanted: str | int) -> str:
    names = book.sheet_names
    choices = {str(number): name for number, name in enumerate(names, 1)}
    if isinstance(wanted, str):
        choices |= {name.strip().casefold(): name for name in names}
    if (key := str(wanted).strip().casefold()) not in choices:
        raise InputError(f"There is no sheet {wanted!r}. The sheets are {listing(names, 20)}.")
    return choices[key]


def _first_table(book: Any, in_ods: Merged, note: Note) -> tuple[Any, Sequence[Any]]:
    visible = [
        about.name
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    chosen = None
    for name in visible:
        sheet, merged = _load(book, name, in_ods)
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
        fact = Message(
            "Of the sheets {sheets}, {name!r} was read.", sheets=listing(visible), name=name
        )
        note(remark(fact, Message("--sheet picks another.")))
    return chosen
