"""What is read from a workbook's XML before a sheet loads as a full rectangle, however empty."""

import fnmatch
import os
import re
import zipfile
from collections.abc import Iterable, Sequence
from typing import IO, TypeAlias
from xml.parsers import expat

from fitline.errors import InputError
from fitline.reading.options import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES

# The first and the last cell of each merged range, as (row, column), by the name of the sheet.
Merged: TypeAlias = dict[str, list[tuple[tuple[int, int], tuple[int, int]]]]


def inspect(path: str) -> Merged:
    """Refuse a workbook that would fill the memory. Return the merged cells of an ods file."""
    if not zipfile.is_zipfile(path):
        # An xls sheet has at most 65,536 rows of 256 cells, which is within the limit on cells.
        _check_bytes(os.path.getsize(path))
        return {}
    with zipfile.ZipFile(path) as archive:
        _check_bytes(sum(member.file_size for member in archive.infolist()))
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            with archive.open(name) as sheet:
                _check_xlsx(sheet)
        if "content.xml" not in archive.namelist():
            return {}
        with archive.open("content.xml") as sheets:
            return _inspect_ods(sheets)


def _check_bytes(n_bytes: int) -> None:
    if n_bytes > MAX_WORKBOOK_BYTES:
        raise InputError(
            f"The workbook holds more than the limit of {MAX_WORKBOOK_BYTES >> 30} GB. "
            "Save the sheet as CSV, which has no limit."
        )


def _check_cells(n_cells: int) -> None:
    if n_cells > MAX_SHEET_CELLS:
        raise InputError(
            f"A sheet spans more than the limit of {MAX_SHEET_CELLS:,} cells. "
            "Clear any stray cell far from the table, or save it as CSV."
        )


def _check_xlsx(sheet: IO[bytes]) -> None:
    start = sheet.read(4096)
    declared = re.findall(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"', start)
    # The declared size counts cells that are merely formatted, so look for values.
    if not declared or _area(declared) > MAX_SHEET_CELLS:
        cells = re.finditer(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', start + sheet.read())
        _check_cells(_area(cell.groups() for cell in cells))


def _area(references: Iterable[Sequence[bytes]]) -> int:
    """Return the size of the rectangle from A1 that holds cells such as (b"AB", b"12")."""
    columns, height = set(), 0
    for letters, row in references:
        columns.add(letters)
        height = max(height, int(row))
    last = max(columns, key=lambda letters: (len(letters), letters), default=b"")
    return height * sum((letter - ord("A") + 1) * 26**k for k, letter in enumerate(last[::-1]))


def _inspect_ods(sheets: IO[bytes]) -> Merged:
    """An ods file states no size, and writes a run of equal rows or cells once, with a count."""
    row = column = width = 0
    merged: Merged = {}
    name = ""

    def enter(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, width, name
        if tag in ("table:table-cell", "table:covered-table-cell"):
            if (height := int(attributes.get("table:number-rows-spanned", 1))) > 1:
                merged.setdefault(name, []).append(((row - 1, column), (row + height - 2, column)))
            column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                width = max(width, column)
                _check_cells(row * width)
        elif tag == "table:table-row":
            row, column = row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag == "table:table":
            row, width, name = 0, 0, attributes.get("table:name", "")

    parser = expat.ParserCreate()
    parser.StartElementHandler = enter
    parser.ParseFile(sheets)
    return merged
