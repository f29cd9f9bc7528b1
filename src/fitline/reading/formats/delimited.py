"""Text files: CSV, TSV, and columns that are aligned with spaces."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fitline.errors import InputError
from fitline.language import Message
from fitline.linalg.arrays import Array
from fitline.linalg.compiling import compiled
from fitline.reading import arrow
from fitline.reading.arrow import Cells
from fitline.reading.cells.ambiguity import Dialect
from fitline.reading.columns import Note, Numbers, Place, among, numbers_by_row, quoted
from fitline.reading.formats import header_footer
from fitline.reading.formats.bare_numbers import parse_rows
from fitline.reading.formats.part import CellBlock, Selection, counting_from
from fitline.reading.formats.pieces import TextPiece, count_lines, decoded, first_lines, pieces
from fitline.reading.formats.splitting import find_splitting
from fitline.reading.options import ReadOptions, option
from fitline.sources.threads import ordered_map, thread_count

PIECE_BYTES = 4 * 2**20
_WIDE_PIECE_BYTES = 24 * 2**20  # the most, for a file whose pieces would otherwise have few rows
COMPILED_FROM_BYTES = 200 * 2**20  # below this, starting Numba costs more than it saves
_FOOT_BYTES = 2**16
_MOST_THREADS = 8  # each holds two pieces, so memory would otherwise grow with the cores


class DelimitedFile:
    def __init__(
        self, path: str, options: ReadOptions, note: Note, n_jobs: int | None = None
    ) -> None:
        self._path, self._options, self._note, self._n_jobs = path, options, note, n_jobs
        self._encoding = options.encoding or "utf-8"
        n_above = (options.header or 1) - 1
        lines, is_whole = first_lines(path, self._encoding, n_above, 2 * header_footer.HEAD_ROWS)
        self._splitting = splitting = find_splitting(b"".join(lines[n_above:]), options)
        n_above = n_above or int(bool(lines and re.match(rb'"?sep=."?[\r\n]', lines[0])))
        head = b"".join(lines[n_above:])
        found = list(splitting.records(splitting.tidy(head)))
        starts = [n_above + above for above, _ in found] + [len(lines)]
        rows = [cells for _, cells in found][
            : min(header_footer.HEAD_ROWS, max(1, len(found) - (not is_whole)))
        ]
        if _lacks_a_name_for_row_names(rows, head, splitting.delimiter):
            rows[0] = ["", *rows[0]]
            note(
                Message(
                    "The header has a name fewer than the rows have cells, so the first names the rows."
                )
            )
        self._layout = header_footer.find_layout(
            rows, options, lambda row: Message("line {n}", n=starts[row] + 1), note
        )
        self._skip_bytes = sum(map(len, lines[: starts[self._layout.start]]))
        self._has_gaps = False  # looking for missing values takes a tenth of the parser's time
        self._may_compile = os.path.getsize(path) >= COMPILED_FROM_BYTES
        self.header: Sequence[str] = self._layout.header
        self.dialect = Dialect(
            False, splitting.delimiter, header_footer.decimal_marks(rows[self._layout.start :])
        )

    def blocks(self, selection: Selection) -> Iterator[CellBlock]:
        size = min(PIECE_BYTES * (1 + self._layout.width // 1000), _WIDE_PIECE_BYTES)
        stream = pieces(
            self._path, self._encoding, self._splitting, self._skip_bytes, PIECE_BYTES, size
        )
        # The first piece goes alone: it shows which columns are plain numbers, and it is the
        # whole of a small file, which then needs no threads.
        first = next(stream)
        yield self._parse(selection, first, is_first=True)
        if not first.is_last:
            threads = min(thread_count(self._n_jobs), _MOST_THREADS)
            yield from ordered_map(partial(self._parse, selection), stream, threads)

    def _parse(self, selection: Selection, piece: TextPiece, is_first: bool = False) -> CellBlock:
        if not piece.data.isascii():
            decoded(piece.data, self._encoding, piece.first_line)
        data, n_lines = self._splitting.tidy(piece.data), piece.n_lines
        if piece.is_last:
            data = self._without_footer(data, piece.first_line, selection)
            n_lines = count_lines(data) + (not data.endswith((b"\r", b"\n")))
        if not data or data.isspace():
            return CellBlock({}, 0, str, (), piece.share, piece.is_last)
        plain, quick = dict(selection.plain), None
        if not (selection.raw or is_first):
            quick = self._read_numbers(data, n_lines, selection, plain) or self._read_quickly(
                data, selection, plain
            )
        columns = quick or self._read_as_text(data, piece.first_line)
        some = next(iter(columns.values()))
        n_rows = len(some.values if isinstance(some, Numbers) else some)
        place = counting_from(piece.first_line, "line")
        if n_rows != n_lines:
            place = self._place_of_uneven_rows(data, piece.first_line)
        if not quick:
            columns, place = self._without_blanks(columns, place)
            n_rows = len(columns[0])
        cells = list(columns.values()) if selection.raw else ()
        return CellBlock(columns, n_rows, place, cells, piece.share, piece.is_last)

    def _read_numbers(
        self, data: bytes, n_lines: int, selection: Selection, plain: Mapping[int, str | None]
    ) -> dict[int, Any] | None:
        """Parse a piece whose selected columns are all plain numbers, or else return None."""
        layout, delimiter = self._layout, self._splitting.delimiter
        suits = plain.keys() == selection.kinds.keys() and len(layout.kept) == layout.width
        if not (self._may_compile and suits and plain and data.endswith(b"\n")) or b'"' in data:
            return None
        slots, marks = np.full(layout.width, -1), np.full(layout.width, -1)
        slots[list(plain)] = np.arange(len(plain))
        marks[list(plain)] = [
            -1 if mark in (None, delimiter) else ord(mark or "") for mark in plain.values()
        ]
        out = np.empty((len(plain), n_lines))
        if not compiled(parse_rows)(
            np.frombuffer(data, np.uint8), ord(delimiter), slots, marks, out
        ):
            return None
        return dict(zip(plain, numbers_by_row(out), strict=True))

    def _read(self, data: bytes, convert: Any, on_ragged: Any = None) -> Any:
        # Arrow's threads may drop their input as Python exits, which aborts if Python owns it.
        buffer = pa.allocate_buffer(len(data) + 1)
        view = np.frombuffer(buffer, np.uint8)
        view[:-1], view[-1] = np.frombuffer(data, np.uint8), ord("\n")
        has_quotes = self._splitting.quotes and b'"' in data
        return csv.read_csv(
            pa.BufferReader(buffer[:-1] if data.endswith((b"\r", b"\n")) else buffer),
            csv.ReadOptions(
                use_threads=False,
                block_size=len(data) + 2,
                column_names=[str(k) for k in range(self._layout.width)],
            ),
            csv.ParseOptions(
                delimiter=self._splitting.delimiter,
                quote_char=has_quotes and '"',
                newlines_in_values=has_quotes,
                invalid_row_handler=on_ragged,
            ),
            convert,
        )

    def _read_quickly(
        self, data: bytes, selection: Selection, plain: Mapping[int, str | None]
    ) -> dict[int, Any] | None:
        """Convert plain numbers while parsing. Return None if the piece needs a closer look."""
        kept, mark = self._layout.kept, "," if "," in plain.values() else "."
        number_types = {mark: pa.float64(), None: pa.int64()}
        types = {
            str(kept[k]): number_types.get(plain.get(k, ""), pa.string()) for k in selection.kinds
        }
        types |= {str(k): pa.null() for k in set(range(self._layout.width)) - set(kept)}
        convert = csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=selection.gaps if self._has_gaps else [],
            decimal_point=mark,
            check_utf8=False,
        )
        try:
            table = self._read(data, convert)
        except pa.ArrowInvalid:
            was_strict, self._has_gaps = not self._has_gaps, True
            return self._read_quickly(data, selection, plain) if was_strict else None
        columns = dict(zip(selection.kinds, map(arrow.whole, table.columns), strict=False))
        if not (columns and _filled_rows(list(columns.values())).all()):
            return None
        for number_type in number_types.values():  # together, since there may be thousands
            if found := [k for k in columns if types[str(kept[k])] is number_type]:
                values = arrow.to_numpy(pa.concat_arrays([columns[k] for k in found]))
                columns.update(
                    zip(found, numbers_by_row(values.reshape(len(found), -1)), strict=True)
                )
        return columns

    def _read_as_text(self, data: bytes, first_line: int) -> dict[int, Any]:
        def skip_if_blank(row: Any) -> str:
            return "error" if row.text.replace(self._splitting.delimiter, "").strip() else "skip"

        types = dict.fromkeys(map(str, range(self._layout.width)), pa.string())
        try:
            table = self._read(
                data, csv.ConvertOptions(column_types=types, check_utf8=False), skip_if_blank
            )
        except pa.ArrowInvalid as error:
            raise self._ragged_error(data, first_line, error) from None
        return dict(enumerate(map(arrow.whole, table.columns)))

    def _ragged_error(self, data: bytes, first_line: int, error: Exception) -> InputError:
        width, delimiter = self._layout.width, self._splitting.delimiter
        for above, cells in self._splitting.records(data):
            if len(cells) != width and any(map(str.strip, cells)):
                is_long = len(cells) > width
                advice = (
                    "Put quotes around a cell that holds the separator"
                    if is_long
                    else "Complete the row"
                )
                return InputError(
                    f"Line {first_line + above} has {len(cells)} cells, where the header has "
                    f"{width}: {quoted(delimiter.join(cells))}. {advice}, or say where the table "
                    "lies with --delimiter, --header or --footer."
                )
        return InputError(f"The rows from line {first_line} on cannot be read: {error}")

    def _without_blanks(
        self, columns: Mapping[int, Any], place: Place
    ) -> tuple[dict[int, Any], Place]:
        """Leave out the blank rows, and the columns that had neither name nor content."""
        for k in columns.keys() - set(self._layout.kept):
            if (filled := _filled_rows([columns[k]])).any():
                row = int(filled.argmax())
                raise InputError(
                    f"{place(row).capitalize()} has {quoted(columns[k][row].as_py())} in column "
                    f"{k + 1}, which has no name and is empty above. Name the column or clear it."
                )
        kept = [columns[k] for k in self._layout.kept]
        filled = _filled_rows(kept)
        if filled.all() or self._layout.width == 1:  # there, "" is how programs write a gap
            return dict(enumerate(kept)), place
        rows = np.flatnonzero(filled)
        taken = arrow.from_numpy(rows)
        return dict(enumerate(cells.take(taken) for cells in kept)), among(place, rows)

    def _place_of_uneven_rows(self, data: bytes, first_line: int) -> Place:
        """Name rows among blank lines, or rows of several lines, which may be a quote's fault."""
        if self._options.quotes is None and b'"' in data:
            start = self._splitting.swallowing_quote(data, self._layout.width)
            if start is not None:
                raise InputError(
                    f"Line {first_line + count_lines(data[:start])}: a quote would make one cell of "
                    f"the rows up to the next quote. Give {option('quotes', False)} if it is a ditto "
                    f"mark or other text, or {option('quotes', True)} if that cell is meant."
                )

        @cache
        def lines() -> list[int]:
            rows = self._splitting.records(data)
            return [above for above, cells in rows if len(cells) == self._layout.width]

        return lambda row: Message("line {n}", n=first_line + lines()[min(row, len(lines()) - 1)])

    def _without_footer(self, data: bytes, first_line: int, selection: Selection) -> bytes:
        blank = b"\r\n " + self._splitting.delimiter.encode()
        last_line = re.compile(rb"[^\r\n]*(\r\n?|\n)?").match(data, len(data.rstrip(blank)))
        data = data[: last_line.end()] if last_line else data
        if self._options.footer is not None:
            lines = data.splitlines(keepends=True)
            return b"".join(lines[: max(0, len(lines) - self._options.footer)])
        lines = data[-_FOOT_BYTES:].splitlines(keepends=True)
        lines = lines[len(data) > _FOOT_BYTES :][-header_footer.FOOT_ROWS :]
        # A line with an odd number of quotes may be the middle of a cell.
        odd = [
            k + 1 for k, line in enumerate(lines) if self._splitting.quotes and line.count(b'"') % 2
        ]
        lines = lines[max(odd, default=0) :]
        rows = [next(self._splitting.records(line))[1] for line in lines]
        place = counting_from(
            first_line + count_lines(data[: len(data) - sum(map(len, lines))]), "line"
        )
        length = header_footer.footer_length(
            rows, self._layout, self._options, selection, place, self._note
        )
        return data[: len(data) - sum(map(len, lines[len(lines) - length :]))]


def _lacks_a_name_for_row_names(
    rows: Sequence[header_footer.Row], head: bytes, delimiter: str
) -> bool:
    """Whether the file is as R's write.table writes it: each row has its own name before its cells."""
    body = [row for row in rows[1:] if row]
    if (
        not body
        or any(len(row) != len(rows[0]) + 1 for row in body)
        or len(rows[0]) < 2 - head.startswith(b'"')
    ):
        return False
    if any(map(header_footer.is_value, rows[0])) or not any(map(header_footer.is_value, body[0])):
        return False
    # Among commas, the cell too many may come from a decimal comma.
    is_clear = delimiter != "," or all(line.startswith(b'"') for line in head.splitlines()[:2])
    return (
        is_clear
        and len({row[0] for row in body}) == len(body)
        and any(row[-1].strip() for row in body)
    )


def _filled_rows(columns: Sequence[Cells]) -> Array:
    """Return which rows have anything in them."""
    filled = np.zeros(len(columns[0]), bool)
    for cells in columns:
        if arrow.is_text(cells):
            filled |= arrow.to_numpy(pc.binary_length(pc.utf8_trim_whitespace(cells)), np.int32) > 0
        else:
            filled |= arrow.to_mask(cells.is_valid()) if cells.null_count else True
        if filled.all():
            break
    return filled
