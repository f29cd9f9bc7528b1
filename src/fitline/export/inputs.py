"""The columns that a prediction reads: what each holds, and how its cells find their levels."""

import math
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any

from fitline.design.cells import iso_days
from fitline.design.design import Factor
from fitline.design.encoding import Encoding
from fitline.design.grouping import Grouping
from fitline.graph import Key, Keys
from fitline.reading.cells.words import Missing, missing_values
from fitline.reading.columns import Label
from fitline.reading.labels import Lookup, meaning

# A column of more levels holds identifiers, which nobody types in another case.
MOST_LEVELS_IN_ANY_CASE = 1000
# The operations whose argument may well be a column of booleans.
_OF_BOOLEANS = ("+", "-", "*", "==", "in", "same", "truth", "missing")


class Holds(Enum):
    NUMBERS = "numbers"
    DATES = "dates"  # which count days since 1970-01-01
    TIMES = "times"  # which are fractions of a day
    TEXT = "text"
    UNKNOWN = "unknown"  # the column is only compared with another


@dataclass(frozen=True)
class InputColumn:
    name: str
    holds: Holds
    may_be_boolean: bool
    missing: Missing
    merged: Mapping[str, str]  # labels, each with the level that it joined in training
    is_percentage: bool

    @property
    def is_text(self) -> bool:
        return self.holds in (Holds.TEXT, Holds.UNKNOWN)

    def key(self, label: Label) -> Key:
        """Return the cell that stands for a label; NaN, which equals no cell, if none can."""
        if self.is_text:
            return str(label)
        value = iso_days(label) if self.holds == Holds.DATES else None
        value = meaning(label) if value is None else value  # type: ignore[assignment]
        return math.nan if value is None or isinstance(value, str) else float(value)


class LevelKeys(Keys):
    """Levels, which a cell finds as it does in the general route.

    With `any_case`, "LEEDS" finds "Leeds". `find` knows every such spelling, and `positions` lists
    the usual ones.
    """

    def __init__(self, column: InputColumn, levels: Sequence[Label], any_case: bool) -> None:
        super().__init__(levels)
        self.column, self.any_case = column, any_case

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.keys)

    def find(self, key: Any) -> int:
        if key != key:
            return len(self.keys) + 1
        if self.column.is_text:
            label, lookup = self.column.merged.get(key, key), self._lookup
            code = lookup._code_of_cell(label) if self.any_case else lookup.code(label)
            return len(self.keys) if code < 0 else code
        return super().find(key)

    @cached_property
    def positions(self) -> Mapping[Key, int]:
        keys = map(self.column.key, self.keys)
        found = {key: code for code, key in enumerate(keys) if key == key}
        if self.column.is_text:
            for text in self._other_spellings():
                tidy = unicodedata.normalize("NFC", text).replace("\u00a0", " ")
                if (code := self.find(tidy)) < len(self.keys):
                    found.setdefault(text, code)
        return {key: at for key, at in found.items() if key not in self.column.missing.among_labels}

    def _other_spellings(self) -> Iterator[str]:
        are_few = len(self.keys) <= MOST_LEVELS_IN_ANY_CASE
        for text in (*map(str, self.keys), *self.column.merged):
            yield from (text, unicodedata.normalize("NFD", text))
            if are_few:
                yield text.replace(" ", "\u00a0")
            if are_few and self.any_case:
                yield from (text.lower(), text.upper(), text.title(), text.capitalize())


def input_columns(encodings: Sequence[Encoding], groups: Grouping | None) -> dict[str, InputColumn]:
    """Return the columns that some models read, and those that choose among them."""
    factors = [f for e in encodings for f in (*e.design.factors, *e.design.offsets)]
    groupings = [effect.levels for e in encodings for effect in e.fixed_effects]
    groupings += [groups] if groups else []
    conventions, holds = encodings[0].conventions, _what_columns_hold(factors, groupings)
    numeric = _surely_not_booleans(factors, groupings)
    names = [name for encoding in encodings for name in encoding.design.inputs]
    columns = {}
    for name in dict.fromkeys([*names, *(groups.columns if groups else ())]):
        own, kind = conventions.of(name), holds.get(name, Holds.UNKNOWN)
        na, not_na = (
            frozenset(text for column, text in spellings if column in ("", name))
            for spellings in (conventions.na, conventions.not_na)
        )
        columns[name] = InputColumn(
            name,
            Holds.DATES if own.is_date else Holds.TIMES if own.is_time else kind,
            name not in numeric,
            missing_values(na - not_na, not_na, typed=True),
            own.merged,
            own.unit == "%",
        )
    return columns


def _levels(
    factors: Sequence[Factor], groupings: Sequence[Grouping]
) -> Iterator[tuple[str, Sequence[Label]]]:
    yield from ((factor.expression.column, factor.levels) for factor in factors if factor.levels)
    for grouping in groupings:
        yield from zip(grouping.columns, grouping.labels, strict=True)


def _what_columns_hold(
    factors: Sequence[Factor], groupings: Sequence[Grouping]
) -> dict[str, Holds]:
    """A column that anything reads as numbers holds them, since they can serve as labels too."""
    readers = [r for f in factors if not f.categorical for r in f.expression.readers()]
    holds = {r.columns[0]: Holds.TEXT for r in readers if r.operation == "in_levels"}
    levels = list(_levels(factors, groupings))
    holds |= {name: Holds.NUMBERS for name, _ in levels}
    holds |= {name: Holds.TEXT for name, labels in levels if not _are_doubles(labels)}
    holds |= {r.columns[0]: Holds.NUMBERS for r in readers if r.operation in ("column", "truth")}
    holds |= {r.columns[0]: Holds.DATES for r in readers if r.operation == "days"}
    for pair in (reader.columns for reader in readers if reader.operation == "same"):
        for known in filter(holds.__contains__, pair):
            holds = dict.fromkeys(pair, holds[known]) | holds
    return holds


def _are_doubles(labels: Sequence[Label]) -> bool:
    """A long identifier has more digits than a double, so it is matched as text."""
    return all(
        not isinstance(label, str) and abs(label) < 1e308 and float(label) == label
        for label in labels
    )


def _surely_not_booleans(factors: Sequence[Factor], groupings: Sequence[Grouping]) -> set[str]:
    names = {name for name, labels in _levels(factors, groupings) if type(labels[0]) is not bool}
    for factor in factors:
        if factor.expression.is_column and not (factor.boolean or factor.categorical):
            names.add(factor.expression.column)
        for part in factor.expression.walk():
            if part.operation not in _OF_BOOLEANS:
                names.update(argument.column for argument in part.arguments if argument.is_column)
    return names
