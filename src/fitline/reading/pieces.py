"""A text file cut into pieces of whole rows, so that they can be parsed side by side."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.reading.options import MAX_ROW_BYTES

PIECE_BYTES = 4 * 2**20

_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh91AY": bz2, b"\xfd7zXZ": lzma}
_LF, _CR, _QUOTE = b'\n\r"'

# Python's own limit, 128 kB, would refuse a long cell that the main parser accepts.
csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_BYTES))


@dataclass(frozen=True)
class Piece:
    """Whole rows, in UTF-8."""

    data: bytes
    first_line: int
    n_lines: int
    share: float  # how much of the file has been read
    is_last: bool


def encoding_error(encoding: str, where: str = "") -> InputError:
    return InputError(
        f"The file is not {encoding} text{where}. Name its encoding with --encoding: cp1252 for "
        "Western Windows, gbk for Chinese Windows, utf-16 for Excel's 'Unicode text'."
    )


@contextmanager
def open_text(path: str, encoding: str) -> Iterator[Callable[[int], tuple[bytes, float]]]:
    """Yield a function that reads about so many bytes as UTF-8, and tells the share read."""
    with ExitStack() as stack:
        stream: Any = stack.enter_context(file := open(path, "rb"))  # noqa: SIM115
        size = max(1, os.fstat(file.fileno()).st_size)
        for magic, module in _COMPRESSED.items():
            if stream is file and file.peek(8).startswith(magic):
                stream = stack.enter_context(module.open(file))
        if codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
            stream = io.TextIOWrapper(stream, encoding, newline="")

        mark = codecs.BOM_UTF8

        def read(n_bytes: int) -> tuple[bytes, float]:
            nonlocal mark
            try:
                block = stream.read(n_bytes) + stream.readline(n_bytes // 16)
                block = block.encode() if isinstance(block, str) else block
            except UnicodeError:
                raise encoding_error(encoding) from None
            except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
                raise InputError(f"The file is damaged or cut short: {error}.") from None
            block, mark = block.removeprefix(mark), b""
            return block, file.tell() / size

        yield read


def records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the cells of each row, with the number of lines above it. A blank row has none."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=delimiter != " "
    )
    above = 0
    for cells in reader:
        yield above, cells
        above = reader.line_num


def count_lines(data: bytes) -> int:
    """Return the number of line ends, of any of the three kinds."""
    codes = np.frombuffer(data, np.uint8)
    count = np.count_nonzero(codes == _LF)
    if b"\r" in data:
        count += np.count_nonzero((codes[:-1] == _CR) & (codes[1:] != _LF)) + data.endswith(b"\r")
    return int(count)


def pieces(path: str, encoding: str, delimiter: str, skip_bytes: int) -> Iterator[Piece]:
    """Yield the file below its first bytes. The last piece is never a scrap, unless it is alone."""
    with open_text(path, encoding) as read:
        data, share = read(skip_bytes + PIECE_BYTES)
        line = count_lines(data[:skip_bytes]) + 1
        data = data[skip_bytes:]
        while True:
            following, next_share = read(PIECE_BYTES)
            if len(following) < PIECE_BYTES:
                data += following
                _whole_rows(data, len(data), delimiter, line, is_last=True)
                yield Piece(data, line, count_lines(data), 1.0, True)
                return
            cut = _whole_rows(data, _line_start(data, len(data)), delimiter, line)
            if cut:
                piece = Piece(data[:cut], line, count_lines(data[:cut]), share, False)
                yield piece
                line += piece.n_lines
            data, share = data[cut:] + following, next_share


def _line_start(data: bytes, end: int) -> int:
    # A CR at the very end may be half of a CRLF.
    feed = data.rfind(b"\n", 0, end)
    return max(feed, data.rfind(b"\r", feed + 1, min(end, len(data) - 1))) + 1


def _whole_rows(data: bytes, cut: int, delimiter: str, line: int, is_last: bool = False) -> int:
    """Move a cut back to the start of a row, if it falls within a quoted cell."""
    while (opening := _unclosed_quote(data[:cut], delimiter)) is not None:
        if is_last or len(data) - opening > MAX_ROW_BYTES:
            raise InputError(
                f"Line {line + count_lines(data[:opening])}: a quote opens and is never closed "
                'properly. Close it or remove it; within a quoted cell, write a quote as "".'
            )
        cut = _line_start(data, opening)
    if len(data) - cut > MAX_ROW_BYTES:
        line += count_lines(data[:cut])
        raise InputError(f"Line {line} is longer than the limit of {MAX_ROW_BYTES >> 20} MB.")
    return cut


def _unclosed_quote(data: bytes, delimiter: str) -> int | None:
    """Return the position of a quote that opens a cell and would swallow the rows below."""
    if b'"' not in data:
        return None
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == _QUOTE)
    is_edge = np.zeros(256, bool)
    is_edge[[_LF, _CR, _QUOTE, ord(delimiter)]] = True
    beside = np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])
    if len(quotes) % 2 == 0 and is_edge[codes.take(beside, mode="clip")].all():
        return None  # every quote is paired and at a cell's edge, as programs write them
    edge = re.escape(delimiter.encode())
    cell = rb'"(?<![^%b\r\n]")(?:[^"]++|"")*+(?P<closed>" *+(?P<stray>[^%b\r\n])?)?' % (edge, edge)
    for found in re.finditer(cell, data):
        if not found["closed"] or (found["stray"] and re.search(rb"[\r\n]", found[0])):
            return found.start()
    return None
