"""Column names: tidied once, then matched as a person would match them."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from fitline.errors import InputError
from fitline.reading.options import MAX_COLUMNS, option
from fitline.text import listing


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "For wider data, give an array or a sparse matrix to an estimator."
        )


def numbered(position: int) -> str:
    return f"column_{position + 1}"


def _tidy(name: str) -> str:
    # macOS stores an accent as a character of its own; NFC joins it to its letter.
    return unicodedata.normalize("NFC", name).strip()


def _loose(name: str) -> str:
    return " ".join(_tidy(name).casefold().split())


class Names:
    """The names in one header, and the position of each."""

    def __init__(self, header: Sequence[str], on_a_page: bool = False) -> None:
        check_width(len(header))
        self._on_a_page = on_a_page  # the header had to be found among the rows
        given = [_tidy(name) for name in header]
        taken = set(given)
        names = []
        for position, name in enumerate(given):
            if not name:
                name = numbered(position)
                while name in taken:
                    name += "_"
            names.append(name)
        self.all = tuple(names)
        self.unnamed = tuple(name for name, text in zip(names, given, strict=True) if not text)
        positions = {name: position for position, name in enumerate(names)}
        self._unique = positions if len(positions) == len(names) else {}

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.all):
            positions[_loose(name)].append(position)
        return positions

    def candidates(self, name: str) -> list[int]:
        """Return the positions of the exact matches, or else of those up to case and spaces."""
        loose = self._positions.get(_loose(name), [])
        return [position for position in loose if self.all[position] == _tidy(name)] or loose

    def position(self, name: str, source: str = "the data") -> int:
        if (position := self._unique.get(name)) is not None:
            return position
        found = self.candidates(name)
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"The name {name!r} fits {len(found)} columns of {source}: numbers "
                f"{listing([position + 1 for position in found])}. Give each its own name."
            )
        near = difflib.get_close_matches(_loose(name), self._positions)
        message = f"There is no column {name!r} in {source}."
        if near:
            message += f" Did you mean {listing([self.all[self._positions[n][0]] for n in near])}?"
        message += f" The columns are {listing([name[:80] for name in self.all], 20)}."
        if self._on_a_page:
            message += self._doubt_about_the_header(name)
        raise InputError(message)

    def _doubt_about_the_header(self, name: str) -> str:
        if len(self.all) == 1 and len(self.all[0]) > len(name):
            return f" If that is several columns, name their separator with {option('delimiter')}."
        if self.all == tuple(map(numbered, range(len(self.all)))):
            return f" The file seems to have no header. If it has, give {option('header', 1)}."
        return (
            f" If the header is another line, give its number as {option('header')}; "
            f"if there is none, give {option('header', False)}."
        )
