"""Column names: tidied once, then matched as a person would match them."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from fitline.errors import InputError
from fitline.reading.options import MAX_COLUMNS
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

    def __init__(self, header: Sequence[str]) -> None:
        check_width(len(header))
        given = [_tidy(name) for name in header]
        taken = set(given)
        names = []
        self._positions = defaultdict(list)
        for position, name in enumerate(given):
            if not name:
                name = numbered(position)
                while name in taken:
                    name += "_"
            names.append(name)
            self._positions[_loose(name)].append(position)
        self.all = tuple(names)
        self.unnamed = tuple(name for name, text in zip(names, given, strict=True) if not text)

    def candidates(self, name: str) -> list[int]:
        """Return the positions of the exact matches, or else of those up to case and spaces."""
        loose = self._positions.get(_loose(name), [])
        return [position for position in loose if self.all[position] == _tidy(name)] or loose

    def position(self, name: str, source: str = "the data") -> int:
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
        if len(self.all) == 1 and len(self.all[0]) > len(name):
            message += " If that is several columns, name their separator with --delimiter."
        elif self.all and self.all == tuple(map(numbered, range(len(self.all)))):
            message += " They are numbered because the file has no header."
        raise InputError(message)
