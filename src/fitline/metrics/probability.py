"""Metrics of predicted probabilities, or of any scores that rank the rows."""

import math
import warnings
from collections.abc import Sequence
from functools import partial
from itertools import permutations
from numbers import Real
from typing import Any

import numpy as np

from fitline.errors import FitlineWarning, InputError
from fitline.linalg.arrays import Array, namespace
from fitline.metrics.labels import codes_in, in_order, listed, true_classes
from fitline.metrics.ranking import Ranking
from fitline.metrics.rows import Piece, Rows, check_choice
from fitline.metrics.tallies import Total, cross_entropy, ratio
from fitline.text import listing

# Probabilities that were rounded to two decimals still pass; scores and log odds do not.
SUM_TOLERANCE = 0.05


def log_loss(
    y_true: Any,
    y_proba: Any,
    *,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
) -> float:
    """Return the cross-entropy: the mean of -log(the probability given to the true class).

    `y_proba` has a column for each class in sorted order, or is the probability of the second of
    two. `labels` lists the classes, if some are absent. `y_true` may also be one-hot rows.
    Without `normalize` it is the sum.

    >>> round(log_loss(["no", "yes"], [0.5, 0.5]), 4)  # log 2
    0.6931
    """
    rows = Rows(y_true, y_proba, sample_weight, "y_proba")
    one_hot = rows.truth.ndim == 2 and rows.truth.shape == rows.predicted.shape
    loss = rows.fold(partial(_cross_entropy, None if one_hot else _column_classes(rows, labels)))
    return float(loss.mean if normalize else loss.sum)


def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> Any:
    """Return the area under the ROC curve: the chance that a positive row outscores a negative.

    For two classes `y_score` is the second's score, and `max_fpr` gives the standardised area up
    to that false positive rate. For more it has a column per class, and `multi_class` compares
    each class with the rest ("ovr") or with each other one ("ovo").

    >>> roc_auc_score([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    check_choice("average", average, ("macro", "micro", "weighted", None))
    check_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    if max_fpr is not None and not (isinstance(max_fpr, Real) and 0 < max_fpr <= 1):
        raise InputError(f"max_fpr must be above 0 and at most 1, not {max_fpr!r}.")
    rows = Rows(y_true, y_score, sample_weight, "y_score")
    if rows.predicted.ndim == 1:
        classes = _two_classes(rows)
        ranking = rows.fold(partial(_rank, classes, len(classes) - 1))
        area = ranking.area() if max_fpr in (None, 1) else _partial_area(ranking, max_fpr or 1)
    elif multi_class == "raise" or max_fpr is not None:
        raise InputError(
            "y_score has several columns. For two classes pass the second column alone; "
            "for more, set multi_class='ovr' or 'ovo' and leave out max_fpr."
        )
    else:
        area = _multiclass_area(rows, _column_classes(rows, labels), multi_class, average)
    if np.isnan(area).any():
        warnings.warn("ROC AUC needs rows of each class.", FitlineWarning, stacklevel=2)
    return area


def roc_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """Return false positive rates, true positive rates, and the falling thresholds that give them.

    A row is called positive if its score is at least the threshold. The positive class is
    `pos_label`, by default the second of two. `drop_intermediate` thins out straight stretches.

    >>> roc_curve([0, 1, 0], [0.2, 0.5, 0.9], drop_intermediate=False)
    (array([0. , 0.5, 0.5, 1. ]), array([0., 0., 1., 1.]), array([inf, 0.9, 0.5, 0.2]))
    """
    false, true, thresholds = _ranking(y_true, y_score, pos_label, sample_weight).counts()
    if not (false[-1] and true[-1]):
        warnings.warn("A ROC curve needs rows of each class.", FitlineWarning, stacklevel=2)
    if drop_intermediate and len(thresholds) > 2:
        bends = np.r_[True, (np.diff(false, 2) != 0) | (np.diff(true, 2) != 0), True]
        false, true, thresholds = false[bends], true[bends], thresholds[bends]
    return _rates(false), _rates(true), np.append(math.inf, thresholds)


def precision_recall_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Return precisions, recalls, and the rising thresholds that give them.

    Precision and recall end with one more entry, 1 and 0. Options are `roc_curve`'s.

    >>> precision_recall_curve([1, 0], [0.2, 0.7])
    (array([0.5, 0. , 1. ]), array([1., 0., 0.]), array([0.2, 0.7]))
    """
    false, true, thresholds = _ranking(y_true, y_score, pos_label, sample_weight).counts()
    if not true[-1]:
        warnings.warn("No row is positive, so recall is taken as 1.", FitlineWarning, stacklevel=2)
    if drop_intermediate and len(thresholds) > 2:
        steps = np.r_[True, (np.diff(true[:-1]) != 0) | (np.diff(true[1:]) != 0), True]
        false, true, thresholds = false[steps], true[steps], thresholds[steps]
    precision, recall = true / (true + false), ratio(true, true[-1], fill=1.0)
    return np.append(precision[::-1], 1.0), np.append(recall[::-1], 0.0), thresholds[::-1]


def _column_classes(rows: Rows, labels: Any) -> list[Any]:
    """Return the classes that the prediction's columns stand for."""
    rows.require_flat("y_true")
    classes = true_classes(rows) if labels is None else in_order(listed(labels))
    if labels is not None and classes != listed(labels):
        raise InputError(f"labels must be sorted, like the columns of {rows.name}.")
    columns = 2 if rows.predicted.ndim == 1 else rows.predicted.shape[1]
    if len(classes) != columns:
        raise InputError(
            f"{rows.name} is for {columns} classes, but the labels are {listing(classes)}. "
            "Give it a column for each class, and list the classes in labels= if some are absent."
        )
    return classes


def _cross_entropy(
    classes: Sequence[Any] | None, truth: Piece, predicted: Piece, weights: Array | None
) -> Total:
    values, xp = predicted.numbers(), namespace(predicted.values)
    if values.min() < 0 or values.max() > 1:
        predicted.refuse((values < 0) | (values > 1), "is not a probability from 0 to 1.")
    if values.ndim == 1:
        probabilities = xp.stack([1 - values, values])
    else:
        probabilities = values.T
        sums = values @ xp.ones(len(probabilities))
        if (bad := abs(sums - 1) > SUM_TOLERANCE).any():
            predicted._replace(values=sums).refuse(bad, "is its sum, but probabilities sum to 1.")
    given = predicted.values.dtype
    floor = float(np.finfo(given if given.kind == "f" else float).eps)
    codes = _one_hot_codes(truth) if classes is None else codes_in(classes, truth)
    return cross_entropy(codes, probabilities, weights, floor)


def _one_hot_codes(truth: Piece) -> Array:
    values = truth.numbers()
    if (bad := (values != 0) & (values != 1)).any():
        truth.refuse(bad, "is not 0 or 1. Give each row a label, or a 1 in its class's column.")
    if (bad := (sums := values.sum(axis=1)) != 1).any():
        truth._replace(values=sums).refuse(bad, "is its sum, but a row has exactly one class.")
    return values.argmax(axis=1)


def _two_classes(rows: Rows) -> list[Any]:
    classes = true_classes(rows)
    if len(classes) > 2:
        raise InputError(
            f"y_true has {len(classes):,} classes, but one score per row can rank only two. "
            "Give a curve its pos_label, or roc_auc_score a column for each class."
        )
    return classes


def _ranking(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any) -> Ranking:
    rows = Rows(y_true, y_score, sample_weight, "y_score")
    rows.require_flat("y_score")
    classes = _two_classes(rows) if pos_label is None else true_classes(rows)
    if pos_label is None:
        pos_label = classes[1] if len(classes) == 2 else 1
    if pos_label not in classes and (len(classes) > 1 or isinstance(classes[0], str)):
        raise InputError(f"pos_label={pos_label!r} is not one of the labels, {listing(classes)}.")
    positive = classes.index(pos_label) if pos_label in classes else -1
    return rows.fold(partial(_rank, classes, positive))


def _rank(
    classes: Sequence[Any], positive: int, truth: Piece, scores: Piece, weights: Array | None
) -> Ranking:
    return Ranking.of(codes_in(classes, truth) == positive, scores.numbers(), weights)


def _rates(counts: Array) -> Array:
    return ratio(np.append(0.0, counts), counts[-1])


def _partial_area(ranking: Ranking, limit: float) -> float:
    """Return McClish's area up to a false positive rate: 0.5 for chance, and 1 at best."""
    false, true = map(_rates, ranking.counts()[:2])
    if np.isnan(false[0] + true[0]):
        return math.nan
    stop = np.searchsorted(false, limit, "right")
    end = np.interp(limit, false[stop - 1 : stop + 1], true[stop - 1 : stop + 1])
    area = np.trapezoid(np.append(true[:stop], end), np.append(false[:stop], limit))
    chance = limit**2 / 2
    return float(1 + (area - chance) / (limit - chance)) / 2


def _rank_classes(
    classes: Sequence[Any], pairwise: bool, truth: Piece, scores: Piece, weights: Array | None
) -> tuple[tuple[Ranking, ...], tuple[Total, ...]]:
    """Return a ranking for each comparison, and the weight of the classes that it is about."""
    codes, columns = codes_in(classes, truth), scores.numbers().T
    members = [codes == code for code in range(len(classes))]
    sizes = [Total.of(member, weights) for member in members]
    if not pairwise:
        return tuple(map(partial(Ranking.of, weights=weights), members, columns)), tuple(sizes)
    rankings, pair_sizes = [], []
    for first, second in permutations(range(len(classes)), 2):
        both = members[first] | members[second]
        kept = None if weights is None else weights[both]
        rankings.append(Ranking.of(members[first][both], columns[first][both], kept))
        pair_sizes.append(sizes[first] + sizes[second])
    return tuple(rankings), tuple(pair_sizes)


def _multiclass_area(rows: Rows, classes: Sequence[Any], scheme: str, average: str | None) -> Any:
    if scheme == "ovo":
        check_choice("With multi_class='ovo', average", average, ("macro", "weighted"))
    rankings, sizes = rows.fold(partial(_rank_classes, classes, scheme == "ovo"))
    if average == "micro":
        return sum(rankings[1:], rankings[0]).area()
    areas = np.array([ranking.area() for ranking in rankings])
    if average is None:
        return areas
    weights = np.array([size.sum if average == "weighted" else 1.0 for size in sizes])
    # A class that is absent has no weight, and is in no pair.
    counted = ~np.isnan(areas) if scheme == "ovo" else weights > 0
    return float(Total.of(areas[counted], weights[counted]).mean)
