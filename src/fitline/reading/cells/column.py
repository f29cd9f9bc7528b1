"""One column on its way from cells to numbers or labels."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fitline.errors import InputError
from fitline.language import Message
from fitline.reading import arrow
from fitline.reading.arrow import Cells
from fitline.reading.cells.ambiguity import QUESTIONS, Answer, Surroundings, settle
from fitline.reading.cells.decisions import check_years, decide_form, decide_unit, refusal, remarks
from fitline.reading.cells.evidence import Evidence, Example, ExampleOf, Sign
from fitline.reading.cells.parsing import Parsed, parse_text, parse_values
from fitline.reading.cells.words import Missing, missing_values, tidied, words_of
from fitline.reading.columns import Column, Labels, Numbers, Place, as_label
from fitline.reading.conventions import ColumnConventions
from fitline.reading.labels import as_labels, whole_labels
from fitline.reading.options import ReadOptions

_READABLE = ("integer", "floating", "decimal", "temporal", "boolean", "null")


class Decision(NamedTuple):
    form: str | None  # one of Sign.FORMS, or None while every cell is missing
    unit: str = ""
    answer: Answer = Answer()


_NUMBERS, _WITH_POINTS = Decision(Sign.NUMBER), Decision(Sign.NUMBER, "", Answer("."))
_ALL_NUMBERS = Evidence({Sign.NUMBER: 1})
_ALL_WITH_POINTS = Evidence({Sign.NUMBER: 1, Sign.POINT: 1}, {0: {Sign.POINT: Example("", "")}})
_OF_BARE_NUMBERS = {
    *(Sign.NUMBER, Sign.STORED, Sign.TEXT, Sign.UNIT),
    *(Sign.POINT, Sign.DIGITS, Sign.WHOLE, Sign.HUNDREDS),
}


@dataclass
class ColumnReader:
    """`expect` is "numbers", "labels", "categories" or None, as `Wanted.of` describes."""

    name: str
    expect: str | None
    options: ReadOptions
    na: frozenset[str] = frozenset()
    not_na: frozenset[str] = frozenset()
    saved: ColumnConventions | None = None
    evidence: Evidence = field(default_factory=Evidence)
    form: str | None = None  # as last decided

    @property
    def holds_labels(self) -> bool:
        return self.expect in ("labels", "categories") or self.form == Sign.WORD

    def missing(self, typed: bool = False) -> Missing:
        return missing_values(self.na, self.not_na, typed)

    def parse(self, cells: Any, typed: bool) -> Parsed:
        if isinstance(cells, Numbers) and self.expect != "labels":
            return parse_values(cells, is_stored=typed)
        cells = self._decoded(cells)
        is_text = arrow.is_text(cells)
        if isinstance(cells, Labels):
            return Parsed(cells, {Sign.CATEGORY: (len(cells.codes), 0)})
        if self.expect == "labels":
            words = words_of(cells, self.missing(typed).among_labels) if is_text else None
            return Parsed(cells, {Sign.TEXT: (len(cells), 0)} if is_text else {}, None, words)
        if is_text:
            return parse_text(cells, self.missing(typed), typed, self.options.earliest_year)
        return parse_values(cells, is_stored=typed)

    def _decoded(self, cells: Any) -> Any:
        """Undo the encodings that say nothing about what the values mean."""
        if isinstance(cells, Labels) and self.expect == "numbers":
            levels = arrow.strings([str(level) for level in cells.levels])
            return levels.take(arrow.from_numpy(cells.codes, cells.codes < 0))
        if not isinstance(cells, pa.Array) or arrow.is_text(cells):
            return cells
        stored = cells.type
        if pa.types.is_dictionary(stored):
            if stored.ordered:
                return self._decoded(replace(_coded(cells), declared=True))
            return self._decoded(cells.dictionary).take(cells.indices)
        if any(getattr(pa.types, f"is_{kind}")(stored) for kind in _READABLE):
            return cells
        try:
            return cells.cast(pa.string())
        except pa.ArrowException:
            raise InputError(
                f"Column {self.name!r} has the type {stored}, which is neither numbers nor "
                "labels. Convert it, or leave it out with --drop."
            ) from None

    def observe(self, parsed: Parsed, part: int, example: ExampleOf, is_all: bool) -> None:
        """Add a block to the evidence. If it `is_all` and leaves no question, a summary will do."""
        if is_all and self._is_open_and_shut(parsed.signs):
            self.evidence = _ALL_WITH_POINTS if Sign.POINT in parsed.signs else _ALL_NUMBERS
        else:
            parsed.add_to(self.evidence, part, example)

    def decide(self, part: Surroundings) -> Decision:
        """Return how to read this part's cells, on the evidence so far, or refuse one of them."""
        name, evidence, saved = self.name, self.evidence, self.saved
        if self._is_open_and_shut(evidence.rows):
            return _WITH_POINTS if Sign.POINT in evidence.rows else _NUMBERS
        if self.expect == "categories":
            return self._decide_categories(part)
        form = decide_form(name, evidence, self.expect)
        if form not in QUESTIONS:
            return Decision(form)
        unit = decide_unit(name, evidence)
        if saved and self.expect == "numbers":
            self._check_as_fitted(saved, form, unit)
        if Sign.TEXT not in evidence.rows:
            return Decision(form)
        if self.options.earliest_year is None:
            check_years(name, evidence)
        question = QUESTIONS[form]
        given = getattr(self.options, question.option)
        return Decision(
            form, unit, settle(name, question, evidence, part, given, saved and saved.answer)
        )

    def _decide_categories(self, part: Surroundings) -> Decision:
        """Read levels as numbers where that is clear, and otherwise as they were typed."""
        if Sign.TEXT in self.evidence.rows and not part.dialect.typed:
            mark = (self.saved and self.saved.answer) or self.options.decimal
            with suppress(InputError):
                question = QUESTIONS[Sign.NUMBER]
                # A mark that the model saved yields to cells that prove the other, as "0,5" does.
                is_proved = question.proved(self.evidence.examples.get(part.number, ()))
                answer = settle(
                    self.name, question, self.evidence, part, None if is_proved else mark, None
                )
                return Decision(Sign.NUMBER, "", answer._replace(note=None))
        return Decision(Sign.WORD)

    def _is_open_and_shut(self, signs: Mapping[str, object]) -> bool:
        """Whether these are bare numbers, with nothing to decide. In a wide table the rest adds up."""
        is_fitted_otherwise = self.saved is not None and (self.saved.is_date or self.saved.is_time)
        return (
            Sign.NUMBER in signs
            and signs.keys() <= _OF_BARE_NUMBERS
            and self.expect in (None, "numbers")
            and not (self.options.decimal or is_fitted_otherwise)
        )

    def _check_as_fitted(self, saved: ColumnConventions, form: str, unit: str) -> None:
        """Refuse values on another scale than the model's: a spreadsheet counts days from 1899."""
        fitted = Sign.DATE if saved.is_date else Sign.TIME if saved.is_time else Sign.NUMBER
        if form != fitted and not (
            form == Sign.TIME and fitted == Sign.NUMBER and saved.is_time is None
        ):
            reason = f"is a {form}, and the model was fitted on {fitted}s. Give {fitted}s here too"
            reason += "; in a spreadsheet, format the cells as such" * (form == Sign.NUMBER)
            raise refusal(self.name, self.evidence.example(form), reason)
        if unit not in ("", saved.unit) and (saved.unit or unit == "%"):
            fitted = repr(saved.unit) if saved.unit else "bare numbers"
            reason = f"is in {unit!r}, and the model was fitted on {fitted}. Convert it"
            raise refusal(self.name, self.evidence.example(Sign.UNIT + unit), reason)

    def convert(self, parsed: Parsed, decision: Decision, typed: bool, place: Place) -> Column:
        form = decision.form
        if form == Sign.WORD or parsed.readings is None:
            labels = self._labels(parsed, typed)
            if form == Sign.WORD or self.expect == "categories":
                return labels
            numbers = Numbers(np.full(len(labels.codes), np.nan))
        else:
            answers = QUESTIONS[form].answers if form in QUESTIONS else ()
            value = decision.answer.value
            numbers = self._without_codes(
                parsed.readings[0 if value is None else answers.index(value)]
            )
        if self.expect == "categories" and parsed.words is not None:
            return self._numbers_and_words(parsed.words, numbers)
        if form == Sign.BOOLEAN and self.expect is None:
            return Labels(np.nan_to_num(numbers.values, nan=-1).astype(np.int8), (False, True))
        self._check_values(numbers, decision.unit, place)
        if form == Sign.DATE or decision.unit:
            return Numbers(numbers.values, form == Sign.DATE, decision.unit)
        return numbers

    def _without_codes(self, numbers: Numbers) -> Numbers:
        if not self.na:
            return numbers
        return Numbers(
            np.where(np.isin(numbers.values, self.missing().numbers), np.nan, numbers.values)
        )

    def _check_values(self, numbers: Numbers, unit: str, place: Place) -> None:
        low, high, _ = numbers.extent
        # A spreadsheet stores 12% as 0.12, so only a larger bare number is in doubt.
        lacks_percent = self.saved is not None and self.saved.unit == "%" and not unit
        limit = 1 if lacks_percent else sys.float_info.max
        if max(-low, high) > limit:
            cause = (
                "has no '%', and the model was fitted on percentages. Write 12% or 0.12"
                if lacks_percent
                else "is infinite (inf). Correct it, or leave the cell empty"
            )
            row = int(np.argmax(np.abs(numbers.values) > limit))
            raise InputError(f"Column {self.name!r}, {place(row)}: the value {cause}.")

    def _labels(self, parsed: Parsed, typed: bool) -> Labels:
        missing, cells = self.missing(typed), parsed.cells
        if parsed.words is not None:
            labels = parsed.words
        elif arrow.is_text(cells):
            labels = words_of(cells, missing.among_labels)
        else:
            labels = _typed_labels(cells)
            if labels.declared and all(isinstance(level, str) for level in labels.levels):
                labels = tidied(labels, missing.among_labels)
            elif Sign.TEXT in self.evidence.rows:  # in another file, whose "7" is this file's 7
                labels = tidied(labels.renamed(list(map(str, labels.levels))), missing.among_labels)
            elif self.na:
                labels = labels.renamed(
                    [None if v in missing.numbers else v for v in labels.levels]
                )
        if self.saved and self.saved.merged:
            merged: Any = self.saved.merged
            return labels.renamed([merged.get(level, level) for level in labels.levels])
        return labels

    def _numbers_and_words(self, words: Labels, numbers: Numbers) -> Labels:
        """Name levels by their value, such as 0.5 for "0,5", where a float holds all of it."""
        values = np.full(len(words.levels) + 1, np.nan)
        values[words.codes] = numbers.values
        pairs = zip(words.levels, values.tolist(), strict=False)
        gaps = self.missing().among_values
        return words.renamed([v if abs(v) < 2**53 else None if w in gaps else w for w, v in pairs])

    def remarks(self, decision: Decision) -> list[Message]:
        if decision is _NUMBERS or decision is _WITH_POINTS:
            return []
        found = remarks(
            self.name, self.evidence, decision.form, decision.unit, guessed=self.expect is None
        )
        return [note for note in (*found, decision.answer.note) if note]


def _typed_labels(cells: Any) -> Labels:
    if isinstance(cells, (Numbers, Labels)):
        return as_labels(cells)
    if isinstance(cells, np.ndarray):
        return whole_labels(cells)
    if pa.types.is_null(cells.type) or pa.types.is_floating(cells.type):
        return as_labels(Numbers(arrow.to_numpy(cells)))
    return _coded(cells.dictionary_encode())


def _coded(cells: Cells) -> Labels:
    levels = tuple(map(as_label, cells.dictionary.to_pylist()))
    return Labels(arrow.to_numpy(cells.indices, np.int32, -1), levels)
