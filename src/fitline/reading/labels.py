"""Columns seen as numbers or as labels, and labels matched across the ways of typing them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from fitline.linalg.arrays import Array
from fitline.reading.columns import Batch, Column, Label, Labels, Numbers
from fitline.reading.similar import are_one_word, by_letters, letters

BOOLEANS = {"true": True, "false": False}
# A leading zero marks a code, such as the postcode 0150. Past 15 digits only an integer is exact.
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d{0,14})(\.\d+)?|[1-9]\d{15,99})")
_WHOLE = re.compile(r"[+-]?\d{1,100}")
# Whole numbers that span less than this, or than a few times their count, are coded by marking
# those that occur, which is ten times faster than sorting.
_COUNTABLE = 1 << 20


def is_missing(column: Column) -> Array:
    return np.isnan(column.values) if isinstance(column, Numbers) else column.codes < 0


def has_gaps(column: Column) -> bool:
    if isinstance(column, Numbers):
        return column.extent.present < len(column.values)
    return bool(np.minimum.reduce(column.codes, initial=0) < 0)


def numbers(batch: Batch, name: str) -> Array:
    """Return a column's values. Booleans count as 0 and 1, and a missing value is NaN."""
    column = batch.columns[name]
    if isinstance(column, Numbers):
        return column.values
    return np.array([*column.levels, np.nan], dtype=float)[column.codes]


def as_labels(column: Column) -> Labels:
    """Return a column as labels. Numbers become their distinct values, whole ones as integers."""
    if isinstance(column, Labels):
        return column
    values, (low, high, present) = column.values, column.extent
    if present < len(values):
        filled = ~is_missing(column)
        labels = as_labels(Numbers(values[filled]))
        codes = np.full(len(values), -1, np.int32)
        codes[filled] = labels.codes
        return Labels(codes, labels.levels)
    if max(-low, high) < 2**53 and np.array_equal(whole := values.astype(np.int64), values):
        return whole_labels(whole)
    distinct, inverse = np.unique(values, return_inverse=True)
    return Labels(inverse, tuple(int(v) if v.is_integer() else v for v in distinct.tolist()))


class WholeLevels(tuple[int, ...]):
    """Integer levels that keep their array: making it anew from a million is slow."""

    array: Array

    @classmethod
    def of(cls, array: Array) -> "WholeLevels":
        levels = cls(array.tolist())
        levels.array = array
        return levels


def whole_labels(values: Array) -> Labels:
    """Return integers as labels, with their levels in rising order."""
    low, high = (int(values.min()), int(values.max())) if len(values) else (0, -1)
    if high - low > max(_COUNTABLE, 4 * len(values)) or high >= 2**63:
        distinct, inverse = np.unique(values, return_inverse=True)
        return Labels(inverse, WholeLevels.of(distinct))
    steps = np.subtract(values, low, dtype=np.int64, casting="unsafe") if low else values
    used = np.zeros(high - low + 1, bool)
    used[steps] = True
    codes = steps.astype(np.int32) if used.all() else (np.cumsum(used, dtype=np.int32) - 1)[steps]
    return Labels(codes, WholeLevels.of(np.flatnonzero(used) + low))


def tally(column: Labels) -> dict[Label, int]:
    """Return the number of rows of each level that occurs."""
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(column.levels))
    return {level: n for level, n in zip(column.levels, counts.tolist(), strict=True) if n}


def meaning(label: Label) -> Label:
    """Return the number or boolean that a text spells, or else the label itself."""
    if not isinstance(label, str):
        return label
    if _NUMBER.fullmatch(label):
        return float(label) if "." in label else int(label)
    return BOOLEANS.get(label.lower(), label)


def sort_labels(labels: Iterable[Label]) -> tuple[Label, ...]:
    """Sort numbers by value and text by code point."""
    return tuple(sorted(labels, key=lambda label: (isinstance(label, str), label)))


def label_array(labels: Sequence[Label]) -> Array:
    """Return labels as numbers or booleans if they all are, and otherwise as objects."""
    exact = all(not isinstance(v, str) and abs(v) <= 2**53 for v in labels)
    return np.array(labels, dtype=None if exact else object)


class Lookup:
    """Finds labels among known levels. The text "2" and the number 2.0 find each other."""

    def __init__(self, levels: Sequence[Label]) -> None:
        self.exact = dict(zip(levels, range(len(levels)), strict=True))

    @cached_property
    def _spelled(self) -> dict[Label, int]:
        return {meaning(level): code for level, code in self.exact.items()}

    @cached_property
    def _similar(self) -> dict[str, list[str]]:
        return by_letters(self.exact)

    def code(self, label: Label) -> int:
        """Return the position of a label among the levels, or -1."""
        if label in self.exact:
            return self.exact[label]
        if not isinstance(label, str):
            return self._spelled.get(label, -1)
        # A number in text never matches another text: "1.1" and "1.10" may be two versions.
        with suppress(ValueError):
            return self.exact.get(int(label) if _WHOLE.fullmatch(label) else float(label), -1)
        return self.exact.get(meaning(label), -1)

    def _code_of_cell(self, label: Label) -> int:
        if (code := self.code(label)) >= 0 or not isinstance(label, str):
            return code
        similar = self._similar.get(letters(label), [])
        return (
            self.exact[similar[0]] if len(similar) == 1 and are_one_word([label, *similar]) else -1
        )

    def codes(self, column: Column) -> Array:
        """Return each row's position among the levels: -1 where it is missing or unknown.

        A cell "LEEDS" finds the level "Leeds".
        """
        labels = as_labels(column)
        return np.array([*map(self._code_of_cell, labels.levels), -1], dtype=np.intp)[labels.codes]


def label_at(column: Column, row: int) -> Label:
    labels = as_labels(column)
    return labels.levels[labels.codes[row]]
