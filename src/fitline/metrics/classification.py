"""Metrics of predicted classes. Labels are words, booleans or whole numbers, one per row."""

import math
import warnings
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from fitline.errors import FitlineWarning, InputError
from fitline.linalg.arrays import Array, namespace
from fitline.metrics.labels import Confusion, encode, in_order, listed, positions
from fitline.metrics.rows import Piece, Rows, check_choice
from fitline.metrics.tallies import Outcomes, Total, ratio
from fitline.text import listing

AVERAGES = ("binary", "macro", "micro", "weighted", None)
_UNDEFINED_WHEN = {
    "precision": "is never predicted",
    "recall": "never occurs",
    "f1": "neither occurs nor is predicted",
}


def accuracy_score(
    y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None
) -> float:
    """Return the share of rows that are classified right; without `normalize`, their number.

    >>> accuracy_score(["a", "b", "b", "c"], ["a", "b", "c", "c"])
    0.75
    """
    right = _label_rows(y_true, y_pred, sample_weight).fold(_agreement)
    return float(right.mean if normalize else right.sum)


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    sample_weight: Any = None,
    normalize: str | None = None,
) -> Array:
    """Count the rows by true class (down) and predicted class (across).

    `labels` chooses and orders the classes, which are otherwise sorted. `normalize` turns counts
    into shares of each "true" class, of each "pred"icted one, or of "all".

    >>> confusion_matrix([0, 0, 1, 1], [0, 1, 1, 1])
    array([[1, 1],
           [0, 2]])
    """
    check_choice("normalize", normalize, ("true", "pred", "all", None))
    rows = _label_rows(y_true, y_pred, sample_weight)
    confusion = rows.fold(Confusion.of)
    classes = confusion.classes if labels is None else listed(labels)
    if not set(classes) & set(confusion.true):
        raise InputError(f"None of the labels, {listing(classes)}, occurs in y_true.")
    counts = confusion.arranged(classes, classes)
    if normalize is None:
        whole = sample_weight is None or rows.arrays["sample_weight"].dtype.kind in "biu"
        return counts.astype(np.int64, copy=False) if whole else counts
    axis = {"true": 1, "pred": 0, "all": None}[normalize]
    return ratio(counts, counts.sum(axis=axis, keepdims=True), fill=0.0)


def precision_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """Return TP / (TP + FP): of the rows given a class, the share that belong to it.

    `average` is "binary" (the class `pos_label`), "macro" (the mean over `labels`), "weighted"
    (that mean, by the classes' sizes), "micro" (of the pooled counts) or None (one per class).
    `zero_division` is the value of 0 / 0: 0, 1, NaN, or "warn" for 0 with a warning.

    >>> precision_score([1, 0, 1, 1], [1, 1, 0, 0])
    0.5
    """
    confusion = confusion_of(y_true, y_pred, sample_weight)
    classes = _scored_classes(confusion, labels, pos_label, average)
    return averaged("precision", outcomes_of(confusion, classes), average, zero_division)


def recall_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """Return TP / (TP + FN): the share of a class that is found. Options are `precision_score`'s.

    >>> recall_score([1, 1, 1, 1], [1, 0, 0, 0])
    0.25
    """
    confusion = confusion_of(y_true, y_pred, sample_weight)
    classes = _scored_classes(confusion, labels, pos_label, average)
    return averaged("recall", outcomes_of(confusion, classes), average, zero_division)


def f1_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: Any = "warn",
) -> Any:
    """Return 2 TP / (2 TP + FP + FN), the harmonic mean of precision and recall.

    Options are `precision_score`'s.

    >>> f1_score([1, 1, 1, 1], [1, 0, 0, 0])
    0.4
    """
    confusion = confusion_of(y_true, y_pred, sample_weight)
    classes = _scored_classes(confusion, labels, pos_label, average)
    return averaged("f1", outcomes_of(confusion, classes), average, zero_division)


def confusion_of(y_true: Any, y_pred: Any, sample_weight: Any) -> Confusion:
    return _label_rows(y_true, y_pred, sample_weight).fold(Confusion.of)


def outcomes_of(confusion: Confusion, classes: Sequence[Any]) -> Outcomes:
    """Return the outcomes of the chosen classes, with their mistakes for any other counted."""
    everything = in_order([*confusion.classes, *classes])
    outcomes = Outcomes.of(confusion.arranged(everything, everything))
    return outcomes.take(positions(classes, everything))


def averaged(name: str, outcomes: Outcomes, average: str | None, zero_division: Any) -> Any:
    """Return the precision, recall or f1 of each class, or their average."""
    if average == "micro":
        outcomes = outcomes.pooled()
    rates = np.atleast_1d(outcomes.rate(name))
    if zero_division == "warn" and np.isnan(rates).any():
        warnings.warn(
            f"The {name} of a class that {_UNDEFINED_WHEN[name]} is 0 / 0, and is taken as 0. "
            "Set zero_division to choose the value.",
            FitlineWarning,
            stacklevel=3,
        )
    rates[np.isnan(rates)] = _fill(zero_division)
    if average is None:
        return rates
    known = ~np.isnan(rates)
    by_size = average == "weighted" and outcomes.actual[known].any()
    return float(Total.of(rates[known], outcomes.actual[known] if by_size else None).mean)


def _fill(zero_division: Any) -> float:
    if zero_division == "warn":
        return 0.0
    if zero_division in (0, 1) or (isinstance(zero_division, Real) and math.isnan(zero_division)):
        return float(zero_division)
    raise InputError(f"zero_division must be 'warn', 0, 1 or NaN, not {zero_division!r}.")


def _scored_classes(
    confusion: Confusion, labels: Any, pos_label: Any, average: str | None
) -> list[Any]:
    check_choice("average", average, AVERAGES)
    classes = confusion.classes
    if average != "binary":
        return classes if labels is None else listed(labels)
    if len(classes) > 2:
        raise InputError(
            f"There are {len(classes):,} classes, and average='binary' is for two. "
            "Choose average='macro', 'micro', 'weighted' or None."
        )
    could_be_absent = len(classes) == 1 and isinstance(classes[0], str) == isinstance(
        pos_label, str
    )
    if pos_label not in classes and not could_be_absent:
        raise InputError(
            f"pos_label={pos_label!r} is not one of the labels, {listing(classes)}. "
            "Set it to the positive class."
        )
    return [pos_label]


def _label_rows(y_true: Any, y_pred: Any, sample_weight: Any) -> Rows:
    rows = Rows(y_true, y_pred, sample_weight)
    rows.require_flat("y_true", "y_pred")
    return rows


def _agreement(truth: Piece, predicted: Piece, weights: Array | None) -> Total:
    kinds = {truth.values.dtype.kind, predicted.values.dtype.kind}
    if kinds <= set("biu") or kinds == {"U"}:  # every value is a label, so none needs a check
        return Total.of(truth.values == predicted.values, weights)
    (true, true_codes), (given, given_codes) = encode(truth), encode(predicted)
    in_order(true + given)  # words never equal numbers, and a silent 0 would hide the mistake
    as_true = namespace(given_codes).asarray(positions(given, true))
    return Total.of(true_codes == as_true[given_codes], weights)
