"""Writes a table batch by batch, as Parquet, or as CSV or xlsx that is safe in a spreadsheet."""

import codecs
import gzip
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.errors import InputError
from fitline.output import atomic
from fitline.reading import arrow
from fitline.reading.arrow import Cells
from fitline.text import printable

_OTHER_FORMATS = (".xls", ".ods", ".json", ".zip", ".bz2", ".xz", ".zst", ".parquet.gz")
# A spreadsheet runs a cell that starts with one of these, even within quotes.
_FORMULA = r"(?s)[\t\r].*| *[-+=@].*"
_FORMULA_STARTS = np.frombuffer(b"\t\r -+=@", np.uint8)
# It takes these for numbers, or for a dash.
_HARMLESS = r" *(-+|[-+][$€£¥]?[\d.,][\d.,' \x{a0}\x{202f}]*([eE][-+]?\d+)? ?[%$€£¥]?) *"


@contextmanager
def table_writer(path: str | None) -> Iterator[Callable[[Any], None]]:
    """Yield a function that writes Arrow record batches, in the format that the name asks for."""
    name = (path or "").lower()
    if name.endswith(_OTHER_FORMATS):
        raise InputError(
            f"Cannot write {path!r}: a table goes to a .csv, .tsv, .csv.gz, .xlsx or .parquet file."
        )
    with ExitStack() as stack:
        file: Any = sys.stdout.buffer if path is None else stack.enter_context(atomic(path))
        if name.endswith(".parquet"):
            yield _ParquetWriter(file, stack)
            return
        if name.endswith(".xlsx"):
            from fitline.cli.workbook import workbook_writer

            yield stack.enter_context(workbook_writer(file))
            return
        if name.endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 1, file, mtime=0))
        delimiter = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
        yield _CsvWriter(file, delimiter, for_excel=name.endswith(".csv"))


def write_frame(frame: Any, path: str | None) -> None:
    """Write a pandas data frame, without its index."""
    columns = []
    for _, values in frame.items():
        try:
            columns.append(pa.array(values, from_pandas=True))
        except (pa.ArrowException, OverflowError):  # levels that mix numbers and text
            columns.append(pa.array([None if value is None else str(value) for value in values]))
    with table_writer(path) as write:
        write(
            pa.RecordBatch.from_arrays(list(map(arrow.whole, columns)), names=list(map(str, frame)))
        )


class _ParquetWriter:
    def __init__(self, file: Any, stack: ExitStack) -> None:
        self._file, self._stack = file, stack
        self._writer: Any = None

    def __call__(self, batch: Any) -> None:
        from pyarrow import parquet

        if self._writer is None:
            self._writer = self._stack.enter_context(
                parquet.ParquetWriter(self._file, batch.schema)
            )
        try:
            self._writer.write_batch(batch.cast(self._writer.schema))
        except pa.ArrowException as error:
            raise InputError(
                f"The inputs' columns differ in type ({error}). Write the predictions as CSV."
            ) from None


class _CsvWriter:
    """Arrow's own writer would put every text cell in quotes, and so every copied number."""

    def __init__(self, file: Any, delimiter: str, for_excel: bool) -> None:
        self._file, self._delimiter, self._for_excel = file, delimiter, for_excel
        self._started = False

    def __call__(self, batch: Any) -> None:
        text = self._lines(batch.columns)
        if not self._started:
            self._started = True
            text = self._lines([arrow.strings([name]) for name in batch.schema.names]) + text
            if self._for_excel and not text.isascii():
                text = codecs.BOM_UTF8 + text  # without it, Excel assumes a local code page
        if self._file.isatty():
            text = "\n".join(map(printable, text.decode().split("\n"))).encode()
        unwritten = memoryview(text)
        while unwritten:  # an unbuffered standard output may take only a part
            unwritten = unwritten[self._file.write(unwritten) :]

    def _lines(self, columns: Sequence[Cells]) -> bytes:
        cells = [self._quoted(_as_text(column)) for column in columns]
        return _contents(_joined(_joined(*cells, between=self._delimiter), "", between="\n"))[0]

    def _quoted(self, text: Cells) -> Cells:
        special = f'"\r\n{self._delimiter}'
        data, _ = _contents(text)
        if not any(character in data for character in special.encode()):
            return text
        quoted = _joined('"', pc.replace_substring(text, '"', '""'), '"')
        return pc.if_else(pc.match_substring_regex(text, f"[{re.escape(special)}]"), quoted, text)


def _as_text(cells: Cells) -> Cells:
    try:
        text = cells.cast(pa.string())
    except pa.ArrowException:  # lists, records and bytes
        text = arrow.strings(["" if cell is None else str(cell) for cell in cells.to_pylist()])
    return text if pa.types.is_floating(cells.type) else _defused(text)


def _defused(text: Cells) -> Cells:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    data, offsets = _contents(text)
    starts = offsets[:-1][np.diff(offsets) > 0]
    if not np.isin(np.frombuffer(data, np.uint8)[starts], _FORMULA_STARTS).any():
        return text
    try:
        text[:100].cast(pa.float64())  # failing is slow, so fail early
        text.cast(pa.float64())
    except pa.ArrowInvalid:
        risky = arrow.matches(text, _FORMULA) & ~arrow.matches(text, _HARMLESS)
        return pc.if_else(arrow.from_numpy(risky), _joined("'", text), text)
    return text


def _joined(*parts: Any, between: str = "") -> Cells:
    given = [arrow.strings([x])[0] if isinstance(x, str) else x for x in (*parts, between)]
    return pc.binary_join_element_wise(*given, null_handling="replace")


def _contents(text: Cells) -> tuple[bytes, np.ndarray]:
    """Return the bytes of all the cells, and the offsets of their edges."""
    _, edges, data = text.buffers()
    if not len(text) or data is None:
        return b"", np.zeros(1, np.int32)
    offsets = np.frombuffer(edges, np.int32, text.offset + len(text) + 1)[text.offset :]
    return data[offsets[0] : offsets[-1]].to_pybytes(), offsets - offsets[0]
