"""A text file cut into pieces of whole rows, so that they can be parsed side by side."""

import bz2
import codecs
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
from fitline.reading.formats.splitting import Splitting
from fitline.reading.options import MAX_ROW_BYTES, option

_COMPRESSED: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh[1-9]1AY": bz2, rb"\xfd7zXZ": lzma}
_HEAD_BYTES = 2**19  # that are looked at to find the header, unless that is only a few lines
_LF, _CR = b"\n\r"


@dataclass(frozen=True)
class TextPiece:
    """Whole rows, in UTF-8."""

    data: bytes
    first_line: int
    n_lines: int
    share: float  # how much of the file has been read
    is_last: bool


def _encoding_error(encoding: str, where: str = "") -> InputError:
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
            if stream is file and re.match(magic, file.peek(8)):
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
                raise _encoding_error(encoding) from None
            except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
                raise InputError(f"The file is damaged or cut short: {error}.") from None
            block, mark = block.removeprefix(mark), b""
            return block, file.tell() / size

        yield read


def decoded(data: bytes, encoding: str, first_line: int) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = first_line + count_lines(data[: error.start])
        raise _encoding_error(encoding, f" (line {line})") from None


def first_lines(path: str, encoding: str, n_above: int, most: int) -> tuple[list[bytes], bool]:
    """Return some lines to skip and at `most` so many more, and whether that is the whole file."""
    with open_text(path, encoding) as read:
        data, _ = read(MAX_ROW_BYTES)
    lines = data.splitlines(keepends=True)
    n_lines = len(lines) if len(data) < MAX_ROW_BYTES else len(lines) - (not data.endswith(b"\n"))
    if data and not n_lines:
        raise InputError(f"The first line is longer than the limit of {MAX_ROW_BYTES >> 20} MB.")
    sizes = np.cumsum(list(map(len, lines[n_above : n_above + most])))
    lines = lines[: min(n_lines, n_above + max(12, int(np.searchsorted(sizes, _HEAD_BYTES))))]
    head = b"".join(lines)
    if head.count(b"\0") > len(head) / 4:
        raise _encoding_error(encoding)
    text = decoded(head, encoding, 1)
    if re.match(r'\s*(\{\s*"|\[\s*[\[{]|<(\?xml|!doctype|html|table)|%PDF)', text, re.IGNORECASE):
        raise InputError("The file is JSON, markup or PDF, not a table. Save it as CSV.")
    return lines, len(head) == len(data) < MAX_ROW_BYTES


def count_lines(data: bytes) -> int:
    """Return the number of line ends, of any of the three kinds."""
    codes = np.frombuffer(data, np.uint8)
    count = np.count_nonzero(codes == _LF)
    if b"\r" in data:
        count += np.count_nonzero((codes[:-1] == _CR) & (codes[1:] != _LF)) + data.endswith(b"\r")
    return int(count)


def pieces(
    path: str, encoding: str, splitting: Splitting, skip_bytes: int, first_size: int, size: int
) -> Iterator[TextPiece]:
    """Yield the file below its first bytes. The last piece is never a scrap, unless it is alone."""
    with open_text(path, encoding) as read:
        data, share = read(skip_bytes + first_size)
        line = count_lines(data[:skip_bytes]) + 1
        data = data[skip_bytes:]
        while True:
            following, next_share = read(size)
            if len(following) < first_size:
                data += following
                _whole_rows(data, len(data), splitting, line, is_last=True)
                yield TextPiece(data, line, count_lines(data), 1.0, True)
                return
            cut = _whole_rows(data, _line_start(data, len(data)), splitting, line)
            if cut:
                piece = TextPiece(data[:cut], line, count_lines(data[:cut]), share, False)
                yield piece
                line += piece.n_lines
            data, share = data[cut:] + following, next_share


def _line_start(data: bytes, end: int) -> int:
    # A CR at the very end may be half of a CRLF.
    feed = data.rfind(b"\n", 0, end)
    return max(feed, data.rfind(b"\r", feed + 1, min(end, len(data) - 1))) + 1


def _whole_rows(
    data: bytes, cut: int, splitting: Splitting, line: int, is_last: bool = False
) -> int:
    """Move a cut back to the start of a row, if it falls within a quoted cell."""
    while (opening := splitting.unclosed_quote(data[:cut])) is not None:
        if is_last or len(data) - opening > MAX_ROW_BYTES:
            raise InputError(
                f"Line {line + count_lines(data[:opening])}: a quote opens and is never closed "
                'properly. Close it; within a quoted cell, write a quote as "". '
                f"If the file's quotes enclose no cells, give {option('quotes', False)}."
            )
        cut = _line_start(data, opening)
    if len(data) - cut > MAX_ROW_BYTES:
        line += count_lines(data[:cut])
        raise InputError(f"Line {line} is longer than the limit of {MAX_ROW_BYTES >> 20} MB.")
    return cut
