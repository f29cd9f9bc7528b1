"""A titled table of text, laid out for a terminal or as HTML, with its decimal points in line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from fitline import text

# The group is what follows a number's whole part.
_NUMBER = re.compile(r"(?:[<>]|-?\d[\d,]*)(.*)")


def markup(words: str) -> str:
    return escape(text.printable(words))


@dataclass(frozen=True)
class TextTable:
    """Cells as they are shown. The first of each row names it. Nothing is escaped yet."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def as_text(self) -> str:
        rows: list[Sequence[str]] = [
            [name, *map(_padded, cells, padding)]
            for (name, *cells), padding in zip(self.rows, self._paddings(), strict=True)
        ]
        body = text.table([self.header, *rows] if any(self.header) else rows)
        return "\n".join([text.printable(self.title), *(f"  {line}" for line in body.split("\n"))])

    def as_html(self) -> str:
        """Return the table with all of its text escaped."""
        header = "".join(f'<th scope="col">{markup(cell)}</th>' for cell in self.header)
        head = f"<thead><tr>{header}</tr></thead>" if any(self.header) else ""
        rows = [
            f'<tr><th scope="row">{markup(name)}</th>{"".join(map(_html_cell, cells, padding))}</tr>'
            for (name, *cells), padding in zip(self.rows, self._paddings(), strict=True)
        ]
        caption = f"<caption>{markup(self.title)}</caption>"
        return f"<table>{caption}{head}<tbody>{''.join(rows)}</tbody></table>"

    def _paddings(self) -> list[list[int]]:
        """Return the spaces after each cell that line up the decimal points of its column."""
        tails = [
            [len(found[1]) if (found := _NUMBER.fullmatch(cell)) else 0 for cell in row[1:]]
            for row in self.rows
        ]
        longest = [max(column) for column in zip(*tails, strict=True)]
        return [[most - tail for most, tail in zip(longest, row, strict=True)] for row in tails]


def _padded(cell: str, spaces: int) -> str:
    return cell.ljust(3) if cell.startswith("*") else text.printable(cell) + " " * spaces


def _html_cell(cell: str, spaces: int) -> str:
    style = f' style="padding-right: calc(.5em + {spaces}ch)"' if spaces else ""
    return f"<td{style}>{markup(cell)}</td>"
