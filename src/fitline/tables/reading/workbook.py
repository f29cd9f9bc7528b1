"""Spreadsheets. A sheet is held in memory, as the text that its cells stand for."""

import fnmatch
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fitline.errors import InputError
from fitline.tables.reading import arrow, layout
from fitline.tables.reading.layout import FOOT_ROWS, HEAD_ROWS
from fitline.tables.reading.options import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, ReadOptions
from fitline.tables.reading.parts import Chunk, Dialect, Note, Request, chunk_rows, counting_from
from fitline.text import listing


class Workbook:
    def __init__(self, path: str, options: ReadOptions, note: Note) -> None:
        typed = _read_sheet(path, options.sheet, note)
        # True numbers are written with the mark that the text cells are said to have.
        mark = options.decimal or "."
        has_fractions = any(type(cell) is float and cell % 1 for row in typed for cell in row)
        self.dialect = Dialect(decimal=mark if has_fractions else options.decimal)
        rows = [[_as_text(cell, mark) for cell in row] for row in typed]
        del typed
        filled = [any(map(str.strip, row)) for row in rows]
        top = filled.index(True) if True in filled else 0
        end = len(rows) - filled[::-1].index(True) if True in filled else 0
        found = layout.find_layout(rows[top : top + HEAD_ROWS], counting_from(top + 1), note)
        start = top + found.start
        names = dict(zip(found.kept, found.header, strict=True))
        kept = [k for k in range(found.width) if k in names or any(r[k] for r in rows[start:end])]
        self.header: Sequence[str] = [names.get(k, "") for k in kept]
        foot = max(start, end - FOOT_ROWS)

        def occurs_above(word: str) -> bool:
            return sum(word in row for row in rows[start:end]) > 1

        end -= layout.footer_length(
            rows[foot:end], found, occurs_above, counting_from(foot + 1), note
        )
        self._indices = [index for index in range(start, end) if filled[index]]
        self._columns = [arrow.strings([rows[index][k] for index in self._indices]) for k in kept]
        layout.note_subtotals(self._columns[0], lambda row: self._place(0, row), note)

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
        if zipfile.is_zipfile(path):
            _check_size(path)
        with open(path, "rb") as file, CalamineWorkbook.from_filelike(file) as book:
            return _choose_sheet(book, wanted, note).to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"The file is not a workbook that can be read ({error}). If it is a zip archive, "
            "unpack it; if it has a password, remove that."
        ) from None


def _check_size(path: str) -> None:
    """Refuse what would fill the memory. A sheet loads as a full rectangle, however empty."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"The workbook unpacks to more than the limit of {MAX_WORKBOOK_BYTES >> 30} GB. "
                "Save the sheet as CSV, which has no limit."
            )
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            with archive.open(name) as sheet:
                start = sheet.read(4096)
                declared = re.findall(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"', start)
                # The declared size counts cells that are merely formatted, so look for values.
                if not declared or _area(declared) > MAX_SHEET_CELLS:
                    cells = re.finditer(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', start + sheet.read())
                    if _area(cell.groups() for cell in cells) > MAX_SHEET_CELLS:
                        raise InputError(
                            f"A sheet spans more than the limit of {MAX_SHEET_CELLS:,} cells. "
                            "Clear any stray cell far from the table, or save it as CSV."
                        )


def _area(references: Iterable[Sequence[bytes]]) -> int:
    """Return the size of the rectangle from A1 that holds cells such as (b"AB", b"12")."""
    columns, height = set(), 0
    for letters, row in references:
        columns.add(letters)
        height = max(height, int(row))
    last = max(columns, key=lambda letters: (len(letters), letters), default=b"")
    return height * sum((letter - ord("A") + 1) * 26**k for k, letter in enumerate(last[::-1]))


def _choose_sheet(book: Any, wanted: str | int | None, note: Note) -> Any:
    def load(name: str) -> Any:
        return book.get_sheet_by_name(name, load_merged_cells=False)

    names = book.sheet_names
    if wanted is not None:
        choices = {str(number): name for number, name in enumerate(names, 1)}
        if isinstance(wanted, str):
            choices |= {name.strip().casefold(): name for name in names}
        if (key := str(wanted).strip().casefold()) not in choices:
            raise InputError(f"There is no sheet {wanted!r}. The sheets are {listing(names, 20)}.")
        return load(choices[key])
    visible = [
        about.name
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    # A cover sheet has a few lines of text, where a table has rows and columns.
    first = None
    for sheet in map(load, visible):
        if sheet.height > 1 and sheet.width > 1:
            break
        first = first or (sheet if sheet.height else None)
    else:
        if first is None:
            raise InputError("The workbook is empty.")
        sheet = first
    if len(visible) > 1:
        note(f"Of the sheets {listing(visible)}, {sheet.name!r} was read. --sheet picks another.")
    return sheet
