"""A column of text as its distinct cells, and what those say about its kind."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.linalg.arrays import Array
from fitline.reading import arrow
from fitline.reading.arrow import Cells
from fitline.reading.dates import parse_date
from fitline.reading.numbers import (
    MAGNITUDES,
    SAMPLE,
    Amount,
    is_money_or_share,
    parse_amount,
)

MISSING = (
    *("", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NAN", "-nan", "NaT"),
    *("null", "NULL", "\\N", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
# These mean "no value" among numbers, but among labels they may be labels.
DASHES = ("-", "--", "---", "–", "—", "?", ".", "..", "...", "na", "n.a.", "N.A.", "Null")
BOOLEANS = {"true": True, "false": False}

_MISSING_CELLS = arrow.strings(MISSING)
_PADDING = " \t\r\n\0\x1a\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"
_BAND = re.compile(r"[<>≤≥]=? ?\d+|\d+ ?(\+|or more|or less|[-–] ?\d+)")
_MANY = 20  # more distinct amounts than this are measurements, not the names of groups


@dataclass(frozen=True)
class Words:
    """Trimmed cells, as codes into the distinct ones, in order of appearance; -1 is missing."""

    codes: Array
    distinct: Cells

    @classmethod
    def of(cls, text: Cells, missing: Sequence[str]) -> Self:
        typed = text.dictionary_encode()
        tidy = pc.utf8_trim(typed.dictionary, _PADDING)
        if not arrow.to_mask(pc.string_is_ascii(tidy)).all():
            # Arrow's own utf8_normalize does not compose accents.
            tidy = arrow.strings([unicodedata.normalize("NFC", word) for word in tidy.to_pylist()])
            tidy = pc.replace_substring(tidy, "\u00a0", " ")  # the two look the same
        absent = arrow.to_mask(pc.is_in(tidy, value_set=arrow.strings(missing)))
        kept = tidy.filter(arrow.from_numpy(~absent)).dictionary_encode()
        recode = np.full(len(tidy) + 1, -1, np.int32)  # the last entry serves the nulls
        recode[:-1][~absent] = arrow.to_numpy(kept.indices, np.int32)
        return cls(recode[arrow.to_numpy(typed.indices, np.int32, -1)], kept.dictionary)

    def spread(self, values: Array) -> Array:
        """Return one value for each row, given one for each distinct cell."""
        return np.append(values, np.nan)[self.codes]

    def first_row(self, word: str) -> int:
        return int(np.argmax(self.codes == self.distinct.to_pylist().index(word)))

    def sample(self) -> dict[str, int]:
        """Return the first distinct cells, with the number of rows that hold each."""
        counts = np.bincount(self.codes + 1)[1 : SAMPLE + 1]
        return dict(zip(self.distinct[:SAMPLE].to_pylist(), counts.tolist(), strict=True))

    def are_numbers(self) -> bool:
        """Whether every cell is a number without a unit."""
        amounts = map(parse_amount, self.distinct.to_pylist())
        return all(amount and not amount.unit for amount in amounts)


def without_missing(text: Cells) -> Cells:
    """Return the cells trimmed, with nulls for the spellings of missing."""
    text = pc.ascii_trim_whitespace(text)
    absent = pc.is_in(text, value_set=_MISSING_CELLS)
    return pc.if_else(absent, pa.nulls(1, pa.string())[0], text) if absent.true_count else text


def starts_with_numbers(text: Cells) -> bool:
    """Spot the usual column of numbers, without the search for its distinct cells."""
    start = without_missing(text[:SAMPLE])
    try:
        start.cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return len(start.unique()) > _MANY or (len(text) <= SAMPLE and not start.null_count)


def kind_of(sample: dict[str, int]) -> str:
    """Return "numbers", "dates", "times", "booleans", "groups" or "labels".

    A column that is mostly numbers is numbers, so that its stray words are found and refused.
    """

    def prevail(words: Sequence[str]) -> bool:
        rows = sum(sample[word] for word in words)
        return 2 * len(words) > len(sample) or 2 * rows > sum(sample.values())

    if all(word.lower() in BOOLEANS for word in sample):
        return "booleans"
    dated = {word: fields for word in sample if (fields := parse_date(word))}
    if prevail(list(dated)):
        return "dates" if any("year" in fields for fields in dated.values()) else "times"
    amounts = {word: amount for word in sample if (amount := parse_amount(word))}
    if not prevail(_quantities(amounts)):
        return "labels"
    return "groups" if _are_groups(sample, amounts) else "numbers"


def _are_groups(sample: dict[str, int], amounts: dict[str, Amount]) -> bool:
    """Whether a few recurring cells name groups, as 0, 1, 2 and 3+ do, or 100m, 200m and mile."""
    others = sample.keys() - amounts.keys()
    if not others or len(sample) > _MANY or sum(sample.values()) < 3 * len(sample):
        return False
    are_measures = not any(_is_plain(amount.unit) for amount in amounts.values())
    return are_measures or any(map(_BAND.fullmatch, others))


def _is_plain(unit: str) -> bool:
    return is_money_or_share(unit) or unit in MAGNITUDES


def _quantities(amounts: dict[str, Amount]) -> list[str]:
    """Return the cells that are quantities. A few like "1 year" and "2 years" are labels."""
    units = {amount.unit for amount in amounts.values()}
    if len(units) == 1 or len(amounts) > max(_MANY, 4 * len(units)):
        return list(amounts)
    return [word for word, amount in amounts.items() if _is_plain(amount.unit)]
