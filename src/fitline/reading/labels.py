"""Columns seen as numbers or as labels, and labels matched across the ways of typing them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from fitline.linalg.arrays import Array
from fitline.reading.columns import Batch, Column, Label, Labels, Numbers

# A leading zero marks a code, such as the postcode 0150, and past 15 digits a float loses some.
_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,14})(\.\d+)?")
_BOOLEANS = {"true": True, "false": False}
# Whole numbers that span less than this are coded by counting, ten times faster than by sorting.
_COUNTABLE = 1 << 20


def is_missing(column: Column) -> Array:
    return np.isnan(column.values) if isinstance(column, Numbers) else column.codes < 0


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
    values, missing = column.values, is_missing(column)
    if missing.any():
        present = as_labels(Numbers(values[~missing]))
        codes = np.full(len(values), -1)
        codes[~missing] = present.codes
        return Labels(codes, present.levels)
    if values.size and values.max() < (low := values.min()) + _COUNTABLE and low % 1 == 0:
        steps = (values - low).astype(np.intp)
        if np.array_equal(steps + low, values):
            used = np.bincount(steps) > 0
            levels = tuple(int(low) + step for step in np.flatnonzero(used).tolist())
            return Labels((np.cumsum(used) - 1)[steps], levels)
    distinct, codes = np.unique(values, return_inverse=True)
    return Labels(codes, tuple(int(v) if v.is_integer() else v for v in distinct.tolist()))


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
    return _BOOLEANS.get(label.lower(), label)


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
        self.exact = {level: code for code, level in enumerate(levels)}
        self.spelled = {meaning(level): code for code, level in enumerate(levels)}

    def code(self, label: Label) -> int:
        """Return the position of a label among the levels, or -1."""
        if label in self.exact:
            return self.exact[label]
        if not isinstance(label, str):
            return self.spelled.get(label, -1)
        # Two different texts never match: "1.1" and "1.10" may be two versions of a product.
        with suppress(ValueError):
            return self.exact.get(float(label), -1)
        return self.exact.get(meaning(label), -1)

    def codes(self, column: Column) -> Array:
        """Return each row's position among the levels: -1 where it is missing or unknown."""
        labels = as_labels(column)
        return np.array([*map(self.code, labels.levels), -1], dtype=np.intp)[labels.codes]


def label_at(column: Column, row: int) -> Label:
    labels = as_labels(column)
    return labels.levels[labels.codes[row]]
