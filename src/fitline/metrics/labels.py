"""Labels of any type as integer codes, and the confusion table that merges by label."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from fitline.errors import InputError
from fitline.linalg.arrays import Array, namespace, to_host
from fitline.metrics.rows import Piece, Rows
from fitline.metrics.tallies import count_pairs
from fitline.text import listing

Coded: TypeAlias = tuple[list[Any], Array]

# Integers that span no more than this are counted directly, without a sort.
DIRECT_SPAN = 1 << 16
# Up to this many words, comparing every row with each is faster than a binary search.
FEW_WORDS = 6
# A confusion table of this many classes fills 200 MB.
MOST_CLASSES = 5_000

_NOT_A_LABEL = (
    "is not a class label. Labels are words, booleans or whole numbers: "
    "leave out missing values, and pass predicted classes, not probabilities."
)


def encode(piece: Piece) -> Coded:
    """Return the labels that occur in a piece, in any order, and each row's index into them."""
    values, xp = piece.values, namespace(piece.values)
    match values.dtype.kind:
        case "b":
            labels, codes = _encode_integers(values.astype(np.intp))
            return list(map(bool, labels)), codes
        case "i" | "u":
            return _encode_integers(values)
        case "f":
            with np.errstate(invalid="ignore"):
                whole = values.astype(np.intp)
            if (bad := whole != values).any():
                piece.refuse(bad, _NOT_A_LABEL)
            labels, codes = _encode_integers(whole)
            return list(map(float, labels)), codes
        case "U":
            return _encode_words(values)
    index: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = xp.fromiter(map(index.__getitem__, values.tolist()), np.intp, len(values))
    except TypeError:  # a list, say, among the labels
        piece.refuse(np.array([not _is_label(value) for value in values]), _NOT_A_LABEL)
    if not all(map(_is_label, index)):
        piece.refuse(np.array([not _is_label(label) for label in index])[codes], _NOT_A_LABEL)
    return [label.item() if isinstance(label, np.generic) else label for label in index], codes


def _is_label(value: object) -> bool:
    if isinstance(value, Real):
        return isinstance(value, int) or float(value).is_integer()
    return isinstance(value, (str, bytes, np.bool_))


def _encode_integers(values: Array) -> Coded:
    xp = namespace(values)
    low, high = int(values.min()), int(values.max())
    if high - low > DIRECT_SPAN or high >= 2**63:
        labels, codes = xp.unique(values, return_inverse=True)
        return labels.tolist(), codes
    codes = values.astype(np.intp, copy=False)
    codes = codes - low if low else codes
    if high - low <= 1:
        return list(range(low, high + 1)), codes
    occurs = xp.bincount(codes) > 0
    labels = (np.flatnonzero(to_host(occurs)) + low).tolist()
    return labels, codes if len(labels) == len(occurs) else (xp.cumsum(occurs) - 1)[codes]


def _encode_words(values: Array) -> Coded:
    """Learn the words from a few rows and look the others up, which beats sorting them all."""
    words = np.unique(values[:: max(1, len(values) // 256)])
    if len(words) <= FEW_WORDS:
        codes: Array = np.zeros(len(values), np.int8)
        for code, word in enumerate(words, 1):
            codes += (values == word) * np.int8(code)
        codes = codes.astype(np.intp) - 1
        unknown = codes < 0
    else:
        codes = np.searchsorted(words[:-1], values)
        unknown = words[codes] != values
    if not unknown.any():
        return words.tolist(), codes
    others, other_codes = np.unique(values[unknown], return_inverse=True)
    codes[unknown] = len(words) + other_codes
    return words.tolist() + others.tolist(), codes


def in_order(labels: Iterable[Any]) -> list[Any]:
    """Return the distinct labels, sorted."""
    distinct = list(dict.fromkeys(labels))
    try:
        return sorted(distinct)
    except TypeError:
        raise InputError(
            f"The labels mix words and numbers: {listing(distinct)}. Give them all one type."
        ) from None


def listed(labels: Any) -> list[Any]:
    """Return a `labels` argument as a list of plain values."""
    plain = np.asarray(to_host(labels), dtype=object)
    classes = plain.ndim == 1 and len(plain) > 0 and all(map(_is_label, plain))
    if not classes or len(set(plain)) < len(plain):
        raise InputError(f"labels must list one or more classes, each once, not {labels!r}.")
    return [label.item() if isinstance(label, np.generic) else label for label in plain]


def positions(labels: Sequence[Any], classes: Sequence[Any]) -> Array:
    """Return where each label stands among the classes, or -1."""
    index = {label: position for position, label in enumerate(classes)}
    return np.array([index.get(label, -1) for label in labels], dtype=np.intp)


def codes_in(classes: Sequence[Any], piece: Piece) -> Array:
    """Return each row's index into `classes`."""
    labels, codes = encode(piece)
    found = positions(labels, classes)
    codes = namespace(codes).asarray(found)[codes]
    if found.min() < 0:
        piece.refuse(codes < 0, f"is not one of the labels, {listing(classes)}.")
    return codes


def _true_labels(truth: Piece, predicted: Piece, weights: Array | None) -> list[Any]:
    return encode(truth)[0]


def true_classes(rows: Rows) -> list[Any]:
    """Return the sorted labels of the truth."""
    rows.require_flat("y_true")
    return in_order(rows.fold(_true_labels))


@dataclass(frozen=True)
class Confusion:
    """The weight of each pair of a true label (a row) and a predicted one (a column)."""

    true: list[Any]
    predicted: list[Any]
    counts: Array

    @classmethod
    def of(cls, truth: Piece, prediction: Piece, weights: Array | None) -> Confusion:
        (true, rows), (predicted, columns) = encode(truth), encode(prediction)
        _check_size(true, predicted)
        shape = len(true), len(predicted)
        return cls(true, predicted, count_pairs(rows, columns, weights, shape))

    def __add__(self, other: Confusion) -> Confusion:
        if (self.true, self.predicted) == (other.true, other.predicted):
            return Confusion(self.true, self.predicted, self.counts + other.counts)
        true = in_order(self.true + other.true)
        predicted = in_order(self.predicted + other.predicted)
        counts = self.arranged(true, predicted) + other.arranged(true, predicted)
        return Confusion(true, predicted, counts)

    @property
    def classes(self) -> list[Any]:
        return in_order(self.true + self.predicted)

    def arranged(self, true: Sequence[Any], predicted: Sequence[Any]) -> Array:
        """Return the counts with these rows and columns; zeros for labels that never occur."""
        _check_size(true, predicted)
        padded = np.zeros(np.add(self.counts.shape, 1), self.counts.dtype)
        padded[:-1, :-1] = self.counts
        return padded[positions(true, self.true)][:, positions(predicted, self.predicted)]


def _check_size(true: Sequence[Any], predicted: Sequence[Any]) -> None:
    if max(len(true), len(predicted)) > MOST_CLASSES:
        raise InputError(
            f"There are more than {MOST_CLASSES:,} distinct labels, which is the limit. "
            "If they are amounts rather than classes, use mean_squared_error or r2_score."
        )
