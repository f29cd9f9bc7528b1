"""The activation functions and one-hot coding. None of them overflows."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fitline.errors import InputError
from fitline.linalg.arrays import Array, namespace


def sigmoid(z: ArrayLike) -> Any:
    """Return 1 / (1 + exp(-z)).

    >>> sigmoid([-1000, 0, 1000])
    array([0. , 0.5, 1. ])
    """
    xp = namespace(z)
    eta = xp.asarray(z, dtype=float)
    odds = xp.exp(-xp.abs(eta))
    return xp.where(eta >= 0, 1.0, odds) / (1 + odds)


def softmax(z: ArrayLike, axis: int = -1) -> Array:
    """Return exp(z) / sum(exp(z)) along an axis.

    >>> softmax([1000, 1000])
    array([0.5, 0.5])
    """
    xp = namespace(z)
    eta = xp.asarray(z, dtype=float)
    odds = xp.exp(eta - eta.max(axis=axis, keepdims=True))
    odds /= odds.sum(axis=axis, keepdims=True)
    return odds


def relu(z: ArrayLike) -> Any:
    """Return max(z, 0).

    >>> relu([-2, 3])
    array([0., 3.])
    """
    xp = namespace(z)
    return xp.maximum(xp.asarray(z, dtype=float), 0.0)


def one_hot(labels: ArrayLike, classes: ArrayLike | int | None = None) -> Array:
    """Return a row per label, with a 1 in the column of its class.

    `classes` lists the columns, or counts them for the labels 0, 1, 2 and so on. By default they
    are the sorted labels.

    >>> one_hot(["b", "a"])
    array([[0., 1.],
           [1., 0.]])
    """
    labels = _checked_labels(labels)
    if classes is None:
        classes = sorted(set(labels))
    elif isinstance(classes, (int, np.integer)):
        classes = np.arange(classes)
    matches = labels[:, None] == np.asarray(classes, dtype=object)
    if not (known := matches.any(axis=1)).all():
        row = known.argmin()
        raise InputError(f"Row {row}: the label {labels[row]!r} is not one of the classes.")
    return matches.astype(float)


def _checked_labels(labels: ArrayLike) -> Array:
    """Return one label per row, as objects: as text, a NaN among words would become a word."""
    column = np.atleast_1d(np.asarray(labels, dtype=object))
    if column.size != len(column):
        raise InputError(f"labels must have one value per row, but has shape {column.shape}.")
    for row, label in enumerate(column := column.ravel()):
        if not isinstance(label, (str, Real, np.bool_)) or label != label:
            raise InputError(f"Row {row}: {label!r} is not a label. Leave out missing values.")
        if isinstance(label, str) != isinstance(column[0], str):
            raise InputError(f"Row {row}: {label!r} mixes words and numbers. Use one type.")
    return column
