"""What a column's cells mean: numbers or labels, the same from the first row to the last."""

import unicodedata
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.errors import InputError
from fitline.tables.columns import Column, Label, Labels, Numbers
from fitline.tables.reading import arrow
from fitline.tables.reading.arrow import Cells
from fitline.tables.reading.dates import DATES_NOTE, TIMES_NOTE, DateSpelling, days
from fitline.tables.reading.numbers import SAMPLE, NumberSpelling
from fitline.tables.reading.parts import BadCellError, Dialect, Note, Place, quoted
from fitline.tables.reading.words import BOOLEANS, DASHES, MISSING, Words, kind_of
from fitline.text import listing

EXPECTATIONS = (None, "numbers", "labels", "categories")
_NUMERIC = ("numbers", "dates", "times")
_COMPARED_LEVELS = 1_000  # levels are compared for likeness up to this many


def as_label(value: Any) -> Label:
    return value if isinstance(value, (str, bool, int, float)) else str(value)


class ColumnReader:
    """Converts one column, chunk after chunk and file after file."""

    def __init__(self, name: str, expect: str | None, note: Note) -> None:
        if expect not in EXPECTATIONS:
            raise ValueError(f"A column cannot be expected to hold {expect!r}.")
        self.name, self._expect, self._say = name, expect, note
        self.kind = expect if expect in ("numbers", "labels") else None
        self._spellings: dict[str, str] = {}

    def start_part(self, dialect: Dialect) -> None:
        """Forget how the last file spelled its numbers and dates."""
        self._dialect = dialect
        self.numbers = NumberSpelling(dialect, self._note)
        self._dates: DateSpelling | None = None
        self.plain = False  # whether the last text was nothing but bare numbers
        self._has_values = False

    def settle(self, cells: Any, dialect: Dialect) -> None:
        """Decide the kind from these cells, unless they are all missing."""
        if isinstance(cells, (Numbers, Labels)):
            self.kind = "numbers" if isinstance(cells, Numbers) else "labels"
        elif not arrow.is_text((cells := self._decoded(cells)).type):
            if cells.null_count < len(cells):
                is_label = pa.types.is_dictionary(cells.type)
                self.kind = "labels" if is_label else "numbers"
                self.kind = "booleans" if cells.type == pa.bool_() else self.kind
        elif not (dialect.typed or self._expect) and _starts_with_many_numbers(cells):
            self.kind = "numbers"
        elif len((words := Words.of(cells, MISSING + DASHES)).distinct):
            self.kind = self._kind_of_text(words, dialect)

    def _kind_of_text(self, words: Words, dialect: Dialect) -> str:
        categories = self._expect == "categories"
        if categories and (dialect.typed or not _all_numbers_or_few(words)):
            return "labels"
        kind = kind_of(words.sample(), strict=categories)
        if dialect.typed and kind == "booleans":
            return "labels"
        if dialect.typed and kind == "numbers":
            if arrow.matches(words.distinct, r"-?\d+").all():
                self._note("holds whole numbers stored as text, which were read as categories.")
                return "labels"
            self._note("holds numbers stored as text, which were read as numbers.")
        return kind

    def convert(self, cells: Any, place: Place) -> Column:
        if not isinstance(cells, (Numbers, Labels)):
            cells = self._decoded(cells)
            is_text = arrow.is_text(cells.type)
            cells = self._from_text(cells, place) if is_text else self._from_typed(cells)
        if self.kind not in _NUMERIC:
            return cells if isinstance(cells, Labels) else self._coded(_without_nan(cells))
        if isinstance(cells, Labels):
            cells = self._levels_as_numbers(cells, place)
        if (infinite := np.isinf(cells.values)).any():
            raise InputError(
                f"Column {self.name!r}, {place(int(infinite.argmax()))}: the value is infinite "
                "(inf). Correct it, or leave the cell empty."
            )
        return cells

    def _decoded(self, cells: Cells) -> Cells:
        """Undo the encodings that say nothing about what the values mean."""
        if pa.types.is_dictionary(cells.type) and not cells.type.ordered:
            values = self._decoded(cells.dictionary)
            return values.take(cells.indices)
        kind = cells.type
        try:
            if arrow.is_text(kind) or kind in (pa.binary(), pa.large_binary(), pa.binary_view()):
                return cells.cast(pa.string())
        except pa.ArrowInvalid:
            kind = pa.binary()
        else:
            checks = ("integer", "floating", "decimal", "temporal", "boolean", "null", "dictionary")
            if any(getattr(pa.types, f"is_{check}")(kind) for check in checks):
                return cells
        raise InputError(
            f"Column {self.name!r} has the type {kind}, which is neither numbers nor labels. "
            "Convert it, or leave it out with --drop."
        )

    def _from_typed(self, cells: Cells) -> Column:
        if self.kind not in _NUMERIC or pa.types.is_dictionary(cells.type):
            return self._coded(cells)
        if pa.types.is_temporal(cells.type):
            is_date = pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type)
            self._note(DATES_NOTE if is_date else TIMES_NOTE)
            return Numbers(days(cells))
        return Numbers(arrow.to_numpy(cells))

    def _coded(self, cells: Cells) -> Labels:
        if cells.null_count == len(cells) and not pa.types.is_dictionary(cells.type):
            return Labels(np.full(len(cells), -1, np.int32), ())
        if pa.types.is_floating(cells.type):
            cells = _without_nan(Numbers(arrow.to_numpy(cells)))
        coded = cells.dictionary_encode()
        levels = tuple(map(as_label, coded.dictionary.to_pylist()))
        if self._spellings and not coded.type.ordered:  # an earlier file had text here
            levels = tuple(map(str, levels))
        return Labels(arrow.to_numpy(coded.indices, np.int32, -1), levels, coded.type.ordered)

    def _levels_as_numbers(self, labels: Labels, place: Place) -> Numbers:
        texts = [str(int(level) if isinstance(level, bool) else level) for level in labels.levels]
        cells = arrow.strings(texts).take(arrow.from_numpy(labels.codes, labels.codes < 0))
        numbers = self._from_text(cells, place)
        assert isinstance(numbers, Numbers)
        return numbers

    def _from_text(self, text: Cells, place: Place) -> Column:
        numeric = self.kind in _NUMERIC
        if self.kind == "numbers" and self._dates is None:
            values = self.numbers.read_plain(_without_missing(text))
            self.plain = values is not None and self.numbers.bare
            if values is not None:
                self._has_values |= self.numbers.bare
                return Numbers(values)
        if self.kind == "labels":
            words = Words.of(text, ("",) if self._dialect.typed else MISSING)
        else:
            words = Words.of(text, MISSING + DASHES)
        try:
            if numeric:
                return Numbers(words.spread(self._values(words)))
            return self._booleans(words) if self.kind == "booleans" else self._labels(words, text)
        except BadCellError as error:
            row = words.first_row(error.text)
            raise InputError(
                f"Column {self.name!r}, {place(row)}: {quoted(error.text)} {error.reason}."
                + self._way_out(error.text)
            ) from None

    def _way_out(self, text: str) -> str:
        if text == self.name:
            return " It looks like a second copy of the header: delete that line."
        if self._expect == "numbers":
            return ""
        return (
            " Delete a row of units or totals. If the column holds categories, wrap it in C() "
            "in a formula; to leave it out, use --drop."
        )

    def _values(self, words: Words) -> Any:
        if not len(words.distinct):
            return np.empty(0)
        if not self._has_values:
            self._has_values = True
            # A saved model knows only that the column was numbers, and not how they were written.
            kind = kind_of(words.sample()) if self._expect == "numbers" else self.kind
            if kind == "booleans":
                self._has_values = False
                return [float(BOOLEANS[word.lower()]) for word in self._checked_booleans(words)]
            if kind in ("dates", "times"):
                self._dates = DateSpelling(clock=kind == "times")
                self._note(DATES_NOTE if kind == "dates" else TIMES_NOTE)
        return (self._dates or self.numbers).read(words.distinct)

    def _checked_booleans(self, words: Words) -> list[str]:
        distinct = words.distinct.to_pylist()
        for word in distinct:
            if word.lower() not in BOOLEANS:
                raise BadCellError(word, "is neither true nor false, as the cells above it are")
        return distinct

    def _booleans(self, words: Words) -> Labels:
        truth = [BOOLEANS[word.lower()] for word in self._checked_booleans(words)]
        levels = tuple(sorted(set(truth)))
        recode = np.array([*map(levels.index, truth), -1], np.int32)
        return Labels(recode[words.codes], levels)

    def _labels(self, words: Words, text: Cells) -> Labels:
        levels = tuple(words.distinct.to_pylist())
        if self._expect != "labels" and len(self._spellings) < _COMPARED_LEVELS:
            if self._expect is None and self._spellings and not self._dialect.typed:
                self._check_still_labels(words)
            self._note_lookalikes(levels[:_COMPARED_LEVELS])
            self._note_code_na(levels, text)
        return Labels(words.codes, levels)

    def _check_still_labels(self, words: Words) -> None:
        """Refuse a column that opened with a run of some word, and turns out to be numbers."""
        if len(self._spellings) < 5 and len(words.distinct) > SAMPLE // 4:
            sample = words.sample()
            if kind_of(sample) != "labels":
                raise BadCellError(
                    next(word for word in reversed(sample)),
                    f"is one of many numbers below {listing(list(self._spellings.values()))}. "
                    "Correct those words, or leave their cells empty",
                )

    def _note_lookalikes(self, levels: tuple[str, ...]) -> None:
        for level in levels:
            key = unicodedata.normalize("NFKC", level).casefold().rstrip(".")
            if (first := self._spellings.setdefault(key, level)) != level:
                self._note(
                    f"has both {quoted(first)} and {quoted(level)}, which were kept apart. "
                    "If they are one thing, spell them alike."
                )
                return

    def _note_code_na(self, levels: tuple[str, ...], text: Cells) -> None:
        codes = all(len(level) == 2 and level.isupper() for level in levels)
        if codes and levels and "NA" not in levels and arrow.matches(text, "NA").any():
            self._note("has 'NA', which was read as missing. If it is a code, rename it.")

    def _note(self, remark: str) -> None:
        self._say(f"Column {self.name!r} {remark}")


_MISSING_CELLS = arrow.strings(MISSING)


def _without_missing(text: Cells) -> Cells:
    text = pc.ascii_trim_whitespace(text)
    absent = pc.is_in(text, value_set=_MISSING_CELLS)
    return pc.if_else(absent, pa.nulls(1, pa.string())[0], text) if absent.true_count else text


def _without_nan(numbers: Numbers) -> Cells:
    return arrow.from_numpy(numbers.values, np.isnan(numbers.values))


def _starts_with_many_numbers(text: Cells) -> bool:
    """The usual case, which is not worth a search for the distinct cells."""
    start = _without_missing(text[:SAMPLE])
    try:
        start.cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return len(start.unique()) > SAMPLE // 4 or (len(text) <= SAMPLE and not start.null_count)


def _all_numbers_or_few(words: Words) -> bool:
    """Whether a sample can speak for these words: it holds them all, or none has a letter."""
    return len(words.distinct) <= SAMPLE or bool(arrow.matches(words.distinct, r"[-\d.,]+").all())
