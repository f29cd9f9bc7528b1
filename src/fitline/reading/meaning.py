"""What a column's cells mean: numbers or labels, the same from the first row to the last."""

from typing import Any

import numpy as np
import pyarrow as pa

from fitline.errors import InputError
from fitline.linalg.arrays import Array
from fitline.reading import arrow
from fitline.reading.arrow import Cells
from fitline.reading.columns import Column, Label, Labels, Numbers
from fitline.reading.dates import DATES_NOTE, TIMES_NOTE, DateSpelling, days
from fitline.reading.levels import LevelWatch, note_codes
from fitline.reading.numbers import NumberSpelling
from fitline.reading.parts import BadCellError, Dialect, Note, Place, quoted
from fitline.reading.words import (
    BOOLEANS,
    DASHES,
    MISSING,
    Words,
    kind_of,
    starts_with_numbers,
    without_missing,
)

_READABLE = ("integer", "floating", "decimal", "temporal", "boolean", "null", "dictionary")
_PADDED_DASH = " +- {2,}"  # how a spreadsheet's accounting format writes zero


def as_label(value: Any) -> Label:
    return value if isinstance(value, (str, bool, int, float)) else str(value)


class ColumnReader:
    """Converts one column, chunk after chunk and file after file.

    Its `kind` is "numbers", "labels" or "booleans", or None until a cell has shown which.
    """

    def __init__(self, name: str, expect: str | None, note: Note) -> None:
        self.name, self._expect, self._say = name, expect, note
        self.kind = expect if expect in ("numbers", "labels") else None
        self._watch = LevelWatch(self._note)
        self._had_text = False

    def start_part(self, dialect: Dialect) -> None:
        """Forget how the last file spelled its values."""
        self._dialect = dialect
        self.numbers = NumberSpelling(dialect, self._note)
        self._written_as: str | None = None  # what `kind_of` made of this file's first values
        self.plain = False  # whether the last text was nothing but bare numbers

    def settle(self, cells: Any, dialect: Dialect) -> None:
        """Decide the kind from these cells, unless they are all missing."""
        if isinstance(cells, (Numbers, Labels)):
            self.kind = "numbers" if isinstance(cells, Numbers) else "labels"
            return
        cells = self._decoded(cells)
        if arrow.is_text(cells.type):
            self.kind = self._kind_of_text(cells, dialect)
            if self.kind == "numbers" and self._expect is None:
                note_codes(cells, self._note)
        elif pa.types.is_dictionary(cells.type):
            self.kind = "labels"
        elif cells.null_count < len(cells):
            self.kind = "booleans" if cells.type == pa.bool_() else "numbers"

    def convert(self, cells: Any, place: Place) -> Column:
        if not isinstance(cells, (Numbers, Labels)):
            cells = self._decoded(cells)
            is_text = arrow.is_text(cells.type)
            cells = self._from_text(cells, place) if is_text else self._from_typed(cells)
        if self.kind != "numbers":
            if isinstance(cells, Numbers):
                return self._coded(_with_nulls(cells.values))
            return _tidied(cells) if cells.declared else cells
        if isinstance(cells, Labels):
            return self.convert(_as_text(cells), place)
        if (infinite := np.isinf(cells.values)).any():
            raise InputError(
                f"Column {self.name!r}, {place(int(infinite.argmax()))}: the value is infinite "
                "(inf). Correct it, or leave the cell empty."
            )
        return cells

    def _kind_of_text(self, text: Cells, dialect: Dialect) -> str | None:
        if not (dialect.typed or self._expect) and starts_with_numbers(text):
            return "numbers"
        words = Words.of(text, MISSING + DASHES)
        if not len(words.distinct):
            return None
        if self._expect == "categories":
            return "labels" if dialect.typed or not words.are_numbers() else "numbers"
        kind = kind_of(words.sample())
        if kind == "groups":
            self._note("mixes numbers with bands or words, so it was read as categories.")
        if kind == "groups" or (dialect.typed and kind == "booleans"):
            return "labels"
        if dialect.typed and kind == "numbers":
            if arrow.matches(words.distinct, r"-?\d+").all():
                self._note("holds whole numbers stored as text, which were read as categories.")
                return "labels"
            self._note("holds numbers stored as text, which were read as numbers.")
        return "numbers" if kind in ("dates", "times") else kind

    def _decoded(self, cells: Cells) -> Cells:
        """Undo the encodings that say nothing about what the values mean."""
        stored = cells.type
        if pa.types.is_dictionary(stored) and not stored.ordered:
            return self._decoded(cells.dictionary).take(cells.indices)
        if not arrow.is_text(stored) and any(
            getattr(pa.types, f"is_{x}")(stored) for x in _READABLE
        ):
            return cells
        try:
            return cells.cast(pa.string())
        except pa.ArrowException:
            raise InputError(
                f"Column {self.name!r} has the type {stored}, which is neither numbers nor "
                "labels. Convert it, or leave it out with --drop."
            ) from None

    def _from_typed(self, cells: Cells) -> Column:
        if self.kind != "numbers" or pa.types.is_dictionary(cells.type):
            return self._coded(cells)
        if pa.types.is_temporal(cells.type):
            is_date = pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type)
            self._note(DATES_NOTE if is_date else TIMES_NOTE)
            return Numbers(days(cells), is_date)
        if pa.types.is_decimal(cells.type):
            cells = cells.cast(pa.string())  # the direct cast is not correctly rounded
        return Numbers(arrow.to_numpy(cells))

    def _coded(self, cells: Cells) -> Labels:
        if pa.types.is_null(cells.type):
            return Labels(np.full(len(cells), -1, np.int32), ())
        if pa.types.is_floating(cells.type):
            cells = _with_nulls(arrow.to_numpy(cells))
        coded = cells.dictionary_encode()
        levels = tuple(map(as_label, coded.dictionary.to_pylist()))
        if self._had_text:  # in an earlier file, whose "7" is this file's 7
            levels = tuple(map(str, levels))
        return Labels(arrow.to_numpy(coded.indices, np.int32, -1), levels, coded.type.ordered)

    def _from_text(self, text: Cells, place: Place) -> Column:
        if self.kind == "numbers" and self._written_as in (None, "numbers"):
            values = self.numbers.read_plain(without_missing(text))
            self.plain = values is not None and self.numbers.bare
            self._written_as = "numbers" if self.plain else self._written_as
            if values is not None:
                return Numbers(values)
        if self.kind == "labels":
            words = Words.of(text, ("",) if self._dialect.typed else MISSING)
        else:
            words = Words.of(text, MISSING + DASHES)
        try:
            if self.kind == "numbers":
                if (words.codes < 0).any() and arrow.matches(text, _PADDED_DASH).any():
                    self._note("has '-', which was read as missing. If it means zero, write 0.")
                values = words.spread(self._values(words))
                return Numbers(values, self._written_as == "dates", self.numbers.unit or "")
            return _booleans(words) if self.kind == "booleans" else self._labels(words, text)
        except BadCellError as error:
            row = words.first_row(error.text)
            raise InputError(
                f"Column {self.name!r}, {place(row)}: {quoted(error.text)} {error.reason}."
                + self._way_out(error.text, row)
            ) from None

    def _values(self, words: Words) -> Array:
        """Return the number that each distinct cell stands for."""
        if not len(words.distinct):
            return np.empty(0)
        if self._written_as is None:
            self._written_as = kind_of(words.sample())
            self._dates = DateSpelling(self._written_as == "times", self._note)
        if self._written_as == "booleans":
            return np.array(_truths(words), float)
        if self._written_as in ("dates", "times"):
            self._note(DATES_NOTE if self._written_as == "dates" else TIMES_NOTE)
            return self._dates.read(words.distinct)
        return self.numbers.read(words.distinct)

    def _labels(self, words: Words, text: Cells) -> Labels:
        levels = tuple(words.distinct.to_pylist())
        self._had_text |= bool(levels)
        if self._expect is None and not self._dialect.typed:
            self._watch.check_not_numbers(words)
        self._watch.observe(levels, text)
        return Labels(words.codes, levels)

    def _way_out(self, text: str, row: int) -> str:
        if text == self.name:
            return " It looks like a second copy of the header: delete that line."
        advice = " If that row holds units, delete it." if row == 0 else ""
        if self._expect is None:
            advice += " To leave the column out, use --drop; for categories, C() in a formula."
        return advice

    def _note(self, remark: str) -> None:
        self._say(f"Column {self.name!r} {remark}")


def _truths(words: Words) -> list[bool]:
    distinct = words.distinct.to_pylist()
    for word in distinct:
        if word.lower() not in BOOLEANS:
            raise BadCellError(word, "is neither true nor false, as the cells above it are")
    return [BOOLEANS[word.lower()] for word in distinct]


def _booleans(words: Words) -> Labels:
    truths = _truths(words)
    levels = tuple(sorted(set(truths)))
    return Labels(np.array([*map(levels.index, truths), -1], np.int32)[words.codes], levels)


def _tidied(labels: Labels) -> Labels:
    """Trim a categorical's levels as those of plain text are, and merge any that then agree."""
    texts = [level for level in labels.levels if isinstance(level, str)]
    if not texts or len(texts) < len(labels.levels):
        return labels
    words = Words.of(arrow.strings(texts), ("",))
    levels = tuple(words.distinct.to_pylist())
    if levels == labels.levels:
        return labels
    return Labels(np.append(words.codes, -1)[labels.codes], levels, declared=True)


def _as_text(labels: Labels) -> Cells:
    levels = arrow.strings([str(level) for level in labels.levels])
    return levels.take(arrow.from_numpy(labels.codes, labels.codes < 0))


def _with_nulls(values: Array) -> Cells:
    return arrow.from_numpy(values, np.isnan(values))
