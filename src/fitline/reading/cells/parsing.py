"""Reads a block of one column's cells in each way that they allow, and notes the signs they show."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.linalg.arrays import Array
from fitline.reading import arrow
from fitline.reading.arrow import Cells
from fitline.reading.cells.amounts import MARKS, parse_amount, read_amounts
from fitline.reading.cells.dates import Found, days, parse_date, read_dates
from fitline.reading.cells.evidence import MANY, Evidence, Example, ExampleOf, Sign
from fitline.reading.cells.words import Missing, by_shape, words_of
from fitline.reading.columns import Labels, Numbers, cut
from fitline.reading.labels import BOOLEANS

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_BAND = re.compile(r"[<>≤≥]=? ?\d+|\d+ ?(\+|or more|or less|[-–] ?\d+)")
_CODE = re.compile(r"[A-Z](?![a-z]).*\d.*|\d{3,}[A-Za-z]")
_MAY_BE_A_VALUE = re.compile(r"[\d-]|inf|true|false", re.IGNORECASE)
_MOST_WORD_SHAPES = 200  # values come in few shapes, so the rest of such a column is words too


Sighting: TypeAlias = tuple[int, int]  # the number of rows that show a sign, and the first of them


@dataclass
class Parsed:
    """One column of one block."""

    cells: Any  # as they came: Arrow's, a NumPy array of integers, `Numbers` or `Labels`
    signs: dict[str, Sighting]
    # Each row's value under the first answer and under the second: with a decimal point and a
    # comma, the day and the month first, or as h:mm and m:ss. NaN where it has none.
    readings: tuple[Numbers, Numbers] | None = None
    words: Labels | None = None
    distinct: dict[str, Iterable[object]] = field(default_factory=dict)  # some cells of each form

    def add_to(self, evidence: Evidence, part: int, example: ExampleOf) -> None:
        seen = evidence.examples.setdefault(part, {})
        examples: dict[int, Example] = {}
        for sign, (n_rows, row) in self.signs.items():
            evidence.rows[sign] = evidence.rows.get(sign, 0) + n_rows
            if sign not in seen:
                seen[sign] = examples[row] = examples.get(row) or example(self._text(row), row)
        for form, values in self.distinct.items():
            evidence.count_distinct(form, values)

    @property
    def is_plain(self) -> bool:
        """Whether the cells are bare numbers."""
        return Sign.NUMBER in self.signs and self.words is None

    def likely_values(self) -> Array:
        """Return the numbers by this block's own decimal mark, or else with 1.234 as 1234.

        If all cells are like that one, they add up under either mark.
        """
        if self.readings is None or Sign.NUMBER not in self.signs:
            return (
                np.full(len(self.cells), np.nan)
                if self.readings is None
                else self.readings[0].values
            )
        is_comma = Sign.POINT not in self.signs and bool(
            {Sign.COMMA, Sign.EITHER_POINT} & self.signs.keys()
        )
        return self.readings[is_comma].values

    def gaps_and_words(self) -> tuple[Array, Array]:
        """Mark the rows that are missing, and those with a word among values."""
        if self.readings is None:
            assert self.words is not None
            return self.words.codes < 0, np.zeros(len(self.cells), bool)
        is_unread = np.isnan(self.readings[0].values) & np.isnan(self.readings[1].values)
        n_words = self.signs.get(Sign.WORD, (0,))[0]
        is_word = is_unread & (
            False if self.words is None or not n_words else self.words.codes >= 0
        )
        return is_unread & ~is_word, is_word

    def words_in(self, rows: Sequence[int]) -> list[str]:
        return [text for row in rows if self.words is not None and (text := self._text(row))]

    def take(self, rows: Array) -> Any:
        """Return the cells of the rows in a mask."""
        is_arrow = isinstance(self.cells, pa.Array)
        return self.cells.filter(arrow.from_numpy(rows)) if is_arrow else cut(self.cells, rows)

    def without_words(self, rows: Array) -> Any:
        """Return the cells, with nulls for the words in the rows of a mask."""
        if self.words is None:
            return self.cells
        return arrow.with_nulls(self.cells, rows & np.isnan(self.likely_values()))

    def _text(self, row: int) -> str:
        if self.words is not None:
            return str(self.words.levels[code]) if (code := self.words.codes[row]) >= 0 else ""
        if Sign.TEXT in self.signs:
            return (self.cells[row].as_py() or "").strip()
        return f"{self.readings[0].values[row]:.15g}" if self.readings else ""


def parse_values(cells: Any, is_stored: bool) -> Parsed:
    """Parse numbers, dates or booleans that have a type: their own, or the one a parser gave."""
    form, numbers = Sign.NUMBER, cells
    if isinstance(cells, np.ndarray):
        numbers = Numbers(cells.astype(np.float64))
    elif not isinstance(cells, Numbers):
        if pa.types.is_temporal(cells.type):
            is_date = pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type)
            form, numbers = Sign.DATE if is_date else Sign.TIME, Numbers(days(cells))
        else:
            form = Sign.BOOLEAN if pa.types.is_boolean(cells.type) else Sign.NUMBER
            is_decimal = pa.types.is_decimal(cells.type)  # whose direct cast is not well rounded
            numbers = Numbers(arrow.to_numpy(cells.cast(pa.string()) if is_decimal else cells))
    values, (low, high, present) = numbers.values, numbers.extent
    if not present:
        return Parsed(cells, {}, (numbers, numbers))
    seen = (present, 0 if present == len(values) else int(np.argmax(values == values)))
    if is_stored:
        return Parsed(cells, {form: seen, Sign.STORED: seen}, (numbers, numbers))
    # The file's parser took these for whole numbers, or their decimal mark is known.
    size = max(-low, high)
    signs = {form: seen, Sign.UNIT: seen, Sign.DIGITS: seen}
    if size >= 1:
        signs[Sign.WHOLE] = seen
    if size >= 100:
        signs[Sign.HUNDREDS] = seen
    return Parsed(cells, signs, (numbers, numbers), None, {form: some_of(values)})


def some_of(values: Array) -> Iterator[float]:
    """Yield some values from all over a column, if anyone asks for them."""
    present = values[values == values]
    yield from present[:: max(1, len(present) // (MANY + 1))].tolist()


def signs_of_grouping(size: Array, is_whole: Any, is_either: Any) -> dict[str, Array]:
    """Return what hints that a cell like 8.990 counts thousands. `size` takes it for 8.99."""
    with np.errstate(all="ignore"):
        is_round = np.rint(1000 * size) % 10 == 0 if np.any(is_either) else False
    return {
        Sign.WHOLE: is_whole & (size >= 1),
        Sign.HUNDREDS: is_whole & (size >= 100),
        Sign.ROUND_EITHER: is_either & is_round,
    }


def parse_text(text: Cells, missing: Missing, typed: bool, earliest_year: int | None) -> Parsed:
    """Parse any text. In a `typed` part it stands beside true numbers, so it was meant as text."""
    if parsed := _parse_iso_dates(text, missing):
        return parsed
    words = words_of(text, missing.among_labels)
    levels: Any = words.levels
    counts = np.bincount(words.codes + 1, minlength=len(levels) + 1)[1:]
    values = np.full((2, len(levels) + 1), np.nan)  # the last entry serves the missing cells
    masks = {Sign.TEXT: counts > 0, Sign.WORD: counts > 0}
    if _MAY_BE_A_VALUE.search("".join(levels)) or not missing.among_values.isdisjoint(levels):
        masks |= _read_levels(levels, values, missing, typed, earliest_year)
    parsed = Parsed(text, {}, None, words)
    for sign, mask in masks.items():
        if len(positions := np.flatnonzero(mask)):
            first_row = int(np.argmax(words.codes == positions[0]))
            parsed.signs[sign] = (int(counts[positions].sum()), first_row)
            if sign in Sign.FORMS:
                parsed.distinct[sign] = [levels[k] for k in positions[: MANY + 1].tolist()]
    if parsed.distinct.keys() - {Sign.WORD}:
        parsed.readings = Numbers(values[0][words.codes]), Numbers(values[1][words.codes])
    are_initials = all(len(level) == 2 and level.isupper() for level in levels)
    if levels and are_initials and "NA" in missing.among_labels:
        parsed.signs |= {Sign.NA: (1, 0)} if arrow.matches(text, "NA").any() else {}
    return parsed


def _read_levels(
    levels: Sequence[str], values: Array, missing: Missing, typed: bool, earliest_year: int | None
) -> dict[str, Array]:
    """Write both readings of the distinct cells to `values`, and return the mask of each sign."""
    masks: dict[str, Array] = defaultdict(lambda: np.zeros(len(levels), bool))
    masks[Sign.WORD][:] = [level not in missing.among_values for level in levels]
    n_word_shapes = 0
    for shape, positions, characters in by_shape(levels):
        if shape in missing.among_values and levels[positions[0]] == shape:
            masks[Sign.DASH][positions] = shape == "-"
        elif found := _read_shape(shape, characters, typed, earliest_year):
            values[:, positions], signs = found
            is_value = ~np.isnan(values[:, positions]).all(axis=0)
            masks[Sign.WORD][positions] = ~is_value
            for sign, mask in signs.items():
                masks[sign][positions] = mask & is_value
        else:
            for sign, pattern in ((Sign.CODE, _CODE), (Sign.BAND, _BAND)):
                masks[sign][positions] = bool(pattern.fullmatch(shape))
            if (n_word_shapes := n_word_shapes + 1) > _MOST_WORD_SHAPES:
                break
    return masks


def _parse_iso_dates(text: Cells, missing: Missing) -> Parsed | None:
    """Let Arrow read 2024-01-31 08:00, whose cells are often all different."""
    if not _ISO_DATE.match(text[0].as_py() or ""):
        return None
    dates = arrow.with_nulls(text, arrow.to_mask(pc.is_in(text, value_set=missing.cells)))
    for iso in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            dates[:100].cast(iso)  # failing is slow, so fail early
            parsed = parse_values(dates.cast(iso), is_stored=True)
            parsed.cells, parsed.signs[Sign.TEXT] = text, (len(text), 0)
            return parsed
    return None


def _read_shape(
    shape: str, characters: Array, typed: bool, earliest_year: int | None
) -> Found | None:
    if shape.lower() in BOOLEANS:
        return np.full((2, 1), BOOLEANS[shape.lower()]), {Sign.BOOLEAN: True}
    if date := parse_date(shape):
        return read_dates(date, characters, earliest_year)
    if not (amount := parse_amount(shape)):
        return None
    values = read_amounts(amount, characters)
    size = np.fmin(*np.abs(values)) * (100 if amount.unit == "%" else 1)
    is_whole = amount.marks == MARKS and not amount.separator
    return values, {
        Sign.NUMBER: True,
        Sign.NUMBER_AS_TEXT: typed,
        Sign.UNIT + amount.unit: bool(amount.unit) | (size > 0),
        Sign.DIGITS: shape.isdigit(),
        Sign.PADDED: shape.isdigit() and shape.startswith("0") and len(shape) > 3,
        Sign.POINT: amount.marks == (".",),
        Sign.COMMA: amount.marks == (",",),
        Sign.EITHER_POINT: amount.separator == ".",
        Sign.EITHER_COMMA: amount.separator == ",",
        **signs_of_grouping(size, is_whole, bool(amount.separator)),
    }
