"""Users' text in a terminal: harmless, and lined up whatever the script."""

import unicodedata
from collections.abc import Sequence

from fitline.language import Message, translated

# Control characters and line separators, and the marks that reverse the direction of text.
_HIDDEN = [*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: chr(code).encode("unicode_escape").decode() for code in _HIDDEN}


def printable(text: object) -> str:
    """Return the text in the language in use, and whatever a terminal would obey as an escape."""
    shown = translated(text)
    return shown if shown.isprintable() else shown.translate(_ESCAPES)


def width(text: str) -> int:
    """Return the number of terminal cells that the text fills. A Chinese character fills two."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if not unicodedata.combining(character)
    )


def table(rows: Sequence[Sequence[object]]) -> str:
    """Lay rows out in columns: the first flush left, the others flush right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for first, *others in cells:
        line = first + " " * (widths[0] - width(first))
        for cell, room in zip(others, widths[1:], strict=True):
            line += " " * (2 + room - width(cell)) + cell
        lines.append(line.rstrip())
    return "\n".join(lines)


def listing(items: Sequence[object], most: int = 8) -> str:
    """Return the first items, quoted and joined by commas, and the count of the rest."""
    shown = ", ".join(repr(item) for item in items[:most])
    if len(items) <= most:
        return shown
    return Message("{shown} and {n:,} more", shown=shown, n=len(items) - most)
