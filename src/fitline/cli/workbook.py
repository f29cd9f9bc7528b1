"""Writes a table as one sheet of an xlsx workbook. Text stays text, and is never a formula."""

import datetime
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from tempfile import TemporaryDirectory
from typing import Any

import xlsxwriter

from fitline.errors import InputError
from fitline.spreadsheet import write_text

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT, MOST_DIGITS = 1_048_576, 16_384, 32_767, 15
# Cells copied from a text file become numbers if that changes nothing: 0150 is a code.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


@contextmanager
def workbook_writer(file: Any) -> Iterator[Callable[[Any], None]]:
    """Yield a function that writes Arrow record batches."""
    with TemporaryDirectory() as folder:
        options = {"constant_memory": True, "tmpdir": folder, "remove_timezone": True}
        with xlsxwriter.Workbook(file, options) as book:
            yield _Sheet(book)


class _Sheet:
    def __init__(self, book: Any) -> None:
        self._sheet, self._row = book.add_worksheet(), 0
        self._bold = book.add_format({"bold": True})
        self._date = book.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

    def __call__(self, batch: Any) -> None:
        if max(self._row, 1) + batch.num_rows > MOST_ROWS or batch.num_columns > MOST_COLUMNS:
            raise InputError(
                f"A sheet holds {MOST_ROWS - 1:,} rows of {MOST_COLUMNS:,} columns, and this table "
                "has more. Write a .csv or .parquet file."
            )
        if not self._row:
            for column, name in enumerate(batch.schema.names):
                self._text(column, name, self._bold)
                self._sheet.set_column(column, column, min(40, max(12, len(name) + 2)))
            self._sheet.freeze_panes(1, 0)
            self._row = 1
        for cells in zip(*(values.to_pylist() for values in batch.columns), strict=True):
            for column, value in enumerate(cells):
                if value is not None and value != "" and value == value:
                    self._cell(column, value)
            self._row += 1

    def _cell(self, column: int, value: Any) -> None:
        sheet, row = self._sheet, self._row
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif isinstance(value, float) and math.isfinite(value):
            sheet.write_number(row, column, value)
        elif isinstance(value, (int, str, Decimal)) and _is_exact_number(str(value)):
            sheet.write_number(row, column, float(value))
        elif isinstance(value, datetime.date) and value.year >= 1900:
            has_time = isinstance(value, datetime.datetime)
            sheet.write_datetime(row, column, value, self._moment if has_time else self._date)
        else:
            self._text(column, str(value))

    def _text(self, column: int, text: str, style: Any = None) -> None:
        if len(text) > LONGEST_TEXT:
            raise InputError(
                f"Row {self._row + 1:,}, column {column + 1}: a sheet's cell holds {LONGEST_TEXT:,} "
                f"characters, and this has {len(text):,}. Write a .csv or .parquet file."
            )
        write_text(self._sheet, self._row, column, text, style)


def _is_exact_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text)) and sum(map(str.isdigit, text)) <= MOST_DIGITS
