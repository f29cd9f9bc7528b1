"""How the lines of a text file are cut into cells: its separator, and its quotes."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from fitline.reading.formats.header_footer import HEAD_ROWS, filled_cells, is_value
from fitline.reading.options import MAX_ROW_BYTES, ReadOptions

_QUOTED = rb'"(?:[^"]++|"")*+"'
# What parts aligned columns: any blanks, or, where cells hold single spaces, more than one.
_GAPS = (rb"[ \t]++", rb"(?: *+\t|  )[ \t]*+")

# Python's own limit, 128 kB, would refuse a long cell that the main parser accepts.
csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_BYTES))


@dataclass(frozen=True)
class Splitting:
    delimiter: str
    quotes: bool
    gap: bytes = b""  # the pattern of the blanks between aligned columns, which become a tab

    def tidy(self, data: bytes) -> bytes:
        """Return the same lines in the plain form that Arrow and the csv module read alike."""
        has_quotes = self.quotes and b'"' in data
        if self.gap:
            data = re.sub(rb"(?m)^[ \t]++|[ \t]++(?=\r|$)", b"", data)
            if not has_quotes:
                return re.sub(self.gap, b"\t", data)
            cell = rb"(?<!\S)(%b)(?!\S)|%b" % (_QUOTED, self.gap)
            return re.sub(cell, lambda found: found[1] or b"\t", data)
        if has_quotes and self.delimiter != " " and b' "' in data:  # which Arrow takes for text
            edge = re.escape(self.delimiter.encode())
            return re.sub(rb"(?<![^%b\r\n]) *+(%b)" % (edge, _QUOTED), rb"\1", data)
        return data

    def records(self, tidy: bytes) -> Iterator[tuple[int, list[str]]]:
        """Yield the cells of each row, with the number of lines above it. A blank row has none."""
        reader = csv.reader(
            io.StringIO(tidy.decode(), newline=""),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
        )
        above = 0
        for cells in reader:
            yield above, cells
            above = reader.line_num

    def _quoted_cells(self, data: bytes) -> Iterator[re.Match[bytes]]:
        edge = rb" \t" if self.gap else re.escape(self.delimiter.encode())
        cell = rb'(?<![^%b\r\n]) *+"(?:[^"]++|"")*+(?P<closed>"(?P<stray> *+[^%b\r\n])?)?'
        return re.finditer(cell % (edge, edge), data)

    def unclosed_quote(self, data: bytes) -> int | None:
        """Return the position of a quote that opens a cell and would swallow the rows below."""
        if not self.quotes or b'"' not in data:
            return None
        codes = np.frombuffer(data, np.uint8)
        quotes = np.flatnonzero(codes == ord('"'))
        is_edge = np.zeros(256, bool)
        is_edge[[*b'\r\n"', ord(" " if self.gap else self.delimiter)]] = True
        beside = np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])
        if len(quotes) % 2 == 0 and is_edge[codes.take(beside, mode="clip")].all():
            return None  # every quote is paired and at a cell's edge, as programs write them
        for found in self._quoted_cells(data):
            has_stray = found["stray"] and not self.gap and re.search(rb"[\r\n]", found[0])
            if not found["closed"] or has_stray:
                return found.start()
        return None

    def swallowing_quote(self, tidy: bytes, width: int) -> int | None:
        """Return the position of a quoted cell whose lines are each a whole row without the quotes.

        Two ditto marks make one, and so do a stray quote and an inch mark further down.
        """
        separator = re.compile(
            self.gap + rb"|\t" if self.gap else re.escape(self.delimiter.encode())
        )

        def cells(line: bytes) -> list[bytes]:
            return separator.split(line.strip() if self.gap else line)

        for found in self._quoted_cells(tidy) if width > 1 else ():
            inner = found[0].splitlines()
            if len(inner) < 2:
                continue
            are_dittos = cells(inner[0])[0].strip() == cells(inner[-1])[-1].strip() == b'"'
            has_rows = len(inner) > 2 and all(len(cells(x)) == width for x in inner[1:-1] if x)
            if are_dittos or has_rows:
                feed = tidy.rfind(b"\n", 0, found.start())
                start = max(feed, tidy.rfind(b"\r", feed + 1, found.start())) + 1
                rest = re.compile(rb"[^\r\n]*").match(tidy, found.end())
                first, *_, last = tidy[start : rest.end() if rest else None].splitlines()
                if len(cells(first)) == len(cells(last)) == width:
                    return found.start()
        return None


def find_splitting(head: bytes, options: ReadOptions) -> Splitting:
    """Return the separator that splits the most rows into the same number of cells.

    csv.Sniffer is thrown by titles, by decimal commas and by short files.
    """
    quotes = options.quotes is not False
    declared = re.match(rb'"?sep=([ -~\t])"?[\r\n]', head)  # Excel's way to name the separator
    delimiter = options.delimiter or (declared and declared[1].decode())
    if delimiter and delimiter != " ":
        return Splitting(delimiter, quotes)
    if (
        not delimiter
        and not any(character in head for character in b" \t;|")
        and b"," in head.partition(b"\n")[0]
    ):
        return Splitting(",", quotes)
    first, *others = head.strip().splitlines()[:HEAD_ROWS] or [b""]
    if not delimiter and others and not re.search(rb"[,\t|]", first):
        lone_numbers = all(re.fullmatch(rb"-?[\d.]*(,\d+)?", line.strip()) for line in others)
        if lone_numbers and any(b"," in line for line in others):
            return Splitting(";", quotes)  # one column, with decimal commas
    # On a tie the comma comes late, since it is the one that also turns up within cells.
    trials = [_Trial(Splitting(d, quotes), head) for d in "\t;,|" if d.encode() in head]
    trials = [s for s in trials if s.agreement >= 0.3 or s.splitting.delimiter.encode() in first]
    best = max(trials, key=lambda trial: trial.agreement, default=None)
    if not delimiter and (b" " not in head or (best and best.agreement == 1 and best.values > 0)):
        return best.splitting if best else Splitting(",", quotes)
    spaced = [*(Splitting("\t", quotes, gap) for gap in _GAPS), Splitting(" ", quotes)]
    blanks = max(
        (_Trial(splitting, head) for splitting in spaced), key=lambda trial: trial.agreement
    )
    best = best or _Trial(Splitting(",", quotes), head)
    # Spaces turn up within cells too, so they count only if they lay values bare or part quotes.
    are_numbers = (
        re.fullmatch(rb"[-\d. \t]+", others[-1] if others else b"") and len(first.split()) > 1
    )
    lays_bare = (
        blanks.values > best.values or (blanks.values == 1 and are_numbers) or b'" "' in first
    )
    is_spaced = blanks.agreement >= max(0.6, best.agreement - 0.1) and lays_bare
    return blanks.splitting if delimiter or is_spaced else best.splitting


class _Trial:
    """The first rows under one splitting."""

    def __init__(self, splitting: Splitting, head: bytes) -> None:
        self.splitting = splitting
        found = islice(splitting.records(splitting.tidy(head)), HEAD_ROWS)
        rows = [cells for _, cells in found if any(map(str.strip, cells))]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, count = widths.most_common(1)[0] if widths else (1, 0)
        self.agreement = count / max(1, len(rows))  # the share that have the usual width
        cells = [
            cell for row in rows[1:][-20:] if len(row) == width for cell in filled_cells(row[:50])
        ]
        if splitting.delimiter == " " or splitting.gap:
            # A header of one name, or cells that still hold separators, speak against blanks.
            is_named = any(len(row) > 1 and not any(map(is_value, row[:50])) for row in rows[:5])
            is_cut_badly = any(re.search("[,;|].*[,;|]", c) and not is_value(c) for c in cells)
            if is_cut_badly or not (is_named or (rows and len(rows[0]) == width)):
                cells = []
        self.values = sum(map(is_value, cells)) / max(1, len(cells))  # their share of the cells
