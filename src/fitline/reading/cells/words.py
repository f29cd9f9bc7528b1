"""A column of text as its distinct cells, and the spellings of a missing value."""

import unicodedata
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cache, cached_property
from typing import cast

import numpy as np

from fitline.linalg.arrays import Array
from fitline.reading import arrow
from fitline.reading.arrow import Cells
from fitline.reading.cells.amounts import LONGEST, amount_values, plain_characters
from fitline.reading.columns import Labels

_MISSING = {
    *("NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NAN", "-nan", "NaT"),
    *("null", "NULL", "\\N", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
}
_DASHES = {"-", "--", "---", "–", "—", "?", ".", "..", "...", "na", "n.a.", "N.A.", "Null"}
_PADDING = " \t\r\n\0\x1a\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True)
class Missing:
    """What stands for a missing value in one column."""

    among_labels: frozenset[str]
    among_values: frozenset[str]  # a dash is no number, but it may be a label
    numbers: tuple[float, ...]  # so that -999 is missing when it is written -999.0 too

    @cached_property
    def cells(self) -> Cells:
        return arrow.strings(sorted(self.among_values))


@cache
def missing_values(na: frozenset[str], not_na: frozenset[str], typed: bool = False) -> Missing:
    """A `typed` part has true nulls, so its "NA" among labels is a label."""
    among_labels = frozenset({""} | na | (set() if typed else _MISSING - not_na))
    numbers = [values[0] for text in na if (values := amount_values(text))]
    with np.errstate(over="ignore"):  # a file may hold its codes in single precision
        numbers += [float(np.float32(number)) for number in numbers if number % 1 or number > 1e19]
    return Missing(among_labels, among_labels | ((_MISSING | _DASHES) - not_na), tuple(numbers))


def words_of(text: Cells, missing: Set[str]) -> Labels:
    """Return trimmed cells as labels, whose levels are in order of appearance."""
    coded = text.dictionary_encode()
    codes = arrow.to_numpy(coded.indices, np.int32, -1)
    return tidied(Labels(codes, tuple(coded.dictionary.to_pylist())), missing)


def tidied(labels: Labels, missing: Set[str]) -> Labels:
    """Trim levels that are all text, put their accents in one form, and drop the missing ones."""
    words = [word.strip(_PADDING) for word in cast(Sequence[str], labels.levels)]
    if not "".join(words).isascii():  # a no-break space looks like any other
        words = [unicodedata.normalize("NFC", word).replace("\u00a0", " ") for word in words]
    return labels.renamed([None if word in missing else word for word in words])


def by_shape(words: Sequence[str]) -> Iterator[tuple[str, Array, Array]]:
    """Group words that differ only in their digits, so that each group is taken apart just once.

    Yield the commonest shapes first, each with the positions of its words and their characters,
    a row for each word. A shape has 1 for every digit, as "$1,111.11" has. It keeps a leading
    zero, and a digit that follows a letter, as in "m2".
    """
    words = [word if len(word) <= LONGEST and "\0" not in word else "" for word in words]
    text = plain_characters("\0".join(["", *words]))
    characters = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    is_digit, is_letter = characters - ord("0") < 10, (characters | 32) - ord("a") < 26
    is_kept = ~np.roll(is_digit, 1) & ((characters == ord("0")) | np.roll(is_letter, 1))
    masked = np.where(is_digit & ~is_kept, np.uint32(ord("1")), characters)
    groups: dict[str, list[int]] = {}
    for position, shape in enumerate(masked.tobytes().decode("utf-32-le").split("\0")[1:]):
        groups.setdefault(shape, []).append(position)
    starts = np.flatnonzero(characters == 0) + 1
    for shape in sorted(groups, key=lambda shape: -len(groups[shape])):
        positions = np.array(groups[shape])
        yield shape, positions, characters[starts[positions, None] + np.arange(len(shape))]
