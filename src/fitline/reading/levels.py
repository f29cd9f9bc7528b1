"""Watches for signs that a column's levels, or its lack of them, are not what the user meant."""

import unicodedata
from collections.abc import Sequence

from fitline.reading import arrow
from fitline.reading.arrow import Cells
from fitline.reading.numbers import SAMPLE
from fitline.reading.parts import BadCellError, Note, quoted
from fitline.reading.words import Words, kind_of, without_missing
from fitline.text import listing

_MOST_COMPARED = 1_000  # past this many levels, a column is free text or an identifier
_FEW, _MANY = 5, 50
_DIGIT_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])"


def note_codes(text: Cells, note: Note) -> None:
    """Point out a column of numbers that look like postcodes, or like dates without separators."""
    first = text[:SAMPLE]
    found = arrow.matches(first, rf"0\d{{3,}}|{_DIGIT_DATE}")
    if not found.any():
        return
    if (padded := arrow.matches(first, r"0\d+") & found).any():
        example = quoted(first[int(padded.argmax())].as_py())
        note(f"has {example}, and was read as numbers. If these are codes, use C() in a formula.")
    elif found.sum() == len(first) - without_missing(first).null_count:
        example = quoted(first[int(found.argmax())].as_py())
        note(f"has {example}, and was read as numbers. If these are dates, write 2024-01-31.")


class LevelWatch:
    def __init__(self, note: Note) -> None:
        self._note = note
        self._seen: dict[str, str] = {}  # each level, under a key that ignores its style

    def check_not_numbers(self, words: Words) -> None:
        """Refuse a column that opened with a long run of some word, and turns out to be numbers."""
        if 0 < len(self._seen) < _FEW and len(words.distinct) > _MANY:
            sample = words.sample()
            if kind_of(sample) in ("numbers", "dates"):
                raise BadCellError(
                    next(reversed(sample)),
                    f"is one of many values below {listing(list(self._seen.values()))}. "
                    "Correct those words, or leave their cells empty",
                )

    def observe(self, levels: Sequence[str], text: Cells) -> None:
        if len(self._seen) >= _MOST_COMPARED:
            return
        # Namibia and North America.
        are_codes = all(len(level) == 2 and level.isupper() for level in levels)
        if levels and are_codes and "NA" not in levels and arrow.matches(text, "NA").any():
            self._note("has 'NA', which was read as missing. If it is a code, rename it.")
        alike = []
        for level in levels[:_MOST_COMPARED]:
            key = " ".join(unicodedata.normalize("NFKC", level).casefold().rstrip(".").split())
            if self._seen.setdefault(key, level) != level:
                alike.append((self._seen[key], level))
        for first, second in alike[:1]:
            self._note(
                f"has both {quoted(first)} and {quoted(second)}, which were kept apart. "
                "If they are one thing, spell them alike."
            )
