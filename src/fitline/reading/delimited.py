"""CSV and TSV files."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from fitline.errors import InputError
from fitline.reading import arrow, footer, layout
from fitline.reading.footer import FOOT_ROWS
from fitline.reading.layout import HEAD_ROWS
from fitline.reading.numbers import likely_decimal
from fitline.reading.options import MAX_ROW_BYTES, ReadOptions
from fitline.reading.parts import Chunk, Dialect, Note, Place, Request, counting_from, quoted
from fitline.reading.pieces import (
    Piece,
    count_lines,
    encoding_error,
    open_text,
    pieces,
    records,
)
from fitline.reading.words import MISSING
from fitline.sources.threads import ordered_map, thread_count

_FOOT_BYTES = 2**16
_MOST_THREADS = 8  # each holds two pieces, so memory would otherwise grow with the cores


class DelimitedFile:
    def __init__(self, path: str, options: ReadOptions, note: Note, n_jobs: int | None) -> None:
        self._path, self._encoding, self._note, self._n_jobs = path, options.encoding, note, n_jobs
        text, is_whole = self._start()
        declared = re.match(r'"?sep=(.)"?[\r\n]', text)  # Excel's way to name the separator
        self._delimiter = options.delimiter or (declared[1] if declared else find_delimiter(text))
        found = list(islice(records(text, self._delimiter), bool(declared), HEAD_ROWS + 1))
        lines = [above for above, _ in found] + [count_lines(text.encode()) + 1]
        rows = [cells for _, cells in found][: HEAD_ROWS if is_whole else max(1, len(found) - 1)]
        self._layout = layout.find_layout(rows, lambda row: f"line {lines[row] + 1}", note)
        above = text.encode().splitlines(keepends=True)[: lines[self._layout.start]]
        self._skip_bytes = sum(map(len, above))
        self._spaced_quotes = self._delimiter != " " and f'{self._delimiter} "' in text
        self._has_gaps = False  # looking for missing values takes a tenth of the parser's time
        self.header: Sequence[str] = self._layout.header
        likely = likely_decimal(rows[self._layout.start :])
        self.dialect = Dialect(
            decimal=options.decimal,
            # Among commas, a quoted "1,2" may be a list: a reason to ask about 1.234, and no more.
            likely_decimal=None if likely == self._delimiter else likely,
            points_may_group=self._delimiter == ";" or likely == ",",
        )

    def _start(self) -> tuple[str, bool]:
        """Return the first lines, and whether they are the whole file."""
        with open_text(self._path, self._encoding) as read:
            data, _ = read(MAX_ROW_BYTES)
        lines = re.match(rb"(?:[^\r\n]*+(?:\r\n?|\n)){1,%d}+" % (2 * HEAD_ROWS), data)
        is_whole = len(data) < MAX_ROW_BYTES
        if not (lines or is_whole):
            raise InputError(
                f"The first line is longer than the limit of {MAX_ROW_BYTES >> 20} MB."
            )
        if lines and (not is_whole or count_lines(lines[0]) > HEAD_ROWS):
            data, is_whole = lines[0], False
        if data.count(b"\0") > len(data) / 4:
            raise encoding_error(self._encoding)
        text = self._decoded(data, 1)
        if re.match(r'\s*(\{\s*"|\[\s*[\[{]|<(\?xml|!doctype|html|table)|%PDF)', text, re.I):
            raise InputError("The file is JSON, markup or PDF, not a table. Save it as CSV.")
        return text, is_whole

    def _decoded(self, data: bytes, first_line: int) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError as error:
            line = first_line + count_lines(data[: error.start])
            raise encoding_error(self._encoding, f" (line {line})") from None

    def chunks(self, request: Request) -> Iterator[Chunk]:
        stream = pieces(self._path, self._encoding, self._delimiter, self._skip_bytes)
        # The first piece goes alone: it shows which columns are plain numbers, and it is the
        # whole of a small file, which then needs no threads.
        first = next(stream)
        yield self._parse(request, first, is_first=True)
        if not first.is_last:
            threads = min(thread_count(self._n_jobs), _MOST_THREADS)
            yield from ordered_map(partial(self._parse, request), stream, threads)

    def _parse(self, request: Request, piece: Piece, is_first: bool = False) -> Chunk:
        data, n_lines = piece.data, piece.n_lines
        if not data.isascii():
            self._decoded(data, piece.first_line)
        if self._spaced_quotes:  # Arrow takes a quote after a space for part of the text
            edge = re.escape(self._delimiter.encode())
            data = re.sub(rb'(?:^|(?<=[%b\r\n])) *("(?:[^"]++|"")*+")' % edge, rb"\1", data)
        if piece.is_last:
            data = self._without_footer(data, piece.first_line)
            n_lines = count_lines(data) + (not data.endswith((b"\r", b"\n")))
        if not data.strip():
            return Chunk({}, 0, str, (), piece.share)
        quick = None if request.raw or is_first else self._read_quickly(data, request)
        columns = quick or self._read_as_text(data, piece.first_line)
        n_rows = len(next(iter(columns.values())))
        place = self._place(data, piece.first_line, n_rows == n_lines)
        if not quick:
            columns, place = self._without_blanks(columns, place)
            n_rows = len(columns[0])
            if is_first:
                footer.check_subtotals(list(columns.values()), place, self._note)
        cells = list(columns.values()) if request.raw else ()
        return Chunk(columns, n_rows, place, cells, piece.share)

    def _read(self, data: bytes, convert: Any, on_ragged: Any = None) -> Any:
        # Arrow's threads may drop their input as Python exits, which aborts if Python owns it.
        buffer = pa.allocate_buffer(len(data) + 1)
        view = np.frombuffer(buffer, np.uint8)
        view[:-1], view[-1] = np.frombuffer(data, np.uint8), ord("\n")
        return csv.read_csv(
            pa.BufferReader(buffer[:-1] if data.endswith((b"\r", b"\n")) else buffer),
            csv.ReadOptions(
                use_threads=False,
                block_size=len(data) + 2,
                column_names=[str(k) for k in range(self._layout.width)],
            ),
            csv.ParseOptions(
                delimiter=self._delimiter,
                newlines_in_values=b'"' in data,
                invalid_row_handler=on_ragged,
            ),
            convert,
        )

    def _read_quickly(self, data: bytes, request: Request) -> dict[int, Any] | None:
        """Convert plain numbers while parsing. Return None if the piece needs a closer look."""
        plain, kept = dict(request.plain or {}), self._layout.kept
        mark = "," if "," in plain.values() else "."
        number_types = {mark: pa.float64(), None: pa.int64()}
        types = {str(k): pa.null() for k in set(range(self._layout.width)) - set(kept)}
        for position in request.positions:
            number_type = number_types.get(plain.get(position, ""))
            types[str(kept[position])] = pa.string() if number_type is None else number_type
        convert = csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=MISSING if self._has_gaps else [],
            decimal_point=mark,
            check_utf8=False,
        )
        try:
            table = self._read(data, convert)
        except pa.ArrowInvalid:
            self._has_gaps = True
            return None
        columns = {k: arrow.whole(table[str(kept[k])]) for k in request.positions}
        return columns if columns and not _may_have_blank_rows(columns) else None

    def _read_as_text(self, data: bytes, first_line: int) -> dict[int, Any]:
        def skip_if_blank(row: Any) -> str:
            return "error" if row.text.replace(self._delimiter, "").strip() else "skip"

        convert = csv.ConvertOptions(default_column_type=pa.string(), check_utf8=False)
        try:
            table = self._read(data, convert, skip_if_blank)
        except pa.ArrowInvalid as error:
            raise self._ragged_error(data, first_line, error) from None
        return dict(enumerate(map(arrow.whole, table.columns)))

    def _ragged_error(self, data: bytes, first_line: int, error: Exception) -> InputError:
        width = self._layout.width
        for above, cells in records(data.decode(), self._delimiter):
            if len(cells) != width and any(map(str.strip, cells)):
                advice = (
                    f"Put quotes around a cell that holds {self._delimiter!r}"
                    if len(cells) > width
                    else "Complete the row or delete it"
                )
                return InputError(
                    f"Line {first_line + above} has {len(cells)} cells, where the header has "
                    f"{width}: {quoted(self._delimiter.join(cells))}. {advice}, or name another "
                    "separator with --delimiter."
                )
        return InputError(f"The rows from line {first_line} on cannot be read: {error}")

    def _without_blanks(
        self, columns: Mapping[int, Any], place: Place
    ) -> tuple[dict[int, Any], Place]:
        """Leave out the blank rows, and the columns that had neither name nor content."""
        for k in columns.keys() - set(self._layout.kept):
            if (filled := layout.filled_rows([columns[k]])).any():
                row = int(filled.argmax())
                raise InputError(
                    f"{place(row).capitalize()} has {quoted(columns[k][row].as_py())} in column "
                    f"{k + 1}, which has no name and is empty above. Name the column or clear it."
                )
        kept = [columns[k] for k in self._layout.kept]
        filled = layout.filled_rows(kept)
        if filled.all() or self._layout.width == 1:  # there, "" is how programs write a gap
            return dict(enumerate(kept)), place
        rows = np.flatnonzero(filled)
        taken = (cells.take(arrow.from_numpy(rows)) for cells in kept)
        return dict(enumerate(taken)), lambda row: place(int(rows[row]))

    def _place(self, data: bytes, first_line: int, one_row_a_line: bool) -> Place:
        if one_row_a_line:
            return counting_from(first_line, "line")

        @cache
        def lines() -> list[int]:
            rows = records(data.decode(), self._delimiter)
            return [above for above, cells in rows if len(cells) == self._layout.width]

        return lambda row: f"line {first_line + lines()[min(row, len(lines()) - 1)]}"

    def _without_footer(self, data: bytes, first_line: int) -> bytes:
        blank = b"\r\n " + self._delimiter.encode()
        last_line = re.compile(rb"[^\r\n]*").match(data, len(data.rstrip(blank)))
        data = data[: last_line.end()] if last_line else data
        lines = data[-_FOOT_BYTES:].splitlines(keepends=True)
        lines = lines[len(data) > _FOOT_BYTES :][-FOOT_ROWS:]
        # A line with an odd number of quotes may be the middle of a cell.
        lines = lines[max((k + 1 for k, x in enumerate(lines) if x.count(b'"') % 2), default=0) :]
        rows = [next(records(line.decode(), self._delimiter))[1] for line in lines]
        start = first_line + count_lines(data[: len(data) - sum(map(len, lines))])

        def occurs_above(word: str) -> bool:
            edge = re.escape(self._delimiter.encode())
            cell = rb'(?<![^%b"\r\n ])%b *(?![^%b"\r\n])' % (edge, re.escape(word.encode()), edge)
            return len(re.findall(cell, data)) > 1

        length = footer.footer_length(
            rows, self._layout, occurs_above, counting_from(start, "line"), self._note
        )
        return data[: len(data) - sum(map(len, lines[len(lines) - length :]))]


def _may_have_blank_rows(columns: Mapping[int, Any]) -> bool:
    numbers = [cells for cells in columns.values() if cells.type != pa.string()]
    if any(not cells.null_count for cells in numbers):
        return False
    text = [cells for cells in columns.values() if cells.type == pa.string()]
    filled = chain(
        (arrow.to_mask(cells.is_valid()) for cells in numbers),
        [layout.filled_rows(text)] if text else [],
    )
    return not np.logical_or.reduce(list(filled)).all()


def find_delimiter(text: str) -> str:
    """Return the separator that splits the most rows into the same number of cells.

    csv.Sniffer is thrown by titles, by decimal commas and by short files.
    """
    first, *others = text.strip().splitlines()[:HEAD_ROWS] or [""]
    if others and not re.search(r"[,\t|]", first):
        lone_numbers = all(re.fullmatch(r"-?[\d.]*(,\d+)?", line.strip()) for line in others)
        if lone_numbers and any("," in line for line in others):
            return ";"  # one column, with decimal commas

    def agreement(delimiter: str) -> float:
        rows = islice(records(text, delimiter), HEAD_ROWS) if delimiter in text else ()
        widths = [len(cells) for _, cells in rows if any(map(str.strip, cells))]
        counts = Counter(width for width in widths if width > 1)
        share = max(counts.values(), default=0) / max(1, len(widths))
        return share if share >= 0.3 or delimiter in first else 0

    # On a tie the comma comes late, since it is the one that also turns up within cells.
    scores = {delimiter: agreement(delimiter) for delimiter in "\t;,|"}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","
